//! Encodes a still WebP, with libwebp.

use image::DynamicImage;
use imgpress_model::{output::Failure, rates::Effort};
use webp::{
    Encoder, PixelLayout, WebPConfig,
    WebPEncodingError::{self, *},
};

use super::{
    method::Method,
    ycbcr::{self, Range, YCbCr},
};
use crate::{
    content::Content,
    failure::{self, Result},
    ffi::libwebp,
    size::Size,
};

/// A graphic with less thin colour than this gains nothing from our conversion to YCbCr.
const MIN_THIN_COLOUR_TO_CONVERT: f64 = 0.05;

pub fn lossy(picture: &DynamicImage, quality: u8, method: Method) -> Result<Vec<u8>> {
    let mut config = default_config()?;
    config.quality = quality.into();
    config.method = match method.effort {
        Effort::Full | Effort::Quick => 4,
        Effort::Reduced => 2,
        Effort::Least => 0,
    };
    let is_photo = method.content == Content::Photo;
    if is_photo {
        config.quality = photo_quality(quality, Size::of(picture));
        // Compared with the defaults, these give smooth areas more of the bytes, and hide more of the blocks' edges.
        (config.sns_strength, config.filter_strength, config.filter_sharpness) = (60, 75, 4);
    }
    // libwebp converts a picture with alpha itself, since it also smooths what lies under the transparent pixels.
    let to_convert =
        picture.as_rgb8().filter(|_| is_photo || method.thin_colour >= MIN_THIN_COLOUR_TO_CONVERT);
    let encode = |config: &WebPConfig| match to_convert {
        Some(rgb) => {
            let YCbCr { size, mut luma, mut cb, mut cr, .. } =
                ycbcr::with_half_chroma(rgb, Range::Limited, method.content);
            libwebp::encode_planes(size, [&mut luma, &mut cb, &mut cr], config)
        }
        None => encode_pixels(picture, config),
    };
    let encoded = match encode(&config) {
        // The blocks' headers are limited to 512 kB, and a very large and noisy picture has too many small blocks. These
        // settings allow only large ones, and methods below 3 ignore them.
        Err(VP8_ENC_ERROR_PARTITION0_OVERFLOW) => {
            encode(&WebPConfig { method: 3, partition_limit: 100, segments: 1, low_memory: 1, ..config })
        }
        encoded => encoded,
    };
    encoded.map_err(to_failure)
}

/// Our conversion to YCbCr keeps more detail than libwebp's. That costs bytes, most of all in a small picture. Lowering
/// the quality a little makes the average photo as small as libwebp alone would.
fn photo_quality(quality: u8, size: Size) -> f32 {
    let offset = match size.pixels() {
        _ if quality == 100 => 0.0,
        ..100_000 => 0.9,
        100_000..4_000_000 => 0.3,
        _ => 0.0,
    };
    // Up to 75, a point of libwebp's scale counts a third as much.
    (f32::from(quality) - if quality <= 75 { 3.0 * offset } else { offset }).max(0.0)
}

pub fn lossless(picture: &DynamicImage, effort: Effort) -> Result<Vec<u8>> {
    // In lossless mode, `quality` and `method` both set the effort and have no effect on the pixels.
    let (quality, method) = match effort {
        Effort::Full | Effort::Quick => (70.0, 1),
        Effort::Reduced => (25.0, 1),
        Effort::Least => (10.0, 0),
    };
    encode_pixels(picture, &WebPConfig { lossless: 1, quality, method, ..default_config()? })
        .map_err(to_failure)
}

fn encode_pixels(picture: &DynamicImage, config: &WebPConfig) -> Result<Vec<u8>, WebPEncodingError> {
    let layout = if picture.has_alpha() { PixelLayout::Rgba } else { PixelLayout::Rgb };
    let encoder = Encoder::new(picture.as_bytes(), layout, picture.width(), picture.height());
    Ok(encoder.encode_advanced(config)?.to_vec())
}

fn default_config() -> Result<WebPConfig> {
    WebPConfig::new().map_err(|()| failure::unencodable("WebP", "libwebp did not start"))
}

fn to_failure(error: WebPEncodingError) -> Failure {
    let cause = match error {
        // Writing fails only for lack of memory. So does the crate's copy of the pixels, which then leaves a null.
        VP8_ENC_ERROR_OUT_OF_MEMORY
        | VP8_ENC_ERROR_BITSTREAM_OUT_OF_MEMORY
        | VP8_ENC_ERROR_BAD_WRITE
        | VP8_ENC_ERROR_NULL_PARAMETER => return failure::encoder_out_of_memory("WebP"),
        VP8_ENC_ERROR_PARTITION0_OVERFLOW => "it has more detail than a WebP of its size can hold",
        VP8_ENC_ERROR_PARTITION_OVERFLOW | VP8_ENC_ERROR_FILE_TOO_BIG => {
            "the file would be larger than WebP allows"
        }
        VP8_ENC_ERROR_BAD_DIMENSION => "WebP has no such size",
        _ => "libwebp refused its settings",
    };
    failure::unencodable("WebP", cause)
}
