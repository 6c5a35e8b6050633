//! Turns a page's samples into a grey or RGB picture, according to the page's colour model.

use image::{DynamicImage, RgbImage};

use super::{
    errors::{NAME, unreadable},
    page::Page,
    photometric::Photometric,
    samples,
};
use crate::{
    colour::{ColourSpace, cmyk::cmyk_to_srgb, srgb::srgb_curve},
    container::tiff::{compression, tag},
    decode::{jpeg, source::Source},
    failure::{self, Result},
    pixels::{
        alpha,
        sample::Sample,
        ycbcr::{Plane, Planes},
    },
};

const PREMULTIPLIED: u32 = 1;
const STRAIGHT: u32 = 2;

pub fn decode(page: &Page) -> Result<(DynamicImage, ColourSpace)> {
    let icc = page.directory.bytes(tag::ICC_PROFILE);
    if page.directory.number(tag::COMPRESSION) == Some(compression::OLD_JPEG) {
        return Ok((old_jpeg(page)?, ColourSpace::from_icc(icc)));
    }
    // An extra channel of no stated kind is an editor's saved selection; with no tag at all, it is alpha.
    let extra = page.directory.number(tag::EXTRA_SAMPLES).unwrap_or(STRAIGHT);
    let has_alpha = page.samples > page.photometric.channels() && matches!(extra, PREMULTIPLIED | STRAIGHT);
    let channels = page.photometric.channels() + usize::from(has_alpha);
    let mut pixels = match page.photometric {
        Photometric::WhiteIsZero | Photometric::BlackIsZero | Photometric::Rgb if page.bits > 8 => {
            direct::<u16>(page, channels)?
        }
        Photometric::WhiteIsZero | Photometric::BlackIsZero | Photometric::Rgb => {
            direct::<u8>(page, channels)?
        }
        _ => converted(page, channels, icc)?,
    };
    if page.photometric == Photometric::WhiteIsZero {
        pixels.invert();
    }
    if has_alpha && extra == PREMULTIPLIED && page.photometric != Photometric::Cmyk {
        alpha::unpremultiply(&mut pixels);
    }
    // A CMYK or Lab profile, already applied or not needed, reads as sRGB here.
    Ok((pixels, ColourSpace::from_icc(icc)))
}

fn direct<T: Sample>(page: &Page, channels: usize) -> Result<DynamicImage> {
    let samples = samples::gather::<T>(page, channels, samples::white(page)?)?;
    T::image(page.size, channels, samples).ok_or_else(|| failure::truncated(NAME))
}

fn converted(page: &Page, channels: usize, icc: Option<&[u8]>) -> Result<DynamicImage> {
    let mut samples = match page.photometric {
        Photometric::Palette => samples::gather::<u8>(page, channels, 255.0)?,
        // Two of its channels are signed, so scaling them would move their zero.
        Photometric::Lab if page.bits == 16 => samples::gather::<u16>(page, channels, 65_535.0)?
            .into_iter()
            .map(|sample| (sample >> 8) as u8)
            .collect(),
        _ => samples::gather::<u8>(page, channels, samples::white(page)?)?,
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
        Photometric::YCbCr => from_ycbcr(page, &samples),
        _ => palette(page).and_then(|palette| {
            from_rgb(samples.iter().flat_map(|&index| palette[usize::from(index)]).collect())
        }),
    };
    let pixels = pixels.ok_or_else(|| unreadable("its colour table is missing"))?;
    match u8::image(page.size, 1, opacity) {
        Some(opacity) => alpha::attach(pixels, opacity),
        None => Ok(pixels),
    }
}

/// The table lists every red, then every green, then every blue.
fn palette(page: &Page) -> Option<[[u8; 3]; 256]> {
    let table: Vec<_> = page.directory.numbers(tag::COLOUR_MAP).take(3 * 256).collect();
    let count = Some(table.len() / 3).filter(|&count| count > 0)?;
    // Entries should have 16 bits, but old writers gave them 8.
    let shift = if table.iter().all(|&entry| entry < 256) { 0 } else { 8 };
    Some(std::array::from_fn(|index| {
        [0, 1, 2].map(|channel| (table[channel * count + index % count] >> shift) as u8)
    }))
}

fn from_ycbcr(page: &Page, samples: &[u8]) -> Option<DynamicImage> {
    const BT601: u8 = 6;
    let planes: [Vec<u8>; 3] =
        [0, 1, 2].map(|channel| samples.iter().skip(channel).step_by(3).copied().collect());
    let [luma, cb, cr] =
        planes.each_ref().map(|samples| Plane { samples, stride: page.size.width as usize, size: page.size });
    Planes { luma, chroma: Some((cb, cr)), depth: 8, matrix: BT601, full_range: true }.to_rgb().ok()
}

/// From CIELAB under D50, as editors store it.
fn lab_to_srgb(&[lightness, a, b]: &[u8; 3]) -> [u8; 3] {
    const XYZ_TO_SRGB: [[f32; 3]; 3] =
        [[3.1339, -1.6169, -0.4906], [-0.9788, 1.9161, 0.0335], [0.0719, -0.2290, 1.4052]];
    let y = (f32::from(lightness) / 2.55 + 16.0) / 116.0;
    let roots = [y + f32::from(a as i8) / 500.0, y, y - f32::from(b as i8) / 200.0];
    let [x, y, z] =
        roots.map(|root| if root > 6.0 / 29.0 { root.powi(3) } else { (root - 4.0 / 29.0) * 108.0 / 841.0 });
    XYZ_TO_SRGB.map(|[of_x, of_y, of_z]| srgb_curve(of_x * x * 0.9642 + of_y * y + of_z * z * 0.8251))
}

/// The withdrawn scheme, in the one form that scanners agree on: a whole JPEG file inside the TIFF.
fn old_jpeg(page: &Page) -> Result<DynamicImage> {
    let directory = &page.directory;
    let starts = [tag::JPEG_OFFSET, tag::STRIP_OFFSETS].into_iter().filter_map(|tag| directory.number(tag));
    let mut files = starts
        .filter_map(|start| directory.file.get(start as usize..))
        .filter(|file| file.starts_with(&[0xFF, 0xD8]));
    let source =
        files.find_map(|file| jpeg::open(file).ok()).filter(|source| source.header().size == page.size);
    Ok(source
        .ok_or_else(|| unreadable("its old-style JPEG compression is not supported"))?
        .decode(1.0)?
        .first_frame
        .pixels)
}
