use anyhow::Result;
use imgpress_aws::{Bucket, JOB_QUEUE, WEBHOOK_QUEUE, Wakeup, Wakeups};
use imgpress_db::Db;
use imgpress_model::id::ProjectId;
use imgpress_ops::{QueueSettings, Settings};

/// Rows in one statement, and keys in one call to S3.
pub(crate) const BATCH: i64 = 500;

#[derive(Clone)]
pub struct Reaper {
    pub db: Db,
    pub bucket: Bucket,
    pub queue: QueueSettings,
    pub job_wakeups: Wakeups,
    pub webhook_wakeups: Wakeups,
    pub trash_days: i32,
    pub journal_days: i32,
}

impl Reaper {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            db: Db::new(settings)?,
            bucket: Bucket::new(settings)?,
            queue: QueueSettings::read(settings)?,
            job_wakeups: Wakeups::new(settings, JOB_QUEUE)?,
            webhook_wakeups: Wakeups::new(settings, WEBHOOK_QUEUE)?,
            trash_days: settings.number("TRASH_DAYS", 7, 0..=365)?,
            journal_days: settings.number("JOURNAL_DAYS", 35, 1..=365)?,
        })
    }

    /// Tells `deliver` of the events that a step has stored, if one names a project.
    pub(crate) async fn announce(&self, project: Option<ProjectId>) {
        self.webhook_wakeups
            .send(project.map(|project_id| Wakeup { job_id: None, project_id }).as_slice())
            .await;
    }
}
