//! Reads and writes the structure of image files without decoding their pixels.
//!
//! It finds the metadata that says how to show a picture, and writes copies of a file that are "stripped":
//! they keep the compressed picture data and leave out the metadata.

pub mod heif;
mod heif_strip;
#[cfg(feature = "heic")]
pub mod hevc;
pub mod jpeg;
pub mod png;
mod reader;
pub mod tiff;
pub mod webp;

/// In Latin-1, each byte is the number of its character.
pub fn from_latin_1(text: &[u8]) -> String {
    text.iter().copied().map(char::from).collect()
}
