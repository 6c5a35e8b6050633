//! Decodes BMP, with the `image` crate.

use std::{borrow::Cow, io::Cursor};

use image::{DynamicImage, ImageDecoder, codecs::bmp::BmpDecoder};

use super::{
    image_error::to_failure,
    source::{Decoded, Source},
};
use crate::{
    colour::ColourSpace,
    failure::{self, Result},
    header::Header,
    orientation::Orientation,
    pixel_aspect::PixelAspect,
    window::Window,
};

const FORMAT_NAME: &str = "BMP";
const FILE_HEADER_BYTES: usize = 14;
const WINDOWS_HEADER_BYTES: usize = 40;

pub struct BmpSource<'a> {
    /// The file itself or, if it has OS/2's header, a copy that has that of Windows.
    file: Cow<'a, [u8]>,
    header: Header,
}

pub fn open(file: &[u8]) -> Result<BmpSource<'_>> {
    let file = match header_field(file, 0) {
        Some(length @ (16 | 64)) => Cow::Owned(with_windows_header(file, length as usize)?),
        _ => Cow::Borrowed(file),
    };
    let size = BmpDecoder::new(Cursor::new(&*file)).map_err(to_failure(FORMAT_NAME))?.dimensions().into();
    let pixel_aspect = pixel_aspect(&file).unwrap_or(PixelAspect::SQUARE);
    Ok(BmpSource { file, header: Header { pixel_aspect, ..Header::still(size, Orientation::UPRIGHT) } })
}

/// OS/2's header begins as that of Windows does. The fields that it leaves out are zero, and those that it adds do not matter.
fn with_windows_header(file: &[u8], header_bytes: usize) -> Result<Vec<u8>> {
    let (headers, rest) = file
        .split_at_checked(FILE_HEADER_BYTES + header_bytes)
        .ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    // Above 2, the two systems give different meanings to the number of the compression.
    if header_field(headers, 16).is_some_and(|compression| compression > 2) {
        return Err(failure::unreadable(FORMAT_NAME, "it has a compression that only OS/2 used"));
    }
    let mut copy = headers.to_vec();
    copy.resize(FILE_HEADER_BYTES + WINDOWS_HEADER_BYTES, 0);
    let pixels_start = u32::from_le_bytes([copy[10], copy[11], copy[12], copy[13]]);
    let pixels_start =
        pixels_start.saturating_sub(header_bytes as u32).saturating_add(WINDOWS_HEADER_BYTES as u32);
    copy[10..18]
        .copy_from_slice([pixels_start, WINDOWS_HEADER_BYTES as u32].map(u32::to_le_bytes).as_flattened());
    copy.extend_from_slice(rest);
    Ok(copy)
}

/// A header of 40 bytes or more gives the pixels in a metre.
fn pixel_aspect(file: &[u8]) -> Option<PixelAspect> {
    let per_metre = |at| header_field(file, at).map(f64::from);
    (header_field(file, 0)? >= 40)
        .then_some(PixelAspect::from_fax_pixels_per_metre(per_metre(24)?, per_metre(28)?))
}

fn header_field(file: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*file.get(FILE_HEADER_BYTES + at..)?.first_chunk()?))
}

impl Source for BmpSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _window: Window) -> Result<Decoded<'_>> {
        let pixels = BmpDecoder::new(Cursor::new(&*self.file)).and_then(DynamicImage::from_decoder);
        let mut pixels = pixels.map_err(to_failure(FORMAT_NAME))?;
        // Some screenshot tools declare an alpha channel and fill it with zeros. Browsers then ignore the
        // channel, and so does this.
        if pixels.as_rgba8().is_some_and(|rgba| rgba.pixels().all(|pixel| pixel[3] == 0)) {
            pixels = pixels.into_rgb8().into();
        }
        Ok(Decoded::still(pixels, ColourSpace::from_icc(self.icc_profile())))
    }
}

impl BmpSource<'_> {
    /// Only version 5 of the header, which is 124 bytes long, can embed a profile. It does so if its colour
    /// space is "MBED", which is stored backwards.
    fn icc_profile(&self) -> Option<&[u8]> {
        let info = self.file.get(FILE_HEADER_BYTES..)?;
        let field = |at: usize| Some(header_field(&self.file, at)? as usize);
        let is_embedded = field(0)? == 124 && info.get(56..60)? == b"DEBM";
        info.get(field(112)?..)?.get(..field(116)?).filter(|_| is_embedded)
    }
}
