//! The direct uploads that have been started and not finished.

use axum::{Json, extract::State};
use chrono::{DateTime, Utc};
use imgpress_db::files::uploads::{self, Upload};
use imgpress_http::{
    App, Result,
    extract::{Paging, Query},
    guard::{FilesRead, KeyOrToken, UserAccess},
};
use imgpress_model::{
    id::{SpaceId, UploadId},
    page::Page,
};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct UnfinishedUpload {
    upload_id: UploadId,
    #[schema(required)]
    space_id: Option<SpaceId>,
    filename: String,
    /// What it holds of the quota.
    size: i64,
    created_at: DateTime<Utc>,
    expires_at: DateTime<Utc>,
}

/// List a user's unfinished direct uploads
///
/// Each holds quota until it is completed, is given up or expires. A space token sees its space's alone.
#[utoipa::path(
    get, path = "/project/users/{user_id}/uploads", tag = "uploads", params(Paging),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 200, body = Page<UnfinishedUpload>, description = "Newest first.")),
)]
pub async fn list_uploads(
    State(app): State<App>,
    access: UserAccess<FilesRead, KeyOrToken>,
    query: Query,
) -> Result<Json<Page<UnfinishedUpload>>> {
    let page = uploads::list_open(&app.db, access.subject.owner_filter(), query.page()?).await?;
    Ok(Json(page.map(|Upload { id, space_id, filename, size, created_at, expires_at, .. }| {
        UnfinishedUpload {
            upload_id: id,
            space_id,
            filename: filename.unwrap_or_default(),
            size,
            created_at,
            expires_at,
        }
    })))
}
