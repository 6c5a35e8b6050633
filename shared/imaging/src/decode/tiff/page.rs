//! Finds the first page of a TIFF file, and reads how its samples are laid out.

use super::{
    errors::{NAME, unreadable},
    photometric::Photometric,
};
use crate::{
    container::tiff::{Directory, sample_format, tag},
    failure::{self, Result},
    size::Size,
};

/// Four inks, alpha and a few spot colours.
const MAX_SAMPLES: u32 = 8;
const IS_THUMBNAIL: u32 = 1;

pub struct Page<'a> {
    pub directory: Directory<'a>,
    pub size: Size,
    /// Of each strip or tile.
    pub chunk_size: Size,
    pub is_tiled: bool,
    pub bits: usize,
    pub samples: usize,
    /// Whether each of a pixel's samples lies in chunks of its own.
    pub is_planar: bool,
    pub photometric: Photometric,
}

pub fn open(file: &[u8]) -> Result<Page<'_>> {
    let first = Directory::chain(file).next().ok_or_else(|| failure::truncated(NAME))?;
    let is_page =
        |directory: &Directory| directory.number(tag::SUBFILE_TYPE).unwrap_or(0) & IS_THUMBNAIL == 0;
    // A raw file is a TIFF whose first picture is a preview. Taking that would lose the photo.
    let hides_picture = !is_page(&first) && first.bytes(tag::SUB_DIRECTORIES).is_some();
    if hides_picture || first.bytes(tag::DNG_VERSION).is_some() || file.get(8..11) == Some(b"CR\x02") {
        return Err(failure::undecodable(
            "The file is a camera's raw data. Export it as JPEG or TIFF and upload that.",
        ));
    }
    let directory = Directory::chain(file).find(is_page).unwrap_or(first);
    // Without these the picture would still decode, but wrongly.
    let lists =
        [tag::BITS_PER_SAMPLE, tag::SAMPLE_FORMAT, tag::EXTRA_SAMPLES, tag::JPEG_TABLES, tag::ICC_PROFILE];
    if lists.into_iter().any(|tag| directory.has_lost(tag)) {
        return Err(failure::truncated(NAME));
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
    let is_even =
        directory.numbers(tag::BITS_PER_SAMPLE).take(samples as usize).all(|other| other == u64::from(bits));
    let is_known = match directory.number(tag::SAMPLE_FORMAT) {
        Some(sample_format::FLOAT) => matches!(bits, 16 | 32 | 64),
        _ => matches!(bits, 1..=16 | 32),
    };
    if !is_even || !is_known {
        return Err(unreadable(format!("its samples of {bits} bits are not supported")));
    }
    Ok(Page {
        directory,
        size,
        chunk_size: tile_size.unwrap_or(Size::new(size.width, strip_rows.min(size.height))),
        is_tiled: tile_size.is_some(),
        bits: bits as usize,
        samples: samples as usize,
        is_planar: directory.number(tag::PLANAR) == Some(2),
        photometric: Photometric::of(&directory, samples as usize, bits)?,
    })
}

impl Page<'_> {
    /// How many of a pixel's samples each chunk holds.
    pub fn chunk_samples(&self) -> usize {
        if self.is_planar { 1 } else { self.samples }
    }

    pub fn chunk_row_bytes(&self) -> usize {
        (self.chunk_size.width as usize * self.chunk_samples() * self.bits).div_ceil(8)
    }
}
