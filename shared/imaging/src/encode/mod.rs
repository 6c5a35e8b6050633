//! Writes each output format from upright 8-bit sRGB, with no metadata.

pub mod animation;
mod avif;
mod encoded;
mod jpeg;
mod palette;
pub mod png;
mod webp;

use image::DynamicImage;
use imgpress_model::output::Format;

pub use self::encoded::Encoded;
use crate::{failure::Result, size::Size};

pub fn still(picture: &DynamicImage, format: Format, quality: u8) -> Result<Encoded> {
    part(picture, format, quality, Size::of(picture).pixels())
}

/// Encodes part of a larger picture as the whole would be: the more pixels in all, the less effort on each.
pub fn part(picture: &DynamicImage, format: Format, quality: u8, total_pixels: u64) -> Result<Encoded> {
    let quality = quality.clamp(1, 100);
    let bytes = match format {
        Format::Webp => webp::lossy(picture, quality, total_pixels)?,
        Format::Jpeg => jpeg::encode(picture, quality, total_pixels)?,
        Format::Png => png::encode(picture)?,
        Format::Avif => avif::encode(picture, quality, total_pixels)?,
    };
    Ok(Encoded { bytes, format, frames: 1, quality, score: None })
}
