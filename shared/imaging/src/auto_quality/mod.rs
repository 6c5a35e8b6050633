//! `quality=auto`: finds the lowest quality that looks good enough.
//!
//! The measure is SSIMULACRA2, a perceptual score in which 100 means identical to the original.

mod sample;
mod search;

use image::DynamicImage;
use imgpress_model::output::Format;

use self::{sample::Sample, search::Search};
use crate::{
    encode::{self, Encoded},
    failure::Result,
    size::Size,
};

/// A quality that was chosen on tiles may miss the target on the whole picture. A picture of up to this many
/// pixels is then encoded once more; for a larger one that would take too long.
const MAX_PIXELS_TO_ENCODE_AGAIN: u64 = 13_000_000;

pub fn encode(picture: &DynamicImage, format: Format) -> Result<Encoded> {
    if format == Format::Png {
        return Ok(Encoded { score: Some(100.0), ..encode::still(picture, format, 100)? });
    }
    let pixels = Size::of(picture).pixels();
    let sample = Sample::new(picture)?;
    let best = Search::new(format, pixels).run(|quality| {
        let encoded = encode::with_effort_for(sample.pixels(), format, quality, pixels)?;
        Ok((sample.score_encoded_sample(&encoded.bytes)?, encoded))
    })?;
    if sample.is_whole_picture() {
        return Ok(Encoded { score: Some(best.score), ..best.result });
    }

    // The search encoded only the tiles, whose score is an estimate. The score to report is measured on the
    // real output.
    let encode_whole = |quality| {
        let encoded = encode::still(picture, format, quality)?;
        Ok(Encoded { score: Some(sample.score_encoded_picture(&encoded.bytes)?), ..encoded })
    };
    let encoded = encode_whole(best.quality)?;
    match encoded.score.and_then(|score| search::corrected_quality(format, best.quality, score)) {
        Some(quality) if pixels <= MAX_PIXELS_TO_ENCODE_AGAIN => encode_whole(quality),
        _ => Ok(encoded),
    }
}

pub fn score(picture: &DynamicImage, encoded: &Encoded) -> Result<f64> {
    Sample::new(picture)?.score_encoded_picture(&encoded.bytes)
}
