//! Finds the jobs that a worker or the reaper should act on next.

use std::time::Duration;

use imgpress_model::id::{JobId, ProjectId};
use imgpress_ops::QueueSettings;
use uuid::Uuid;

use crate::{
    Batch, Claim, Db, Result,
    jobs::transitions::{self, Claimed},
    sql::{ownership::owner_is_deleted, query::Query},
};

/// The project id from which a worker looks for its next job. A worker goes round the projects in the order of their
/// ids, so that they take turns.
#[derive(Debug, Clone, Copy)]
pub struct Cursor(Uuid);

impl Cursor {
    pub fn at(project: ProjectId) -> Self {
        Self(project.0)
    }

    /// For a worker that no upload woke. Projects have random ids, so each comes first for some of these workers.
    pub fn anywhere() -> Self {
        Self(Uuid::new_v4())
    }

    fn after(project: ProjectId) -> Self {
        Self(Uuid::from_u128(project.0.as_u128().wrapping_add(1)))
    }
}

/// Claims the next job, and moves the cursor past its project. None if no job can start now.
pub async fn claim(db: &Db, cursor: &mut Cursor, settings: &QueueSettings) -> Result<Option<Claim>> {
    loop {
        match transitions::claim(db, cursor.0, settings).await? {
            Claimed::Nothing => return Ok(None),
            Claimed::Job(claim) => {
                *cursor = Cursor::after(claim.project_id);
                return Ok(Some(*claim));
            }
            Claimed::Missed(project) => {
                *cursor = Cursor::after(project);
                // The project's only job may be locked by a slow delete. Without a pause, this loop would spin on it.
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        }
    }
}

/// False once the job has been taken from this worker, or its file, user or space has been deleted or blocked.
pub async fn is_still_wanted(db: &Db, claim: &Claim) -> Result<bool> {
    db.returns_rows(sql!(
        "SELECT FROM jobs WHERE {is_held} AND NOT {owner_is_deleted}",
        is_held = transitions::is_held(claim),
        owner_is_deleted = owner_is_deleted("jobs"),
    ))
    .await
}

/// The states that the reaper moves a job out of, once its `due_at` has passed. `transitions.rs` describes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimedState {
    Processing,
    Delayed,
}

/// The jobs whose time in `state` is up, longest overdue first.
pub async fn due(db: &Db, state: TimedState, batch: &Batch) -> Result<Vec<Claim>> {
    let state = match state {
        TimedState::Processing => "processing",
        TimedState::Delayed => "delayed",
    };
    db.all(sql!(
        "SELECT *, (SELECT source_key FROM files WHERE id = file_id) FROM jobs
         WHERE state = {state} AND due_at <= now() AND id::text <> ALL ({skipped}) ORDER BY due_at LIMIT {limit}",
        state,
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

record! {
    pub struct Waiting {
        pub id: JobId,
        pub project_id: ProjectId,
    }
}

/// One waiting job for each free slot of each project. The recursion steps along the index from one project that has
/// waiting jobs to the next, so it never reads through a project's backlog.
pub async fn ready_to_start(db: &Db, settings: &QueueSettings, limit: i64) -> Result<Vec<Waiting>> {
    db.all(sql!(
        "WITH RECURSIVE busy (project) AS (
             (SELECT project_id FROM jobs WHERE state = 'pending' ORDER BY project_id, priority, turn, id LIMIT 1)
             UNION ALL
             SELECT (SELECT project_id FROM jobs WHERE state = 'pending' AND project_id > project
                     ORDER BY project_id, priority, turn, id LIMIT 1)
             FROM busy WHERE project IS NOT NULL)
         SELECT next.* FROM busy, LATERAL (
             SELECT id, project_id FROM jobs WHERE state = 'pending' AND project_id = project ORDER BY priority, turn, id
             LIMIT greatest(0, (SELECT least(coalesce(max_inflight, {default_cap}), {highest_cap})
                                FROM projects WHERE id = project)
                             - (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project))) next
         LIMIT {limit}",
        default_cap = settings.max_inflight,
        highest_cap = settings.highest_cap(),
        limit,
    ))
    .await
}
