use chrono::{DateTime, Utc};
use imgpress_model::{
    id::ProjectId,
    plan::{DEFAULT_PLAN, DEFAULT_STORAGE_LIMIT},
};

use crate::{Db, Result, sql::query::Query};

/// The constraint that a second project of one name violates.
pub const UNIQUE_NAME: &str = "projects_name_key";

record! {
    #[derive(Debug, serde::Serialize)]
    pub struct Project {
        pub id: ProjectId,
        pub name: String,
        pub max_inflight: Option<i32>,
        pub created_at: DateTime<Utc>,
    }
}

/// Creates the project with its default plan.
pub async fn create(db: &Db, name: &str, max_inflight: Option<i32>) -> Result<Project> {
    // A worker starts to look for jobs at a random id. If these were ordered by time, one project would nearly always
    // come first.
    let id = ProjectId(uuid::Uuid::new_v4());
    db.one(sql!(
        "WITH project AS (INSERT INTO projects (id, name, max_inflight) VALUES ({id}, {name}, {max_inflight}) RETURNING *),
              plan AS (INSERT INTO plans (project_id, name, storage_limit) SELECT id, {plan}, {storage_limit} FROM project)
         SELECT * FROM project",
        id,
        name,
        max_inflight,
        plan = DEFAULT_PLAN,
        storage_limit = DEFAULT_STORAGE_LIMIT,
    ))
    .await
}

pub async fn list(db: &Db) -> Result<Vec<Project>> {
    db.all(sql!("SELECT * FROM projects ORDER BY created_at")).await
}

pub async fn find(db: &Db, name_or_id: &str) -> Result<Option<Project>> {
    let id = name_or_id.parse::<ProjectId>().ok();
    db.optional(sql!("SELECT * FROM projects WHERE name = {name} OR id = {id}", name = name_or_id.trim(), id))
        .await
}

pub async fn name(db: &Db, id: ProjectId) -> Result<String> {
    db.value(sql!("SELECT name FROM projects WHERE id = {id}", id)).await
}

pub async fn set_max_inflight(db: &Db, id: ProjectId, max_inflight: Option<i32>) -> Result<Project> {
    db.one(sql!(
        "UPDATE projects SET max_inflight = {max_inflight} WHERE id = {id} RETURNING *",
        id,
        max_inflight
    ))
    .await
}
