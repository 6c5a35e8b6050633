//! A project's own presets.

use axum::{Json, extract::State, http::StatusCode};
use imgpress_db::tenants::presets::{self, Refusal};
use imgpress_http::{
    App, Code, Problem, Result,
    extract::{Body, Id, Paging, Query},
    guard::{Access, FilesWrite, KeyOrAnyToken},
};
use imgpress_model::{
    Invalid,
    page::Page,
    preset::{MAX_PRESETS, PresetName, PresetOptions},
};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::project::Admin;

/// An option that the preset leaves to the upload or to the default is null.
#[derive(Serialize, ToSchema)]
#[schema(as = ProjectPreset)]
pub struct Preset {
    name: PresetName,
    #[serde(flatten)]
    options: PresetOptions,
}

impl From<presets::Preset> for Preset {
    fn from(presets::Preset { name, options }: presets::Preset) -> Self {
        Self { name, options }
    }
}

/// Create or replace a preset
///
/// A change applies only to later uploads. A project can have 100.
#[utoipa::path(
    put, path = "/project/presets/{preset}", tag = "project", security(("api_key" = ["project:admin"])),
    request_body = PresetOptions, responses((status = 200, body = Preset, description = "The preset."), (status = 409)),
)]
pub async fn put_preset(
    State(app): State<App>,
    admin: Admin,
    Id(name): Id<String>,
    query: Query,
    Body(body): Body<Map<String, Value>>,
) -> Result<Json<Preset>> {
    query.finish()?;
    let name = not_built_in(name.parse().map_err(|problem| Invalid::new("name", problem))?)?;
    let preset = presets::put(&app.db, admin.caller.project, &name, &PresetOptions::read(&body)?).await?;
    match preset {
        Ok(preset) => Ok(Json(preset.into())),
        Err(Refusal::UnknownStyle(style)) => Err(style.unknown().into()),
        Err(Refusal::NoRoom) => Err(Code::Conflict
            .because(format!("The project has the limit of {MAX_PRESETS} presets. Delete one first."))),
    }
}

/// List the project's presets
#[utoipa::path(
    get, path = "/project/presets", tag = "project", security(("api_key" = ["project:admin"])), params(Paging),
    responses((status = 200, body = Page<Preset>, description = "Newest first, without the built-in ones.")),
)]
pub async fn list_presets(State(app): State<App>, admin: Admin, query: Query) -> Result<Json<Page<Preset>>> {
    Ok(Json(presets::list(&app.db, admin.caller.project, query.page()?).await?.map(Preset::from)))
}

/// Get one of the project's presets
#[utoipa::path(
    get, path = "/project/presets/{preset}", tag = "project", security(("api_key" = ["project:admin"])),
    responses((status = 200, body = Preset, description = "The preset.")),
)]
pub async fn get_preset(
    State(app): State<App>,
    admin: Admin,
    Id(name): Id<PresetName>,
    query: Query,
) -> Result<Json<Preset>> {
    query.finish()?;
    let preset = presets::find(&app.db, admin.caller.project, &name).await?;
    Ok(Json(preset.ok_or_else(|| Problem::not_found("preset"))?.into()))
}

/// Get the options that a preset gives an upload
///
/// Whoever may upload with a preset may read this, and so send no more pixels than it needs. It works for the built-in ones too.
#[utoipa::path(
    get, path = "/project/presets/{preset}/options", tag = "uploads",
    security(("api_key" = ["files:write"]), ("token" = ["files:write"])),
    responses((status = 200, body = PresetOptions, description = "Its upload fields.")),
)]
pub async fn get_preset_options(
    State(app): State<App>,
    Access { caller, .. }: Access<FilesWrite, KeyOrAnyToken>,
    Id(name): Id<PresetName>,
    query: Query,
) -> Result<Json<PresetOptions>> {
    query.finish()?;
    if !caller.may_upload(Some(&name)) {
        return Err(Code::Forbidden.because(format!("This token cannot upload with the preset {name}.")));
    }
    if let Some(built_in) = name.built_in() {
        return Ok(Json(built_in.into()));
    }
    let preset = presets::find(&app.db, caller.project, &name).await?;
    Ok(Json(preset.ok_or_else(|| Problem::not_found("preset"))?.options))
}

/// Delete a preset
///
/// Uploads that name it are refused from now on. Those that were already accepted or started are not affected.
#[utoipa::path(
    delete, path = "/project/presets/{preset}", tag = "project", security(("api_key" = ["project:admin"])),
    responses((status = 204, description = "Deleted."), (status = 409)),
)]
pub async fn delete_preset(
    State(app): State<App>,
    admin: Admin,
    Id(name): Id<PresetName>,
    query: Query,
) -> Result<StatusCode> {
    query.finish()?;
    let existed = presets::delete(&app.db, admin.caller.project, &not_built_in(name)?).await?;
    if existed { Ok(StatusCode::NO_CONTENT) } else { Err(Problem::not_found("preset")) }
}

fn not_built_in(name: PresetName) -> Result<PresetName> {
    match name.built_in() {
        Some(_) => Err(Code::Conflict
            .because(format!("The preset {name} is built in, and cannot be changed."))
            .at("name")),
        None => Ok(name),
    }
}
