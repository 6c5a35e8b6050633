//! Jobs as their owners see them.

pub(crate) mod claim;
pub mod interruptions;
pub mod outputs;
pub mod queue;
pub mod transitions;
pub mod wait_slots;

use chrono::{DateTime, Utc};
use imgpress_model::{
    caller::OwnerFilter,
    file::Block,
    focus::Focus,
    id::{FileId, JobId, SpaceId, UserId},
    job::{JobResult, JobStatus},
    object::ObjectKey,
    page::{Listing, PageRequest},
    style::StyleLimit,
};
use postgres_types::Json;

use crate::{
    Db, Result, files,
    sql::{
        ownership::is_visible,
        paging::{self, IndexScan},
        query::Query,
        statement::Sql,
    },
};

record! {
    /// An event's payload holds these fields too.
    #[derive(Debug, serde::Deserialize)]
    pub struct Job {
        pub id: JobId,
        pub file_id: FileId,
        pub user_id: UserId,
        pub space_id: Option<SpaceId>,
        /// These five are its file's.
        pub object_key: ObjectKey,
        pub source_key: Option<ObjectKey>,
        pub blocked: Option<Json<Block>>,
        pub focus: Option<Json<Focus>>,
        /// An event's payload lacks it.
        pub style_limit: Option<Json<StyleLimit>>,
        pub original_size: i64,
        pub status: JobStatus,
        pub attempts: i32,
        pub result: Option<Json<JobResult>>,
        pub error: Option<String>,
        /// These two stay text, so that a name which a later release wrote is passed on.
        pub error_code: Option<String>,
        pub error_cause: Option<String>,
        pub created_at: DateTime<Utc>,
        pub started_at: Option<DateTime<Utc>>,
        pub finished_at: Option<DateTime<Utc>>,
    }
}

/// The columns of a [`Job`]. They need [`join_files`].
fn columns() -> Sql<'static> {
    sql!(
        "jobs.*, job_status(jobs.state) AS status, files.object_key, files.source_key, files.blocked, files.focus,
         {style_limit}",
        style_limit = files::style_limit(),
    )
}

fn join_files() -> Sql<'static> {
    sql!("LEFT JOIN files ON files.id = jobs.file_id")
}

/// True of the jobs that a caller may see. That leaves out one with no file, which is only waiting for its worker to stop.
fn is_visible_job(owners: OwnerFilter) -> Sql<'static> {
    sql!("files.state <> 'trashed' AND {is_visible}", is_visible = is_visible("jobs", owners))
}

pub async fn find(db: &Db, owners: OwnerFilter, id: JobId) -> Result<Option<Job>> {
    db.optional(sql!(
        "SELECT {columns} FROM jobs {join} WHERE jobs.id = {id} AND {is_visible}",
        columns = columns(),
        join = join_files(),
        id,
        is_visible = is_visible_job(owners),
    ))
    .await
}

pub async fn list(
    db: &Db,
    owners: OwnerFilter,
    status: Option<JobStatus>,
    page: PageRequest,
) -> Result<Listing<Job>> {
    // Unfinished jobs are few among many that are done, so they are found through partial indexes. The test of `due_at`
    // is always true in its state, and is there so that the planner can use the index `jobs_due`.
    let has_status = match status {
        None => sql!("true"),
        Some(JobStatus::Pending) => {
            sql!("jobs.state = 'pending' OR (jobs.state = 'delayed' AND jobs.due_at IS NOT NULL)")
        }
        Some(JobStatus::Processing) => sql!("jobs.state = 'processing'"),
        Some(JobStatus::Done) => sql!("jobs.state = 'done'"),
        Some(JobStatus::Failed) => sql!("jobs.state = 'failed'"),
    };
    let filter = sql!("({has_status}) AND {is_visible}", has_status, is_visible = is_visible_job(owners));
    let OwnerFilter { project, user, space } = owners;
    let index_condition = match (status, user, space) {
        // Those partial indexes are not in the listing's order, so the planner must be free to sort.
        (Some(JobStatus::Pending | JobStatus::Processing), ..) => {
            return paging::page_of(
                db,
                columns(),
                sql!("jobs {join}", join = join_files()),
                "jobs",
                filter,
                page,
            )
            .await;
        }
        (_, _, Some(space)) => sql!("jobs.space_id = {space}", space),
        (_, Some(user), None) => sql!("jobs.user_id = {user}", user),
        (Some(JobStatus::Failed), None, None) => {
            sql!("jobs.project_id = {project} AND jobs.state = 'failed'", project)
        }
        (_, None, None) => sql!("jobs.project_id = {project}", project),
    };
    let scan = IndexScan {
        table: "jobs",
        from: sql!("jobs"),
        indexed_table: "jobs",
        index_condition,
        filter,
        columns: columns(),
        join: join_files(),
    };
    scan.page(db, page).await
}
