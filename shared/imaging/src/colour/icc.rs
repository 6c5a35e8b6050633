//! Converts pixels to sRGB through an ICC profile.

use std::sync::Arc;

use image::{DynamicImage, Primitive, RgbImage, RgbaImage};
use moxcms::{ColorProfile, DataColorSpace, Layout, TransformExecutor, TransformOptions};

use crate::{pixels::sample::is_16_bit, size::Size};

pub type Transform<T> = Arc<dyn TransformExecutor<T> + Send + Sync>;

fn options() -> TransformOptions {
    // A profile may hold code points as well as curves. The code points only approximate the curves, so they
    // are not used.
    TransformOptions { allow_use_cicp_transfer: false, ..TransformOptions::default() }
}

pub fn transform_8bit(profile: &ColorProfile, from: Layout, to: Layout) -> Option<Transform<u8>> {
    profile.create_transform_8bit(from, &ColorProfile::new_srgb(), to, options()).ok()
}

/// Whether converting through the profile changes any of a set of test colours by more than one level. Most
/// embedded profiles are some version of sRGB, and converting through them would only cost time.
pub fn changes_colours(profile: &ColorProfile) -> bool {
    const LEVELS: [u8; 7] = [0, 12, 40, 90, 150, 210, 255];
    let grey = profile.color_space == DataColorSpace::Gray;
    let expected: Vec<u8> = if grey {
        LEVELS.iter().flat_map(|&level| [level; 3]).collect()
    } else {
        // The test colours avoid the darkest and brightest levels. There, clipping would make a wider gamut
        // look like sRGB, and rounding would make sRGB look different. The greys use every level.
        (0..64)
            .flat_map(|index| [index & 3, index >> 2 & 3, index >> 4].map(|level| LEVELS[level + 2]))
            .chain(LEVELS.iter().flat_map(|&level| [level; 3]))
            .collect()
    };
    let (samples, layout) = if grey { (&LEVELS[..], Layout::Gray) } else { (&expected[..], Layout::Rgb) };
    let mut converted = vec![0; expected.len()];
    transform_8bit(profile, layout, Layout::Rgb)
        .is_some_and(|transform| transform.transform(samples, &mut converted).is_ok())
        && converted.iter().zip(&expected).any(|(a, b)| a.abs_diff(*b) > 1)
}

/// `None` if the profile does not suit the pixels, such as a grey profile on a colour picture. Browsers
/// ignore such a profile too.
pub fn convert(pixels: &DynamicImage, profile: &ColorProfile) -> Option<DynamicImage> {
    let colour = pixels.color();
    let grey_profile = profile.color_space == DataColorSpace::Gray;
    let (to, from) = match (colour.has_color(), colour.has_alpha()) {
        (true, _) if grey_profile => return None,
        (false, false) if !grey_profile => return convert(&pixels.to_rgb16().into(), profile),
        (false, true) if !grey_profile => return convert(&pixels.to_rgba16().into(), profile),
        (true, false) => (Layout::Rgb, Layout::Rgb),
        (true, true) => (Layout::Rgba, Layout::Rgba),
        (false, false) => (Layout::Rgb, Layout::Gray),
        (false, true) => (Layout::Rgba, Layout::GrayAlpha),
    };
    let size = Size::of(pixels);
    if is_16_bit(pixels) {
        let transform =
            profile.create_transform_16bit(from, &ColorProfile::new_srgb(), to, options()).ok()?;
        let samples = bytemuck::try_cast_slice(pixels.as_bytes()).ok()?;
        transform_rows(samples, size, to, &transform, |sample: u16| ((u32::from(sample) + 128) / 257) as u8)
    } else {
        transform_rows(pixels.as_bytes(), size, to, &transform_8bit(profile, from, to)?, |sample| sample)
    }
}

/// Converts one row at a time, so that a 16-bit picture never needs a second 16-bit buffer of its full size.
fn transform_rows<T: Primitive + Default>(
    samples: &[T],
    size: Size,
    layout: Layout,
    transform: &Transform<T>,
    to_8_bit: impl Fn(T) -> u8,
) -> Option<DynamicImage> {
    let mut row = vec![T::default(); size.width as usize * layout.channels()];
    let mut srgb = Vec::with_capacity(row.len() * size.height as usize);
    for stored in samples.chunks_exact(samples.len() / size.height as usize) {
        transform.transform(stored, &mut row).ok()?;
        srgb.extend(row.iter().map(|&sample| to_8_bit(sample)));
    }
    match layout {
        Layout::Rgba => RgbaImage::from_raw(size.width, size.height, srgb).map(DynamicImage::from),
        _ => RgbImage::from_raw(size.width, size.height, srgb).map(DynamicImage::from),
    }
}
