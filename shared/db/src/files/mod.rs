//! A file's row, and how it is found.

pub mod blocks;
pub mod changes;
pub mod deletion;
pub mod hashes;
pub mod intake;
pub mod listing;
pub mod moves;
pub mod objects;
pub mod orphans;
pub mod sources;
pub mod staging;
pub mod trash;
pub mod uploads;

use chrono::{DateTime, Utc};
use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::{OwnerFilter, Subject},
    file::{Block, Deletion, DeletionCause, FileState},
    focus::Focus,
    id::{FileId, JobId, KeyId, ProjectId, SpaceId, UserId},
    job::{JobResult, JobStatus},
    labels::Metadata,
    object::ObjectKey,
    style::{StyleLimit, StyleName},
};
use postgres_types::Json;

use crate::{
    Db, Result,
    schema::version,
    sql::{ownership::is_visible, query::Query, statement::Sql},
};

record! {
    #[derive(Debug)]
    pub struct File {
        pub id: FileId,
        project_id: ProjectId,
        pub user_id: UserId,
        pub space_id: Option<SpaceId>,
        /// Its address. A file that has a job has an object there only once the job is done.
        pub object_key: ObjectKey,
        /// The upload that its job compresses. None once the job is done, unless the upload is kept.
        pub source_key: Option<ObjectKey>,
        pub filename: String,
        pub mime_type: String,
        pub size: i64,
        pub charged_bytes: i64,
        pub folder: Option<String>,
        pub tags: Vec<String>,
        pub classifier: Option<String>,
        pub metadata: Json<Metadata>,
        pub external_id: Option<String>,
        pub sha256: Option<Vec<u8>>,
        pub focus: Option<Json<Focus>>,
        pub style: Option<StyleName>,
        pub style_limit: Option<Json<StyleLimit>>,
        pub state: FileState,
        pub expires_at: Option<DateTime<Utc>>,
        deleted_at: Option<DateTime<Utc>>,
        deleted_cause: Option<DeletionCause>,
        deleted_by: Option<KeyId>,
        pub blocked: Option<Json<Block>>,
        pub created_at: DateTime<Utc>,
        pub job_id: Option<JobId>,
        pub status: Option<JobStatus>,
        result: Option<Json<JobResult>>,
    }
}

impl File {
    /// What the file's job made, once it is done.
    pub fn result(&self) -> Option<&JobResult> {
        self.result.as_ref().map(|result| &result.0)
    }

    pub fn owner(&self) -> Subject {
        Subject { project: self.project_id, user: self.user_id, space: self.space_id }
    }

    pub fn deletion(&self) -> Option<Deletion> {
        Some(Deletion { at: self.deleted_at?, cause: self.deleted_cause?, key_id: self.deleted_by })
    }

    /// Where its own bytes are: the original until its job is done, and for good if that fails.
    pub fn content_key(&self) -> &ObjectKey {
        self.source_key.as_ref().filter(|_| self.result.is_none()).unwrap_or(&self.object_key)
    }

    /// The objects at its address, with their sizes.
    pub fn objects_at_address(&self) -> Vec<(ObjectKey, u64)> {
        match (self.result(), &self.source_key) {
            (Some(result), _) => {
                result.outputs(&self.object_key).into_iter().map(|(key, output)| (key, output.size)).collect()
            }
            (None, Some(_)) => Vec::new(),
            (None, None) => vec![(self.object_key.clone(), self.size.cast_unsigned())],
        }
    }

    /// Its source, with its size.
    pub fn source_object(&self) -> Option<(ObjectKey, u64)> {
        let size = self
            .result()
            .map_or(Some(self.size.cast_unsigned()), |result| Some(result.source.as_ref()?.size));
        self.source_key.clone().zip(size)
    }

    /// Every object that it is charged for, with its size.
    pub fn objects(&self) -> Vec<(ObjectKey, u64)> {
        self.objects_at_address().into_iter().chain(self.source_object()).collect()
    }

    pub fn keys(&self) -> Vec<ObjectKey> {
        self.objects().into_iter().map(|(key, _)| key).collect()
    }
}

/// The columns of a [`File`]. They need [`join_jobs`].
fn columns() -> Sql<'static> {
    sql!(
        "files.*, {style_limit}, jobs.id AS job_id, job_status(jobs.state) AS status, jobs.result",
        style_limit = style_limit(),
    )
}

/// The column for the [`StyleLimit`] of the style that a row of `files` has.
pub(crate) fn style_limit() -> Sql<'static> {
    sql!(
        "(SELECT look FROM styles WHERE project_id = files.project_id AND name = files.style) AS style_limit"
    )
}

fn join_jobs() -> Sql<'static> {
    sql!("LEFT JOIN jobs ON jobs.file_id = files.id")
}

/// The start of a statement that reads [`File`]s, up to its WHERE.
pub(crate) fn select() -> Sql<'static> {
    sql!("SELECT {columns} FROM files {join}", columns = columns(), join = join_jobs())
}

/// True of the files that a caller may see. A row with no object only reserves quota for a direct upload.
fn is_visible_file(owners: OwnerFilter) -> Sql<'static> {
    sql!("files.object_key IS NOT NULL AND {is_visible}", is_visible = is_visible("files", owners))
}

/// A file that is live or blocked.
pub async fn find(db: &Db, owners: OwnerFilter, id: FileId) -> Result<Option<File>> {
    Ok(find_in(db, owners, id).await?.filter(|file| file.state != FileState::Trashed))
}

pub async fn find_in_any_state(db: &Db, owners: OwnerFilter, id: FileId) -> Result<Option<File>> {
    find_in(db, owners, id).await
}

/// For the service's own use. It finds the file of a deleted user or space too.
pub async fn find_whoever_owns(db: &Db, id: FileId) -> Result<Option<File>> {
    db.optional(sql!(
        "{select} WHERE files.id = {id} AND files.object_key IS NOT NULL",
        select = select(),
        id
    ))
    .await
}

async fn find_in(db: &impl Query, owners: OwnerFilter, id: FileId) -> Result<Option<File>> {
    db.optional(sql!(
        "{select} WHERE files.id = {id} AND {is_visible}",
        select = select(),
        id,
        is_visible = is_visible_file(owners),
    ))
    .await
}

/// Locks the file's user, and so keeps the file as it is returned, in whichever state, until the transaction ends.
pub(crate) async fn lock(tx: &Transaction<'_>, owners: OwnerFilter, id: FileId) -> Result<Option<File>> {
    if lock_owner(tx, owners, id).await? { find_in(tx, owners, id).await } else { Ok(None) }
}

record! {
    pub(crate) struct Standing {
        pub user_id: UserId,
        pub state: FileState,
    }
}

/// Like [`lock`], for a file whose job's result this build may be unable to read.
pub(crate) async fn lock_unread(
    tx: &Transaction<'_>,
    owners: OwnerFilter,
    id: FileId,
) -> Result<Option<Standing>> {
    let select = sql!(
        "SELECT * FROM files WHERE id = {id} AND {is_visible}",
        id,
        is_visible = is_visible_file(owners)
    );
    if lock_owner(tx, owners, id).await? { tx.optional(select).await } else { Ok(None) }
}

async fn lock_owner(tx: &Transaction<'_>, owners: OwnerFilter, id: FileId) -> Result<bool> {
    tx.returns_rows(sql!(
        "SELECT FROM users WHERE id = (SELECT user_id FROM files WHERE id = {id} AND {is_visible})
         AND {is_supported} AND (SELECT require_caught_up()) FOR NO KEY UPDATE",
        id,
        is_visible = is_visible_file(owners),
        is_supported = version::is_supported(),
    ))
    .await
}

/// The user's live or blocked file that has this external id.
pub async fn holder_of(db: &Db, user: UserId, external_id: &str) -> Result<Option<FileId>> {
    holder_in(db, user, Some(external_id)).await
}

pub(crate) async fn holder_in(
    db: &impl Query,
    user: UserId,
    external_id: Option<&str>,
) -> Result<Option<FileId>> {
    let Some(external_id) = external_id else { return Ok(None) };
    db.optional_value(sql!(
        "SELECT id FROM files WHERE user_id = {user} AND external_id = {external_id} AND deleted_at IS NULL",
        user,
        external_id,
    ))
    .await
}
