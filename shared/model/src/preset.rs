//! A project's own presets, and the variants that they and uploads can ask for.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{
    Invalid,
    effects::Background,
    fields::{fields, once, parse_flag},
    file::parse_lifetime,
    focus::Focus,
    object::{SOURCE, Visibility},
    output::{Fit, Format, KeepData, OutputOptions, OutputSpec, Preset, Quality, parse_side},
    style::StyleName,
    text::{self, is_name},
};

pub const MAX_PRESETS: i64 = 100;
pub const MAX_VARIANTS: usize = 8;

/// `thumbnail`, `medium`, `large`, `original`, or one of the project's presets.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, postgres_types::FromSql,
)]
#[serde(try_from = "String")]
#[postgres(transparent)]
pub struct PresetName(String);

impl PresetName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn built_in(&self) -> Option<Preset> {
        self.0.parse().ok()
    }

    /// The error for a name that is neither built in nor the project's.
    pub fn unknown(&self, field: &str) -> Invalid {
        let problem = format!(
            "names {self}, which is not thumbnail, medium, large, original or a preset of this project"
        );
        Invalid::new(field, problem)
    }
}

impl FromStr for PresetName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase();
        if is_name(&name) {
            Ok(Self(name))
        } else {
            Err("must be a preset's name: 1 to 32 of a-z, 0-9, _ and -".into())
        }
    }
}

impl TryFrom<String> for PresetName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for PresetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fields! {
    /// The upload fields that a preset stands for.
    #[derive(Clone)]
    pub struct PresetOptions {
        pub format: Format = once(str::parse),
        pub quality: Quality = once(str::parse),
        #[schema(minimum = 1, maximum = 10000)]
        pub width: u32 = once(parse_side),
        #[schema(minimum = 1, maximum = 10000)]
        pub height: u32 = once(parse_side),
        pub fit: Fit = once(str::parse),
        #[schema(value_type = Option<String>, examples("1a2b3c"))]
        pub bg: Background = once(str::parse),
        #[schema(value_type = Option<String>, examples("auto"))]
        #[serde(serialize_with = "serialize_focus")]
        pub focus: Focus = once(str::parse),
        /// One of the project's styles. A token cannot override it.
        pub style: StyleName = once(str::parse),
        #[schema(value_type = Option<BTreeMap<String, OutputOptions>>)]
        #[serde(serialize_with = "serialize_variants")]
        pub variants: BTreeMap<String, OutputSpec> = once(parse_variants),
        pub keep_source: bool = once(parse_flag),
        pub keep_copyright: bool = once(parse_flag),
        pub visibility: Visibility = once(str::parse),
        #[schema(minimum = 10, maximum = 2_592_000)]
        pub expires_in: i32 = once(parse_lifetime),
    }
}

impl PresetOptions {
    /// Reads a request's body, or what was stored from one.
    pub fn read(json: &Map<String, Value>) -> Result<Self, Invalid> {
        let preset = Self::from_json(json, "a preset")?;
        preset.under(OutputOptions::default()).resolve()?;
        Ok(preset)
    }

    /// The output that `explicit` asks for, over this preset.
    pub fn resolve(&self, explicit: OutputOptions) -> Result<OutputSpec, Invalid> {
        let spec = self.under(explicit).resolve()?;
        // Where `quality=keep` cannot keep the picture, the preset's own quality applies.
        let own_quality =
            self.quality.filter(|quality| spec.keep_data.is_some() && *quality != Quality::Keep);
        Ok(OutputSpec { quality: own_quality.unwrap_or(spec.quality), ..spec })
    }

    /// `explicit`, with this preset's value for each option that it leaves out.
    pub fn under(&self, explicit: OutputOptions) -> OutputOptions {
        OutputOptions {
            preset: explicit.preset,
            format: explicit.format.or(self.format),
            quality: explicit.quality.or(self.quality),
            width: explicit.width.or(self.width),
            height: explicit.height.or(self.height),
            fit: explicit.fit.or(self.fit),
            bg: explicit.bg.or(self.bg),
        }
    }
}

impl From<Preset> for PresetOptions {
    fn from(built_in: Preset) -> Self {
        let OutputSpec { quality, width, height, .. } = built_in.spec();
        Self { quality: Some(quality), width, height, ..Self::default() }
    }
}

fn serialize_focus<S: Serializer>(focus: &Option<Focus>, to: S) -> Result<S::Ok, S::Error> {
    focus.map(|focus| focus.to_string()).serialize(to)
}

/// Writes them as options, which [`parse_variants`] reads back.
fn serialize_variants<S: Serializer>(
    variants: &Option<BTreeMap<String, OutputSpec>>,
    to: S,
) -> Result<S::Ok, S::Error> {
    let as_options = |spec: &OutputSpec| match spec.keep_data {
        None => json!(spec),
        Some(keep) => json!(OutputOptions {
            // Only a built-in preset can have given such a variant another quality to fall back on.
            preset: (Preset::ALL.iter().copied()).find(|preset| preset.spec().quality == spec.quality
                && spec.quality != OutputSpec::default().quality),
            format: (keep == KeepData::SameFormat).then_some(spec.format),
            quality: Some(Quality::Keep),
            width: spec.width,
            height: spec.height,
            fit: Some(spec.fit),
            bg: spec.bg,
        }),
    };
    let all = variants.as_ref().map(|all| all.iter().map(|(name, spec)| (name, as_options(spec))));
    all.map(BTreeMap::from_iter).serialize(to)
}

pub(crate) fn parse_variants(json: &str) -> Result<BTreeMap<String, OutputSpec>, Invalid> {
    let invalid = |problem: String| Invalid::new("variants", problem);
    let variants: BTreeMap<String, BTreeMap<String, Value>> =
        serde_json::from_str(json).map_err(|error| {
            invalid(format!(r#"must be JSON such as {{"small": {{"width": 400}}}}: {error}"#))
        })?;
    if variants.len() > MAX_VARIANTS {
        return Err(invalid(format!("names {} outputs; the limit is {MAX_VARIANTS}", variants.len())));
    }
    let parse = |(name, fields): (String, BTreeMap<String, Value>)| {
        if name == SOURCE {
            return Err(invalid("may not use the name source, which is reserved for keep_source".into()));
        }
        if !is_name(&name) {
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
