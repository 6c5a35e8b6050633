use chrono::{DateTime, Utc};
use imgpress_model::{
    caller::Subject,
    id::{SpaceId, UserId},
    page::{Listing, PageRequest},
};

use crate::{
    Db, Result,
    access::tokens,
    journal::sync,
    sql::{paging, query::Query, statement::or_unchanged},
    tenants::quota,
};

/// The constraint that a taken login violates.
pub const UNIQUE_LOGIN: &str = "spaces_login";
pub const MAX_SPACES_PER_USER: i64 = 10_000;

record! {
    #[derive(Debug)]
    pub struct Space {
        pub id: SpaceId,
        pub user_id: UserId,
        pub name: String,
        pub login: Option<String>,
        pub storage_used: i64,
        pub storage_limit: Option<i64>,
        pub created_at: DateTime<Utc>,
    }
}

/// In each field, None leaves the value alone and `Some(None)` clears it.
#[derive(Debug, Default)]
pub struct SpaceChanges {
    pub name: Option<String>,
    pub login: Option<Option<String>>,
    pub password_hash: Option<Option<String>>,
    pub storage_limit: Option<Option<i64>>,
}

pub enum Creation {
    Created(Space),
    OwnerGone,
    TooMany,
}

pub async fn create(db: &Db, owner: Subject, fields: SpaceChanges) -> Result<Creation> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    if !quota::lock_user(&tx, owner.user).await? {
        return Ok(Creation::OwnerGone);
    }
    let space = tx
        .optional(sql!(
            "INSERT INTO spaces (id, project_id, user_id, name, login, password_hash, storage_limit)
             SELECT {id}, {project}, {user}, {name}, {login}, {password_hash}, {storage_limit}
             WHERE (SELECT count(*) FROM spaces WHERE user_id = {user}) < {max_spaces}
             RETURNING *",
            id = SpaceId::generate(),
            project = owner.project,
            user = owner.user,
            name = fields.name,
            login = fields.login.flatten(),
            password_hash = fields.password_hash.flatten(),
            storage_limit = fields.storage_limit.flatten(),
            max_spaces = MAX_SPACES_PER_USER,
        ))
        .await?;
    tx.commit().await?;
    Ok(space.map_or(Creation::TooMany, Creation::Created))
}

pub async fn find(db: &Db, space: Subject) -> Result<Option<Space>> {
    db.optional(sql!(
        "SELECT * FROM spaces WHERE user_id = {user} AND id = {id} AND deleted_at IS NULL",
        user = space.user,
        id = space.space,
    ))
    .await
}

pub async fn list(db: &Db, owner: Subject, page: PageRequest) -> Result<Listing<Space>> {
    let filter = sql!("user_id = {user} AND deleted_at IS NULL", user = owner.user);
    paging::page(db, sql!("*"), "spaces", filter, page).await
}

/// A change of password ends the space's tokens.
pub async fn update(db: &Db, space: Subject, changes: SpaceChanges) -> Result<Option<Space>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    if !quota::lock_subject(&tx, space).await? {
        return Ok(None);
    }
    if changes.password_hash.is_some() {
        tokens::revoke_all_locked(&tx, space).await?;
    }
    let updated = tx
        .one(sql!(
            "UPDATE spaces
             SET name = {name}, login = {login}, password_hash = {password_hash}, storage_limit = {storage_limit}
             WHERE id = {id} RETURNING *",
            id = space.space,
            name = or_unchanged("name", changes.name),
            login = or_unchanged("login", changes.login),
            password_hash = or_unchanged("password_hash", changes.password_hash),
            storage_limit = or_unchanged("storage_limit", changes.storage_limit),
        ))
        .await?;
    tx.commit().await?;
    Ok(Some(updated))
}

/// Ends access to the space at once, and leaves its files for the reaper to delete. If it has files and `with_files` is
/// false, it changes nothing and returns false.
pub async fn delete(db: &Db, space: Subject, with_files: bool) -> Result<bool> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    if quota::lock_subject(&tx, space).await? {
        let id = space.space;
        let any_file = sql!(
            "SELECT FROM files WHERE space_id = {id} AND object_key IS NOT NULL AND deleted_at IS NULL LIMIT 1",
            id
        );
        if !with_files && tx.returns_rows(any_file).await? {
            return Ok(false);
        }
        tx.run(sql!("UPDATE spaces SET deleted_at = now() WHERE id = {id}", id)).await?;
        tokens::revoke_all_locked(&tx, space).await?;
        sync::mark(&tx, space.id(), space.user, false).await?;
    }
    tx.commit().await?;
    Ok(true)
}
