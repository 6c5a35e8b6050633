//! The limits on a request. They are checked against the input's header, before any pixel is decoded.

use std::time::Duration;

use imgpress_model::{
    output::{Failure, FailureCode},
    render::MAX_RENDER_SIDE,
};

use crate::{
    failure::{self, Result},
    header::Header,
    plan::RequestPlan,
    size::Size,
};

/// The default of the `MAX_INPUT_PIXELS` setting. It covers the cameras that are sold as having 50 MP.
pub const DEFAULT_MAX_PIXELS: u64 = 52_000_000;
/// The most pixels in a picture that is decoded at a reduced size, unless the setting is higher still. Reducing saves
/// memory, but all of the file's data must still be read.
pub const MAX_REDUCED_INPUT_PIXELS: u64 = 250_000_000;
/// The most frames in an animation: nearly three minutes at 30 frames a second.
pub const MAX_FRAMES: u32 = 5_000;
/// The most pixels in the parts of its frames that an animation stores: 720 whole frames of 1920 × 1080.
pub const MAX_STORED_ANIMATION_PIXELS: u64 = 1_500_000_000;
/// The most pixels in those parts once they are scaled for one output: 240 whole frames of 1920 × 1080, or 3,800 of 480 ×
/// 270.
pub const MAX_ANIMATION_PIXELS: u64 = 500_000_000;
/// The longest side of an input. Resizing needs memory for each row and column, so a long, thin picture could
/// use too much even though it has few pixels.
pub const MAX_INPUT_SIDE: u32 = 1_000_000;
/// The most memory that a decoder may need besides its picture, when the file is over the pixel limit.
const MAX_WORKING_BYTES: u64 = 1_000_000_000;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub max_pixels: u64,
    /// How long the caller will wait.
    pub time: Option<Duration>,
}

/// The checks that a plan depends on.
pub(crate) fn check_header(header: &Header) -> Result<()> {
    let Size { width, height } = header.coded_size;
    if header.size.pixels() == 0 {
        return Err(failure::undecodable("The image has a width or height of zero, so it holds no picture."));
    }
    if width.max(height) > MAX_INPUT_SIDE {
        return too_many(format!(
            "The image is {width} × {height} pixels, more than the limit of {MAX_INPUT_SIDE} on a side. \
             Scale it down and upload it again."
        ));
    }
    Ok(())
}

pub(crate) fn check_plan(header: &Header, plan: &RequestPlan, limits: Limits) -> Result<()> {
    check_input_pixels(header, plan, limits.max_pixels)?;
    for output in &plan.outputs {
        let Size { width, height } = output.geometry.output;
        if output.geometry.output.pixels() > limits.max_pixels {
            return too_many(format!(
                "An output would be {width} × {height} pixels, more than the limit of {} in all. Ask for a smaller size.",
                limits.max_pixels
            ));
        }
        // The frames after the first are decoded only if some output keeps the animation.
        if let Some(animation) = output.animation {
            check_animation(header, animation.frames, animation.stored_pixels, output.total_pixels)?;
        }
    }
    // An animation's estimate assumes that every stored pixel has changed, so it can be far too high to refuse by.
    let is_still = plan.outputs.iter().all(|output| output.animation.is_none());
    match limits.time.map(|time| time.as_secs_f64()) {
        Some(limit) if is_still && plan.estimated_seconds > limit => Err(Failure::new(
            FailureCode::Timeout,
            format!(
                "These outputs would take about {:.0} s to make, and the limit is {limit} s. Ask for smaller sizes or \
                 fewer variants.",
                plan.estimated_seconds.ceil()
            ),
        )),
        _ => Ok(()),
    }
}

/// Only a render with a side left unbounded can be larger than this.
pub(crate) fn check_render(output: Size) -> Result<()> {
    if output.pixels() > Size::new(MAX_RENDER_SIDE, MAX_RENDER_SIDE).pixels() {
        return too_many(format!(
            "A render cannot have more pixels than {MAX_RENDER_SIDE} × {MAX_RENDER_SIDE}."
        ));
    }
    Ok(())
}

fn check_input_pixels(header: &Header, plan: &RequestPlan, max_pixels: u64) -> Result<()> {
    let (Size { width, height }, pixels) = (header.coded_size, header.coded_size.pixels());
    let over = |limit: u64, advice: &str| {
        too_many(format!(
            "The image is {width} × {height} pixels, more than the limit of {limit} in all. {advice}"
        ))
    };
    let reduction = &plan.reduction;
    if pixels <= max_pixels {
        Ok(())
    } else if !reduction.is_possible {
        over(max_pixels, "Scale it down and upload it again.")
    } else if pixels > MAX_REDUCED_INPUT_PIXELS {
        over(max_pixels.max(MAX_REDUCED_INPUT_PIXELS), "Scale it down and upload it again.")
    } else if reduction.working_bytes > MAX_WORKING_BYTES {
        over(
            max_pixels,
            "A progressive JPEG of this size needs too much memory to reduce. Save it as a baseline JPEG.",
        )
    } else if reduction.largest_picture.pixels() > max_pixels {
        over(
            max_pixels,
            "It can still be used for smaller outputs: ask for a width or a height that scales it down.",
        )
    } else {
        Ok(())
    }
}

fn check_animation(header: &Header, frames: u32, stored_pixels: u64, output_pixels: u64) -> Result<()> {
    let Size { width, height } = header.size;
    let over = |limit: u64, advice: &str| {
        too_many(format!(
            "The animation has {frames} frames of {width} × {height} pixels, more than the limit of {limit} in all. {advice}"
        ))
    };
    if frames > MAX_FRAMES {
        too_many(format!(
            "The animation has more than the limit of {MAX_FRAMES} frames. \
             Shorten it, or ask for JPEG, PNG or AVIF to get its first frame."
        ))
    } else if stored_pixels > MAX_STORED_ANIMATION_PIXELS {
        over(MAX_STORED_ANIMATION_PIXELS, "Shorten it or scale it down.")
    } else if output_pixels > MAX_ANIMATION_PIXELS {
        over(MAX_ANIMATION_PIXELS, "Shorten it, or ask for a smaller width.")
    } else {
        Ok(())
    }
}

fn too_many(message: String) -> Result<()> {
    Err(Failure::new(FailureCode::TooManyPixels, message))
}
