//! Decodes a block's coefficients (ITU-T T.81, section F.2.2), or passes over them several at a time.

use super::bits::Bits;
use crate::container::jpeg_scan::HuffmanCodes;

/// A table is looked up by this many of the next bits. Longer codes are rare.
const LOOKUP_BITS: u32 = 11;
const BLOCK_LENGTH: usize = 64;
/// The step of the symbol that ends a block, which is enough to pass its end from anywhere.
const END_OF_BLOCK: u8 = 64;

/// One code, and the bits of a value that follow it.
#[derive(Clone, Copy, Default)]
#[repr(align(4))]
struct Symbol {
    /// Zero if the code is not in the table.
    code_bits: u8,
    value_bits: u8,
    total_bits: u8,
    /// How far it moves through the block: past some zeros, and its own coefficient.
    step: u8,
}

/// A run of symbols that can be skipped together, because all their codes lie within the bits of one lookup.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct Leap {
    total_bits: u8,
    /// How far it moves, leaving out a symbol that ends the block. A block also ends at its last coefficient, with no such
    /// symbol, so a leap that would reach that is not taken.
    step: u8,
    /// How far it moves, including a symbol that ends the block.
    total_step: u8,
}

pub struct Table {
    short: Box<[Symbol; 1 << LOOKUP_BITS]>,
    /// Each longer code, in order, with the highest 16 bits that begin with it.
    long: Vec<(u16, Symbol)>,
    leaps: Box<[Leap; 1 << LOOKUP_BITS]>,
}

impl Table {
    pub fn for_dc(codes: HuffmanCodes) -> Option<Self> {
        Self::new(codes, |value_bits| (value_bits < 16).then_some((value_bits, 1)))
    }

    pub fn for_ac(codes: HuffmanCodes) -> Option<Self> {
        let mut table = Self::new(codes, |byte| match (byte >> 4, byte & 15) {
            (..15, 0) => Some((0, END_OF_BLOCK)),
            (zeros, value_bits) => Some((value_bits, zeros + 1)),
        })?;
        *table.leaps = std::array::from_fn(|bits| table.leap(bits));
        Some(table)
    }

    /// `meaning` gives a symbol's value bits and step. `None` if the codes do not fit their lengths.
    fn new(codes: HuffmanCodes, meaning: fn(u8) -> Option<(u8, u8)>) -> Option<Self> {
        let (mut short, mut long) = (Box::new([Symbol::default(); _]), Vec::new());
        let lengths = (1..=16).zip(codes.counts).flat_map(|(bits, &count)| (0..count).map(move |_| bits));
        let mut start = 0_usize;
        for (code_bits, &byte) in lengths.zip(codes.symbols) {
            let (value_bits, step) = meaning(byte)?;
            let symbol = Symbol { code_bits, value_bits, total_bits: code_bits + value_bits, step };
            // No code may be all ones.
            let end = u16::try_from(start + (1 << (16 - code_bits))).ok()?;
            if u32::from(code_bits) <= LOOKUP_BITS {
                short[start >> (16 - LOOKUP_BITS)..usize::from(end) >> (16 - LOOKUP_BITS)].fill(symbol);
            } else {
                long.push((end - 1, symbol));
            }
            start = end.into();
        }
        Some(Self { short, long, leaps: Box::new([Leap::NONE; _]) })
    }

    fn leap(&self, bits: usize) -> Leap {
        let (mut total_bits, mut step) = (0, 0);
        loop {
            let symbol = self.short[(bits << total_bits) % self.short.len()];
            let is_known = symbol.code_bits > 0 && u32::from(total_bits + symbol.code_bits) <= LOOKUP_BITS;
            if !is_known || step >= END_OF_BLOCK {
                return if step == 0 { Leap::NONE } else { Leap { total_bits, step, total_step: step } };
            }
            total_bits += symbol.total_bits;
            if symbol.step == END_OF_BLOCK {
                return Leap { total_bits, step, total_step: END_OF_BLOCK };
            }
            step += symbol.step;
        }
    }

    /// Reads one symbol, and returns its step and its value. `None` if the bits are no code.
    #[inline(always)]
    pub fn read(&self, bits: &mut Bits) -> Option<(usize, i32)> {
        let mut symbol = self.short[(bits.peek() >> (64 - LOOKUP_BITS)) as usize];
        bits.refill();
        let next = bits.peek();
        if symbol.code_bits == 0 {
            symbol = self.long_symbol((next >> 48) as u16)?;
        }
        bits.skip(symbol.total_bits.into());
        // A value whose first bit is zero is negative, and has the other bits inverted.
        let value = next << symbol.code_bits;
        let sign = (!value as i64) >> 63;
        let size = ((value ^ sign as u64) >> 32 << symbol.value_bits >> 32) as i64;
        Some((symbol.step.into(), ((size ^ sign) - sign) as i32))
    }

    #[cold]
    fn long_symbol(&self, bits: u16) -> Option<Symbol> {
        Some(self.long.get(self.long.partition_point(|&(highest, _)| highest < bits))?.1)
    }

    /// Passes over a block's coefficients from this place in the zigzag order on.
    #[inline(always)]
    pub fn skip_rest(&self, bits: &mut Bits, mut place: usize) -> Option<()> {
        while place < BLOCK_LENGTH {
            let leap = self.leaps[(bits.peek() >> (64 - LOOKUP_BITS)) as usize];
            bits.refill();
            if place + usize::from(leap.step) < BLOCK_LENGTH {
                bits.skip(leap.total_bits.into());
                place += usize::from(leap.total_step);
            } else {
                place += self.read(bits)?.0;
            }
        }
        Some(())
    }
}

impl Leap {
    /// Too long ever to be taken, so that the next symbol is read by itself.
    const NONE: Self = Self { total_bits: 0, step: END_OF_BLOCK, total_step: END_OF_BLOCK };
}
