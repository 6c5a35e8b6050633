//! The fields of an upload. Forms and JSON bodies are both read here, by the same rules, and the OpenAPI document is made
//! from the same declarations.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    Invalid,
    fields::{fields, once},
    id::SpaceId,
    job::Work,
    labels::{self, Labels},
    object::{SOURCE, Visibility},
    output::{OutputOptions, OutputSpec},
    text,
};

pub const MAX_VARIANTS: usize = 8;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UploadRequest {
    pub visibility: Visibility,
    pub space_id: Option<SpaceId>,
    pub labels: Labels,
    /// None stores the file as it is.
    pub work: Option<Work>,
}

fields! {
    pub struct Compression {
        ..output: OutputOptions,
        /// Up to 8 more outputs, which inherit nothing. Names match `[a-z0-9_-]{1,32}`; `source` is reserved.
        #[schema(value_type = Option<BTreeMap<String, OutputOptions>>)]
        pub variants: BTreeMap<String, OutputSpec> = once(parse_variants),
        /// Keeps the upload as the private variant `source`.
        pub keep_source: bool = once(parse_flag),
        /// Keeps the creator, the credit and the copyright notice in every output, and no other metadata.
        pub keep_copyright: bool = once(parse_flag),
    }
}

fields! {
    pub struct Filing {
        pub visibility: Visibility = once(str::parse),
        /// Stores the file in this space of the user's. A space token needs none.
        pub space_id: SpaceId = once(str::parse),
        #[schema(value_type = Option<String>, max_length = 1024, examples("trips/2026"))]
        pub folder: Option<String> = once(labels::folder),
        /// In a form, repeat the field or use commas.
        #[schema(max_items = 50)]
        pub tags: Vec<String> = add_tags,
        #[schema(value_type = Option<String>, max_length = 255)]
        pub classifier: Option<String> = once(labels::classifier),
        /// Up to 16 KiB of JSON.
        #[schema(value_type = Option<Object>)]
        pub metadata: labels::Metadata = once(labels::metadata),
    }
}

fields! {
    pub struct Naming {
        /// The file's exact name. It replaces the name in the part's header, which some clients alter.
        #[schema(value_type = Option<String>)]
        pub filename: Option<String> = once(labels::filename),
    }
}

fields! {
    // What a direct upload says of its file, whose bytes are not in the request.
    pub struct AnnouncedFile {
        #[schema(value_type = String)]
        pub filename: Option<String> = once(labels::filename),
        /// The file's exact length.
        #[schema(value_type = u64, maximum = 500_000_000)]
        pub size: i64 = once(parse_size),
        /// False stores any allowed file as it is.
        #[schema(default = true)]
        pub compress: bool = once(parse_flag),
    }
}

/// Collects the fields that every kind of upload has, in any order.
#[derive(Debug, Default)]
pub struct UploadFields {
    compression: Compression,
    filing: Filing,
    /// The first field given that asks for an output. It is named in the error if the file is not to be compressed.
    first_output_field: Option<String>,
}

impl UploadFields {
    pub fn set(&mut self, typed_name: &str, text: &str) -> Result<(), Invalid> {
        let name = field_name(typed_name);
        if self.compression.try_set(&name, text)? {
            let is_flag_turned_off = name.starts_with("keep_") && parse_flag(text) == Ok(false);
            if !text.trim().is_empty() && !is_flag_turned_off {
                self.first_output_field.get_or_insert(name);
            }
        } else if !self.filing.try_set(&name, text)? {
            let problem = "is not a field of this upload; check its spelling, or leave it out";
            return Err(Invalid::new(typed_name, problem));
        }
        Ok(())
    }

    pub fn finish(self, compress: bool) -> Result<UploadRequest, Invalid> {
        let Compression { output, variants, keep_source, keep_copyright } = self.compression;
        let work = if compress {
            let (mut main, mut variants) = (output.resolve()?, variants.unwrap_or_default());
            for spec in variants.values_mut().chain([&mut main]) {
                spec.keep_copyright = keep_copyright.unwrap_or(false);
            }
            Some(Work { main, variants, keep_source: keep_source.unwrap_or(false) })
        } else if let Some(field) = &self.first_output_field {
            return Err(Invalid::new(field, "has no effect on a file that is stored as it is; leave it out"));
        } else {
            None
        };
        let Filing { visibility, space_id, folder, tags, classifier, metadata } = self.filing;
        let labels = Labels {
            folder: folder.flatten(),
            tags: tags.unwrap_or_default(),
            classifier: classifier.flatten(),
            metadata: metadata.unwrap_or_default(),
        };
        Ok(UploadRequest { visibility: visibility.unwrap_or(Visibility::Private), space_id, labels, work })
    }
}

/// The request that starts a direct upload.
#[derive(Debug)]
pub struct DirectUploadRequest {
    pub filename: String,
    pub size: i64,
    pub request: UploadRequest,
}

impl DirectUploadRequest {
    pub fn read(body: &Map<String, Value>) -> Result<Self, Invalid> {
        let (mut file, mut fields) = (AnnouncedFile::default(), UploadFields::default());
        for (name, value) in body {
            let text = text::as_form_text(value);
            if !file.try_set(&field_name(name), &text)? {
                fields.set(name, &text)?;
            }
        }
        let filename = file.filename.flatten().ok_or_else(|| Invalid::missing("filename"))?;
        let compress = file.compress.unwrap_or(true);
        match file.size.ok_or_else(|| Invalid::missing("size"))? {
            0 if compress => Err(Invalid::new("size", "is 0, and an image cannot be empty")),
            size => Ok(Self { filename, size, request: fields.finish(compress)? }),
        }
    }
}

/// Names are read in any letter case. Some form libraries send a list as `tags[]`.
fn field_name(typed: &str) -> String {
    let name = typed.trim().to_ascii_lowercase();
    if name == "tags[]" { "tags".into() } else { name }
}

fn add_tags(tags: &mut Option<Vec<String>>, _: &str, text: &str) -> Result<(), Invalid> {
    labels::add_tags(tags.get_or_insert_default(), text)
}

/// A number too large for an `i64` becomes the largest one, and is then refused like any size over the limit.
fn parse_size(text: &str) -> Result<i64, String> {
    match text.trim().parse::<f64>() {
        Ok(bytes) if bytes >= 0.0 && bytes.fract() == 0.0 => Ok(bytes as i64),
        _ => Err("must be the file's length, a whole number of bytes".into()),
    }
}

/// `on` is what an HTML checkbox sends.
pub fn parse_flag(text: &str) -> Result<bool, String> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err("must be true or false".into()),
    }
}

fn parse_variants(json: &str) -> Result<BTreeMap<String, OutputSpec>, Invalid> {
    let invalid = |problem: String| Invalid::new("variants", problem);
    let variants: BTreeMap<String, BTreeMap<String, Value>> =
        serde_json::from_str(json).map_err(|error| {
            invalid(format!(r#"must be JSON such as {{"small": {{"width": 400}}}}: {error}"#))
        })?;
    if variants.len() > MAX_VARIANTS {
        return Err(invalid(format!("names {} outputs; the limit is {MAX_VARIANTS}", variants.len())));
    }
    let parse = |(name, fields): (String, BTreeMap<String, Value>)| {
        let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        if name == SOURCE {
            return Err(invalid("may not use the name source, which is reserved for keep_source".into()));
        }
        if !(1..=32).contains(&name.len()) || !name.bytes().all(allowed) {
            return Err(invalid(format!("has the name {name:?}; a name is 1 to 32 of a-z, 0-9, _ and -")));
        }
        let mut options = OutputOptions::default();
        let spec = fields
            .iter()
            .try_for_each(|(field, value)| {
                options.set(&field.trim().to_ascii_lowercase(), &text::as_form_text(value))
            })
            .and_then(|()| options.resolve())
            .map_err(|error| {
                invalid(format!("has a fault in {name}: {}", error.detail.trim_end_matches('.')))
            })?;
        Ok((name, spec))
    };
    variants.into_iter().map(parse).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use utoipa::PartialSchema;

    use super::*;
    use crate::{
        output::{Format, Quality},
        plan::MAX_FILE_BYTES,
    };

    fn read(fields: &[(&str, &str)]) -> Result<UploadRequest, Invalid> {
        let mut upload = UploadFields::default();
        fields.iter().try_for_each(|(field, text)| upload.set(field, text))?;
        upload.finish(true)
    }

    #[test]
    fn order_case_spaces_and_empty_fields_change_nothing() {
        let clean = [("preset", "thumbnail"), ("format", "jpg"), ("width", "90"), ("visibility", "public")];
        let expected = read(&clean).unwrap();
        assert_eq!(
            expected.work.as_ref().unwrap().main,
            OutputSpec {
                format: Format::Jpeg,
                quality: Quality::Fixed(75),
                width: Some(90),
                height: Some(150),
                ..OutputSpec::default()
            }
        );
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let mut typed: Vec<(&str, String)> = clean
                .iter()
                .map(|(field, text)| {
                    let text: String = text
                        .chars()
                        .map(|c| if random.bool() { c.to_ascii_uppercase() } else { c })
                        .collect();
                    (
                        *field,
                        format!("{}{text}{}", " ".repeat(random.usize(..2)), " ".repeat(random.usize(..2))),
                    )
                })
                .collect();
            for field in
                ["quality", "width", "variants", "metadata", "tags", "folder", "keep_source", "space_id"]
            {
                typed.push((field, " ".repeat(random.usize(..2))));
            }
            random.shuffle(&mut typed);
            let typed: Vec<_> = typed.iter().map(|(field, text)| (*field, text.as_str())).collect();
            assert_eq!(read(&typed).unwrap(), expected, "{typed:?}");
        }
    }

    #[test]
    fn each_limit_in_the_schema_is_the_one_that_is_enforced() {
        let mut checked = Vec::new();
        for schema in [json!(OutputOptions::schema()), json!(Filing::schema())] {
            for (field, property) in schema["properties"].as_object().unwrap() {
                let limit = |name: &str| property[name].as_u64().map(|limit| limit as usize);
                let (limit, text_of): (_, fn(usize) -> String) =
                    match (limit("maximum"), limit("maxLength"), limit("maxItems")) {
                        (Some(limit), ..) => (limit, |number| number.to_string()),
                        (_, Some(limit), _) => (limit, |length| "a".repeat(length)),
                        (.., Some(limit)) => (limit, |count| json!(Vec::from_iter(0..count)).to_string()),
                        _ => continue,
                    };
                assert!(read(&[(field, &text_of(limit))]).is_ok(), "{field}");
                assert_eq!(read(&[(field, &text_of(limit + 1))]).unwrap_err().field, *field);
                checked.push(field.clone());
            }
        }
        assert_eq!(checked, ["height", "width", "classifier", "folder", "tags"]);
        assert_eq!(json!(AnnouncedFile::schema())["properties"]["size"]["maximum"], MAX_FILE_BYTES);
    }

    #[test]
    fn variants_inherit_nothing() {
        let work = read(&[("format", "png"), ("variants", r#"{"a": {"width": 10}}"#)]).unwrap().work.unwrap();
        assert_eq!(work.variants["a"], OutputSpec { width: Some(10), ..OutputSpec::default() });
    }

    #[test]
    fn a_field_given_two_values_is_named() {
        assert_eq!(read(&[("width", "1"), ("width", "2")]).unwrap_err().field, "width");
        assert!(read(&[("width", "1"), ("width", " 1")]).is_ok());
    }
}
