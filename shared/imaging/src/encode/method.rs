//! How one output is to be encoded, apart from its quality.

use image::DynamicImage;
use imgpress_model::output::Format;

use crate::{
    content::{Content, has_thin_colour},
    effort::Effort,
};

/// If lossy coding visibly harms a picture, a lossless file may be up to this many times as large. Past that, the picture
/// is mostly a photo.
pub const MAX_LOSSLESS_GROWTH: usize = 4;

#[derive(Clone, Copy)]
pub struct Method {
    pub format: Format,
    pub effort: Effort,
    pub content: Content,
    /// Whether the picture needs its chroma at the full resolution. It is looked for only in a graphic.
    pub has_thin_colour: bool,
    /// Scaling puts new shades along every edge, which need not be kept exactly.
    pub is_scaled: bool,
}

impl Method {
    pub fn new(
        format: Format,
        effort: Effort,
        content: Content,
        is_scaled: bool,
        picture: &DynamicImage,
    ) -> Self {
        let has_thin_colour =
            content == Content::Graphic && format != Format::Png && has_thin_colour(picture);
        Self { format, effort, content, has_thin_colour, is_scaled }
    }
}
