//! One attempt at one job: download, encode, record the result, write the objects, complete the job.
//!
//! Replacing the object is a write that Postgres cannot roll back, and the worker can die just after it. So the result is
//! recorded first, and the new object carries the job's id. Whoever later finds that id can complete the job.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use imgpress_aws::{Bucket, Download, ObjectInfo, StorageError, Write};
use imgpress_db::{
    Claim, Db,
    jobs::{
        interruptions, queue,
        settlement::{self, WritePermission},
        transitions,
    },
};
use imgpress_imaging::{
    Output, Summary,
    child::{Encoder, Outputs},
};
use imgpress_model::{
    job::{Cause, JobResult, KeptSource, Outcome, Work},
    object::{ObjectHeaders, ObjectKey, SOURCE, download_name},
};
use imgpress_ops::{
    QueueSettings, crash_point,
    jobs::{report_interruption, report_outcome},
    metrics::{self, Metric},
};
use tokio::time::{Instant, sleep, timeout_at};

use crate::error::AttemptError;

const WANTED_POLL: Duration = Duration::from_millis(500);
const DATABASE_RETRY_PAUSE: Duration = Duration::from_millis(250);

pub struct Attempt<'a> {
    pub db: &'a Db,
    pub bucket: &'a Bucket,
    pub encoder: &'a Encoder,
    pub settings: &'a QueueSettings,
    pub claim: &'a Claim,
    /// A little before the lease ends.
    pub deadline: Instant,
}

impl Attempt<'_> {
    pub async fn run(self) -> imgpress_db::Result<Outcome> {
        let Self { db, claim, .. } = self;
        let mut recorded = None;
        let mut replaced = self.replace(&mut recorded).await;
        if matches!(replaced, Err(AttemptError::WriteConflict)) {
            // An earlier attempt's write has probably just arrived, and a second pass will find it.
            replaced = self.replace(&mut recorded).await;
        }
        let outcome = match replaced {
            Ok(result) => self.complete(&result).await?,
            Err(error) => self.record_error(error).await?,
        };
        if outcome == Outcome::Superseded {
            crash_point!("compress.before_release");
            if recorded.is_some() {
                self.with_retries(|| settlement::queue_unused_outputs(db, claim)).await?;
            }
            self.with_retries(|| transitions::release_slot(db, claim)).await?;
        }
        report_outcome(outcome);
        Ok(outcome)
    }

    /// Returns what is in the bucket once the object has been replaced, by this attempt or another. It sets `recorded`
    /// as soon as this attempt is allowed to write.
    async fn replace(&self, recorded: &mut Option<JobResult>) -> Result<JobResult, AttemptError> {
        let Self { db, bucket, claim, .. } = *self;
        let work = claim.work.0.parse()?;
        let download = bucket.get(&claim.object_key).await?;
        if download.stored.replaced_by == Some(claim.id) {
            let result = match (&*recorded, &claim.result) {
                (Some(ours), _) => ours.clone(),
                (None, Some(earlier)) => earlier.0.parse()?,
                (None, None) => {
                    let message = "The image was compressed, but its record was lost. Upload it again.";
                    return Err(AttemptError::storage(message));
                }
            };
            return self.with_stored_sizes(result).await;
        }

        let original = download.stored.clone();
        let source = KeptSource { mime_type: download.mime_type.clone(), size: original.size };
        let outputs = self.encode(download, &work).await?;
        let Summary { placeholder, taken_at } = outputs.summary.clone();
        let infos: Vec<_> = outputs.infos().collect();
        let result = JobResult {
            main: infos[0],
            placeholder,
            taken_at,
            variants: work.variants.keys().cloned().zip(infos[1..].iter().copied()).collect(),
            source: work.keep_source.then_some(source),
        };
        crash_point!("compress.after_encode");

        let filename = match self.with_retries(|| settlement::prepare_write(db, claim, &result)).await? {
            WritePermission::Granted { filename } => filename,
            WritePermission::OverQuota(limit) => return Err(AttemptError::over_quota(limit)),
            WritePermission::Superseded => return Err(AttemptError::Superseded),
        };
        *recorded = Some(result.clone());
        crash_point!("compress.after_record");

        let wrote_all = self.write_objects(&original, &filename, &result, outputs).await?;
        crash_point!("compress.after_replace");
        if wrote_all { Ok(result) } else { self.with_stored_sizes(result).await }
    }

    async fn with_stored_sizes(&self, result: JobResult) -> Result<JobResult, AttemptError> {
        let key = &self.claim.object_key;
        let sizes = self.bucket.sizes(result.keys(key)).await?;
        Ok(result.with_stored_sizes(key, &sizes))
    }

    /// Stops early if the job is no longer wanted, so that a deleted file does not go on holding its project's slot.
    async fn encode(&self, download: Download, work: &Work) -> Result<Outputs, AttemptError> {
        let input = tokio::select! {
            input = self.bucket.save_to_temporary_file(download) => input??,
            () = self.until_unwanted() => return Err(AttemptError::Superseded),
        };
        crash_point!("compress.after_get");

        let (encoder, specs, started) = (self.encoder.clone(), work.specs(), Instant::now());
        let cancelled = Arc::new(AtomicBool::new(false));
        let mut encoding = tokio::task::spawn_blocking({
            let cancelled = cancelled.clone();
            move || encoder.run_spooled(input, &specs, &cancelled)
        });
        let encoded = tokio::select! {
            encoded = &mut encoding => encoded,
            () = self.until_unwanted() => {
                cancelled.store(true, Ordering::Relaxed);
                // The slot is given up only once the child has ended.
                drop(encoding.await);
                return Err(AttemptError::Superseded);
            }
        };
        metrics::emit(&[(Metric::EncodeMilliseconds, started.elapsed().as_millis() as i64)]);
        Ok(encoded.map_err(|panic| AttemptError::Interrupted(Cause::EncoderDied, panic.to_string()))??)
    }

    /// Resolves once the job is no longer wanted. An error from Postgres is ignored, since the claim is checked again
    /// before any write.
    async fn until_unwanted(&self) {
        loop {
            sleep(WANTED_POLL).await;
            if matches!(queue::is_still_wanted(self.db, self.claim).await, Ok(false)) {
                return;
            }
        }
    }

    /// The main object is written last, so whoever finds it replaced knows that the others exist. Returns false if an
    /// earlier attempt had already written some of the variants.
    async fn write_objects(
        &self,
        original: &ObjectInfo,
        filename: &str,
        result: &JobResult,
        mut outputs: Outputs,
    ) -> Result<bool, AttemptError> {
        let key = &self.claim.object_key;
        let mut wrote_all = true;
        for (name, index) in result.variants.keys().zip(1..) {
            match self.put(&key.variant(name), filename, outputs.read(index)?, Write::Create).await {
                Err(AttemptError::WriteConflict) => wrote_all = false,
                written => written?,
            }
            crash_point!("compress.after_variant");
        }
        if let Some(source) = &result.source {
            let kept = key.variant(SOURCE);
            let headers = ObjectHeaders::immutable(&kept, &source.mime_type, filename);
            self.within_lease(self.bucket.copy(key, original, &kept, headers)).await?;
            crash_point!("compress.after_source");
        }
        self.put(
            key,
            filename,
            outputs.read(0)?,
            Write::Replace { etag: &original.etag, job: self.claim.id },
        )
        .await?;
        Ok(wrote_all)
    }

    async fn put(
        &self,
        key: &ObjectKey,
        filename: &str,
        output: Output,
        write: Write<'_>,
    ) -> Result<(), AttemptError> {
        let format = output.info.format;
        let headers = ObjectHeaders::immutable(key, format.mime_type(), &download_name(filename, format));
        self.within_lease(self.bucket.put(key, output.bytes.into(), headers, write)).await
    }

    /// No write starts after the deadline or runs past it. The reaper relies on that: if it finds the original after the
    /// lease has ended, it fails the job.
    async fn within_lease(
        &self,
        write: impl Future<Output = Result<(), StorageError>>,
    ) -> Result<(), AttemptError> {
        let late = || {
            AttemptError::Interrupted(Cause::LeaseOverrun, "the lease ran out before a write was done".into())
        };
        // `timeout_at` polls its future once even after the deadline, which could be enough to send the request.
        if Instant::now() >= self.deadline {
            return Err(late());
        }
        Ok(timeout_at(self.deadline, write).await.map_err(|_| late())??)
    }

    async fn complete(&self, result: &JobResult) -> imgpress_db::Result<Outcome> {
        let outcome = self.with_retries(|| settlement::complete(self.db, self.claim, result)).await?;
        if matches!(outcome, Outcome::Done { .. }) {
            metrics::emit(&[(Metric::BytesSaved, self.claim.original_size - result.main.size.cast_signed())]);
        }
        Ok(outcome)
    }

    async fn record_error(&self, error: AttemptError) -> imgpress_db::Result<Outcome> {
        let Self { db, settings, claim, .. } = *self;
        let (cause, detail) = match error {
            AttemptError::Interrupted(cause, detail) => (cause, detail),
            // Two writes met a conflict, and yet the object has not been replaced. S3 answers so while writes to one
            // key overlap, and that passes.
            AttemptError::WriteConflict => {
                (Cause::StorageUnavailable, "two writes in a row met a conflict".into())
            }
            AttemptError::Permanent(failure) => {
                tracing::info!(error = failure.message, "the job cannot succeed");
                return self.with_retries(|| settlement::give_up(db, claim, &failure, None)).await;
            }
            AttemptError::Superseded => return Ok(Outcome::Superseded),
            AttemptError::Database(error) => return Err(error),
        };
        report_interruption(cause, &detail);
        self.with_retries(|| interruptions::record(db, claim, cause, settings)).await
    }

    /// Repeats a call while Postgres is unavailable, until the deadline. Every transition of a job is safe to repeat.
    async fn with_retries<T, F>(&self, transition: impl Fn() -> F) -> imgpress_db::Result<T>
    where
        F: Future<Output = imgpress_db::Result<T>>,
    {
        loop {
            match transition().await {
                Err(imgpress_db::Error::Unavailable(_)) if Instant::now() < self.deadline => {}
                outcome => return outcome,
            }
            sleep(DATABASE_RETRY_PAUSE).await;
        }
    }
}
