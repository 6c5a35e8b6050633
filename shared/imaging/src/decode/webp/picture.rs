//! Decodes one WebP picture. An opaque lossy one goes to libwebp, which is faster. Everything else goes to the `image`
//! crate, so that the more intricate parsers are not C.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, codecs::webp::WebPDecoder};

use crate::{
    container::{
        vp8,
        webp::{Picture, Webp},
    },
    decode::image_error::to_failure,
    failure::{self, Result},
    ffi::libwebp,
    size::Size,
};

pub const FORMAT_NAME: &str = "WebP";

/// `file` is a still picture with no other chunks.
pub fn decode(file: &[u8]) -> Result<DynamicImage> {
    let decoder = WebPDecoder::new(Cursor::new(file)).map_err(to_failure(FORMAT_NAME))?;
    let size = Size::from(decoder.dimensions());
    if let Some(Picture::Lossy { colour, alpha }) = Webp(file).picture() {
        // A lossy frame has a size of its own, which must match the header's. The decoder checks that only after
        // it has decoded the whole frame, however large, so it is checked here first.
        if vp8::size(&colour).is_some_and(|own| own != size) {
            return Err(failure::unreadable(FORMAT_NAME, "its picture is not the size that its header says"));
        }
        // If libwebp refuses it, the other decoder says why.
        if alpha.is_none()
            && let Some(pixels) = libwebp::decode_lossy(&colour, size)
        {
            return Ok(pixels.into());
        }
    }
    DynamicImage::from_decoder(decoder).map_err(to_failure(FORMAT_NAME))
}
