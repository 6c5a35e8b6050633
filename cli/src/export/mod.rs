//! `imgpress export`: saves stored files in a folder, with a manifest that `import` takes.

mod objects;
mod owners;
mod row;

use std::{
    fs::{self, File},
    path::PathBuf,
    pin::pin,
    process::ExitCode,
};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use indicatif::DecimalBytes;

use self::{objects::Saver, owners::Owners};
use crate::{
    manifest::Writer,
    transfer::{
        api::{Api, Owner},
        download::Downloader,
        failure::Failure,
        flags::{DEFAULT_PARALLEL, ServiceFlags},
        progress,
        resources::StoredFile,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to save the files and manifest.csv; give the same one again to go on after an interruption
    folder: PathBuf,
    #[command(flatten)]
    service: ServiceFlags,
    /// Save only this user's files
    #[arg(long, value_name = "EXTERNAL_ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: Option<String>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let bar = progress::new_bar(0, "{spinner} {human_pos} files, {msg}");
    let api = Api::new(&args.service, bar.clone())?;
    let (owners, listing) = match args.user.as_deref() {
        Some(user) => (Owners::one(&api, user).await?, api.user_url(Owner::ExternalId(user), &["files"])),
        None => (Owners::all(&api).await?, api.project_url(&["files"])),
    };
    let folder = fs::create_dir_all(&args.folder).and_then(|()| File::open(&args.folder));
    let folder = folder.with_context(|| format!("cannot create {}", args.folder.display()))?;
    folder.try_lock().context("another export is writing to that folder")?;
    let manifest_path = args.folder.join("manifest.csv");
    let mut manifest = Writer::create(&manifest_path, &row::HEADER)?;

    let saver = Saver { api: &api, downloader: Downloader::new()?, folder: &args.folder };
    // A file or a user that is deleted meanwhile gives `None`.
    let export = async |file: StoredFile| {
        let Some(user) = owners.external_id(&api, file.user_id).await? else { return Ok(None) };
        match saver.save(&file).await {
            Err(failure) if failure.affects_all_files => Err(failure),
            saved => Ok::<_, Failure>(saved.transpose().map(|saved| (file.id, user, saved))),
        }
    };
    let mut outcomes = pin!(
        api.list(listing).map_ok(export).try_buffered(args.service.parallel.unwrap_or(DEFAULT_PARALLEL))
    );
    let (mut bytes, mut failed) = (0, 0);
    let stopped = "the export has stopped, and goes on when you run the same command again";
    while let Some(outcome) = outcomes.try_next().await.context(stopped)? {
        match outcome {
            Some((_, user, Ok(file))) => {
                manifest.write(&row::cells(&file, &user).each_ref().map(String::as_str), &[])?;
                bytes += file.size + file.variants.values().map(|variant| variant.size).sum::<u64>();
                bar.inc(1);
                bar.set_message(DecimalBytes(bytes).to_string());
            }
            Some((id, _, Err(failure))) => {
                failed += 1;
                bar.suspend(|| eprintln!("File {id}: {failure}"));
            }
            None => {}
        }
    }

    let saved = bar.position();
    bar.finish_and_clear();
    manifest.finish()?;
    eprintln!("{saved} files, {}. The manifest is {}.", DecimalBytes(bytes), manifest_path.display());
    if failed > 0 {
        eprintln!("{failed} more could not be saved. Run the same command again to add them.");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}
