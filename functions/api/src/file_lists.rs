//! The listings of files.

use std::collections::BTreeSet;

use axum::{Json, extract::State};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use imgpress_db::files::{self, Filter, Lookup};
use imgpress_http::{
    App, Result,
    extract::{Paging, Query, UrlLife},
    guard::{self, Access, FilesRead, KeyOrToken, UserAccess},
};
use imgpress_model::{
    Invalid,
    id::FileId,
    labels,
    object::ObjectKey,
    page::{MAX_PAGE_SIZE, Page},
};
use imgpress_views::{self as views, File};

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
        UrlLife,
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
    let urls = query.urls(&app.urls)?;
    let page = files::list(&app.db, subject.owner_filter(), &filter, query.page()?).await?;
    Ok(Json(page.try_map(|file| views::file_for(&access.caller, &urls, file)).await?))
}

/// List or look up any files
///
/// Those of the token's user or space, or of the API key's whole project. A file that is named but not found is left out.
#[utoipa::path(
    get, path = "/project/files", tag = "files",
    params(
        ("id" = Option<Vec<uuid::Uuid>>, Query, max_items = 200, description = "Repeat it, or use commas. With it, `limit` is 200 by default."),
        ("url" = Option<String>, Query, description = "A file's `url` or `render_url`, or a variant's `url`."),
        ("created_after" = Option<DateTime<Utc>>, Query),
        UrlLife,
        Paging,
    ),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 200, body = Page<File>, description = "Newest first.")),
)]
pub async fn list_project_files(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    mut query: Query,
) -> Result<Json<Page<File>>> {
    // An empty `id` or `url` names no file. If it were ignored, a page with no pictures would be given everyone's.
    let (ids, urls) = (parse_ids(&query.all("id"))?, query.urls(&app.urls)?);
    let keys = match &query.all("url")[..] {
        [] => None,
        [url] => Some(Vec::from_iter(ObjectKey::of_file_at(url))),
        _ => return Err(Invalid::new("url", "is given twice; send it once").into()),
    };
    let created_after = query.take_with("created_after", parse_time)?;
    let page = if ids.is_none() && keys.is_none() {
        files::list(&app.db, access.owners, &Filter { created_after, ..Filter::default() }, query.page()?)
            .await?
    } else {
        let lookup = Lookup { ids, keys, created_after };
        files::look_up(&app.db, access.owners, &lookup, query.page_of(MAX_PAGE_SIZE)?).await?
    };
    Ok(Json(page.try_map(|file| views::file_for(&access.caller, &urls, file)).await?))
}

fn parse_ids(lists: &[String]) -> std::result::Result<Option<Vec<FileId>>, Invalid> {
    let texts = lists.iter().flat_map(|list| list.split(',')).filter(|text| !text.trim().is_empty());
    let ids: BTreeSet<FileId> = texts
        .map(str::parse)
        .collect::<std::result::Result<_, _>>()
        .map_err(|problem| Invalid::new("id", problem))?;
    if ids.len() > MAX_PAGE_SIZE as usize {
        return Err(Invalid::new("id", format!("names {} files; the limit is {MAX_PAGE_SIZE}", ids.len())));
    }
    Ok((!lists.is_empty()).then(|| ids.into_iter().collect()))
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
