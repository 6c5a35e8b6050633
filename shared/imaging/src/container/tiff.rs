//! Reads the directories of TIFF and BigTIFF files. A directory is a list of tags, each with a value. EXIF
//! data has the same structure.

use std::{collections::HashSet, iter};

use super::reader::Reader;

pub mod tag {
    pub const SUBFILE_TYPE: u16 = 254;
    pub const OLD_SUBFILE_TYPE: u16 = 255;
    pub const WIDTH: u16 = 256;
    pub const HEIGHT: u16 = 257;
    pub const BITS_PER_SAMPLE: u16 = 258;
    pub const COMPRESSION: u16 = 259;
    pub const PHOTOMETRIC: u16 = 262;
    pub const FILL_ORDER: u16 = 266;
    pub const STRIP_OFFSETS: u16 = 273;
    pub const ORIENTATION: u16 = 274;
    pub const SAMPLES_PER_PIXEL: u16 = 277;
    pub const ROWS_PER_STRIP: u16 = 278;
    pub const STRIP_LENGTHS: u16 = 279;
    pub const X_RESOLUTION: u16 = 282;
    pub const Y_RESOLUTION: u16 = 283;
    pub const PLANAR: u16 = 284;
    pub const FAX_OPTIONS: u16 = 292;
    pub const ARTIST: u16 = 315;
    pub const PREDICTOR: u16 = 317;
    pub const COLOUR_MAP: u16 = 320;
    pub const TILE_WIDTH: u16 = 322;
    pub const TILE_HEIGHT: u16 = 323;
    pub const TILE_OFFSETS: u16 = 324;
    pub const TILE_LENGTHS: u16 = 325;
    pub const SUB_DIRECTORIES: u16 = 330;
    pub const EXTRA_SAMPLES: u16 = 338;
    pub const SAMPLE_FORMAT: u16 = 339;
    pub const JPEG_TABLES: u16 = 347;
    pub const JPEG_OFFSET: u16 = 513;
    pub const CHROMA_SUBSAMPLING: u16 = 530;
    pub const XMP: u16 = 700;
    pub const DEPTH: u16 = 32997;
    pub const COPYRIGHT: u16 = 33432;
    pub const IPTC: u16 = 33723;
    pub const EXIF_DIRECTORY: u16 = 34665;
    pub const ICC_PROFILE: u16 = 34675;
    pub const DATE_TIME_ORIGINAL: u16 = 36867;
    pub const OFFSET_TIME_ORIGINAL: u16 = 36881;
    pub const COLOUR_SPACE: u16 = 40961;
    pub const INTEROPERABILITY_DIRECTORY: u16 = 40965;
    /// In the interoperability directory.
    pub const INTEROPERABILITY_INDEX: u16 = 1;
    /// In the directory of a JPEG that has several pictures.
    pub const MULTI_PICTURE_ENTRIES: u16 = 45058;
    pub const DNG_VERSION: u16 = 50706;
}

/// Values of [`tag::COMPRESSION`].
pub mod compression {
    pub const NONE: u32 = 1;
    pub const FAX_HUFFMAN: u32 = 2;
    pub const FAX_GROUP_3: u32 = 3;
    pub const FAX_GROUP_4: u32 = 4;
    pub const LZW: u32 = 5;
    pub const OLD_JPEG: u32 = 6;
    pub const JPEG: u32 = 7;
    pub const DEFLATE: u32 = 8;
    pub const PACK_BITS: u32 = 32773;
    pub const OLD_DEFLATE: u32 = 32946;
}

/// Values of [`tag::SAMPLE_FORMAT`]. Any other is read as an unsigned integer.
pub mod sample_format {
    pub const SIGNED: u32 = 2;
    pub const FLOAT: u32 = 3;
}

/// The most directories to follow. Each can take a long search, so this bounds the time that a small file can cost.
const MAX_DIRECTORIES: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Directory<'a> {
    pub file: &'a [u8],
    pub big_endian: bool,
    /// The size of an offset: 4 bytes, or 8 in BigTIFF.
    offset_bytes: usize,
    entries: &'a [u8],
    next_offset: u64,
}

impl<'a> Directory<'a> {
    /// The file's directories in order, up to [`MAX_DIRECTORIES`]. Each describes a page or a thumbnail.
    pub fn chain(file: &'a [u8]) -> impl Iterator<Item = Self> {
        // A damaged file may link them in a loop.
        let mut visited = HashSet::new();
        let next = move |directory: &Self| {
            visited.insert(directory.next_offset).then(|| directory.next_directory())?
        };
        iter::successors(Self::header(file), next).skip(1).take(MAX_DIRECTORIES)
    }

    /// The first directory of a block of EXIF data.
    pub fn of_exif(exif: &'a [u8]) -> Option<Self> {
        // Only JPEG should have this prefix, but converters copy it into PNG and WebP files too.
        Self::chain(exif.strip_prefix(b"Exif\0\0").unwrap_or(exif)).next()
    }

    /// The directories of the chain, each followed by its subdirectories, up to [`MAX_DIRECTORIES`] in all.
    pub fn all(file: &'a [u8]) -> impl Iterator<Item = Self> {
        let with_children =
            |directory: Self| iter::once(directory).chain(directory.children(tag::SUB_DIRECTORIES));
        Self::chain(file).flat_map(with_children).take(MAX_DIRECTORIES)
    }

    /// The directory that a tag points to.
    pub fn child(&self, tag: u16) -> Option<Self> {
        self.children(tag).next()
    }

    fn children(&self, tag: u16) -> impl Iterator<Item = Self> + use<'a> {
        let parent = *self;
        self.numbers(tag).map_while(move |next_offset| Self { next_offset, ..parent }.next_directory())
    }

    /// Reads the file's header. It is returned as an empty directory that points to the first real one.
    fn header(file: &'a [u8]) -> Option<Self> {
        let (big_endian, offset_bytes) = match file.first_chunk()? {
            b"II*\0" => (false, 4),
            b"MM\0*" => (true, 4),
            b"II+\0" => (false, 8),
            b"MM\0+" => (true, 8),
            _ => return None,
        };
        let header = Self { file, big_endian, offset_bytes, entries: &[], next_offset: 0 };
        Some(Self { next_offset: header.uint(file.get(offset_bytes..2 * offset_bytes)?), ..header })
    }

    fn next_directory(&self) -> Option<Self> {
        let start = usize::try_from(self.next_offset).ok().filter(|&start| start > 0)?;
        let mut fields = Reader(self.file.get(start..)?);
        let count =
            u16::try_from(self.uint(fields.take(if self.offset_bytes == 8 { 8 } else { 2 })?)).ok()?;
        let entries = fields.take(usize::from(count) * self.entry_bytes())?;
        Some(Self {
            entries,
            next_offset: fields.take(self.offset_bytes).map_or(0, |next_offset| self.uint(next_offset)),
            ..*self
        })
    }

    pub fn number(&self, tag: u16) -> Option<u32> {
        self.numbers(tag).next()?.try_into().ok()
    }

    /// The numbers in a tag's value. There are none if the tag is absent or points past the end of the file.
    pub fn numbers(&self, tag: u16) -> impl Iterator<Item = u64> + use<'a> {
        let (directory, (width, bytes)) = (*self, self.value(tag).unwrap_or((1, &[])));
        bytes.chunks_exact(width).map(move |number| directory.uint(number))
    }

    pub fn fraction(&self, tag: u16) -> Option<f64> {
        let (numerator, denominator) = self.bytes(tag)?.get(..8)?.split_at(4);
        Some(self.uint(numerator) as f64 / self.uint(denominator) as f64)
    }

    /// Without the zeros and spaces around it. `None` if it is blank.
    pub fn text(&self, tag: u16) -> Option<&'a [u8]> {
        let bytes = self.bytes(tag)?;
        let is_visible = |byte: &u8| *byte > b' ';
        Some(&bytes[bytes.iter().position(is_visible)?..=bytes.iter().rposition(is_visible)?])
    }

    pub fn bytes(&self, tag: u16) -> Option<&'a [u8]> {
        self.value(tag).map(|(_, bytes)| bytes)
    }

    /// Whether the tag is present but its value cannot be read, as when the file is cut short before it.
    pub fn has_unreadable_value(&self, tag: u16) -> bool {
        self.entry(tag).is_some() && self.value(tag).is_none()
    }

    fn entry(&self, tag: u16) -> Option<&'a [u8]> {
        self.entries.chunks_exact(self.entry_bytes()).find(|entry| self.uint(&entry[..2]) == u64::from(tag))
    }

    /// The size in bytes of each number in a tag's value, and the bytes of the whole value.
    fn value(&self, tag: u16) -> Option<(usize, &'a [u8])> {
        let entry = self.entry(tag)?;
        let width = match self.uint(&entry[2..4]) {
            1 | 2 | 6 | 7 => 1,
            3 | 8 => 2,
            4 | 9 | 13 => 4,
            5 | 16..=18 => 8,
            _ => return None,
        };
        let (count, value) = entry[4..].split_at(self.offset_bytes);
        let length = usize::try_from(self.uint(count)).ok()?.checked_mul(width)?;
        let place = if length <= self.offset_bytes {
            value
        } else {
            self.file.get(usize::try_from(self.uint(value)).ok()?..)?
        };
        Some((width, place.get(..length)?))
    }

    fn entry_bytes(&self) -> usize {
        4 + 2 * self.offset_bytes
    }

    /// Reads an unsigned integer of up to eight bytes, in the file's byte order.
    pub fn uint(&self, bytes: &[u8]) -> u64 {
        let shift_in = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        if self.big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rev().fold(0, shift_in) }
    }
}
