//! Redirects to a file's bytes.

use axum::{
    extract::State,
    http::{StatusCode, header::LOCATION},
    response::IntoResponse,
};
use imgpress_aws::Urls;
use imgpress_db::files::File;
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Id, Query, UrlLife},
    guard::{Access, FilesRead, KeyOrToken},
};
use imgpress_model::{
    caller::Caller,
    file::FileState,
    id::FileId,
    object::{ObjectKey, SOURCE},
};
use imgpress_views as views;
use utoipa::IntoParams;

use crate::files::{self, InState};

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
/// They are the original's until the file's job is done, and for good if it fails. Those of a blocked or deleted file also
/// need an API key with `files:moderate`.
#[utoipa::path(
    get, path = "/project/files/{file_id}/content", tag = "files", params(VariantName, InState, UrlLife),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 302, description = "They are at `Location`.", headers(("Location" = String)))),
)]
pub async fn get_content(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<FileId>,
    query: Query,
) -> Result<impl IntoResponse> {
    let link = match find(&app, &access.caller, id, query).await? {
        (urls, file, None) => views::content_link(&urls, &file).await?,
        (urls, _, Some(variant)) => urls.link(&variant, None).await?,
    };
    Ok((StatusCode::FOUND, [(LOCATION, link.url)]))
}

/// Get the type and the length of a file's bytes
#[utoipa::path(
    head, path = "/project/files/{file_id}/content", tag = "files", params(VariantName, InState, UrlLife),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 302, description = "A HEAD of `Location` gives them.", headers(("Location" = String)))),
)]
pub async fn head_content(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<FileId>,
    query: Query,
) -> Result<impl IntoResponse> {
    let (urls, file, variant) = find(&app, &access.caller, id, query).await?;
    Ok((
        StatusCode::FOUND,
        [(LOCATION, urls.link_for_head(variant.as_ref().unwrap_or(file.content_key())).await?)],
    ))
}

/// What signs the file's links, the file, and the key of the variant that the query names, if it names one.
async fn find(
    app: &App,
    caller: &Caller,
    id: FileId,
    mut query: Query,
) -> Result<(Urls, File, Option<ObjectKey>)> {
    let (urls, variant) = (query.urls(&app.urls)?, query.text("variant")?.to_ascii_lowercase());
    let file = files::find_as_asked(app, caller, id, query).await?;
    let Some(urls) = views::urls_of(caller, &urls, &file).await? else {
        return Err(match file.state {
            FileState::Blocked => Problem::blocked(caller),
            _ => Code::Forbidden.because("Seeing a deleted file needs an API key with files:moderate."),
        });
    };
    if variant.is_empty() {
        return Ok((urls.into_owned(), file, None));
    }
    let key = file.result().and_then(|result| match variant.as_str() {
        SOURCE => file.source_key.clone(),
        name => result.variants.contains_key(name).then(|| file.object_key.variant(name)),
    });
    let detail = "The file has no such variant. Variants appear when its job is done.";
    Ok((urls.into_owned(), file, Some(key.ok_or_else(|| Code::NotFound.because(detail).at("variant"))?)))
}
