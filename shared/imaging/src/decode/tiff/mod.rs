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
use crate::{container::tiff::tag, failure::Result, header::Header, orientation::Orientation};

impl Source for Page<'_> {
    fn header(&self) -> Header {
        let orientation = Orientation::from_tag(self.directory.number(tag::ORIENTATION).unwrap_or(1));
        Header::still(self.size, orientation).with_coded_part(self.chunk_size)
    }

    fn decode(&self, _needed_scale: f64) -> Result<Decoded<'_>> {
        let (pixels, colour) = picture::decode(self)?;
        Ok(Decoded::still(pixels, colour))
    }
}
