//! Encodes AVIF, with libavif and libaom.

use std::ffi::CStr;

use image::DynamicImage;
use imgpress_model::rates::Effort;

use super::{method::Method, ycbcr};
use crate::{
    failure::{self, Result},
    ffi::libavif::{self, EncodeError, Picture, Settings},
};

/// The first three options more than halve the encoder's time, and the last two turn off tools that only graphics need.
/// libaom's speed 7 is as quick, but took up to 17% more bytes for smooth photos.
const QUICK_OPTIONS: &[[&CStr; 2]] = &[
    [c"color:min-partition-size", c"16"],
    [c"color:disable-trellis-quant", c"1"],
    [c"color:use-intra-dct-only", c"1"],
    [c"color:enable-palette", c"0"],
    [c"color:enable-intrabc", c"0"],
];

pub fn encode(picture: &DynamicImage, quality: u8, method: Method) -> Result<Vec<u8>> {
    let (speed, options, quality) = match method.effort {
        Effort::Full => (6, &[][..], quality),
        Effort::Quick => (6, QUICK_OPTIONS, quick_quality(quality)),
        Effort::Reduced => (8, &[][..], quality),
        Effort::Least => (9, &[][..], quality),
    };
    let full_chroma = method.effort >= Effort::Quick || method.has_thin_colour();
    // libavif's own conversion uses the same matrix and range, but is slower.
    let planes = picture.as_rgb8().filter(|_| full_chroma).map(ycbcr::with_full_chroma);
    let picture = match &planes {
        Some(it) => Picture::Planes(it.size, [&it.luma, &it.cb, &it.cr]),
        None => Picture::Pixels { pixels: picture, full_chroma },
    };
    libavif::encode(picture, &Settings { quality, speed, options }).map_err(|error| match error {
        EncodeError::OutOfMemory => failure::encoder_out_of_memory("AVIF"),
        EncodeError::Other(cause) => failure::unencodable("AVIF", cause),
    })
}

/// The quick options score lower at the same quality, so the quality is raised to match. It is never raised to 100, which is
/// lossless.
fn quick_quality(quality: u8) -> u8 {
    match quality {
        ..30 => (quality + 4).min(32),
        30..100 => (quality + 2).min(99),
        _ => quality,
    }
}
