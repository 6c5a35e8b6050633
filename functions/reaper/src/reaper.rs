use anyhow::Result;
use imgpress_aws::{Bucket, JOB_QUEUE, WEBHOOK_QUEUE, Wakeups};
use imgpress_db::Db;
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
}

impl Reaper {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            db: Db::new(settings)?,
            bucket: Bucket::new(settings)?,
            queue: QueueSettings::read(settings)?,
            job_wakeups: Wakeups::new(settings, JOB_QUEUE)?,
            webhook_wakeups: Wakeups::new(settings, WEBHOOK_QUEUE)?,
        })
    }
}
