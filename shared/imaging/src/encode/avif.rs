//! Encodes AVIF, with libavif and libaom.

use image::DynamicImage;
use imgpress_model::rates::Effort;

use super::method::Method;
use crate::{
    failure::{self, Result},
    ffi::libavif::{self, EncodeError, Settings},
};

pub fn encode(picture: &DynamicImage, quality: u8, method: Method) -> Result<Vec<u8>> {
    let speed = match method.effort {
        Effort::Full => 6,
        Effort::Reduced => 8,
        Effort::Least => 9,
    };
    let full_chroma = method.effort == Effort::Full || method.has_thin_colour();
    libavif::encode(picture, &Settings { quality, speed, full_chroma }).map_err(|error| match error {
        EncodeError::OutOfMemory => failure::encoder_out_of_memory("AVIF"),
        EncodeError::Other(cause) => failure::unencodable("AVIF", cause),
    })
}
