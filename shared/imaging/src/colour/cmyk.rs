//! Converts CMYK pixels to sRGB.

use std::array;

use image::RgbImage;
use moxcms::{ColorProfile, DataColorSpace, Layout};

use super::{
    icc::{Transform, transform_8bit},
    srgb::{srgb_curve, srgb_light},
};
use crate::size::Size;

/// Converts inks (0 is bare paper) through their press profile, or with none by the formula that browsers use.
pub fn cmyk_to_srgb(inks: &[u8], size: Size, icc: Option<&[u8]>) -> RgbImage {
    let mut rgb = RgbImage::new(size.width, size.height);
    let profile = icc.and_then(|icc| ColorProfile::new_from_slice(icc).ok());
    let transform = profile
        .filter(|profile| profile.color_space == DataColorSpace::Cmyk)
        // moxcms names any four channels `Rgba`.
        .and_then(|profile| transform_8bit(&profile, Layout::Rgba, Layout::Rgb));
    if transform.is_none_or(|transform| print(&transform, inks, &mut rgb).is_none()) {
        for (pixel, ink) in rgb.pixels_mut().zip(inks.as_chunks::<4>().0) {
            let [cyan, magenta, yellow, black] = ink.map(|ink| u32::from(255 - ink));
            pixel.0 = [cyan, magenta, yellow].map(|light| ((light * black + 127) / 255) as u8);
        }
    }
    rgb
}

/// A press's darkest tone is a grey. Editors show it as black (black point compensation), and so does this.
fn print(press: &Transform<u8>, inks: &[u8], rgb: &mut [u8]) -> Option<()> {
    const MIDDLE_GREY: f32 = 0.18;
    let mut darkest = [0; 3];
    press.transform(&[u8::MAX; 4], &mut darkest).and_then(|()| press.transform(inks, rgb)).ok()?;
    let [red, green, blue] = darkest.map(srgb_light);
    let floor = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
    if floor < MIDDLE_GREY {
        let deepened: [u8; 256] =
            array::from_fn(|sample| srgb_curve((srgb_light(sample as u8) - floor) / (1.0 - floor)));
        rgb.iter_mut().for_each(|sample| *sample = deepened[usize::from(*sample)]);
    }
    Some(())
}
