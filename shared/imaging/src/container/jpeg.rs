//! JPEG's marker segments (ITU-T T.81, annex B), up to the end of the first picture.

use super::reader::Reader;

const START_OF_SCAN: u8 = 0xDA;
const END_OF_IMAGE: u8 = 0xD9;
const APP0: u8 = 0xE0;
const APP1: u8 = 0xE1;
const APP2: u8 = 0xE2;
const APP14: u8 = 0xEE;
const COMMENT: u8 = 0xFE;

pub struct Jpeg<'a> {
    pub file: &'a [u8],
    pub frame: Frame<'a>,
    /// Whether the end marker is there.
    pub terminated: bool,
}

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    marker: u8,
    pub precision: u8,
    pub width: u16,
    pub height: u16,
    /// Each is an id, sampling factors and a table number.
    pub components: &'a [[u8; 3]],
}

impl Frame<'_> {
    /// Browsers decode only the Huffman-coded DCT processes.
    pub fn is_web_safe(&self) -> bool {
        matches!(self.marker, 0xC0..=0xC2) && matches!(self.components.len(), 1 | 3)
    }

    pub fn is_lossless(&self) -> bool {
        self.marker & 3 == 3
    }

    fn is_progressive(&self) -> bool {
        self.marker & 3 == 2
    }
}

struct Segment<'a> {
    marker: u8,
    payload: &'a [u8],
    /// The coded data that follows a scan's header.
    scan: &'a [u8],
}

impl<'a> Jpeg<'a> {
    /// `None` if the file has no frame header.
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let (mut frame, mut terminated) = (None, false);
        for Segment { marker, payload, .. } in segments(file) {
            terminated = marker == END_OF_IMAGE;
            if frame.is_none() && matches!(marker, 0xC0..=0xC3 | 0xC5..=0xC7 | 0xC9..=0xCB | 0xCD..=0xCF) {
                let mut fields = Reader(payload);
                let (precision, height, width, _) =
                    (fields.u8()?, fields.u16()?, fields.u16()?, fields.u8()?);
                frame = Some(Frame { marker, precision, width, height, components: fields.0.as_chunks().0 });
            }
        }
        Some(Self { file, frame: frame?, terminated })
    }

    pub fn exif(&self) -> Option<&'a [u8]> {
        self.application_data(APP1, b"Exif\0").next()?.get(1..)
    }

    /// A large profile is split over numbered segments.
    pub fn icc_profile(&self) -> Option<Vec<u8>> {
        let parts = self.application_data(APP2, b"ICC_PROFILE\0").filter_map(<[u8]>::split_first_chunk::<2>);
        let mut parts: Vec<_> = parts.take(255).collect();
        parts.sort_by_key(|([number, _], _)| *number);
        (!parts.is_empty()).then(|| parts.iter().flat_map(|(_, part)| *part).copied().collect())
    }

    fn application_data(&self, marker: u8, name: &'static [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        Segments { rest: self.file, stop_at_scan: true }
            .filter(move |segment| segment.marker == marker)
            .filter_map(move |segment| segment.payload.strip_prefix(name))
    }

    /// Whether the scans present bring every coefficient of every component to its last bit.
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

    /// The picture alone, properly ended.
    pub fn stripped(&self) -> Vec<u8> {
        let mut jpeg = vec![0xFF, 0xD8];
        for Segment { marker, payload, scan } in segments(self.file) {
            let payload = match marker {
                // These two say how the components are coded. JFIF loses its thumbnail.
                APP0 if payload.starts_with(b"JFIF\0") && payload.len() >= 14 => {
                    [&payload[..12], &[0, 0]].concat()
                }
                APP14 if payload.starts_with(b"Adobe") && payload.len() >= 12 => payload[..12].to_vec(),
                APP0..=COMMENT | END_OF_IMAGE => continue,
                // Some phones leave these fields zero. The decoder's warning about that would hide any other.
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

fn segments(file: &[u8]) -> Segments<'_> {
    Segments { rest: file, stop_at_scan: false }
}

struct Segments<'a> {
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

/// Passes over stray bytes, padding, stuffed zeros and the markers that start no segment.
fn next_marker(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(0xFF, bytes)
        .find(|&at| !matches!(bytes.get(at + 1), None | Some(0x00 | 0x01 | 0xD0..=0xD8 | 0xFF)))
}
