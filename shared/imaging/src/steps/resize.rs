//! Crops and scales a picture, keeping its depth and colour space.

use std::{borrow::Cow, ops::Range};

use fast_image_resize::{FilterType, ResizeOptions};
use image::{DynamicImage, math::Rect};

use crate::{
    content::Content,
    decode::Input,
    failure::Result,
    geometry::Geometry,
    pixels::{decimate::decimate, resample::resample},
    plan::Plan,
    size::Size,
};

/// How far the widest filter reaches from a pixel's centre, in pixels of the smaller picture.
const FILTER_RADIUS: f64 = 3.0;

/// How one output is made from the decoded pixels, before it is turned upright.
pub struct Scaling {
    across: Axis,
    down: Axis,
    pub output: Size,
    filter: FilterType,
}

/// The span of decoded pixels that the output shows along one axis.
///
/// It is kept in fractions of a pixel. A decoder that reduces a picture rounds the size up, so part of the last row and
/// column is padding, and including it would shift the picture slightly.
#[derive(Clone, Copy)]
struct Axis {
    start: f64,
    length: f64,
    output_length: u32,
}

impl Scaling {
    pub fn new(plan: &Plan, input: &Input) -> Self {
        let Geometry { source, area, output, .. } = plan.geometry.before_orienting(plan.orientation);
        let stored = input.file.header.size;
        let axis = |stored: u32, source: u32, start: u32, length: u32, output_length| {
            let to_decoded =
                |length: u32| f64::from(length) * f64::from(stored) / f64::from(source) * input.decoded_scale;
            Axis { start: to_decoded(start), length: to_decoded(length), output_length }
        };
        Self {
            across: axis(stored.width, source.width, area.x, area.width, output.width),
            down: axis(stored.height, source.height, area.y, area.height, output.height),
            output,
            // Lanczos is the sharper. But it leaves faint ripples beside each edge, which on a flat background are
            // visible, and cost many bytes without loss.
            filter: if input.content == Content::Graphic {
                FilterType::Hamming
            } else {
                FilterType::Lanczos3
            },
        }
    }

    /// Picks pixels instead of mixing them. That is cruder, but adds no colours.
    pub fn apply_without_smoothing(&self, pixels: DynamicImage) -> DynamicImage {
        let (columns, rows) = (self.across.spans(pixels.width()), self.down.spans(pixels.height()));
        decimate(&pixels.into_rgba8(), &columns, &rows).into()
    }

    pub fn apply<'a>(&self, pixels: Cow<'a, DynamicImage>) -> Result<Cow<'a, DynamicImage>> {
        let is_whole = self.across.start == 0.0 && self.down.start == 0.0 && Size::of(&pixels) == self.output;
        if is_whole && self.only_crops() {
            return Ok(pixels);
        }
        scale(&pixels, self.across, self.down, self.filter).map(Cow::Owned)
    }

    /// Makes just the part of the output that depends on the `changed` area of `pixels`, and gives its place.
    pub fn apply_to_part(
        &self,
        pixels: &DynamicImage,
        changed: Rect,
    ) -> Result<Option<(DynamicImage, Rect)>> {
        let radius = if self.only_crops() { 0.0 } else { FILTER_RADIUS };
        let columns = self.across.outputs_that_use(changed.x..changed.x + changed.width, radius);
        let rows = self.down.outputs_that_use(changed.y..changed.y + changed.height, radius);
        if columns.is_empty() || rows.is_empty() {
            return Ok(None);
        }
        let place =
            Rect { x: columns.start, y: rows.start, width: columns.len() as u32, height: rows.len() as u32 };
        // The resizer multiplies all of its input by alpha first, so it is given no more than it needs.
        let (across, needed_columns) = self.across.part(columns, radius, pixels.width());
        let (down, needed_rows) = self.down.part(rows, radius, pixels.height());
        let needed = pixels.crop_imm(
            needed_columns.start,
            needed_rows.start,
            needed_columns.len() as u32,
            needed_rows.len() as u32,
        );
        Ok(Some((scale(&needed, across, down, self.filter)?, place)))
    }

    pub fn only_crops(&self) -> bool {
        self.across.only_crops() && self.down.only_crops()
    }
}

fn scale(pixels: &DynamicImage, across: Axis, down: Axis, filter: FilterType) -> Result<DynamicImage> {
    let output = Size::new(across.output_length, down.output_length);
    if across.only_crops() && down.only_crops() {
        return Ok(pixels.crop_imm(across.start as u32, down.start as u32, output.width, output.height));
    }
    // Rounding can put the end of a span a hair past the picture, which the resizer would refuse.
    let length =
        |axis: Axis, available: u32| axis.length.min((f64::from(available) - axis.start) * (1.0 - 1e-15));
    let (width, height) = (length(across, pixels.width()), length(down, pixels.height()));
    resample(pixels, output, ResizeOptions::new().crop(across.start, down.start, width, height), filter)
}

impl Axis {
    fn only_crops(self) -> bool {
        self.start.fract() == 0.0 && self.length == f64::from(self.output_length)
    }

    /// The width of one output pixel, in decoded pixels.
    fn step(self) -> f64 {
        self.length / f64::from(self.output_length)
    }

    /// The decoded pixels that each output pixel covers.
    fn spans(self, decoded_length: u32) -> Vec<Range<u32>> {
        let edge =
            |output: u32| ((self.start + f64::from(output) * self.step()).round() as u32).min(decoded_length);
        (0..self.output_length).map(|output| edge(output).min(decoded_length - 1)..edge(output + 1)).collect()
    }

    fn outputs_that_use(self, decoded: Range<u32>, radius: f64) -> Range<u32> {
        let reach = radius * self.step().max(1.0);
        let to_output =
            |position: f64| ((position - self.start) / self.step()).clamp(0.0, self.output_length.into());
        to_output(f64::from(decoded.start) - reach).floor() as u32
            ..to_output(f64::from(decoded.end) + reach).ceil() as u32
    }

    /// The decoded pixels that `outputs` depend on, and the axis that makes `outputs` from those alone.
    fn part(self, outputs: Range<u32>, radius: f64, decoded_length: u32) -> (Self, Range<u32>) {
        let reach = radius * self.step().max(1.0);
        let (start, length) =
            (self.start + f64::from(outputs.start) * self.step(), outputs.len() as f64 * self.step());
        let needed =
            (start - reach).floor() as u32..((start + length + reach).ceil() as u32).min(decoded_length);
        (Self { start: start - f64::from(needed.start), length, output_length: outputs.len() as u32 }, needed)
    }
}
