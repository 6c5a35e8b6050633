use axum::{extract::FromRequestParts, http::request::Parts};
use imgpress_db::intake::Idempotency;
use imgpress_http::{Problem, Result};
use imgpress_model::{caller::Subject, secret::sha256, text, upload::UploadRequest};
use serde_json::json;
use utoipa::IntoParams;

const HEADER: &str = "Idempotency-Key";

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
pub struct IdempotencyKey {
    /// Makes a retry give the same ids, charged once. Lasts 7 days.
    #[param(rename = "Idempotency-Key", max_length = 255, nullable = false)]
    key: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let key = parts.headers.get(HEADER).map(|value| String::from_utf8_lossy(value.as_bytes()));
        Ok(Self { key: text::optional_name(HEADER, key.as_deref())? })
    }
}

/// What tells one file from another in a request.
pub enum Content<'a> {
    Bytes(&'a [u8]),
    Announced { size: i64 },
}

impl IdempotencyKey {
    /// The fingerprint is made from the parsed request, so a retry may order its fields differently or use another
    /// multipart boundary.
    pub fn for_request(
        self,
        owner: Subject,
        filename: &str,
        request: &UploadRequest,
        content: Content,
    ) -> Option<Idempotency> {
        let key = self.key?;
        let content = match content {
            Content::Bytes(bytes) => json!({"sha256": sha256(bytes)}),
            Content::Announced { size } => json!({"size": size}),
        };
        let UploadRequest { visibility, labels, work, .. } = request;
        let fingerprint = sha256(json!([filename, visibility, labels, work, content]).to_string());
        Some(Idempotency { subject: owner.id(), key, fingerprint })
    }
}
