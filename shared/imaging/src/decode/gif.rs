//! Decodes GIF, still or animated, with the `gif` crate.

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
    window::Window,
};

const FORMAT_NAME: &str = "GIF";

pub struct GifSource<'a> {
    file: &'a [u8],
    header: Header,
}

/// A GIF does not say how many frames it has, so this counts them, without decompressing them. It stops
/// counting once there are too many.
pub fn open(file: &[u8]) -> Result<GifSource<'_>> {
    let mut options = options();
    options.skip_frame_decoding(true);
    let mut decoder = options.read_info(file).map_err(to_failure)?;
    let screen = Size::new(decoder.width().into(), decoder.height().into());
    let mut header = Header::still(screen, Orientation::UPRIGHT);
    let (mut frames, mut stored_pixels) = (0, 0);
    while frames <= MAX_FRAMES
        && let Ok(Some(frame)) = decoder.next_frame_info()
    {
        let [left, top, width, height] = [frame.left, frame.top, frame.width, frame.height].map(u32::from);
        if frames == 0 {
            // If the first frame does not fit the declared canvas, which GIF calls the screen, browsers
            // enlarge the canvas.
            let size = Size::new(screen.width.max(left + width), screen.height.max(top + height));
            header = Header::still(size, Orientation::UPRIGHT);
        }
        header = header.with_coded_part(Size::new(width, height));
        stored_pixels += Size::new(width, height).pixels();
        frames += 1;
    }
    let play_count = match decoder.repeat() {
        Repeat::Infinite => 0,
        Repeat::Finite(repeats) => u32::from(repeats) + 1,
    };
    Ok(GifSource { file, header: header.with_frames(frames, play_count, stored_pixels) })
}

impl Source for GifSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _window: Window) -> Result<Decoded<'_>> {
        let mut decoder = options().read_info(self.file).map_err(to_failure)?;
        let patches = (0..self.header.animation.map_or(1, |animation| animation.frames)).map(move |_| {
            let frame = decoder
                .next_frame_info()
                .map_err(to_failure)?
                .ok_or_else(|| failure::truncated(FORMAT_NAME))?;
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
                // The delay is in hundredths of a second. Browsers show a delay of 0 or 1 for a tenth of a
                // second, and GIFs are made to look right in browsers.
                duration_ms: if frame.delay <= 1 { 100 } else { u32::from(frame.delay) * 10 },
            };
            decoder.read_into_buffer(&mut patch.pixels).map_err(to_failure)?;
            Ok(patch)
        });
        canvas::composite(FORMAT_NAME, &self.header, patches, ColourSpace::Srgb)
    }
}

fn options() -> DecodeOptions {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::RGBA);
    options.allow_unknown_blocks(true);
    // The crate's own limit is not needed, because every frame is checked against the pixel limit before it
    // is decoded.
    options.set_memory_limit(MemoryLimit::Bytes(NonZeroU64::MAX));
    options
}

fn to_failure(error: DecodingError) -> Failure {
    match error {
        DecodingError::UnexpectedEof | DecodingError::Io(_) => failure::truncated(FORMAT_NAME),
        other => failure::decoder_error(FORMAT_NAME, other),
    }
}
