//! Decodes JPEG with libjpeg-turbo, or with the quicker `reduced.rs` if a camera's photo is wanted at half its size or less.

mod bits;
mod component;
mod huffman;
mod reduced;

use image::{DynamicImage, GrayImage, RgbImage, math::Rect};

use super::source::{Decoded, Source};
use crate::{
    colour::{ColourSpace, cmyk::cmyk_to_srgb},
    container::{
        jpeg::{self, Jpeg},
        jpeg_scan::OnlyScan,
        tiff::Directory,
    },
    failure::{self, Result},
    ffi::turbojpeg::{self, Decompressed, Layout},
    header::Header,
    orientation::Orientation,
    pixel_aspect::PixelAspect,
    size::Size,
    window::{Need, Window},
};

const FORMAT_NAME: &str = "JPEG";

/// The decoder's own scaling causes aliasing. It is therefore asked for at least this many times the size of
/// the output, and the resize step, which has a better filter, does the rest.
const MIN_OVERSAMPLING: f64 = 1.3;
/// Transcoding is assumed to save at most one byte in this many.
const MAX_SAVING_DIVISOR: usize = 4;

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

    fn pages(&self) -> usize {
        self.jpeg.separate_pictures()
    }

    fn window_for(&self, need: Need, max_pixels: u64) -> Window {
        let (frame, whole) = (self.jpeg.frame, Window::whole(&self.header()));
        if frame.is_lossless() {
            return whole;
        }
        let scale = |eighths: u32| f64::from(eighths) / 8.0;
        let size_at =
            |area: Rect, eighths: u32| Size::new(area.width * eighths, area.height * eighths).divided_by(8);
        let fits = |area, eighths| size_at(area, eighths).pixels() <= max_pixels;
        // Above a half, the decoder's scaling is slower than none.
        let quickest = (1..=4).find(|&eighths| scale(eighths) >= need.scale * MIN_OVERSAMPLING).unwrap_or(8);
        // The whole picture is preferred, since decoding it finds any damage. libjpeg-turbo cannot decode just a part of
        // one that has an unusual sampling.
        let is_whole = fits(whole.area, quickest) || !frame.has_usual_sampling();
        let area = if is_whole { whole.area } else { need.aligned_area(turbojpeg::AREA_PITCH) };
        let fitting = (1..=quickest).rfind(|&eighths| fits(area, eighths));
        let eighths = fitting.filter(|&eighths| scale(eighths) >= need.scale).unwrap_or(quickest);
        // A progressive JPEG is held whole, at two bytes for each coefficient, until its last scan has been read.
        let coefficient_bytes = 2.0 * frame.samples_per_pixel() * size(&self.jpeg).pixels() as f64;
        Window {
            area,
            scale: scale(eighths),
            largest_picture: size_at(area, eighths),
            working_bytes: if frame.is_progressive() { coefficient_bytes as u64 } else { 0 },
            is_adjustable: true,
        }
    }

    fn decode(&self, window: Window) -> Result<Decoded<'_>> {
        let (eighths, part) = (
            (window.scale * 8.0) as u32,
            Some(window.area).filter(|area| Size::from(*area) != size(&self.jpeg)),
        );
        let scan = (eighths < 8 && part.is_none()).then(|| OnlyScan::of(&self.jpeg)).flatten();
        if let Some(pixels) = scan.and_then(|scan| reduced::decode(&scan, size(&self.jpeg), eighths)) {
            return Ok(Decoded::still(pixels.into(), self.colour_space()));
        }
        let Decompressed { size, mut samples, .. } = decompress(&self.jpeg, eighths, part, FORMAT_NAME)?;
        let layout = layout(&self.jpeg);
        let pixels: Option<DynamicImage> = match layout {
            Layout::Grey => GrayImage::from_raw(size.width, size.height, samples).map(Into::into),
            Layout::Rgb => RgbImage::from_raw(size.width, size.height, samples).map(Into::into),
            Layout::Cmyk => {
                // Photoshop stores CMYK samples inverted, and other programs have followed it.
                samples.iter_mut().for_each(|ink| *ink = !*ink);
                Some(cmyk_to_srgb(&samples, size, self.jpeg.icc_profile().as_deref()).into())
            }
        };
        let pixels = pixels.ok_or_else(|| failure::truncated(FORMAT_NAME))?;
        Ok(Decoded::still(pixels, self.colour_space()))
    }

    fn is_lossless(&self) -> bool {
        false
    }

    /// Nothing shows where the picture ends within a scan or a table, so the file is transcoded.
    fn own_data(&self, max_bytes: usize) -> Option<Vec<u8>> {
        let is_usable =
            self.jpeg.frame.is_supported_by_browsers() && matches!(self.colour_space(), ColourSpace::Srgb);
        // libjpeg smooths a picture that lacks some scans, and would not smooth its copy.
        let stripped = (is_usable && self.jpeg.has_every_scan()).then(|| self.jpeg.stripped())?;
        if stripped.len() - stripped.len() / MAX_SAVING_DIVISOR > max_bytes {
            return None;
        }
        let transcode = |is_progressive| {
            let (mut file, used) =
                turbojpeg::transcode(&stripped, self.header().orientation, is_progressive)?;
            jpeg::reset_unused_steps(&mut file, &used).map(|()| file)
        };
        let progressive = transcode(true)?;
        // In a small file, the tables of the many scans can cost more than they save.
        let sequential = (progressive.len() > stripped.len()).then(|| transcode(false)).flatten();
        Some(sequential.filter(|sequential| sequential.len() < progressive.len()).unwrap_or(progressive))
    }
}

impl JpegSource<'_> {
    /// That of the decoded pixels. CMYK is converted as it is decoded.
    fn colour_space(&self) -> ColourSpace {
        match layout(&self.jpeg) {
            Layout::Cmyk => ColourSpace::Srgb,
            _ => ColourSpace::from_icc_or_exif(
                self.jpeg.icc_profile().as_deref(),
                jpeg::exif(self.jpeg.file).and_then(Directory::of_exif),
            ),
        }
    }
}

/// Decodes `area`, or the whole, at `eighths`/8 of its size. It fails if part of the picture is missing, which the library
/// would fill with grey. `format` is the name to use in a failure, since the JPEG may be inside a TIFF.
pub fn decompress(jpeg: &Jpeg, eighths: u32, area: Option<Rect>, format: &str) -> Result<Decompressed> {
    let attempt = |file: &[u8]| {
        turbojpeg::decompress(file, size(jpeg), layout(jpeg), eighths, area)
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
