//! Converts RGB to YCbCr. Lossy WebP and most JPEGs store the chroma at half the width and height (4:2:0).
//!
//! Encoders usually average the chroma, and compute the luma as if the chroma were exact. Coloured edges then come out
//! blurred and too dark. Two cheap corrections allow for what the decoder will do with the planes:
//!
//! 1. The decoder blurs the chroma when it enlarges it, so the chroma is sharpened first.
//! 2. Each pixel's luma is chosen to give the original's brightness, with the chroma that the pixel will really get.

use image::RgbImage;

use crate::{content::Content, ffi::cpu::with_wide_vectors, pixels::sample::to_u8, size::Size};

/// How much red, green and blue each count towards a pixel's brightness.
const BRIGHTNESS_WEIGHTS: [f32; 3] = [0.26, 0.66, 0.08];
/// How much of the blur is undone. Undoing all of it looks better still, but no better than the bytes that it costs.
const SHARPENING: f32 = 0.5;

/// Which values the samples use. Both take their matrix from ITU-R BT.601.
#[derive(Clone, Copy)]
pub enum Range {
    /// 0 to 255, as in JPEG.
    Full,
    /// 16 to 235 for luma and 16 to 240 for chroma, as in WebP.
    Limited,
}

/// Three planes, whose rows have no padding.
pub struct YCbCr {
    pub size: Size,
    pub chroma_size: Size,
    pub luma: Vec<u8>,
    pub cb: Vec<u8>,
    pub cr: Vec<u8>,
}

pub fn with_half_chroma(picture: &RgbImage, range: Range, content: Content) -> YCbCr {
    let size = Size::from(picture.dimensions());
    let pixels = &picture.as_raw().as_chunks().0[..size.pixels() as usize];
    let (luma_scale, luma_offset, chroma_scale) = match range {
        Range::Full => (1.0, 0.0, 1.0),
        Range::Limited => (219.0 / 255.0, 16.0, 224.0 / 255.0),
    };
    // A correction of under one level only makes up for the chroma's rounding. That helps a photo, but in a graphic it can
    // tip a whole flat area into another shade.
    let least_correction = if content == Content::Graphic { 1.0 } else { 0.0 };
    with_wide_vectors(
        #[inline(always)]
        || {
            let [cb, cr] = sharpened_chroma(pixels, size.width as usize, chroma_scale);
            let luma = matching_luma(
                pixels,
                size.width as usize,
                [&cb, &cr],
                chroma_scale,
                (luma_scale, luma_offset),
                least_correction,
            );
            YCbCr { size, chroma_size: size.halved(), luma, cb, cr }
        },
    )
}

/// For a JPEG or an AVIF that keeps its chroma at the full size (4:4:4), where there is nothing to correct.
pub fn with_full_chroma(picture: &RgbImage) -> YCbCr {
    let size = Size::from(picture.dimensions());
    let [mut luma, mut cb, mut cr] = [(); 3].map(|()| vec![0; size.pixels() as usize]);
    with_wide_vectors(
        #[inline(always)]
        || {
            for (((luma, cb), cr), pixel) in
                luma.iter_mut().zip(&mut cb).zip(&mut cr).zip(picture.as_chunks::<3>().0)
            {
                let exact = to_ycbcr(f32::from(pixel[0]), f32::from(pixel[1]), f32::from(pixel[2]));
                (*luma, *cb, *cr) = (to_u8(exact[0]), to_u8(128.0 + exact[1]), to_u8(128.0 + exact[2]));
            }
        },
    );
    YCbCr { size, chroma_size: size, luma, cb, cr }
}

/// In the full range, with the chroma around zero.
#[inline(always)]
fn to_ycbcr(red: f32, green: f32, blue: f32) -> [f32; 3] {
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    [luma, (blue - luma) * (1.0 / 1.772), (red - luma) * (1.0 / 1.402)]
}

/// Works on three rows of averages at a time, so that it needs no buffer of the picture's size but its result.
#[inline(always)]
fn sharpened_chroma(pixels: &[[u8; 3]], width: usize, scale: f32) -> [Vec<u8>; 2] {
    let (half_width, half_height) = (width.div_ceil(2), (pixels.len() / width).div_ceil(2));
    let mut planes = [(); 2].map(|()| vec![0; half_width * half_height]);
    let mut blurred = vec![0.0; half_width + 2];
    let mut row = average_chroma(pixels, width, 0, scale);
    let mut above = row.clone();
    for y in 0..half_height {
        let below = average_chroma(pixels, width, (y + 1).min(half_height - 1), scale);
        for (((plane, above), row), below) in planes.iter_mut().zip(&above).zip(&row).zip(&below) {
            // Enlarging and then averaging again is a blur with the weights 1, 6 and 1, down and across.
            for (((to, above), middle), below) in blurred[1..].iter_mut().zip(above).zip(row).zip(below) {
                *to = 0.75 * middle + 0.125 * (above + below);
            }
            repeat_ends(&mut blurred);
            for ((to, average), near) in plane[y * half_width..].iter_mut().zip(row).zip(blurred.windows(3)) {
                let decoded = 0.75 * near[1] + 0.125 * (near[0] + near[2]);
                *to = to_u8(128.0 + average + SHARPENING * (average - decoded));
            }
        }
        (above, row) = (row, below);
    }
    planes
}

/// Cb and Cr, around zero, of the average of each 2 × 2 block in one row of blocks.
#[inline(always)]
fn average_chroma(pixels: &[[u8; 3]], width: usize, block_row: usize, scale: f32) -> [Vec<f32>; 2] {
    let last_row = pixels.len() / width - 1;
    let [upper, lower] =
        [0, 1].map(|row| pixels[(2 * block_row + row).min(last_row) * width..][..width].as_flattened());
    let mut sums: Vec<u16> =
        upper.iter().zip(lower).map(|(&upper, &lower)| u16::from(upper) + u16::from(lower)).collect();
    if width % 2 == 1 {
        sums.extend_from_within(sums.len() - 3..);
    }
    let [mut cb, mut cr] = [(); 2].map(|()| vec![0.0; width.div_ceil(2)]);
    for ((cb, cr), pair) in cb.iter_mut().zip(&mut cr).zip(sums.as_chunks::<6>().0) {
        let sum = to_ycbcr(
            f32::from(pair[0] + pair[3]),
            f32::from(pair[1] + pair[4]),
            f32::from(pair[2] + pair[5]),
        );
        (*cb, *cr) = (sum[1] * (scale / 4.0), sum[2] * (scale / 4.0));
    }
    [cb, cr]
}

#[inline(always)]
fn matching_luma(
    pixels: &[[u8; 3]],
    width: usize,
    chroma: [&[u8]; 2],
    chroma_scale: f32,
    (scale, offset): (f32, f32),
    least_correction: f32,
) -> Vec<u8> {
    let weighted = |red: f32, green: f32, blue: f32| {
        BRIGHTNESS_WEIGHTS[0] * red + BRIGHTNESS_WEIGHTS[1] * green + BRIGHTNESS_WEIGHTS[2] * blue
    };
    let half_width = width.div_ceil(2);
    let mut luma = vec![0; pixels.len()];
    let [mut cb, mut cr] = [(); 2].map(|()| vec![0.0; 2 * half_width]);
    let mut scratch = vec![0.0; half_width + 2];
    for (y, (luma, pixels)) in luma.chunks_exact_mut(width).zip(pixels.chunks_exact(width)).enumerate() {
        enlarge_row(chroma[0], y, chroma_scale, &mut scratch, &mut cb);
        enlarge_row(chroma[1], y, chroma_scale, &mut scratch, &mut cr);
        for (((luma, pixel), cb), cr) in luma.iter_mut().zip(pixels).zip(&cb).zip(&cr) {
            // A channel will decode to the luma plus its shift. Squaring a sample is close to undoing sRGB's gamma, so
            // this solves Σ weight × (luma + shift)² = Σ weight × sample² for the luma.
            let (red, green, blue) = (f32::from(pixel[0]), f32::from(pixel[1]), f32::from(pixel[2]));
            let (red_shift, green_shift, blue_shift) =
                (1.402 * cr, -0.344_136 * cb - 0.714_136 * cr, 1.772 * cb);
            let mean_shift = weighted(red_shift, green_shift, blue_shift);
            let remainder = weighted(
                red * red - red_shift * red_shift,
                green * green - green_shift * green_shift,
                blue * blue - blue_shift * blue_shift,
            );
            let matching = at_least_zero(mean_shift * mean_shift + remainder).sqrt() - mean_shift;
            let [plain, ..] = to_ycbcr(red, green, blue);
            *luma = to_u8(
                offset + scale * if (matching - plain).abs() < least_correction { plain } else { matching },
            );
        }
    }
    luma
}

/// Fills `row` with the chroma that a decoder will give row `y` of the picture. Decoders take three parts of the nearer
/// stored sample to one part of the farther, down and across.
#[inline(always)]
fn enlarge_row(plane: &[u8], y: usize, scale: f32, scratch: &mut [f32], row: &mut [f32]) {
    let half_width = row.len() / 2;
    let far = if y % 2 == 1 { y / 2 + 1 } else { (y / 2).saturating_sub(1) };
    let [near, far] =
        [y / 2, far.min(plane.len() / half_width - 1)].map(|y| &plane[y * half_width..][..half_width]);
    for ((to, &near), &far) in scratch[1..].iter_mut().zip(near).zip(far) {
        *to = (0.75 * f32::from(near) + 0.25 * f32::from(far) - 128.0) * (1.0 / scale);
    }
    repeat_ends(scratch);
    for (pair, near) in row.as_chunks_mut().0.iter_mut().zip(scratch.windows(3)) {
        *pair = [0.75 * near[1] + 0.25 * near[0], 0.75 * near[1] + 0.25 * near[2]];
    }
}

/// Fills the one value of padding at each end of a row with its neighbour.
#[inline(always)]
fn repeat_ends(padded: &mut [f32]) {
    let last = padded.len() - 1;
    (padded[0], padded[last]) = (padded[1], padded[last - 1]);
}

/// Unlike `max`, this has no rule for NaN, so it is one instruction.
#[inline(always)]
fn at_least_zero(value: f32) -> f32 {
    if value > 0.0 { value } else { 0.0 }
}
