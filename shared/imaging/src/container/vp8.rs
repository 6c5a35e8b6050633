//! Reads the layout of a lossy WebP's key frame (RFC 6386), whose data lies in two or more partitions.

use super::{reader::Reader, webp::from_u24};
use crate::size::Size;

const HEADER_BYTES: usize = 10;
/// The first partition's length follows these bits, which give the kind of frame.
const KIND_BITS: u32 = 5;

#[derive(Clone)]
pub struct Frame<'a> {
    header: [u8; HEADER_BYTES],
    /// The first has the blocks' modes, and the others their coefficients.
    pub partitions: Vec<&'a [u8]>,
}

/// The width and height in the frame's own header.
pub fn size(frame: &[u8]) -> Option<Size> {
    let [width, height] = *frame.get(6..HEADER_BYTES)?.as_chunks().0 else { return None };
    let side = |field| u32::from(u16::from_le_bytes(field) & 0x3FFF);
    Some(Size::new(side(width), side(height)))
}

impl<'a> Frame<'a> {
    pub fn parse(frame: &'a [u8]) -> Option<Self> {
        let length = |field| from_u24(field) as usize;
        let mut fields = Reader(frame);
        let header = fields.array()?;
        let first = fields.take(length(*header.first_chunk()?) >> KIND_BITS)?;
        let mut partitions = vec![first];
        // The last partition has no stated length, and takes the rest.
        for stated in fields.take(3 * (coefficient_partitions(first) - 1))?.as_chunks().0 {
            partitions.push(fields.take(length(*stated))?);
        }
        partitions.push(fields.0);
        Some(Self { header, partitions })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (first, others) = (self.partitions[0], &self.partitions[1..]);
        let tag = (first.len() as u32) << KIND_BITS | u32::from(self.header[0]) & ((1 << KIND_BITS) - 1);
        let mut frame = [&tag.to_le_bytes()[..3], &self.header[3..], first].concat();
        others[..others.len() - 1].iter().for_each(|other| frame.extend(&other.len().to_le_bytes()[..3]));
        others.iter().for_each(|other| frame.extend_from_slice(other));
        frame
    }
}

/// Reads past the fields that come before the count (section 19.2).
fn coefficient_partitions(first_partition: &[u8]) -> usize {
    let mut fields = Fields::new(first_partition);
    let _colour_space_and_clamping = fields.read(2);
    let has_segments = fields.read(1) == 1;
    if has_segments {
        let (has_map, has_features) = (fields.read(1) == 1, fields.read(1) == 1);
        if has_features {
            let _are_absolute = fields.read(1);
            fields.skip_optional(4, 8);
            fields.skip_optional(4, 7);
        }
        if has_map {
            fields.skip_optional(3, 8);
        }
    }
    let _loop_filter = fields.read(10);
    let has_filter_adjustments = fields.read(1) == 1 && fields.read(1) == 1;
    if has_filter_adjustments {
        fields.skip_optional(8, 7);
    }
    1 << fields.read(2)
}

/// The arithmetic decoder (section 7), for bits whose two values are equally likely.
struct Fields<'a> {
    bytes: &'a [u8],
    bits_read: usize,
    value: u32,
    range: u32,
}

impl<'a> Fields<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, bits_read: 8, value: bytes.first().copied().unwrap_or(0).into(), range: 255 }
    }

    fn read(&mut self, bits: u32) -> u32 {
        (0..bits).fold(0, |number, _| number << 1 | u32::from(self.read_bit()))
    }

    /// Each of these fields is present only if a bit before it says so.
    fn skip_optional(&mut self, count: u32, bits: u32) {
        for _ in 0..count {
            if self.read_bit() {
                self.read(bits);
            }
        }
    }

    fn read_bit(&mut self) -> bool {
        let split = self.range.div_ceil(2);
        let bit = self.value >= split;
        (self.value, self.range) =
            if bit { (self.value - split, self.range - split) } else { (self.value, split) };
        while self.range < 128 {
            let next =
                self.bytes.get(self.bits_read / 8).map_or(0, |byte| byte >> (7 - self.bits_read % 8) & 1);
            (self.value, self.range) = (self.value << 1 | u32::from(next), self.range << 1);
            self.bits_read += 1;
        }
        bit
    }
}
