//! What to make from a file.

use std::cmp::Reverse;

use image::DynamicImage;
use imgpress_model::{
    output::{Format, OutputSpec, Quality},
    rates::{Effort, Load},
    render::{MAX_RENDER_SIDE, RenderOptions},
};
use serde::{Deserialize, Serialize};

use crate::{content::Content, effort, plan::RequestPlan, render, size::Size};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Specs(Vec<OutputSpec>),
    /// One output, whose format may depend on the picture.
    Render(RenderOptions),
}

/// How one output is coded.
#[derive(Clone, Copy)]
pub struct Coding {
    pub format: Format,
    pub quality: Quality,
    pub effort: Effort,
}

impl Task {
    pub fn specs(&self) -> Vec<OutputSpec> {
        match self {
            Self::Specs(specs) => specs.clone(),
            Self::Render(options) => vec![render::spec(options)],
        }
    }

    pub fn max_output_pixels(&self) -> u64 {
        match self {
            Self::Specs(_) => u64::MAX,
            // Only a render with a side left unbounded can have more.
            Self::Render(_) => Size::new(MAX_RENDER_SIDE, MAX_RENDER_SIDE).pixels(),
        }
    }

    /// The place of the output that gives the perceptual hash. It is the largest, so that a tiny main output cannot hide
    /// what a variant shows.
    pub fn output_to_hash(&self, plan: &RequestPlan) -> Option<usize> {
        let largest =
            plan.outputs.iter().min_by_key(|plan| (Reverse(plan.geometry.output.pixels()), plan.index));
        largest.filter(|_| matches!(self, Self::Specs(_))).map(|plan| plan.index)
    }

    /// Decides what has to wait for the decoded `pixels`.
    pub fn codings(&self, plan: &RequestPlan, pixels: &DynamicImage, content: Content) -> Vec<Coding> {
        let with_ceiling = |(load, output)| match self {
            Self::Specs(_) => (load, Effort::Full),
            Self::Render(options) => {
                let format = render::format(options, output, pixels, content);
                let ceiling = render::highest_effort(format, content, output);
                (Load { format, quality: render::quality(options, format), ..load }, ceiling)
            }
        };
        let (loads, ceilings): (Vec<_>, Vec<_>) = plan.loads().zip(&plan.outputs).map(with_ceiling).unzip();
        let efforts = effort::choose(plan.decoding_seconds, &loads).into_iter().zip(ceilings);
        let coding = |(Load { format, quality, .. }, (effort, ceiling))| Coding {
            format,
            quality,
            effort: Effort::min(effort, ceiling),
        };
        loads.into_iter().zip(efforts).map(coding).collect()
    }
}
