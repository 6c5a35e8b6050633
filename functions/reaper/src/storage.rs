//! The steps that delete things: expired uploads, deleted users and spaces, orphaned objects and old rows.

use anyhow::Result;
use imgpress_db::{
    files::{orphans, uploads},
    tenants::{deletions, erasures},
    upkeep::retention,
};
use imgpress_model::caller::Subject;
use imgpress_ops::crash_point;

use crate::{
    failures::Failures,
    reaper::{BATCH, Reaper},
};

/// Small, since each batch holds its user's lock.
const FILES_PER_TRANSACTION: i64 = 100;

impl Reaper {
    pub(crate) async fn close_expired_uploads(&self, failures: &mut Failures) -> Result<usize> {
        let expired = uploads::expired(&self.db, &failures.next_batch(BATCH)).await?;
        for upload in &expired {
            failures.record(upload.id, uploads::close(&self.db, upload, None).await);
        }
        Ok(expired.len())
    }

    /// One batch for each deleted subject, so that a large one holds up no small one.
    pub(crate) async fn continue_deletions(&self, failures: &mut Failures) -> Result<usize> {
        let subjects = deletions::unfinished(&self.db, &failures.next_batch(BATCH)).await?;
        for subject in &subjects {
            let outcome = self.continue_deletion(*subject, failures).await;
            failures.record(subject.id(), outcome);
            crash_point!("drain.after_batch");
        }
        Ok(subjects.len())
    }

    async fn continue_deletion(&self, subject: Subject, failures: &mut Failures) -> Result<()> {
        let files =
            deletions::next_files(&self.db, subject, &failures.next_batch(FILES_PER_TRANSACTION)).await?;
        let are_last = files.len() < FILES_PER_TRANSACTION as usize;
        let has_events = failures
            .together_or_singly(files, |files| deletions::delete_files(&self.db, subject, files))
            .await;
        self.announce(has_events.contains(&true).then_some(subject.project)).await;
        if are_last {
            deletions::delete_subject(&self.db, subject).await?;
        }
        Ok(())
    }

    pub(crate) async fn sweep_orphans(&self, failures: &mut Failures) -> Result<usize> {
        let due = orphans::due(&self.db, &failures.next_batch(BATCH)).await?;
        let count = due.len();
        for sweep in failures.together_or_singly(due, |keys| orphans::start_sweep(&self.db, keys)).await {
            crash_point!("sweep.after_take");
            let deleted = self.bucket.destroy(sweep.keys).await?;
            crash_point!("sweep.after_delete");
            failures
                .together_or_singly(deleted, |keys| orphans::finish_sweep(&self.db, keys, sweep.started_at))
                .await;
        }
        Ok(count)
    }

    pub(crate) async fn announce_erasures(&self, failures: &mut Failures) -> Result<usize> {
        let users = erasures::finished(&self.db, &failures.next_batch(BATCH)).await?;
        let mut announced = None;
        for user in &users {
            announced =
                failures.record(user, erasures::announce(&self.db, *user).await).flatten().or(announced);
        }
        self.announce(announced).await;
        Ok(users.len())
    }

    /// One batch from each table. Returns the most rows that it found in one.
    pub(crate) async fn purge_old_rows(&self, failures: &mut Failures) -> Result<usize> {
        let mut most = 0;
        for rule in retention::RULES {
            let rows = retention::expired_rows(&self.db, rule, &failures.next_batch(BATCH)).await?;
            most = most.max(rows.len());
            failures.together_or_singly(rows, |rows| retention::purge(&self.db, rule, rows)).await;
        }
        Ok(most)
    }
}
