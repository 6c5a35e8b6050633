//! The steps that move files whose time is up, and that carry changes to S3.

use anyhow::Result;
use futures_util::{StreamExt, stream};
use imgpress_db::{
    files::trash,
    journal::{entries, sync},
};
use imgpress_sync::Syncer;

use crate::{
    failures::Failures,
    reaper::{BATCH, Reaper},
};

const SYNCS_AT_ONCE: usize = 32;

impl Reaper {
    pub(crate) async fn sync_changes(&self, failures: &mut Failures) -> Result<usize> {
        let due = sync::due(&self.db, &failures.next_batch(BATCH)).await?;
        let (count, syncer) =
            (due.len(), Syncer { db: &self.db, bucket: &self.bucket, job_wakeups: &self.job_wakeups });
        let sync = |id| async move { (id, syncer.sync(id).await) };
        let mut outcomes = stream::iter(due).map(sync).buffer_unordered(SYNCS_AT_ONCE).boxed();
        while let Some((id, outcome)) = outcomes.next().await {
            failures.record(id, outcome);
        }
        Ok(count)
    }

    pub(crate) async fn expire_drafts(&self, failures: &mut Failures) -> Result<usize> {
        let (drafts, mut announced) =
            (trash::expired_drafts(&self.db, &failures.next_batch(BATCH)).await?, None);
        for draft in &drafts {
            if failures.record(draft.id, trash::expire(&self.db, *draft).await) == Some(true) {
                announced = Some(draft.project_id);
            }
        }
        self.announce(announced).await;
        Ok(drafts.len())
    }

    pub(crate) async fn empty_trash(&self, failures: &mut Failures) -> Result<usize> {
        let overdue = trash::overdue(&self.db, self.trash_days, &failures.next_batch(BATCH)).await?;
        for file in &overdue {
            failures.record(file.id, trash::purge_overdue(&self.db, *file, self.trash_days).await);
        }
        Ok(overdue.len())
    }

    pub(crate) async fn expire_journal(&self) -> Result<usize> {
        Ok(entries::expire(&self.db, self.journal_days, BATCH).await?)
    }
}
