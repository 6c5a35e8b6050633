//! A ThumbHash: about 25 bytes that an app can draw as a blur while the image loads.

use base64::{Engine, engine::general_purpose::STANDARD};
use fast_image_resize::{FilterType, ResizeOptions};
use image::DynamicImage;

use crate::{failure::Result, pixels::resample::resample, size::Size};

/// The hash keeps seven frequencies a side, so more pixels than this would only cost time.
const SAMPLE: Size = Size { width: 48, height: 48 };

pub fn thumbhash(picture: &DynamicImage) -> Result<String> {
    let size = Size::of(picture).shrunk_to(SAMPLE);
    let sample = resample(picture, size, ResizeOptions::new(), FilterType::Box)?.into_rgba8();
    Ok(STANDARD.encode(thumbhash::rgba_to_thumb_hash(size.width as usize, size.height as usize, &sample)))
}
