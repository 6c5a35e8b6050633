//! Accepts multipart uploads, direct uploads and copies. It reads a file's first bytes for its type, and never decodes one.

mod admission;
mod complete;
mod copy;
mod direct;
mod form;
mod idempotency;
mod multipart;
mod part_name;
mod rules;

use axum::extract::DefaultBodyLimit;
pub use form::MAX_BODY_BYTES;
use imgpress_http::{App, openapi::by_id_and_external_id};
use utoipa_axum::{router::OpenApiRouter, routes};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(by_id_and_external_id(routes!(multipart::upload_image)))
        .merge(by_id_and_external_id(routes!(multipart::upload_file)))
        .merge(by_id_and_external_id(routes!(direct::start_upload)))
        .routes(routes!(direct::abandon_upload))
        .routes(routes!(complete::complete_upload))
        .routes(routes!(copy::copy_file))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}
