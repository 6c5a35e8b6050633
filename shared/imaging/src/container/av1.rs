//! Reads the units, or OBUs, of AV1 data (AV1 specification, section 5.3).

use super::reader::Reader;

const SEQUENCE_HEADER: u8 = 1;
const TEMPORAL_DELIMITER: u8 = 2;
const FRAME_HEADER: u8 = 3;
const TILE_GROUP: u8 = 4;
const FRAME: u8 = 6;
const HAS_LAYERS: u8 = 0x04;
const HAS_LENGTH: u8 = 0x02;

/// The data's sequence header and its first frame, without the units that a decoder skips, such as metadata and padding. `None`
/// if the picture takes any other units, or layers.
///
/// libaom refuses either of those two units unless all that follows its last symbol is zeros.
pub fn only_picture(data: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut kinds, mut picture) = (Reader(data), Vec::new(), Vec::new());
    while kinds != [SEQUENCE_HEADER, FRAME] {
        let unit = rest.0;
        let header = rest.u8().filter(|header| header & HAS_LAYERS == 0)?;
        let length = if header & HAS_LENGTH == 0 { rest.0.len() } else { read_length(&mut rest)? };
        rest.take(length)?;
        match header >> 3 & 15 {
            kind @ (SEQUENCE_HEADER | FRAME) if kinds.len() < 2 => kinds.push(kind),
            TEMPORAL_DELIMITER if length == 0 && picture.is_empty() => {}
            SEQUENCE_HEADER | FRAME | FRAME_HEADER | TILE_GROUP => return None,
            _ => continue,
        }
        picture.extend_from_slice(&unit[..unit.len() - rest.0.len()]);
    }
    Some(picture)
}

/// Seven bits in each byte, the lowest first. The top bit says that more follow.
fn read_length(fields: &mut Reader) -> Option<usize> {
    let mut length = 0;
    for shift in (0..56).step_by(7) {
        let byte = fields.u8()?;
        length |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return length.try_into().ok();
        }
    }
    None
}
