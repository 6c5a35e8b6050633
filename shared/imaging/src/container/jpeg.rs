//! Reads a JPEG's marker segments (ITU-T T.81, annex B), up to the end of the file's first picture.

use super::{
    reader::Reader,
    tiff::{Directory, tag},
};

pub(super) const START_OF_SCAN: u8 = 0xDA;
pub(super) const QUANTISATION_TABLES: u8 = 0xDB;
pub(super) const END_OF_IMAGE: u8 = 0xD9;
pub(super) const APP0: u8 = 0xE0;
const APP1: u8 = 0xE1;
const APP2: u8 = 0xE2;
const APP13: u8 = 0xED;
pub(super) const APP14: u8 = 0xEE;
pub(super) const COMMENT: u8 = 0xFE;
const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

/// For each place in the zigzag order, the index of its coefficient, counted row by row.
pub const ZIGZAG: [u8; 64] = [
    0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6, 7,
    14, 21, 28, 35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51, 58, 59, 52, 45, 38, 31, 39,
    46, 53, 60, 61, 54, 47, 55, 62, 63,
];

pub struct Jpeg<'a> {
    pub file: &'a [u8],
    pub frame: FrameHeader<'a>,
    pub has_end_marker: bool,
}

#[derive(Clone, Copy)]
pub struct FrameHeader<'a> {
    marker: u8,
    /// The number of bits in a sample.
    pub precision: u8,
    pub width: u16,
    pub height: u16,
    /// The three bytes of each component are its id, its sampling factors and the number of its quantisation
    /// table.
    pub components: &'a [[u8; 3]],
}

impl FrameHeader<'_> {
    /// Browsers decode only baseline, extended and progressive JPEGs with Huffman coding. This also requires
    /// one or three components, which rules out CMYK.
    pub fn is_supported_by_browsers(&self) -> bool {
        matches!(self.marker, 0xC0..=0xC2) && matches!(self.components.len(), 1 | 3)
    }

    pub fn is_lossless(&self) -> bool {
        self.marker & 3 == 3
    }

    pub fn is_progressive(&self) -> bool {
        self.marker & 3 == 2
    }

    /// Whether it is grey, or 4:4:4, 4:2:2, 4:2:0, 4:4:0 or 4:1:1.
    pub fn has_usual_sampling(&self) -> bool {
        let sampling: Vec<_> = self.components.iter().map(|[_, sampling, _]| *sampling).collect();
        match sampling[..] {
            [luma, 0x11, 0x11] => matches!(luma, 0x11 | 0x21 | 0x22 | 0x12 | 0x41),
            [luma, 0x11, 0x11, black] => luma == black && matches!(luma, 0x11 | 0x21 | 0x22),
            _ => sampling.len() == 1,
        }
    }

    /// The samples that are stored for each pixel: 3 without chroma subsampling, and 1.5 with the usual one.
    pub fn samples_per_pixel(&self) -> f64 {
        let samples =
            || self.components.iter().map(|[_, sampling, _]| f64::from((sampling >> 4) * (sampling & 15)));
        samples().sum::<f64>() / samples().fold(1.0, f64::max)
    }
}

pub(super) struct Segment<'a> {
    pub marker: u8,
    pub payload: &'a [u8],
    /// The coded data that follows a scan's header.
    pub scan: &'a [u8],
}

impl<'a> Jpeg<'a> {
    /// `None` if the file has no frame header.
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let (mut frame, mut has_end_marker) = (None, false);
        for Segment { marker, payload, .. } in segments(file) {
            has_end_marker = marker == END_OF_IMAGE;
            if frame.is_none() && matches!(marker, 0xC0..=0xC3 | 0xC5..=0xC7 | 0xC9..=0xCB | 0xCD..=0xCF) {
                let mut fields = Reader(payload);
                let (precision, height, width, _) =
                    (fields.u8()?, fields.u16()?, fields.u16()?, fields.u8()?);
                frame = Some(FrameHeader {
                    marker,
                    precision,
                    width,
                    height,
                    components: fields.0.as_chunks().0,
                });
            }
        }
        Some(Self { file, frame: frame?, has_end_marker })
    }

    /// JFIF's unit, and then the resolution across and down. The unit is 1 for inches, 2 for centimetres, and 0 if the
    /// numbers are only a ratio.
    pub fn resolution(&self) -> Option<(u8, u16, u16)> {
        let mut fields = Reader(application_data(self.file, APP0, b"JFIF\0").next()?.get(2..)?);
        Some((fields.u8()?, fields.u16()?, fields.u16()?))
    }

    /// How many separate pictures, such as the views of a stereo pair, the file's index lists (CIPA DC-007). Previews, gain
    /// maps and depth maps are listed there too.
    pub fn separate_pictures(&self) -> usize {
        const ENTRY_BYTES: usize = 16;
        const MAX_ENTRIES: usize = 100;
        const UNDEFINED_CLASS: u64 = 0;
        const MULTI_FRAME_CLASS: u64 = 2;
        let index = application_data(self.file, APP2, b"MPF\0").next().and_then(Directory::of_exif);
        let Some(index) = index else { return 1 };
        // Offsets count from the start of the index.
        let from_index = &self.file[index.file.as_ptr().addr() - self.file.as_ptr().addr()..];
        let is_separate = |entry: &&[u8]| match index.uint(&entry[..4]) >> 16 & 0xFF {
            MULTI_FRAME_CLASS => true,
            UNDEFINED_CLASS => from_index
                .get(index.uint(&entry[8..12]) as usize..)
                .is_some_and(|other| self.is_peer_of(other)),
            _ => false,
        };
        let entries = index.bytes(tag::MULTI_PICTURE_ENTRIES).unwrap_or_default().chunks_exact(ENTRY_BYTES);
        1 + entries.skip(1).take(MAX_ENTRIES).filter(is_separate).count()
    }

    /// Whether `other` is a second picture, and not a gain map or a depth map of this one. A map is assumed either to have
    /// another size, or to say what it is in its XMP or in an ISO 21496 segment.
    fn is_peer_of(&self, other: &[u8]) -> bool {
        let is_map = |xmp: &[u8]| {
            [&b"hdrgm"[..], b"apdi", b"GainMap", b"depth", b"Depth"]
                .iter()
                .any(|word| memchr::memmem::find(xmp, word).is_some())
        };
        let has_same_size =
            |other: Jpeg| (other.frame.width, other.frame.height) == (self.frame.width, self.frame.height);
        !xmp(other).is_some_and(is_map)
            && application_data(other, APP2, b"urn:iso:std:iso:ts:21496").next().is_none()
            && Jpeg::parse(other).is_some_and(has_same_size)
    }

    /// A large profile is split over several numbered segments, which this joins in order.
    pub fn icc_profile(&self) -> Option<Vec<u8>> {
        let parts =
            application_data(self.file, APP2, b"ICC_PROFILE\0").filter_map(<[u8]>::split_first_chunk::<2>);
        let mut parts: Vec<_> = parts.take(255).collect();
        parts.sort_by_key(|([number, _], _)| *number);
        (!parts.is_empty()).then(|| parts.iter().flat_map(|(_, part)| *part).copied().collect())
    }

    /// Whether the file has scans for every bit of every coefficient of every component. A progressive JPEG
    /// that is cut short between two scans still decodes, but with less detail, and this detects that.
    pub fn has_every_scan(&self) -> bool {
        let mut finished = [0_u64; 256];
        for segment in segments(self.file).filter(|segment| segment.marker == START_OF_SCAN) {
            let Some(([_, components @ ..], &[first, last, bits])) = segment.payload.split_last_chunk()
            else {
                continue;
            };
            let coefficients = match self.frame.is_progressive() {
                true if bits & 15 != 0 => 0,
                true => (first..=last.min(63)).fold(0, |set, coefficient| set | 1 << coefficient),
                false => u64::MAX,
            };
            for id in components.iter().step_by(2) {
                finished[usize::from(*id)] |= coefficients;
            }
        }
        self.frame.components.iter().all(|[id, ..]| finished[usize::from(*id)] == u64::MAX)
    }

    /// A copy without metadata or anything after the end marker, which it has even if the original lacks one. Its
    /// tables and scans may still hold other data, so it is only for libjpeg-turbo to read.
    pub fn stripped(&self) -> Vec<u8> {
        let mut jpeg = vec![0xFF, 0xD8];
        for Segment { marker, payload, scan } in segments(self.file) {
            let payload = match marker {
                // The JFIF and Adobe segments are kept because they say which colour model the components
                // use. The JFIF thumbnail is left out.
                APP0 if payload.starts_with(b"JFIF\0") && payload.len() >= 14 => {
                    [&payload[..12], &[0, 0]].concat()
                }
                APP14 if payload.starts_with(b"Adobe") && payload.len() >= 12 => payload[..12].to_vec(),
                APP0..=COMMENT | END_OF_IMAGE => continue,
                // In a sequential JPEG the last three fields of a scan header must be 0, 63 and 0, but some
                // phones write zeros. They are corrected because the decoder reports only its first warning,
                // and a warning about them would hide a serious one.
                START_OF_SCAN if self.frame.marker <= 0xC1 && payload.len() > 3 => {
                    [&payload[..payload.len() - 3], &[0, 63, 0]].concat()
                }
                _ => payload.to_vec(),
            };
            let length = (payload.len() as u16 + 2).to_be_bytes();
            for part in [&[0xFF, marker], &length, &payload[..], scan] {
                jpeg.extend_from_slice(part);
            }
        }
        jpeg.extend([0xFF, END_OF_IMAGE]);
        jpeg
    }
}

/// Resets each quantisation step that multiplies only zeros, and so could hold anything, to the one before it. `used` says for
/// each component which coefficients are not always zero. `file` must be as libjpeg writes one, with a segment for each table.
pub fn reset_unused_steps(file: &mut [u8], used: &[[bool; 64]]) -> Option<()> {
    let components = Jpeg::parse(file)?.frame.components.to_vec();
    let tables = segments(file).filter(|segment| segment.marker == QUANTISATION_TABLES);
    let starts: Vec<_> = tables.map(|table| table.payload.as_ptr().addr() - file.as_ptr().addr()).collect();
    for start in starts {
        let (&mut kind, steps) = file[start..].split_first_mut()?;
        let (step_bytes, number) = (1 + usize::from(kind >> 4), kind & 15);
        let steps = steps.get_mut(..64 * step_bytes)?;
        for (place, &index) in ZIGZAG.iter().enumerate().skip(1) {
            let mut users = components.iter().zip(used).filter(|([.., table], _)| *table == number);
            if !users.any(|(_, used)| used[usize::from(index)]) {
                steps.copy_within((place - 1) * step_bytes..place * step_bytes, place * step_bytes);
            }
        }
    }
    Some(())
}

pub fn exif(file: &[u8]) -> Option<&[u8]> {
    application_data(file, APP1, b"Exif\0").next()?.get(1..)
}

pub fn xmp(file: &[u8]) -> Option<&[u8]> {
    application_data(file, APP1, XMP_PREFIX).next()
}

/// IPTC's records are in one of Photoshop's resources. Each resource has an id, a name and data, padded to even lengths.
pub fn iptc(file: &[u8]) -> Option<&[u8]> {
    const IPTC_RESOURCE: u16 = 0x0404;
    let mut fields = Reader(application_data(file, APP13, b"Photoshop 3.0\0").next()?);
    loop {
        let (_signature, id, name_length) = (fields.take(4)?, fields.u16()?, fields.u8()?);
        let (_name, length) = (fields.take(usize::from(name_length) | 1)?, fields.u32()? as usize);
        if id == IPTC_RESOURCE {
            return fields.take(length);
        }
        fields.take(length.next_multiple_of(2))?;
    }
}

/// A copy of a file that has no metadata, with these blocks. Each must fit in one segment.
pub fn with_metadata(file: &[u8], exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Vec<u8> {
    // A JFIF segment must stay the first.
    let jfif = segments(file).next().filter(|segment| segment.marker == APP0);
    let (start, rest) = file.split_at(2 + jfif.map_or(0, |segment| 4 + segment.payload.len()));
    let mut jpeg = start.to_vec();
    for (prefix, block) in [(&b"Exif\0\0"[..], exif), (XMP_PREFIX, xmp)] {
        if let Some(block) = block {
            jpeg.extend(
                [&[0xFF, APP1], &((2 + prefix.len() + block.len()) as u16).to_be_bytes(), prefix, block]
                    .concat(),
            );
        }
    }
    jpeg.extend_from_slice(rest);
    jpeg
}

fn application_data<'a>(file: &'a [u8], marker: u8, name: &'static [u8]) -> impl Iterator<Item = &'a [u8]> {
    Segments { rest: file, stop_at_scan: true }
        .filter(move |segment| segment.marker == marker)
        .filter_map(move |segment| segment.payload.strip_prefix(name))
}

pub(super) fn segments(file: &[u8]) -> Segments<'_> {
    Segments { rest: file, stop_at_scan: false }
}

pub(super) struct Segments<'a> {
    rest: &'a [u8],
    stop_at_scan: bool,
}

impl<'a> Iterator for Segments<'a> {
    type Item = Segment<'a>;

    fn next(&mut self) -> Option<Segment<'a>> {
        let rest = std::mem::take(&mut self.rest);
        let mut fields = Reader(&rest[next_marker(rest)? + 1..]);
        let marker = fields.u8()?;
        if marker == END_OF_IMAGE {
            return Some(Segment { marker, payload: &[], scan: &[] });
        }
        let length = usize::from(fields.u16()?).saturating_sub(2);
        let payload = fields.take(length)?;
        let scan = match marker {
            START_OF_SCAN if self.stop_at_scan => return None,
            START_OF_SCAN => fields.take(next_marker(fields.0).unwrap_or(fields.0.len()))?,
            _ => &[],
        };
        self.rest = fields.0;
        Some(Segment { marker, payload, scan })
    }
}

/// The position of the next marker that starts a segment or ends the picture. It skips stray bytes, padding,
/// the `FF 00` that stands for a data byte of `FF`, and markers without a payload such as restarts.
fn next_marker(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(0xFF, bytes)
        .find(|&at| !matches!(bytes.get(at + 1), None | Some(0x00 | 0x01 | 0xD0..=0xD8 | 0xFF)))
}
