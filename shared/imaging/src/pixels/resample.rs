//! Scales a picture of any channel layout and depth.

use fast_image_resize::{
    FilterType, IntoImageView, IntoImageViewMut, PixelTrait, ResizeAlg, ResizeError, ResizeOptions, Resizer,
    pixels::{U8x3, U8x4, U16, U16x2, U16x3, U16x4},
};
use image::{ColorType, DynamicImage};

use crate::{
    failure::{self, Result},
    size::Size,
};

/// Colours are weighted by their alpha, so that the colour of a transparent pixel does not tint its visible
/// neighbours.
pub fn resample(
    pixels: &DynamicImage,
    size: Size,
    options: ResizeOptions,
    filter: FilterType,
) -> Result<DynamicImage> {
    let options = options.resize_alg(ResizeAlg::Convolution(filter)).use_alpha(true);
    // The resizer takes half a minute to compile for each 8-bit pixel type. 8-bit grey is rare, so it is
    // converted to 16 bits instead of having code of its own.
    let resized = match pixels.color() {
        ColorType::L8 => convolve::<U16>(&pixels.to_luma16().into(), size, &options),
        ColorType::La8 => convolve::<U16x2>(&pixels.to_luma_alpha16().into(), size, &options),
        ColorType::L16 => convolve::<U16>(pixels, size, &options),
        ColorType::La16 => convolve::<U16x2>(pixels, size, &options),
        ColorType::Rgb8 => convolve::<U8x3>(pixels, size, &options),
        ColorType::Rgba8 => convolve::<U8x4>(pixels, size, &options),
        ColorType::Rgb16 => convolve::<U16x3>(pixels, size, &options),
        _ => convolve::<U16x4>(pixels, size, &options),
    };
    resized.map_err(|error| failure::undecodable(format!("The picture cannot be resized ({error}).")))
}

fn convolve<P: PixelTrait>(
    pixels: &DynamicImage,
    size: Size,
    options: &ResizeOptions,
) -> Result<DynamicImage, ResizeError> {
    let mut resized = DynamicImage::new(size.width, size.height, pixels.color());
    let views = pixels.image_view::<P>().zip(resized.image_view_mut::<P>());
    let (from, mut to) = views.ok_or(ResizeError::PixelTypesAreDifferent)?;
    Resizer::new().resize_typed(&from, &mut to, options)?;
    drop(to);
    Ok(resized)
}
