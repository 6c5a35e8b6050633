//! Converts pixels to 8-bit sRGB from the colour space that their file declares.

pub mod cmyk;
mod icc;
mod space;
pub mod srgb;
mod tone_map;

pub use space::ColourSpace;
