//! Lets the same code handle pictures of 8 and of 16 bits a sample.

use bytemuck::Pod;
use image::{DynamicImage, ImageBuffer, Luma, LumaA, Primitive, Rgb, Rgba};

use crate::size::Size;

/// The type of one channel of one pixel: `u8` for a depth of 8 bits, and `u16` for any greater depth.
pub trait Sample: Primitive + Pod + Into<f32> {
    /// Maps a value from 0 to 1 onto the type's whole range, rounding to the nearest.
    fn from_fraction(value: f32) -> Self;
    /// `None` if there are too few samples for the size.
    fn build_image(size: Size, channels: usize, samples: Vec<Self>) -> Option<DynamicImage>;
}

macro_rules! impl_sample {
    ($type:ty) => {
        impl Sample for $type {
            #[inline(always)]
            fn from_fraction(value: f32) -> Self {
                // Adding 2²³ to an `f32` leaves the rounded integer in its low bits. The compiler can
                // vectorise this, which it does not do for a cast.
                (value.clamp(0.0, 1.0) * f32::from(Self::MAX) + 8_388_608.0).to_bits() as Self
            }

            fn build_image(
                Size { width, height }: Size,
                channels: usize,
                samples: Vec<Self>,
            ) -> Option<DynamicImage> {
                match channels {
                    1 => ImageBuffer::<Luma<Self>, _>::from_raw(width, height, samples).map(Into::into),
                    2 => ImageBuffer::<LumaA<Self>, _>::from_raw(width, height, samples).map(Into::into),
                    3 => ImageBuffer::<Rgb<Self>, _>::from_raw(width, height, samples).map(Into::into),
                    _ => ImageBuffer::<Rgba<Self>, _>::from_raw(width, height, samples).map(Into::into),
                }
            }
        }
    };
}
impl_sample!(u8);
impl_sample!(u16);

/// Rounds to the nearest of 0 to 255. Adding 2²³ leaves that integer in the low bits, and vectorises where a cast would not.
#[inline(always)]
pub fn to_u8(value: f32) -> u8 {
    (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8
}

pub fn is_16_bit(pixels: &DynamicImage) -> bool {
    pixels.color().bytes_per_pixel() > pixels.color().channel_count()
}
