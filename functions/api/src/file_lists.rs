//! The listings of files.

use std::collections::BTreeSet;

use axum::{Json, extract::State};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use imgpress_db::files::listing::{self, Filter};
use imgpress_http::{
    App, Result,
    extract::{Paging, Query, UrlLife},
    guard::{self, Access, FilesRead, KeyOrToken, UserAccess},
};
use imgpress_model::{
    Invalid,
    file::States,
    id::FileId,
    labels,
    object::{ObjectKey, Visibility},
    page::{DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE, Page},
};
use imgpress_views::{self as views, File};
use utoipa::IntoParams;

use crate::styles::{self, InStyle};

// This struct only describes the parameters in the OpenAPI document.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code)]
pub struct Filters {
    /// The default is `live`. `any` needs `id`, `url`, or an API key's `external_id`, on `/project/files`.
    #[param(inline)]
    state: Option<States>,
    external_id: Option<String>,
    /// In hexadecimal.
    sha256: Option<String>,
    tag: Option<String>,
    classifier: Option<String>,
    #[param(inline)]
    visibility: Option<Visibility>,
    created_after: Option<DateTime<Utc>>,
    created_before: Option<DateTime<Utc>>,
}

/// List a user's files
///
/// Their spaces' files included. A space token sees its space's alone.
#[utoipa::path(
    get, path = "/project/users/{user_id}/files", tag = "files",
    params(
        ("folder" = Option<String>, Query, description = "Exactly this folder, without those inside it."),
        ("space_id" = Option<uuid::Uuid>, Query),
        Filters,
        InStyle,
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
    let folder = labels::folder(&query.text("folder")?)?;
    let filter = Filter { folder, ..read_filters(&mut query, States::Live)? };
    if filter.state.is_none() {
        return Err(too_wide().into());
    }
    let subject = guard::resolve_space(&app, access.subject, query.take("space_id")?).await?;
    let urls = styles::urls_as_asked(&app, &access.caller, &mut query).await?;
    let page = listing::list(&app.db, subject.owner_filter(), &filter, query.page()?).await?;
    Ok(Json(page.try_map(|file| views::file_for(&access.caller, &urls, file)).await?))
}

/// List or look up any files
///
/// Those of the token's user or space, or of the API key's whole project. A file that is named but not found is left out.
#[utoipa::path(
    get, path = "/project/files", tag = "files",
    params(
        ("id" = Option<Vec<uuid::Uuid>>, Query, max_items = 200, description = "Repeat it, or use commas. With it, `limit` is 200 by default."),
        ("url" = Option<String>, Query, description = "A file's `url` or `render_url`, or a variant's `url`. It finds a file in any state."),
        Filters,
        InStyle,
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
    let ids = parse_ids(&query.all("id"))?;
    let urls = styles::urls_as_asked(&app, &access.caller, &mut query).await?;
    let keys = query.name("url")?.map(|url| Vec::from_iter(ObjectKey::of_file_at(url.trim())));
    let page_size = if ids.is_some() { MAX_PAGE_SIZE } else { DEFAULT_PAGE_SIZE };
    let states = if keys.is_some() { States::Any } else { States::Live };
    let filter = Filter { ids, keys, ..read_filters(&mut query, states)? };
    if !filter.has_index(access.owners) {
        return Err(too_wide().into());
    }
    let page = listing::list(&app.db, access.owners, &filter, query.page_of(page_size)?).await?;
    Ok(Json(page.try_map(|file| views::file_for(&access.caller, &urls, file)).await?))
}

fn too_wide() -> Invalid {
    Invalid::new(
        "state",
        "can be `any` only on /project/files, with `id`, `url`, or an API key's `external_id`",
    )
}

fn read_filters(query: &mut Query, default_states: States) -> Result<Filter> {
    Ok(Filter {
        state: query.take("state")?.unwrap_or(default_states).only(),
        external_id: query.name("external_id")?,
        sha256: query.name("sha256")?.map(|text| parse_sha256(text.trim())).transpose()?,
        tag: labels::tag("tag", &query.text("tag")?)?,
        classifier: labels::classifier(&query.text("classifier")?)?,
        visibility: query.take("visibility")?,
        created_after: query.take_with("created_after", parse_time)?,
        created_before: query.take_with("created_before", parse_time)?,
        ..Filter::default()
    })
}

/// An empty one is no file's.
fn parse_sha256(text: &str) -> std::result::Result<Vec<u8>, Invalid> {
    let bytes = hex::decode(text).ok().filter(|bytes| matches!(bytes.len(), 0 | 32));
    bytes.ok_or_else(|| Invalid::new("sha256", "must be 64 hexadecimal digits"))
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
