//! Gives a finished picture a kept source, so that an export can be imported whole.

use axum::{Json, extract::State};
use imgpress_aws::StorageError;
use imgpress_db::files::{self as stored, orphans, sources};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, Id, Query, UrlLife},
    guard::{self, Access, FilesWrite, KeyOnly},
};
use imgpress_model::{
    caller::Caller,
    file::FileState,
    id::FileId,
    media::ImageType,
    object::{ObjectHeaders, ObjectKey, Visibility},
    scope::Scope,
};
use imgpress_ops::crash_point;
use imgpress_views::{self as views, File};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::files;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSource {
    /// An image of the same user that was stored as it is. It ceases to be a file of its own.
    file_id: FileId,
}

/// Make a stored file the kept source of a picture
///
/// For a picture whose job is done, and that has no source. It also needs `files:delete`.
#[utoipa::path(
    put, path = "/project/files/{file_id}/source", tag = "files", request_body = NewSource, params(UrlLife),
    security(("api_key" = ["files:write", "files:delete"])),
    responses((status = 200, body = File, description = "The picture. Its URLs need `files:read`."),
              (status = 409), (status = 422)),
)]
pub async fn attach_source(
    State(app): State<App>,
    access: Access<FilesWrite, KeyOnly>,
    Id(id): Id<FileId>,
    mut query: Query,
    Body(source): Body<NewSource>,
) -> Result<Json<File>> {
    let (caller, urls) = (&access.caller, query.urls(&app.urls)?);
    query.finish()?;
    guard::require(caller, Scope::FilesDelete, "Using up a file")?;
    let (picture, plain) = (
        files::find(&app, access.owners, id).await?,
        files::find(&app, access.owners, source.file_id).await?,
    );
    check(caller, &picture, &plain)?;
    let changed = || Code::Conflict.because("One of the files has changed meanwhile. Try again.");

    let key = ObjectKey::fresh_source(caller.project);
    let seen = app.bucket.head(&plain.object_key).await?.ok_or_else(changed)?;
    if !orphans::record_intents(&app.db, picture.user_id, vec![key.clone()]).await? {
        return Err(Problem::not_found("file"));
    }
    let headers = ObjectHeaders::new(Visibility::Private, &plain.mime_type, &picture.filename);
    StorageError::none_if_changed(app.bucket.copy(&plain.object_key, &seen, &key, &headers, None).await)?
        .ok_or_else(changed)?;
    crash_point!("attach.after_copy");
    let attached = sources::attach(&app.db, access.owners, &picture, &plain, &key).await?;
    if !matches!(attached, Ok(Some(_))) {
        app.discard(picture.user_id, vec![key]).await;
    }
    let old_keys = attached.map_err(|refusal| Problem::refused(caller, refusal))?.ok_or_else(changed)?;
    crash_point!("attach.after_commit");
    // In this order, a restored database never learns that the plain file has gone without learning where.
    if app.syncer().sync_promptly(id.0).await.is_ok() {
        app.syncer().try_sync(plain.id.0).await;
    }
    app.bucket.try_delete(old_keys).await;
    Ok(Json(views::file_for(caller, &urls, files::find(&app, access.owners, id).await?).await?))
}

fn check(caller: &Caller, picture: &stored::File, plain: &stored::File) -> Result<()> {
    let is_image = ImageType::ALL.iter().any(|image| image.mime_type() == plain.mime_type);
    if [picture.state, plain.state].contains(&FileState::Blocked) {
        Err(Problem::blocked(caller))
    } else if picture.result().is_none() || picture.source_key.is_some() {
        Err(Code::Conflict
            .because("Only a picture whose job is done, and that has no source, can be given one."))
    } else if plain.job_id.is_some() || !is_image || plain.user_id != picture.user_id {
        Err(Code::Conflict
            .because("A source must be an image of the same user that was stored as it is.")
            .at("file_id"))
    } else {
        Ok(())
    }
}
