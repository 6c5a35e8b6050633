//! Reads just enough of an HEVC picture (ITU-T H.265) to know how much memory decoding it will take.
//!
//! An HEVC stream is a series of packets called NAL units. Some hold parameter sets, which give the size and
//! the coding options, and some hold slices of the picture.

const START_CODE: [u8; 3] = [0, 0, 1];
const SEQUENCE_PARAMETER_SET: u8 = 33;
/// NAL units whose type is below this hold slices of a picture.
const FIRST_NON_SLICE: u8 = 32;

/// The NAL units that are needed to decode one picture.
pub struct Picture<'a>(Vec<&'a [u8]>);

impl<'a> Picture<'a> {
    /// Keeps only the first picture of the base layer, because the decoder would hold every further picture
    /// in memory too.
    pub fn first_in(units: Vec<&'a [u8]>) -> Self {
        let mut pictures = 0;
        let base_layer = units
            .into_iter()
            .filter(|unit| matches!(unit, [first, second, _, ..] if first & 1 == 0 && second >> 3 == 0));
        let first_picture = base_layer.take_while(|unit| {
            let starts_a_picture = kind(unit) < FIRST_NON_SLICE && unit[2] >> 7 == 1;
            pictures += u32::from(starts_a_picture);
            pictures < 2
        });
        Self(first_picture.collect())
    }

    /// The width and height in each sequence parameter set. The decoder allocates by these, whatever the
    /// container says. `None` if a parameter set is damaged.
    pub fn coded_sizes(&self) -> Option<Vec<(u32, u32)>> {
        let sets = self.0.iter().filter(|unit| kind(unit) == SEQUENCE_PARAMETER_SET);
        sets.map(|unit| coded_size(&unit[2..])).collect()
    }

    /// Joins the units with start codes, as annex B describes and the decoder expects. `None` if a unit
    /// contains a start code itself: the decoder would see another unit there, which could be a parameter set
    /// that [`Self::coded_sizes`] has not checked.
    pub fn byte_stream(&self) -> Option<Vec<u8>> {
        let mut stream = Vec::new();
        for unit in &self.0 {
            if memchr::memmem::find(unit, &START_CODE).is_some() {
                return None;
            }
            stream.push(0);
            stream.extend(START_CODE);
            stream.extend_from_slice(unit);
        }
        Some(stream)
    }
}

fn kind(unit: &[u8]) -> u8 {
    unit[0] >> 1 & 63
}

/// Reads the width and height from the first fields of a sequence parameter set (section 7.3.2.2).
fn coded_size(parameter_set: &[u8]) -> Option<(u32, u32)> {
    const PROFILE_BITS: usize = 88;
    const LEVEL_BITS: usize = 8;
    let mut bits = BitReader(payload_bits(parameter_set));
    let (_video_set, sub_layers, _nested) = (bits.take(4)?, bits.take(3)?, bits.take(1)?);
    bits.skip(PROFILE_BITS + LEVEL_BITS)?;
    if sub_layers > 0 {
        let mut sub_layer_bits = 0;
        for layer in 0..8 {
            let (has_profile, has_level) = (bits.take(1)? as usize, bits.take(1)? as usize);
            if layer < sub_layers {
                sub_layer_bits += has_profile * PROFILE_BITS + has_level * LEVEL_BITS;
            }
        }
        bits.skip(sub_layer_bits)?;
    }
    let (_id, chroma_format) = (bits.exp_golomb()?, bits.exp_golomb()?);
    match chroma_format {
        0..3 => {}
        3 => bits.skip(1)?,
        _ => return None,
    }
    let size = (bits.exp_golomb()?, bits.exp_golomb()?);
    let cropped_edges = 4 * bits.take(1)?;
    for _ in 0..cropped_edges {
        bits.exp_golomb()?;
    }
    let (_luma_depth, _chroma_depth) = (bits.exp_golomb()?, bits.exp_golomb()?);
    // Section 7.4.3.2 allows 0 to 12. The decoder uses this field unchecked as a shift count, which can overflow.
    let order_count_bits_minus_4 = bits.exp_golomb()?;
    (order_count_bits_minus_4 <= 12).then_some(size)
}

/// The bits of a unit, without its escape bytes. An encoder inserts a 3 after two zero bytes so that the data
/// cannot be mistaken for a start code.
fn payload_bits(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let payload = bytes.iter().enumerate().filter(|(at, _)| !bytes[..=*at].ends_with(&[0, 0, 3]));
    payload.flat_map(|(_, byte)| (0..8).rev().map(move |bit| u32::from(byte >> bit & 1)))
}

struct BitReader<I>(I);

impl<I: Iterator<Item = u32>> BitReader<I> {
    fn take(&mut self, count: usize) -> Option<u32> {
        (0..count).try_fold(0, |value, _| Some(value << 1 | self.0.next()?))
    }

    fn skip(&mut self, count: usize) -> Option<()> {
        (self.0.by_ref().take(count).count() == count).then_some(())
    }

    /// Reads an Exp-Golomb number (section 9.2): some zeros, a one, and then as many bits as there were
    /// zeros.
    fn exp_golomb(&mut self) -> Option<u32> {
        let zeros = self.0.by_ref().take(32).position(|bit| bit == 1)?;
        Some((1 << zeros) - 1 + self.take(zeros)?)
    }
}
