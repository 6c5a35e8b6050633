//! GIF.

use std::num::NonZeroU64;

use gif::{ColorOutput, DecodeOptions, DecodingError, DisposalMethod, MemoryLimit, Repeat};
use image::RgbaImage;
use imgpress_model::output::Failure;

use super::{
    canvas::{self, Disposal, Patch},
    source::{Decoded, Source},
};
use crate::{
    colour::ColourSpace,
    failure::{self, Result},
    header::Header,
    limits::MAX_FRAMES,
    orientation::Orientation,
    size::Size,
};

const NAME: &str = "GIF";

pub struct GifSource<'a> {
    file: &'a [u8],
    header: Header,
}

/// A GIF does not declare its length, so this counts the frames without decompressing them.
pub fn open(file: &[u8]) -> Result<GifSource<'_>> {
    let mut options = options();
    options.skip_frame_decoding(true);
    let mut decoder = options.read_info(file).map_err(failed)?;
    let screen = Size::new(decoder.width().into(), decoder.height().into());
    let mut header = Header::still(screen, Orientation::UPRIGHT);
    let mut frames = 0;
    while frames <= MAX_FRAMES
        && let Ok(Some(frame)) = decoder.next_frame_info()
    {
        let [left, top, width, height] = [frame.left, frame.top, frame.width, frame.height].map(u32::from);
        if frames == 0 {
            // Browsers widen a screen that is too small for the first frame.
            let size = Size::new(screen.width.max(left + width), screen.height.max(top + height));
            header = Header::still(size, Orientation::UPRIGHT);
        }
        header = header.needing(Size::new(width, height));
        frames += 1;
    }
    let plays = match decoder.repeat() {
        Repeat::Infinite => 0,
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
    };
    Ok(GifSource { file, header: header.with_frames(frames, plays) })
}

impl Source for GifSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _detail: f64) -> Result<Decoded<'_>> {
        let mut decoder = options().read_info(self.file).map_err(failed)?;
        let patches = (0..self.header.animation.map_or(1, |animation| animation.frames)).map(move |_| {
            let frame = decoder.next_frame_info().map_err(failed)?.ok_or_else(|| failure::truncated(NAME))?;
            let mut patch = Patch {
                pixels: RgbaImage::new(frame.width.into(), frame.height.into()),
                left: frame.left.into(),
                top: frame.top.into(),
                blend: true,
                disposal: match frame.dispose {
                    DisposalMethod::Any | DisposalMethod::Keep => Disposal::Keep,
                    DisposalMethod::Background => Disposal::Clear,
                    DisposalMethod::Previous => Disposal::Restore,
                },
                // Browsers show the shortest delays for a tenth of a second, and GIFs are made to suit them.
                duration_ms: if frame.delay <= 1 { 100 } else { u32::from(frame.delay) * 10 },
            };
            decoder.read_into_buffer(&mut patch.pixels).map_err(failed)?;
            Ok(patch)
        });
        Decoded::animated(NAME, canvas::play(self.header.size, patches), ColourSpace::Srgb)
    }
}

fn options() -> DecodeOptions {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::RGBA);
    options.allow_unknown_blocks(true);
    // The pixel limit has already been applied to every frame.
    options.set_memory_limit(MemoryLimit::Bytes(NonZeroU64::MAX));
    options
}

fn failed(error: DecodingError) -> Failure {
    match error {
        DecodingError::UnexpectedEof | DecodingError::Io(_) => failure::truncated(NAME),
        other => failure::unreadable(NAME, other),
    }
}
