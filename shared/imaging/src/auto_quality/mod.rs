//! `quality=auto`: finds the lowest quality that looks good enough.
//!
//! The measure is SSIMULACRA2, a perceptual score in which 100 means identical to the original.

mod sample;
mod search;

use image::DynamicImage;
use imgpress_model::{output::Format, rates::Effort};

use self::{sample::Sample, search::Search};
use crate::{
    encode::{self, Encoded, Method},
    failure::Result,
    size::Size,
};

/// A quality that was chosen on tiles may miss the target on the whole picture. A picture of up to this many
/// pixels is then encoded once more; for a larger one that would take too long.
const MAX_PIXELS_TO_ENCODE_AGAIN: u64 = 13_000_000;

pub fn encode(picture: &DynamicImage, method: Method) -> Result<Encoded> {
    let Method { format, effort, .. } = method;
    if format == Format::Png {
        return Ok(Encoded { score: Some(100.0), ..encode::still(picture, method, 100)? });
    }
    let pixels = Size::of(picture).pixels();
    let sample = Sample::new(picture)?;
    let best = Search::new(format, pixels, effort).run(|quality| {
        let encoded = encode::still(sample.pixels(), method, quality)?;
        Ok((sample.score_encoded_sample(&encoded.bytes)?, encoded))
    })?;
    if sample.is_whole_picture() {
        return Ok(Encoded { score: Some(best.score), ..best.result });
    }

    // The search encoded only the tiles, whose score is an estimate. The score to report is measured on the
    // real output, unless there is no time to decode that.
    if effort == Effort::Least {
        drop(sample);
        return Ok(Encoded { score: Some(best.score), ..encode::still(picture, method, best.quality)? });
    }
    let encode_whole = |quality| {
        let encoded = encode::still(picture, method, quality)?;
        Ok(Encoded { score: Some(sample.score_encoded_picture(&encoded.bytes)?), ..encoded })
    };
    let encoded = encode_whole(best.quality)?;
    match encoded.score.and_then(|score| search::corrected_quality(format, best.quality, score)) {
        Some(quality) if effort == Effort::Full && pixels <= MAX_PIXELS_TO_ENCODE_AGAIN => {
            encode_whole(quality)
        }
        _ => Ok(encoded),
    }
}

/// Whether the search ended well short of its target. The score of a large picture may be a little short of it, since
/// the search saw only tiles.
pub fn missed_target(encoded: &Encoded) -> bool {
    encoded.score.is_some_and(|score| score < search::TARGET_SCORE - 3.0)
}

pub fn score(picture: &DynamicImage, encoded: &Encoded) -> Result<f64> {
    Sample::new(picture)?.score_encoded_picture(&encoded.bytes)
}
