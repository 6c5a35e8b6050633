//! `quality=auto`: the lowest quality whose SSIMULACRA2 score reaches the target.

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

/// Up to this size, a result that misses the target after a search on tiles is encoded once more.
const CORRECTION_PIXELS: u64 = 13_000_000;

pub fn encode(picture: &DynamicImage, format: Format) -> Result<Encoded> {
    if format == Format::Png {
        return Ok(Encoded { score: Some(100.0), ..encode::still(picture, format, 100)? });
    }
    let pixels = Size::of(picture).pixels();
    let sample = Sample::new(picture)?;
    let best = Search::new(format, pixels).run(|quality| {
        let encoded = encode::part(sample.pixels(), format, quality, pixels)?;
        Ok((sample.score_own(&encoded.bytes)?, encoded))
    })?;
    if sample.is_whole() {
        return Ok(Encoded { score: Some(best.score), ..best.result });
    }

    // Tiles encoded together only predict the whole, so the score is taken again from the real output.
    let whole = |quality| {
        let encoded = encode::still(picture, format, quality)?;
        Ok(Encoded { score: Some(sample.score_whole(&encoded.bytes)?), ..encoded })
    };
    let encoded = whole(best.quality)?;
    match encoded.score.and_then(|score| search::correction(format, best.quality, score)) {
        Some(quality) if pixels <= CORRECTION_PIXELS => whole(quality),
        _ => Ok(encoded),
    }
}

pub fn score(picture: &DynamicImage, encoded: &Encoded) -> Result<f64> {
    Sample::new(picture)?.score_whole(&encoded.bytes)
}
