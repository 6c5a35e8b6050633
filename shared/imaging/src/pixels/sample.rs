//! Lets the same code handle pictures of 8 and of 16 bits a sample.

use bytemuck::Pod;
use image::{DynamicImage, ImageBuffer, Luma, LumaA, Primitive, Rgb, Rgba};

use crate::size::Size;

/// `u8` for 8-bit planes and pixels, `u16` for deeper ones.
pub trait Sample: Primitive + Pod + Into<f32> {
    /// Rounds a value from 0 to 1 to the type's whole range.
    fn from_unit(value: f32) -> Self;
    fn image(size: Size, channels: usize, samples: Vec<Self>) -> Option<DynamicImage>;
}

macro_rules! sample {
    ($type:ty) => {
        impl Sample for $type {
            fn from_unit(value: f32) -> Self {
                // Adding 2²³ leaves the rounded integer in the low bits. Unlike a cast, it vectorises.
                (value.clamp(0.0, 1.0) * f32::from(Self::MAX) + 8_388_608.0).to_bits() as Self
            }

            fn image(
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
sample!(u8);
sample!(u16);

pub fn is_deep(pixels: &DynamicImage) -> bool {
    pixels.color().bytes_per_pixel() > pixels.color().channel_count()
}
