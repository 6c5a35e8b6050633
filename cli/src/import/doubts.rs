//! What an import makes sure of before it goes on from an earlier run.

use std::pin::pin;

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::SecondsFormat;
use futures_util::TryStreamExt;
use imgpress_model::{id::FileId, job::JobStatus, secret::sha256};

use super::{
    journal::{Event, Intent, Journal, ListedLabels, RowId},
    watcher::{self, IDS_PER_REQUEST},
};
use crate::transfer::{
    api::{Api, Owner},
    failure::Failure,
    resources::{EndedJob, StoredFile},
};

/// Fails if the credential does not work, or is for another project than the journal.
pub async fn check_project(api: &Api, journal: &Journal, credential: &str) -> Result<()> {
    let (files, sha256) =
        (journal.some_files(IDS_PER_REQUEST), BASE64_URL_SAFE_NO_PAD.encode(sha256(credential)));
    let found = watcher::look_up(api, &files).await?;
    if journal.credential().as_ref() != Some(&sha256) {
        ensure!(
            files.is_empty() || !found.is_empty(),
            "the journal beside --out is of an import into another project; give this import its own --out"
        );
        journal.record(Event::Credential { sha256 }).await?;
    }
    Ok(())
}

/// Fails if the manifest has both lost rows that are stored and gained others. Those may be the same pictures, for example
/// with freshly signed URLs, and would be stored a second time.
pub fn check_manifest(journal: &Journal, rows: impl Iterator<Item = RowId>) -> Result<()> {
    if journal.stored_count() == 0 {
        return Ok(());
    }
    let mut has_others = false;
    let mut kept = Vec::from_iter(rows.filter(|row| {
        let is_stored = journal.stored(*row).is_some();
        has_others |= !is_stored;
        is_stored
    }));
    kept.sort_unstable();
    kept.dedup();
    let lost = journal.stored_count() - kept.len();
    ensure!(
        lost == 0 || !has_others,
        "{lost} of the rows imported with this --out have since been changed or removed; put them back as they were, or \
         list only the rows that are still to do, and give those their own --out"
    );
    Ok(())
}

/// Looks for the file of each row that was being sent when a run ended. Sending it again would also find it, but only
/// for as long as the service remembers its idempotency key.
///
/// A row whose file is not found stays in doubt until it has been sent again, since its request may yet arrive.
pub async fn settle(api: &Api, journal: &Journal) -> Result<(), Failure> {
    for intent in journal.in_doubt() {
        settle_one(api, journal, &intent).await?;
    }
    Ok(())
}

pub async fn settle_one(api: &Api, journal: &Journal, intent: &Intent) -> Result<Option<FileId>, Failure> {
    let file = Failure::none_if_not_found(find_file(api, journal, intent).await)?.flatten();
    if let Some(file) = file {
        journal.record(Event::Stored { row: intent.row, file }).await?;
    }
    Ok(file)
}

/// A file is not sent while one with the same owner, name and size is under way or unsettled. So a file that matches, and
/// that is not known to be another row's, is this row's.
async fn find_file(api: &Api, journal: &Journal, intent: &Intent) -> Result<Option<FileId>, Failure> {
    let mut url = api.user_url(Owner::Id(intent.user), &["files"]);
    url.query_pairs_mut()
        .append_pair("created_after", &intent.after.to_rfc3339_opts(SecondsFormat::Secs, true));
    let mut files = pin!(api.list::<StoredFile>(url));
    while let Some(file) = files.try_next().await? {
        let (folder, classifier) = (file.folder.clone(), file.classifier.clone());
        if file.filename == intent.filename
            && (ListedLabels { folder, classifier, tags: file.tags.iter().cloned().collect() })
                == intent.labels
            && file.job_id.is_some() == intent.compress
            && !journal.has_file(file.id)
            && original_size(api, &file).await? == Some(intent.size)
        {
            return Ok(Some(file.id));
        }
    }
    Ok(None)
}

async fn original_size(api: &Api, file: &StoredFile) -> Result<Option<u64>, Failure> {
    let Some(job) = file.job_id.filter(|_| file.status == Some(JobStatus::Done)) else {
        return Ok(Some(file.size));
    };
    let job = api.find::<EndedJob>(api.project_url(&["jobs", &job.to_string()])).await?;
    Ok(job.and_then(|job| job.original_size))
}
