//! The jobs that migration 0012 found not done. Each has one object at its file's address: its original, or a result that
//! replaced the original before the job could be completed.
//!
//! No other program works on the database until these are dealt with. So this is the one place where a job can go from
//! `failed` to `done`, and it needs no lock but each row's lease.

use imgpress_model::{
    id::{FileId, JobId, UserId},
    job::{JobResult, Unparsed, Work},
    object::ObjectKey,
};
use postgres_types::Json;

use crate::{Db, Result, files::orphans, sql::query::Query};

record! {
    pub struct Unmoved {
        pub job_id: JobId,
        file_id: FileId,
        user_id: UserId,
        pub object_key: ObjectKey,
        /// Where the original goes.
        pub source_key: ObjectKey,
        pub filename: String,
        pub mime_type: String,
        pub work: Json<Unparsed<Work>>,
        /// What a worker said that it was about to write.
        pub recorded_result: Option<Json<JobResult>>,
    }
}

/// Whether the database has files, and has yet to get that migration.
pub async fn are_to_come(db: &Db) -> Result<bool> {
    db.value(sql!("SELECT to_regclass('unmoved_originals') IS NULL AND EXISTS (SELECT FROM files WHERE object_key IS NOT NULL)"))
        .await
}

pub async fn count(db: &Db) -> Result<i64> {
    db.value(sql!("SELECT count(*) FROM unmoved_originals")).await
}

/// Takes jobs on which no lease of the old release can still run, and no other upgrade is at work.
pub async fn lease(db: &Db, limit: i64) -> Result<Vec<Unmoved>> {
    db.all(sql!(
        "WITH leased AS (
             UPDATE unmoved_originals SET not_before = now() + interval '2 minutes'
             WHERE job_id = ANY (ARRAY(
                 SELECT job_id FROM unmoved_originals WHERE not_before <= now()
                 ORDER BY not_before LIMIT {limit} FOR UPDATE SKIP LOCKED))
             RETURNING job_id, recorded_result)
         SELECT leased.*, file_id, jobs.user_id, object_key, source_key, filename, mime_type, work
         FROM leased JOIN jobs ON jobs.id = job_id JOIN files ON files.id = file_id",
        limit,
    ))
    .await
}

/// For a job whose original has been moved. If its failure was waiting for a look at its object, it is announced now.
pub async fn finish(db: &Db, job: &Unmoved) -> Result<()> {
    db.run(sql!(
        "WITH finished AS (DELETE FROM unmoved_originals WHERE job_id = {job} RETURNING job_id, is_unannounced)
         SELECT announce_job(jobs) FROM finished JOIN jobs ON jobs.id = job_id WHERE is_unannounced",
        job = job.job_id,
    ))
    .await
}

/// Those of the keys that the old reaper has begun to delete.
pub async fn being_swept(db: &Db, keys: &[ObjectKey]) -> Result<Vec<ObjectKey>> {
    db.values(sql!("SELECT object_key FROM orphans WHERE object_key = ANY ({keys}) AND tries > 0", keys))
        .await
}

/// Completes a job whose result is in place. `kept_source` is the key of the result's source, if it has one.
pub async fn complete(
    db: &Db,
    job: &Unmoved,
    result: &JobResult,
    kept_source: Option<&ObjectKey>,
) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    let (id, file) = (job.job_id, job.file_id);
    tx.run(sql!("SELECT FROM users WHERE id = {user} FOR NO KEY UPDATE", user = job.user_id)).await?;
    if !tx.returns_rows(sql!("DELETE FROM unmoved_originals WHERE job_id = {id} RETURNING 1", id)).await? {
        return Ok(());
    }
    // A job that had failed has its variants and its kept source queued for deletion.
    let used = [result.output_keys(&job.object_key), Vec::from_iter(kept_source.cloned())].concat();
    tx.run(sql!("DELETE FROM orphans WHERE object_key = ANY ({used})", used)).await?;
    // An earlier run may have copied the original just before a late write replaced it.
    orphans::queue_in(&tx, Some(job.user_id), vec![job.source_key.clone()]).await?;
    tx.run(sql!(
        "UPDATE files SET source_key = {kept_source}, size = {size}, mime_type = {mime_type} WHERE id = {file}",
        file,
        kept_source,
        size = result.main.size.cast_signed(),
        mime_type = result.main.format.mime_type(),
    ))
    .await?;
    tx.run(sql!(
        "WITH completed AS (
             UPDATE jobs
             SET state = 'done', result = {result}, attempts = greatest(attempts, 1), due_at = NULL, finished_at = now(),
                 error = NULL, error_code = NULL, error_cause = NULL, delayed_since = NULL
             WHERE id = {id} RETURNING jobs AS job)
         SELECT set_charge({file}, {stored_bytes}, p_enforce => false), announce_job(job) FROM completed",
        id,
        file,
        result = Json(result),
        stored_bytes = result.stored_bytes(),
    ))
    .await?;
    Ok(tx.commit().await?)
}
