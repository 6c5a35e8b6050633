use anyhow::Result;
use imgpress_aws::{Bucket, JOB_QUEUE, Urls, WEBHOOK_QUEUE, Wakeup, Wakeups};
use imgpress_db::{Db, files::orphans};
use imgpress_model::{
    id::{ProjectId, UserId},
    object::ObjectKey,
    webhook::ReceiverPolicy,
};
use imgpress_ops::{QueueSettings, Settings};
use imgpress_sync::Syncer;

use crate::Signer;

/// The clients and settings that every handler shares.
#[derive(Clone)]
pub struct App {
    pub db: Db,
    pub bucket: Bucket,
    pub urls: Urls,
    pub signer: Signer,
    pub job_wakeups: Wakeups,
    pub webhook_wakeups: Wakeups,
    pub queue: QueueSettings,
    /// How many requests may wait for a job at once, in all instances together.
    pub max_waiters: i32,
    pub receivers: ReceiverPolicy,
    pub has_console: bool,
}

impl App {
    pub fn new(settings: &Settings) -> Result<Self> {
        let db = Db::for_requests(settings)?;
        let bucket = Bucket::new(settings)?;
        Ok(Self {
            db,
            urls: Urls::new(settings, bucket.clone())?,
            bucket,
            signer: Signer::new(settings)?,
            job_wakeups: Wakeups::new(settings, JOB_QUEUE)?,
            webhook_wakeups: Wakeups::new(settings, WEBHOOK_QUEUE)?,
            queue: QueueSettings::read(settings)?,
            max_waiters: settings.number("MAX_WAITERS", 20, 1..=1000)?,
            receivers: ReceiverPolicy::default(),
            has_console: settings.optional("CONSOLE_ENABLED")?.unwrap_or(true),
        })
    }

    pub fn syncer(&self) -> Syncer<'_> {
        Syncer { db: &self.db, bucket: &self.bucket, job_wakeups: &self.job_wakeups }
    }

    /// For objects that a request wrote and has no use for. They are queued again, since a slow request may have written
    /// them after the reaper dealt with their intents.
    pub async fn discard(&self, user: UserId, keys: Vec<ObjectKey>) {
        self.bucket.try_delete(keys.clone()).await;
        if let Err(error) = orphans::queue(&self.db, Some(user), keys).await {
            tracing::warn!(%error, "unused objects are left to their intents");
        }
    }

    /// Tells `deliver` that an event is waiting, if one is.
    pub async fn announce(&self, project_id: ProjectId, has_event: bool) {
        self.webhook_wakeups.send(has_event.then_some(Wakeup { job_id: None, project_id }).as_slice()).await;
    }
}
