//! Turns the errors of the `image` crate, which decodes BMP and WebP, into failures.

use std::{error::Error, io, iter};

use image::ImageError;
use imgpress_model::output::Failure;

use crate::failure;

/// The failure quotes the error's root cause. An I/O error means that the file is cut short, because reading
/// from memory can fail in no other way.
pub fn to_failure(format: &'static str) -> impl Fn(ImageError) -> Failure + Copy {
    move |error| {
        let causes = || iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let is_cut_short = match &error {
            ImageError::IoError(_) => true,
            _ => causes().any(|cause| cause.is::<io::Error>()),
        };
        if is_cut_short {
            failure::truncated(format)
        } else {
            failure::decoder_error(format, causes().last().unwrap_or(&error))
        }
    }
}
