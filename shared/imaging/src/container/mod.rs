//! Finds the parts of a file without decoding its pixels: the metadata that says how to show the picture, and
//! the picture data to keep when all else is stripped.

pub mod heif;
mod heif_strip;
#[cfg(feature = "heic")]
pub mod hevc;
pub mod jpeg;
pub mod png;
mod reader;
pub mod tiff;
pub mod webp;
