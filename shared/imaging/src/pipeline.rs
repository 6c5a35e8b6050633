//! The steps from an input file to its outputs. `run` lists them, and `transform` lists those that change pixels.

use std::{
    borrow::Cow,
    panic::{self, AssertUnwindSafe},
};

use image::{DynamicImage, math::Rect};
use imgpress_model::{
    output::{DEFAULT_QUALITY, Failure, Format, OutputSpec, Quality},
    render::RenderOptions,
};
use serde::{Deserialize, Serialize};

use crate::{
    auto_quality,
    content::Content,
    decode::{self, Frame, Input, LaterFrames},
    encode::{self, Encoded, Method, animation::AnimatedWebp},
    failure::{self, Result},
    limits::{self, Limits},
    metadata::{self, Metadata, Rights},
    output::{Compressed, Output, Summary},
    pixels::ownership::lend_then_give_to_last,
    plan::{self, Plan},
    render,
    steps::{alpha, keep, lossless, never_bigger, orient, placeholder, resize::Scaling},
};

/// What to make from a file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Specs(Vec<OutputSpec>),
    /// One output, whose spec depends on the picture.
    Render(RenderOptions),
}

impl Task {
    pub fn output_count(&self) -> usize {
        match self {
            Self::Specs(specs) => specs.len(),
            Self::Render(_) => 1,
        }
    }
}

/// Decodes `input` once and encodes it as each of `specs` asks. The same arguments give the same bytes.
///
/// Nothing here limits time or memory, so give untrusted files to `child::Encoder` instead.
pub fn compress(input: &[u8], specs: &[OutputSpec], max_pixels: u64) -> Result<Compressed, Failure> {
    let mut outputs = Vec::new();
    let limits = Limits { max_pixels, time: None };
    let task = Task::Specs(specs.to_vec());
    let Summary { placeholder, taken_at } =
        compress_each(input, &task, limits, &mut |index, output| outputs.push((index, output)))?;
    outputs.sort_by_key(|(index, _)| *index);
    Ok(Compressed { outputs: outputs.into_iter().map(|(_, output)| output).collect(), placeholder, taken_at })
}

/// Gives each output to `emit` as soon as it is finished, with its place among the task's, so that they need not all be in
/// memory at once.
pub(crate) fn compress_each(input: &[u8], task: &Task, limits: Limits, emit: Emit) -> Result<Summary> {
    let perform = || match task {
        Task::Specs(specs) => run(input, specs, limits, emit),
        Task::Render(options) => run_render(input, options, limits, emit),
    };
    // A decoder that panics on a file would do so at every attempt, so a panic is reported as a final failure.
    panic::catch_unwind(AssertUnwindSafe(perform)).unwrap_or_else(|_| Err(failure::decoder_panicked()))
}

type Emit<'a> = &'a mut dyn FnMut(usize, Output);

fn run(bytes: &[u8], specs: &[OutputSpec], limits: Limits, emit: Emit) -> Result<Summary> {
    let file = decode::open(bytes, limits.max_pixels)?;
    limits::check_header(&file.header)?;
    let keeping: Vec<_> = specs.iter().map(|spec| keep::if_strippable(spec, &file)).collect();
    let mut plan = plan::for_request(&file, &keeping, limits.max_pixels)?;
    limits::check_plan(&file.header, &plan, limits)?;
    let (input, first_frame, later_frames) = file.decode(plan.reduction.scale)?;

    let wants_stripped = keeping.iter().any(|spec| spec.keep_data.is_some());
    let stripped = wants_stripped.then(|| keep::stripped_input(&input)).flatten();
    if wants_stripped && stripped.is_none() {
        plan = plan::for_request(&file, specs, limits.max_pixels)?;
        limits::check_plan(&file.header, &plan, limits)?;
    }
    plan.choose_efforts(&file, input.content);
    encode_outputs(bytes, stripped, &input, first_frame, later_frames, &plan.outputs, emit)
}

/// Like [`run`], but the output is planned again once the pixels have shown which format suits them.
fn run_render(bytes: &[u8], options: &RenderOptions, limits: Limits, emit: Emit) -> Result<Summary> {
    let file = decode::open(bytes, limits.max_pixels)?;
    limits::check_header(&file.header)?;
    let provisional = [render::provisional_spec(options, &file.header)];
    let plan = plan::for_request(&file, &provisional, limits.max_pixels)?;
    let size = plan.outputs[0].geometry.output;
    limits::check_render(size)?;
    limits::check_plan(&file.header, &plan, limits)?;
    let (input, first_frame, later_frames) = file.decode(plan.reduction.scale)?;

    let specs = [render::spec(options, &file.header, &first_frame.pixels, input.content, size)];
    let mut plan = plan::for_request(&file, &specs, limits.max_pixels)?;
    plan.choose_efforts(&file, input.content);
    let output = &mut plan.outputs[0];
    output.effort = output.effort.min(render::highest_effort(output.spec.format, input.content, size));
    encode_outputs(bytes, None, &input, first_frame, later_frames, &plan.outputs, emit)
}

fn encode_outputs(
    bytes: &[u8],
    stripped: Option<Vec<u8>>,
    input: &Input,
    first_frame: Frame,
    later_frames: Box<dyn LaterFrames + '_>,
    plans: &[Plan],
    emit: Emit,
) -> Result<Summary> {
    let metadata = Metadata::read(bytes, input.file.image_type);
    let rights = plans.iter().any(|plan| plan.spec.keep_copyright).then(|| metadata.rights());
    let mut outputs =
        OutputsInProgress { input, stripped, rights, emit, animations: Vec::new(), placeholder: None };
    outputs.encode_first_frame(first_frame, plans)?;
    outputs.encode_later_frames(later_frames)?;
    Ok(Summary { placeholder: outputs.finish_animations()?, taken_at: metadata.taken_at() })
}

/// Turns a decoded frame into the upright 8-bit sRGB picture that one output shows.
///
/// Resizing comes first so that the other steps have fewer pixels to work on. A step with nothing to do returns
/// its argument without a copy.
fn transform<'a>(pixels: Cow<'a, DynamicImage>, plan: &Plan, input: &Input) -> Result<Cow<'a, DynamicImage>> {
    let pixels = Scaling::new(plan, input).apply(pixels)?;
    Ok(transform_scaled(pixels, plan, input))
}

fn transform_scaled<'a>(pixels: Cow<'a, DynamicImage>, plan: &Plan, input: &Input) -> Cow<'a, DynamicImage> {
    let pixels = input.colour_space.to_srgb(pixels);
    let pixels = alpha::remove_unless_needed(pixels, plan.spec.format);
    orient::apply(pixels, plan.orientation)
}

/// Like [`transform`], for just the part of the output that depends on the `changed` area of a frame. Returns that part
/// and its place in the output, or `None` if the output does not show the area.
fn transform_part(
    pixels: &DynamicImage,
    changed: Rect,
    plan: &Plan,
    input: &Input,
) -> Result<Option<(DynamicImage, Rect)>> {
    let scaling = Scaling::new(plan, input);
    let Some((part, place)) = scaling.apply_to_part(pixels, changed)? else { return Ok(None) };
    let part = transform_scaled(Cow::Owned(part), plan, input).into_owned();
    Ok(Some((part, plan.orientation.turn_area(place, scaling.output))))
}

/// Like [`transform`] of the first frame, without smoothing. This is seldom needed, so the frame is decoded again.
fn transform_without_smoothing(plan: &Plan, input: &Input) -> Result<DynamicImage> {
    let (_, frame, _) = input.file.decode(input.decoded_scale)?;
    let pixels = Scaling::new(plan, input).apply_without_smoothing(frame.pixels);
    Ok(transform_scaled(Cow::Owned(pixels), plan, input).into_owned())
}

/// Encodes a picture in the way that suits it. It also returns the quality for lossy coding, which an animation's later
/// frames need even if its first is lossless.
fn encode_still(picture: &DynamicImage, spec: &OutputSpec, method: Method) -> Result<(Encoded, u8)> {
    let lossy = match spec.quality {
        Quality::Fixed(quality) => encode::still(picture, method, quality)?,
        Quality::Keep => encode::still(picture, method, DEFAULT_QUALITY)?,
        Quality::Auto => auto_quality::encode(picture, method)?,
    };
    let quality = lossy.quality;
    let may_suit_lossless = method.content == Content::Graphic || auto_quality::missed_target(&lossy);
    let tries_lossless = method.format == Format::Webp && may_suit_lossless;
    Ok((if tries_lossless { lossless::choose(lossy, picture, method)? } else { lossy }, quality))
}

struct OutputsInProgress<'a> {
    input: &'a Input<'a>,
    /// What every output that has `keep_data` consists of. `None` if there is none, or if the data cannot be kept.
    stripped: Option<Vec<u8>>,
    /// `None` unless some output keeps the copyright notice.
    rights: Option<Rights>,
    emit: Emit<'a>,
    /// The animated outputs, which have yet to get their later frames.
    animations: Vec<(&'a Plan<'a>, AnimatedWebp)>,
    placeholder: Option<String>,
}

impl<'a> OutputsInProgress<'a> {
    /// Finishes every still output, and starts every animated one.
    fn encode_first_frame(&mut self, frame: Frame, plans: &'a [Plan]) -> Result<()> {
        let input = self.input;
        lend_then_give_to_last(frame.pixels, plans, |pixels, plan| {
            let picture = transform(pixels, plan, input)?;
            if plan.index == 0 {
                self.placeholder = Some(placeholder::thumbhash(&picture)?);
            }
            if let Some(bytes) = plan.spec.keep_data.and_then(|_| self.stripped.clone()) {
                let frames = plan.animation.map_or(1, |animation| animation.frames);
                return self.finish(
                    plan,
                    Encoded { bytes, format: plan.spec.format, frames, quality: 100, score: None },
                );
            }
            let is_scaled = !Scaling::new(plan, input).only_crops();
            let method = Method::new(plan.spec.format, plan.effort, input.content, is_scaled, &picture);
            let (still, quality) = encode_still(&picture, plan.spec, method)?;
            match plan.animation {
                None => {
                    let unsmoothed = || transform_without_smoothing(plan, input);
                    self.finish(
                        plan,
                        never_bigger::limit_still(
                            still,
                            &picture,
                            unsmoothed,
                            method,
                            &plan.geometry,
                            input,
                        )?,
                    )
                }
                Some(animation) => {
                    let webp = AnimatedWebp::new(
                        &picture,
                        frame.duration_ms,
                        animation,
                        Encoded { quality, ..still },
                        method,
                    );
                    self.animations.push((plan, webp));
                    Ok(())
                }
            }
        })
    }

    /// Adds each later frame to every animated output before it decodes the next, so that frames do not pile up in
    /// memory. If no output is animated, they are never decoded.
    fn encode_later_frames(&mut self, mut frames: Box<dyn LaterFrames + '_>) -> Result<()> {
        while !self.animations.is_empty()
            && let Some(frame) = frames.advance()?
        {
            for (plan, webp) in &mut self.animations {
                let part =
                    frame.changed.map(|changed| transform_part(frame.pixels, changed, plan, self.input));
                webp.add_frame(part.transpose()?.flatten(), frame.duration_ms)?;
            }
        }
        Ok(())
    }

    /// Returns the placeholder.
    fn finish_animations(mut self) -> Result<String> {
        for (plan, webp) in std::mem::take(&mut self.animations) {
            self.finish(plan, never_bigger::limit_animation(webp.finish(), &plan.geometry, self.input))?;
        }
        Ok(self.placeholder.unwrap_or_default())
    }

    fn finish(&mut self, plan: &Plan, mut encoded: Encoded) -> Result<()> {
        if let Some(rights) = self.rights.as_ref().filter(|_| plan.spec.keep_copyright) {
            encoded.bytes = metadata::embed(encoded.bytes, encoded.format, plan.geometry.output, rights)?;
        }
        (self.emit)(plan.index, encoded.into_output(plan.geometry.output));
        Ok(())
    }
}
