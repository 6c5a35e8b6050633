//! Decodes JPEG with libjpeg-turbo, which can decode at a reduced size in less time than at the full size.

use image::{DynamicImage, GrayImage, RgbImage};

use super::source::{Decoded, Reduction, Source};
use crate::{
    colour::{ColourSpace, cmyk::cmyk_to_srgb},
    container::{
        jpeg::{self, Jpeg},
        tiff::Directory,
    },
    failure::{self, Result},
    ffi::turbojpeg::{self, Decompressed, Layout},
    header::Header,
    orientation::Orientation,
    pixel_aspect::PixelAspect,
    size::Size,
};

const FORMAT_NAME: &str = "JPEG";

/// The decoder's own scaling causes aliasing. It is therefore asked for at least this many times the size of
/// the output, and the resize step, which has a better filter, does the rest.
const MIN_OVERSAMPLING: f64 = 1.3;

pub struct JpegSource<'a> {
    jpeg: Jpeg<'a>,
}

pub fn open(file: &[u8]) -> Result<JpegSource<'_>> {
    let jpeg = Jpeg::parse(file).ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    if jpeg.frame.precision != 8 {
        let cause = format!("it has {} bits a sample, and only 8 are supported", jpeg.frame.precision);
        return Err(failure::unreadable(FORMAT_NAME, cause));
    }
    Ok(JpegSource { jpeg })
}

impl Source for JpegSource<'_> {
    fn header(&self) -> Header {
        let pixel_aspect =
            match self.jpeg.resolution().map(|(unit, across, down)| (unit, across.into(), down.into())) {
                Some((0, across, down)) => PixelAspect::from_resolution(across, down),
                Some((1, across, down)) => PixelAspect::from_fax_resolution(across, down),
                Some((2, across, down)) => PixelAspect::from_fax_resolution(across * 2.54, down * 2.54),
                _ => PixelAspect::SQUARE,
            };
        Header {
            pixel_aspect,
            ..Header::still(size(&self.jpeg), Orientation::from_exif(jpeg::exif(self.jpeg.file)))
        }
    }

    fn reduction_for(&self, needed_scale: f64, max_pixels: u64) -> Reduction {
        let (frame, size) = (self.jpeg.frame, size(&self.jpeg));
        let scale = |eighths: u32| f64::from(eighths) / 8.0;
        let size_at =
            |eighths: u32| Size::new((size.width * eighths).div_ceil(8), (size.height * eighths).div_ceil(8));
        // Above a half, the decoder's scaling is slower than none.
        let quickest =
            (1..=4).find(|&eighths| scale(eighths) >= needed_scale * MIN_OVERSAMPLING).unwrap_or(8);
        let fitting = (1..=quickest).rfind(|&eighths| size_at(eighths).pixels() <= max_pixels);
        let eighths = match fitting.filter(|&eighths| scale(eighths) >= needed_scale) {
            _ if frame.is_lossless() => 8,
            fitting => fitting.unwrap_or(quickest),
        };
        // A progressive JPEG is held whole, at two bytes for each coefficient, until its last scan has been read.
        let coefficient_bytes = 2.0 * frame.samples_per_pixel() * size.pixels() as f64;
        Reduction {
            scale: scale(eighths),
            largest_picture: size_at(eighths),
            working_bytes: if frame.is_progressive() { coefficient_bytes as u64 } else { 0 },
            is_possible: !frame.is_lossless(),
        }
    }

    fn decode(&self, scale: f64) -> Result<Decoded<'_>> {
        let eighths = (scale * 8.0) as u32;
        let Decompressed { size, mut samples, .. } = decompress(&self.jpeg, eighths, FORMAT_NAME)?;
        let layout = layout(&self.jpeg);
        let icc = self.jpeg.icc_profile();
        let pixels: Option<DynamicImage> = match layout {
            Layout::Grey => GrayImage::from_raw(size.width, size.height, samples).map(Into::into),
            Layout::Rgb => RgbImage::from_raw(size.width, size.height, samples).map(Into::into),
            Layout::Cmyk => {
                // Photoshop stores CMYK samples inverted, and other programs have followed it.
                samples.iter_mut().for_each(|ink| *ink = !*ink);
                Some(cmyk_to_srgb(&samples, size, icc.as_deref()).into())
            }
        };
        let pixels = pixels.ok_or_else(|| failure::truncated(FORMAT_NAME))?;
        let colour = match layout {
            Layout::Cmyk => ColourSpace::Srgb,
            _ => ColourSpace::from_icc_or_exif(
                icc.as_deref(),
                jpeg::exif(self.jpeg.file).and_then(Directory::of_exif),
            ),
        };
        Ok(Decoded::still(pixels, colour))
    }

    fn is_lossless(&self) -> bool {
        false
    }

    fn stripped(&self) -> Option<Vec<u8>> {
        let stripped = self.jpeg.frame.is_supported_by_browsers().then(|| self.jpeg.stripped())?;
        match self.header().orientation {
            Orientation::UPRIGHT if self.jpeg.has_huffman_tables() => Some(stripped),
            // This also writes the tables, which many programs need.
            orientation => turbojpeg::turn_upright(&stripped, orientation),
        }
    }
}

/// Decodes at `eighths`/8 of the full size. It fails if part of the picture is missing, which the library
/// would fill with grey. `format` is the name to use in a failure, since the JPEG may be inside a TIFF.
pub fn decompress(jpeg: &Jpeg, eighths: u32, format: &str) -> Result<Decompressed> {
    let attempt = |file: &[u8]| {
        turbojpeg::decompress(file, size(jpeg), layout(jpeg), eighths)
            .map_err(|cause| failure::unreadable(format, cause))
    };
    if jpeg.has_end_marker {
        // The library reports only its first warning, so a harmless one could hide a later one about missing
        // data. If there is any warning, the file is decoded again below.
        if let clean @ Decompressed { warning: None, .. } = attempt(jpeg.file)? {
            return Ok(clean);
        }
    } else if !jpeg.has_every_scan() {
        return Err(failure::truncated(format));
    }
    // The stripped copy has no stray bytes and has an end marker, which removes the harmless warnings. If the
    // library still runs out of data, part of the picture is missing.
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
