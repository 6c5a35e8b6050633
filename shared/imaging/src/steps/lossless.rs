//! Chooses between lossy and lossless WebP, for a picture that lossy coding may not suit.

use image::DynamicImage;

use crate::{
    auto_quality,
    effort::Effort,
    encode::{Encoded, MAX_LOSSLESS_GROWTH, Method, reduce_colours, webp},
    failure::Result,
};

/// Tries lossless coding, first of the picture as it is and then of the picture with fewer colours.
pub fn choose(lossy: Encoded, picture: &DynamicImage, method: Method) -> Result<Encoded> {
    let is_harmed = method.has_thin_colour || auto_quality::missed_target(&lossy);
    let max_bytes = lossy.bytes.len() * if is_harmed { MAX_LOSSLESS_GROWTH } else { 1 };
    let bytes = webp::lossless(picture, method.effort)?;
    let mut best = Encoded { bytes, quality: 100, score: lossy.score.map(|_| 100.0), ..lossy };

    if best.bytes.len() > lossy.bytes.len()
        && method.effort > Effort::Least
        && let Some(reduced) = reduce_colours::within(picture, reduce_colours::tolerance_for(lossy.quality))
    {
        let mut reduced = Encoded { bytes: webp::lossless(&reduced, method.effort)?, ..lossy };
        reduced.score = lossy.score.map(|_| auto_quality::score(picture, &reduced)).transpose()?;
        if reduced.bytes.len() < best.bytes.len() && !auto_quality::missed_target(&reduced) {
            best = reduced;
        }
    }
    Ok(if best.bytes.len() <= max_bytes { best } else { lossy })
}
