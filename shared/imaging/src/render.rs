//! Decides the format, the quality and the effort of a render. Someone is waiting for it, so time counts for more than
//! it does in a job.

use image::{DynamicImage, GenericImageView};
use imgpress_model::{
    output::{Fit, Format, OutputSpec, Quality},
    rates::Effort,
    render::{FormatChoice, RenderOptions},
};

use crate::{content::Content, plan::Plan};

/// The largest AVIF that is worth its wait with full chroma. It is a little more than 1280 × 960.
const MAX_QUICK_AVIF_PIXELS: u64 = 1_250_000;

/// Qualities of WebP, JPEG and AVIF that give a typical photo the same SSIMULACRA2 score. The `render` benchmark checks them.
const EQUAL_QUALITIES: [[u8; 3]; 11] = [
    [1, 9, 3],
    [10, 19, 22],
    [25, 27, 33],
    [50, 43, 43],
    [65, 56, 49],
    [75, 64, 53],
    [80, 74, 59],
    [85, 81, 66],
    [90, 87, 76],
    [95, 92, 87],
    [100, 96, 95],
];

/// The spec to plan by. An automatic format is chosen only after decoding, so this has the candidate with the lowest limit
/// on a side. If the client takes WebP it is that one, and only then is an animation kept.
pub fn spec(options: &RenderOptions) -> OutputSpec {
    let format = match options.format {
        FormatChoice::Exactly(format) => format,
        FormatChoice::Auto { webp: true, .. } => Format::Webp,
        FormatChoice::Auto { avif: true, .. } => Format::Avif,
        FormatChoice::Auto { .. } => Format::Jpeg,
    };
    OutputSpec {
        format,
        quality: quality(options, format),
        width: options.bounds.width,
        height: options.bounds.height,
        fit: options.fit,
        // Only a crop is worth a search for faces.
        focus: options.focus.filter(|_| options.fit == Fit::Cover),
        bg: options.bg,
        enlarge: options.enlarge,
        blur: options.blur,
        // A stored picture has a notice only if its upload asked to keep it.
        keep_copyright: true,
        ..OutputSpec::default()
    }
}

pub fn format(options: &RenderOptions, plan: &Plan, pixels: &DynamicImage, content: Content) -> Format {
    let (avif, webp) = match options.format {
        FormatChoice::Exactly(format) => return format,
        FormatChoice::Auto { avif, webp } => (avif, webp),
    };
    match content {
        _ if plan.animation.is_some() => Format::Webp,
        // Only these two can be lossless.
        Content::Graphic if webp => Format::Webp,
        Content::Graphic => Format::Png,
        Content::Photo if avif && (is_quick_as_avif(plan) || !webp) => Format::Avif,
        Content::Photo if webp => Format::Webp,
        Content::Photo if has_transparency(plan, pixels) => Format::Png,
        Content::Photo => Format::Jpeg,
    }
}

/// For a photo, these efforts take about half the time, and only a few percent more bytes.
pub fn highest_effort(format: Format, content: Content, plan: &Plan) -> Effort {
    match (format, content) {
        (Format::Webp, Content::Photo) => Effort::Reduced,
        (Format::Avif, _) if !is_quick_as_avif(plan) => Effort::Reduced,
        (Format::Avif, Content::Photo) => Effort::Quick,
        _ => Effort::Full,
    }
}

/// The quality in `format` that looks like the one asked for, which is on WebP's scale.
pub fn quality(options: &RenderOptions, format: Format) -> Quality {
    let column = match format {
        Format::Webp | Format::Png => return Quality::Fixed(options.quality),
        Format::Jpeg => 1,
        Format::Avif => 2,
    };
    let above =
        EQUAL_QUALITIES.partition_point(|row| row[0] < options.quality).clamp(1, EQUAL_QUALITIES.len() - 1);
    let [low, high] = [above - 1, above].map(|row| EQUAL_QUALITIES[row].map(f64::from));
    let along = (f64::from(options.quality) - low[0]) / (high[0] - low[0]);
    Quality::Fixed((low[column] + along * (high[column] - low[column])).round() as u8)
}

fn is_quick_as_avif(plan: &Plan) -> bool {
    plan.geometry.output.pixels() <= MAX_QUICK_AVIF_PIXELS
}

fn has_transparency(plan: &Plan, pixels: &DynamicImage) -> bool {
    let is_padded = plan.geometry.picture != plan.geometry.output;
    let has_holes = || pixels.color().has_alpha() && pixels.pixels().any(|(_, _, pixel)| pixel[3] < u8::MAX);
    plan.spec.background().is_none_or(|background| !background.is_opaque()) && (is_padded || has_holes())
}
