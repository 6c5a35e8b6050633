//! Hiding or publishing a file moves its objects to new keys, so that its old URLs end.
//!
//! The caller lists the new keys as orphans and copies the objects. One transaction then makes the new set the file's,
//! and the old set the orphans. So after a crash at any point, one set is the file's and the other is queued for deletion.

use chrono::{DateTime, Utc};
use imgpress_model::{
    job::{JobStatus, Unparsed, Work},
    object::ObjectKey,
    plan::QuotaLimit,
};
use imgpress_ops::crash_point;
use postgres_types::Json;

use crate::{
    Db, Result,
    files::{self, File, FileChanges, orphans},
    jobs::transitions,
    sql::query::Query,
    tenants::quota,
};

pub enum Move {
    /// These are the old keys, which are queued for deletion.
    Done(Vec<ObjectKey>),
    /// The file has been moved, completed or deleted since it was read, or the reaper has begun to delete the copies.
    Superseded,
    TooManyRecords(QuotaLimit),
}

/// Makes `to` the key of `file`, and changes its labels too. Its job, if it has one, must no longer be active.
pub async fn commit(db: &Db, file: &File, to: &ObjectKey, changes: FileChanges) -> Result<Move> {
    record! {
        struct Job {
            status: JobStatus,
            work: Json<Unparsed<Work>>,
            write_until: Option<DateTime<Utc>>,
        }
    }
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, file.user_id).await?;
    let job: Option<Job> = tx
        .optional(sql!("SELECT *, job_status(state) AS status FROM jobs WHERE file_id = {id}", id = file.id))
        .await?;
    let swap = sql!(
        "UPDATE files SET object_key = {to}, visibility = {visibility} WHERE id = {id} AND object_key = {from} RETURNING 1",
        id = file.id,
        from = &file.object_key,
        to,
        visibility = to.visibility().as_str(),
    );
    if job.as_ref().map(|job| job.status) != file.status
        || !tx.returns_rows(swap).await?
        || !orphans::cancel_intents(&tx, file.keys_under(to)).await?
    {
        return Ok(Move::Superseded);
    }
    transitions::follow_file(&tx, file.id, to).await?;
    if let Some(limit) = files::relabel_locked(&tx, file.id, changes).await? {
        return Ok(Move::TooManyRecords(limit));
    }

    // A worker whose attempt another has overtaken can still write to the old keys until the lease ends.
    let mut old_keys = vec![file.object_key.clone()];
    let writer = job.filter(|job| job.write_until.is_some());
    old_keys.extend(writer.iter().flat_map(|job| job.work.0.variant_keys(&file.object_key)));
    orphans::queue_in(&tx, Some(file.user_id), old_keys.clone(), writer.and_then(|job| job.write_until))
        .await?;
    crash_point!("move.before_commit");
    tx.commit().await?;
    Ok(Move::Done(old_keys))
}
