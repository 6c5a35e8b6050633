//! Reads a multipart upload.

use axum::{
    extract::multipart::{Multipart, MultipartError, MultipartRejection},
    http::StatusCode,
};
use bytes::Bytes;
use imgpress_http::{Code, Problem};
use imgpress_model::{
    Invalid, labels,
    plan::MAX_MULTIPART_BYTES,
    upload::{Compression, Filing, Naming, UploadFields},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::part_name;

/// All that a Lambda event can hold.
pub const MAX_BODY_BYTES: usize = 6 << 20;

// The next two structs only describe the forms in the OpenAPI document.

#[derive(Serialize, ToSchema)]
pub struct ImageForm {
    /// JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP. The bytes decide the type.
    #[schema(format = Binary)]
    image: String,
    #[serde(flatten)]
    compression: Compression,
    #[serde(flatten)]
    naming: Naming,
    #[serde(flatten)]
    filing: Filing,
}

#[derive(Serialize, ToSchema)]
pub struct FileForm {
    #[schema(format = Binary)]
    file: String,
    #[serde(flatten)]
    naming: Naming,
    #[serde(flatten)]
    filing: Filing,
}

pub struct Form {
    pub filename: String,
    pub bytes: Bytes,
    pub fields: UploadFields,
}

pub enum FormError {
    /// Which answer this gets depends on the plan.
    TooLarge,
    Invalid(Problem),
}

impl From<Invalid> for FormError {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid.into())
    }
}

impl From<MultipartError> for FormError {
    fn from(error: MultipartError) -> Self {
        if error.status() == StatusCode::PAYLOAD_TOO_LARGE {
            return Self::TooLarge;
        }
        Self::Invalid(
            Code::InvalidRequest.because(format!("The multipart body is malformed: {}.", error.body_text())),
        )
    }
}

pub async fn read(body: Result<Multipart, MultipartRejection>, file_field: &str) -> Result<Form, FormError> {
    let mut body = body.map_err(|_| {
        Invalid::new(
            file_field,
            format!("must be sent as multipart/form-data, as by curl -F {file_field}=@photo.jpg"),
        )
    })?;
    let (mut file, mut naming, mut fields) = (None, Naming::default(), UploadFields::default());
    while let Some(part) = body.next_field().await? {
        let name = part.name().unwrap_or_default().to_owned();
        if !name.trim().eq_ignore_ascii_case(file_field) {
            let text = part.text().await?;
            if !naming.try_set(&name.trim().to_ascii_lowercase(), &text)? {
                fields.set(&name, &text)?;
            }
            continue;
        }
        let in_header = part_name::of(&part);
        let bytes = part.bytes().await?;
        if bytes.len() > MAX_MULTIPART_BYTES {
            return Err(FormError::TooLarge);
        }
        // A browser sends a file input that was left empty as a part with no file name and no bytes.
        if (!in_header.is_empty() || !bytes.is_empty()) && file.replace((in_header, bytes)).is_some() {
            return Err(Invalid::new(file_field, "is given twice; upload one file in each request").into());
        }
    }
    let (in_header, bytes) = file.ok_or_else(|| Invalid::missing(file_field))?;
    let filename = match naming.filename.flatten() {
        Some(exact) => exact,
        None => labels::filename(&in_header)?.unwrap_or_else(|| file_field.to_owned()),
    };
    Ok(Form { filename, bytes, fields })
}
