//! Any bytes must give a failure or an output that decodes, and never a panic, a memory error or a huge
//! allocation.
//!
//! `compress` catches panics, but they are still found: the fuzzer's panic hook aborts the process first.

use imgpress_imaging::compress;
use imgpress_model::{
    media::ImageType,
    output::{Format, OutputSpec, Quality},
};

const MAX_PIXELS: u64 = 20_000;

pub fn pipeline(file: &[u8], kind: ImageType) {
    // Encoding takes most of the time, so half of the runs only decode. The file's length chooses which.
    let spec = match (file.len() % 8, kind) {
        (0..4, _) => None,
        // A small output exercises scaled decoding, resizing and the colour conversions.
        (4..7, _) => Some(OutputSpec { width: Some(9), format: Format::Png, ..OutputSpec::default() }),
        // An output of the file's own format and size exercises the code that strips metadata. A WebP output
        // also makes the pipeline decode every frame of an animation.
        (_, ImageType::Jpeg) => Some(at_highest_quality(Format::Jpeg)),
        (_, ImageType::Png) if !file.windows(4).any(|name| name == b"acTL") => {
            Some(at_highest_quality(Format::Png))
        }
        (_, ImageType::Avif) => Some(at_highest_quality(Format::Avif)),
        _ => Some(at_highest_quality(Format::Webp)),
    };
    for output in compress(file, spec.as_slice(), MAX_PIXELS).into_iter().flat_map(|done| done.outputs) {
        compress(&output.bytes, &[], MAX_PIXELS).expect("an output decodes");
    }
}

fn at_highest_quality(format: Format) -> OutputSpec {
    OutputSpec { format, quality: Quality::Fixed(100), keep_copyright: true, ..OutputSpec::default() }
}
