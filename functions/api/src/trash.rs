//! Deleting a file, and bringing it back.

use axum::{Json, extract::State, http::StatusCode};
use imgpress_db::files::{
    deletion::{self, Deleted},
    trash,
};
use imgpress_http::{
    App, Problem, Result,
    extract::{Id, Query, UrlLife},
    guard::{Access, FilesDelete, FilesWrite, KeyOnly, KeyOrToken},
};
use imgpress_model::{id::FileId, upload::parse_flag};
use imgpress_ops::crash_point;
use imgpress_views::{self as views, File};

use crate::files;

/// Delete a file
///
/// Its URLs end and its quota is refunded at once, and it goes to the trash. A blocked file can only be purged, by an API key
/// with `files:moderate`.
#[utoipa::path(
    delete, path = "/project/files/{file_id}", tag = "files",
    params(("purge" = Option<bool>, Query, description = "Skips the trash, or empties it of this file.")),
    security(("api_key" = ["files:delete"]), ("token" = ["files:delete"])),
    responses((status = 204, description = "Deleted."), (status = 409)),
)]
pub async fn delete_file(
    State(app): State<App>,
    access: Access<FilesDelete, KeyOrToken>,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<StatusCode> {
    let (caller, purge) = (&access.caller, query.take_with("purge", parse_flag)?.unwrap_or(false));
    query.finish()?;
    let Deleted { has_event, orphans } = deletion::delete(&app.db, caller, id, purge)
        .await?
        .map_err(|refusal| Problem::refused(caller, refusal))?;
    crash_point!("delete.after_commit");
    tokio::join!(
        app.bucket.try_delete(orphans),
        app.syncer().try_sync(id.0),
        app.announce(caller.project, has_event)
    );
    Ok(StatusCode::NO_CONTENT)
}

/// Bring a file back from the trash
///
/// With its id, labels, variants and public URLs. It is charged again. Safe to repeat.
#[utoipa::path(
    post, path = "/project/files/{file_id}/restore", tag = "files", params(UrlLife), security(("api_key" = ["files:write"])),
    responses((status = 200, body = File, description = "The file. Its URLs need `files:read`."),
              (status = 409), (status = 422)),
)]
pub async fn restore_file(
    State(app): State<App>,
    access: Access<FilesWrite, KeyOnly>,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<Json<File>> {
    let (caller, urls) = (&access.caller, query.urls(&app.urls)?);
    query.finish()?;
    let has_event = trash::restore(&app.db, access.owners, id)
        .await?
        .map_err(|refusal| Problem::refused(caller, refusal))?;
    crash_point!("restore.after_commit");
    // A success must mean that the URLs work.
    app.syncer().sync_promptly(id.0).await.map_err(Problem::unavailable)?;
    app.announce(caller.project, has_event).await;
    Ok(Json(views::file_for(caller, &urls, files::find(&app, access.owners, id).await?).await?))
}
