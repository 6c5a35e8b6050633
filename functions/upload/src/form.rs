//! Reads a multipart upload.

use axum::{
    extract::multipart::{Field, Multipart, MultipartError, MultipartRejection},
    http::{StatusCode, header::CONTENT_DISPOSITION},
};
use bytes::Bytes;
use imgpress_http::{Code, Problem};
use imgpress_model::{
    Invalid, labels,
    plan::MAX_MULTIPART_BYTES,
    upload::{Compression, Filing, UploadFields},
};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use utoipa::ToSchema;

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
    filing: Filing,
}

#[derive(Serialize, ToSchema)]
pub struct FileForm {
    #[schema(format = Binary)]
    file: String,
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
    let (mut file, mut fields) = (None, UploadFields::default());
    while let Some(part) = body.next_field().await? {
        let name = part.name().unwrap_or_default().to_owned();
        let filename = filename_of(&part).filter(|filename| !filename.is_empty());
        if !name.trim().eq_ignore_ascii_case(file_field) {
            fields.set(&name, &part.text().await?)?;
            continue;
        }
        let bytes = part.bytes().await?;
        if bytes.len() > MAX_MULTIPART_BYTES {
            return Err(FormError::TooLarge);
        }
        // A browser sends a file input that was left empty as a part with no file name and no bytes.
        if (filename.is_some() || !bytes.is_empty()) && file.replace((filename, bytes)).is_some() {
            return Err(Invalid::new(file_field, "is given twice; upload one file in each request").into());
        }
    }
    let (filename, bytes) = file.ok_or_else(|| Invalid::missing(file_field))?;
    let filename = labels::filename(&filename.unwrap_or_default())?.unwrap_or_else(|| file_field.to_owned());
    Ok(Form { filename, bytes, fields })
}

/// .NET puts a name that is not ASCII in `filename*`, and browsers and curl write a quote as `%22`.
fn filename_of(part: &Field) -> Option<String> {
    let disposition = String::from_utf8_lossy(part.headers().get(CONTENT_DISPOSITION)?.as_bytes());
    let extended = disposition.split(';').find_map(|parameter| {
        let (label, name) = parameter.trim().split_once("''")?;
        label
            .eq_ignore_ascii_case("filename*=utf-8")
            .then(|| percent_decode_str(name).decode_utf8_lossy().into())
    });
    extended.or_else(|| part.file_name().map(|name| name.replace("%22", "\"")))
}
