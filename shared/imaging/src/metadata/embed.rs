//! Adds metadata to a finished output, which has none.

use imgpress_model::output::Format;

use super::rights::Rights;
use crate::{
    container::{heif::Heif, jpeg, png::Png, webp::Webp},
    failure::{self, Result},
    size::Size,
};

pub fn embed(file: Vec<u8>, format: Format, size: Size, Rights { exif, xmp }: &Rights) -> Result<Vec<u8>> {
    let (exif, xmp) = (exif.as_deref(), xmp.as_deref());
    if exif.is_none() && xmp.is_none() {
        return Ok(file);
    }
    Ok(match format {
        Format::Jpeg => jpeg::with_metadata(&file, exif, xmp),
        Format::Png => Png(&file).with_metadata(exif, xmp),
        Format::Webp => Webp(&file).with_metadata(size.width, size.height, exif, xmp),
        Format::Avif => Heif::parse(&file)
            .and_then(|heif| heif.avif_with_metadata(exif, xmp))
            .ok_or_else(|| failure::unencodable("AVIF", "its copyright notice could not be added"))?,
    })
}
