//! A project's styles. Each is a row, and an object from which `render` reads it.

use axum::{Json, extract::State, http::StatusCode};
use imgpress_aws::{StorageError, Urls};
use imgpress_db::{
    files,
    tenants::styles::{self, Deletion},
};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, Id, Paging, Query},
    guard,
};
use imgpress_model::{
    Invalid,
    caller::Caller,
    effects::Blur,
    file::FileState,
    id::FileId,
    object::{ObjectHeaders, ObjectKey},
    page::Page,
    scope::Scope,
    style::{Look, MAX_MARK_BYTES, MAX_MARK_PIXELS, MAX_STYLES, StyleName, StyleOptions, Watermark},
};
use imgpress_ops::crash_point;
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use crate::project::Admin;

#[derive(Serialize, ToSchema)]
pub struct Style {
    name: StyleName,
    #[schema(required)]
    max_width: Option<u32>,
    #[schema(required)]
    max_height: Option<u32>,
    #[schema(required, value_type = Option<u8>)]
    blur: Option<Blur>,
    #[schema(required)]
    watermark: Option<Watermark>,
}

impl Style {
    fn new(name: StyleName, Look { max_width, max_height, blur, watermark }: Look) -> Self {
        Self { name, max_width, max_height, blur, watermark }
    }
}

impl From<styles::Style> for Style {
    fn from(styles::Style { name, look }: styles::Style) -> Self {
        Self::new(name, look.0)
    }
}

/// Create or replace a style
///
/// A change applies to every picture that has the style. A project can have 100. A watermark also needs `files:read`.
#[utoipa::path(
    put, path = "/project/styles/{style}", tag = "project", security(("api_key" = ["project:admin"])),
    request_body = StyleOptions, responses((status = 200, body = Style, description = "The style."), (status = 409)),
)]
pub async fn put_style(
    State(app): State<App>,
    admin: Admin,
    Id(name): Id<String>,
    query: Query,
    Body(body): Body<Map<String, Value>>,
) -> Result<Json<Style>> {
    query.finish()?;
    let (name, look) = (name.parse().map_err(|problem| Invalid::new("name", problem))?, Look::read(&body)?);
    require_rendering(&app)?;
    let mark = match look.watermark {
        Some(watermark) => Some(find_mark(&app, &admin.caller, watermark.file_id).await?),
        None => None,
    };
    let key = ObjectKey::of_style(admin.caller.project, &name);
    if !styles::put(&app.db, admin.caller.project, &name, look, write_object(&app, &key, &look, mark)).await?
    {
        return Err(Code::Conflict
            .because(format!("The project has the limit of {MAX_STYLES} styles. Delete one first.")));
    }
    let histories = app.bucket.histories(&[key]).await?;
    app.bucket.remove_old_versions(&Vec::from_iter(&histories)).await?;
    Ok(Json(Style::new(name, look)))
}

async fn find_mark(app: &App, caller: &Caller, id: FileId) -> Result<ObjectKey> {
    guard::require(caller, Scope::FilesRead, "Making a watermark of a file")?;
    let refused = |problem: &str| Err(Invalid::new("file_id", problem).into());
    let file =
        files::find(&app.db, caller.owner_filter(), id).await?.filter(|file| file.state == FileState::Live);
    let Some(file) = file else {
        return refused("names no file of this project that is neither blocked nor deleted");
    };
    match file.result().map(|result| result.main) {
        None if file.job_id.is_none() => {
            refused("names a file that is stored as it is; copy it to make a picture")
        }
        None => refused("names a file whose job is not done"),
        Some(mark)
            if mark.size > MAX_MARK_BYTES
                || u64::from(mark.width) * u64::from(mark.height) > MAX_MARK_PIXELS =>
        {
            refused(&format!(
                "names a picture of over {MAX_MARK_BYTES} bytes or {MAX_MARK_PIXELS} pixels; use a smaller copy"
            ))
        }
        Some(_) => Ok(file.object_key),
    }
}

async fn write_object(app: &App, key: &ObjectKey, look: &Look, mark: Option<ObjectKey>) -> Result<()> {
    let headers = ObjectHeaders::for_style(look);
    if let Some(mark) = mark {
        let has_moved =
            || Code::Conflict.because("The watermark's file has just been changed. Try again.").at("file_id");
        let seen = app.bucket.head(&mark).await?.ok_or_else(has_moved)?;
        StorageError::none_if_changed(app.bucket.copy(&mark, &seen, key, &headers, None).await)?
            .ok_or_else(has_moved)?;
    } else {
        app.bucket.put(key, Default::default(), headers, None).await?;
    }
    crash_point!("style.before_commit");
    Ok(())
}

/// List the project's styles
#[utoipa::path(
    get, path = "/project/styles", tag = "project", security(("api_key" = ["project:admin"])), params(Paging),
    responses((status = 200, body = Page<Style>, description = "Newest first.")),
)]
pub async fn list_styles(State(app): State<App>, admin: Admin, query: Query) -> Result<Json<Page<Style>>> {
    Ok(Json(styles::list(&app.db, admin.caller.project, query.page()?).await?.map(Style::from)))
}

/// Get a style
#[utoipa::path(
    get, path = "/project/styles/{style}", tag = "project", security(("api_key" = ["project:admin"])),
    responses((status = 200, body = Style, description = "The style.")),
)]
pub async fn get_style(
    State(app): State<App>,
    admin: Admin,
    Id(name): Id<StyleName>,
    query: Query,
) -> Result<Json<Style>> {
    query.finish()?;
    let style = styles::find(&app.db, admin.caller.project, &name).await?;
    Ok(Json(style.ok_or_else(|| Problem::not_found("style"))?.into()))
}

/// Delete a style
///
/// No file or preset may have it. URLs that were signed for it stop working.
#[utoipa::path(
    delete, path = "/project/styles/{style}", tag = "project", security(("api_key" = ["project:admin"])),
    responses((status = 204, description = "Deleted."), (status = 409)),
)]
pub async fn delete_style(
    State(app): State<App>,
    admin: Admin,
    Id(name): Id<StyleName>,
    query: Query,
) -> Result<StatusCode> {
    query.finish()?;
    let project = admin.caller.project;
    let destroy =
        async { Ok::<_, Problem>(app.bucket.destroy_all(vec![ObjectKey::of_style(project, &name)]).await?) };
    let user = match styles::delete(&app.db, project, &name, destroy).await? {
        Deletion::Done => return Ok(StatusCode::NO_CONTENT),
        Deletion::NotFound => return Err(Problem::not_found("style")),
        Deletion::UsedByFile => "A file, which may be in the trash or still uploading,",
        Deletion::UsedByPreset => "A preset",
    };
    Err(Code::Conflict.because(format!("{user} has the style {name}. Change or remove that first.")))
}

// This struct only describes the parameter in the OpenAPI document.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InStyle {
    /// Gives URLs that are signed for this style alone. In a listing, a file that is not a finished private picture then has none.
    #[param(rename = "style")]
    _name: Option<String>,
}

/// Takes `style` and `url_ttl_seconds`, and returns what makes URLs as they ask.
pub async fn urls_as_asked(app: &App, caller: &Caller, query: &mut Query) -> Result<Urls> {
    let mut urls = query.urls(&app.urls)?;
    // An empty name is refused, or a template that lacks its value would hand out clean pictures.
    if let Some(name) = query.name("style")? {
        let name: StyleName = name.parse().map_err(|problem| Invalid::new("style", problem))?;
        require_rendering(app)?;
        let style = styles::find(&app.db, caller.project, &name).await?.ok_or_else(|| name.unknown())?;
        (urls.style, urls.style_limit) = (Some(style.name), Some(style.look.0.into()));
    }
    Ok(urls)
}

fn require_rendering(app: &App) -> Result<()> {
    let detail = "Styles need rendering, which this service's operator has turned off.";
    app.urls.render_signer.as_ref().map(drop).ok_or_else(|| Code::Conflict.because(detail))
}
