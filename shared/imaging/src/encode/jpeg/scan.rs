//! Codes one band of coefficients, for every block of a picture (ITU-T T.81, G.1.2).

use super::{huffman::Code, quantise::Block};

/// The symbol for sixteen zeros in a row.
const SIXTEEN_ZEROS: u8 = 0xF0;
/// The most blocks that one symbol can end.
const MAX_ENDED_BLOCKS: u16 = 0x7FFF;

/// A symbol, which is Huffman coded, and the plain bits that follow it.
struct Token {
    symbol: u8,
    bit_count: u8,
    bits: u16,
}

/// The tokens are collected first, because the best code depends on how often each symbol occurs.
pub struct Scan {
    /// The first and last coefficient, in zigzag order.
    pub band: (u8, u8),
    tokens: Vec<Token>,
    /// How many blocks in a row have ended in zeros without a token that says so. One token ends them all.
    ended_blocks: u16,
}

impl Scan {
    pub fn new(band: (u8, u8)) -> Self {
        Self { band, tokens: Vec::new(), ended_blocks: 0 }
    }

    pub fn add_dc(&mut self, difference: i16) {
        self.add_value(0, difference);
    }

    #[inline(always)]
    pub fn add_ac(&mut self, block: &Block) {
        let (first, last) = self.band;
        let mut nonzero = block.nonzero & u64::MAX << first & u64::MAX >> (63 - last);
        if nonzero != 0 {
            self.add_ended_blocks();
        }
        let mut next = first;
        while nonzero != 0 {
            let place = nonzero.trailing_zeros() as u8;
            let zeros = place - next;
            for _ in 0..zeros / 16 {
                self.tokens.push(Token { symbol: SIXTEEN_ZEROS, bit_count: 0, bits: 0 });
            }
            self.add_value(zeros % 16, block.coefficients[usize::from(place)]);
            (next, nonzero) = (place + 1, nonzero & (nonzero - 1));
        }
        if next <= last {
            self.ended_blocks += 1;
            if self.ended_blocks == MAX_ENDED_BLOCKS {
                self.add_ended_blocks();
            }
        }
    }

    /// The symbol holds the number of zeros before the value, and the number of bits in it. A negative value is stored
    /// with its bits inverted.
    #[inline(always)]
    fn add_value(&mut self, zeros: u8, value: i16) {
        let bit_count = (u16::BITS - value.unsigned_abs().leading_zeros()) as u8;
        let bits = (value - i16::from(value < 0)).cast_unsigned() & ((1 << bit_count) - 1);
        self.tokens.push(Token { symbol: zeros << 4 | bit_count, bit_count, bits });
    }

    #[inline(always)]
    fn add_ended_blocks(&mut self) {
        if let Some(bit_count) = self.ended_blocks.checked_ilog2().map(|count| count as u8) {
            self.tokens.push(Token {
                symbol: bit_count << 4,
                bit_count,
                bits: self.ended_blocks - (1 << bit_count),
            });
            self.ended_blocks = 0;
        }
    }

    /// Returns the scan's code, and its data in that code.
    pub fn finish(mut self) -> (Code, Vec<u8>) {
        self.add_ended_blocks();
        let mut counts = [0; 256];
        self.tokens.iter().for_each(|token| counts[usize::from(token.symbol)] += 1);
        let code = Code::for_counts(&counts);

        let (mut data, mut pending, mut pending_count) = (Vec::with_capacity(self.tokens.len()), 0_u64, 0);
        for Token { symbol, bit_count, bits } in self.tokens {
            let (word, length) = code.word(symbol);
            pending = (pending << length | u64::from(word)) << bit_count | u64::from(bits);
            pending_count += length + bit_count;
            if pending_count >= 32 {
                pending_count -= 32;
                data.extend(((pending >> pending_count) as u32).to_be_bytes());
            }
        }
        // The last byte is filled up with ones.
        let padded = ((pending << 32 | u64::from(u32::MAX)) >> pending_count) as u32;
        data.extend(&padded.to_be_bytes()[..usize::from(pending_count.div_ceil(8))]);
        (code, data)
    }
}
