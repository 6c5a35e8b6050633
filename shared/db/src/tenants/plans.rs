use imgpress_model::{
    caller::Subject,
    id::ProjectId,
    page::{Listing, PageRequest},
    plan::{PlanLimits, QuotaExceeded, QuotaLimit},
};

use crate::{
    Db, Result,
    sql::{paging, query::Query},
};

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
    user_used: i64,
    /// The space's limit, if there is one, and what it has used.
    space: Option<(i64, i64)>,
}

impl Allowance {
    pub fn exceeded_by(&self, size: i64) -> Option<QuotaExceeded> {
        let mut figures = QuotaLimit::ALL.iter().filter_map(|limit| self.figures(*limit, size));
        figures.find(|it| size > (it.storage_limit - it.storage_used).max(0))
    }

    /// None if there is no such limit.
    fn figures(&self, limit: QuotaLimit, size: i64) -> Option<QuotaExceeded> {
        let (storage_limit, storage_used) = match limit {
            QuotaLimit::User => (self.limits.storage_limit?, self.user_used),
            QuotaLimit::Space => self.space?,
        };
        Some(QuotaExceeded { limit, storage_limit, storage_used, size })
    }
}

/// The figures behind a charge that `limit` has just refused. None if the limit has been lifted since.
pub(crate) async fn explain_refusal(
    db: &impl Query,
    owner: Subject,
    limit: QuotaLimit,
    size: i64,
) -> Result<Option<QuotaExceeded>> {
    Ok(allowance_in(db, owner).await?.and_then(|allowance| allowance.figures(limit, size)))
}

/// None if the user has no such space, or either is deleted.
pub async fn allowance(db: &Db, subject: Subject) -> Result<Option<Allowance>> {
    allowance_in(db, subject).await
}

async fn allowance_in(db: &impl Query, subject: Subject) -> Result<Option<Allowance>> {
    record! {
        struct Found {
            max_file_size: Option<i64>,
            allowed_mimes: Option<Vec<String>>,
            storage_limit: Option<i64>,
            user_used: i64,
            space_limit: Option<i64>,
            space_used: Option<i64>,
        }
    }
    let found = db
        .optional(sql!(
            "SELECT p.max_file_size, p.allowed_mimes, p.storage_limit,
                    u.storage_used AS user_used, s.storage_limit AS space_limit, s.storage_used AS space_used
             FROM users u
             JOIN plans p ON p.project_id = u.project_id AND p.name = u.plan
             LEFT JOIN spaces s ON s.id = {space} AND s.user_id = u.id AND s.deleted_at IS NULL
             WHERE u.id = {user} AND u.deleted_at IS NULL AND ({space} IS NULL OR s.id IS NOT NULL)",
            user = subject.user,
            space = subject.space,
        ))
        .await?;
    Ok(found.map(
        |Found { max_file_size, allowed_mimes, storage_limit, user_used, space_limit, space_used }| {
            Allowance {
                limits: PlanLimits { max_file_size, allowed_mimes, storage_limit },
                user_used,
                space: space_limit.zip(space_used),
            }
        },
    ))
}
