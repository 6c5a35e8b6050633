//! Crops and scales a picture, keeping its depth and colour space.

use std::borrow::Cow;

use fast_image_resize::{FilterType, ResizeOptions};
use image::DynamicImage;

use crate::{failure::Result, geometry::Geometry, pixels::resample::resample};

/// `geometry` is measured on the picture at its full size. The decoder may already have reduced `pixels` to
/// `decoded_scale` of that.
pub fn crop_and_scale<'a>(
    pixels: Cow<'a, DynamicImage>,
    decoded_scale: f64,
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
    // A decoder that reduces a picture rounds the size up, so part of the last row and column is padding. The
    // crop is kept in fractions of a pixel to leave that out. Otherwise the picture would shift slightly.
    let [left, top, width, height] =
        [left, top, crop.width, crop.height].map(|side| f64::from(side) * decoded_scale);
    let options = ResizeOptions::new().crop(left, top, width, height);
    resample(&pixels, output, options, FilterType::Lanczos3).map(Cow::Owned)
}
