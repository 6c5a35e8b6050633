//! Encodes each output format. The picture must be upright 8-bit sRGB, and no metadata is written.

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
    with_effort_for(picture, format, quality, Size::of(picture).pixels())
}

/// Encodes `picture` with the effort that a picture of `total_pixels` would get. The encoders spend less time
/// on each pixel of a larger picture, so a sample of one must be encoded with its settings to predict its
/// quality.
pub fn with_effort_for(
    picture: &DynamicImage,
    format: Format,
    quality: u8,
    total_pixels: u64,
) -> Result<Encoded> {
    let quality = quality.clamp(1, 100);
    let bytes = match format {
        Format::Webp => webp::lossy(picture, quality, total_pixels)?,
        Format::Jpeg => jpeg::encode(picture, quality, total_pixels)?,
        Format::Png => png::encode(picture)?,
        Format::Avif => avif::encode(picture, quality, total_pixels)?,
    };
    Ok(Encoded { bytes, format, frames: 1, quality, score: None })
}
