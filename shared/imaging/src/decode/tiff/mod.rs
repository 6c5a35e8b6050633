//! Decodes the first page of a TIFF file.
//!
//! The `tiff` crate is not used because it reads neither palettes nor Group 3 faxes, and scanners write both.

mod decompress;
mod errors;
mod fax;
mod page;
mod photometric;
mod picture;
mod samples;

use self::page::Page;
pub use self::page::open;
use super::source::{Decoded, Source};
use crate::{
    container::tiff::{Directory, tag},
    failure::Result,
    header::Header,
    orientation::Orientation,
    pixel_aspect::PixelAspect,
    window::Window,
};

impl Source for Page<'_> {
    fn header(&self) -> Header {
        let orientation = Orientation::from_tag(self.directory.number(tag::ORIENTATION).unwrap_or(1));
        let [across, down] = [tag::X_RESOLUTION, tag::Y_RESOLUTION].map(|tag| self.directory.fraction(tag));
        let pixel_aspect = across
            .zip(down)
            .map_or(PixelAspect::SQUARE, |(across, down)| PixelAspect::from_resolution(across, down));
        Header { pixel_aspect, ..Header::still(self.size, orientation) }.with_coded_part(self.chunk_size)
    }

    fn pages(&self) -> usize {
        // If even the picture that is shown is marked as a preview, the marks mean nothing.
        let counts = |directory: &Directory| page::is_page(directory) || !page::is_page(&self.directory);
        let slices = |directory: Directory| directory.number(tag::DEPTH).unwrap_or(1).max(1) as usize;
        Directory::all(self.directory.file).filter(counts).map(slices).sum()
    }

    fn decode(&self, _window: Window) -> Result<Decoded<'_>> {
        let (pixels, colour) = picture::decode(self)?;
        Ok(Decoded::still(pixels, colour))
    }
}
