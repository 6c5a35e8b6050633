//! Decides what each output will be, from its options and the input's header, before any pixel is decoded.

use imgpress_model::output::OutputSpec;

use crate::{
    geometry::Geometry,
    header::{Animation, Header},
    orientation::Orientation,
};

/// The decisions for one output.
pub struct Plan<'a> {
    pub spec: &'a OutputSpec,
    /// Whether this is the first output, which the placeholder is made from.
    pub is_main: bool,
    /// How the decoded pixels must be rotated and mirrored.
    pub orientation: Orientation,
    /// The crop and the output size, measured on the picture after `orientation` has been applied.
    pub geometry: Geometry,
    /// `None` if the output is a still picture.
    pub animation: Option<Animation>,
}

pub fn for_outputs<'a>(header: &Header, specs: &'a [OutputSpec]) -> Vec<Plan<'a>> {
    let plan = |(index, spec): (usize, &'a OutputSpec)| {
        let orientation = header.orientation;
        let geometry = Geometry::new(orientation.turn(header.size), spec);
        let animation = header.animation_kept_in(spec.format);
        Plan { spec, is_main: index == 0, orientation, geometry, animation }
    };
    specs.iter().enumerate().map(plan).collect()
}

/// The largest scale of any output. The input is decoded once, so that decode must have enough detail for all.
pub fn largest_scale(plans: &[Plan]) -> f64 {
    plans.iter().map(|plan| plan.geometry.scale()).fold(0.0, f64::max)
}
