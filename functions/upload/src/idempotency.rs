use axum::{extract::FromRequestParts, http::request::Parts};
use base64::{Engine, prelude::BASE64_STANDARD};
use imgpress_db::files::intake::Idempotency;
use imgpress_http::{Problem, Result};
use imgpress_model::{
    caller::{Caller, Subject},
    id::FileId,
    secret::sha256,
    text,
    upload::{CopyRequest, UploadFields},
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
    Bytes { size: i64, sha256: &'a [u8] },
    Announced { size: i64 },
}

impl IdempotencyKey {
    pub fn for_upload(
        &self,
        caller: &Caller,
        owner: Subject,
        filename: &str,
        fields: &UploadFields,
        compress: bool,
        content: Content,
    ) -> Option<Idempotency> {
        let key = self.key.clone()?;
        let (size, bytes) = match content {
            Content::Bytes { size, sha256 } => (size, Some(sha256)),
            Content::Announced { size } => (size, None),
        };
        let fingerprint = fingerprint(Some(filename), fields, json!({"sha256": bytes, "compress": compress}));
        // The name is hashed because the key outlives its file.
        let request = json!({"filename": hash(filename), "size": size, "fingerprint": fingerprint});
        Some(Idempotency {
            subject: owner.id(),
            is_from_token: caller.key_id().is_none(),
            key,
            request,
            copied_from: None,
        })
    }

    /// `subject` is the id of the owner or, once the original has been deleted, the original's.
    pub fn for_copy(
        &self,
        caller: &Caller,
        subject: Uuid,
        original: FileId,
        copy: &CopyRequest,
    ) -> Option<Idempotency> {
        let fingerprint = fingerprint(copy.filename.as_deref(), &copy.fields, json!({"copy_of": original}));
        let request = json!({"fingerprint": fingerprint});
        Some(Idempotency {
            subject,
            is_from_token: caller.key_id().is_none(),
            key: self.key.clone()?,
            request,
            copied_from: Some(original),
        })
    }
}

/// It is made from the parsed fields, so a retry may order them differently or use another multipart boundary. A preset
/// counts by its name, so a retry still matches after the preset has changed.
fn fingerprint(filename: Option<&str>, fields: &UploadFields, content: Value) -> String {
    hash(&json!([filename, fields.as_given(), content]).to_string())
}

fn hash(text: &str) -> String {
    BASE64_STANDARD.encode(sha256(text))
}
