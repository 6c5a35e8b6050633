//! Turns a block of 8 × 8 samples into frequencies, and rounds them. This is where a JPEG loses detail.

use std::{array, f64::consts::PI};

use crate::container::jpeg::ZIGZAG;

#[derive(Clone, Copy)]
pub enum Role {
    Luma,
    Chroma,
}

/// How coarsely each frequency is stored. `frequency` runs from 0, for a block's mean, to about 10.
///
/// The numbers were fitted on photos for the fewest bytes at an equal SSIMULACRA2 score, and scaled so that a quality
/// scores a little better than the same quality does in libjpeg.
struct Curve {
    /// At quality 50, the step is `base + slope × frequency ^ exponent`.
    base: f64,
    slope: f64,
    exponent: f64,
    /// A coefficient of less than `zero_below + zero_slope × frequency` steps becomes zero. Rounding would put that limit
    /// at a half, but a zero costs far fewer bits than a one.
    zero_below: f64,
    zero_slope: f64,
}

const LUMA: Curve = Curve { base: 11.0, slope: 4.5, exponent: 1.2, zero_below: 0.58, zero_slope: 0.015 };
const CHROMA: Curve = Curve { base: 9.0, slope: 3.0, exponent: 1.6, zero_below: 0.55, zero_slope: 0.01 };

pub struct Block {
    /// In zigzag order.
    pub coefficients: [i16; 64],
    /// Bit `n` is set if coefficient `n` is not zero.
    pub nonzero: u64,
}

pub struct Quantiser {
    steps: [u8; 64],
    inverse_steps: [f32; 64],
    zero_below: [f32; 64],
    /// The cosine transform's matrix, and its transpose.
    cosines: [[f32; 8]; 8],
    transposed_cosines: [[f32; 8]; 8],
}

impl Quantiser {
    pub fn new(role: Role, quality: u8) -> Self {
        let curve = match role {
            Role::Luma => LUMA,
            Role::Chroma => CHROMA,
        };
        // Quality scales the steps as it does in libjpeg.
        let scale = if quality < 50 { 50.0 / f64::from(quality) } else { f64::from(100 - quality) / 50.0 };
        let frequency = |index: usize| f64::hypot((index / 8) as f64, (index % 8) as f64);
        let steps: [u8; 64] = array::from_fn(|index| {
            ((curve.base + curve.slope * frequency(index).powf(curve.exponent)) * scale)
                .round()
                .clamp(1.0, 255.0) as u8
        });
        let cosine = |frequency: usize, position: usize| {
            let weight = if frequency == 0 { 0.125_f64.sqrt() } else { 0.5 };
            (weight * ((2 * position + 1) as f64 * frequency as f64 * PI / 16.0).cos()) as f32
        };
        Self {
            steps,
            inverse_steps: steps.map(|step| 1.0 / f32::from(step)),
            zero_below: array::from_fn(|index| match (index, steps[index]) {
                // A mean is coded as a difference, so zero is no cheaper. A step of 1 asks for no loss.
                (0, _) | (_, 1) => 0.5,
                _ => (curve.zero_below + curve.zero_slope * frequency(index)) as f32,
            }),
            cosines: array::from_fn(|row| array::from_fn(|column| cosine(row, column))),
            transposed_cosines: array::from_fn(|row| array::from_fn(|column| cosine(column, row))),
        }
    }

    /// The steps as the file lists them.
    pub fn table(&self) -> [u8; 64] {
        ZIGZAG.map(|index| self.steps[usize::from(index)])
    }

    #[inline(always)]
    pub fn quantise(&self, samples: &[[u8; 8]; 8]) -> Block {
        let mut centred = [[0.0; 8]; 8];
        for (to, &sample) in centred.as_flattened_mut().iter_mut().zip(samples.as_flattened()) {
            *to = f32::from(sample) - 128.0;
        }
        let frequencies = multiply(&multiply(&self.cosines, &centred), &self.transposed_cosines);

        let mut rounded = [0; 64];
        for (index, to) in rounded.iter_mut().enumerate() {
            let in_steps = frequencies.as_flattened()[index] * self.inverse_steps[index];
            let kept = if in_steps.abs() < self.zero_below[index] { 0.0 } else { in_steps };
            // Adding 1.5 × 2²³ leaves the rounded integer in the low bits. The compiler can vectorise that, but not a cast.
            *to = (kept + 12_582_912.0).to_bits() as i16;
        }
        let mut block = Block { coefficients: [0; 64], nonzero: 0 };
        for (to, &index) in block.coefficients.iter_mut().zip(&ZIGZAG) {
            *to = rounded[usize::from(index & 63)];
        }
        for (place, &coefficient) in block.coefficients.iter().enumerate() {
            block.nonzero |= u64::from(coefficient != 0) << place;
        }
        block
    }
}

#[inline(always)]
fn multiply(left: &[[f32; 8]; 8], right: &[[f32; 8]; 8]) -> [[f32; 8]; 8] {
    let mut product = [[0.0; 8]; 8];
    for (sums, factors) in product.iter_mut().zip(left) {
        for (factor, row) in factors.iter().zip(right) {
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum += factor * value;
            }
        }
    }
    product
}
