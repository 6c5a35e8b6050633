//! Encodes a still WebP, with libwebp.

use image::DynamicImage;
use imgpress_model::output::Failure;

use super::ycbcr::{self, Range, YCbCr};
use crate::{
    effort::Effort,
    failure::{self, Result},
    ffi::libwebp::{self, Config, EncodeError, Pixels},
    size::Size,
};

pub fn lossy(picture: &DynamicImage, quality: u8, effort: Effort) -> Result<Vec<u8>> {
    let configure = |config: &mut Config| {
        config.quality = libwebp_quality(quality, Size::of(picture));
        config.method = match effort {
            Effort::Full => 4,
            Effort::Reduced => 2,
            Effort::Least => 0,
        };
        // Compared with the defaults, these give smooth areas more of the bytes, and hide more of the blocks' edges.
        (config.sns_strength, config.filter_strength, config.filter_sharpness) = (60, 75, 4);
    };
    // libwebp converts a picture with alpha itself, since it also smooths what lies under the transparent pixels.
    let encode = |configure: &dyn Fn(&mut Config)| match picture.as_rgb8() {
        Some(rgb) => {
            let YCbCr { size, mut luma, mut cb, mut cr, .. } = ycbcr::with_half_chroma(rgb, Range::Limited);
            libwebp::encode(Pixels::Planes { size, planes: [&mut luma, &mut cb, &mut cr] }, configure)
        }
        None => libwebp::encode(Pixels::Picture(picture), configure),
    };
    let encoded = match encode(&configure) {
        // A very large and noisy picture has too many small blocks. These settings allow only large ones,
        // and methods below 3 ignore them.
        Err(EncodeError::HeadersTooLarge) => encode(&|config| {
            configure(config);
            (config.method, config.partition_limit, config.segments, config.low_memory) = (3, 100, 1, 1);
        }),
        encoded => encoded,
    };
    encoded.map_err(to_failure)
}

/// Our conversion to YCbCr keeps more detail than libwebp's. That costs bytes, most of all in a small picture. Lowering
/// the quality a little makes the average photo as small as libwebp alone would.
fn libwebp_quality(quality: u8, size: Size) -> f32 {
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
    let configure = |config: &mut Config| {
        config.lossless = 1;
        // In lossless mode, `quality` and `method` both set the effort and have no effect on the pixels.
        (config.quality, config.method) = match effort {
            Effort::Full => (70.0, 3),
            Effort::Reduced => (25.0, 1),
            Effort::Least => (10.0, 0),
        };
    };
    libwebp::encode(Pixels::Picture(picture), configure).map_err(to_failure)
}

fn to_failure(error: EncodeError) -> Failure {
    match error {
        EncodeError::OutOfMemory => failure::encoder_out_of_memory("WebP"),
        EncodeError::HeadersTooLarge => {
            failure::unencodable("WebP", "it has more detail than a WebP of its size can hold")
        }
        EncodeError::Other(cause) => failure::unencodable("WebP", cause),
    }
}
