//! Carries a committed change to S3: it writes the journal's entry, and hides or shows the file's objects.
//!
//! A delete marker has no meaning of its own, so this never asks what happened. It reads what the file is now, acts on that,
//! and goes round again if the file has changed meanwhile. The request that made the change runs it, and the reaper runs it for
//! whatever is left.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use imgpress_aws::{Bucket, Wakeup, Wakeups};
use imgpress_db::{
    Db,
    files::{self, File, objects::Objects, trash},
    jobs::transitions,
    journal::sync::{self, Change},
};
use imgpress_model::{
    id::FileId,
    job::JobStatus,
    object::{ObjectHeaders, Visibility},
};
use imgpress_ops::crash_point;
use uuid::Uuid;

const ROUNDS: usize = 4;
/// For a request, whose answer waits for it.
const TIME_LIMIT: Duration = Duration::from_secs(4);

#[derive(Clone, Copy)]
pub struct Syncer<'a> {
    pub db: &'a Db,
    pub bucket: &'a Bucket,
    pub job_wakeups: &'a Wakeups,
}

impl Syncer<'_> {
    /// `id` is a file's, or that of a user or a space that has been deleted.
    pub async fn sync(self, id: Uuid) -> Result<()> {
        for _ in 0..ROUNDS {
            let Some(change) = sync::begin(self.db, id).await? else { return Ok(()) };
            crash_point!("sync.after_begin");
            // Neither is held up by the other's failure.
            let (written, mended) =
                tokio::join!(self.write_entry(&change), self.mend_objects(FileId(id), &change));
            written.and(mended)?;
            crash_point!("sync.before_finish");
            // Whoever made a later change writes its entry. But what was just done to the objects may have undone theirs.
            if sync::finish(self.db, id, &change).await? || !change.checks_objects {
                return Ok(());
            }
            sync::check_objects_again(self.db, FileId(id)).await?;
        }
        bail!("the file kept changing")
    }

    /// Like [`Self::sync`], within the time that a request can spare.
    pub async fn sync_promptly(self, id: Uuid) -> Result<()> {
        tokio::time::timeout(TIME_LIMIT, self.sync(id)).await.context("S3 or Postgres is slow")?
    }

    /// For a request that has done its work even if this fails.
    pub async fn try_sync(self, id: Uuid) {
        if let Err(error) = self.sync_promptly(id).await {
            tracing::warn!(%id, error = format!("{error:#}"), "a change is left to the reaper");
        }
    }

    async fn write_entry(self, Change { entry_key, entry, .. }: &Change) -> Result<()> {
        let Some(key) = entry_key else { return Ok(()) };
        let headers = ObjectHeaders::new(Visibility::Private, "application/json", "entry.json");
        self.bucket.put(key, entry.clone().unwrap_or_default().into(), headers, None).await?;
        Ok(())
    }

    async fn mend_objects(self, id: FileId, change: &Change) -> Result<()> {
        if !change.checks_objects {
            return Ok(());
        }
        if sync::is_served(self.db, id).await? {
            let Some(file) = files::find_whoever_owns(self.db, id).await? else { return Ok(()) };
            return self.show(&file).await;
        }
        let Some(objects) = Objects::of(self.db, id).await? else { return Ok(()) };
        crash_point!("sync.before_hide");
        // A stalled worker's outputs go first, so that it has nothing left to publish.
        self.bucket.delete(objects.staged()).await?;
        self.bucket.delete([objects.published_early(), objects.settled()].concat()).await?;
        Ok(trash::trim(self.db, change.user_id).await?)
    }

    async fn show(self, file: &File) -> Result<()> {
        let (objects, histories) = (file.objects(), self.bucket.histories(&file.keys()).await?);
        crash_point!("sync.before_show");
        // If something else has overwritten an object, an older version is its only good copy.
        let intact = histories.iter().filter(|history| {
            history.newest().is_some_and(|newest| objects.contains(&(history.key.clone(), newest.size)))
        });
        self.bucket.remove_old_versions(&Vec::from_iter(intact)).await?;
        self.bucket.remove_markers(&histories).await?;
        if file.status == Some(JobStatus::Pending) && transitions::unpause(self.db, file).await? {
            self.job_wakeups.send(&[Wakeup { job_id: file.job_id, project_id: file.owner().project }]).await;
        }
        Ok(())
    }
}
