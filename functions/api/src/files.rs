use axum::{
    Json,
    extract::State,
    http::{StatusCode, header::LOCATION},
    response::IntoResponse,
};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use imgpress_db::files::{self, FileChanges, Filter};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, Id, Paging, Query, some_even_if_null},
    guard::{self, Access, FilesDelete, FilesRead, FilesWrite, KeyOrToken, UserAccess},
};
use imgpress_model::{
    Invalid, caller::OwnerFilter, id::FileId, labels, page::Page, scope::Scope, text::as_form_text,
};
use imgpress_ops::crash_point;
use imgpress_views::{self as views, File};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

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
}

impl FilePatch {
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

/// List a user's files
///
/// Their spaces' files included. A space token sees its space's alone.
#[utoipa::path(
    get, path = "/project/users/{user_id}/files", tag = "files",
    params(
        ("folder" = Option<String>, Query, description = "Exactly this folder, without those inside it."),
        ("tag" = Option<String>, Query),
        ("classifier" = Option<String>, Query),
        ("space_id" = Option<uuid::Uuid>, Query),
        ("created_after" = Option<DateTime<Utc>>, Query),
        Paging,
    ),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 200, body = Page<File>, description = "Newest first.")),
)]
pub async fn list_files(
    State(app): State<App>,
    access: UserAccess<FilesRead, KeyOrToken>,
    mut query: Query,
) -> Result<Json<Page<File>>> {
    let filter = Filter {
        folder: labels::folder(&query.text("folder")?)?,
        tag: labels::tag("tag", &query.text("tag")?)?,
        classifier: labels::classifier(&query.text("classifier")?)?,
        created_after: query.take_with("created_after", parse_time)?,
    };
    let subject = guard::resolve_space(&app, access.subject, query.take("space_id")?).await?;
    let page = files::list(&app.db, subject.owner_filter(), &filter, query.page()?).await?;
    Ok(Json(page.try_map(|file| views::file(&app.urls, file)).await?))
}

fn parse_time(text: &str) -> std::result::Result<DateTime<Utc>, &'static str> {
    // An offset's unescaped `+` arrives as a space.
    let with_offset =
        text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}")).unwrap_or_default();
    (DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc3339(&with_offset)))
        .map(|time| time.to_utc())
        .ok()
        .or_else(|| {
            Some(
                text.parse::<NaiveDate>()
                    .ok()
                    .filter(|_| text.len() == 10)?
                    .and_time(NaiveTime::MIN)
                    .and_utc(),
            )
        })
        .ok_or("must be a time with its zone, such as 2026-01-15T09:30:00Z, or a UTC date")
}

/// Get a file
#[utoipa::path(
    get, path = "/project/files/{file_id}", tag = "files",
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 200, body = File, description = "The file.")),
)]
pub async fn get_file(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<FileId>,
) -> Result<Json<File>> {
    Ok(Json(views::file(&app.urls, find(&app, access.owners, id).await?).await?))
}

/// Get a file's bytes
#[utoipa::path(
    get, path = "/project/files/{file_id}/content", tag = "files",
    params(("variant" = Option<String>, Query, description = "A variant's name, or `source`.")),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 302, description = "They are at `Location`.", headers(("Location" = String)))),
)]
pub async fn get_content(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<FileId>,
    mut query: Query,
) -> Result<impl IntoResponse> {
    let variant = query.text("variant")?.to_ascii_lowercase();
    query.finish()?;
    let file = find(&app, access.owners, id).await?;
    let key = file.object_key.variant(&variant);
    let link = match file.result() {
        _ if variant.is_empty() => views::file_link(&app.urls, &file).await?,
        Some(result) if result.objects(&file.object_key).iter().any(|(made, _)| *made == key) => {
            app.urls.link(&key, None).await?
        }
        _ => {
            let detail = "The file has no such variant. Variants appear when its job is done.";
            return Err(Code::NotFound.because(detail).at("variant"));
        }
    };
    Ok((StatusCode::FOUND, [(LOCATION, link.url)]))
}

/// Rename or refile a file
#[utoipa::path(
    patch, path = "/project/files/{file_id}", tag = "files", request_body = FilePatch,
    security(("api_key" = ["files:write"]), ("token" = ["files:write"])),
    responses((status = 200, body = File, description = "The file. Its URLs need `files:read`."), (status = 422)),
)]
pub async fn update_file(
    State(app): State<App>,
    access: Access<FilesWrite, KeyOrToken>,
    Id(id): Id<FileId>,
    Body(patch): Body<FilePatch>,
) -> Result<Json<File>> {
    let file = files::update(&app.db, access.owners, id, patch.into_changes()?).await?;
    let file = file.map_err(Problem::too_many_records)?.ok_or_else(|| Problem::not_found("file"))?;
    Ok(Json(views::file(&app.urls, file).await?.for_reader(access.caller.has(Scope::FilesRead))))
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
    let keys = files::delete(&app.db, access.owners, id).await?.ok_or_else(|| Problem::not_found("file"))?;
    crash_point!("delete.after_commit");
    app.bucket.try_delete(keys).await;
    Ok(StatusCode::NO_CONTENT)
}

async fn find(app: &App, owners: OwnerFilter, id: FileId) -> Result<files::File> {
    files::find(&app.db, owners, id).await?.ok_or_else(|| Problem::not_found("file"))
}
