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
    sql::{query::Query, statement::Sql},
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
         WHERE id = {id} AND charged_bytes = {charge_seen} AND size = {size_seen}",
        bytes,
        id = file.id,
        charge_seen = file.charged_bytes,
        size_seen = file.size,
    ))
    .await?;
    Ok(tx.commit().await?)
}

/// Files in the order of the bucket's listing.
pub async fn files_between(db: &Db, after: &ObjectKey, up_to: &ObjectKey, limit: i64) -> Result<Vec<File>> {
    db.all(sql!(
        "{select_files} WHERE files.object_key > {after} AND files.object_key <= {up_to}
         ORDER BY files.object_key LIMIT {limit}",
        select_files = files::select(),
        after,
        up_to,
        limit,
    ))
    .await
}

pub async fn current_file(db: &Db, id: FileId) -> Result<Option<File>> {
    db.optional(sql!("{select_files} WHERE files.id = {id}", select_files = files::select(), id)).await
}

/// Those of `keys` that no file, active job or orphan record accounts for.
pub async fn unaccounted(db: &Db, keys: Vec<ObjectKey>) -> Result<Vec<ObjectKey>> {
    record! {
        struct Known {
            object_key: ObjectKey,
            result: Option<Json<JobResult>>,
            work: Option<Json<Unparsed<Work>>>,
        }
    }
    let file_keys: Vec<ObjectKey> = keys.iter().flat_map(ObjectKey::possible_files).collect();
    let known: Vec<Known> = db
        .all(sql!(
            "SELECT files.object_key, CASE WHEN jobs.state = 'done' THEN jobs.result END AS result,
                    CASE WHEN job_is_active(jobs.state, jobs.due_at) THEN jobs.work END AS work
             FROM files LEFT JOIN jobs ON jobs.file_id = files.id WHERE files.object_key = ANY ({file_keys})
             UNION ALL
             SELECT object_key, NULL, NULL FROM orphaned_objects WHERE object_key = ANY ({keys})",
            keys = &keys,
            file_keys,
        ))
        .await?;
    let mut accounted = std::collections::HashSet::new();
    for Known { object_key, result, work } in known {
        accounted.extend(result.iter().flat_map(|result| result.0.keys(&object_key)));
        accounted.extend(work.iter().flat_map(|work| work.0.variant_keys(&object_key)));
        accounted.insert(object_key);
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
         (SELECT id, 'has waited over an hour while no worker has started or ended any job' FROM jobs
          WHERE state = 'pending' AND job_priority(turn) = 'normal' AND created_at < now() - interval '1 hour'
            AND NOT EXISTS (SELECT FROM jobs WHERE greatest(started_at, finished_at) > now() - interval '1 hour')
          LIMIT {limit})",
        limit,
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
