//! Any bytes must give a failure or an output that decodes, and never a panic, a memory error or a huge
//! allocation.
//!
//! `compress` catches panics, but they are still found: the fuzzer's panic hook aborts the process first.

use imgpress_imaging::compress;
use imgpress_model::{
    edits::Crop,
    media::ImageType,
    output::{Format, KeepData, OutputSpec, Quality},
};

const MAX_PIXELS: u64 = 20_000;
/// This is less than the seeds have, so that only part of one is decoded.
const MAX_PIXELS_OF_A_CROP: u64 = 4_000;

pub fn pipeline(file: &[u8], kind: ImageType) {
    // Encoding takes most of the time, so some runs only decode. The file's length chooses which.
    let (choice, small) = (file.len() % 8, OutputSpec { width: Some(9), ..OutputSpec::default() });
    let spec = match (choice, kind) {
        (0..2, _) => None,
        (2, _) => Some(OutputSpec { crop: Some(Crop { x: 60, y: 30, width: 9, height: 9 }), ..small }),
        // A small output exercises scaled decoding, resizing and the colour conversions.
        (3, _) => Some(small),
        (4, _) => Some(OutputSpec { format: Format::Png, ..small }),
        (5..7, _) => Some(OutputSpec { keep_data: Some(KeepData::AnyFormat), ..OutputSpec::default() }),
        // An output of the file's own format and size may reuse its data. A WebP output also makes the pipeline decode
        // every frame of an animation.
        (_, ImageType::Jpeg) => Some(at_highest_quality(Format::Jpeg)),
        (_, ImageType::Png) if !file.windows(4).any(|name| name == b"acTL") => {
            Some(at_highest_quality(Format::Png))
        }
        (_, ImageType::Avif) => Some(at_highest_quality(Format::Avif)),
        _ => Some(at_highest_quality(Format::Webp)),
    };
    let max_pixels = if choice == 2 { MAX_PIXELS_OF_A_CROP } else { MAX_PIXELS };
    for output in compress(file, spec.as_slice(), max_pixels).into_iter().flat_map(|done| done.outputs) {
        compress(&output.bytes, &[], MAX_PIXELS).expect("an output decodes");
    }
}

fn at_highest_quality(format: Format) -> OutputSpec {
    OutputSpec { format, quality: Quality::Fixed(100), keep_copyright: true, ..OutputSpec::default() }
}
