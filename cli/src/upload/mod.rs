//! `imgpress upload`: sends files and folders to a service and waits for their jobs.

mod api;
mod args;
mod failure;
mod job;
mod journal;
mod progress;
mod report;
mod retry;
mod sources;
mod terminal;
mod transfer;

use std::{pin::pin, process::ExitCode};

pub use args::Args;
use futures_util::{StreamExt, stream};

use self::{api::Api, journal::Journal, progress::FileProgress, report::Report, transfer::Uploader};

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let fields = args.fields()?;
    let sources = sources::find(&args.paths);
    anyhow::ensure!(
        !sources.is_empty(),
        "there are no files to upload; hidden ones are skipped unless named"
    );

    let mut report = Report::new(&sources, args.json);
    let api = Api::new(&args.url, &args.token, &args.user, report.bar())?;
    let journal = Journal::open(&api.user_url(&[]), &args.paths);
    let uploader = Uploader { api: &api, fields: &fields, journal: &journal };

    // A file counts towards `--parallel` until its job ends, and not just until it is sent. Until then the
    // user's quota is charged for its original size, so sending far ahead of the compressor could fill a
    // quota that the compressed files would fit in.
    let bar = report.bar();
    let outcomes = stream::iter(&sources).map(|source| async {
        let progress = FileProgress::new(&bar, source.size());
        let outcome = uploader.upload(source, &progress).await;
        progress.finish();
        (&source.path, outcome)
    });
    let mut outcomes = pin!(outcomes.buffer_unordered(args.parallel.into()));
    while let Some((path, outcome)) = outcomes.next().await {
        report.record(path, &outcome)?;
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
