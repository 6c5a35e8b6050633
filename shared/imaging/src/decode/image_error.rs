//! Turns the errors of the `image` crate, which decodes BMP and WebP, into failures.

use std::{error::Error, io, iter};

use image::ImageError;
use imgpress_model::output::Failure;

use crate::failure;

/// Words an error of the `image` crate by its root cause. A read from memory fails only at the end.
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
            failure::unreadable(format, causes().last().unwrap_or(&error))
        }
    }
}
