//! Makes the placeholder, a ThumbHash: about 25 bytes that an app can draw as a blur while the picture loads.

use base64::{Engine, engine::general_purpose::STANDARD};
use fast_image_resize::{FilterType, ResizeOptions};
use image::DynamicImage;

use crate::{failure::Result, pixels::resample::resample, size::Size};

/// The hash keeps only seven frequencies along each side, so hashing more pixels than this would add nothing.
const MAX_SAMPLE_SIZE: Size = Size { width: 48, height: 48 };

pub fn thumbhash(picture: &DynamicImage) -> Result<String> {
    let size = Size::of(picture).shrunk_to(MAX_SAMPLE_SIZE);
    let sample = resample(picture, size, ResizeOptions::new(), FilterType::Box)?.into_rgba8();
    Ok(STANDARD.encode(thumbhash::rgba_to_thumb_hash(size.width as usize, size.height as usize, &sample)))
}
