//! Encodes a still WebP, with libwebp.

use image::DynamicImage;
use webp::{Encoder, PixelLayout, WebPConfig};

use crate::failure::{self, Result};

pub fn lossy(picture: &DynamicImage, quality: u8, total_pixels: u64) -> Result<Vec<u8>> {
    encode(picture, |config| {
        config.quality = quality.into();
        config.method = match total_pixels {
            0..=25_000_000 => 4,
            25_000_001..=120_000_000 => 2,
            _ => 0,
        };
    })
}

pub fn lossless(picture: &DynamicImage) -> Result<Vec<u8>> {
    encode(picture, |config| {
        config.lossless = 1;
        // In lossless mode, `quality` and `method` both set the effort and have no effect on the pixels.
        config.quality = 25.0;
        config.method = 2;
    })
}

fn encode(picture: &DynamicImage, configure: impl FnOnce(&mut WebPConfig)) -> Result<Vec<u8>> {
    let mut config = WebPConfig::new().map_err(|()| failure::unencodable("WebP", "libwebp did not start"))?;
    configure(&mut config);
    let layout = if picture.has_alpha() { PixelLayout::Rgba } else { PixelLayout::Rgb };
    Encoder::new(picture.as_bytes(), layout, picture.width(), picture.height())
        .encode_advanced(&config)
        .map(|webp| webp.to_vec())
        .map_err(|error| failure::unencodable("WebP", format!("{error:?}")))
}
