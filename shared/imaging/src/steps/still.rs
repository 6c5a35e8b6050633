//! Encodes a picture in the way that suits it. WebP has two: with loss, and without.

use image::DynamicImage;
use imgpress_model::{
    output::{DEFAULT_QUALITY, Format, Quality},
    rates::Effort,
};

use crate::{
    auto_quality,
    content::Content,
    encode::{self, Encoded, MAX_LOSSLESS_GROWTH, Method, estimate, reduce_colours, webp},
    failure::Result,
};

/// If no lossy file has been made, a lossless one is used up to this many times its budget, which is then only an estimate.
const ESTIMATE_SLACK: f64 = 1.2;

/// Also returns the quality for lossy coding, which an animation's later frames need even if its first is lossless.
pub fn encode(picture: &DynamicImage, quality: Quality, method: Method) -> Result<(Encoded, u8)> {
    let quality = match quality {
        Quality::Fixed(quality) => quality,
        Quality::Keep => DEFAULT_QUALITY,
        Quality::Auto => return at_automatic_quality(picture, method),
    };
    let lossy = || encode::still(picture, method, quality);
    if method.format != Format::Webp || method.content != Content::Graphic {
        return Ok((lossy()?, quality));
    }
    let growth = method.lossless_growth();
    let encoded = match estimate::lossy_bytes(picture, quality, method)? {
        Some(lossy_bytes) => {
            let budget = Budget { lossy_bytes, growth, slack: ESTIMATE_SLACK };
            lossless(picture, quality, method, budget).map_or_else(lossy, Ok)?
        }
        None => {
            let lossy = lossy()?;
            lossless(picture, quality, method, Budget::beside(&lossy, growth)).unwrap_or(lossy)
        }
    };
    Ok((encoded, quality))
}

fn at_automatic_quality(picture: &DynamicImage, method: Method) -> Result<(Encoded, u8)> {
    let lossy = auto_quality::encode(picture, method)?;
    let (quality, is_harmed) = (lossy.quality, auto_quality::missed_target(&lossy));
    if method.format != Format::Webp || (method.content != Content::Graphic && !is_harmed) {
        return Ok((lossy, quality));
    }
    let growth = if is_harmed { MAX_LOSSLESS_GROWTH } else { method.lossless_growth() };
    let Some(mut lossless) = lossless(picture, quality, method, Budget::beside(&lossy, growth)) else {
        return Ok((lossy, quality));
    };
    lossless.score =
        Some(if lossless.quality == 100 { 100.0 } else { auto_quality::score(picture, &lossless)? });
    Ok((if lossless.score >= lossy.score { lossless } else { lossy }, quality))
}

/// What a lossless file may take.
struct Budget {
    lossy_bytes: f64,
    growth: f64,
    slack: f64,
}

impl Budget {
    fn beside(lossy: &Encoded, growth: f64) -> Self {
        Self { lossy_bytes: lossy.bytes.len() as f64, growth, slack: 1.0 }
    }
}

/// The exact pixels, if they take no more than lossy coding does. Otherwise fewer colours or, if those are still too many,
/// the exact pixels, within the budget's growth. Only the one that is expected to fit is encoded.
fn lossless(picture: &DynamicImage, quality: u8, method: Method, budget: Budget) -> Option<Encoded> {
    let Budget { lossy_bytes, growth, slack } = budget;
    let exact_bytes = estimate::lossless_bytes(picture);
    let should_reduce = exact_bytes > lossy_bytes && method.effort > Effort::Least;
    let reduced = should_reduce.then(|| reduce_colours::reduce(picture, quality)).flatten();
    let (pixels, quality, expected_bytes) = match &reduced {
        Some(reduced) => (reduced, quality, estimate::lossless_bytes(reduced)),
        None => (picture, 100, exact_bytes),
    };
    if expected_bytes > lossy_bytes * growth {
        return None;
    }
    // On the largest pictures it runs out of memory where lossy coding does not.
    let bytes = webp::lossless(pixels, method.effort).ok()?;
    let fits = bytes.len() as f64 <= lossy_bytes * growth * slack;
    fits.then_some(Encoded { bytes, format: Format::Webp, frames: 1, quality, score: None })
}
