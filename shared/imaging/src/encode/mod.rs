//! Encodes each output format. The picture must be upright 8-bit sRGB, and no metadata is written.

pub mod animation;
mod avif;
mod encoded;
pub mod estimate;
mod jpeg;
mod method;
mod palette;
mod png;
pub mod reduce_colours;
pub mod webp;
mod ycbcr;

use image::DynamicImage;
use imgpress_model::output::Format;

pub use self::{
    encoded::Encoded,
    method::{MAX_LOSSLESS_GROWTH, Method},
};
use crate::failure::{self, Result};

/// At this quality and above, halving a JPEG's chroma would be its most visible loss.
const MIN_FULL_CHROMA_QUALITY: u8 = 90;

/// Every format but PNG is encoded with loss here.
pub fn still(picture: &DynamicImage, method: Method, quality: u8) -> Result<Encoded> {
    let quality = quality.clamp(1, 100);
    let bytes = match method.format {
        Format::Webp => webp::lossy(picture, quality, method)?,
        Format::Jpeg => {
            let rgb = picture.as_rgb8().ok_or_else(|| failure::unencodable("JPEG", "it is not 8-bit RGB"))?;
            jpeg::encode(
                rgb,
                quality,
                method.has_thin_colour() || quality >= MIN_FULL_CHROMA_QUALITY,
                method.content,
            )
        }
        Format::Png => png::encode(picture, method.effort)?,
        Format::Avif => avif::encode(picture, quality, method)?,
    };
    Ok(Encoded { bytes, format: method.format, frames: 1, quality, score: None })
}
