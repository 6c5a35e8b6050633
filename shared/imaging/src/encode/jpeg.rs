//! JPEG, by a port of mozjpeg: progressive, with trellis quantisation.

use image::DynamicImage;
use mozjpeg_rs::{Encoder, Preset, QuantTableIdx, Subsampling, TrellisConfig};

use crate::failure::{self, Result};

/// From here up, halved chroma is the largest loss left.
const FULL_CHROMA_QUALITY: u8 = 90;
/// Trellis quantisation saves a few bytes in a hundred, and doubles the time.
const TRELLIS_PIXELS: u64 = 25_000_000;

pub fn encode(picture: &DynamicImage, quality: u8, total_pixels: u64) -> Result<Vec<u8>> {
    let subsampling = if quality >= FULL_CHROMA_QUALITY { Subsampling::S444 } else { Subsampling::S420 };
    // Milder than mozjpeg's own, so that a quality number looks as good here as it does from libjpeg.
    let trellis = match total_pixels {
        ..=TRELLIS_PIXELS => {
            TrellisConfig { lambda_log_scale1: 15.6, dc_enabled: false, ..TrellisConfig::default() }
        }
        _ => TrellisConfig::disabled(),
    };
    Encoder::new(Preset::ProgressiveBalanced)
        .quality(quality)
        .quant_tables(QuantTableIdx::MssimTuned)
        .trellis(trellis)
        .subsampling(subsampling)
        .force_baseline(true)
        .encode_rgb(picture.as_bytes(), picture.width(), picture.height())
        .map_err(|error| failure::unencodable("JPEG", error))
}
