//! Adds an alpha channel to a picture, or removes it.

use fast_image_resize::{FilterType, MulDiv, ResizeOptions};
use image::{DynamicImage, Rgb, RgbImage, RgbaImage};

use super::{resample::resample, sample::is_16_bit};
use crate::{failure::Result, size::Size};

/// Blends the picture onto a solid background of the grey level `background`.
pub fn flatten(rgba: &RgbaImage, background: u8) -> RgbImage {
    let mut flat = RgbImage::new(rgba.width(), rgba.height());
    for (to, from) in flat.pixels_mut().zip(rgba.pixels()) {
        let [red, green, blue, alpha] = from.0.map(u32::from);
        let behind = u32::from(background) * (255 - alpha);
        *to = Rgb([red, green, blue].map(|colour| ((colour * alpha + behind + 127) / 255) as u8));
    }
    flat
}

/// Makes the grey picture `alpha` the alpha channel of `pixels`. Some formats store alpha as a separate
/// picture, which may differ in size or depth.
pub fn attach(pixels: DynamicImage, mut alpha: DynamicImage) -> Result<DynamicImage> {
    if Size::of(&alpha) != Size::of(&pixels) {
        alpha = resample(&alpha, Size::of(&pixels), ResizeOptions::new(), FilterType::Bilinear)?;
    }
    Ok(if is_16_bit(&pixels) {
        let mut rgba = pixels.into_rgba16();
        rgba.pixels_mut().zip(&*alpha.into_luma16()).for_each(|(pixel, alpha)| pixel[3] = *alpha);
        rgba.into()
    } else {
        let mut rgba = pixels.into_rgba8();
        rgba.pixels_mut().zip(&*alpha.into_luma8()).for_each(|(pixel, alpha)| pixel[3] = *alpha);
        rgba.into()
    })
}

/// Divides the colours by their alpha. Some AVIF, HEIC and TIFF files store them multiplied by it.
pub fn unpremultiply(pixels: &mut DynamicImage) {
    // This fails only if the picture has no alpha, and then there is nothing to do.
    let _ = MulDiv::new().divide_alpha_inplace(pixels);
}
