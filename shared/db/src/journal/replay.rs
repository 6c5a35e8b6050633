//! Brings a restored database up to the journal, one entry in each transaction.

use imgpress_model::{
    caller::Subject,
    id::{FileId, JobId, ProjectId, SpaceId, UserId},
    job::{Unparsed, Work},
    object::{Exposure, ObjectKey},
    perceptual_hash::PerceptualHash,
};
use postgres_types::Json;
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    Db, Result,
    files::{
        self, File, deletion, hashes,
        objects::{self, Objects},
        orphans,
    },
    jobs::transitions,
    journal::entries,
    sql::query::Query,
    tenants::quota,
};

/// What the SQL function `begin_sync` writes, as far as it is read outside SQL.
#[derive(Deserialize)]
pub struct Entry {
    pub file: RecordedFile,
    job: Option<RecordedJob>,
    /// The user's external id.
    pub owner: String,
    perceptual_hash: Option<PerceptualHash>,
}

#[derive(Deserialize)]
pub struct RecordedFile {
    pub id: FileId,
    pub user_id: UserId,
    object_key: ObjectKey,
    source_key: Option<ObjectKey>,
}

#[derive(Deserialize)]
struct RecordedJob {
    state: String,
    work: Unparsed<Work>,
    output_key: Option<ObjectKey>,
}

impl Entry {
    pub fn objects(&self) -> Objects {
        let job = self.job.as_ref();
        Objects {
            object_key: Some(self.file.object_key.clone()),
            source_key: self.file.source_key.clone(),
            work: job.map(|job| Json(job.work.clone())),
            is_done: job.is_some_and(|job| job.state == "done"),
            output_key: job.and_then(|job| job.output_key.clone()),
        }
    }
}

pub async fn has_user(db: &Db, user: UserId) -> Result<bool> {
    db.returns_rows(sql!("SELECT FROM users WHERE id = {user}", user)).await
}

/// Makes the file what `entry`, which was read from `json`, says. If the bucket has all of its objects, as `is_whole`
/// says, those that it had before are queued for deletion. Its user must exist.
pub async fn apply(db: &Db, key: &ObjectKey, entry: &Entry, json: &str, is_whole: bool) -> Result<()> {
    let RecordedFile { id, user_id: user, .. } = entry.file;
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, user).await?;
    // Another repair may have got here first.
    if !record(&tx, key, Some(&entry.file)).await? {
        return Ok(());
    }
    let before: Option<Objects> = tx.optional(objects::select(sql!("jobs"), &[id])).await?;
    tx.run(sql!("SELECT replay_entry({json}::jsonb)", json)).await?;
    hashes::record_perceptual(&tx, id, entry.perceptual_hash.as_ref()).await?;
    if tx
        .returns_rows(sql!("SELECT FROM files WHERE id = {id} AND blocked ->> 'key_id' IS NOT NULL", id))
        .await?
    {
        hashes::block_likenesses(&tx, id).await?;
    }
    let keys = entry.objects().all();
    tx.run(sql!("DELETE FROM orphans WHERE object_key = ANY ({keys})", keys = &keys)).await?;
    let earlier_keys = before.iter().flat_map(Objects::all).filter(|key| is_whole && !keys.contains(key));
    orphans::queue_in(&tx, Some(user), earlier_keys.collect()).await?;
    Ok(tx.commit().await?)
}

/// For an entry about a file that was later purged or erased. It is queued for deletion with the objects that it names.
pub async fn discard(db: &Db, key: &ObjectKey, entry: &Entry) -> Result<()> {
    orphans::queue_in(db, Some(entry.file.user_id), [entry.objects().all(), vec![key.clone()]].concat()).await
}

/// Marks an entry as known. Returns false if it was already.
async fn record(db: &impl Query, key: &ObjectKey, file: Option<&RecordedFile>) -> Result<bool> {
    db.returns_rows(sql!(
        "INSERT INTO journal_entries (object_key, user_id, file_id, is_written) VALUES ({key}, {user}, {file}, true)
         ON CONFLICT DO NOTHING RETURNING 1",
        key,
        user = file.map(|file| file.user_id),
        file = file.map(|file| file.id),
    ))
    .await
}

/// For tombstones that have been obeyed, and entries that can be given to no user.
pub async fn record_as_known(db: &Db, keys: &[ObjectKey]) -> Result<()> {
    db.run(sql!(
        "INSERT INTO journal_entries (object_key, is_written) SELECT unnest({keys}), true ON CONFLICT DO NOTHING",
        keys
    ))
    .await
}

record! {
    /// A user, a space or a file that has a tombstone and is still in use.
    pub struct Buried {
        project_id: ProjectId,
        user_id: UserId,
        space_id: Option<SpaceId>,
        pub file_id: Option<FileId>,
    }
}

impl Buried {
    pub fn subject(&self) -> Subject {
        Subject { project: self.project_id, user: self.user_id, space: self.space_id }
    }
}

/// It reads the three tables whole, since no index has the hashes.
pub async fn buried(db: &Db, names: Vec<&str>) -> Result<Vec<Buried>> {
    db.all(sql!(
        "SELECT project_id, user_id, space_id, file_id FROM (
             SELECT id, project_id, user_id, space_id, id AS file_id FROM files
             UNION ALL SELECT id, project_id, user_id, id, NULL FROM spaces WHERE deleted_at IS NULL
             UNION ALL SELECT id, project_id, id, NULL, NULL FROM users WHERE deleted_at IS NULL) rows
         WHERE {name} IN (SELECT unnest({names}))",
        name = entries::name_of_id(),
        names,
    ))
    .await
}

pub async fn purge(db: &Db, user: UserId, file: FileId) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, user).await?;
    deletion::purge_locked(&tx, user, &[file]).await?;
    Ok(tx.commit().await?)
}

/// The user's files that were uploaded after the tombstone was written, and so to a restored database.
pub async fn uploaded_since(db: &Db, user: UserId, tombstone: &ObjectKey) -> Result<Vec<File>> {
    db.all(sql!(
        "{select} WHERE files.user_id = {user} AND object_key IS NOT NULL
         AND journal_prefix(files.created_at) > {tombstone} COLLATE \"C\"",
        select = files::select(),
        user,
        tombstone,
    ))
    .await
}

/// For the end of a repair. An attempt that began after the backup is in no journal entry, but may have copied outputs to its
/// file's public address. Such copies are only removed for a job that has an attempt on record, so each unfinished public
/// job is given one.
pub async fn assume_lost_attempts(db: &Db, batch: i64) -> Result<()> {
    record! {
        struct Unfinished {
            id: JobId,
            project_id: ProjectId,
        }
    }
    let mut after = Uuid::nil();
    loop {
        let jobs: Vec<Unfinished> = db
            .all(sql!(
                "SELECT jobs.id, jobs.project_id FROM jobs JOIN files ON files.id = file_id
                 WHERE jobs.id > {after} AND jobs.state NOT IN ('done', 'failed') AND visibility = 'public'
                 ORDER BY jobs.id LIMIT {batch}",
                after,
                batch,
            ))
            .await?;
        let Some(last) = jobs.last() else { return Ok(()) };
        after = last.id.0;
        let (ids, keys) =
            jobs.iter().map(|job| (job.id, ObjectKey::fresh(&Exposure::Private, job.project_id))).unzip();
        transitions::record_lost_attempts(db, ids, keys).await?;
    }
}

/// For the end of a repair. If several files had one external id, the latest upload gets it.
pub async fn return_displaced_names(db: &Db) -> Result<()> {
    db.run(sql!(
        "WITH displaced AS (DELETE FROM displaced_names RETURNING *),
              free AS (
                  SELECT DISTINCT ON (f.user_id, d.external_id) f.id, d.external_id
                  FROM displaced d JOIN files f ON f.id = d.file_id
                  WHERE NOT EXISTS (
                      SELECT FROM files WHERE user_id = f.user_id AND external_id = d.external_id AND deleted_at IS NULL)
                  ORDER BY f.user_id, d.external_id, f.created_at DESC)
         UPDATE files SET external_id = free.external_id FROM free WHERE files.id = free.id"
    ))
    .await
}
