//! Estimates the sizes of a graphic as lossy and as lossless WebP, so that it need seldom be encoded as both.

use foldhash::{HashSet, HashSetExt};
use image::{DynamicImage, GenericImageView, imageops};

use super::{method::Method, reduce_colours::MAX_COLOURS, webp};
use crate::failure::Result;

/// The sample takes one part in this many of each band of rows.
const SAMPLE_DIVISOR: u32 = 8;
const BLOCK_SIDE: u32 = 16;
const BAND_ROWS: u32 = 2 * BLOCK_SIDE;
/// A guess at the part of a lossy file that does not grow with its picture.
const LOSSY_HEADER_BYTES: usize = 150;

/// The cost of a pixel that does not continue its row or its column, fitted to about 300 codings of graphics. Nine estimates
/// in ten were between 0.65 and 1.3 of the real size.
const REPEATED_BITS: f64 = 3.3;
const NEW_PALETTE_BITS: f64 = 8.3;
const NEW_TRUE_COLOUR_BITS: f64 = 14.0;

/// Lossy coding treats each block much as if it were alone, so a sample of the blocks stands for them all. `None` if the
/// picture is too small to sample.
pub fn lossy_bytes(picture: &DynamicImage, quality: u8, method: Method) -> Result<Option<f64>> {
    let (width, height) = picture.dimensions();
    let sample_width = width / SAMPLE_DIVISOR / BLOCK_SIDE * BLOCK_SIDE;
    if sample_width < 3 * BLOCK_SIDE || height < SAMPLE_DIVISOR * BAND_ROWS {
        return Ok(None);
    }
    let mut sample = DynamicImage::new(sample_width, height, picture.color());
    for (band, top) in (0..).zip((0..height).step_by(BAND_ROWS as usize)) {
        // Steps of the golden ratio spread the parts evenly. One that passes the right edge goes on from the left.
        let left =
            ((f64::from(band) * 0.618_034).fract() * f64::from(width / BLOCK_SIDE)) as u32 * BLOCK_SIDE;
        let part = picture.crop_imm(left, top, sample_width, BAND_ROWS);
        let rest = picture.crop_imm(0, top, sample_width - part.width(), BAND_ROWS);
        imageops::replace(&mut sample, &part, 0, top.into());
        imageops::replace(&mut sample, &rest, part.width().into(), top.into());
    }
    let bytes = webp::lossy(&sample, quality, method)?.len().saturating_sub(LOSSY_HEADER_BYTES);
    Ok(Some(bytes as f64 * f64::from(width) / f64::from(sample_width) + LOSSY_HEADER_BYTES as f64))
}

/// Lossless coding pays little for a pixel that follows the same neighbours as an earlier one did, as in a repeated letter.
pub fn lossless_bytes(picture: &DynamicImage) -> f64 {
    let (samples, width) = (picture.as_bytes(), picture.width() as usize);
    if picture.has_alpha() {
        lossless_bits(samples.as_chunks().0, width, u32::from_le_bytes) / 8.0
    } else {
        lossless_bits(samples.as_chunks().0, width, |[red, green, blue]| {
            u32::from_le_bytes([red, green, blue, 0])
        }) / 8.0
    }
}

fn lossless_bits<Pixel: Copy>(pixels: &[Pixel], width: usize, number: impl Fn(Pixel) -> u32) -> f64 {
    const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let (mut seen, mut colours) = (vec![0_u32; 1 << 16], HashSet::new());
    let (mut repeated, mut new) = (0_u32, 0_u32);
    for (row, row_above) in pixels.get(width..).unwrap_or_default().windows(3).zip(pixels.windows(3)) {
        let [second_left, left, pixel] = [row[0], row[1], row[2]].map(&number);
        let [above_left, above] = [row_above[1], row_above[2]].map(&number);
        if pixel == left || (pixel == above && left == above_left) {
            continue;
        }
        let hash = (pair(pixel, left).wrapping_mul(MIXER).rotate_left(29) ^ pair(second_left, above))
            .wrapping_mul(MIXER);
        let (slot, mark) = (&mut seen[(hash >> 48) as usize], (hash >> 16) as u32);
        if *slot == mark {
            repeated += 1;
        } else {
            (*slot, new) = (mark, new + 1);
            if colours.len() <= MAX_COLOURS {
                colours.insert(pixel);
            }
        }
    }
    let new_bits = if colours.len() <= MAX_COLOURS { NEW_PALETTE_BITS } else { NEW_TRUE_COLOUR_BITS };
    f64::from(repeated) * REPEATED_BITS + f64::from(new) * new_bits
}
