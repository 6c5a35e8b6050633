//! Checks that every file has its objects and every object has its file, in one pass over the bucket's listing.
//!
//! The listing and the rows are read at different moments, so a difference is only a suspicion until it has been
//! looked at again.

use std::collections::HashMap;

use anyhow::{Context, Result};
use imgpress_aws::History;
use imgpress_db::{
    files::{self, File},
    journal::sync,
    upkeep::audit::{self, KeyColumn},
};
use imgpress_model::{
    file::FileState,
    id::FileId,
    job::JobStatus,
    object::{ObjectKey, PREFIXES},
};

use super::report::{Audit, BATCH, Kind};

type Stored = HashMap<ObjectKey, History>;

fn by_key(histories: Vec<History>) -> Stored {
    histories.into_iter().filter(|it| it.newest().is_some()).map(|it| (it.key.clone(), it)).collect()
}

impl Audit<'_> {
    pub(super) async fn check_objects(&mut self) -> Result<()> {
        let mut checked_up_to = ObjectKey(String::new());
        for prefix in PREFIXES {
            let mut after = None;
            loop {
                let listed;
                (listed, after) = self.bucket.list_histories(prefix, after).await?;
                let stored = by_key(listed);
                self.report.objects += stored.len() as u64;
                self.report.old_versions +=
                    stored.values().map(|it| it.versions.len() as u64 - 1).sum::<u64>();
                // The tilde sorts after every key of ours under the prefix.
                let up_to = after.clone().unwrap_or_else(|| ObjectKey(format!("{prefix}~")));
                for column in [KeyColumn::Address, KeyColumn::Source] {
                    self.check_files(column, checked_up_to.clone(), &up_to, &stored).await?;
                }
                checked_up_to = up_to;
                self.check_strays(stored.into_keys().collect()).await?;
                if after.is_none() {
                    break;
                }
            }
        }
        Ok(())
    }

    async fn check_files(
        &mut self,
        column: KeyColumn,
        mut after: ObjectKey,
        up_to: &ObjectKey,
        listed: &Stored,
    ) -> Result<()> {
        loop {
            let files = audit::files_between(self.db, column, &after, up_to, BATCH).await?;
            let Some(last) = files.last() else { return Ok(()) };
            match column {
                KeyColumn::Address => {
                    after = last.object_key.clone();
                    self.report.files += files.len() as u64;
                }
                KeyColumn::Source => {
                    after = last.source_key.clone().context("the files were chosen by this key")?
                }
            }
            for file in &files {
                if !faults(file, column, listed).is_empty() {
                    self.confirm(file.id, column).await?;
                }
                let has_old_versions =
                    |(key, _): &(ObjectKey, u64)| listed.get(key).is_some_and(|it| it.versions.len() > 1);
                if self.repair && recorded_objects(file, column).iter().any(has_old_versions) {
                    self.mend(file.id).await?;
                }
            }
        }
    }

    /// Checks one file again. Its row is read before and after the bucket is asked, and if the row has changed meanwhile,
    /// the difference was only work in progress.
    async fn confirm(&mut self, id: FileId, column: KeyColumn) -> Result<()> {
        let Some(file) = files::find_whoever_owns(self.db, id).await? else { return Ok(()) };
        let was_at_rest = audit::is_at_rest(self.db, id).await?;
        let keys = Vec::from_iter(recorded_objects(&file, column).into_iter().map(|(key, _)| key));
        let stored = by_key(self.bucket.histories(&keys).await?);
        let is_at_rest = was_at_rest && audit::is_at_rest(self.db, id).await?;
        let summary = |file: &File| (file.state, file.status, file.objects(), file.charged_bytes);
        if files::find_whoever_owns(self.db, id).await?.is_none_or(|again| summary(&again) != summary(&file))
            || audit::is_of_deleted_user(self.db, &file).await?
        {
            return Ok(());
        }
        for (kind, detail) in faults(&file, column, &stored) {
            if kind == Kind::ObjectState && !is_at_rest {
                continue;
            }
            self.found(kind, format!("file {id} {detail}"));
            match kind {
                Kind::Charge if self.repair => audit::recharge(self.db, &file, recorded_bytes(&file)).await?,
                Kind::ObjectState if self.repair => self.mend(id).await?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Hides or shows its objects, and removes their old versions.
    async fn mend(&self, id: FileId) -> Result<()> {
        sync::check_objects_again(self.db, id).await?;
        self.syncer().sync(id.0).await
    }
}

fn recorded_objects(file: &File, column: KeyColumn) -> Vec<(ObjectKey, u64)> {
    match column {
        KeyColumn::Address => file.objects_at_address(),
        KeyColumn::Source => Vec::from_iter(file.source_object()),
    }
}

fn recorded_bytes(file: &File) -> i64 {
    file.result().map_or(file.size, |result| result.stored_bytes())
}

fn faults(file: &File, column: KeyColumn, stored: &Stored) -> Vec<(Kind, String)> {
    let mut faults = Vec::new();
    for (key, recorded) in recorded_objects(file, column) {
        let Some((history, newest)) = stored.get(&key).and_then(|it| Some((it, it.newest()?))) else {
            faults.push((Kind::MissingObject, format!("has no object at {key}")));
            continue;
        };
        if newest.size != recorded {
            faults.push((
                Kind::ObjectSize,
                format!("records {recorded} bytes at {key}, which holds {}", newest.size),
            ));
        }
        if history.is_hidden == (file.state == FileState::Live) {
            let state = if history.is_hidden { "hidden" } else { "served" };
            faults.push((Kind::ObjectState, format!("is {}, and {key} is {state}", file.state)));
        }
    }
    if file.deletion().is_some() {
        return faults;
    }
    let (charged, bytes) = (file.charged_bytes, recorded_bytes(file));
    // Until its job has ended, a file's charge may have been raised for the outputs.
    let is_final = file.status.is_none_or(JobStatus::has_ended);
    if matches!(column, KeyColumn::Address) && (charged < bytes || (is_final && charged > bytes)) {
        faults.push((Kind::Charge, format!("is charged {charged} bytes and stores {bytes}")));
    }
    faults
}
