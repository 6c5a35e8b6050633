//! The objects that are to be deleted from the bucket. At every instant, each object either belongs to a file or is listed
//! here, so no crash can leave one behind for good.

use chrono::{DateTime, Utc};
use deadpool_postgres::Transaction;
use imgpress_model::{id::UserId, object::ObjectKey};

use crate::{Batch, Db, Result, sql::query::Query};

/// After this many failed deletes a key is kept, and an alarm is raised.
pub const MAX_TRIES: i32 = 10;

/// Lists keys before they are written. If the function dies before they become a file's, the reaper deletes the objects
/// 15 minutes later.
///
/// Returns false if the user has been deleted. Nothing may be written then, since the user's erasure would not wait for it.
pub async fn record_intents(db: &Db, user: UserId, keys: Vec<ObjectKey>) -> Result<bool> {
    db.returns_rows(sql!(
        "INSERT INTO orphaned_objects (object_key, user_id, due_at)
         SELECT unnest({keys}), id, now() + interval '15 minutes' FROM users WHERE id = {user} AND deleted_at IS NULL
         RETURNING 1",
        keys,
        user,
    ))
    .await
}

/// Takes the keys off the list again, as they become a file's. Returns false if the reaper has already tried to delete
/// one. The object may then be gone, so the caller must roll back.
pub(crate) async fn cancel_intents(tx: &Transaction<'_>, keys: Vec<ObjectKey>) -> Result<bool> {
    let cancel = sql!(
        "DELETE FROM orphaned_objects WHERE object_key = ANY ({keys}) AND tries = 0 RETURNING 1",
        keys = &keys
    );
    Ok(tx.rows(cancel).await?.len() == keys.len())
}

/// Queues keys that nothing will ever refer to again. `user` is whose bytes they hold, if that is known.
pub async fn queue(db: &Db, user: Option<UserId>, keys: Vec<ObjectKey>) -> Result<()> {
    queue_in(db, user, keys, None).await
}

/// With `late_until`, the keys are deleted now and once more after that time.
pub(crate) async fn queue_in(
    db: &impl Query,
    user: Option<UserId>,
    keys: Vec<ObjectKey>,
    late_until: Option<DateTime<Utc>>,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    // A key may be listed already, and the reaper may have deleted it just before it was written again. Moving
    // `late_until` to the present stops `finish_sweep` from forgetting it, so it is deleted once more.
    db.run(sql!(
        "INSERT INTO orphaned_objects AS o (object_key, user_id, due_at, late_until)
         SELECT key, {user}, now(), {late_until} FROM unnest({keys}) key ORDER BY key
         ON CONFLICT (object_key) DO UPDATE
         SET due_at = now(), tries = least(o.tries, 1), user_id = coalesce(o.user_id, {user}),
             late_until = greatest(o.late_until, {late_until}, clock_timestamp())",
        keys,
        user,
        late_until,
    ))
    .await
}

pub async fn due(db: &Db, batch: &Batch) -> Result<Vec<ObjectKey>> {
    db.values(sql!(
        "SELECT object_key FROM orphaned_objects
         WHERE due_at <= now() AND tries < {max_tries} AND object_key <> ALL ({skipped})
         ORDER BY due_at LIMIT {limit}",
        max_tries = MAX_TRIES,
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

record! {
    pub struct Sweep {
        pub keys: Vec<ObjectKey>,
        pub started_at: DateTime<Utc>,
    }
}

/// Takes those of the keys that are still due. The try is counted before the delete, so that a key on which the reaper
/// crashes is not tried for ever.
pub async fn start_sweep(db: &Db, keys: Vec<ObjectKey>) -> Result<Sweep> {
    db.one(sql!(
        "WITH taken AS (
             UPDATE orphaned_objects SET tries = tries + 1, due_at = now() + interval '1 minute' * 2 ^ tries
             WHERE object_key = ANY (ARRAY(
                 SELECT object_key FROM orphaned_objects WHERE object_key = ANY ({keys}) AND due_at <= now()
                 FOR UPDATE SKIP LOCKED))
             RETURNING object_key)
         SELECT ARRAY(SELECT object_key FROM taken) AS keys, now() AS started_at",
        keys,
    ))
    .await
}

/// Takes the deleted keys off the list. One that may still be written again stays, and gets a new `due_at`.
pub async fn finish_sweep(db: &Db, deleted: Vec<ObjectKey>, started_at: DateTime<Utc>) -> Result<()> {
    db.run(sql!(
        "WITH swept AS (
             SELECT object_key, late_until > {started_at} AS again FROM orphaned_objects
             WHERE object_key = ANY ({deleted}) FOR UPDATE SKIP LOCKED),
         kept AS (
             UPDATE orphaned_objects
             SET tries = 1, due_at = CASE WHEN url_expires_at > {started_at} THEN url_expires_at ELSE late_until END
             WHERE object_key = ANY (ARRAY(SELECT object_key FROM swept WHERE again)))
         DELETE FROM orphaned_objects WHERE object_key = ANY (ARRAY(SELECT object_key FROM swept WHERE again IS NOT TRUE))",
        deleted,
        started_at,
    ))
    .await
}

pub async fn count_given_up(db: &Db) -> Result<i64> {
    db.value(sql!("SELECT count(*) FROM orphaned_objects WHERE tries >= {max_tries}", max_tries = MAX_TRIES))
        .await
}

/// Gives every key that was given up a new round of tries.
pub async fn retry_given_up(db: &Db) -> Result<()> {
    db.run(sql!(
        "UPDATE orphaned_objects SET tries = 1, due_at = now() WHERE tries >= {max_tries}",
        max_tries = MAX_TRIES,
    ))
    .await
}
