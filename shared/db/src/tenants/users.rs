use chrono::{DateTime, Utc};
use imgpress_model::{
    caller::Subject,
    id::{ProjectId, UserId},
    page::{Cursor, Listing, PageRequest},
};
use uuid::Uuid;

use crate::{
    Db, Result,
    access::tokens,
    journal::sync,
    sql::{
        paging,
        query::Query,
        statement::{Sql, or_unchanged},
    },
    tenants::quota,
};

/// The constraints that a taken external id and an unknown plan violate.
pub const UNIQUE_EXTERNAL_ID: &str = "users_external_id";
pub const KNOWN_PLAN: &str = "users_plan";

record! {
    #[derive(Debug)]
    pub struct User {
        pub id: UserId,
        pub external_id: String,
        pub plan: String,
        pub storage_used: i64,
        pub storage_limit: Option<i64>,
        pub created_at: DateTime<Utc>,
    }
}

fn columns() -> Sql<'static> {
    sql!(
        "id, external_id, plan, storage_used, created_at,
         (SELECT storage_limit FROM plans WHERE project_id = users.project_id AND name = users.plan)"
    )
}

/// The two ways that a path names a user.
#[derive(Debug, Clone, Copy)]
pub enum UserName<'a> {
    Id(UserId),
    ExternalId(&'a str),
}

pub async fn create(
    db: &Db,
    project: ProjectId,
    external_id: &str,
    plan: &str,
    password_hash: Option<&str>,
) -> Result<User> {
    db.one(sql!(
        "INSERT INTO users (id, project_id, external_id, plan, password_hash)
         VALUES ({id}, {project}, {external_id}, {plan}, {password_hash}) RETURNING {columns}",
        id = UserId::generate(),
        project,
        external_id,
        plan,
        password_hash,
        columns = columns(),
    ))
    .await
}

pub async fn find(db: &Db, project: ProjectId, name: UserName<'_>) -> Result<Option<User>> {
    let has_name = match name {
        UserName::Id(id) => sql!("id = {id}", id),
        UserName::ExternalId(external_id) => sql!("external_id = {external_id}", external_id),
    };
    db.optional(sql!(
        "SELECT {columns} FROM users WHERE project_id = {project} AND deleted_at IS NULL AND {has_name}",
        columns = columns(),
        project,
        has_name,
    ))
    .await
}

pub async fn password_hash(db: &Db, user: UserId) -> Result<Option<String>> {
    Ok(db.optional_value(sql!("SELECT password_hash FROM users WHERE id = {user}", user)).await?.flatten())
}

pub async fn list(
    db: &Db,
    project: ProjectId,
    external_id: Option<&str>,
    page: PageRequest,
) -> Result<Listing<User>> {
    let filter = sql!(
        "project_id = {project} AND deleted_at IS NULL AND ({external_id} IS NULL OR external_id = {external_id})",
        project,
        external_id,
    );
    paging::page(db, columns(), "users", filter, page).await
}

/// Those who store the most come first.
pub async fn list_by_storage(db: &Db, project: ProjectId, page: PageRequest) -> Result<Listing<User>> {
    let after = page.after.unwrap_or(Cursor { position: i64::MAX, id: Uuid::max() });
    let users: Vec<User> = db
        .all(sql!(
            "SELECT {columns} FROM users
             WHERE project_id = {project} AND deleted_at IS NULL AND (storage_used, id) < ({bytes}, {id})
             ORDER BY storage_used DESC, id DESC LIMIT {limit} + 1",
            columns = columns(),
            project,
            bytes = after.position,
            id = after.id,
            limit = i64::from(page.limit),
        ))
        .await?;
    let rows = users.into_iter().map(|user| (Cursor { position: user.storage_used, id: user.id.0 }, user));
    Ok(Listing::of(rows.collect(), page, None))
}

/// None leaves a value alone, and `Some(None)` removes the password. Any change of password revokes the user's tokens.
pub async fn update(
    db: &Db,
    user: Subject,
    plan: Option<&str>,
    password_hash: Option<Option<&str>>,
) -> Result<Option<User>> {
    update_where(db, user, plan, password_hash, sql!("true")).await
}

/// Like [`update`], but it changes nothing and returns None unless the user's password still has the hash `seen`.
pub async fn update_if_unchanged(
    db: &Db,
    user: Subject,
    plan: Option<&str>,
    password_hash: Option<Option<&str>>,
    seen: Option<&str>,
) -> Result<Option<User>> {
    update_where(db, user, plan, password_hash, sql!("password_hash IS NOT DISTINCT FROM {seen}", seen)).await
}

async fn update_where(
    db: &Db,
    user: Subject,
    plan: Option<&str>,
    password_hash: Option<Option<&str>>,
    condition: Sql<'_>,
) -> Result<Option<User>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    let updated = tx
        .optional(sql!(
            "UPDATE users SET plan = {plan}, password_hash = {password_hash}
             WHERE id = {id} AND deleted_at IS NULL AND {condition} RETURNING {columns}",
            id = user.user,
            condition,
            plan = or_unchanged("plan", plan),
            password_hash = or_unchanged("password_hash", password_hash),
            columns = columns(),
        ))
        .await?;
    if updated.is_some() && password_hash.is_some() {
        tokens::revoke_all_locked(&tx, user).await?;
    }
    tx.commit().await?;
    Ok(updated)
}

/// Ends the user's access, and frees their external id and their spaces' logins, at once. The reaper deletes the rest.
pub async fn delete(db: &Db, user: UserId) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    if quota::lock_user(&tx, user).await? {
        tx.run(sql!("UPDATE users SET deleted_at = now() WHERE id = {user}", user)).await?;
        tx.run(sql!(
            "UPDATE spaces SET deleted_at = now() WHERE user_id = {user} AND deleted_at IS NULL",
            user
        ))
        .await?;
        tx.run(sql!("DELETE FROM tokens WHERE user_id = {user}", user)).await?;
        sync::mark(&tx, user.0, user, false).await?;
    }
    Ok(tx.commit().await?)
}
