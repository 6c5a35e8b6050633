//! A job's life: every statement that changes a job, under its name in the diagram in docs/architecture.md.
//!
//! `due_at` is when the reaper next acts on the job, and the state says what it then does:
//!
//! | State | Meaning | At `due_at`, the reaper |
//! | --- | --- | --- |
//! | `pending` | It waits for a worker. | (It has no `due_at`.) |
//! | `processing` | A worker holds it, until the worker's lease ends. | takes the worker for dead. |
//! | `delayed` | It waits for an interruption to pass. | resumes it. |
//! | `paused` | Its file is in the trash or blocked. | (It has no `due_at`.) |
//! | `done`, `failed` | It has ended, for good. | (It has no `due_at`.) |
//!
//! The SQL functions `pause_job` and `replay_entry` are the other ways into `paused`.
//!
//! Each statement names the state that it starts from, and changes nothing if the job has left that state. So every
//! one is safe to repeat, and of two that race only one takes effect.

use std::{fmt::Debug, time::Duration};

use deadpool_postgres::Transaction;
use imgpress_model::{
    id::{FileId, JobId, ProjectId},
    job::{Cause, JobResult, Outcome, Priority},
    object::ObjectKey,
    output::Failure,
    perceptual_hash::PerceptualHash,
};
use imgpress_ops::QueueSettings;
use postgres_types::Json;
use serde::Serialize;
use uuid::Uuid;

use crate::{
    Claim, Db, Result,
    files::{
        File,
        hashes::{self, Hashes},
        orphans,
    },
    jobs::claim::Destination,
    schema::version::{self, VERSION},
    sql::{
        ownership::owner_is_deleted,
        query::{FromRow, Query},
        statement::Sql,
    },
    tenants::quota,
};

/// What became of a job, and the objects that must no longer be served.
pub struct Transition {
    pub outcome: Outcome,
    /// The reaper sees to them, and the caller may delete them sooner.
    pub withdrawn: Vec<ObjectKey>,
}

impl From<Outcome> for Transition {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, withdrawn: Vec::new() }
    }
}

/// The fence: true of the job's row until another worker claims it, it leaves `processing`, or its file is deleted or blocked.
pub(crate) fn is_held(claim: &Claim) -> Sql<'static> {
    sql!(
        "jobs.id = {job} AND state = 'processing' AND claim = {claim} AND file_id IS NOT NULL AND NOT is_cancelled
         AND {is_supported}",
        job = claim.id,
        claim = claim.claim,
        is_supported = version::is_supported(),
    )
}

/// Creates a `pending` job for a file. `turns` is its estimated cost, which puts it that much further back in its lane.
pub(crate) async fn enqueue(
    tx: &Transaction<'_>,
    file: FileId,
    work: &(impl Serialize + Debug + Sync),
    priority: Priority,
    turns: i64,
) -> Result<JobId> {
    tx.value(sql!(
        "INSERT INTO jobs (id, project_id, user_id, space_id, file_id, original_size, work, priority, turn)
         SELECT {job}, project_id, user_id, space_id, id, size, {work}, {priority},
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
/// The work is done by the SQL procedure `claim_job`. It must lock the project, count its running jobs in a second statement,
/// and commit twice, and only a procedure can do that within one round trip.
pub(crate) async fn claim(db: &Db, from: Uuid, settings: &QueueSettings) -> Result<Claimed> {
    let rows = db
        .rows(sql!(
            "CALL claim_job({from}, {cap}, {highest_cap}, make_interval(secs => {lease}), {version})",
            version = VERSION,
            from,
            cap = settings.max_inflight,
            highest_cap = settings.highest_cap(),
            lease = settings.lease.as_secs_f64(),
        ))
        .await?;
    let row = rows.first().expect("a procedure with results returns one row");
    Ok(match (row.get("project_id"), row.get::<_, Option<JobId>>("id")) {
        (None, _) => Claimed::Nothing,
        (Some(project), None) => Claimed::Missed(project),
        (Some(_), Some(_)) => Claimed::Job(Box::new(Claim::from_row(row)?)),
    })
}

/// Keeps the job `processing`, and stores the key under which its worker is about to write. Returns the job's file.
pub(crate) async fn record_outputs(
    tx: &Transaction<'_>,
    claim: &Claim,
    key: &ObjectKey,
) -> Result<Option<FileId>> {
    tx.optional_value(sql!(
        "UPDATE jobs SET output_key = {key} WHERE {is_held} AND NOT {owner_is_deleted} RETURNING file_id",
        key,
        is_held = is_held(claim),
        owner_is_deleted = owner_is_deleted("jobs"),
    ))
    .await
}

/// Takes its outputs from the job of a file that is being hidden. A worker that holds the job must then write them anew.
pub(crate) async fn drop_outputs(tx: &Transaction<'_>, file: FileId) -> Result<()> {
    tx.run(sql!("UPDATE jobs SET output_key = NULL WHERE file_id = {file}", file)).await
}

/// Makes each job look as if an earlier attempt had written under its key. No job changes its state, or uses up an attempt.
pub(crate) async fn record_lost_attempts(
    db: &Db,
    jobs: Vec<JobId>,
    output_keys: Vec<ObjectKey>,
) -> Result<()> {
    db.run(sql!(
        "UPDATE jobs SET output_key = lost.key, claim = greatest(claim, 1)
         FROM unnest({jobs}, {output_keys}) lost (id, key)
         WHERE jobs.id = lost.id AND state NOT IN ('done', 'failed') AND output_key IS NULL AND file_id IS NOT NULL",
        jobs,
        output_keys,
    ))
    .await
}

/// `processing` → `done`, with the outputs that were written to `destination`.
///
/// The work is done by the SQL function `finish_job`. Every job comes here, and planning it as one statement each time would
/// cost more than running it.
pub async fn complete(
    db: &Db,
    claim: &Claim,
    destination: &Destination,
    result: &JobResult,
    hashes: &Hashes,
) -> Result<Transition> {
    record! {
        struct Finished {
            has_event: bool,
            replaced_keys: Vec<ObjectKey>,
        }
    }
    let Destination { output_key, public_address, block_reason, forgone_address, .. } = destination;
    let kept_source = claim.source_key.as_ref().filter(|_| result.source.is_some());
    let mut orphans = Vec::from_iter(claim.source_key.clone().filter(|_| kept_source.is_none()));
    if public_address.is_some() {
        orphans.extend(result.output_keys(output_key));
    }
    orphans.extend(forgone_address.iter().flat_map(|address| result.output_keys(address)));
    let finished = db
        .optional(sql!(
            "SELECT * FROM finish_job({job}, {claim}, {user}, {output_key}, {address}, {kept_source}, {result}, {mime_type},
                                      {stored_bytes}, {sha256}, {bits}, {index_keys}, {block_reason}, {orphans}, {version})",
            job = claim.id,
            claim = claim.claim,
            user = claim.user_id,
            output_key,
            address = public_address.as_ref().unwrap_or(output_key),
            kept_source,
            result = Json(result),
            mime_type = result.main.format.mime_type(),
            stored_bytes = result.stored_bytes(),
            sha256 = &hashes.sha256,
            bits = hashes::bits(hashes.perceptual.as_ref()),
            index_keys = hashes.perceptual.as_ref().map(PerceptualHash::index_keys),
            block_reason,
            orphans = &orphans,
            version = VERSION,
        ))
        .await?;
    let Some(Finished { has_event, replaced_keys }) = finished else { return Ok(Outcome::Superseded.into()) };
    let mut withdrawn = [orphans, replaced_keys].concat();
    if block_reason.is_some() {
        withdrawn.extend(result.output_keys(output_key).into_iter().chain(kept_source.cloned()));
    }
    Ok(Transition { outcome: Outcome::Done { has_event }, withdrawn })
}

/// `processing` → `pending`, at once. The attempt stays counted.
pub(crate) async fn requeue(db: &Db, claim: &Claim, cause: Cause) -> Result<Outcome> {
    let moved = db
        .returns_rows(sql!(
            "UPDATE jobs
             SET state = 'pending', due_at = NULL, error_cause = {cause}, delayed_since = NULL,
                 turn = least(turn, {front_turn})
             WHERE {is_held} RETURNING id",
            is_held = is_held(claim),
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
             WHERE {is_held} AND ({give_up_after} IS NULL OR since > now() - make_interval(secs => {give_up_after}))
             RETURNING id",
            job = claim.id,
            is_held = is_held(claim),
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
          WHERE waiting.state = 'pending' AND waiting.project_id = jobs.project_id AND waiting.priority = jobs.priority)"
    )
}

/// `processing` → `failed`. It lowers the charge to the original's size again, queues whatever an attempt has written for
/// deletion, and stores the webhook event. It blocks an original that has the bytes of a blocked file.
pub async fn fail(db: &Db, claim: &Claim, failure: &Failure, cause: Option<Cause>) -> Result<Transition> {
    record! {
        struct Failed {
            file_id: FileId,
            has_event: bool,
            output_key: Option<ObjectKey>,
            address: ObjectKey,
        }
    }
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, claim.user_id).await?;
    // The subquery on `jobs` sees the row as it was before the update.
    let failed = tx
        .optional(sql!(
            "WITH failed AS (
                 UPDATE jobs
                 SET state = 'failed', output_key = NULL, due_at = NULL, finished_at = now(),
                     error_code = {code}, error = {message}, error_cause = {cause}, delayed_since = NULL
                 WHERE {is_held} RETURNING file_id, original_size, jobs AS job)
             SELECT file_id, set_charge(file_id, original_size, p_enforce => false), announce_job(job) AS has_event,
                    mark_unsynced(file_id, (job).user_id, p_objects => false),
                    (SELECT output_key FROM jobs WHERE id = {job}),
                    (SELECT object_key FROM files WHERE id = file_id) AS address
             FROM failed",
            is_held = is_held(claim),
            job = claim.id,
            code = failure.code.as_str(),
            message = &failure.message,
            cause = cause.map(Cause::as_str),
        ))
        .await?;
    let Some(Failed { file_id, mut has_event, output_key, address }) = failed else {
        return Ok(Outcome::Superseded.into());
    };
    let mut withdrawn = match output_key {
        Some(key) => orphans::queue_outputs(&tx, claim.user_id, &claim.work.0, &key, Some(&address)).await?,
        None => Vec::new(),
    };
    if let Some(has_block_event) = hashes::block_if_identical(&tx, file_id).await? {
        has_event |= has_block_event;
        withdrawn.extend(claim.source_key.clone());
    }
    tx.commit().await?;
    Ok(Transition { outcome: Outcome::Failed { has_event, code: failure.code }, withdrawn })
}

/// Deletes the jobs of files that are being purged. A `processing` job only loses its file. Its worker is still busy,
/// so the row must go on counting against the project's limit until [`release_slot`].
pub(crate) async fn remove(tx: &Transaction<'_>, files: &[FileId]) -> Result<()> {
    tx.run(sql!(
        "WITH running AS (
             UPDATE jobs SET file_id = NULL, output_key = NULL WHERE file_id = ANY ({files}) AND state = 'processing')
         DELETE FROM jobs WHERE file_id = ANY ({files}) AND state <> 'processing'",
        files,
    ))
    .await
}

/// Ends a `processing` job that nobody wants any more, so that another can start in its place.
///
/// If its file has been purged, the row is deleted. If its file, user or space has only been marked, the job is `paused`.
pub async fn release_slot(db: &Db, claim: &Claim) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, claim.user_id).await?;
    // Its file may have been restored meanwhile, and the sync then resumes the job.
    tx.run(sql!(
        "WITH without_file AS (DELETE FROM jobs WHERE id = {job} AND claim = {claim} AND file_id IS NULL),
              paused AS (
                  UPDATE jobs SET state = 'paused', due_at = NULL, is_cancelled = false, attempts = attempts - 1
                  WHERE id = {job} AND claim = {claim} AND state = 'processing' AND file_id IS NOT NULL
                    AND (is_cancelled OR {owner_is_deleted})
                  RETURNING file_id, user_id)
         SELECT mark_unsynced(file_id, user_id, p_objects => true) FROM paused",
        job = claim.id,
        claim = claim.claim,
        owner_is_deleted = owner_is_deleted("jobs"),
    ))
    .await?;
    Ok(tx.commit().await?)
}

/// `paused` → `pending`, if the file is live. The caller has made its objects readable again. Returns whether it moved.
pub async fn unpause(db: &Db, file: &File) -> Result<bool> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, file.user_id).await?;
    let moved = tx
        .returns_rows(sql!(
            "UPDATE jobs SET state = 'pending'
             WHERE file_id = (SELECT id FROM files WHERE id = {file} AND state = 'live') AND state = 'paused' RETURNING 1",
            file = file.id,
        ))
        .await?;
    tx.commit().await?;
    Ok(moved)
}

/// Ends the lease of every `processing` job now. It is for `imgpress dev`, which knows at its start that no worker is
/// running.
pub async fn expire_all_leases(db: &Db) -> Result<()> {
    db.run(sql!("UPDATE jobs SET due_at = now() WHERE state = 'processing'")).await
}
