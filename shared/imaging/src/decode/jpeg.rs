//! JPEG, by libjpeg-turbo, which can shrink a picture for less than it costs to decode it whole.

use image::{DynamicImage, GrayImage, RgbImage};

use super::source::{Decoded, Source};
use crate::{
    colour::{ColourSpace, cmyk::cmyk_to_srgb},
    container::jpeg::Jpeg,
    failure::{self, Result},
    ffi::turbojpeg::{self, Decompressed, Layout},
    header::Header,
    orientation::Orientation,
    size::Size,
};

const NAME: &str = "JPEG";

/// The decoder's own scaling aliases, so it stops this far above the output and leaves the rest to Lanczos.
const HEADROOM: f64 = 1.3;

pub struct JpegSource<'a> {
    jpeg: Jpeg<'a>,
}

pub fn open(file: &[u8]) -> Result<JpegSource<'_>> {
    let jpeg = Jpeg::parse(file).ok_or_else(|| failure::truncated(NAME))?;
    if jpeg.frame.precision != 8 {
        let cause = format!("it has {} bits a sample, and only 8 are supported", jpeg.frame.precision);
        return Err(failure::unreadable(NAME, cause));
    }
    Ok(JpegSource { jpeg })
}

impl Source for JpegSource<'_> {
    fn header(&self) -> Header {
        Header::still(size(&self.jpeg), Orientation::from_exif(self.jpeg.exif()))
    }

    fn decode(&self, detail: f64) -> Result<Decoded<'_>> {
        let enough =
            |eighths: &u32| !self.jpeg.frame.is_lossless() && f64::from(*eighths) / 8.0 >= detail * HEADROOM;
        let eighths = [1, 2, 3, 4].into_iter().find(enough).unwrap_or(8);
        let Decompressed { size, mut samples, .. } = decompress(&self.jpeg, eighths, NAME)?;
        let layout = layout(&self.jpeg);
        let icc = self.jpeg.icc_profile();
        let pixels: Option<DynamicImage> = match layout {
            Layout::Grey => GrayImage::from_raw(size.width, size.height, samples).map(Into::into),
            Layout::Rgb => RgbImage::from_raw(size.width, size.height, samples).map(Into::into),
            Layout::Cmyk => {
                // Photoshop stores inks inverted, and every reader has followed it.
                samples.iter_mut().for_each(|ink| *ink = !*ink);
                Some(cmyk_to_srgb(&samples, size, icc.as_deref()).into())
            }
        };
        let pixels = pixels.ok_or_else(|| failure::truncated(NAME))?;
        let colour =
            if layout == Layout::Cmyk { ColourSpace::Srgb } else { ColourSpace::from_icc(icc.as_deref()) };
        Ok(Decoded { scale: f64::from(eighths) / 8.0, ..Decoded::still(pixels, colour) })
    }

    fn stripped(&self) -> Option<Vec<u8>> {
        let stripped = self.jpeg.frame.is_web_safe().then(|| self.jpeg.stripped())?;
        match self.header().orientation {
            Orientation::UPRIGHT => Some(stripped),
            orientation => turbojpeg::turn_upright(&stripped, orientation),
        }
    }
}

/// Refuses a picture that the decoder had to finish in grey. `format` names the file that holds it.
pub fn decompress(jpeg: &Jpeg, eighths: u32, format: &str) -> Result<Decompressed> {
    let attempt = |file: &[u8]| {
        turbojpeg::decompress(file, size(jpeg), layout(jpeg), eighths)
            .map_err(|cause| failure::unreadable(format, cause))
    };
    if jpeg.terminated {
        // The decoder tells only its first warning, and a harmless one would hide that the data ran out.
        if let clean @ Decompressed { warning: None, .. } = attempt(jpeg.file)? {
            return Ok(clean);
        }
    } else if !jpeg.has_every_scan() {
        return Err(failure::truncated(format));
    }
    // Tidied and properly ended, a file runs out of data only if some of the picture is missing.
    let decompressed = attempt(&jpeg.stripped())?;
    match &decompressed.warning {
        Some(text) if text.contains("premature end") || text.contains("marker 0xd9 instead") => {
            Err(failure::truncated(format))
        }
        _ => Ok(decompressed),
    }
}

fn size(jpeg: &Jpeg) -> Size {
    Size::new(jpeg.frame.width.into(), jpeg.frame.height.into())
}

fn layout(jpeg: &Jpeg) -> Layout {
    match jpeg.frame.components.len() {
        1 => Layout::Grey,
        4 => Layout::Cmyk,
        _ => Layout::Rgb,
    }
}
