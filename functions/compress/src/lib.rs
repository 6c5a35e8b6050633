//! The worker. It claims jobs one after another, and `attempt.rs` runs each.

mod attempt;
mod blocked;
mod error;

use anyhow::{Result, ensure};
use imgpress_aws::{Bucket, JOB_QUEUE, WEBHOOK_QUEUE, Wakeup, Wakeups};
use imgpress_db::{
    Db,
    files::hashes,
    jobs::queue::{self, Cursor},
};
use imgpress_imaging::{child::Encoder, limits::DEFAULT_MAX_PIXELS};
use imgpress_model::job::{Cause, Outcome};
use imgpress_ops::{QueueSettings, Settings, crash_point};
use tokio::time::Instant;
use tracing::Instrument;

use crate::attempt::Attempt;

/// S3 can fail for a single object. So a worker concludes that S3 is down, and stops, only after this many jobs in a row
/// have met a failure.
const STORAGE_FAILURES_IN_A_ROW: usize = 5;

#[derive(Clone)]
pub struct Worker {
    pub db: Db,
    pub bucket: Bucket,
    pub queue: QueueSettings,
    pub encoder: Encoder,
    pub job_wakeups: Wakeups,
    pub webhook_wakeups: Wakeups,
}

impl Worker {
    pub fn new(settings: &Settings) -> Result<Self> {
        let queue = QueueSettings::read(settings)?;
        let max_pixels = settings.number("MAX_INPUT_PIXELS", DEFAULT_MAX_PIXELS, 1..=1_000_000_000)?;
        Ok(Self {
            db: Db::new(settings)?,
            bucket: Bucket::new(settings)?,
            queue,
            encoder: Encoder::new(max_pixels, queue.encode_timeout)?.on_lambda(settings.lambda_megabytes()?),
            job_wakeups: Wakeups::new(settings, JOB_QUEUE)?,
            webhook_wakeups: Wakeups::new(settings, WEBHOOK_QUEUE)?,
        })
    }

    /// Runs jobs until none can start, or `killed_at` leaves too little time for a whole job.
    /// Returns how many it claimed.
    ///
    /// A worker that stops while jobs may be waiting wakes one successor, so that a backlog never waits for the
    /// schedule. It does so only if it has made progress itself, so a chain of wakeups ends when the work does.
    pub async fn drain(&self, wakeup: Option<Wakeup>, killed_at: Option<Instant>) -> Result<usize> {
        let has_time = || killed_at.is_none_or(|killed_at| Instant::now() + self.queue.lease < killed_at);
        ensure!(has_time(), "the function's timeout must be longer than the setting JOB_LEASE_SEC");
        while has_time()
            && let Some(file) = hashes::lease_unhashed(&self.db, self.queue.lease).await?
        {
            if let Err(error) = blocked::hash(&self.db, &self.bucket, &self.encoder, &file).await {
                tracing::warn!(file_id = %file.id, error = format!("{error:#}"), "a blocked file is hashed later");
                break;
            }
        }
        let mut cursor = wakeup.map_or_else(Cursor::anywhere, |wakeup| Cursor::at(wakeup.project_id));
        let (mut claimed, mut storage_failures, mut successor) = (0, 0, None);
        while has_time() && storage_failures < STORAGE_FAILURES_IN_A_ROW {
            // The clock is read before the claim, so this deadline always comes before the lease ends in Postgres.
            let deadline = Instant::now() + self.queue.lease.mul_f64(0.9);
            let Some(claim) = queue::claim(&self.db, &mut cursor, &self.queue).await? else {
                return Ok(claimed);
            };
            claimed += 1;
            crash_point!("compress.after_claim");

            let span = tracing::info_span!("job", job_id = %claim.id, project_id = %claim.project_id, attempt = claim.attempts);
            let Self { db, bucket, encoder, queue: settings, .. } = self;
            let attempt = Attempt { db, bucket, encoder, settings, claim: &claim, deadline };
            let outcome = attempt.run().instrument(span).await?;
            crash_point!("compress.after_outcome");
            let wakeup = Wakeup { job_id: Some(claim.id), project_id: claim.project_id };
            if outcome.has_event() {
                self.webhook_wakeups.send(&[wakeup]).await;
            }
            match outcome {
                // The next job would only meet the same fault.
                Outcome::Delayed(Cause::EncoderUnavailable | Cause::DiskFull) => break,
                // A job that has failed this way before is not counted. Such jobs return to the front of the queue, so a few
                // unreadable objects would otherwise stop every worker.
                Outcome::Delayed(cause @ Cause::StorageUnavailable) => {
                    storage_failures += usize::from(claim.error_cause.as_deref() != Some(cause.as_str()));
                }
                _ => (storage_failures, successor) = (0, Some(wakeup)),
            }
        }
        self.job_wakeups.send(successor.as_slice()).await;
        Ok(claimed)
    }
}
