use imgpress_model::{
    caller::Subject,
    id::ProjectId,
    page::{Listing, PageRequest},
    plan::{PlanLimits, QuotaLimit},
};

use crate::{Db, Result, paging, query::Query};

record! {
    #[derive(Debug)]
    pub struct Plan {
        pub name: String,
        pub max_file_size: Option<i64>,
        pub allowed_mimes: Option<Vec<String>>,
        pub storage_limit: Option<i64>,
    }
}

pub async fn put(db: &Db, project: ProjectId, name: &str, limits: &PlanLimits) -> Result<Plan> {
    let PlanLimits { max_file_size, allowed_mimes, storage_limit } = limits;
    db.one(sql!(
        "INSERT INTO plans (project_id, name, max_file_size, allowed_mimes, storage_limit)
         VALUES ({project}, {name}, {max_file_size}, {allowed_mimes}, {storage_limit})
         ON CONFLICT (project_id, name) DO UPDATE
         SET max_file_size = {max_file_size}, allowed_mimes = {allowed_mimes}, storage_limit = {storage_limit}
         RETURNING *",
        project,
        name,
        max_file_size,
        allowed_mimes,
        storage_limit,
    ))
    .await
}

pub async fn list(db: &Db, project: ProjectId, page: PageRequest) -> Result<Listing<Plan>> {
    paging::page(db, sql!("*"), "plans", sql!("project_id = {project}", project), page).await
}

/// What a user or a space may store. It is read without a lock, so that an upload can be refused before its bytes are
/// written. The charge checks the storage limits again, and has the last word.
#[derive(Debug)]
pub struct Allowance {
    pub limits: PlanLimits,
    user_room: Option<i64>,
    space_room: Option<i64>,
}

impl Allowance {
    pub fn limit_exceeded_by(&self, bytes: i64) -> Option<QuotaLimit> {
        let lacks = |room: Option<i64>| room.is_some_and(|room| bytes > room.max(0));
        lacks(self.user_room)
            .then_some(QuotaLimit::User)
            .or(lacks(self.space_room).then_some(QuotaLimit::Space))
    }
}

/// None if the user has no such space, or either is deleted.
pub async fn allowance(db: &Db, subject: Subject) -> Result<Option<Allowance>> {
    record! {
        struct Found {
            max_file_size: Option<i64>,
            allowed_mimes: Option<Vec<String>>,
            storage_limit: Option<i64>,
            user_room: Option<i64>,
            space_room: Option<i64>,
        }
    }
    let found = db
        .optional(sql!(
            "SELECT p.max_file_size, p.allowed_mimes, p.storage_limit,
                    p.storage_limit - u.storage_used AS user_room, s.storage_limit - s.storage_used AS space_room
             FROM users u
             JOIN plans p ON p.project_id = u.project_id AND p.name = u.plan
             LEFT JOIN spaces s ON s.id = {space} AND s.user_id = u.id AND s.deleted_at IS NULL
             WHERE u.id = {user} AND u.deleted_at IS NULL AND ({space} IS NULL OR s.id IS NOT NULL)",
            user = subject.user,
            space = subject.space,
        ))
        .await?;
    Ok(found.map(|Found { max_file_size, allowed_mimes, storage_limit, user_room, space_room }| Allowance {
        limits: PlanLimits { max_file_size, allowed_mimes, storage_limit },
        user_room,
        space_room,
    }))
}
