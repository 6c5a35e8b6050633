//! How one output is to be encoded, apart from its quality.

use image::DynamicImage;
use imgpress_model::{output::Format, rates::Effort};

use crate::content::{Content, thin_colour};

/// If lossy coding visibly harms a picture, a lossless file may be up to this many times as large. Past that, the picture
/// is mostly a photo.
pub const MAX_LOSSLESS_GROWTH: f64 = 4.0;
/// The share of thin colour that earns all of that.
const THIN_COLOUR_FOR_MAX_GROWTH: f64 = 0.6;

#[derive(Clone, Copy)]
pub struct Method {
    pub format: Format,
    pub effort: Effort,
    pub content: Content,
    /// See [`thin_colour`]. It is looked for only in a graphic.
    pub thin_colour: f64,
}

impl Method {
    pub fn new(format: Format, effort: Effort, content: Content, picture: &DynamicImage) -> Self {
        let thin_colour =
            if content == Content::Graphic && format != Format::Png { thin_colour(picture) } else { 0.0 };
        Self { format, effort, content, thin_colour }
    }

    pub fn has_thin_colour(self) -> bool {
        self.thin_colour > 0.0
    }

    /// How many times as large as a lossy WebP a lossless one may be. The more that lossy coding would dull, the more it is
    /// worth avoiding.
    pub fn lossless_growth(self) -> f64 {
        1.0 + (MAX_LOSSLESS_GROWTH - 1.0) * (self.thin_colour / THIN_COLOUR_FOR_MAX_GROWTH).min(1.0)
    }
}
