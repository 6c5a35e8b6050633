use axum::extract::{FromRequest, Request};
use imgpress_model::{Invalid, text};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

use crate::{Code, Problem, Result};

pub const MAX_JSON_BYTES: usize = 64 * 1024;

/// A JSON object, whatever the declared type: `curl -d` declares a form. No body at all is `{}`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let invalid = |detail: String| Code::InvalidRequest.because(detail);
        let bytes = axum::body::to_bytes(request.into_body(), MAX_JSON_BYTES).await.map_err(|_| {
            invalid(format!("The body is cut short, or over the limit of {MAX_JSON_BYTES} bytes."))
        })?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let fields: serde_json::Map<String, Value> =
            serde_json::from_slice(if json.is_empty() { b"{}" } else { json })
                .map_err(|error| invalid(format!("The body must be a JSON object: {error}.")))?;
        if let Some((field, _)) = fields.iter().find(|(_, value)| text::contains_nul(value)) {
            return Err(Invalid::new(field, "must not contain the NUL character").into());
        }
        serde_path_to_error::deserialize(Value::Object(fields))
            .map(Self)
            .map_err(|error| name_field(&error).into())
    }
}

fn name_field(error: &serde_path_to_error::Error<serde_json::Error>) -> Invalid {
    let message = error.inner().to_string();
    match error.path().iter().next() {
        Some(field) if message.starts_with("must ") => Invalid::new(&field.to_string(), message),
        Some(field) => Invalid::new(&field.to_string(), format!("is not valid: {message}")),
        // The only error about the object as a whole: "missing field `name`".
        None => Invalid::missing(message.split('`').nth(1).unwrap_or_default()),
    }
}

/// Reads a field that is present as `Some`, even if it is null. In a PATCH, null clears a value, while leaving the field
/// out changes nothing. Use it with `#[serde(default)]`.
pub fn some_even_if_null<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    value: D,
) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}
