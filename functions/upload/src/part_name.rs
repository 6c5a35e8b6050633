//! Reads the file name in the header of a multipart part, which each kind of client spells in its own way.

use axum::{extract::multipart::Field, http::header::CONTENT_DISPOSITION};
use percent_encoding::percent_decode_str;

/// Both are empty if the part has no file name.
pub struct PartName {
    pub decoded: String,
    /// With only quotes decoded, and empty if it is not UTF-8. The stored fingerprints of idempotent requests hold this
    /// form, so a retry must give it too.
    pub as_sent: String,
}

impl PartName {
    pub fn of(part: &Field) -> Self {
        let header =
            part.headers().get(CONTENT_DISPOSITION).map(|header| String::from_utf8_lossy(header.as_bytes()));
        let header = header.unwrap_or_default();
        if let Some(name) = extended_name(&header) {
            return Self { as_sent: name.clone(), decoded: name };
        }
        // Browsers and curl write a quote as `%22`.
        let with_quotes = |name: &str| name.replace("%22", "\"");
        // The parser gives no name unless it is UTF-8, and older clients send it in their system's code page.
        let name = part.file_name().or_else(|| unparsed_name(&header)).unwrap_or_default();
        Self {
            decoded: percent_decoded(name).unwrap_or_else(|| with_quotes(name)),
            as_sent: with_quotes(part.file_name().unwrap_or_default()),
        }
    }
}

/// .NET puts a name that is not ASCII in `filename*`.
fn extended_name(header: &str) -> Option<String> {
    header.split(';').find_map(|parameter| {
        let (label, name) = parameter.trim().split_once("''")?;
        label
            .eq_ignore_ascii_case("filename*=utf-8")
            .then(|| percent_decode_str(name).decode_utf8_lossy().into())
    })
}

fn unparsed_name(header: &str) -> Option<&str> {
    let (_, value) = header.split_once("filename=")?;
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split(';').next(),
    }
}

/// React Native encodes the whole name. `None` if the result is not text, as with `50%de.jpg`, which was never encoded.
fn percent_decoded(name: &str) -> Option<String> {
    let decoded = percent_decode_str(name).decode_utf8().ok()?;
    (!decoded.contains(char::is_control)).then(|| decoded.into_owned())
}
