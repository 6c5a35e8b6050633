//! The entries that this database knows of. Each is listed here, or is an orphan, for as long as it exists.

use deadpool_postgres::Transaction;
use imgpress_model::{
    id::{FileId, UserId},
    object::ObjectKey,
    secret::sha256,
};
use uuid::Uuid;

use crate::{
    Db, Result,
    sql::{query::Query, statement::Sql},
};

/// How the key of an entry about `id` ends. It is a hash, so that a tombstone does not give the id away.
pub fn name_of(id: Uuid) -> String {
    hex::encode(&sha256(id.as_bytes())[..16])
}

/// [`name_of`] a table's column `id`.
pub(crate) fn name_of_id() -> Sql<'static> {
    sql!("left(encode(sha256(uuid_send(id)), 'hex'), 32)")
}

pub fn name_in(key: &ObjectKey) -> &str {
    key.0.rsplit('-').next().unwrap_or_default()
}

/// Those of the keys that this database did not write, and has not replayed.
pub async fn unknown(db: &Db, keys: &[ObjectKey]) -> Result<Vec<ObjectKey>> {
    db.values(sql!(
        "SELECT key FROM unnest({keys}) key
         WHERE NOT EXISTS (SELECT FROM journal_entries WHERE object_key = key OFFSET 0)
           AND NOT EXISTS (SELECT FROM orphans WHERE object_key = key OFFSET 0)
         ORDER BY key COLLATE \"C\"",
        keys,
    ))
    .await
}

/// For files that are about to be purged. Their entries are queued for deletion, and each gets a tombstone, unless that of
/// its deleted user stands for it.
pub(crate) async fn bury(tx: &Transaction<'_>, user: UserId, files: &[FileId]) -> Result<()> {
    // This waits for a sync that is reserving an entry, so the next statement finds that entry too.
    let is_erased = sql!("(SELECT deleted_at IS NOT NULL FROM users WHERE id = {user})", user);
    tx.run(sql!(
        "WITH forgotten AS (DELETE FROM unsynced WHERE id = ANY ({files}) AND {is_erased})
         SELECT mark_unsynced(id, user_id, p_objects => false) FROM files
         WHERE id = ANY ({files}) AND object_key IS NOT NULL AND NOT {is_erased}",
        files,
        is_erased,
    ))
    .await?;
    queue_for_deletion(tx, sql!("user_id = {user} AND file_id = ANY ({files})", user, files)).await.map(drop)
}

/// Queues up to `limit` entries that are older than `days` for deletion, and returns how many.
pub async fn expire(db: &Db, days: i32, limit: i64) -> Result<usize> {
    let is_old = sql!(
        "object_key = ANY (ARRAY(
             SELECT object_key FROM journal_entries WHERE created_at < now() - {days} * interval '1 day'
             ORDER BY created_at LIMIT {limit} FOR UPDATE SKIP LOCKED))",
        days,
        limit,
    );
    queue_for_deletion(db, is_old).await
}

/// An entry that may still be being written is deleted once more, after the longest that a function can run.
async fn queue_for_deletion(db: &impl Query, condition: Sql<'_>) -> Result<usize> {
    let queued = db.rows(sql!(
        "WITH queued AS (DELETE FROM journal_entries WHERE {condition} RETURNING *)
         INSERT INTO orphans (object_key, user_id, due_at, late_until)
         SELECT object_key, user_id, now(), CASE WHEN NOT is_written THEN created_at + interval '15 minutes' END FROM queued
         ON CONFLICT DO NOTHING RETURNING 1",
        condition,
    ));
    Ok(queued.await?.len())
}
