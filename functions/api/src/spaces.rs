use axum::{Json, extract::State, http::StatusCode};
use chrono::{DateTime, Utc};
use imgpress_db::{
    journal::position,
    tenants::spaces::{self, Creation, MAX_SPACES_PER_USER, SpaceChanges},
};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, Paging, Query, some_even_if_null},
    guard::{KeyOrToken, KeyOrUserToken, SpaceAccess, SpacesRead, SpacesWrite, UserAccess},
};
use imgpress_model::{
    Invalid,
    id::{SpaceId, UserId},
    page::Page,
    plan::byte_limit,
    scope::Scope,
    text,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{deleted_owners, passwords};

#[derive(Serialize, ToSchema)]
pub struct Space {
    id: SpaceId,
    user_id: UserId,
    name: String,
    #[schema(required)]
    login: Option<String>,
    storage_used: i64,
    /// Null leaves only the owner's limit.
    #[schema(required)]
    storage_limit: Option<i64>,
    created_at: DateTime<Utc>,
}

impl From<spaces::Space> for Space {
    fn from(space: spaces::Space) -> Self {
        let spaces::Space { id, user_id, name, login, storage_used, storage_limit, created_at } = space;
        Self { id, user_id, name, login, storage_used, storage_limit, created_at }
    }
}

/// In a PATCH, null clears a field and absence leaves it alone.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SpaceFields {
    /// Required to create a space.
    #[schema(max_length = 255)]
    name: Option<String>,
    /// Unique in the project, in any letter case.
    #[serde(default, deserialize_with = "some_even_if_null")]
    #[schema(max_length = 255)]
    login: Option<Option<String>>,
    /// Changing it ends the space's tokens.
    #[serde(default, deserialize_with = "some_even_if_null")]
    password: Option<Option<String>>,
    #[serde(default, deserialize_with = "some_even_if_null")]
    #[schema(minimum = 0)]
    storage_limit: Option<Option<i64>>,
}

impl SpaceFields {
    async fn into_changes(self) -> Result<SpaceChanges> {
        Ok(SpaceChanges {
            name: text::optional_name("name", self.name.as_deref())?,
            login: self.login.map(|login| text::optional_name("login", login.as_deref())).transpose()?,
            storage_limit: self.storage_limit.map(|limit| byte_limit("storage_limit", limit)).transpose()?,
            password_hash: passwords::hash_change(self.password).await?,
        })
    }
}

/// Create a space
#[utoipa::path(
    post, path = "/project/users/{user_id}/spaces", tag = "spaces", request_body = SpaceFields,
    security(("api_key" = ["spaces:write"]), ("token" = ["spaces:write"])),
    responses((status = 201, body = Space, description = "Created."), (status = 409)),
)]
pub async fn create_space(
    State(app): State<App>,
    access: UserAccess<SpacesWrite, KeyOrUserToken>,
    Body(fields): Body<SpaceFields>,
) -> Result<(StatusCode, Json<Space>)> {
    text::name("name", fields.name.as_deref().unwrap_or_default())?;
    match spaces::create(&app.db, access.subject, fields.into_changes().await?)
        .await
        .map_err(constraint_problem)?
    {
        Creation::Created(space) => Ok((StatusCode::CREATED, Json(space.into()))),
        Creation::OwnerGone => Err(Problem::not_found("user")),
        Creation::TooMany => Err(Code::Conflict
            .because(format!("A user can have {MAX_SPACES_PER_USER} spaces. Delete one first."))),
    }
}

/// List a user's spaces
#[utoipa::path(
    get, path = "/project/users/{user_id}/spaces", tag = "spaces", params(Paging),
    security(("api_key" = ["spaces:read"]), ("token" = ["spaces:read"])),
    responses((status = 200, body = Page<Space>, description = "Newest first.")),
)]
pub async fn list_spaces(
    State(app): State<App>,
    access: UserAccess<SpacesRead, KeyOrUserToken>,
    query: Query,
) -> Result<Json<Page<Space>>> {
    Ok(Json(spaces::list(&app.db, access.subject, query.page()?).await?.map(Space::from)))
}

/// Get a space and its quota
///
/// A space token reads its own with no scope.
#[utoipa::path(
    get, path = "/project/users/{user_id}/spaces/{space_id}", tag = "spaces",
    security(("api_key" = ["spaces:read"]), ("token" = ["spaces:read"])),
    responses((status = 200, body = Space, description = "The space.")),
)]
pub async fn get_space(
    State(app): State<App>,
    access: SpaceAccess<SpacesRead, KeyOrToken>,
) -> Result<Json<Space>> {
    answer_or_not_found(spaces::find(&app.db, access.subject).await?)
}

/// Change a space
#[utoipa::path(
    patch, path = "/project/users/{user_id}/spaces/{space_id}", tag = "spaces", request_body = SpaceFields,
    security(("api_key" = ["spaces:write"]), ("token" = ["spaces:write"])),
    responses((status = 200, body = Space, description = "The space."), (status = 409)),
)]
pub async fn update_space(
    State(app): State<App>,
    access: SpaceAccess<SpacesWrite, KeyOrUserToken>,
    Body(fields): Body<SpaceFields>,
) -> Result<Json<Space>> {
    answer_or_not_found(
        spaces::update(&app.db, access.subject, fields.into_changes().await?)
            .await
            .map_err(constraint_problem)?,
    )
}

/// Delete a space
///
/// Access ends at once. Within the hour its files are in its user's trash, and refunded.
#[utoipa::path(
    delete, path = "/project/users/{user_id}/spaces/{space_id}", tag = "spaces",
    params(("files" = Option<String>, Query, pattern = "^delete$", description = "`delete` takes its files with it, and needs `files:delete` if it has any.")),
    security(("api_key" = ["spaces:write"]), ("token" = ["spaces:write"])),
    responses((status = 202, description = "Being deleted."), (status = 409)),
)]
pub async fn delete_space(
    State(app): State<App>,
    access: SpaceAccess<SpacesWrite, KeyOrUserToken>,
    mut query: Query,
) -> Result<StatusCode> {
    let with_files = match query.text("files")?.to_ascii_lowercase().as_str() {
        "" => false,
        "delete" => true,
        _ => return Err(Invalid::new("files", "must be delete, or be left out").into()),
    };
    query.finish()?;
    position::require_caught_up(&app.db).await?;
    if spaces::delete(&app.db, access.subject, with_files && access.caller.has(Scope::FilesDelete)).await? {
        deleted_owners::withdraw(&app, access.subject).await;
        Ok(StatusCode::ACCEPTED)
    } else if with_files {
        Err(Code::Forbidden.because("The space has files, and deleting them needs the scope files:delete."))
    } else {
        Err(Code::Conflict.because("The space has files. Add ?files=delete to delete them with it."))
    }
}

fn answer_or_not_found(space: Option<spaces::Space>) -> Result<Json<Space>> {
    space.map(|space| Json(space.into())).ok_or_else(|| Problem::not_found("space"))
}

fn constraint_problem(error: imgpress_db::Error) -> Problem {
    if error.violates(spaces::UNIQUE_LOGIN) {
        return Code::Conflict
            .because("Another space in the project has this login. Choose another.")
            .at("login");
    }
    error.into()
}
