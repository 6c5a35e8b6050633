//! Decodes BMP, with the `image` crate.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, codecs::bmp::BmpDecoder};

use super::{
    image_error::to_failure,
    source::{Decoded, Source},
};
use crate::{
    colour::ColourSpace, failure::Result, header::Header, orientation::Orientation, pixel_aspect::PixelAspect,
};

const FORMAT_NAME: &str = "BMP";

pub struct BmpSource<'a> {
    file: &'a [u8],
    header: Header,
}

pub fn open(file: &[u8]) -> Result<BmpSource<'_>> {
    let decoder = BmpDecoder::new(Cursor::new(file)).map_err(to_failure(FORMAT_NAME))?;
    let header = Header::still(decoder.dimensions().into(), Orientation::UPRIGHT);
    Ok(BmpSource {
        file,
        header: Header { pixel_aspect: pixel_aspect(file).unwrap_or(PixelAspect::SQUARE), ..header },
    })
}

/// A header of 40 bytes or more gives the pixels in a metre.
fn pixel_aspect(file: &[u8]) -> Option<PixelAspect> {
    let per_metre = |at| header_field(file, at).map(f64::from);
    (header_field(file, 0)? >= 40)
        .then_some(PixelAspect::from_fax_pixels_per_metre(per_metre(24)?, per_metre(28)?))
}

fn header_field(file: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*file.get(14 + at..)?.first_chunk()?))
}

impl Source for BmpSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _scale: f64) -> Result<Decoded<'_>> {
        let pixels = BmpDecoder::new(Cursor::new(self.file)).and_then(DynamicImage::from_decoder);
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
        let info = self.file.get(14..)?;
        let field = |at: usize| Some(header_field(self.file, at)? as usize);
        let is_embedded = field(0)? == 124 && info.get(56..60)? == b"DEBM";
        info.get(field(112)?..)?.get(..field(116)?).filter(|_| is_embedded)
    }
}
