use axum::{Json, extract::State, http::StatusCode};
use chrono::{DateTime, Utc};
use imgpress_db::{
    journal::position,
    tenants::users::{self, UserName},
};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, ExternalId, Paging, Query, some_even_if_null},
    guard::{Access, KeyOnly, KeyOrUserToken, UserAccess, UsersRead, UsersWrite},
};
use imgpress_model::{
    Invalid,
    caller::Subject,
    id::UserId,
    page::{Page, UserOrder},
    plan::DEFAULT_PLAN,
    text,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{deleted_owners, passwords};

#[derive(Serialize, ToSchema)]
pub struct User {
    id: UserId,
    external_id: String,
    plan: String,
    /// The user's spaces included.
    storage_used: i64,
    /// Null is no limit.
    #[schema(required)]
    storage_limit: Option<i64>,
    created_at: DateTime<Utc>,
}

impl From<users::User> for User {
    fn from(
        users::User { id, external_id, plan, storage_used, storage_limit, created_at }: users::User,
    ) -> Self {
        Self { id, external_id, plan, storage_used, storage_limit, created_at }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    /// Your own id for the user: any case-sensitive text of up to 255 bytes.
    #[schema(min_length = 1, max_length = 255)]
    external_id: String,
    /// Up to 1,024 bytes. Without one the user cannot log in, and you mint their tokens.
    password: Option<String>,
    plan: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserPatch {
    /// Ends the user's tokens. Null removes the password.
    #[serde(default, deserialize_with = "some_even_if_null")]
    password: Option<Option<String>>,
    plan: Option<String>,
}

/// Create a user
#[utoipa::path(
    post, path = "/project/users", tag = "users", security(("api_key" = ["users:write"])), request_body = NewUser,
    responses((status = 201, body = User, description = "Created."), (status = 409)),
)]
pub async fn create_user(
    State(app): State<App>,
    access: Access<UsersWrite, KeyOnly>,
    Body(user): Body<NewUser>,
) -> Result<(StatusCode, Json<User>)> {
    let external_id = text::external_id(&user.external_id)?;
    let plan = text::plan_name("plan", user.plan.as_deref())?;
    let hash = passwords::hash(user.password.as_deref()).await?;
    let (project, plan) = (access.caller.project, plan.as_deref().unwrap_or(DEFAULT_PLAN));
    let user = users::create(&app.db, project, external_id, plan, hash.as_deref())
        .await
        .map_err(constraint_problem)?;
    Ok((StatusCode::CREATED, Json(user.into())))
}

/// Create or update a user
///
/// Fields that are left out stay as they are. A password that the user already has ends no token, so this is safe to
/// call at every sign-in.
#[utoipa::path(
    put, path = "/project/users/ext/{external_id}", tag = "users", security(("api_key" = ["users:write"])),
    request_body = Option<UserPatch>,
    responses((status = 201, body = User, description = "Created."), (status = 200, body = User, description = "It was there.")),
)]
pub async fn put_user(
    State(app): State<App>,
    access: Access<UsersWrite, KeyOnly>,
    ExternalId(external_id): ExternalId,
    query: Query,
    Body(patch): Body<UserPatch>,
) -> Result<(StatusCode, Json<User>)> {
    query.finish()?;
    let external_id = external_id.ok_or_else(|| Problem::not_found("user"))?;
    let (project, external_id) = (access.caller.project, text::external_id(&external_id)?);
    let plan = text::plan_name("plan", patch.plan.as_deref())?;
    let password = text::password(patch.password.clone().flatten().as_deref())?;
    let hash = passwords::hash_change(patch.password).await?;
    let hash = hash.as_ref().map(Option::as_deref);
    // It goes round again only if another request has created or deleted the user, or changed the password, in between.
    loop {
        let Some(user) = users::find(&app.db, project, UserName::ExternalId(external_id)).await? else {
            match users::create(
                &app.db,
                project,
                external_id,
                plan.as_deref().unwrap_or(DEFAULT_PLAN),
                hash.flatten(),
            )
            .await
            {
                Err(error) if error.violates(users::UNIQUE_EXTERNAL_ID) => continue,
                created => {
                    return Ok((StatusCode::CREATED, Json(created.map_err(constraint_problem)?.into())));
                }
            }
        };
        let seen = users::password_hash(&app.db, user.id).await?;
        let is_same_password = match (&password, &seen) {
            (Some(password), Some(seen)) => passwords::matches(password, Some(seen)).await?,
            (password, seen) => password.is_none() && seen.is_none(),
        };
        let (subject, hash) =
            (Subject { project, user: user.id, space: None }, hash.filter(|_| !is_same_password));
        let updated =
            users::update_if_unchanged(&app.db, subject, plan.as_deref(), hash, seen.as_deref()).await;
        if let Some(user) = updated.map_err(constraint_problem)? {
            return Ok((StatusCode::OK, Json(user.into())));
        }
    }
}

/// List users
#[utoipa::path(
    get, path = "/project/users", tag = "users", security(("api_key" = ["users:read"])),
    params(("external_id" = Option<String>, Query), ("sort" = inline(Option<UserOrder>), Query), Paging),
    responses((status = 200, body = Page<User>, description = "Newest first, unless `sort` says otherwise.")),
)]
pub async fn list_users(
    State(app): State<App>,
    access: Access<UsersRead, KeyOnly>,
    mut query: Query,
) -> Result<Json<Page<User>>> {
    let (external_id, order) = (query.name("external_id")?, query.take("sort")?);
    let (project, page) = (access.caller.project, query.page()?);
    let users = match order {
        Some(UserOrder::StorageUsed) if external_id.is_none() => {
            users::list_by_storage(&app.db, project, page).await?
        }
        _ => users::list(&app.db, project, external_id.as_deref(), page).await?,
    };
    Ok(Json(users.map(User::from)))
}

/// Get a user and their quota
#[utoipa::path(
    get, path = "/project/users/{user_id}", tag = "users",
    security(("api_key" = ["users:read"]), ("token" = ["users:read"])),
    responses((status = 200, body = User, description = "The user.")),
)]
pub async fn get_user(
    State(app): State<App>,
    access: UserAccess<UsersRead, KeyOrUserToken>,
) -> Result<Json<User>> {
    answer_or_not_found(
        users::find(&app.db, access.subject.project, UserName::Id(access.subject.user)).await?,
    )
}

/// Change a user's password or plan
#[utoipa::path(
    patch, path = "/project/users/{user_id}", tag = "users", security(("api_key" = ["users:write"])),
    request_body = UserPatch, responses((status = 200, body = User, description = "The user.")),
)]
pub async fn update_user(
    State(app): State<App>,
    access: UserAccess<UsersWrite, KeyOnly>,
    Body(patch): Body<UserPatch>,
) -> Result<Json<User>> {
    let plan = text::plan_name("plan", patch.plan.as_deref())?;
    let hash = passwords::hash_change(patch.password).await?;
    let hash = hash.as_ref().map(Option::as_deref);
    answer_or_not_found(
        users::update(&app.db, access.subject, plan.as_deref(), hash).await.map_err(constraint_problem)?,
    )
}

/// Delete a user
///
/// Access ends at once, and so do public URLs. Their spaces, files and bytes are gone for good within two hours.
#[utoipa::path(
    delete, path = "/project/users/{user_id}", tag = "users", security(("api_key" = ["users:write"])),
    responses((status = 202, description = "Being deleted.")),
)]
pub async fn delete_user(
    State(app): State<App>,
    access: UserAccess<UsersWrite, KeyOnly>,
) -> Result<StatusCode> {
    position::require_caught_up(&app.db).await?;
    users::delete(&app.db, access.subject.user).await?;
    deleted_owners::withdraw(&app, access.subject).await;
    Ok(StatusCode::ACCEPTED)
}

fn answer_or_not_found(user: Option<users::User>) -> Result<Json<User>> {
    user.map(|user| Json(user.into())).ok_or_else(|| Problem::not_found("user"))
}

fn constraint_problem(error: imgpress_db::Error) -> Problem {
    if error.violates(users::UNIQUE_EXTERNAL_ID) {
        Code::Conflict.because("The project already has a user with this external id.").at("external_id")
    } else if error.violates(users::KNOWN_PLAN) {
        Invalid::new("plan", "names no plan of this project; make it with PUT /project/plans/{name}").into()
    } else {
        error.into()
    }
}
