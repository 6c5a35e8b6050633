use axum::{
    Json,
    extract::State,
    http::{StatusCode, header::LOCATION},
    response::IntoResponse,
};
use imgpress_db::files::{self, FileChanges, deletion};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, Id, Query, UrlLife, some_even_if_null},
    guard::{Access, FilesDelete, FilesRead, FilesWrite, KeyOrToken},
};
use imgpress_model::{
    Invalid,
    caller::{Caller, OwnerFilter},
    id::FileId,
    labels,
    object::{ObjectKey, SOURCE, Visibility},
    text::as_form_text,
};
use imgpress_ops::crash_point;
use imgpress_views::{self as views, File};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::visibility;

/// Each field given replaces the file's. Null clears it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FilePatch {
    filename: Option<String>,
    #[serde(default, deserialize_with = "some_even_if_null")]
    folder: Option<Option<String>>,
    #[serde(default, deserialize_with = "some_even_if_null")]
    #[schema(value_type = Option<Vec<String>>)]
    tags: Option<Value>,
    #[serde(default, deserialize_with = "some_even_if_null")]
    classifier: Option<Option<String>>,
    #[serde(default, deserialize_with = "some_even_if_null")]
    #[schema(value_type = Option<Object>)]
    metadata: Option<Value>,
    /// Hides the file, or publishes it once its job is done. It gets new URLs, and the old ones end.
    #[schema(value_type = Option<Visibility>)]
    visibility: Option<String>,
}

impl FilePatch {
    fn visibility(&self) -> std::result::Result<Option<Visibility>, Invalid> {
        let text = self.visibility.as_deref().filter(|text| !text.trim().is_empty());
        text.map(str::parse).transpose().map_err(|problem| Invalid::new("visibility", problem))
    }

    fn into_changes(self) -> std::result::Result<FileChanges, Invalid> {
        let tags = |list: Value| {
            let mut tags = Vec::new();
            labels::add_tags(&mut tags, &as_form_text(&list)).map(|()| tags)
        };
        Ok(FileChanges {
            filename: labels::filename(&self.filename.unwrap_or_default())?,
            folder: self.folder.map(|folder| labels::folder(&folder.unwrap_or_default())).transpose()?,
            tags: self.tags.map(tags).transpose()?,
            classifier: self
                .classifier
                .map(|label| labels::classifier(&label.unwrap_or_default()))
                .transpose()?,
            metadata: self.metadata.map(|json| labels::metadata(&as_form_text(&json))).transpose()?,
        })
    }
}

/// Get a file
#[utoipa::path(
    get, path = "/project/files/{file_id}", tag = "files", params(UrlLife),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 200, body = File, description = "The file.")),
)]
pub async fn get_file(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<Json<File>> {
    let urls = query.urls(&app.urls)?;
    query.finish()?;
    Ok(Json(views::file_for(&access.caller, &urls, find(&app, access.owners, id).await?).await?))
}

// This struct only describes the parameter in the OpenAPI document.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct VariantName {
    /// A variant's name, or `source`.
    #[param(rename = "variant")]
    _name: Option<String>,
}

/// Get a file's bytes
///
/// They are the original's until the file's job is done, and for good if it fails.
#[utoipa::path(
    get, path = "/project/files/{file_id}/content", tag = "files", params(VariantName, UrlLife),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 302, description = "They are at `Location`.", headers(("Location" = String)))),
)]
pub async fn get_content(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<impl IntoResponse> {
    let urls = query.urls(&app.urls)?;
    let link = match find_content(&app, &access.caller, id, query).await? {
        (file, None) => views::content_link(&urls, &file).await?,
        (_, Some(variant)) => urls.link(&variant, None).await?,
    };
    Ok((StatusCode::FOUND, [(LOCATION, link.url)]))
}

/// Get the type and the length of a file's bytes
#[utoipa::path(
    head, path = "/project/files/{file_id}/content", tag = "files", params(VariantName, UrlLife),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 302, description = "A HEAD of `Location` gives them.", headers(("Location" = String)))),
)]
pub async fn head_content(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<impl IntoResponse> {
    let urls = query.urls(&app.urls)?;
    let (file, variant) = find_content(&app, &access.caller, id, query).await?;
    Ok((
        StatusCode::FOUND,
        [(LOCATION, urls.link_for_head(variant.as_ref().unwrap_or(file.content_key())).await?)],
    ))
}

/// The file, with the key of the variant that the query names, if it names one.
async fn find_content(
    app: &App,
    caller: &Caller,
    id: FileId,
    mut query: Query,
) -> Result<(files::File, Option<ObjectKey>)> {
    let variant = query.text("variant")?.to_ascii_lowercase();
    query.finish()?;
    let file = find(app, caller.owner_filter(), id).await?;
    if variant.is_empty() {
        return Ok((file, None));
    }
    let key = file.result().and_then(|result| match variant.as_str() {
        SOURCE => file.source_key.clone(),
        name => result.variants.contains_key(name).then(|| file.object_key.variant(name)),
    });
    let detail = "The file has no such variant. Variants appear when its job is done.";
    Ok((file, Some(key.ok_or_else(|| Code::NotFound.because(detail).at("variant"))?)))
}

/// Rename, refile, hide or publish a file
///
/// Publishing also needs `files:read`.
#[utoipa::path(
    patch, path = "/project/files/{file_id}", tag = "files", request_body = FilePatch, params(UrlLife),
    security(("api_key" = ["files:write"]), ("token" = ["files:write"])),
    responses((status = 200, body = File, description = "The file. Its URLs need `files:read`."),
              (status = 409), (status = 422)),
)]
pub async fn update_file(
    State(app): State<App>,
    access: Access<FilesWrite, KeyOrToken>,
    Id(id): Id<FileId>,
    mut query: Query,
    Body(patch): Body<FilePatch>,
) -> Result<Json<File>> {
    let (urls, wanted, changes) = (query.urls(&app.urls)?, patch.visibility()?, patch.into_changes()?);
    query.finish()?;
    let file = match wanted {
        Some(wanted) if visibility::change(&app, &access.caller, id, wanted, &changes).await? => {
            find(&app, access.owners, id).await?
        }
        _ => {
            let file = files::update(&app.db, access.owners, id, changes).await?;
            file.map_err(Problem::too_many_records)?.ok_or_else(|| Problem::not_found("file"))?
        }
    };
    Ok(Json(views::file_for(&access.caller, &urls, file).await?))
}

/// Delete a file
///
/// With its variants and its job, even a running one. The quota is refunded at once.
#[utoipa::path(
    delete, path = "/project/files/{file_id}", tag = "files",
    security(("api_key" = ["files:delete"]), ("token" = ["files:delete"])),
    responses((status = 204, description = "Deleted.")),
)]
pub async fn delete_file(
    State(app): State<App>,
    access: Access<FilesDelete, KeyOrToken>,
    Id(id): Id<FileId>,
) -> Result<StatusCode> {
    let keys =
        deletion::delete(&app.db, access.owners, id).await?.ok_or_else(|| Problem::not_found("file"))?;
    crash_point!("delete.after_commit");
    app.bucket.try_delete(keys).await;
    Ok(StatusCode::NO_CONTENT)
}

async fn find(app: &App, owners: OwnerFilter, id: FileId) -> Result<files::File> {
    files::find(&app.db, owners, id).await?.ok_or_else(|| Problem::not_found("file"))
}
