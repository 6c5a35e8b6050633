//! Finds the files that are the same as another: to the eye by a perceptual hash, or byte for byte by SHA-256.
//!
//! An upload is compared only with files that a moderator has blocked. Those that were blocked for being like them do not
//! count, or a chain of small differences could reach any picture.

use std::time::Duration;

use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::OwnerFilter,
    id::{FileId, ProjectId, UserId},
    job::JobResult,
    object::ObjectKey,
    page::{Cursor, Listing, PageRequest},
    perceptual_hash::PerceptualHash,
};
use postgres_types::Json;
use tokio_postgres::Row;
use uuid::Uuid;

use crate::{
    Db, Error, Result,
    files::{self, File},
    schema::version,
    sql::{
        query::{FromRow, Query},
        statement::Sql,
    },
    tenants::quota,
};

/// What is known of some bytes.
#[derive(Debug, Clone)]
pub struct Hashes {
    pub sha256: Vec<u8>,
    pub size: i64,
    /// None for what is not a picture, or is too plain to be told from others.
    pub perceptual: Option<PerceptualHash>,
}

pub(crate) fn bits(hash: Option<&PerceptualHash>) -> Sql<'static> {
    sql!("('x' || {hex})::varbit", hex = hash.map(PerceptualHash::to_hex))
}

/// The reason for which a file that is the same was blocked, if one was.
pub(crate) async fn block_reason(
    db: &impl Query,
    project: ProjectId,
    hashes: &Hashes,
) -> Result<Option<String>> {
    db.optional_value(sql!(
        "SELECT blocked ->> 'reason' FROM files WHERE blocked IS NOT NULL AND id = (
             SELECT file_id FROM blocked_hashes WHERE project_id = {project} AND size = {size} AND sha256 = {sha256}
             UNION ALL
             SELECT file_id FROM blocked_hashes
             WHERE project_id = {project} AND size IS NULL AND bit_count(bits # (SELECT {bits})) <= {max_distance}
             LIMIT 1)",
        project,
        size = hashes.size,
        sha256 = &hashes.sha256,
        bits = bits(hashes.perceptual.as_ref()),
        max_distance = i64::from(PerceptualHash::MAX_DISTANCE),
    ))
    .await
}

/// Whether bytes of this size are worth reading for their SHA-256.
pub async fn could_be_blocked(db: &Db, project: ProjectId, size: i64) -> Result<bool> {
    db.returns_rows(sql!(
        "SELECT FROM blocked_hashes WHERE project_id = {project} AND size = {size} LIMIT 1",
        project,
        size
    ))
    .await
}

/// Has new uploads compared with this file: at once by the hashes that it has, and by the others once a worker has made them.
pub(crate) async fn block_likenesses(tx: &Transaction<'_>, id: FileId) -> Result<()> {
    tx.run(sql!("INSERT INTO unhashed_files VALUES ({id}) ON CONFLICT DO NOTHING", id)).await?;
    tx.run(sql!(
        "INSERT INTO blocked_hashes (file_id, project_id, sha256, size, bits)
         SELECT files.id, files.project_id, sha256, coalesce(original_size, size), NULL::varbit
         FROM files LEFT JOIN jobs ON jobs.file_id = files.id WHERE files.id = {id} AND sha256 IS NOT NULL
         UNION ALL SELECT file_id, project_id, NULL, NULL, bits FROM perceptual_hashes WHERE file_id = {id}
         EXCEPT SELECT file_id, project_id, sha256, size, bits FROM blocked_hashes WHERE file_id = {id}",
        id,
    ))
    .await
}

/// Ends a file's block, and with it the comparison of uploads. The caller has locked the user.
pub(crate) async fn unblock_locked(tx: &Transaction<'_>, id: FileId) -> Result<()> {
    tx.run(sql!(
        "WITH forgotten AS (DELETE FROM blocked_hashes WHERE file_id = {id}),
              cancelled AS (DELETE FROM unhashed_files WHERE file_id = {id})
         UPDATE files SET blocked = NULL, state = CASE WHEN deleted_at IS NULL THEN 'live' ELSE 'trashed' END WHERE id = {id}",
        id,
    ))
    .await
}

record! {
    /// A blocked file that a worker has taken, to hash its objects.
    pub struct Unhashed {
        pub id: FileId,
        project_id: ProjectId,
        user_id: UserId,
        pub object_key: ObjectKey,
        pub source_key: Option<ObjectKey>,
        pub result: Option<Json<JobResult>>,
        /// A worker has made its perceptual hash, or found it too plain for one.
        pub is_examined: bool,
    }
}

/// No other worker is given the same file for `lease`.
pub async fn lease_unhashed(db: &Db, lease: Duration) -> Result<Option<Unhashed>> {
    db.optional(sql!(
        "WITH leased AS (
             UPDATE unhashed_files SET due_at = now() + make_interval(secs => {lease})
             WHERE file_id = (SELECT file_id FROM unhashed_files WHERE due_at <= now() AND {is_supported}
                              ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
             RETURNING file_id AS id)
         SELECT id, project_id, user_id, object_key, source_key, result,
                EXISTS (SELECT FROM perceptual_hashes WHERE file_id = id) OR (sha256, result) IS NOT NULL AS is_examined
         FROM leased JOIN files USING (id), LATERAL (SELECT (SELECT result FROM jobs WHERE file_id = files.id)) job",
        lease = lease.as_secs_f64(),
        is_supported = version::is_supported(),
    ))
    .await
}

/// Does nothing if the block has been lifted meanwhile.
pub async fn record_blocked(db: &Db, file: &Unhashed, objects: &[Hashes]) -> Result<()> {
    let (id, project) = (file.id, file.project_id);
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, file.user_id).await?;
    if !tx.returns_rows(sql!("DELETE FROM unhashed_files WHERE file_id = {id} RETURNING 1", id)).await? {
        return Ok(());
    }
    for Hashes { sha256, size, perceptual } in objects {
        tx.run(sql!(
            "INSERT INTO blocked_hashes (file_id, project_id, sha256, size, bits)
             SELECT {id}, {project}, {sha256}, {size}, NULL::varbit
             UNION ALL SELECT {id}, {project}, NULL, NULL, bits FROM (SELECT {bits} AS bits) given WHERE bits IS NOT NULL
             EXCEPT SELECT file_id, project_id, sha256, size, bits FROM blocked_hashes WHERE file_id = {id}",
            id,
            project,
            sha256,
            size,
            bits = bits(perceptual.as_ref()),
        ))
        .await?;
        record_perceptual(&tx, id, perceptual.as_ref()).await?;
    }
    Ok(tx.commit().await?)
}

pub(crate) async fn record_perceptual(
    db: &impl Query,
    id: FileId,
    hash: Option<&PerceptualHash>,
) -> Result<()> {
    let Some(hash) = hash else { return Ok(()) };
    db.run(sql!(
        "INSERT INTO perceptual_hashes SELECT id, project_id, {bits}, {keys} FROM files WHERE id = {id} ON CONFLICT DO NOTHING",
        id,
        bits = bits(Some(hash)),
        keys = hash.index_keys(),
    ))
    .await
}

pub struct Similar {
    pub file: File,
    pub distance: i64,
}

impl FromRow for Similar {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self { file: File::from_row(row)?, distance: row.try_get("distance").map_err(Error::decoding)? })
    }
}

/// The other files, in any state, that look the same as `file` or were uploaded with the same bytes. The nearest come first.
pub async fn similar(
    db: &Db,
    owners: OwnerFilter,
    file: &File,
    page: PageRequest,
) -> Result<Listing<Similar>> {
    let hex: Option<String> = db
        .optional_value(sql!(
            "SELECT encode(substr(varbit_send(bits), 5), 'hex') FROM perceptual_hashes WHERE file_id = {id}",
            id = file.id
        ))
        .await?;
    let hash = hex.and_then(|hex| PerceptualHash::try_from(hex).ok());
    let after = page.after.unwrap_or(Cursor { position: -1, id: Uuid::nil() });
    let select = sql!(
        "WITH alike AS (
             SELECT file_id AS id, bit_count(bits # (SELECT {bits})) AS distance
             FROM (SELECT * FROM perceptual_hashes WHERE index_keys && {probes} OFFSET 0) candidates WHERE project_id = {project}
             UNION ALL SELECT id, 0 FROM files WHERE project_id = {project} AND sha256 = {sha256})
         SELECT {columns}, distance
         FROM (SELECT id, min(distance) AS distance FROM alike WHERE distance <= {max_distance} AND id <> {id}
               GROUP BY id HAVING (min(distance), id) > ({after_distance}, {after_id}) ORDER BY distance, id) nearest
         JOIN files USING (id) {join} WHERE {is_visible} ORDER BY distance, nearest.id LIMIT {limit} + 1",
        after_distance = after.position,
        after_id = after.id,
        id = file.id,
        project = owners.project,
        bits = bits(hash.as_ref()),
        probes = hash.as_ref().map(PerceptualHash::probe_keys),
        sha256 = &file.sha256,
        max_distance = i64::from(PerceptualHash::MAX_DISTANCE),
        columns = files::columns(),
        join = files::join_jobs(),
        is_visible = files::is_visible_file(owners),
        limit = i64::from(page.limit),
    );
    // The planner takes hundreds of probes to match most rows, and would read them all.
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    tx.run(sql!("SELECT set_config(setting, 'off', true) FROM unnest(ARRAY['enable_seqscan', 'enable_hashjoin', 'enable_mergejoin', 'jit']) setting"))
        .await?;
    let found: Vec<Similar> = tx.all(select).await?;
    tx.commit().await?;
    let rows = found.into_iter().map(|it| (Cursor { position: it.distance, id: it.file.id.0 }, it));
    Ok(Listing::of(rows.collect(), page, None))
}

/// Blocks a file that has the bytes of one that is blocked. Returns None if it has not, or else whether there is an event
/// to send. The caller has locked the user.
pub(crate) async fn block_if_identical(tx: &Transaction<'_>, id: FileId) -> Result<Option<bool>> {
    tx.optional_value(sql!(
        "SELECT block_file({id}, reason, NULL) FROM (
             SELECT original.blocked ->> 'reason' AS reason
             FROM files upload JOIN blocked_hashes USING (project_id, size, sha256) JOIN files original ON original.id = file_id
             WHERE upload.id = {id} LIMIT 1) matched",
        id,
    ))
    .await
}
