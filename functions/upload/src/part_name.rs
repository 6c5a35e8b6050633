//! Reads the file name in the header of a multipart part, which each kind of client spells in its own way.

use axum::{extract::multipart::Field, http::header::CONTENT_DISPOSITION};
use percent_encoding::percent_decode_str;

/// Empty if the part has no file name.
pub fn of(part: &Field) -> String {
    let header =
        part.headers().get(CONTENT_DISPOSITION).map(|header| String::from_utf8_lossy(header.as_bytes()));
    let header = header.unwrap_or_default();
    extended_name(&header).unwrap_or_else(|| {
        // The parser gives no name unless it is UTF-8, and older clients send it in their system's code page.
        let name = part.file_name().or_else(|| unparsed_name(&header)).unwrap_or_default();
        // Browsers and curl write a quote as `%22`.
        percent_decoded(name).unwrap_or_else(|| name.replace("%22", "\""))
    })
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
