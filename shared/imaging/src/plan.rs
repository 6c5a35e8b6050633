//! Decides what each output will be, from its options and the input's header, before any pixel is decoded.

use imgpress_model::output::OutputSpec;

use crate::{
    content::Content,
    decode::{ImageFile, Reduction},
    effort::{self, Decoding, Effort, Load},
    failure::Result,
    geometry::Geometry,
    header::{Animation, Header},
    orientation::Orientation,
};

/// The decisions for a whole request.
pub struct RequestPlan<'a> {
    /// The input is decoded once, at a size that has enough detail for every output.
    pub reduction: Reduction,
    pub outputs: Vec<Plan<'a>>,
    pub estimated_seconds: f64,
}

/// The decisions for one output.
pub struct Plan<'a> {
    pub spec: &'a OutputSpec,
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
    pub effort: Effort,
}

pub fn for_request<'a>(
    file: &ImageFile,
    specs: &'a [OutputSpec],
    max_pixels: u64,
) -> Result<RequestPlan<'a>> {
    let header = &file.header;
    let outputs: Vec<_> = specs
        .iter()
        .enumerate()
        .map(|(index, spec)| for_output(header, index, spec))
        .collect::<Result<_>>()?;
    // With no output, the whole picture is decoded, which checks the file.
    let largest_scale = outputs.iter().map(|plan| plan.geometry.scale()).reduce(f64::max).unwrap_or(1.0);
    let reduction = file.reduction_for(largest_scale * header.pixel_aspect.stretch(), max_pixels);

    let mut plan = RequestPlan { reduction, outputs, estimated_seconds: 0.0 };
    plan.choose_efforts(file, Content::Photo);
    Ok(plan)
}

impl<'a> RequestPlan<'a> {
    /// A picture is taken to be a photo until it has been decoded. A graphic costs more, so call this again then.
    pub fn choose_efforts(&mut self, file: &ImageFile, content: Content) {
        let load = |plan: &Plan<'a>| Load {
            spec: plan.spec,
            content,
            frame_pixels: plan.geometry.output.pixels(),
            total_pixels: plan.total_pixels,
        };
        let loads: Vec<_> = self.outputs.iter().map(load).collect();
        let decoding = Decoding {
            image_type: file.image_type,
            coded_pixels: file.header.coded_size.pixels(),
            decoded_pixels: self.reduction.largest_picture.pixels(),
        };
        let (efforts, seconds) = effort::choose(&decoding, &loads);
        self.outputs.iter_mut().zip(efforts).for_each(|(plan, effort)| plan.effort = effort);
        self.estimated_seconds = seconds;
    }
}

pub fn geometry(header: &Header, spec: &OutputSpec) -> Result<Geometry> {
    Geometry::new(header.orientation.turn(header.pixel_aspect.in_square_pixels(header.size)), spec)
}

fn for_output<'a>(header: &Header, index: usize, spec: &'a OutputSpec) -> Result<Plan<'a>> {
    let (orientation, geometry) = (header.orientation.then(spec.rotate.into()), geometry(header, spec)?);
    let animation = header.animation_kept_in(spec.format);
    let frames =
        animation.map_or(1.0, |animation| animation.stored_pixels as f64 / header.size.pixels() as f64);
    let total_pixels = (geometry.output.pixels() as f64 * frames.max(1.0)) as u64;
    Ok(Plan { spec, index, orientation, geometry, animation, total_pixels, effort: Effort::Full })
}
