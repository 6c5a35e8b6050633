//! Finds, lists and relabels files.

pub mod deletion;
pub mod intake;
pub mod moves;
pub mod orphans;
pub mod staging;
pub mod uploads;

use chrono::{DateTime, Utc};
use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::{OwnerFilter, Subject},
    id::{FileId, JobId, ProjectId, SpaceId, UserId},
    job::{JobResult, JobStatus},
    labels::Metadata,
    object::ObjectKey,
    page::{Listing, PageRequest},
    plan::QuotaLimit,
};
use postgres_types::Json;

use crate::{
    Db, Result,
    sql::{
        ownership::is_visible,
        paging::{self, IndexScan},
        query::Query,
        statement::{Sql, or_unchanged},
    },
    tenants::quota,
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
}

/// The columns of a [`File`]. They need [`join_jobs`].
fn columns() -> Sql<'static> {
    sql!("files.*, jobs.id AS job_id, job_status(jobs.state) AS status, jobs.result")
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

#[derive(Debug, Default)]
pub struct Filter {
    pub folder: Option<String>,
    pub tag: Option<String>,
    pub classifier: Option<String>,
    pub created_after: Option<DateTime<Utc>>,
}

/// None leaves a value alone, and `Some(None)` clears it.
#[derive(Debug, Clone, Default)]
pub struct FileChanges {
    pub filename: Option<String>,
    pub folder: Option<Option<String>>,
    pub tags: Option<Vec<String>>,
    pub classifier: Option<Option<String>>,
    pub metadata: Option<Metadata>,
}

pub async fn find(db: &Db, owners: OwnerFilter, id: FileId) -> Result<Option<File>> {
    db.optional(sql!(
        "{select} WHERE files.id = {id} AND {is_visible}",
        select = select(),
        id,
        is_visible = is_visible_file(owners),
    ))
    .await
}

/// Lists one user's files or, with no filter but `created_after`, a whole project's. Each filter has an index in
/// the listing's order. The scan reads along one of them, and checks the other filters row by row.
pub async fn list(db: &Db, owners: OwnerFilter, filter: &Filter, page: PageRequest) -> Result<Listing<File>> {
    let Filter { folder, classifier, created_after, tag } = filter;
    let user = owners.user;
    // A space's index comes first. A cursor holds the id of the row at which a scan stopped, and on any other index
    // that could be a file which the space's token may not know of.
    let (indexed_table, index_condition) = match (owners.space, tag, folder, classifier) {
        (Some(space), ..) => ("files", sql!("files.space_id = {space}", space)),
        _ if user.is_none() => ("files", sql!("files.project_id = {project}", project = owners.project)),
        (_, Some(tag), ..) => {
            ("file_tags", sql!("file_tags.user_id = {user} AND file_tags.tag = {tag}", user, tag))
        }
        (_, _, Some(folder), _) => {
            ("files", sql!("files.user_id = {user} AND files.folder = {folder}", user, folder))
        }
        (_, _, _, Some(classifier)) => {
            ("files", sql!("files.user_id = {user} AND files.classifier = {classifier}", user, classifier))
        }
        _ => ("files", sql!("files.user_id = {user}", user)),
    };
    let scan = IndexScan {
        table: "files",
        from: match indexed_table {
            "file_tags" => sql!("file_tags JOIN files USING (id, created_at)"),
            _ => sql!("files"),
        },
        indexed_table,
        index_condition: sql!(
            "{index_condition} AND ({created_after} IS NULL OR {indexed_table}.created_at > {created_after})",
            index_condition,
            indexed_table = Sql::fixed(indexed_table),
            created_after,
        ),
        filter: sql!(
            "({folder} IS NULL OR files.folder = {folder}) AND ({classifier} IS NULL OR files.classifier = {classifier})
             AND ({tag} IS NULL OR {tag} = ANY (files.tags)) AND {is_visible}",
            folder,
            classifier,
            tag,
            is_visible = is_visible_file(owners),
        ),
        columns: columns(),
        join: join_jobs(),
    };
    scan.page(db, page).await
}

/// Some files, named by their ids or by the keys of their main objects or sources. If both are given, a file must match both.
pub struct Lookup {
    pub ids: Option<Vec<FileId>>,
    pub keys: Option<Vec<ObjectKey>>,
    pub created_after: Option<DateTime<Utc>>,
}

pub async fn look_up(
    db: &Db,
    owners: OwnerFilter,
    lookup: &Lookup,
    page: PageRequest,
) -> Result<Listing<File>> {
    // The named rows are fetched first, so that the planner cannot choose to walk a listing's index in search of them.
    let rows = sql!(
        "(SELECT * FROM files WHERE {has_id} AND {has_key} OFFSET 0) files {join}",
        has_id = lookup.ids.as_deref().map_or(sql!("true"), |ids| sql!("id = ANY ({ids})", ids)),
        has_key = lookup.keys.as_ref().map_or(sql!("true"), |keys| sql!(
            "(object_key = ANY ({keys}) OR source_key = ANY ({keys}))",
            keys
        )),
        join = join_jobs(),
    );
    let filter = sql!(
        "({created_after} IS NULL OR files.created_at > {created_after}) AND {is_visible}",
        created_after = lookup.created_after,
        is_visible = is_visible_file(owners),
    );
    paging::page_of(db, columns(), rows, "files", filter, page).await
}

/// The file's user, if the caller may see the file.
async fn owner(db: &Db, owners: OwnerFilter, id: FileId) -> Result<Option<UserId>> {
    db.optional_value(sql!(
        "SELECT user_id FROM files WHERE id = {id} AND {is_visible}",
        id,
        is_visible = is_visible_file(owners),
    ))
    .await
}

/// Longer labels take up more of the database. If that would pass the user's or the space's allowance, nothing changes,
/// and the inner error says whose it is.
pub async fn update(
    db: &Db,
    owners: OwnerFilter,
    id: FileId,
    changes: FileChanges,
) -> Result<Result<Option<File>, QuotaLimit>> {
    let Some(user) = owner(db, owners, id).await? else { return Ok(Ok(None)) };
    if let Some(limit) = relabel(db, user, id, changes).await? {
        return Ok(Err(limit));
    }
    find(db, owners, id).await.map(Ok)
}

async fn relabel(db: &Db, user: UserId, id: FileId, changes: FileChanges) -> Result<Option<QuotaLimit>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, user).await?;
    let exceeded = relabel_locked(&tx, id, changes).await?;
    if exceeded.is_none() {
        tx.commit().await?;
    }
    Ok(exceeded)
}

/// The caller has locked the user, and rolls back if a limit is returned.
pub(crate) async fn relabel_locked(
    tx: &Transaction<'_>,
    id: FileId,
    changes: FileChanges,
) -> Result<Option<QuotaLimit>> {
    tx.run(sql!(
        "UPDATE files
         SET filename = {filename}, folder = {folder}, tags = {tags}, classifier = {classifier}, metadata = {metadata}
         WHERE id = {id}",
        id,
        filename = or_unchanged("filename", changes.filename),
        folder = or_unchanged("folder", changes.folder),
        tags = or_unchanged("tags", changes.tags),
        classifier = or_unchanged("classifier", changes.classifier),
        metadata = or_unchanged("metadata", changes.metadata.map(Json)),
    ))
    .await?;
    Ok(tx.optional_value(sql!("SELECT count_record(id) FROM files WHERE id = {id}", id)).await?.flatten())
}
