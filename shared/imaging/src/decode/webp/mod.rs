//! Decodes WebP, still or animated.

mod own_data;
mod picture;

use std::io::Cursor;

use image::{ImageDecoder, codecs::webp::WebPDecoder};

use self::picture::FORMAT_NAME;
use super::{
    canvas::{self, Disposal, Patch},
    image_error::to_failure,
    source::{Decoded, Source},
};
use crate::{
    colour::ColourSpace,
    container::webp::{AnimationFrame, DISPOSE_TO_BACKGROUND, DO_NOT_BLEND, Picture, Webp},
    failure::{self, Result},
    header::Header,
    orientation::Orientation,
    window::Window,
};

pub struct WebpSource<'a> {
    webp: Webp<'a>,
    /// The file with only the chunks that show its picture. The `image` crate refuses one whose metadata chunks do not
    /// match the flags in its header.
    bare: Vec<u8>,
    header: Header,
}

pub fn open(file: &[u8]) -> Result<WebpSource<'_>> {
    let webp = Webp(file);
    let bare = webp.rebuilt(|picture, _| Some(picture)).ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    let size = WebPDecoder::new(Cursor::new(&bare)).map_err(to_failure(FORMAT_NAME))?.dimensions().into();
    let header = Header::still(size, Orientation::from_exif(webp.chunk(b"EXIF")));
    let stored_pixels = webp.frames().map(|frame| frame.size().pixels()).fold(0, u64::saturating_add);
    let header = header.with_frames(webp.frames().count() as u32, webp.play_count().into(), stored_pixels);
    Ok(WebpSource { webp, bare, header })
}

impl Source for WebpSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _window: Window) -> Result<Decoded<'_>> {
        let colour = self.colour_space();
        if self.webp.frames().next().is_none() {
            return Ok(Decoded::still(picture::decode(&self.bare)?, colour));
        }
        let patches = self.webp.frames().map(|frame| self.decode_patch(&frame));
        canvas::composite(FORMAT_NAME, &self.header, patches, colour)
    }

    fn is_lossless(&self) -> bool {
        !self.webp.is_lossy()
    }

    fn own_data(&self, max_bytes: usize) -> Option<Vec<u8>> {
        let is_usable = self.header.orientation == Orientation::UPRIGHT
            && matches!(self.colour_space(), ColourSpace::Srgb)
            && self.bare.len() <= max_bytes;
        is_usable.then(|| own_data::rebuild(&self.webp, self.header.size))?
    }
}

impl WebpSource<'_> {
    fn colour_space(&self) -> ColourSpace {
        ColourSpace::from_icc(self.webp.chunk(b"ICCP"))
    }

    fn decode_patch(&self, frame: &AnimationFrame) -> Result<Patch> {
        if !frame.size().fits(self.header.size) {
            return Err(failure::unreadable(FORMAT_NAME, "a frame is larger than the picture"));
        }
        let coded = Picture::among(frame.chunks).ok_or_else(|| failure::truncated(FORMAT_NAME))?;
        Ok(Patch {
            pixels: picture::decode(&coded.as_file(frame.size()))?.into_rgba8(),
            left: frame.left,
            top: frame.top,
            blend: frame.flags & DO_NOT_BLEND == 0,
            disposal: if frame.flags & DISPOSE_TO_BACKGROUND == 0 { Disposal::Keep } else { Disposal::Clear },
            duration_ms: frame.duration_ms,
        })
    }
}
