//! Brings a job's row, its charge and its objects into agreement.
//!
//! Replacing an object is a write to S3, which Postgres cannot roll back. So the result is recorded first, and from
//! then on it is the object that decides whether the job is done: it is if the object has been replaced.

use imgpress_model::{
    job::{Cause, JobResult, Outcome},
    output::Failure,
    plan::QuotaLimit,
};
use imgpress_ops::crash_point;
use postgres_types::Json;

use crate::{
    Claim, Db, Result,
    files::orphans,
    jobs::transitions::{self, CompleteFrom},
    sql::query::Query,
    tenants::quota,
};

#[derive(Debug, PartialEq, Eq)]
pub enum WritePermission {
    /// The outputs are to be served under this name, which may have changed since the upload.
    Granted {
        filename: String,
    },
    OverQuota(QuotaLimit),
    /// The job has been taken from this worker, or its file has been deleted.
    Superseded,
}

/// Records what a worker is about to write, and raises the charge to cover it. No worker writes without this.
pub async fn prepare_write(db: &Db, claim: &Claim, result: &JobResult) -> Result<WritePermission> {
    record! {
        struct File {
            filename: String,
            charged_bytes: i64,
        }
    }
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, claim.user_id).await?;
    let Some(file) = transitions::record_result(&tx, claim, result).await? else {
        return Ok(WritePermission::Superseded);
    };
    let File { filename, charged_bytes } =
        tx.one(sql!("SELECT filename, charged_bytes FROM files WHERE id = {file}", file)).await?;
    if result.stored_bytes() > charged_bytes
        && let Some(limit) = quota::set_charge(&tx, file, result.stored_bytes()).await?
    {
        return Ok(WritePermission::OverQuota(limit));
    }
    crash_point!("compress.before_record_commit");
    tx.commit().await?;
    Ok(WritePermission::Granted { filename })
}

/// Marks the job done. Call it only after seeing the object replaced.
pub async fn complete(db: &Db, job: &Claim, result: &JobResult) -> Result<Outcome> {
    let outcome = transitions::complete(db, job, result, CompleteFrom::Active).await?;
    if outcome != Outcome::Superseded {
        return Ok(outcome);
    }
    // The write may have arrived after the reaper's second check, when the job was closed as failed and its variants
    // were deleted. The original is gone all the same, so the job is completed with its main output alone.
    let main_alone = JobResult { variants: Default::default(), source: None, ..result.clone() };
    let outcome = transitions::complete(db, job, &main_alone, CompleteFrom::ActiveOrFailed).await?;
    if outcome != Outcome::Superseded {
        // The same late worker may have written some variants after they were deleted.
        orphans::queue(db, Some(job.user_id), job.work.0.variant_keys(&job.object_key)).await?;
    }
    Ok(outcome)
}

/// Gives up a job that cannot succeed. It fails at once, unless a worker has been allowed to write: that write may
/// still arrive, so the job is left `settling` for the reaper to decide.
pub async fn give_up(db: &Db, claim: &Claim, failure: &Failure, cause: Option<Cause>) -> Result<Outcome> {
    match transitions::fail(db, claim, failure, cause).await? {
        Outcome::Superseded => transitions::settle(db, claim, failure, cause).await,
        failed => Ok(failed),
    }
}

/// Closes a `rechecking` job whose original is still in place, and queues the variants that it may have written for
/// deletion.
pub async fn close(db: &Db, job: &Claim) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    if transitions::close(&tx, job).await? {
        orphans::queue_in(&tx, Some(job.user_id), job.work.0.variant_keys(&job.object_key), None).await?;
    }
    Ok(tx.commit().await?)
}

/// For a worker that wrote objects and then lost its job. Queues for deletion those that no file will refer to.
pub async fn queue_unused_outputs(db: &Db, claim: &Claim) -> Result<()> {
    record! {
        struct Job {
            is_active: bool,
            final_result: Option<Json<JobResult>>,
        }
    }
    let job = db
        .optional(sql!(
            "SELECT job_is_active(state, due_at) AS is_active, CASE WHEN state = 'done' THEN result END AS final_result
             FROM jobs WHERE id = {job} AND file_id IS NOT NULL AND object_key = {key}",
            job = claim.id,
            key = &claim.object_key,
        ))
        .await?;
    let mut unused = claim.work.0.variant_keys(&claim.object_key);
    match job {
        // The file has been deleted or moved, so the main output is unused too.
        None => unused.push(claim.object_key.clone()),
        // Another attempt may still use them.
        Some(Job { is_active: true, .. }) => unused.clear(),
        Some(Job { final_result, .. }) => {
            let used = final_result.map(|result| result.0.keys(&claim.object_key)).unwrap_or_default();
            unused.retain(|key| !used.contains(key));
        }
    }
    orphans::queue(db, Some(claim.user_id), unused).await
}
