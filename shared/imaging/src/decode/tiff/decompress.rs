//! Decompresses one strip or tile.

use std::{borrow::Cow, io::Read};

use super::{
    errors::{FORMAT_NAME, unreadable},
    fax,
    page::Page,
};
use crate::{
    container::{
        jpeg::Jpeg,
        tiff::{compression, tag},
    },
    decode::jpeg,
    failure::{self, Result},
    size::Size,
};

/// The most bytes in a decompressed chunk. One strip may hold a whole picture of 52 MP in four floating-point
/// channels.
const MAX_CHUNK_BYTES: usize = 832_000_000;

/// Returns the bytes of at least `rows` rows, or fails.
pub fn decompress<'a>(page: &Page, stored: &'a [u8], rows: usize) -> Result<Cow<'a, [u8]>> {
    let length = page.chunk_row_bytes() * rows;
    if length > MAX_CHUNK_BYTES {
        return Err(unreadable(format!("a strip or tile is over the limit of {MAX_CHUNK_BYTES} bytes")));
    }
    let scheme = page.directory.number(tag::COMPRESSION).unwrap_or(compression::NONE);
    let stored: Cow<[u8]> = match page.directory.number(tag::FILL_ORDER) {
        Some(2) if scheme != compression::JPEG => stored.iter().map(|byte| byte.reverse_bits()).collect(),
        _ => stored.into(),
    };
    let fax = |coding| match (page.bits_per_sample, page.samples_per_pixel) {
        (1, 1) => Ok(fax::decode(&stored, coding, page.chunk_size.width, rows)),
        _ => Err(unreadable("it is a fax with more than one bit a pixel")),
    };
    let bytes: Cow<[u8]> = match scheme {
        compression::NONE => stored,
        compression::FAX_HUFFMAN => fax(fax::Coding::Huffman)?.into(),
        compression::FAX_GROUP_3 if page.directory.number(tag::FAX_OPTIONS).unwrap_or(0) & 1 == 0 => {
            fax(fax::Coding::Group3)?.into()
        }
        compression::FAX_GROUP_3 => fax(fax::Coding::Group3Mixed)?.into(),
        compression::FAX_GROUP_4 => fax(fax::Coding::Group4)?.into(),
        compression::LZW => decompress_lzw(&stored, length).into(),
        compression::JPEG => decompress_jpeg(page, &stored, rows)?.into(),
        compression::DEFLATE | compression::OLD_DEFLATE => decompress_deflate(&stored, length).into(),
        compression::PACK_BITS => decompress_pack_bits(&stored, length).into(),
        other => {
            return Err(unreadable(format!(
                "its compression, number {other}, is not supported; LZW and ZIP are"
            )));
        }
    };
    if bytes.len() < length { Err(failure::truncated(FORMAT_NAME)) } else { Ok(bytes) }
}

// The next three functions stop at the first error and return what they have so far, since that may already
// be every row. `decompress` checks the length.

fn decompress_lzw(mut stored: &[u8], length: usize) -> Vec<u8> {
    let mut decoder = match stored {
        // Before TIFF 6, LZW codes were packed starting from the lowest bit. Every stream begins with the
        // same code, so its first two bytes show which order is used.
        [0, second, ..] if second & 1 == 1 => weezl::decode::Configuration::new(weezl::BitOrder::Lsb, 8),
        _ => weezl::decode::Configuration::with_tiff_size_switch(weezl::BitOrder::Msb, 8),
    }
    .with_yield_on_full_buffer(true)
    .build();
    let (mut bytes, mut filled) = (vec![0; length], 0);
    while filled < length {
        let step = decoder.decode_bytes(stored, &mut bytes[filled..]);
        stored = &stored[step.consumed_in..];
        filled += step.consumed_out;
        if !matches!(step.status, Ok(weezl::LzwStatus::Ok)) {
            break;
        }
    }
    bytes.truncate(filled);
    bytes
}

fn decompress_deflate(stored: &[u8], length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length);
    let _ = flate2::bufread::ZlibDecoder::new(stored).take(length as u64).read_to_end(&mut bytes);
    bytes
}

fn decompress_pack_bits(mut stored: &[u8], length: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(length + 128);
    while bytes.len() < length
        && let Some(&control) = stored.split_off_first()
    {
        match control {
            ..128 => bytes
                .extend(stored.split_off(..stored.len().min(usize::from(control) + 1)).unwrap_or_default()),
            128 => {}
            _ => match stored.split_off_first() {
                Some(&byte) => bytes.resize(bytes.len() + 257 - usize::from(control), byte),
                None => break,
            },
        }
    }
    bytes
}

/// YCbCr samples are converted to RGB. Samples of any other colour model are returned as they are.
fn decompress_jpeg(page: &Page, stored: &[u8], rows: usize) -> Result<Vec<u8>> {
    let is_ycbcr = page.directory.number(tag::PHOTOMETRIC) == Some(6);
    if page.bits_per_sample != 8 || (is_ycbcr && page.is_planar && page.samples_per_pixel > 1) {
        return Err(unreadable("its kind of JPEG compression is not supported"));
    }
    // A chunk is not a complete JPEG, so one is assembled from three parts: an Adobe segment that says
    // whether the components are YCbCr, the tables that all chunks share, and the chunk. The tables and the
    // chunk each lose their own start marker, and the tables their end marker.
    let tables =
        page.directory.bytes(tag::JPEG_TABLES).and_then(|tables| tables.get(2..tables.len().checked_sub(2)?));
    let start = b"\xFF\xD8\xFF\xEE\x00\x0EAdobe\x00\x64\0\0\0\0";
    let file =
        [start, &[u8::from(is_ycbcr)][..], tables.unwrap_or_default(), stored.get(2..).unwrap_or_default()]
            .concat();
    let jpeg = Jpeg::parse(&file).ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    let Size { width, height } = Size::new(jpeg.frame.width.into(), jpeg.frame.height.into());
    // The last strip may be coded at the full height of the others.
    let fits =
        width == page.chunk_size.width && (rows as u32..=page.chunk_size.height + 15).contains(&height);
    if !fits || jpeg.frame.components.len() != page.chunk_samples() {
        return Err(unreadable("a JPEG strip or tile is not as its header says"));
    }
    Ok(jpeg::decompress(&jpeg, 8, None, FORMAT_NAME)?.samples)
}
