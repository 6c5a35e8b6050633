//! Refuses a request that is over a limit, from the input's header and before any pixel is decoded.

use std::time::Duration;

use imgpress_model::{
    output::{Failure, FailureCode},
    rates::{Effort, Load},
};

use crate::{
    failure::{self, Result},
    header::{Animation, Header},
    limits::{
        Limits, MAX_ANIMATION_PIXELS, MAX_FRAMES, MAX_INPUT_SIDE, MAX_REDUCED_INPUT_PIXELS,
        MAX_STORED_ANIMATION_PIXELS, MAX_WORKING_BYTES,
    },
    plan::RequestPlan,
    size::Size,
    task::Task,
    window::Window,
};

/// The rates are for detailed photos. A blank picture takes as little as a third of that time, and a processor may be faster.
const MAX_OVERESTIMATE: f64 = 4.0;

/// The checks that a plan depends on.
pub fn header(header: &Header) -> Result<()> {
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

pub fn plan(header: &Header, task: &Task, plan: &RequestPlan, limits: Limits) -> Result<()> {
    input_pixels(header, &plan.window, limits.max_pixels)?;
    let max_output_pixels = limits.max_pixels.min(task.max_output_pixels());
    for output in &plan.outputs {
        let Size { width, height } = output.geometry.output;
        if output.geometry.output.pixels() > max_output_pixels {
            return too_many(format!(
                "An output would be {width} × {height} pixels, more than the limit of {max_output_pixels} in all. \
                 Ask for a smaller size."
            ));
        }
        // The frames after the first are decoded only if some output keeps the animation.
        if let Some(kept) = output.animation {
            animation(header, kept.frames, kept.stored_pixels, output.total_pixels)?;
        }
    }
    limits.time.map_or(Ok(()), |limit| time(plan, limit))
}

/// Whether the whole file may be decoded, with every frame at its full size.
pub fn may_decode_whole(header: &Header, max_pixels: u64) -> bool {
    let fits = |all: Animation| animation(header, all.frames, all.stored_pixels, all.stored_pixels).is_ok();
    header.coded_size.pixels() <= max_pixels && header.animation.is_none_or(fits)
}

/// Refuses only what surely cannot fit. So it counts the least effort, and no later frame, since none need have changed.
fn time(plan: &RequestPlan, limit: Duration) -> Result<()> {
    let first_frame = |load: Load| Load { total_pixels: load.frame_pixels, ..load }.seconds(Effort::Least);
    let seconds = plan.decoding_seconds + plan.loads().map(first_frame).sum::<f64>();
    let limit = limit.as_secs_f64();
    if seconds / MAX_OVERESTIMATE <= limit {
        return Ok(());
    }
    let message = format!(
        "These outputs would take about {:.0} s to make, and the limit is {limit} s. Ask for smaller sizes or fewer variants.",
        seconds.ceil()
    );
    Err(Failure::new(FailureCode::Timeout, message))
}

fn input_pixels(header: &Header, window: &Window, max_pixels: u64) -> Result<()> {
    let (Size { width, height }, pixels) = (header.coded_size, header.coded_size.pixels());
    let over = |limit: u64, advice: &str| {
        too_many(format!(
            "The image is {width} × {height} pixels, more than the limit of {limit} in all. {advice}"
        ))
    };
    if pixels <= max_pixels {
        Ok(())
    } else if !window.is_adjustable {
        over(max_pixels, "Scale it down and upload it again.")
    } else if pixels > MAX_REDUCED_INPUT_PIXELS {
        over(max_pixels.max(MAX_REDUCED_INPUT_PIXELS), "Scale it down and upload it again.")
    } else if window.working_bytes > MAX_WORKING_BYTES {
        over(
            max_pixels,
            "A progressive JPEG of this size needs too much memory to reduce. Save it as a baseline JPEG.",
        )
    } else if window.largest_picture.pixels() > max_pixels {
        over(
            max_pixels,
            "It can still be used for smaller outputs: ask for a width or a height that scales it down, or crop it.",
        )
    } else {
        Ok(())
    }
}

fn animation(header: &Header, frames: u32, stored_pixels: u64, output_pixels: u64) -> Result<()> {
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
