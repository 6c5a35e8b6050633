//! Decides the format, the quality and the effort of a render. Someone is waiting for it, so time counts for more than
//! it does in a job.

use image::{DynamicImage, GenericImageView};
use imgpress_model::{
    output::{Format, OutputSpec, Quality},
    render::{FormatChoice, RenderOptions},
};

use crate::{content::Content, effort::Effort, header::Header, size::Size};

/// The largest AVIF that is worth its wait at full effort. It is a little more than 1280 × 960.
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

/// The spec to plan the decoding by, before the pixels are known. Its format keeps all that any other could.
pub fn provisional_spec(options: &RenderOptions, header: &Header) -> OutputSpec {
    let format = match options.format {
        FormatChoice::Exactly(format) => format,
        FormatChoice::Auto { .. } if header.animation.is_some() => Format::Webp,
        FormatChoice::Auto { .. } => Format::Png,
    };
    spec_in(format, options)
}

pub fn spec(
    options: &RenderOptions,
    header: &Header,
    pixels: &DynamicImage,
    content: Content,
    output: Size,
) -> OutputSpec {
    let (avif, webp) = match options.format {
        FormatChoice::Exactly(format) => return spec_in(format, options),
        FormatChoice::Auto { avif, webp } => (avif, webp),
    };
    let format = match content {
        // No other output format keeps an animation, so it is WebP even for a client that did not name that.
        _ if header.animation.is_some() => Format::Webp,
        // Only these two can be lossless.
        Content::Graphic if webp => Format::Webp,
        Content::Graphic => Format::Png,
        Content::Photo if avif && (output.pixels() <= MAX_QUICK_AVIF_PIXELS || !webp) => Format::Avif,
        Content::Photo if webp => Format::Webp,
        Content::Photo if has_transparency(pixels) => Format::Png,
        Content::Photo => Format::Jpeg,
    };
    spec_in(format, options)
}

/// For a photo, WebP's reduced effort takes under half the time and only a few percent more bytes.
pub fn highest_effort(format: Format, content: Content, output: Size) -> Effort {
    match (format, content) {
        (Format::Webp, Content::Photo) => Effort::Reduced,
        (Format::Avif, _) if output.pixels() > MAX_QUICK_AVIF_PIXELS => Effort::Reduced,
        _ => Effort::Full,
    }
}

fn spec_in(format: Format, options: &RenderOptions) -> OutputSpec {
    OutputSpec {
        format,
        quality: Quality::Fixed(equal_quality(options.quality, format)),
        width: options.bounds.width,
        height: options.bounds.height,
        fit: options.fit,
        focus: options.focus,
        // A stored picture has a notice only if its upload asked to keep it.
        keep_copyright: true,
        ..OutputSpec::default()
    }
}

fn equal_quality(webp_quality: u8, format: Format) -> u8 {
    let column = match format {
        Format::Webp | Format::Png => return webp_quality,
        Format::Jpeg => 1,
        Format::Avif => 2,
    };
    let above =
        EQUAL_QUALITIES.partition_point(|row| row[0] < webp_quality).clamp(1, EQUAL_QUALITIES.len() - 1);
    let [low, high] = [above - 1, above].map(|row| EQUAL_QUALITIES[row].map(f64::from));
    let along = (f64::from(webp_quality) - low[0]) / (high[0] - low[0]);
    (low[column] + along * (high[column] - low[column])).round() as u8
}

fn has_transparency(pixels: &DynamicImage) -> bool {
    pixels.color().has_alpha() && pixels.pixels().any(|(_, _, pixel)| pixel[3] < u8::MAX)
}
