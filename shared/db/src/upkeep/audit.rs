//! The audit's queries. Each makes its comparison within one statement, so that concurrent traffic cannot cause a false
//! alarm. Each reads one batch, so that none holds a snapshot for long.

use imgpress_model::{
    id::{FileId, JobId, UserId},
    job::{JobResult, Unparsed, Work},
    object::ObjectKey,
    scope::SubjectKind,
};
use postgres_types::Json;
use uuid::Uuid;

use crate::{
    Db, Result,
    files::{self, File},
    sql::{ownership::owner_is_deleted, query::Query, statement::Sql},
    tenants::quota,
};

record! {
    #[derive(Debug)]
    pub struct Counter {
        pub id: Uuid,
        owner: UserId,
        pub storage_used: i64,
        pub charged: i64,
    }
}

/// Where one kind of subject is found in the schema.
struct SubjectTable {
    table: Sql<'static>,
    /// The table's column that holds the user's id.
    user_column: Sql<'static>,
    /// The column of `files` that refers to the table.
    column_in_files: Sql<'static>,
}

impl SubjectTable {
    fn of(kind: SubjectKind) -> Self {
        match kind {
            SubjectKind::User => {
                Self { table: sql!("users"), user_column: sql!("id"), column_in_files: sql!("user_id") }
            }
            SubjectKind::Space => Self {
                table: sql!("spaces"),
                user_column: sql!("user_id"),
                column_in_files: sql!("space_id"),
            },
        }
    }
}

pub async fn counters(db: &Db, kind: SubjectKind, after: Uuid, limit: i64) -> Result<Vec<Counter>> {
    let SubjectTable { table, user_column, column_in_files } = SubjectTable::of(kind);
    db.all(sql!(
        "SELECT id, {user_column} AS owner, storage_used,
                (SELECT coalesce(sum(charged_bytes), 0)::bigint FROM files WHERE {column_in_files} = {table}.id) AS charged
         FROM {table} WHERE id > {after} ORDER BY id LIMIT {limit}",
        table,
        user_column,
        column_in_files,
        after,
        limit,
    ))
    .await
}

pub async fn recount(db: &Db, kind: SubjectKind, counter: &Counter) -> Result<()> {
    let SubjectTable { table, column_in_files, .. } = SubjectTable::of(kind);
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, counter.owner).await?;
    tx.run(sql!(
        "UPDATE {table}
         SET storage_used = (SELECT coalesce(sum(charged_bytes), 0) FROM files WHERE {column_in_files} = {id})
         WHERE id = {id}",
        table,
        column_in_files,
        id = counter.id,
    ))
    .await?;
    Ok(tx.commit().await?)
}

/// Sets the file's charge to `bytes`, unless the file has changed since it was read.
pub async fn recharge(db: &Db, file: &File, bytes: i64) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, file.user_id).await?;
    tx.run(sql!(
        "SELECT set_charge(id, {bytes}, p_enforce => false) FROM files
         WHERE id = {id} AND charged_bytes = {charge_seen} AND size = {size_seen} AND deleted_at IS NULL",
        bytes,
        id = file.id,
        charge_seen = file.charged_bytes,
        size_seen = file.size,
    ))
    .await?;
    Ok(tx.commit().await?)
}

/// A file's two keys, which lie apart in the bucket's listing.
#[derive(Debug, Clone, Copy)]
pub enum KeyColumn {
    Address,
    Source,
}

/// Files in the order that one of their keys has in the bucket's listing.
pub async fn files_between(
    db: &Db,
    column: KeyColumn,
    after: &ObjectKey,
    up_to: &ObjectKey,
    limit: i64,
) -> Result<Vec<File>> {
    db.all(sql!(
        "{select_files} WHERE {key} > {after} AND {key} <= {up_to} ORDER BY {key} LIMIT {limit}",
        select_files = files::select(),
        key = match column {
            KeyColumn::Address => sql!("files.object_key"),
            KeyColumn::Source => sql!("files.source_key"),
        },
        after,
        up_to,
        limit,
    ))
    .await
}

/// Whether the file's objects should be hidden or served as its row says. They need not be while a sync is due, or its owner is being deleted.
pub async fn is_at_rest(db: &Db, id: FileId) -> Result<bool> {
    db.returns_rows(sql!(
        "SELECT FROM files WHERE id = {id} AND NOT {owner_is_deleted}
         AND NOT EXISTS (SELECT FROM unsynced WHERE id = {id} AND check_objects_at IS NOT NULL)",
        id,
        owner_is_deleted = owner_is_deleted("files"),
    ))
    .await
}

/// Such a file is about to be purged, and after a restore its objects have gone already.
pub async fn is_of_deleted_user(db: &Db, file: &File) -> Result<bool> {
    db.returns_rows(sql!(
        "SELECT FROM users WHERE id = {user} AND deleted_at IS NOT NULL",
        user = file.user_id
    ))
    .await
}

pub async fn file_of_job(db: &Db, job: JobId) -> Result<Option<File>> {
    db.optional(sql!("{select_files} WHERE jobs.id = {job}", select_files = files::select(), job)).await
}

/// Those of `keys` that no file, active job or orphan record accounts for.
pub async fn unaccounted(db: &Db, keys: Vec<ObjectKey>) -> Result<Vec<ObjectKey>> {
    record! {
        struct Known {
            key: ObjectKey,
            result: Option<Json<JobResult>>,
            work: Option<Json<Unparsed<Work>>>,
        }
    }
    // A worker may be copying its outputs to the address of a job that has not ended. Nothing belongs at a failed job's.
    let known: Vec<Known> = db
        .all(sql!(
            "SELECT object_key AS key, result, CASE WHEN jobs.state <> 'done' THEN work END AS work
             FROM files LEFT JOIN jobs ON jobs.file_id = files.id
             WHERE object_key = ANY ({stems}) AND jobs.state IS DISTINCT FROM 'failed'
             UNION ALL SELECT output_key, NULL, work FROM jobs WHERE output_key = ANY ({stems})
             UNION ALL SELECT source_key, NULL, NULL FROM files WHERE source_key = ANY ({keys})
             UNION ALL SELECT object_key, NULL, NULL FROM orphans WHERE object_key = ANY ({keys})",
            keys = &keys,
            stems = keys.iter().map(ObjectKey::stem).collect::<Vec<_>>(),
        ))
        .await?;
    let mut accounted = std::collections::HashSet::new();
    for Known { key, result, work } in known {
        accounted.extend(result.iter().flat_map(|result| result.0.output_keys(&key)));
        accounted.extend(work.iter().flat_map(|work| work.0.output_keys(&key)));
        accounted.insert(key);
    }
    Ok(keys.into_iter().filter(|key| !accounted.contains(key)).collect())
}

record! {
    pub struct StuckJob {
        pub id: JobId,
        pub reason: String,
    }
}

pub async fn stuck_jobs(db: &Db, limit: i64) -> Result<Vec<StuckJob>> {
    db.all(sql!(
        "(SELECT id, 'has been due for over 15 minutes while ' || state || ', so the reaper is not moving it' AS reason
          FROM jobs WHERE due_at < now() - interval '15 minutes' LIMIT {limit})
         UNION ALL
         (SELECT id, 'is pending with no file' FROM jobs WHERE state = 'pending' AND file_id IS NULL LIMIT {limit})
         UNION ALL
         (SELECT jobs.id, 'is paused although its file is live' FROM jobs JOIN files ON files.id = file_id
          WHERE jobs.state = 'paused' AND files.state = 'live' AND NOT {owner_is_deleted}
            AND NOT EXISTS (SELECT FROM unsynced WHERE id = file_id) LIMIT {limit})
         UNION ALL
         (SELECT id, 'has waited over an hour while no worker has started or ended any job' FROM jobs
          WHERE state = 'pending' AND priority = 'normal' AND created_at < now() - interval '1 hour'
            AND NOT EXISTS (SELECT FROM jobs WHERE greatest(started_at, finished_at) > now() - interval '1 hour')
          LIMIT {limit})",
        limit,
        owner_is_deleted = owner_is_deleted("jobs"),
    ))
    .await
}

/// Rows of `files` that reserve quota for a direct upload which is no longer open, and so would never be refunded.
pub async fn stuck_reservations(db: &Db, limit: i64) -> Result<Vec<FileId>> {
    db.values(sql!(
        "SELECT id FROM files f WHERE object_key IS NULL
         AND NOT EXISTS (SELECT FROM uploads WHERE file_id = f.id AND state = 'open') LIMIT {limit}",
        limit,
    ))
    .await
}
