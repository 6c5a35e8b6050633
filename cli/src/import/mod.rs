//! `imgpress import`: brings in the files that a manifest lists, and writes a map from each source to its new file.

mod checks;
mod estimate;
mod importer;
mod journal;
mod parallelism;
mod quota_turns;
mod report;
mod request;
mod s3;
mod source;
mod upgrade;
mod users;
mod watcher;

use std::{
    path::{Path, PathBuf},
    pin::pin,
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use imgpress_model::{job::Priority, secret::sha256};
use serde_json::json;

use self::{
    importer::Importer,
    journal::{Event, Journal},
    parallelism::{Parallelism, ROWS_PER_TRANSFER},
    report::Report,
    request::Request,
    source::Sources,
    upgrade::Upgrade,
    watcher::Watcher,
};
use crate::{
    manifest::{Manifest, Row},
    transfer::{
        api::Api,
        flags::{FieldFlags, Fields, MAX_PARALLEL, ServiceFlags},
        progress,
    },
};

/// The journal keeps about 60 bytes of memory for each row.
const MAX_ROWS: u64 = 10_000_000;
/// The map is written in the manifest's order. This many rows can be begun beyond one that is slow.
const ROWS_AHEAD: usize = 2 * MAX_PARALLEL * ROWS_PER_TRANSFER;

#[derive(clap::Args)]
pub struct Args {
    /// A CSV file with the columns `source` and `user`
    #[arg(value_name = "MANIFEST.csv")]
    manifest: PathBuf,
    #[command(flatten)]
    service: ServiceFlags,
    /// Where to write each row's result; give the same one again to go on after an interruption
    #[arg(long, value_name = "MAP.csv")]
    out: PathBuf,
    /// Check every row and its source, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    fields: FieldFlags,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut flags = args.fields.fields()?;
    flags.entry("priority").or_insert_with(|| Priority::Low.to_string());
    let rows =
        count_rows(&args.manifest).with_context(|| format!("cannot read {}", args.manifest.display()))?;
    let (manifest_folder, map_folder) = (folder_of(&args.manifest)?, folder_of(&args.out)?);
    ensure!(
        args.out.canonicalize().ok() != args.manifest.canonicalize().ok(),
        "--out must not be the manifest itself"
    );
    ensure!(!args.out.is_dir(), "--out must name a file, not a folder");

    let bar = progress::new_bar(rows, "{spinner} {wide_bar} {human_pos}/{human_len} rows{msg}{prefix}");
    let api = Api::new(&args.service, bar.clone())?;
    let (watcher, sources) = (Watcher::new(&api), Sources::new(&map_folder)?);
    let request = |row: &Row| Request::new(row, &flags, &manifest_folder, &map_folder);
    let requests = || anyhow::Ok(Manifest::open(&args.manifest)?.filter_map(|row| request(&row.ok()?).ok()));

    let (path, credential) = (args.out.with_added_extension("journal"), args.service.token());
    let journal = if upgrade::is_due(&path) {
        Upgrade { api: &api, sources: &sources, credential, seed: seed(&flags) }.run(&path, requests).await
    } else {
        Journal::open(&path)
    };
    let journal = journal.with_context(|| format!("cannot use the journal {}", path.display()))?;
    checks::check_project(&api, &journal, credential).await?;
    checks::check_manifest(&journal, requests()?.map(|request| request.id))?;
    if journal.seed().is_none() && !args.dry_run {
        journal.record(Event::Started { seed: seed(&flags) }).await?;
    }

    let parallelism = Parallelism::new(args.service.parallel);
    let importer = Importer::new(&api, &journal, &watcher, &sources, &parallelism);
    let import = async |row: Row| {
        let outcome = match request(&row) {
            Ok(request) => importer.import(&request, args.dry_run).await,
            Err(failure) => failure.into(),
        };
        Ok((row, outcome))
    };
    let mut report = Report::new(&args.out, &Manifest::open(&args.manifest)?, bar)?;
    let import_all = async {
        let mut outcomes =
            pin!(stream::iter(Manifest::open(&args.manifest)?).map_ok(import).try_buffered(ROWS_AHEAD));
        while let Some((row, outcome)) = outcomes.next().await.transpose()? {
            report.record(&row, outcome)?;
        }
        anyhow::Ok(())
    };
    let outcome = tokio::select! {
        biased;
        failure = importer.fatal_failure() => Err(failure.into()),
        failure = watcher.run(&parallelism) => Err(failure.into()),
        outcome = import_all => outcome,
    };
    outcome.context("the import has stopped, and goes on when you run the same command again")?;
    Ok(if report.finish()? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// An import whose journal is lost finds its files if it has the same flags. With others, it is another import.
fn seed(flags: &Fields) -> String {
    hex::encode(sha256(
        json!(Vec::from_iter(flags.iter().filter(|(name, _)| **name != "priority"))).to_string(),
    ))
}

/// This reads the whole manifest, so that one which is ambiguous is refused before anything is stored.
fn count_rows(path: &Path) -> Result<u64> {
    Manifest::open(path)?.try_fold(0, |count, row| {
        ensure!(
            count < MAX_ROWS,
            "it has more than {MAX_ROWS} rows; split it, and give each part its own --out"
        );
        row.map(|_| count + 1)
    })
}

fn folder_of(file: &Path) -> Result<PathBuf> {
    let folder = std::path::absolute(file)?.parent().unwrap_or(Path::new("/")).to_owned();
    folder.canonicalize().with_context(|| format!("cannot find the folder {}", folder.display()))
}
