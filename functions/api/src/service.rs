//! The routes that need no credential.

use axum::{Json, extract::State, http::header::CONTENT_TYPE, response::IntoResponse};
use imgpress_db::schema::version;
use imgpress_http::{App, Result};
use serde_json::{Value, json};

/// Check that the service can use its database
#[utoipa::path(
    get, path = "/health", tag = "service",
    responses((status = 200, body = Value, description = "It can.", example = json!({"status": "ok"})), (status = 503)),
)]
pub async fn health(State(app): State<App>) -> Result<Json<Value>> {
    version::check(&app.db).await?;
    Ok(Json(json!({"status": "ok"})))
}

/// Get this document
#[utoipa::path(
    get, path = "/openapi.json", tag = "service",
    responses((status = 200, body = Value, description = "OpenAPI 3.1.")),
)]
pub async fn openapi() -> impl IntoResponse {
    // The committed copy, since it covers the upload function's routes too. A test holds it to the handlers.
    ([(CONTENT_TYPE, "application/json")], include_str!("../../../docs/openapi.json"))
}
