//! One attempt at one job: download, encode, write the outputs, publish them if the file is public, and complete the job.
//!
//! The attempt only reads the upload, and writes under a key that no other attempt shares. So it can die or stall anywhere,
//! and Postgres alone says how the job ends.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use imgpress_aws::{Bucket, Download, ObjectInfo, Saved, StorageError};
use imgpress_db::{
    Claim, Db, Destination,
    files::hashes::Hashes,
    jobs::{
        interruptions,
        outputs::{self, WritePermission},
        queue,
        transitions::{self, Transition},
    },
};
use imgpress_imaging::{
    Summary,
    child::{Encoder, Outputs},
};
use imgpress_model::{
    job::{Cause, JobResult, KeptSource, Outcome, Work},
    object::{ObjectKey, Visibility},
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
        let Transition { outcome, withdrawn } = match self.compress().await {
            Ok(completed) => completed,
            Err(error) => self.record_error(error).await?,
        };
        crash_point!("compress.after_transition");
        self.bucket.try_delete(withdrawn).await;
        if outcome == Outcome::Superseded {
            crash_point!("superseded.before_release");
            self.with_retries(|| transitions::release_slot(self.db, self.claim)).await?;
        }
        report_outcome(outcome);
        Ok(outcome)
    }

    async fn compress(&self) -> Result<Transition, AttemptError> {
        let Self { bucket, claim, .. } = *self;
        let work = claim.work.0.parse()?;
        let download = self.find_original().await?;
        let source = KeptSource {
            mime_type: download.stored.headers.content_type.clone(),
            size: download.stored.size,
        };
        let (mut outputs, sha256) = self.encode(download, &work).await?;
        let Summary { placeholder, taken_at, pages, perceptual_hash, focus, faces } = outputs.summary.clone();
        let hashes = Hashes { sha256, size: claim.original_size, perceptual: perceptual_hash };
        let infos: Vec<_> = outputs.infos().collect();
        let result = JobResult {
            main: infos[0],
            placeholder,
            taken_at: work.taken_at.or(taken_at),
            pages: Some(pages),
            focus,
            faces,
            variants: work.variants.keys().cloned().zip(infos[1..].iter().copied()).collect(),
            // The outputs show only one page, so the others would be lost with the source.
            source: (work.keep_source || pages > 1).then_some(source),
        };
        crash_point!("compress.after_encode");

        // The earlier attempt's worker may only be stalled, and would then copy its outputs over these.
        if let Some(earlier) = &claim.output_key {
            bucket.delete(claim.work.0.output_keys(earlier)).await?;
        }
        match self.store(&result, &hashes, &mut outputs).await {
            // If that is because the file has been hidden, the job is still this worker's, and has a new destination.
            Err(AttemptError::Superseded) => self.store(&result, &hashes, &mut outputs).await,
            stored => stored,
        }
    }

    /// An original that is missing may only be hidden. So the job fails only at a later attempt, by when the reaper has
    /// shown it again, or has found that the database was restored.
    async fn find_original(&self) -> Result<Download, AttemptError> {
        let (claim, cause) = (self.claim, Cause::StorageUnavailable);
        match self.bucket.get(claim.source_key.as_ref().ok_or(AttemptError::Superseded)?).await {
            Err(StorageError::Missing) if claim.error_cause.as_deref() != Some(cause.as_str()) => {
                self.with_retries(|| outputs::report_missing_source(self.db, claim)).await?;
                Err(AttemptError::Interrupted(cause, "the original was not found".into()))
            }
            download => Ok(download?),
        }
    }

    /// Makes the outputs the file's, or else deletes what it has written.
    async fn store(
        &self,
        result: &JobResult,
        hashes: &Hashes,
        encoded: &mut Outputs,
    ) -> Result<Transition, AttemptError> {
        let Self { db, bucket, claim, .. } = *self;
        let destination =
            match self.with_retries(|| outputs::prepare_write(db, claim, result, hashes)).await? {
                WritePermission::Granted(destination) => destination,
                WritePermission::OverQuota(limit) => return Err(AttemptError::over_quota(limit)),
                WritePermission::Superseded => return Err(AttemptError::Superseded),
            };
        crash_point!("compress.after_record");

        let stored = self.write_and_complete(&destination, result, hashes, encoded).await;
        // Without an answer from Postgres, the job may yet turn out to be done with these outputs.
        if !matches!(stored, Ok(_) | Err(AttemptError::Database(_))) {
            crash_point!("superseded.before_abandon");
            bucket.try_delete(self.with_retries(|| outputs::abandon(db, claim, &destination)).await?).await;
        }
        stored
    }

    async fn write_and_complete(
        &self,
        destination: &Destination,
        result: &JobResult,
        hashes: &Hashes,
        encoded: &mut Outputs,
    ) -> Result<Transition, AttemptError> {
        let Self { db, bucket, claim, .. } = *self;
        let Destination { output_key, public_address, filename, .. } = destination;
        let visibility = public_address.as_ref().map_or(Visibility::Private, ObjectKey::visibility);
        let mut written = Vec::new();
        let outputs = result.output_keys(output_key).into_iter().zip(result.headers(visibility, filename));
        for (index, (key, headers)) in outputs.enumerate() {
            let put = bucket.put(&key, encoded.read(index)?.bytes.into(), headers, Some(claim.id));
            written.push((self.within_lease(put).await?, key));
            crash_point!("compress.after_output");
        }
        crash_point!("compress.after_outputs");

        // `If-None-Match` could not stop a stalled worker's copy, because it succeeds on a deleted key. Deleting the outputs
        // that it would copy does.
        if let Some(address) = public_address {
            if !self.with_retries(|| outputs::may_publish(db, claim, destination)).await? {
                return Err(AttemptError::Superseded);
            }
            crash_point!("compress.before_publish");
            self.publish(written, result.output_keys(address)).await?;
        }
        crash_point!("compress.before_complete");

        let complete = || transitions::complete(db, claim, destination, result, hashes);
        let completed = self.with_retries(complete).await?;
        if completed.outcome == Outcome::Superseded {
            return Err(AttemptError::Superseded);
        }
        metrics::emit(&[(Metric::BytesSaved, claim.original_size - result.main.size.cast_signed())]);
        Ok(completed)
    }

    /// The main output goes last, so that its URL, which the client already has, works no sooner than it must.
    async fn publish(
        &self,
        written: Vec<(ObjectInfo, ObjectKey)>,
        public_keys: Vec<ObjectKey>,
    ) -> Result<(), AttemptError> {
        for ((output, from), to) in written.iter().zip(&public_keys).rev() {
            let copy = self.bucket.copy(from, output, to, &output.headers, output.made_by);
            // Only those who have taken the job or its address from this worker delete its outputs.
            self.within_lease(async { StorageError::none_if_changed(copy.await) })
                .await?
                .ok_or(AttemptError::Superseded)?;
            crash_point!("compress.after_copy");
        }
        Ok(())
    }

    /// Stops early if the job is no longer wanted, so that a deleted file does not go on holding its project's slot.
    /// It also returns the original's SHA-256.
    async fn encode(&self, download: Download, work: &Work) -> Result<(Outputs, Vec<u8>), AttemptError> {
        let Saved { file: input, sha256 } = tokio::select! {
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
        Ok((
            encoded.map_err(|panic| AttemptError::Interrupted(Cause::EncoderDied, panic.to_string()))??,
            sha256,
        ))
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

    /// No write starts after the deadline or runs past it, so that the reaper knows when an abandoned key can be forgotten.
    async fn within_lease<T>(
        &self,
        write: impl Future<Output = Result<T, StorageError>>,
    ) -> Result<T, AttemptError> {
        let late = || {
            AttemptError::Interrupted(Cause::LeaseOverrun, "the lease ran out before a write was done".into())
        };
        // `timeout_at` polls its future once even after the deadline, which could be enough to send the request.
        if Instant::now() >= self.deadline {
            return Err(late());
        }
        Ok(timeout_at(self.deadline, write).await.map_err(|_| late())??)
    }

    async fn record_error(&self, error: AttemptError) -> imgpress_db::Result<Transition> {
        let Self { db, settings, claim, .. } = *self;
        let (cause, detail) = match error {
            AttemptError::Interrupted(cause, detail) => (cause, detail),
            AttemptError::Permanent(failure) => {
                tracing::info!(error = failure.message, "the job cannot succeed");
                return self.with_retries(|| transitions::fail(db, claim, &failure, None)).await;
            }
            AttemptError::Superseded => return Ok(Outcome::Superseded.into()),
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
