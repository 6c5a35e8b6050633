//! The objects that are to be deleted from the bucket. At every instant, each object belongs to a file or a job,
//! or is listed here, so no crash can leave one behind for good.

use chrono::{DateTime, Utc};
use deadpool_postgres::Transaction;
use imgpress_model::{
    id::UserId,
    job::{Unparsed, Work},
    object::{ObjectKey, Visibility},
};

use crate::{Batch, Db, Result, schema::version, sql::query::Query};

/// After this many failed deletes a key is kept, and an alarm is raised.
pub const MAX_TRIES: i32 = 10;

/// Lists keys before they are written. If the function dies before they become a file's, the reaper deletes the objects
/// 15 minutes later.
///
/// Returns false if the user has been deleted. Nothing may be written then, since the user's erasure would not wait for it.
pub async fn record_intents(db: &Db, user: UserId, keys: Vec<ObjectKey>) -> Result<bool> {
    db.returns_rows(sql!(
        "INSERT INTO orphans (object_key, user_id, due_at)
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
    let cancel =
        sql!("DELETE FROM orphans WHERE object_key = ANY ({keys}) AND tries = 0 RETURNING 1", keys = &keys);
    Ok(tx.rows(cancel).await?.len() == keys.len())
}

/// Queues keys that nothing will ever refer to again. `user` is whose bytes they hold, if that is known.
pub async fn queue(db: &Db, user: Option<UserId>, keys: Vec<ObjectKey>) -> Result<()> {
    queue_in(db, user, keys).await
}

pub(crate) async fn queue_in(db: &impl Query, user: Option<UserId>, keys: Vec<ObjectKey>) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    db.run(sql!("SELECT queue_orphans({keys}, {user})", keys, user)).await
}

/// Queues the outputs that an attempt may have written under `output_key`, and may still be writing. With a public
/// `address`, it also queues the copies that the attempt may have made there. Returns all the keys.
///
/// The outputs are deleted again after the longest lease. The address is deleted again after the outputs have gone, when
/// no worker, however late, has anything left to copy.
pub(crate) async fn queue_outputs(
    db: &impl Query,
    user: UserId,
    work: &Unparsed<Work>,
    output_key: &ObjectKey,
    address: Option<&ObjectKey>,
) -> Result<Vec<ObjectKey>> {
    let outputs = work.output_keys(output_key);
    let address = address.filter(|key| key.visibility() == Visibility::Public);
    let copies = address.map(|key| work.output_keys(key)).unwrap_or_default();
    db.run(sql!(
        "SELECT queue_orphans({outputs}, {user}, p_late_until => now() + interval '15 minutes'),
                queue_orphans({copies}, {user}, p_copied_from => {outputs})",
        outputs = &outputs,
        copies = &copies,
        user,
    ))
    .await?;
    Ok([outputs, copies].concat())
}

/// An object is kept until the journal has the change that left it over. A restored database would otherwise refer to it,
/// and know of nothing in its place.
pub async fn due(db: &Db, batch: &Batch) -> Result<Vec<ObjectKey>> {
    db.values(sql!(
        "SELECT object_key FROM orphans
         WHERE due_at <= now() AND tries < {max_tries} AND object_key <> ALL ({skipped})
           AND NOT EXISTS (SELECT FROM unsynced WHERE user_id = orphans.user_id AND unwritten_since <= orphans.due_at)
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
             UPDATE orphans SET tries = tries + 1, due_at = now() + interval '1 minute' * 2 ^ tries
             WHERE object_key = ANY (ARRAY(
                 SELECT object_key FROM orphans WHERE object_key = ANY ({keys}) AND due_at <= now()
                 FOR UPDATE SKIP LOCKED))
             RETURNING object_key)
         SELECT ARRAY(SELECT object_key FROM taken) AS keys, now() AS started_at WHERE {is_supported}",
        is_supported = version::is_supported(),
        keys,
    ))
    .await
}

/// Takes the deleted keys off the list. One that may still be written again stays, and gets a new `due_at`.
///
/// So does one that has a `copied_from`, since a copy may have followed its deletion. That field is cleared once its key
/// has been deleted too, which makes the next sweep the last.
pub async fn finish_sweep(db: &Db, deleted: Vec<ObjectKey>, started_at: DateTime<Utc>) -> Result<()> {
    db.run(sql!(
        "WITH swept AS (
             SELECT object_key, late_until > {started_at} OR copied_from IS NOT NULL AS again FROM orphans
             WHERE object_key = ANY ({deleted}) FOR UPDATE SKIP LOCKED),
         kept AS (
             UPDATE orphans o
             SET tries = 1,
                 due_at = CASE WHEN copied_from IS NOT NULL THEN now() + interval '1 minute'
                               WHEN url_expires_at > {started_at} THEN url_expires_at ELSE late_until END,
                 copied_from = (SELECT object_key FROM orphans WHERE object_key = o.copied_from AND object_key <> ALL ({deleted}))
             WHERE object_key = ANY (ARRAY(SELECT object_key FROM swept WHERE again)))
         DELETE FROM orphans WHERE object_key = ANY (ARRAY(SELECT object_key FROM swept WHERE again IS NOT TRUE))",
        deleted,
        started_at,
    ))
    .await
}

pub async fn count_given_up(db: &Db) -> Result<i64> {
    db.value(sql!("SELECT count(*) FROM orphans WHERE tries >= {max_tries}", max_tries = MAX_TRIES)).await
}

/// Gives every key that was given up a new round of tries.
pub async fn retry_given_up(db: &Db) -> Result<()> {
    db.run(sql!(
        "UPDATE orphans SET tries = 1, due_at = now() WHERE tries >= {max_tries}",
        max_tries = MAX_TRIES,
    ))
    .await
}
