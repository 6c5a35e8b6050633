//! Keeps an output from being larger than its input, when both have the same format, width and height.

use image::{DynamicImage, Pixel};
use imgpress_model::output::Format;

use crate::{
    auto_quality,
    colour::ColourSpace,
    decode::Input,
    encode::{self, Encoded},
    failure::Result,
    geometry::Geometry,
    size::Size,
};

/// Bounds the time spent here. Once some quality fits, the search for a better one stops when about this many
/// pixels have been encoded in all. A PNG with more pixels than this gets one try instead of three.
const SEARCH_BUDGET_PIXELS: u64 = 20_000_000;

/// Returns `encoded`, or a smaller file in its place. `picture` is what `encoded` was made from.
pub fn limit_still(
    encoded: Encoded,
    picture: &DynamicImage,
    geometry: &Geometry,
    input: &Input,
) -> Result<Encoded> {
    if !has_same_format_and_size(&encoded, geometry, input) {
        return Ok(encoded);
    }
    let max_bytes = input.file.byte_count;
    let best = use_stripped_input_if_smaller(encoded, input);
    if best.bytes.len() <= max_bytes {
        return Ok(best);
    }
    // The input's own data could not be used, because it needs rotating or colour conversion. The only way left
    // to fit is to give up some quality.
    let fitting = if best.format == Format::Png {
        shrink_png_to_fit(&best, picture, max_bytes)?
    } else {
        lower_quality_to_fit(&best, picture, max_bytes)?
    };
    let Some(mut fitting) = fitting else { return Ok(best) };
    if best.score.is_some() {
        fitting.score = Some(auto_quality::score(picture, &fitting)?);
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
    geometry.is_unchanged() && encoded.format.mime_type() == input.file.image_type.mime_type()
}

fn use_stripped_input_if_smaller(encoded: Encoded, input: &Input) -> Encoded {
    // Stripping removes the colour profile, so only an sRGB file looks the same afterwards.
    let stripped = matches!(input.colour_space, ColourSpace::Srgb).then(|| input.file.stripped()).flatten();
    match stripped {
        Some(bytes) if bytes.len() <= encoded.bytes.len() => {
            Encoded { bytes, quality: 100, score: encoded.score.map(|_| 100.0), ..encoded }
        }
        _ => encoded,
    }
}

/// Searches for the highest quality whose file has at most `max_bytes`. `None` if even quality 1 is too big.
fn lower_quality_to_fit(
    too_big: &Encoded,
    picture: &DynamicImage,
    max_bytes: usize,
) -> Result<Option<Encoded>> {
    let max_probes = (SEARCH_BUDGET_PIXELS / Size::of(picture).pixels()).min(6);
    // `low` is the highest quality known to fit, or 0. `high` is the lowest known to be too big.
    let (mut fitting, mut low, mut high) = (None, 0, too_big.quality);
    let (mut quality, mut length) = (too_big.quality, too_big.bytes.len());
    for probe in 0.. {
        if high - low <= 1 || (probe >= max_probes && fitting.is_some()) {
            break;
        }
        // In JPEG, WebP and AVIF, the file size is roughly proportional to (105 - quality) to the power of -0.7,
        // which predicts the quality to try next. Until one fits, each try aims further below the limit.
        let margin = if fitting.is_some() { 1.0 } else { 1.02_f64.powi(1 << probe.min(8)) };
        let excess = margin * length as f64 / max_bytes as f64;
        quality =
            ((105.0 - f64::from(105 - quality) * excess.powf(1.0 / 0.7)) as u8).clamp(low + 1, high - 1);
        let trial = encode::still(picture, too_big.format, quality)?;
        length = trial.bytes.len();
        if length <= max_bytes { (low, fitting) = (quality, Some(trial)) } else { high = quality }
    }
    Ok(fitting)
}

/// PNG has no quality to lower. This tries stronger compression alone, and then with colours rounded to
/// multiples of 2 and of 4, which changes a sample by at most two levels of 255. `None` if nothing fits.
fn shrink_png_to_fit(too_big: &Encoded, picture: &DynamicImage, max_bytes: usize) -> Result<Option<Encoded>> {
    let is_small = Size::of(picture).pixels() <= SEARCH_BUDGET_PIXELS;
    for step in [1, 2, 4].into_iter().filter(|&step| is_small || step == 2) {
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
