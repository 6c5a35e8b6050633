//! Adds an alpha channel to a picture, or removes it.

use fast_image_resize::{FilterType, MulDiv, ResizeOptions};
use image::{DynamicImage, Rgb, RgbImage, RgbaImage};

use super::{resample::resample, sample::is_deep};
use crate::{failure::Result, size::Size};

/// Lays the picture over a shade of grey.
pub fn flatten(rgba: &RgbaImage, background: u8) -> RgbImage {
    let mut flat = RgbImage::new(rgba.width(), rgba.height());
    for (to, from) in flat.pixels_mut().zip(rgba.pixels()) {
        let [red, green, blue, alpha] = from.0.map(u32::from);
        let behind = u32::from(background) * (255 - alpha);
        *to = Rgb([red, green, blue].map(|colour| ((colour * alpha + behind + 127) / 255) as u8));
    }
    flat
}

/// For the formats that store alpha as a grey picture of its own, perhaps of another size or depth.
pub fn attach(pixels: DynamicImage, mut alpha: DynamicImage) -> Result<DynamicImage> {
    if Size::of(&alpha) != Size::of(&pixels) {
        alpha = resample(&alpha, Size::of(&pixels), ResizeOptions::new(), FilterType::Bilinear)?;
    }
    Ok(if is_deep(&pixels) {
        let mut rgba = pixels.into_rgba16();
        rgba.pixels_mut().zip(&*alpha.into_luma16()).for_each(|(pixel, alpha)| pixel[3] = *alpha);
        rgba.into()
    } else {
        let mut rgba = pixels.into_rgba8();
        rgba.pixels_mut().zip(&*alpha.into_luma8()).for_each(|(pixel, alpha)| pixel[3] = *alpha);
        rgba.into()
    })
}

/// For the AVIF, HEIC and TIFF files that store colours already multiplied by their alpha.
pub fn unpremultiply(pixels: &mut DynamicImage) {
    // The only error is for a picture with no alpha, which needs nothing done.
    let _ = MulDiv::new().divide_alpha_inplace(pixels);
}
