//! Decides what each output will show, from its options and the input's header, before any pixel is decoded.

use image::math::Rect;
use imgpress_model::{
    output::OutputSpec,
    rates::{self, Load},
};

use crate::{
    decode::ImageFile,
    failure::Result,
    geometry::Geometry,
    header::{Animation, Header},
    orientation::Orientation,
    pixels::resample::FILTER_RADIUS,
    size::{Size, enclosing},
    window::{Need, Window},
};

/// A decoder enlarges chroma less well in this many pixels along the edge of what it decodes.
const DECODER_MARGIN: f64 = 16.0;

/// The decisions for a whole request.
pub struct RequestPlan {
    /// The input is decoded once, with enough detail for every output.
    pub window: Window,
    pub decoding_seconds: f64,
    pub outputs: Vec<Plan>,
}

/// The decisions for one output.
pub struct Plan {
    pub spec: OutputSpec,
    /// The output's place among the specs. The first is the main output.
    pub index: usize,
    /// How the decoded pixels must be rotated and mirrored.
    pub orientation: Orientation,
    /// The crop and the output size, measured on the picture after `orientation` has been applied.
    pub geometry: Geometry,
    /// `None` if the output is a still picture.
    pub animation: Option<Animation>,
    /// The pixels to encode in all of its frames. For an animation that is the most that can have changed.
    pub total_pixels: u64,
}

/// What an output shows along one axis of the picture as it is stored, in fractions of a pixel.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: f64,
    pub length: f64,
    pub output_length: u32,
}

pub fn for_request(file: &ImageFile, specs: Vec<OutputSpec>, max_pixels: u64) -> Result<RequestPlan> {
    let header = &file.header;
    let outputs = specs.into_iter().enumerate().map(|(index, spec)| for_output(header, index, spec));
    let outputs: Vec<_> = outputs.collect::<Result<_>>()?;
    // With no output, the whole picture is decoded, which checks the file.
    let area = outputs.iter().map(|plan| plan.needed_area(header.size)).reduce(enclosing);
    let scale = outputs.iter().map(|plan| plan.geometry.scale()).reduce(f64::max).unwrap_or(1.0);
    let need =
        Need { area: area.unwrap_or(header.size.at(0, 0)), scale: scale * header.pixel_aspect.stretch() };
    let window = file.window_for(need, max_pixels);
    let decoding_seconds = rates::decoding_seconds(Some(file.image_type), Size::from(window.area).pixels());
    Ok(RequestPlan { window, decoding_seconds, outputs })
}

pub fn geometry(header: &Header, spec: &OutputSpec) -> Result<Geometry> {
    Geometry::new(header.orientation.turn(header.pixel_aspect.in_square_pixels(header.size)), spec)
}

fn for_output(header: &Header, index: usize, spec: OutputSpec) -> Result<Plan> {
    let (orientation, geometry) = (header.orientation.then(spec.rotate.into()), geometry(header, &spec)?);
    let animation = header.animation_kept_in(spec.format);
    let frames =
        animation.map_or(1.0, |animation| animation.stored_pixels as f64 / header.size.pixels() as f64);
    let total_pixels = (geometry.output.pixels() as f64 * frames.max(1.0)) as u64;
    Ok(Plan { spec, index, orientation, geometry, animation, total_pixels })
}

impl RequestPlan {
    /// What each output takes, as its spec stands.
    pub fn loads(&self) -> impl Iterator<Item = Load> {
        self.outputs.iter().map(|plan| Load {
            format: plan.spec.format,
            quality: plan.spec.quality,
            input_pixels: self.window.largest_picture.pixels(),
            frame_pixels: plan.geometry.output.pixels(),
            total_pixels: plan.total_pixels,
        })
    }
}

impl Plan {
    /// Across, and then down. `stored` is the size in the header.
    pub fn spans(&self, stored: Size) -> [Span; 2] {
        let Geometry { source, area, output, .. } = self.geometry.before_orienting(self.orientation);
        let span = |stored: u32, source: u32, start: u32, length: u32, output_length| {
            let to_stored = |length: u32| f64::from(length) * f64::from(stored) / f64::from(source);
            Span { start: to_stored(start), length: to_stored(length), output_length }
        };
        [
            span(stored.width, source.width, area.x, area.width, output.width),
            span(stored.height, source.height, area.y, area.height, output.height),
        ]
    }

    /// The stored pixels that the output depends on.
    fn needed_area(&self, stored: Size) -> Rect {
        let with_margin = |Span { start, length, output_length }, available: u32| {
            let margin = FILTER_RADIUS * (length / f64::from(output_length)).max(1.0) + DECODER_MARGIN;
            let (first, end) =
                ((start - margin) as u32, ((start + length + margin).ceil() as u32).min(available));
            (first, end - first)
        };
        let [across, down] = self.spans(stored);
        let ((x, width), (y, height)) = (with_margin(across, stored.width), with_margin(down, stored.height));
        Rect { x, y, width, height }
    }
}
