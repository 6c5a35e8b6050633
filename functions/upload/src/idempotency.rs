use axum::{extract::FromRequestParts, http::request::Parts};
use imgpress_db::files::intake::Idempotency;
use imgpress_http::{Problem, Result};
use imgpress_model::{
    caller::Subject,
    id::FileId,
    secret::sha256,
    text,
    upload::{CopyRequest, UploadFields, UploadRequest},
};
use serde_json::{Value, json};
use utoipa::IntoParams;
use uuid::Uuid;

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
    /// multipart boundary. A project's preset counts by its name, so a retry still matches after the preset has changed.
    pub fn for_request(
        &self,
        owner: Subject,
        filename: &str,
        fields: &UploadFields,
        compress: bool,
        content: Content,
    ) -> Result<Option<Idempotency>> {
        let content = || match content {
            Content::Bytes(bytes) => json!({"sha256": sha256(bytes)}),
            Content::Announced { size } => json!({"size": size}),
        };
        if compress && fields.project_preset().is_some() {
            return Ok(self.with_fingerprint(owner.id(), || json!([filename, fields.as_given(), content()])));
        }
        let UploadRequest { visibility, labels, work, .. } = fields.finish(compress)?;
        Ok(self.with_fingerprint(owner.id(), || json!([filename, visibility, labels, work, content()])))
    }

    /// `subject` is the id of the owner or, once the original has been deleted, the original's.
    pub fn for_copy(&self, subject: Uuid, original: FileId, copy: &CopyRequest) -> Option<Idempotency> {
        let request = || json!([copy.filename, copy.fields.as_given(), {"copy_of": original}]);
        Some(Idempotency { copied_from: Some(original), ..self.with_fingerprint(subject, request)? })
    }

    fn with_fingerprint(&self, subject: Uuid, request: impl FnOnce() -> Value) -> Option<Idempotency> {
        let key = self.key.clone()?;
        Some(Idempotency { subject, key, fingerprint: sha256(request().to_string()), copied_from: None })
    }
}
