//! What an import makes sure of before it goes on from an earlier run.

use anyhow::{Result, ensure};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use imgpress_model::secret::sha256;

use super::{
    journal::{Event, Journal, RowId},
    watcher::{self, IDS_PER_REQUEST},
};
use crate::transfer::api::Api;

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
