//! Removes the alpha channel if every pixel is opaque, or if the output format cannot store alpha.

use std::borrow::Cow;

use image::DynamicImage;
use imgpress_model::output::Format;

use crate::pixels::alpha::flatten;

const WHITE: u8 = 255;

pub fn remove_unless_needed(picture: Cow<'_, DynamicImage>, format: Format) -> Cow<'_, DynamicImage> {
    match picture.as_rgba8() {
        Some(rgba) if format == Format::Jpeg || rgba.pixels().all(|pixel| pixel[3] == u8::MAX) => {
            Cow::Owned(flatten(rgba, WHITE).into())
        }
        _ => picture,
    }
}
