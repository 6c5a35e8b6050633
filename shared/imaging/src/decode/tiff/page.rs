//! Finds the first page of a TIFF file, and reads how its samples are laid out.

use super::{
    errors::{FORMAT_NAME, unreadable},
    photometric::Photometric,
};
use crate::{
    container::tiff::{Directory, sample_format, tag},
    failure::{self, Result},
    size::Size,
};

/// The most samples in a pixel. This is enough for CMYK, alpha and a few spot colours.
const MAX_SAMPLES: u32 = 8;
const THUMBNAIL_FLAG: u32 = 1;
const MASK_FLAG: u32 = 4;
const OLD_THUMBNAIL_TYPE: u32 = 2;

pub struct Page<'a> {
    pub directory: Directory<'a>,
    pub size: Size,
    /// The picture is stored in chunks that are compressed separately. They are either tiles, or strips as
    /// wide as the picture.
    pub chunk_size: Size,
    pub is_tiled: bool,
    pub bits_per_sample: usize,
    pub samples_per_pixel: usize,
    /// Whether each channel is stored in chunks of its own, instead of interleaved with the others.
    pub is_planar: bool,
    pub photometric: Photometric,
}

pub fn open(file: &[u8]) -> Result<Page<'_>> {
    let first = Directory::chain(file).next().ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    // A camera's raw file is a TIFF whose first picture is a small preview. It is refused, because
    // compressing the preview would replace the photo with it.
    let first_is_preview = !is_page(&first) && first.bytes(tag::SUB_DIRECTORIES).is_some();
    if first_is_preview || first.bytes(tag::DNG_VERSION).is_some() || file.get(8..11) == Some(b"CR\x02") {
        return Err(failure::undecodable(
            "The file is a camera's raw data. Export it as JPEG or TIFF and upload that.",
        ));
    }
    let directory = Directory::chain(file).find(is_page).unwrap_or(first);
    // If the value of one of these tags is cut off, the picture would still decode, but wrongly.
    let essential_tags =
        [tag::BITS_PER_SAMPLE, tag::SAMPLE_FORMAT, tag::EXTRA_SAMPLES, tag::JPEG_TABLES, tag::ICC_PROFILE];
    if essential_tags.into_iter().any(|tag| directory.has_unreadable_value(tag)) {
        return Err(failure::truncated(FORMAT_NAME));
    }
    let size_in = |width, height| Some(Size::new(directory.number(width)?, directory.number(height)?));
    let size = size_in(tag::WIDTH, tag::HEIGHT).ok_or_else(|| unreadable("it has no width or height"))?;
    let tile_size = size_in(tag::TILE_WIDTH, tag::TILE_HEIGHT).filter(|size| size.pixels() > 0);
    let strip_rows = directory.number(tag::ROWS_PER_STRIP).filter(|&rows| rows > 0).unwrap_or(u32::MAX);
    let samples = directory.number(tag::SAMPLES_PER_PIXEL).unwrap_or(1);
    if !(1..=MAX_SAMPLES).contains(&samples) {
        return Err(unreadable(format!("it has {samples} channels, and the limit is {MAX_SAMPLES}")));
    }
    let bits = directory.number(tag::BITS_PER_SAMPLE).unwrap_or(1);
    let has_one_depth =
        directory.numbers(tag::BITS_PER_SAMPLE).take(samples as usize).all(|other| other == u64::from(bits));
    let is_supported_depth = match directory.number(tag::SAMPLE_FORMAT) {
        Some(sample_format::FLOAT) => matches!(bits, 16 | 32 | 64),
        _ => matches!(bits, 1..=16 | 32),
    };
    if !has_one_depth || !is_supported_depth {
        return Err(unreadable(format!("its samples of {bits} bits are not supported")));
    }
    Ok(Page {
        directory,
        size,
        chunk_size: tile_size.unwrap_or(Size::new(size.width, strip_rows.min(size.height))),
        is_tiled: tile_size.is_some(),
        bits_per_sample: bits as usize,
        samples_per_pixel: samples as usize,
        is_planar: directory.number(tag::PLANAR) == Some(2),
        photometric: Photometric::of(&directory, samples as usize, bits)?,
    })
}

pub fn is_page(directory: &Directory) -> bool {
    directory.number(tag::SUBFILE_TYPE).unwrap_or(0) & (THUMBNAIL_FLAG | MASK_FLAG) == 0
        && directory.number(tag::OLD_SUBFILE_TYPE) != Some(OLD_THUMBNAIL_TYPE)
}

impl Page<'_> {
    /// How many of a pixel's samples each chunk holds.
    pub fn chunk_samples(&self) -> usize {
        if self.is_planar { 1 } else { self.samples_per_pixel }
    }

    pub fn chunk_row_bytes(&self) -> usize {
        (self.chunk_size.width as usize * self.chunk_samples() * self.bits_per_sample).div_ceil(8)
    }
}
