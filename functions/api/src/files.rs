//! Reading and changing one file.

use axum::{Json, extract::State};
use imgpress_db::files::{
    self,
    changes::{self, FileChanges},
};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, Id, Query, UrlLife, some_even_if_null},
    guard::{Access, FilesRead, FilesWrite, KeyOrToken},
};
use imgpress_model::{
    Invalid,
    caller::{Caller, OwnerFilter},
    file::{FileState, parse_lifetime},
    id::FileId,
    labels,
    object::Visibility,
    text::{self, as_form_text},
};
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
    /// Needs an API key.
    #[serde(default, deserialize_with = "some_even_if_null")]
    external_id: Option<Option<String>>,
    /// Needs an API key. The file goes to the trash this many seconds from now. Null keeps it for good.
    #[serde(default, deserialize_with = "some_even_if_null")]
    #[schema(value_type = Option<i32>, minimum = 10, maximum = 2_592_000)]
    expires_in: Option<Value>,
}

impl FilePatch {
    fn visibility(&self) -> std::result::Result<Option<Visibility>, Invalid> {
        let text = self.visibility.as_deref().filter(|text| !text.trim().is_empty());
        text.map(str::parse).transpose().map_err(|problem| Invalid::new("visibility", problem))
    }

    fn check_token(&self, caller: &Caller) -> Result<()> {
        let Some(fixed) = caller.token_fields() else { return Ok(()) };
        let forbidden = [
            ("external_id", self.external_id.is_some()),
            ("expires_in", self.expires_in.is_some()),
            ("folder", self.folder.is_some() && fixed.has("folder")),
            ("tags", self.tags.is_some() && fixed.has("tags")),
            ("classifier", self.classifier.is_some() && fixed.has("classifier")),
            ("metadata", self.metadata.is_some() && fixed.has("metadata")),
        ];
        match forbidden.into_iter().find(|(_, is_forbidden)| *is_forbidden) {
            Some((field, _)) => {
                Err(Code::Forbidden.because(format!("This token cannot change `{field}`.")).at(field))
            }
            None => Ok(()),
        }
    }

    fn into_changes(self) -> std::result::Result<FileChanges, Invalid> {
        let tags = |list: Value| {
            let mut tags = Vec::new();
            labels::add_tags(&mut tags, &as_form_text(&list)).map(|()| tags)
        };
        let external_id = |id: Option<String>| {
            id.filter(|id| !id.trim().is_empty())
                .map(|id| text::external_id(&id).map(str::to_owned))
                .transpose()
        };
        let lifetime = |seconds: Value| match seconds {
            Value::Null => Ok(None),
            _ => parse_lifetime(&as_form_text(&seconds))
                .map(Some)
                .map_err(|problem| Invalid::new("expires_in", problem)),
        };
        Ok(FileChanges {
            external_id: self.external_id.map(external_id).transpose()?,
            expires_in: self.expires_in.map(lifetime).transpose()?,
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

// This struct only describes the parameter in the OpenAPI document.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InState {
    /// Finds the file only if it is in this state. Without it, a file that is live or blocked is found.
    #[param(rename = "state", inline)]
    _state: Option<FileState>,
}

/// Get a file
#[utoipa::path(
    get, path = "/project/files/{file_id}", tag = "files", params(InState, UrlLife),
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
    let file = find_as_asked(&app, &access.caller, id, query).await?;
    Ok(Json(views::file_for(&access.caller, &urls, file).await?))
}

/// Rename, refile, keep, hide or publish a file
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
    let caller = &access.caller;
    patch.check_token(caller)?;
    let (urls, wanted, changes) = (query.urls(&app.urls)?, patch.visibility()?, patch.into_changes()?);
    query.finish()?;
    let has_moved = match wanted {
        Some(wanted) => visibility::change(&app, caller, id, wanted, &changes).await?,
        None => false,
    };
    if !has_moved {
        changes::update(&app.db, caller, id, changes)
            .await?
            .map_err(|refusal| Problem::refused(caller, refusal))?;
        app.syncer().try_sync(id.0).await;
    }
    Ok(Json(views::file_for(caller, &urls, find(&app, access.owners, id).await?).await?))
}

/// Takes `state`, and finishes the query.
pub async fn find_as_asked(app: &App, caller: &Caller, id: FileId, mut query: Query) -> Result<files::File> {
    let state: Option<FileState> = query.take("state")?;
    query.finish()?;
    let file = files::find_in_any_state(&app.db, caller.owner_filter(), id).await?;
    file.filter(|file| state.map_or(file.state != FileState::Trashed, |state| file.state == state))
        .ok_or_else(|| Problem::not_found("file"))
}

/// A file that is live or blocked.
pub async fn find(app: &App, owners: OwnerFilter, id: FileId) -> Result<files::File> {
    files::find(&app.db, owners, id).await?.ok_or_else(|| Problem::not_found("file"))
}
