//! A job's life: every statement that changes a job, under its name in the diagram in docs/architecture.md.
//!
//! `due_at` is when the reaper next acts on the job, and the state says what it then does:
//!
//! | State | Meaning | At `due_at`, the reaper |
//! | --- | --- | --- |
//! | `pending` | It waits for a worker. | (It has no `due_at`.) |
//! | `processing` | A worker holds it, until the worker's lease ends. | takes the worker for dead. |
//! | `delayed` | It waits for an interruption to pass. | resumes it. |
//! | `settling` | It cannot succeed, but a worker's write may still arrive. | checks the object. |
//! | `rechecking` | It has failed, and the client has been told. | checks the object once more. |
//! | `done`, `failed` | It has ended. | (It has no `due_at`.) |
//!
//! `rechecking` is stored as `failed` with a `due_at`. The SQL function `job_state` gives each state its name.
//!
//! Each statement names the state that it starts from, and changes nothing if the job has left that state. So every
//! one is safe to repeat, and of two that race only one takes effect. Those that a worker makes also check `claim`, in
//! case another worker has claimed the job since, and `file_id`, which is null once the file has been deleted.

use std::{fmt::Debug, time::Duration};

use deadpool_postgres::Transaction;
use imgpress_model::{
    id::{FileId, JobId, ProjectId},
    job::{Cause, JobResult, Outcome, Priority},
    object::ObjectKey,
    output::{Failure, FailureCode},
};
use imgpress_ops::QueueSettings;
use postgres_types::Json;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    Claim, Db, Result,
    sql::{
        ownership::owner_is_deleted,
        query::{FromRow, Query},
        statement::Sql,
    },
};

/// Creates a `pending` job for a file. `turns` is its estimated cost, which puts it that much further back in its lane.
pub(crate) async fn enqueue(
    tx: &Transaction<'_>,
    file: FileId,
    work: &(impl Serialize + Debug + Sync),
    priority: Priority,
    turns: i64,
) -> Result<JobId> {
    tx.value(sql!(
        "INSERT INTO jobs (id, project_id, user_id, space_id, file_id, object_key, original_size, work, turn)
         SELECT {job}, project_id, user_id, space_id, id, object_key, size, {work},
                next_turn(project_id, user_id, {priority}) + {turns} - 1
         FROM files WHERE id = {file}
         RETURNING id",
        job = JobId::generate(),
        file,
        work = Json(work),
        priority = priority.as_str(),
        turns,
    ))
    .await
}

pub(crate) enum Claimed {
    Job(Box<Claim>),
    /// This project was next, but another worker took its last free slot or its last job first.
    Missed(ProjectId),
    /// No project has both a waiting job and a free slot.
    Nothing,
}

/// `pending` → `processing`, for the first job of the first project, from the id `from` on, that has a free slot. It
/// counts an attempt, raises `claim`, and sets `due_at` to the end of the lease.
///
/// The work is done by the SQL function `claim_next_job`, in migrations/0010_priority.sql. It must lock the project and
/// then count its running jobs in a second statement, and only a function can do that within one round trip.
pub(crate) async fn claim(db: &Db, from: Uuid, settings: &QueueSettings) -> Result<Claimed> {
    let rows = db
        .rows(sql!(
            "SELECT project, (job).*
             FROM claim_next_job(p_from => {from}, p_default_cap => {cap}, p_lease => make_interval(secs => {lease}))",
            from,
            cap = settings.max_inflight,
            lease = settings.lease.as_secs_f64(),
        ))
        .await?;
    Ok(match rows.first() {
        None => Claimed::Nothing,
        Some(row) if row.get::<_, Option<JobId>>("id").is_none() => Claimed::Missed(row.get("project")),
        Some(row) => Claimed::Job(Box::new(Claim::from_row(row)?)),
    })
}

/// Keeps the job `processing`, and stores what its worker is about to write. From now on the job cannot fail at once,
/// since a write may arrive until the lease ends, which `write_until` remembers. Returns the job's file.
pub(crate) async fn record_result(
    tx: &Transaction<'_>,
    claim: &Claim,
    result: &JobResult,
) -> Result<Option<FileId>> {
    tx.optional_value(sql!(
        "UPDATE jobs SET result = {result}, write_until = due_at
         WHERE id = {job} AND state = 'processing' AND claim = {claim} AND file_id IS NOT NULL
         RETURNING file_id",
        job = claim.id,
        claim = claim.claim,
        result = Json(result),
    ))
    .await
}

/// Which jobs [`complete`] applies to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CompleteFrom {
    /// Every state but `done` and `failed`.
    Active,
    /// `failed` as well. Its variants have been deleted, so the result must not name them.
    ActiveOrFailed,
}

/// → `done`. It also sets the file's size, type and charge, and stores the webhook event.
///
/// It needs no claim, since whoever has seen the object replaced may call it. But that object must still be the file's:
/// after a move, the file holds a copy of the original. The subquery locks the user before the job, as every change of
/// a charge must.
pub(crate) async fn complete(
    db: &Db,
    job: &Claim,
    result: &JobResult,
    from: CompleteFrom,
) -> Result<Outcome> {
    record! {
        struct Completed {
            has_event: bool,
        }
    }
    let completed = db
        .optional(sql!(
            "WITH completed AS (
                 UPDATE jobs
                 SET state = 'done', result = {result}, due_at = NULL, finished_at = now(),
                     error = NULL, error_code = NULL, error_cause = NULL, delayed_since = NULL
                 WHERE id = {job} AND file_id IS NOT NULL AND object_key = {key}
                   AND (job_is_active(state, due_at) OR (state = 'failed' AND {even_if_failed}))
                   AND user_id = (SELECT id FROM users WHERE id = {user} FOR NO KEY UPDATE)
                 RETURNING file_id, jobs AS job),
             file AS (
                 UPDATE files SET size = {size}, mime_type = {mime_type}
                 WHERE id = (SELECT file_id FROM completed)
                 RETURNING id)
             SELECT set_charge(file.id, {stored_bytes}, p_enforce => false), announce_job(job) AS has_event
             FROM completed, file",
            job = job.id,
            user = job.user_id,
            key = &job.object_key,
            result = Json(result),
            even_if_failed = from == CompleteFrom::ActiveOrFailed,
            size = result.main.size.cast_signed(),
            mime_type = result.main.format.mime_type(),
            stored_bytes = result.stored_bytes(),
        ))
        .await?;
    Ok(completed.map_or(Outcome::Superseded, |Completed { has_event }| Outcome::Done { has_event }))
}

/// `processing` → `pending`, at once. The attempt stays counted.
pub(crate) async fn requeue(db: &Db, claim: &Claim, cause: Cause) -> Result<Outcome> {
    let moved = db
        .returns_rows(sql!(
            "UPDATE jobs
             SET state = 'pending', due_at = NULL, error_cause = {cause}, delayed_since = NULL,
                 turn = least(turn, {front_turn})
             WHERE id = {job} AND state = 'processing' AND claim = {claim} AND file_id IS NOT NULL
             RETURNING id",
            job = claim.id,
            claim = claim.claim,
            cause = cause.as_str(),
            front_turn = front_turn(),
        ))
        .await?;
    Ok(if moved { Outcome::Requeued } else { Outcome::Superseded })
}

pub(crate) struct DelayTerms {
    /// Whether the interrupted attempt is taken off the job's count.
    pub refunds_attempt: bool,
    /// Once one cause has kept the job waiting this long without a break, it is not delayed again.
    pub give_up_after: Option<Duration>,
}

/// `processing` → `delayed`. The delay is a quarter of the time that the cause has lasted, from 5 s to 5 minutes.
pub(crate) async fn delay(db: &Db, claim: &Claim, cause: Cause, terms: DelayTerms) -> Result<Outcome> {
    let moved = db
        .returns_rows(sql!(
            "WITH cause AS (
                 SELECT coalesce(CASE WHEN error_cause = {cause} THEN delayed_since END, now()) AS since
                 FROM jobs WHERE id = {job})
             UPDATE jobs
             SET state = 'delayed', error_cause = {cause}, delayed_since = since, attempts = attempts - {refund},
                 due_at = now() + least(greatest((now() - since) / 4, interval '5 s'), interval '5 min')
             FROM cause
             WHERE id = {job} AND state = 'processing' AND claim = {claim} AND file_id IS NOT NULL
               AND ({give_up_after} IS NULL OR since > now() - make_interval(secs => {give_up_after}))
             RETURNING id",
            job = claim.id,
            claim = claim.claim,
            cause = cause.as_str(),
            refund = i32::from(terms.refunds_attempt),
            give_up_after = terms.give_up_after.map(|time| time.as_secs_f64()),
        ))
        .await?;
    Ok(if moved { Outcome::Delayed(cause) } else { Outcome::Superseded })
}

/// `delayed` → `pending`, for those of the jobs whose delay is over.
pub async fn resume(db: &Db, jobs: Vec<JobId>) -> Result<()> {
    db.run(sql!(
        "UPDATE jobs SET state = 'pending', due_at = NULL, turn = least(turn, {front_turn})
         WHERE id = ANY (ARRAY(
             SELECT id FROM jobs WHERE id = ANY ({jobs}) AND state = 'delayed' AND due_at <= now()
             FOR UPDATE SKIP LOCKED))",
        jobs,
        front_turn = front_turn(),
    ))
    .await
}

/// The turn of the first job that waits in the same lane as the row of `jobs`. A job that comes back has already waited
/// once, so it goes there.
fn front_turn() -> Sql<'static> {
    sql!(
        "(SELECT min(waiting.turn) FROM jobs waiting
          WHERE waiting.state = 'pending' AND waiting.project_id = jobs.project_id
            AND waiting.turn >= first_turn(job_priority(jobs.turn)))"
    )
}

/// `processing` → `failed`, if no worker has ever been allowed to write. It stores the webhook event.
pub(crate) async fn fail(db: &Db, claim: &Claim, failure: &Failure, cause: Option<Cause>) -> Result<Outcome> {
    let has_event = db
        .optional_value(sql!(
            "WITH failed AS (
                 UPDATE jobs
                 SET state = 'failed', due_at = NULL, finished_at = now(),
                     error_code = {code}, error = {message}, error_cause = {cause}, delayed_since = NULL
                 WHERE id = {job} AND state = 'processing' AND claim = {claim} AND file_id IS NOT NULL
                   AND write_until IS NULL
                 RETURNING jobs AS job)
             SELECT announce_job(job) FROM failed",
            job = claim.id,
            claim = claim.claim,
            code = failure.code.as_str(),
            message = &failure.message,
            cause = cause.map(Cause::as_str),
        ))
        .await?;
    Ok(has_event.map_or(Outcome::Superseded, |has_event| Outcome::Failed { has_event, code: failure.code }))
}

/// `processing` → `settling`, if a worker has been allowed to write. The reaper checks the object once that worker's
/// lease has ended.
pub(crate) async fn settle(
    db: &Db,
    claim: &Claim,
    failure: &Failure,
    cause: Option<Cause>,
) -> Result<Outcome> {
    let moved = db
        .returns_rows(sql!(
            "UPDATE jobs
             SET state = 'settling', due_at = write_until,
                 error_code = {code}, error = {message}, error_cause = {cause}, delayed_since = NULL
             WHERE id = {job} AND state = 'processing' AND claim = {claim} AND file_id IS NOT NULL
               AND write_until IS NOT NULL
             RETURNING id",
            job = claim.id,
            claim = claim.claim,
            code = failure.code.as_str(),
            message = &failure.message,
            cause = cause.map(Cause::as_str),
        ))
        .await?;
    Ok(if moved { Outcome::Settling } else { Outcome::Superseded })
}

/// `settling` → `rechecking`, once the reaper has found the original still in place. It lowers the charge to the
/// original's size again, and stores the webhook event. The subquery locks the user first, as in [`complete`].
pub async fn confirm_failure(db: &Db, job: &Claim, recheck_in: Duration) -> Result<Outcome> {
    record! {
        struct Failed {
            has_event: bool,
            code: FailureCode,
        }
    }
    let failed = db
        .optional(sql!(
            "WITH failed AS (
                 UPDATE jobs
                 SET state = 'failed', due_at = now() + make_interval(secs => {recheck_in}), finished_at = now()
                 WHERE id = {job} AND state = 'settling'
                   AND user_id = (SELECT id FROM users WHERE id = {user} FOR NO KEY UPDATE)
                 RETURNING file_id, original_size, error_code, jobs AS job)
             SELECT set_charge(file_id, original_size, p_enforce => false), announce_job(job) AS has_event,
                    error_code AS code
             FROM failed",
            job = job.id,
            user = job.user_id,
            recheck_in = recheck_in.as_secs_f64(),
        ))
        .await?;
    Ok(failed.map_or(Outcome::Superseded, |Failed { has_event, code }| Outcome::Failed { has_event, code }))
}

/// `rechecking` → `failed`, once the reaper has found the original a second time. True if the job moved.
pub(crate) async fn close(tx: &Transaction<'_>, job: &Claim) -> Result<bool> {
    tx.returns_rows(sql!(
        "UPDATE jobs SET due_at = NULL WHERE id = {job} AND job_state(state, due_at) = 'rechecking' RETURNING id",
        job = job.id,
    ))
    .await
}

/// Gives a job that has ended the new key of its file, which is being hidden or published.
pub(crate) async fn follow_file(tx: &Transaction<'_>, file: FileId, key: &ObjectKey) -> Result<()> {
    tx.run(sql!("UPDATE jobs SET object_key = {key} WHERE file_id = {file}", file, key)).await
}

/// Deletes the jobs of files that are being deleted. A `processing` job only loses its file. Its worker is still busy,
/// so the row must go on counting against the project's limit until [`release_slot`].
pub(crate) async fn remove(tx: &Transaction<'_>, files: &[FileId]) -> Result<()> {
    tx.run(sql!(
        "WITH running AS (UPDATE jobs SET file_id = NULL WHERE file_id = ANY ({files}) AND state = 'processing')
         DELETE FROM jobs WHERE file_id = ANY ({files}) AND state <> 'processing'",
        files,
    ))
    .await
}

/// Ends a `processing` job that nobody wants any more, so that another can start in its place.
///
/// If its file has been deleted, the row is deleted. If its user or space has been deleted but the reaper has not yet
/// come to the file, the job is `delayed` for an hour, by which time the reaper will have removed it.
pub async fn release_slot(db: &Db, claim: &Claim) -> Result<()> {
    db.run(sql!(
        "WITH without_file AS (DELETE FROM jobs WHERE id = {job} AND claim = {claim} AND file_id IS NULL)
         UPDATE jobs SET state = 'delayed', due_at = now() + interval '1 hour', attempts = attempts - 1
         WHERE id = {job} AND state = 'processing' AND claim = {claim} AND file_id IS NOT NULL
           AND {owner_is_deleted}",
        job = claim.id,
        claim = claim.claim,
        owner_is_deleted = owner_is_deleted("jobs"),
    ))
    .await
}

/// Ends the lease of every `processing` job now. It is for `imgpress dev`, which knows at its start that no worker is
/// running.
pub async fn expire_all_leases(db: &Db) -> Result<()> {
    db.run(sql!("UPDATE jobs SET due_at = now() WHERE state = 'processing'")).await
}
