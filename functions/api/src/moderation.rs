//! Blocking a file, and finding those that look the same.

use axum::{Json, extract::State};
use imgpress_aws::{Urls, Wakeup};
use imgpress_db::files::{
    self, blocks,
    hashes::{self, Similar},
};
use imgpress_http::{
    App, Problem, Result,
    extract::{Body, Id, Paging, Query, UrlLife},
    guard::{Access, FilesModerate, KeyOnly},
};
use imgpress_model::{Invalid, file::MAX_REASON_BYTES, id::FileId, page::Page, text};
use imgpress_ops::crash_point;
use imgpress_views::{self as views, File};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

type Moderator = Access<FilesModerate, KeyOnly>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBlock {
    /// The file's owner can read it, and so can anyone whose upload is blocked for being the same.
    #[schema(min_length = 1, max_length = 1024)]
    reason: String,
}

/// Block a file
///
/// Every URL ends, and its owner can neither read nor delete it. Later uploads that are the same are blocked too. A file in the
/// trash can be blocked, and is then kept. Safe to repeat.
#[utoipa::path(
    put, path = "/project/files/{file_id}/block", tag = "files", request_body = NewBlock, params(UrlLife),
    security(("api_key" = ["files:moderate"])),
    responses((status = 200, body = File, description = "The file. Its URLs need `files:read`.")),
)]
pub async fn block_file(
    State(app): State<App>,
    moderator: Moderator,
    Id(id): Id<FileId>,
    mut query: Query,
    Body(block): Body<NewBlock>,
) -> Result<Json<File>> {
    let urls = query.urls(&app.urls)?;
    query.finish()?;
    let reason =
        text::line("reason", &Vec::from_iter(block.reason.split_whitespace()).join(" "), MAX_REASON_BYTES)?;
    let reason = reason.ok_or_else(|| Invalid::missing("reason"))?;
    let has_event = blocks::block(&app.db, &moderator.caller, id, &reason).await?;
    // A worker hashes its objects.
    app.job_wakeups
        .send(has_event.map(|_| Wakeup { job_id: None, project_id: moderator.caller.project }).as_slice())
        .await;
    conclude(&app, &moderator, id, &urls, has_event).await
}

/// Lift a block
///
/// The file's public URLs work again. One that has expired, been replaced or lost its space meanwhile goes to the trash.
#[utoipa::path(
    delete, path = "/project/files/{file_id}/block", tag = "files", params(UrlLife),
    security(("api_key" = ["files:moderate"])),
    responses((status = 200, body = File, description = "The file. Its URLs need `files:read`.")),
)]
pub async fn lift_block(
    State(app): State<App>,
    moderator: Moderator,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<Json<File>> {
    let urls = query.urls(&app.urls)?;
    query.finish()?;
    let has_event = blocks::lift(&app.db, &moderator.caller, id).await?;
    conclude(&app, &moderator, id, &urls, has_event).await
}

/// `has_event` is None if there was no such file.
async fn conclude(
    app: &App,
    moderator: &Moderator,
    id: FileId,
    urls: &Urls,
    has_event: Option<bool>,
) -> Result<Json<File>> {
    let has_event = has_event.ok_or_else(|| Problem::not_found("file"))?;
    crash_point!("block.after_commit");
    // A success must mean that the URLs have ended, or work again.
    app.syncer().sync_promptly(id.0).await.map_err(Problem::unavailable)?;
    app.announce(moderator.caller.project, has_event).await;
    Ok(Json(views::file_for(&moderator.caller, urls, find(app, moderator, id).await?).await?))
}

#[derive(Serialize, ToSchema)]
pub struct SimilarFile {
    #[serde(flatten)]
    file: File,
    /// In how many of 1,024 bits the two pictures' hashes differ. It is at most 80.
    distance: i64,
}

/// Find the pictures that look the same
///
/// Among the project's other files, in any state. Files that were uploaded with the same bytes are found too.
#[utoipa::path(
    get, path = "/project/files/{file_id}/similar", tag = "files", security(("api_key" = ["files:moderate"])),
    params(UrlLife, Paging),
    responses((status = 200, body = Page<SimilarFile>, description = "Nearest first. Their URLs need `files:read`.")),
)]
pub async fn list_similar_files(
    State(app): State<App>,
    moderator: Moderator,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<Json<Page<SimilarFile>>> {
    let (caller, urls) = (&moderator.caller, &query.urls(&app.urls)?);
    let (page, file) = (query.page()?, find(&app, &moderator, id).await?);
    let view = |Similar { file, distance }| async move {
        views::file_for(caller, urls, file).await.map(|file| SimilarFile { file, distance })
    };
    Ok(Json(hashes::similar(&app.db, moderator.owners, &file, page).await?.try_map(view).await?))
}

async fn find(app: &App, moderator: &Moderator, id: FileId) -> Result<files::File> {
    files::find_in_any_state(&app.db, moderator.owners, id).await?.ok_or_else(|| Problem::not_found("file"))
}
