//! Decodes one component's blocks straight to their reduced size.
//!
//! A block is a sum of 64 cosine patterns, each weighted by its coefficient. A reduced block can show only the coarsest
//! patterns, so it is the sum of those, drawn at its own size. That also filters out the detail that would alias.

use std::f32::consts::{FRAC_1_SQRT_2, PI};

use super::{bits::Bits, huffman::Table};
use crate::{
    container::{jpeg::ZIGZAG, jpeg_scan},
    pixels::sample::to_u8,
    size::Size,
};

/// The longest side of a reduced block.
pub const MAX_SIDE: u32 = 8;
/// Room for a step from the last coefficient past the end of the block.
const PLACES: usize = 128;

pub struct Component {
    dc_table: Table,
    ac_table: Table,
    /// How many of its blocks a unit has.
    blocks: Size,
    /// The size that each is reduced to.
    block: Size,
    /// For each place in the zigzag order, a square of samples that holds the pattern times its quantisation step.
    patterns: Vec<f32>,
    /// The place after the last pattern that is not blank.
    end: usize,
    dc: i32,
    /// One row of units.
    strip: Vec<u8>,
    stride: usize,
}

impl Component {
    pub fn new(coding: &jpeg_scan::Component, block: Size, units_across: u32) -> Option<Self> {
        let side = square_side(block);
        let (mut patterns, mut end) = (vec![0.0; PLACES * side * side], 0);
        let [width, height] = [block.width, block.height].map(|length| length as usize);
        for (place, pattern) in patterns.chunks_exact_mut(side * side).take(ZIGZAG.len()).enumerate() {
            let (across, down) = (usize::from(ZIGZAG[place] % 8), usize::from(ZIGZAG[place] / 8));
            if across < width && down < height {
                for (at, sample) in pattern.iter_mut().enumerate() {
                    let wave = wave(across, at % side, width) * wave(down, at / side, height);
                    *sample = wave * f32::from(coding.steps[place]);
                }
                end = place + 1;
            }
        }
        let stride = (units_across * coding.blocks.width) as usize * width + side;
        Some(Self {
            dc_table: Table::for_dc(coding.dc_codes)?,
            ac_table: Table::for_ac(coding.ac_codes)?,
            blocks: coding.blocks,
            block,
            patterns,
            end,
            dc: 0,
            strip: vec![0; stride * coding.blocks.height as usize * height],
            stride,
        })
    }

    pub fn restart(&mut self) {
        self.dc = 0;
    }

    pub fn row(&self, y: usize) -> &[u8] {
        &self.strip[y * self.stride..][..self.stride]
    }

    /// Reads its blocks of the unit in this column.
    #[inline(always)]
    pub fn read_unit(&mut self, bits: &mut Bits, column: u32) -> Option<()> {
        match square_side(self.block) {
            1 => self.read_blocks::<1, 1>(bits, column),
            2 => self.read_blocks::<2, 4>(bits, column),
            4 => self.read_blocks::<4, 16>(bits, column),
            _ => self.read_blocks::<8, 64>(bits, column),
        }
    }

    #[inline(always)]
    fn read_blocks<const SIDE: usize, const AREA: usize>(
        &mut self,
        bits: &mut Bits,
        column: u32,
    ) -> Option<()> {
        let patterns: &[[f32; AREA]; PLACES] = self.patterns.as_chunks().0.first_chunk()?;
        for down in 0..self.blocks.height {
            for across in 0..self.blocks.width {
                self.dc = self.dc.wrapping_add(self.dc_table.read(bits)?.1);
                let mut sums = [128.0 + self.dc as f32 * patterns[0][0]; AREA];
                let mut place = 1;
                while SIDE > 1 && place < self.end {
                    let (step, value) = self.ac_table.read(bits)?;
                    place += step;
                    for (sum, sample) in sums.iter_mut().zip(&patterns[(place - 1) % PLACES]) {
                        *sum += value as f32 * sample;
                    }
                }
                self.ac_table.skip_rest(bits, place)?;

                let mut samples = [0; AREA];
                for (sample, sum) in samples.iter_mut().zip(sums) {
                    *sample = to_u8(sum);
                }
                // Whole rows of the square are quicker to copy. The next block overwrites what lies beyond this one.
                let left = (column * self.blocks.width + across) * self.block.width;
                let mut at = (down * self.block.height) as usize * self.stride + left as usize;
                for row in samples.as_chunks::<SIDE>().0.iter().take(self.block.height as usize) {
                    *self.strip.get_mut(at..)?.first_chunk_mut()? = *row;
                    at += self.stride;
                }
            }
        }
        Some(())
    }
}

/// A block is summed in a square whose size suits vector instructions.
#[inline(always)]
fn square_side(block: Size) -> usize {
    block.width.max(block.height).next_power_of_two() as usize
}

/// The cosine of this frequency at one of `length` samples, scaled as in T.81's inverse transform.
fn wave(frequency: usize, sample: usize, length: usize) -> f32 {
    let scale = if frequency == 0 { FRAC_1_SQRT_2 / 2.0 } else { 0.5 };
    scale * (PI * frequency as f32 * (sample as f32 + 0.5) / length as f32).cos()
}
