//! Turns a decoded frame into the upright 8-bit sRGB picture that one output shows.

use std::borrow::Cow;

use image::{DynamicImage, math::Rect};
use imgpress_model::output::Format;

use super::{alpha, orient, resize::Scaling};
use crate::{decode::Input, failure::Result, plan::Plan};

/// Resizing comes first so that the other steps have fewer pixels to work on. A step with nothing to do returns its argument
/// without a copy.
pub fn whole<'a>(
    pixels: Cow<'a, DynamicImage>,
    plan: &Plan,
    format: Format,
    input: &Input,
) -> Result<Cow<'a, DynamicImage>> {
    Ok(after_resizing(Scaling::new(plan, input).apply(pixels)?, plan, format, input))
}

/// Makes just the part of an animated output that depends on the `changed` area of a frame. Returns that part and its place
/// in the output, or `None` if the output does not show the area.
pub fn part(
    pixels: &DynamicImage,
    changed: Rect,
    plan: &Plan,
    input: &Input,
) -> Result<Option<(DynamicImage, Rect)>> {
    let scaling = Scaling::new(plan, input);
    let Some((part, place)) = scaling.apply_to_part(pixels, changed)? else { return Ok(None) };
    let part = after_resizing(Cow::Owned(part), plan, Format::Webp, input).into_owned();
    Ok(Some((part, plan.orientation.turn_area(place, scaling.output))))
}

fn after_resizing<'a>(
    pixels: Cow<'a, DynamicImage>,
    plan: &Plan,
    format: Format,
    input: &Input,
) -> Cow<'a, DynamicImage> {
    let pixels = input.colour_space.to_srgb(pixels);
    let pixels = alpha::remove_unless_needed(pixels, format);
    orient::apply(pixels, plan.orientation)
}
