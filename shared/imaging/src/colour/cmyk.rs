//! Converts CMYK pixels to sRGB.

use std::array;

use image::RgbImage;
use moxcms::{ColorProfile, DataColorSpace, Layout};

use super::{
    icc::{Transform, transform_8bit},
    srgb::{linear_to_srgb, srgb_to_linear},
};
use crate::size::Size;

/// `inks` has four samples a pixel, in which 0 means no ink. They are converted through the ICC profile if
/// there is a usable one, and otherwise by the simple formula that browsers use.
pub fn cmyk_to_srgb(inks: &[u8], size: Size, icc: Option<&[u8]>) -> RgbImage {
    let mut rgb = RgbImage::new(size.width, size.height);
    let profile = icc.and_then(|icc| ColorProfile::new_from_slice(icc).ok());
    let transform = profile
        .filter(|profile| profile.color_space == DataColorSpace::Cmyk)
        // moxcms calls every layout of four channels `Rgba`.
        .and_then(|profile| transform_8bit(&profile, Layout::Rgba, Layout::Rgb));
    if transform.is_none_or(|transform| convert_with_profile(&transform, inks, &mut rgb).is_none()) {
        for (pixel, ink) in rgb.pixels_mut().zip(inks.as_chunks::<4>().0) {
            let [cyan, magenta, yellow, black] = ink.map(|ink| u32::from(255 - ink));
            pixel.0 = [cyan, magenta, yellow].map(|light| ((light * black + 127) / 255) as u8);
        }
    }
    rgb
}

/// The darkest tone that a printing press can make is a dark grey. Image editors stretch the tones so that it
/// shows as black, which is called black point compensation, and this does the same.
fn convert_with_profile(transform: &Transform<u8>, inks: &[u8], rgb: &mut [u8]) -> Option<()> {
    const MIDDLE_GREY: f32 = 0.18;
    let mut darkest = [0; 3];
    transform.transform(&[u8::MAX; 4], &mut darkest).and_then(|()| transform.transform(inks, rgb)).ok()?;
    let [red, green, blue] = darkest.map(srgb_to_linear);
    let black_point = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    if black_point < MIDDLE_GREY {
        let compensated: [u8; 256] = array::from_fn(|sample| {
            linear_to_srgb((srgb_to_linear(sample as u8) - black_point) / (1.0 - black_point))
        });
        rgb.iter_mut().for_each(|sample| *sample = compensated[usize::from(*sample)]);
    }
    Some(())
}
