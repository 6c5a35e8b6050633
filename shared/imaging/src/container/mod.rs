//! Reads and writes the structure of image files without decoding their pixels.
//!
//! It finds the metadata that says how to show a picture, and writes a new container around compressed picture data.

mod av1;
pub mod heif;
mod heif_write;
#[cfg(feature = "heic")]
pub mod hevc;
pub mod jpeg;
pub mod jpeg_scan;
pub mod png;
mod reader;
pub mod tiff;
pub mod vp8;
pub mod webp;

/// In Latin-1, each byte is the number of its character.
pub fn from_latin_1(text: &[u8]) -> String {
    text.iter().copied().map(char::from).collect()
}
