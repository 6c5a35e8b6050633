//! Encodes progressive JPEG with trellis quantisation, using a Rust port of mozjpeg.

use image::DynamicImage;
use mozjpeg_rs::{Encoder, Preset, QuantTableIdx, Subsampling, TrellisConfig};

use crate::failure::{self, Result};

/// At this quality and above, chroma subsampling would be the most visible loss, so it is turned off.
const MIN_FULL_CHROMA_QUALITY: u8 = 90;
/// Trellis quantisation makes a file a few percent smaller but doubles the encoding time, so larger pictures
/// go without it.
const MAX_TRELLIS_PIXELS: u64 = 25_000_000;

pub fn encode(picture: &DynamicImage, quality: u8, total_pixels: u64) -> Result<Vec<u8>> {
    let subsampling = if quality >= MIN_FULL_CHROMA_QUALITY { Subsampling::S444 } else { Subsampling::S420 };
    // These settings discard less detail than mozjpeg's defaults, so that a given quality looks as good as it
    // does from libjpeg.
    let trellis = match total_pixels {
        ..=MAX_TRELLIS_PIXELS => {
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
