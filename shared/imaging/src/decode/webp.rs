//! Decodes WebP. An opaque lossy picture goes to libwebp, which is faster. Everything else goes to the `image`
//! crate, so that the more intricate parsers are not C.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, codecs::webp::WebPDecoder};

use super::{
    canvas::{self, Disposal, Patch},
    image_error::to_failure,
    source::{Decoded, Source},
};
use crate::{
    colour::ColourSpace,
    container::webp::{AnimationFrame, DISPOSE_TO_BACKGROUND, DO_NOT_BLEND, Webp},
    failure::{self, Result},
    ffi::libwebp,
    header::Header,
    orientation::Orientation,
    size::Size,
};

const FORMAT_NAME: &str = "WebP";

pub struct WebpSource<'a> {
    webp: Webp<'a>,
    /// The file without its metadata. The decoder is given this copy because it refuses a file whose metadata
    /// chunks do not match the flags in its header.
    stripped: Vec<u8>,
    header: Header,
}

pub fn open(file: &[u8]) -> Result<WebpSource<'_>> {
    let webp = Webp(file);
    let stripped = webp.stripped().ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    let size = WebPDecoder::new(Cursor::new(&stripped)).map_err(to_failure(FORMAT_NAME))?.dimensions().into();
    let play_count = match webp.chunk(b"ANIM") {
        Some(&[_, _, _, _, low, high, ..]) => u16::from_le_bytes([low, high]),
        _ => 0,
    };
    let header = Header::still(size, Orientation::from_exif(webp.chunk(b"EXIF")));
    let stored_pixels =
        webp.frames().map(|frame| Size::new(frame.width, frame.height).pixels()).fold(0, u64::saturating_add);
    let header = header.with_frames(webp.frames().count() as u32, play_count.into(), stored_pixels);
    Ok(WebpSource { webp, stripped, header })
}

impl Source for WebpSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _scale: f64) -> Result<Decoded<'_>> {
        let colour = ColourSpace::from_icc(self.webp.chunk(b"ICCP"));
        if self.webp.frames().next().is_none() {
            return Ok(Decoded::still(decode_still(&self.stripped)?, colour));
        }
        let patches = self.webp.frames().map(|frame| self.decode_patch(&frame));
        canvas::composite(FORMAT_NAME, &self.header, patches, colour)
    }

    fn is_lossless(&self) -> bool {
        !self.webp.is_lossy()
    }

    fn stripped(&self) -> Option<Vec<u8>> {
        (self.header.orientation == Orientation::UPRIGHT).then(|| self.stripped.clone())
    }
}

impl WebpSource<'_> {
    fn decode_patch(&self, frame: &AnimationFrame) -> Result<Patch> {
        if !Size::new(frame.width, frame.height).fits(self.header.size) {
            return Err(failure::unreadable(FORMAT_NAME, "a frame is larger than the picture"));
        }
        Ok(Patch {
            pixels: decode_still(&frame.as_still())?.into_rgba8(),
            left: frame.left,
            top: frame.top,
            blend: frame.flags & DO_NOT_BLEND == 0,
            disposal: if frame.flags & DISPOSE_TO_BACKGROUND == 0 { Disposal::Keep } else { Disposal::Clear },
            duration_ms: frame.duration_ms,
        })
    }
}

fn decode_still(file: &[u8]) -> Result<DynamicImage> {
    let decoder = WebPDecoder::new(Cursor::new(file)).map_err(to_failure(FORMAT_NAME))?;
    // A lossy frame has a size of its own, which must match the header's. The decoder checks that only after
    // it has decoded the whole frame, however large, so it is checked here first.
    if Webp(file).lossy_frame_size().is_some_and(|size| size != decoder.dimensions()) {
        return Err(failure::unreadable(FORMAT_NAME, "its picture is not the size that its header says"));
    }
    let opaque_lossy = Webp(file).chunk(b"VP8 ").filter(|_| !Webp(file).has_alpha());
    // If libwebp refuses it, the other decoder says why.
    if let Some(pixels) =
        opaque_lossy.and_then(|chunk| libwebp::decode_lossy(chunk, decoder.dimensions().into()))
    {
        return Ok(pixels.into());
    }
    DynamicImage::from_decoder(decoder).map_err(to_failure(FORMAT_NAME))
}
