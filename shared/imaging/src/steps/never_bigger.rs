//! Keeps an output from being larger than its input. That holds if both have the same format, width and height, and for
//! a graphic also if it is scaled down in its own format or converted to WebP.

use std::iter;

use image::{DynamicImage, Pixel};
use imgpress_model::output::Format;

use super::keep;
use crate::{
    auto_quality,
    content::Content,
    decode::Input,
    effort::Effort,
    encode::{self, Encoded, Method, reduce_colours},
    failure::Result,
    geometry::Geometry,
    pixel_aspect::PixelAspect,
    size::Size,
};

/// Bounds the time spent here. Once some quality fits, the search for a better one stops when about this many
/// pixels have been encoded in all. A PNG with more pixels than this gets one try instead of three.
const SEARCH_BUDGET_PIXELS: u64 = 20_000_000;

/// A graphic that is converted or scaled is left larger than its input if fitting would need a lower quality than this.
const MIN_GRAPHIC_QUALITY: u8 = 20;
/// With `quality=auto`, such a graphic is left larger than its input if fitting would give a lower score than this.
const MIN_GRAPHIC_SCORE: f64 = 50.0;
/// Such a graphic may always have this many bytes, even if its input has fewer.
const NEGLIGIBLE_BYTES: usize = 500;

/// Returns `encoded`, or a smaller file in its place. `picture` is what `encoded` was made from, and `unsmoothed`
/// makes the same picture from the input's own colours.
pub fn limit_still(
    encoded: Encoded,
    picture: &DynamicImage,
    unsmoothed: impl FnOnce() -> Result<DynamicImage>,
    method: Method,
    geometry: &Geometry,
    input: &Input,
) -> Result<Encoded> {
    let is_webp_or_own_format = encoded.format == Format::Webp || has_same_format(&encoded, input);
    if has_same_format_and_size(&encoded, geometry, input) {
        limit_same_format_and_size(encoded, picture, unsmoothed, method, input)
    } else if input.content == Content::Graphic && is_webp_or_own_format {
        limit_converted_or_scaled_graphic(encoded, picture, unsmoothed, method, input)
    } else {
        Ok(encoded)
    }
}

fn limit_same_format_and_size(
    encoded: Encoded,
    picture: &DynamicImage,
    unsmoothed: impl FnOnce() -> Result<DynamicImage>,
    method: Method,
    input: &Input,
) -> Result<Encoded> {
    let (best, max_bytes) = (use_stripped_input_if_smaller(encoded, input), input.file.byte_count);
    if best.bytes.len() <= max_bytes {
        return Ok(best);
    }
    // The input's own data could not be used. What is left is to give up some quality, in the way that shows least.
    let mut fitting = None;
    if best.format == Format::Png {
        // It gets no palette, because a PNG of the same size is expected to look just the same.
        let steps: &[u8] = if is_within_search_budget(picture) { &[1, 2, 4] } else { &[2] };
        fitting = shrink_png_to_fit(&best, picture, max_bytes, steps)?;
    } else {
        if best.format == Format::Webp && suits_a_palette(input) {
            fitting = reduce_colours_to_fit(&best, picture, unsmoothed, method, max_bytes)?;
        }
        if fitting.is_none() {
            fitting = lower_quality_to_fit(&best, picture, method, max_bytes, 1)?;
        }
    }
    Ok(scored_like(&best, fitting, picture)?.unwrap_or(best))
}

fn limit_converted_or_scaled_graphic(
    encoded: Encoded,
    picture: &DynamicImage,
    unsmoothed: impl FnOnce() -> Result<DynamicImage>,
    method: Method,
    input: &Input,
) -> Result<Encoded> {
    let max_bytes = input.file.byte_count.max(NEGLIGIBLE_BYTES);
    if encoded.bytes.len() <= max_bytes {
        return Ok(encoded);
    }
    let (format, has_time) = (encoded.format, method.effort > Effort::Least);
    let mut fitting = None;
    if format == Format::Png && has_time && is_within_search_budget(picture) {
        fitting = shrink_png_to_fit(&encoded, picture, max_bytes, &[1])?;
    }
    if fitting.is_none() && matches!(format, Format::Png | Format::Webp) && suits_a_palette(input) {
        fitting = reduce_colours_to_fit(&encoded, picture, unsmoothed, method, max_bytes)?;
    }
    let would_dull_text = format == Format::Webp && method.has_thin_colour;
    if fitting.is_none() && format != Format::Png && has_time && !would_dull_text {
        fitting = lower_quality_to_fit(&encoded, picture, method, max_bytes, MIN_GRAPHIC_QUALITY)?;
    }
    let fitting = scored_like(&encoded, fitting, picture)?;
    Ok(fitting
        .filter(|fitting| fitting.score.is_none_or(|score| score >= MIN_GRAPHIC_SCORE))
        .unwrap_or(encoded))
}

/// A lossy input has noise, which no palette suits.
fn suits_a_palette(input: &Input) -> bool {
    input.content == Content::Graphic && input.file.is_lossless()
}

fn is_within_search_budget(picture: &DynamicImage) -> bool {
    Size::of(picture).pixels() <= SEARCH_BUDGET_PIXELS
}

/// Measures the score of `fitting`, if the file that it would replace has one.
fn scored_like(
    too_big: &Encoded,
    mut fitting: Option<Encoded>,
    picture: &DynamicImage,
) -> Result<Option<Encoded>> {
    if let (Some(fitting), Some(_)) = (&mut fitting, too_big.score) {
        fitting.score = Some(auto_quality::score(picture, fitting)?);
    }
    Ok(fitting)
}

/// An animation's frames are gone by now, so it cannot be encoded again at a lower quality and may stay larger.
pub fn limit_animation(encoded: Encoded, geometry: &Geometry, input: &Input) -> Encoded {
    if has_same_format_and_size(&encoded, geometry, input) {
        use_stripped_input_if_smaller(encoded, input)
    } else {
        encoded
    }
}

fn has_same_format_and_size(encoded: &Encoded, geometry: &Geometry, input: &Input) -> bool {
    geometry.is_unchanged()
        && input.file.header.pixel_aspect == PixelAspect::SQUARE
        && has_same_format(encoded, input)
}

fn has_same_format(encoded: &Encoded, input: &Input) -> bool {
    encoded.format.mime_type() == input.file.image_type.mime_type()
}

fn use_stripped_input_if_smaller(encoded: Encoded, input: &Input) -> Encoded {
    match keep::stripped_input(input) {
        Some(bytes) if bytes.len() <= encoded.bytes.len() => {
            Encoded { bytes, quality: 100, score: encoded.score.map(|_| 100.0), ..encoded }
        }
        _ => encoded,
    }
}

/// Tries ever smaller palettes, each coded without loss, and last the picture that scaling has not smoothed. If none
/// fits, that last one is still used if it has at most 1.5 times `max_bytes` and half the bytes of `too_big`.
fn reduce_colours_to_fit(
    too_big: &Encoded,
    picture: &DynamicImage,
    unsmoothed: impl FnOnce() -> Result<DynamicImage>,
    method: Method,
    max_bytes: usize,
) -> Result<Option<Encoded>> {
    let tolerances: &[f64] = match method.effort {
        Effort::Full if 6 * Size::of(picture).pixels() <= SEARCH_BUDGET_PIXELS => {
            &[4.0, 10.0, 20.0, 36.0, 64.0, 100.0]
        }
        Effort::Full | Effort::Reduced => &[16.0, 64.0],
        Effort::Least => &[],
    };
    let reduced = tolerances.iter().filter_map(|&tolerance| {
        Some((Ok(reduce_colours::within(picture, tolerance)?), reduce_colours::quality_for(tolerance)))
    });
    let unsmoothed = iter::once_with(|| (unsmoothed(), 1)).take(method.is_scaled.into());
    let mut last = None;
    for (candidate, quality) in reduced.chain(unsmoothed) {
        let bytes = match too_big.format {
            Format::Png => encode::png::encode_with_more_effort(&candidate?)?,
            _ => encode::webp::lossless(&candidate?, method.effort)?,
        };
        let fits = bytes.len() <= max_bytes;
        last = Some(Encoded { bytes, quality: quality.min(too_big.quality), ..*too_big });
        if fits {
            return Ok(last);
        }
    }
    let comes_close = |length: usize| 2 * length <= 3 * max_bytes && 2 * length <= too_big.bytes.len();
    Ok(last.filter(|last| method.is_scaled && comes_close(last.bytes.len())))
}

/// Searches for the highest quality whose file has at most `max_bytes`. `None` if even `lowest` is too big.
fn lower_quality_to_fit(
    too_big: &Encoded,
    picture: &DynamicImage,
    method: Method,
    max_bytes: usize,
    lowest: u8,
) -> Result<Option<Encoded>> {
    let max_probes = (SEARCH_BUDGET_PIXELS / Size::of(picture).pixels()).min(6);
    // `low` is the highest quality known to fit, or else just below `lowest`. `high` is the lowest known to be too big.
    let (mut fitting, mut low, mut high) = (None, lowest - 1, too_big.quality);
    let (mut quality, mut length) = (too_big.quality, too_big.bytes.len());
    for probe in 0.. {
        if high <= low + 1 || (probe >= max_probes && fitting.is_some()) {
            break;
        }
        // In JPEG, WebP and AVIF, the file size is roughly proportional to (105 - quality) to the power of -0.7,
        // which predicts the quality to try next. Until one fits, each try aims further below the limit.
        let margin = if fitting.is_some() { 1.0 } else { 1.02_f64.powi(1 << probe.min(8)) };
        let excess = margin * length as f64 / max_bytes as f64;
        quality =
            ((105.0 - f64::from(105 - quality) * excess.powf(1.0 / 0.7)) as u8).clamp(low + 1, high - 1);
        let trial = encode::still(picture, method, quality)?;
        length = trial.bytes.len();
        if length <= max_bytes { (low, fitting) = (quality, Some(trial)) } else { high = quality }
    }
    Ok(fitting)
}

/// PNG has no quality to lower. This tries stronger compression, with the colours rounded to multiples of each of `steps`
/// in turn. A step of 1 changes nothing, and one of 4 changes a sample by at most two levels of 255. `None` if nothing fits.
fn shrink_png_to_fit(
    too_big: &Encoded,
    picture: &DynamicImage,
    max_bytes: usize,
    steps: &[u8],
) -> Result<Option<Encoded>> {
    for &step in steps {
        let bytes = encode::png::encode_with_more_effort(&round_colours(picture, step))?;
        if bytes.len() <= max_bytes {
            return Ok(Some(Encoded { bytes, ..*too_big }));
        }
    }
    Ok(None)
}

/// Rounds each colour sample to the nearest multiple of `step`, or to 255 if that would overflow. Alpha is
/// left as it is.
fn round_colours(picture: &DynamicImage, step: u8) -> DynamicImage {
    let round = |sample: u8| sample.checked_add(step / 2).map_or(u8::MAX, |sample| sample / step * step);
    let mut rounded = picture.clone();
    match &mut rounded {
        DynamicImage::ImageRgba8(rgba) => {
            rgba.pixels_mut().for_each(|pixel| pixel.apply_without_alpha(round))
        }
        DynamicImage::ImageRgb8(rgb) => rgb.iter_mut().for_each(|sample| *sample = round(*sample)),
        _ => {}
    }
    rounded
}
