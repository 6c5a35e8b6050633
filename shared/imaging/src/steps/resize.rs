//! Crops and scales, in the picture's own depth and colour space.

use std::borrow::Cow;

use fast_image_resize::{FilterType, ResizeOptions};
use image::DynamicImage;

use crate::{failure::Result, geometry::Geometry, pixels::resample::resample};

/// `scale` is how far the decoder has already shrunk `pixels`.
pub fn crop_and_scale<'a>(
    pixels: Cow<'a, DynamicImage>,
    scale: f64,
    geometry: &Geometry,
) -> Result<Cow<'a, DynamicImage>> {
    let Geometry { source, crop, output } = *geometry;
    if geometry.is_unchanged() {
        return Ok(pixels);
    }
    let (left, top) = ((source.width - crop.width) / 2, (source.height - crop.height) / 2);
    if crop == output {
        return Ok(Cow::Owned(pixels.crop_imm(left, top, crop.width, crop.height)));
    }
    // A scaled decode rounds its size up. The fractional box leaves that padding out, or the picture would drift.
    let [left, top, width, height] = [left, top, crop.width, crop.height].map(|side| f64::from(side) * scale);
    let options = ResizeOptions::new().crop(left, top, width, height);
    resample(&pixels, output, options, FilterType::Lanczos3).map(Cow::Owned)
}
