//! A file's name and its labels: folder, tags, classifier and metadata.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Invalid, text};

pub const MAX_FOLDER_BYTES: usize = 1024;
pub const MAX_TAGS: usize = 50;
pub const MAX_TAG_BYTES: usize = 128;
pub const MAX_METADATA_BYTES: usize = 16 * 1024;

pub type Metadata = Map<String, Value>;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Labels {
    pub folder: Option<String>,
    pub tags: Vec<String>,
    pub classifier: Option<String>,
    pub metadata: Metadata,
}

/// The last part of a path, since some clients send the whole of it.
pub fn filename(path: &str) -> Result<Option<String>, Invalid> {
    // A file system's 255 characters can take four bytes each.
    text::line("filename", path.rsplit(['/', '\\']).next().unwrap_or_default(), 4 * text::MAX_NAME_BYTES)
}

/// `" /trips// 2024 /"` is `trips/2024`.
pub fn folder(path: &str) -> Result<Option<String>, Invalid> {
    let parts: Vec<&str> = path.split(['/', '\\']).map(str::trim).filter(|part| !part.is_empty()).collect();
    text::line("folder", &parts.join("/"), MAX_FOLDER_BYTES)
}

pub fn classifier(label: &str) -> Result<Option<String>, Invalid> {
    text::line("classifier", label, text::MAX_NAME_BYTES)
}

pub fn tag(field: &str, tag: &str) -> Result<Option<String>, Invalid> {
    text::line(field, tag.trim_matches(|c: char| c == '/' || c.is_whitespace()), MAX_TAG_BYTES)
}

/// Adds the tags in `list`, which is separated by commas or is a JSON array.
pub fn add_tags(tags: &mut Vec<String>, list: &str) -> Result<(), Invalid> {
    let list = match serde_json::from_str::<Vec<Value>>(list) {
        Ok(items) if items.iter().any(|item| item.is_array() || item.is_object()) => {
            return Err(Invalid::new("tags", "must be a list of words"));
        }
        Ok(items) => items.iter().map(text::as_form_text).collect::<Vec<_>>().join(","),
        Err(_) => list.to_owned(),
    };
    for text in list.split(',') {
        tags.extend(tag("tags", text)?.filter(|tag| !tags.contains(tag)));
        if tags.len() > MAX_TAGS {
            return Err(Invalid::new("tags", format!("holds more than the limit of {MAX_TAGS}")));
        }
    }
    Ok(())
}

pub fn metadata(json: &str) -> Result<Metadata, Invalid> {
    let invalid = |problem: String| Err(Invalid::new("metadata", problem));
    if json.len() > MAX_METADATA_BYTES {
        return invalid(format!("is {} bytes long; the limit is {MAX_METADATA_BYTES}", json.len()));
    }
    match serde_json::from_str(json) {
        Ok(value) if text::contains_nul(&value) => invalid("must not contain the NUL character".into()),
        Ok(value) if stored_length(&value) > MAX_METADATA_BYTES => invalid(format!(
            "is {} bytes long with its numbers written out in full; the limit is {MAX_METADATA_BYTES}",
            stored_length(&value)
        )),
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Metadata::new()),
        Ok(_) => invalid(r#"must be a JSON object, such as {"album": "summer"}"#.into()),
        Err(_) if json.trim().is_empty() => Ok(Metadata::new()),
        Err(error) => invalid(format!("is not valid JSON: {error}")),
    }
}

/// The length of compact JSON with no exponents. Postgres writes `1e308` as all of its 309 digits.
fn stored_length(json: &Value) -> usize {
    json.to_string().len() + digits_behind_exponents(json)
}

fn digits_behind_exponents(json: &Value) -> usize {
    match json {
        Value::Number(number) if number.is_f64() => {
            let in_full = number.as_f64().unwrap_or_default().to_string();
            in_full.len().saturating_sub(number.to_string().len())
        }
        Value::Array(items) => items.iter().map(digits_behind_exponents).sum(),
        Value::Object(fields) => fields.values().map(digits_behind_exponents).sum(),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_the_same_however_they_are_listed() {
        for list in ["beach,Sun set", " beach , /Sun set/,,beach", r#"["beach", "Sun set", ""]"#] {
            let mut tags = Vec::new();
            add_tags(&mut tags, list).unwrap();
            assert_eq!(tags, ["beach", "Sun set"], "{list}");
        }
    }

    #[test]
    fn stray_spaces_and_slashes_never_change_a_folder() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let parts: Vec<_> =
                (0..random.usize(1..5)).map(|_| random.choice(["a", "b c", "ü"]).unwrap()).collect();
            let mut gap = || random.choice(["/", " / ", "//", "/ /", "\\"]).unwrap();
            let typed = parts.iter().fold(gap().to_owned(), |path, part| path + part + gap());
            assert_eq!(folder(&typed).unwrap(), Some(parts.join("/")), "{typed:?}");
        }
        assert_eq!(folder(" / ").unwrap(), None);
    }
}
