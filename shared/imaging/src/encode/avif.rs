//! Encodes AVIF, with libavif and libaom.

use image::DynamicImage;

use crate::{
    failure::{self, Result},
    ffi::libavif::{self, Settings},
};

pub fn encode(picture: &DynamicImage, quality: u8, total_pixels: u64) -> Result<Vec<u8>> {
    let (speed, full_chroma) = match total_pixels {
        0..=5_000_000 => (6, true),
        5_000_001..=21_000_000 => (8, false),
        _ => (9, false),
    };
    libavif::encode(picture, &Settings { quality, speed, full_chroma })
        .map_err(|cause| failure::unencodable("AVIF", cause))
}
