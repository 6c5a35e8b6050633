//! A style is a look that a viewer cannot take off: a limit on size, a blur, a watermark, or several of those.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    Invalid,
    effects::Blur,
    fields::{fields, once},
    id::FileId,
    named::named_enum,
    output::parse_side,
    text::is_name,
};

pub const MAX_STYLES: i64 = 100;
pub const MAX_MARK_BYTES: u64 = 20_000_000;
pub const MAX_MARK_PIXELS: u64 = 25_000_000;

/// 1 to 32 of `a-z`, `0-9`, `_` and `-`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema, postgres_types::FromSql)]
#[serde(try_from = "String")]
#[postgres(transparent)]
pub struct StyleName(String);

impl StyleName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn unknown(&self) -> Invalid {
        Invalid::new("style", format!("names {self}, which is not a style of this project"))
    }
}

impl FromStr for StyleName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = Some(text.trim().to_ascii_lowercase()).filter(|name| is_name(name));
        name.map(Self).ok_or_else(|| "must be a style's name: 1 to 32 of a-z, 0-9, _ and -".into())
    }
}

impl TryFrom<String> for StyleName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for StyleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Unknown fields are refused, since a function that ignored one would show more of a picture than it may.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Look {
    pub max_width: Option<u32>,
    pub max_height: Option<u32>,
    pub blur: Option<Blur>,
    pub watermark: Option<Watermark>,
}

/// The most that the whole picture measures in any render of a style.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
pub struct StyleLimit {
    #[schema(required)]
    pub max_width: Option<u32>,
    #[schema(required)]
    pub max_height: Option<u32>,
}

impl From<Look> for StyleLimit {
    fn from(Look { max_width, max_height, .. }: Look) -> Self {
        Self { max_width, max_height }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Watermark {
    /// The file that the mark was copied from. It may have been deleted since.
    pub file_id: FileId,
    pub position: Position,
    pub scale: f64,
    pub opacity: f64,
    pub margin: f64,
}

named_enum! {
    /// Where a watermark lies on the picture. `tile` repeats it all over.
    Position {
        Center = "center" | "centre",
        North = "north",
        Northeast = "northeast",
        East = "east",
        Southeast = "southeast",
        South = "south",
        Southwest = "southwest",
        West = "west",
        Northwest = "northwest",
        Tile = "tile",
    }
}

fields! {
    /// The limits and the blur apply to the whole stored picture, before any crop.
    pub struct StyleOptions {
        #[schema(minimum = 1, maximum = 10000)]
        pub max_width: u32 = once(parse_side),
        #[schema(minimum = 1, maximum = 10000)]
        pub max_height: u32 = once(parse_side),
        /// A Gaussian's sigma, in thousandths of the picture's longer side.
        #[schema(value_type = Option<u8>, minimum = 1, maximum = 100)]
        pub blur: Blur = once(str::parse),
        #[schema(value_type = Option<WatermarkOptions>)]
        pub watermark: Watermark = once(parse_watermark),
    }
}

fields! {
    pub struct WatermarkOptions {
        /// A picture whose job is done. It is copied when the style is saved.
        #[schema(value_type = FileId)]
        pub file_id: FileId = once(str::parse),
        /// The default is `southeast`.
        pub position: Position = once(str::parse),
        /// The mark's width, as a share of the picture's. The default is 0.25.
        #[schema(minimum = 0.01, maximum = 1)]
        pub scale: f64 = once(share(0.01..=1.0)),
        /// The default is 0.6.
        #[schema(minimum = 0.01, maximum = 1)]
        pub opacity: f64 = once(share(0.01..=1.0)),
        /// Its distance from the edges, as a share of the picture's width. The default is 0.02.
        #[schema(minimum = 0, maximum = 0.25)]
        pub margin: f64 = once(share(0.0..=0.25)),
    }
}

impl Look {
    /// Reads a request's body.
    pub fn read(json: &Map<String, Value>) -> Result<Self, Invalid> {
        let StyleOptions { max_width, max_height, blur, watermark } =
            StyleOptions::from_json(json, "a style")?;
        Ok(Self { max_width, max_height, blur, watermark })
    }
}

fn parse_watermark(text: &str) -> Result<Watermark, Invalid> {
    let json = serde_json::from_str(text)
        .map_err(|_| Invalid::new("watermark", r#"must be an object such as {"file_id": "…"}"#))?;
    let WatermarkOptions { file_id, position, scale, opacity, margin } =
        WatermarkOptions::from_json(&json, "a watermark")?;
    Ok(Watermark {
        file_id: file_id.ok_or_else(|| Invalid::missing("file_id"))?,
        position: position.unwrap_or(Position::Southeast),
        scale: scale.unwrap_or(0.25),
        opacity: opacity.unwrap_or(0.6),
        margin: margin.unwrap_or(0.02),
    })
}

fn share(allowed: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> {
    move |text| {
        let share = text.trim().parse().ok().filter(|share| allowed.contains(share));
        share.ok_or_else(|| format!("must be a number from {} to {}", allowed.start(), allowed.end()))
    }
}
