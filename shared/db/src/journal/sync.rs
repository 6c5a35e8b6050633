//! The changes that have yet to reach S3. A trigger lists each in the transaction that makes it.

use chrono::{DateTime, Utc};
use imgpress_model::{
    id::{FileId, UserId},
    object::ObjectKey,
};
use uuid::Uuid;

use crate::{
    Batch, Db, Result,
    journal::entries,
    sql::{ownership::owner_is_deleted, query::Query},
};

record! {
    pub struct Change {
        pub user_id: UserId,
        changed_at: DateTime<Utc>,
        started_at: DateTime<Utc>,
        pub checks_objects: bool,
        /// None if the journal has this change already.
        pub entry_key: Option<ObjectKey>,
        /// None for a tombstone.
        pub entry: Option<String>,
    }
}

/// `id` is a file's, or that of a user or a space that has been deleted.
pub(crate) async fn mark(db: &impl Query, id: Uuid, user: UserId, check_objects: bool) -> Result<()> {
    db.run(sql!("SELECT mark_unsynced({id}, {user}, {check_objects})", id, user, check_objects)).await
}

/// Has the next sync bring the file's objects to its state. Does nothing if there is no such file.
///
/// It does not count as a change, or two syncs of one file would keep sending each other round again.
pub async fn check_objects_again(db: &Db, file: FileId) -> Result<()> {
    db.run(sql!(
        "INSERT INTO unsynced (id, user_id, changed_at, due_at, check_objects_at)
         SELECT id, user_id, clock_timestamp(), now(), now() + interval '2 minutes' FROM files WHERE id = {file}
         ON CONFLICT (id) DO UPDATE SET due_at = now(), check_objects_at = excluded.check_objects_at",
        file
    ))
    .await
}

pub async fn due(db: &Db, batch: &Batch) -> Result<Vec<Uuid>> {
    db.values(sql!(
        "SELECT id FROM unsynced WHERE due_at <= now() AND id::text <> ALL ({skipped}) ORDER BY due_at LIMIT {limit}",
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

/// None if there is nothing to do.
pub async fn begin(db: &Db, id: Uuid) -> Result<Option<Change>> {
    db.optional(sql!("SELECT * FROM begin_sync({id}, {name})", id, name = entries::name_of(id))).await
}

/// Returns false if there has been another change since [`begin`].
pub async fn finish(db: &Db, id: Uuid, change: &Change) -> Result<bool> {
    db.value(sql!(
        "SELECT finish_sync({id}, {user}, {changed_at}, {started_at}, {entry_key})",
        id,
        user = change.user_id,
        changed_at = change.changed_at,
        started_at = change.started_at,
        entry_key = &change.entry_key,
    ))
    .await
}

/// Whether the file's objects may be served: it is live, and neither its user nor its space has been deleted.
pub async fn is_served(db: &Db, file: FileId) -> Result<bool> {
    db.returns_rows(sql!(
        "SELECT FROM files WHERE id = {file} AND state = 'live' AND NOT {owner_is_deleted}",
        file,
        owner_is_deleted = owner_is_deleted("files"),
    ))
    .await
}
