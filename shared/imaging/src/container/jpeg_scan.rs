//! Reads the tables and the header of a JPEG's scan (ITU-T T.81, sections B.2.3 and B.2.4).

use std::num::NonZeroU16;

use super::{
    jpeg::{APP0, APP14, COMMENT, END_OF_IMAGE, Jpeg, QUANTISATION_TABLES, START_OF_SCAN, Segment, segments},
    reader::Reader,
};
use crate::size::Size;

const HUFFMAN_TABLES: u8 = 0xC4;
const RESTART_INTERVAL: u8 = 0xDD;
const ADOBE_YCBCR: u8 = 1;

/// The one scan of a sequential JPEG in YCbCr, as cameras write it. It is a series of units, each of which has the blocks of
/// every component for one area of the picture.
pub struct OnlyScan<'a> {
    pub components: [Component<'a>; 3],
    /// The number of units between restart markers.
    pub restart_interval: Option<NonZeroU16>,
    pub data: &'a [u8],
}

pub struct Component<'a> {
    /// How many blocks it has in a unit.
    pub blocks: Size,
    /// The quantisation steps, in zigzag order.
    pub steps: &'a [u8; 64],
    pub dc_codes: HuffmanCodes<'a>,
    pub ac_codes: HuffmanCodes<'a>,
}

#[derive(Clone, Copy)]
pub struct HuffmanCodes<'a> {
    /// How many codes there are of each length, from 1 bit up.
    pub counts: &'a [u8; 16],
    pub symbols: &'a [u8],
}

impl<'a> OnlyScan<'a> {
    /// `None` for any other kind of JPEG.
    pub fn of(jpeg: &Jpeg<'a>) -> Option<Self> {
        let in_frame: &[[u8; 3]; 3] = jpeg.frame.components.try_into().ok()?;
        if !jpeg.frame.has_usual_sampling() || in_frame.map(|[id, ..]| id) == *b"RGB" {
            return None;
        }
        let (mut steps, mut codes, mut restart_interval, mut frames) = ([None; 4], [[None; 4]; 2], None, 0);
        let mut segments = segments(jpeg.file);
        let (header, data) = loop {
            let Segment { marker, payload, scan } = segments.next()?;
            let mut fields = Reader(payload);
            match marker {
                START_OF_SCAN => break (payload, scan),
                0xC0 | 0xC1 => frames += 1,
                RESTART_INTERVAL => restart_interval = NonZeroU16::new(fields.u16()?),
                QUANTISATION_TABLES => {
                    // A table of 16-bit steps has a number of 16 or more, so the file is then left to libjpeg-turbo.
                    while let Some(number) = fields.u8() {
                        *steps.get_mut(usize::from(number))? = Some(fields.take(64)?.first_chunk()?);
                    }
                }
                HUFFMAN_TABLES => {
                    while let Some(name) = fields.u8() {
                        let counts: &[u8; 16] = fields.take(16)?.first_chunk()?;
                        let symbols = fields.take(counts.iter().map(|&count| usize::from(count)).sum())?;
                        *codes.get_mut(usize::from(name >> 4))?.get_mut(usize::from(name & 15))? =
                            Some(HuffmanCodes { counts, symbols });
                    }
                }
                APP14 if payload.starts_with(b"Adobe") && payload.get(11) != Some(&ADOBE_YCBCR) => {
                    return None;
                }
                APP0..=0xEF | COMMENT => {}
                _ => return None,
            }
        };
        let [3, in_scan @ .., _, _, _] = <[u8; 10]>::try_from(header).ok()? else { return None };
        if frames != 1 || segments.next().is_some_and(|next| next.marker != END_OF_IMAGE) {
            return None;
        }
        let component = |index: usize| {
            let ([id, sampling, table], tables) = (in_frame[index], in_scan[2 * index + 1]);
            (in_scan[2 * index] == id).then_some(Component {
                blocks: Size::new((sampling >> 4).into(), (sampling & 15).into()),
                steps: (*steps.get(usize::from(table))?)?,
                dc_codes: (*codes[0].get(usize::from(tables >> 4))?)?,
                ac_codes: (*codes[1].get(usize::from(tables & 15))?)?,
            })
        };
        Some(Self { components: [component(0)?, component(1)?, component(2)?], restart_interval, data })
    }
}
