//! The names of a project's API keys. Only `imgpress admin` makes or revokes one.

use axum::{Json, extract::State};
use imgpress_db::access::credentials;
use imgpress_http::{
    App, Result,
    extract::{Paging, Query},
    guard::{Access, FilesRead, KeyOnly},
};
use imgpress_model::{id::KeyId, page::Page};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct Key {
    id: KeyId,
    name: String,
}

/// List the names of the project's API keys
///
/// They say who deleted or blocked a file, so revoked keys are listed too.
#[utoipa::path(
    get, path = "/project/keys", tag = "project", security(("api_key" = ["files:read"])), params(Paging),
    responses((status = 200, body = Page<Key>, description = "Newest first.")),
)]
pub async fn list_keys(
    State(app): State<App>,
    access: Access<FilesRead, KeyOnly>,
    query: Query,
) -> Result<Json<Page<Key>>> {
    let keys = credentials::page_of_keys(&app.db, access.caller.project, query.page()?).await?;
    Ok(Json(keys.map(|key| Key { id: key.id, name: key.name })))
}
