//! Turns a page's samples into a grey or RGB picture, according to the page's colour model.

use image::{DynamicImage, RgbImage};

use super::{
    errors::{FORMAT_NAME, unreadable},
    page::Page,
    photometric::Photometric,
    samples,
};
use crate::{
    colour::{ColourSpace, cmyk::cmyk_to_srgb, srgb::linear_to_srgb},
    container::tiff::{compression, tag},
    decode::{jpeg, source::Source},
    failure::{self, Result},
    pixels::{
        alpha,
        sample::Sample,
        ycbcr::{Plane, Planes},
    },
    window::Window,
};

const PREMULTIPLIED_ALPHA: u32 = 1;
const STRAIGHT_ALPHA: u32 = 2;

pub fn decode(page: &Page) -> Result<(DynamicImage, ColourSpace)> {
    let icc = page.directory.bytes(tag::ICC_PROFILE);
    if page.directory.number(tag::COMPRESSION) == Some(compression::OLD_JPEG) {
        return Ok((decode_old_jpeg(page)?, ColourSpace::from_icc_or_exif(icc, Some(page.directory))));
    }
    // A channel beyond the colours is alpha if the tag says so, or if there is no tag. If the tag calls it
    // "unspecified", it is usually a selection that an image editor saved, and is ignored.
    let extra = page.directory.number(tag::EXTRA_SAMPLES).unwrap_or(STRAIGHT_ALPHA);
    let has_alpha = page.samples_per_pixel > page.photometric.channels()
        && matches!(extra, PREMULTIPLIED_ALPHA | STRAIGHT_ALPHA);
    let channels = page.photometric.channels() + usize::from(has_alpha);
    let mut pixels = match page.photometric {
        Photometric::WhiteIsZero | Photometric::BlackIsZero | Photometric::Rgb
            if page.bits_per_sample > 8 =>
        {
            read_grey_or_rgb::<u16>(page, channels)?
        }
        Photometric::WhiteIsZero | Photometric::BlackIsZero | Photometric::Rgb => {
            read_grey_or_rgb::<u8>(page, channels)?
        }
        _ => convert_to_rgb(page, channels, icc)?,
    };
    if page.photometric == Photometric::WhiteIsZero {
        pixels.invert();
    }
    if has_alpha && extra == PREMULTIPLIED_ALPHA && page.photometric != Photometric::Cmyk {
        alpha::unpremultiply(&mut pixels);
    }
    // CMYK and Lab pixels are sRGB by now. A profile for either is ignored, so they are not converted
    // twice.
    Ok((pixels, ColourSpace::from_icc_or_exif(icc, Some(page.directory))))
}

fn read_grey_or_rgb<T: Sample>(page: &Page, channels: usize) -> Result<DynamicImage> {
    let samples = samples::read_scaled::<T>(page, channels, samples::white_level(page)?)?;
    T::build_image(page.size, channels, samples).ok_or_else(|| failure::truncated(FORMAT_NAME))
}

fn convert_to_rgb(page: &Page, channels: usize, icc: Option<&[u8]>) -> Result<DynamicImage> {
    let mut samples = match page.photometric {
        Photometric::Palette => samples::read_scaled::<u8>(page, channels, 255.0)?,
        // Lab's a and b channels are signed, so scaling them to 8 bits would move their zero. Their high byte
        // is taken instead.
        Photometric::Lab if page.bits_per_sample == 16 => {
            samples::read_scaled::<u16>(page, channels, 65_535.0)?
                .into_iter()
                .map(|sample| (sample >> 8) as u8)
                .collect()
        }
        _ => samples::read_scaled::<u8>(page, channels, samples::white_level(page)?)?,
    };
    let (colours, mut opacity) = (page.photometric.channels(), Vec::new());
    if channels > colours {
        opacity = samples.iter().skip(colours).step_by(channels).copied().collect();
        samples = samples.chunks_exact(channels).flat_map(|pixel| &pixel[..colours]).copied().collect();
    }
    let from_rgb = |rgb| RgbImage::from_raw(page.size.width, page.size.height, rgb).map(DynamicImage::from);
    let pixels = match page.photometric {
        Photometric::Cmyk => Some(cmyk_to_srgb(&samples, page.size, icc).into()),
        Photometric::Lab => from_rgb(samples.as_chunks().0.iter().flat_map(lab_to_srgb).collect()),
        Photometric::YCbCr => ycbcr_to_rgb(page, &samples),
        _ => palette(page).and_then(|palette| {
            from_rgb(samples.iter().flat_map(|&index| palette[usize::from(index)]).collect())
        }),
    };
    let pixels = pixels.ok_or_else(|| unreadable("its colour table is missing"))?;
    match u8::build_image(page.size, 1, opacity) {
        Some(opacity) => alpha::attach(pixels, opacity),
        None => Ok(pixels),
    }
}

/// Reads the page's palette. The file lists all the red values, then all the green, and then all the blue.
fn palette(page: &Page) -> Option<[[u8; 3]; 256]> {
    let table: Vec<_> = page.directory.numbers(tag::COLOUR_MAP).take(3 * 256).collect();
    let count = Some(table.len() / 3).filter(|&count| count > 0)?;
    // Entries should have 16 bits, but some old programs wrote 8-bit values.
    let shift = if table.iter().all(|&entry| entry < 256) { 0 } else { 8 };
    Some(std::array::from_fn(|index| {
        [0, 1, 2].map(|channel| (table[channel * count + index % count] >> shift) as u8)
    }))
}

fn ycbcr_to_rgb(page: &Page, samples: &[u8]) -> Option<DynamicImage> {
    const BT601: u8 = 6;
    let planes: [Vec<u8>; 3] =
        [0, 1, 2].map(|channel| samples.iter().skip(channel).step_by(3).copied().collect());
    let [luma, cb, cr] =
        planes.each_ref().map(|samples| Plane { samples, stride: page.size.width as usize, size: page.size });
    Planes { luma, chroma: Some((cb, cr)), depth: 8, matrix: BT601, full_range: true }.to_rgb().ok()
}

/// Converts from CIELAB with the D50 white point, which is what image editors store.
fn lab_to_srgb(&[lightness, a, b]: &[u8; 3]) -> [u8; 3] {
    const XYZ_TO_SRGB: [[f32; 3]; 3] =
        [[3.1339, -1.6169, -0.4906], [-0.9788, 1.9161, 0.0335], [0.0719, -0.2290, 1.4052]];
    let y = (f32::from(lightness) / 2.55 + 16.0) / 116.0;
    let roots = [y + f32::from(a as i8) / 500.0, y, y - f32::from(b as i8) / 200.0];
    let [x, y, z] =
        roots.map(|root| if root > 6.0 / 29.0 { root.powi(3) } else { (root - 4.0 / 29.0) * 108.0 / 841.0 });
    XYZ_TO_SRGB.map(|[of_x, of_y, of_z]| linear_to_srgb(of_x * x * 0.9642 + of_y * y + of_z * z * 0.8251))
}

/// Decodes TIFF's original JPEG compression, which was later withdrawn. Only the form that scanners agree on
/// is supported: a complete JPEG file inside the TIFF.
fn decode_old_jpeg(page: &Page) -> Result<DynamicImage> {
    let directory = &page.directory;
    let starts = [tag::JPEG_OFFSET, tag::STRIP_OFFSETS].into_iter().filter_map(|tag| directory.number(tag));
    let mut files = starts
        .filter_map(|start| directory.file.get(start as usize..))
        .filter(|file| file.starts_with(&[0xFF, 0xD8]));
    let source =
        files.find_map(|file| jpeg::open(file).ok()).filter(|source| source.header().size == page.size);
    let source = source.ok_or_else(|| unreadable("its old-style JPEG compression is not supported"))?;
    Ok(source.decode(Window::whole(&source.header()))?.first_frame.pixels)
}
