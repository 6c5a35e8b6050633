//! The limits on an input. They are checked against its header, before any pixel is decoded.

use imgpress_model::output::{Failure, FailureCode, OutputSpec};

use crate::{
    failure::{self, Result},
    header::Header,
    size::Size,
};

/// The default of the `MAX_INPUT_PIXELS` setting.
pub const DEFAULT_MAX_PIXELS: u64 = 50_000_000;
/// The most frames in an animation: nearly three minutes at 30 frames a second.
pub const MAX_FRAMES: u32 = 5_000;
/// The most pixels in all of an animation's frames together: 240 frames of 1920 × 1080, or 3,800 of 480 ×
/// 270.
pub const MAX_ANIMATION_PIXELS: u64 = 500_000_000;
/// The longest side of an input. Resizing needs memory for each row and column, so a long, thin picture could
/// use too much even though it has few pixels.
pub const MAX_INPUT_SIDE: u32 = 1_000_000;

pub(crate) fn check(header: &Header, specs: &[OutputSpec], max_pixels: u64) -> Result<()> {
    let too_many = |message: String| Err(Failure::new(FailureCode::TooManyPixels, message));
    let Size { width, height } = header.coded_size;
    if header.size.pixels() == 0 {
        return Err(failure::undecodable("The image has a width or height of zero, so it holds no picture."));
    }
    if header.coded_size.pixels() > max_pixels {
        return too_many(format!(
            "The image is {width} × {height} pixels, more than the limit of {max_pixels} in all. \
             Scale it down and upload it again."
        ));
    }
    if width.max(height) > MAX_INPUT_SIDE {
        return too_many(format!(
            "The image is {width} × {height} pixels, more than the limit of {MAX_INPUT_SIDE} on a side. \
             Scale it down and upload it again."
        ));
    }
    // The frames after the first are decoded only if some output keeps the animation.
    let animation = specs.iter().find_map(|spec| header.animation_kept_in(spec.format));
    match animation.map(|animation| animation.frames) {
        Some(frames) if frames > MAX_FRAMES => too_many(format!(
            "The animation has more than the limit of {MAX_FRAMES} frames. \
             Shorten it, or ask for JPEG, PNG or AVIF to get its first frame."
        )),
        Some(frames) if u64::from(frames) * header.size.pixels() > MAX_ANIMATION_PIXELS => too_many(format!(
            "The animation has {frames} frames of {width} × {height} pixels, more than the limit of \
             {MAX_ANIMATION_PIXELS} in all. Shorten it or scale it down."
        )),
        _ => Ok(()),
    }
}
