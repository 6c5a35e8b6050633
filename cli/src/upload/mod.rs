//! `imgpress upload`: sends files and folders to a service and waits for their jobs.

mod job;
mod journal;
mod report;
mod sources;
mod uploader;

use std::{collections::HashMap, path::PathBuf, pin::pin, process::ExitCode};

use futures_util::{StreamExt, stream};
use reqwest::Method;

use self::{
    journal::Journal,
    report::Report,
    uploader::{Prepared, Uploader},
};
use crate::transfer::{
    api::{Api, Owner},
    failure::Failure,
    flags::{DEFAULT_PARALLEL, FieldFlags, ServiceFlags},
    progress::FileProgress,
    resources::User,
};

#[derive(clap::Args)]
pub struct Args {
    /// Images, or folders to search for them
    #[arg(value_name = "FILE_OR_DIR", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    service: ServiceFlags,
    /// The user who will own the files: an id, or ext/EXTERNAL_ID
    #[arg(long, env = "IMGPRESS_USER", value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: String,
    /// Store each file's subfolder as its folder, under --folder
    #[arg(long)]
    keep_subfolders: bool,
    /// Print a line of JSON for each file: its finished job, with `path`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    fields: FieldFlags,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let fields = args.fields.fields()?;
    let sources = sources::find(&args.paths);
    anyhow::ensure!(
        !sources.is_empty(),
        "there are no files to upload; hidden ones are skipped unless named"
    );

    let mut report = Report::new(&sources, args.json);
    let api = Api::new(&args.service, report.bar())?;
    let external_id = args.user.strip_prefix("ext/").unwrap_or(&args.user);
    let owner = args.user.parse().map_or(Owner::ExternalId(external_id), Owner::Id);
    check_owner(&api, owner).await?;
    let journal = Journal::open(&api.user_url(owner, &[]), &args.paths);
    let uploader = Uploader { api: &api, owner, journal: &journal };

    // Files are read in order, so that of two identical ones it is always the later that is the duplicate.
    let (bar, parallel, mut first_paths) =
        (report.bar(), args.service.parallel.unwrap_or(DEFAULT_PARALLEL), HashMap::new());
    let prepared = stream::iter(&sources)
        .map(async |source| (source, Prepared::new(source, &fields, args.keep_subfolders).await))
        .buffered(parallel);
    let outcomes = prepared.map(|(source, prepared)| {
        let first = prepared
            .as_ref()
            .ok()
            .map(|it| *first_paths.entry(it.fingerprint.clone()).or_insert(&source.path));
        let duplicate_of = first.filter(|first| **first != source.path);
        let (progress, uploader) = (FileProgress::new(&bar, source.size()), &uploader);
        async move {
            let outcome = async { uploader.upload(&prepared?, &progress).await }.await;
            progress.finish();
            (&source.path, duplicate_of, outcome)
        }
    });
    // A file counts towards `--parallel` until its job ends, and not just until it is sent. Until then the
    // user's quota is charged for its original size, so sending far ahead of the compressor could fill a
    // quota that the compressed files would fit in.
    let mut outcomes = pin!(outcomes.buffer_unordered(parallel));
    while let Some((path, duplicate_of, outcome)) = outcomes.next().await {
        report.record(path, duplicate_of.map(PathBuf::as_path), &outcome)?;
        if outcome.is_err_and(|failure| failure.affects_all_files) {
            break;
        }
    }

    if !report.finish() {
        return Ok(ExitCode::FAILURE);
    }
    journal.discard();
    Ok(ExitCode::SUCCESS)
}

/// An upload's answer does not name its user, so this asks first. The credential need not be allowed to, and the uploads
/// themselves report any other error.
async fn check_owner(api: &Api, owner: Owner<'_>) -> Result<(), Failure> {
    let Owner::ExternalId(external_id) = owner else { return Ok(()) };
    match api.fetch_json::<User>(api.request(Method::GET, api.user_url(owner, &[]))).await {
        Ok(user) => user.id_if_named(external_id).map(drop),
        Err(_) => Ok(()),
    }
}
