//! Checks that every file has its objects and every object has its file, in one pass over the bucket's listing.
//!
//! The listing and the rows are read at different moments, so a difference is only a suspicion until it has been
//! looked at again.

use std::collections::HashMap;

use anyhow::{Context, Result};
use imgpress_db::{
    files::{File, orphans},
    upkeep::audit::{self, KeyColumn},
};
use imgpress_model::{
    id::FileId,
    job::JobStatus,
    object::{ObjectKey, PREFIXES},
};

use super::report::{Audit, BATCH, Kind};

type Sizes = HashMap<ObjectKey, u64>;

impl Audit<'_> {
    pub(super) async fn check_objects(&mut self) -> Result<()> {
        let mut checked_up_to = ObjectKey(String::new());
        for prefix in PREFIXES {
            let mut page = None;
            loop {
                let (listed, next) = self.bucket.list(prefix, page).await?;
                self.report.objects += listed.len() as u64;
                let up_to = match listed.last().filter(|_| next.is_some()) {
                    Some(last) => last.key.clone(),
                    // Sorts after every key of ours under the prefix.
                    None => ObjectKey(format!("{prefix}~")),
                };
                let sizes: Sizes = listed.into_iter().map(|object| (object.key, object.size)).collect();
                for column in [KeyColumn::Address, KeyColumn::Source] {
                    self.check_files(column, checked_up_to.clone(), &up_to, &sizes).await?;
                }
                checked_up_to = up_to;
                self.check_strays(sizes.into_keys().collect()).await?;
                page = next;
                if page.is_none() {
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
        listed: &Sizes,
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
            for file in files.iter().filter(|file| !faults(file, column, listed).is_empty()) {
                self.confirm(file.id, column).await?;
            }
        }
    }

    /// Checks one file again. Its row is read before and after the bucket is asked, and if the row has changed meanwhile,
    /// the difference was only work in progress.
    async fn confirm(&mut self, id: FileId, column: KeyColumn) -> Result<()> {
        let Some(file) = audit::current_file(self.db, id).await? else {
            return Ok(());
        };
        let sizes = self
            .bucket
            .sizes(recorded_objects(&file, column).into_iter().map(|(key, _)| key).collect())
            .await?;
        let summary = |file: &File| (file.status, file.object_key.clone(), file.size, file.charged_bytes);
        if audit::current_file(self.db, id).await?.is_none_or(|again| summary(&again) != summary(&file)) {
            return Ok(());
        }
        for (kind, detail) in faults(&file, column, &sizes) {
            self.found(kind, format!("file {id} {detail}"));
            if self.repair && kind == Kind::Charge {
                audit::recharge(self.db, &file, recorded_bytes(&file)).await?;
            }
        }
        Ok(())
    }

    async fn check_strays(&mut self, keys: Vec<ObjectKey>) -> Result<()> {
        for key in audit::unaccounted(self.db, keys).await? {
            // An object that was swept after the listing has no row either.
            if self.bucket.head(&key).await?.is_some() {
                self.found(Kind::StrayObject, format!("object {key} belongs to no file"));
                if self.repair {
                    orphans::queue(self.db, None, vec![key]).await?;
                }
            }
        }
        Ok(())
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

fn faults(file: &File, column: KeyColumn, stored: &Sizes) -> Vec<(Kind, String)> {
    let mut faults = Vec::new();
    for (key, recorded) in recorded_objects(file, column) {
        match stored.get(&key) {
            None => faults.push((Kind::MissingObject, format!("has no object at {key}"))),
            Some(size) if *size != recorded => {
                faults.push((
                    Kind::ObjectSize,
                    format!("records {recorded} bytes at {key}, which holds {size}"),
                ));
            }
            Some(_) => {}
        }
    }
    let (charged, bytes) = (file.charged_bytes, recorded_bytes(file));
    // Until its job has ended, a file's charge may have been raised for the outputs.
    let is_final = file.status.is_none_or(JobStatus::has_ended);
    if matches!(column, KeyColumn::Address) && (charged < bytes || (is_final && charged > bytes)) {
        faults.push((Kind::Charge, format!("is charged {charged} bytes and stores {bytes}")));
    }
    faults
}
