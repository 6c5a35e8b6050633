//! The steps from an input file to its outputs. `run` lists them, and `transform` lists those that change pixels.

use std::{borrow::Cow, panic};

use image::DynamicImage;
use imgpress_model::output::{Failure, OutputSpec, Quality};

use crate::{
    auto_quality,
    decode::{self, Frame, Frames, Input},
    encode::{self, Encoded, animation::AnimatedWebp},
    failure::{self, Result},
    limits,
    output::Compressed,
    pixels::ownership::lend_then_give_to_last,
    plan::{self, Plan},
    steps::{alpha, never_bigger, orient, placeholder, resize},
};

/// Decodes `input` once and encodes it as each of `specs` asks. The same arguments give the same bytes.
///
/// Nothing here limits time or memory, so give untrusted files to `child::Encoder` instead.
pub fn compress(input: &[u8], specs: &[OutputSpec], max_pixels: u64) -> Result<Compressed, Failure> {
    // A decoder that panics on a file would do so at every attempt, so a panic is reported as a final failure.
    panic::catch_unwind(|| run(input, specs, max_pixels)).unwrap_or_else(|_| Err(failure::decoder_panicked()))
}

fn run(bytes: &[u8], specs: &[OutputSpec], max_pixels: u64) -> Result<Compressed> {
    let file = decode::open(bytes, max_pixels)?;
    limits::check(&file.header, specs, max_pixels)?;
    let plans = plan::for_outputs(&file.header, specs);
    let (input, first_frame, later_frames) = file.decode(plan::largest_scale(&plans))?;
    let mut drafts = encode_first_frame(first_frame, &plans, &input)?;
    encode_later_frames(later_frames, &mut drafts, &input)?;
    Ok(finish(drafts, &input))
}

/// Turns a decoded frame into the upright 8-bit sRGB picture that one output shows.
///
/// Resizing comes first so that the other steps have fewer pixels to work on. A step with nothing to do returns
/// its argument without a copy.
fn transform<'a>(pixels: Cow<'a, DynamicImage>, plan: &Plan, input: &Input) -> Result<Cow<'a, DynamicImage>> {
    let stored_geometry = plan.geometry.before_orienting(plan.orientation);
    let pixels = resize::crop_and_scale(pixels, input.decoded_scale, &stored_geometry)?;
    let pixels = input.colour_space.to_srgb(pixels);
    let pixels = alpha::remove_unless_needed(pixels, plan.spec.format);
    Ok(orient::apply(pixels, plan.orientation))
}

/// Chooses how a picture is encoded, and encodes it.
fn encode_still(picture: &DynamicImage, spec: &OutputSpec) -> Result<Encoded> {
    match spec.quality {
        Quality::Fixed(quality) => encode::still(picture, spec.format, quality),
        Quality::Auto => auto_quality::encode(picture, spec.format),
    }
}

/// An output whose first frame has been encoded.
struct Draft<'a> {
    plan: &'a Plan<'a>,
    content: Content,
    /// Only the main output has one.
    placeholder: Option<String>,
}

enum Content {
    Still(Encoded),
    /// The later frames have yet to be added.
    Animation(AnimatedWebp),
}

/// Starts every output. A still input has only this frame, and a still output needs no other.
fn encode_first_frame<'a>(frame: Frame, plans: &'a [Plan], input: &Input) -> Result<Vec<Draft<'a>>> {
    lend_then_give_to_last(frame.pixels, plans, |pixels, plan| {
        let picture = transform(pixels, plan, input)?;
        let placeholder = plan.is_main.then(|| placeholder::thumbhash(&picture)).transpose()?;
        let still = encode_still(&picture, plan.spec)?;
        let content = match plan.animation {
            None => Content::Still(never_bigger::limit_still(still, &picture, &plan.geometry, input)?),
            Some(animation) => {
                Content::Animation(AnimatedWebp::new(&picture, frame.duration_ms, animation, still)?)
            }
        };
        Ok(Draft { plan, content, placeholder })
    })
}

/// Adds each later frame to every animated output before it decodes the next, so that frames do not pile up in
/// memory. If no output is animated, they are never decoded.
fn encode_later_frames(frames: Frames, drafts: &mut [Draft], input: &Input) -> Result<()> {
    if drafts.iter().all(|draft| draft.plan.animation.is_none()) {
        return Ok(());
    }
    for frame in frames {
        let frame = frame?;
        for draft in &mut *drafts {
            if let Content::Animation(webp) = &mut draft.content {
                let picture = transform(Cow::Borrowed(&frame.pixels), draft.plan, input)?;
                webp.add_frame(&picture, frame.duration_ms)?;
            }
        }
    }
    Ok(())
}

fn finish(mut drafts: Vec<Draft>, input: &Input) -> Compressed {
    let placeholder = drafts.iter_mut().find_map(|draft| draft.placeholder.take()).unwrap_or_default();
    let outputs = drafts.into_iter().map(|Draft { plan, content, .. }| {
        let encoded = match content {
            Content::Still(encoded) => encoded,
            Content::Animation(webp) => never_bigger::limit_animation(webp.finish(), &plan.geometry, input),
        };
        encoded.into_output(plan.geometry.output)
    });
    Compressed { outputs: outputs.collect(), placeholder }
}
