//! Makes the perceptual hash: the signs of 1,024 coefficients of the DCT of a small grey copy of the picture.
//!
//! Hashes are stored and compared with later ones, so a change here that moves their bits makes the stored ones useless.
//! The sums are of integers, so that every processor gives the same bits.

use std::{
    array,
    f64::consts::PI,
    ops::{Range, RangeInclusive},
};

use image::{DynamicImage, GenericImageView};
use imgpress_model::perceptual_hash::PerceptualHash;

/// A shorter side lacks most of the frequencies, and a longer one would overflow a column's sum.
const PICTURE_SIDES: RangeInclusive<u32> = 32..=1 << 24;
/// The grey copy has this many cells along each side, whatever the picture's shape.
const SIDE: usize = 128;
/// One level of 255, in the units of a cell.
const LEVEL: i64 = 256;
/// The cells that are transformed. They are off centre, or most coefficients of a symmetric picture would be zero, and
/// their signs noise.
const ROWS: Range<usize> = 1..126;
const COLUMNS: Range<usize> = 3..127;
/// The frequencies along each side run from 1 to this. Frequency 0 is left out, because it holds the bars, margins and
/// horizons that unrelated pictures share.
const FREQUENCIES: usize = 48;
/// The indexed bits are the lowest frequencies, and the rest are those that end at this rank. The ones between would
/// be a little more stable, but describe a screen's layout, where these describe its words.
const LAST_RANK: usize = 1600;
/// What 1 is in a table of cosines.
const ONE: i64 = 1 << 16;

/// Below this median size of a coefficient, the signs are those of grain and rounding, as in a gradient.
const MIN_MEDIAN: i64 = 4 * LEVEL;
/// A small mark on a blank page has large coefficients, but their signs say where it is and not what it is. So this many
/// of the 256 tiles must have some contrast.
const MIN_BUSY_TILES: usize = 24;
const TILE_SIDE: usize = 8;
const MIN_TILE_CONTRAST: i64 = 8 * LEVEL;
/// See [`is_grid`]. A photo has about 50.
const MIN_GRID_PERCENT: usize = 90;

type Line = [i64; SIDE];
/// The coefficients, by vertical and then horizontal frequency.
type Spectrum = [[i64; FREQUENCIES]; FREQUENCIES];

/// `None` if the picture has too little detail to be told from others.
pub fn of(picture: &DynamicImage) -> Option<PerceptualHash> {
    let (width, height) = picture.dimensions();
    if !PICTURE_SIDES.contains(&width) || !PICTURE_SIDES.contains(&height) {
        return None;
    }
    let cells = grey_copy(picture);
    let spectrum = spectrum(&cells);
    let coefficients = chosen(&spectrum);
    let mut sizes: Vec<_> = coefficients.iter().map(|coefficient| coefficient.abs()).collect();
    let median = *sizes.select_nth_unstable(PerceptualHash::BITS / 2).1;
    if median < MIN_MEDIAN || busy_tiles(&cells) < MIN_BUSY_TILES || is_grid(&spectrum) {
        return None;
    }
    let signs = |eight: &[i64]| eight.iter().fold(0, |byte, value| byte << 1 | u8::from(*value > 0));
    PerceptualHash::from_bytes(&coefficients.chunks(8).map(signs).collect::<Vec<_>>())
}

/// The mean luma of each cell, on white. The resizer is no use here: it copies a picture that has alpha, and its box
/// filter does not split a pixel between cells, which shifts the detail of a small picture.
fn grey_copy(picture: &DynamicImage) -> Vec<Line> {
    let (colour, channels) = (picture.color(), usize::from(picture.color().channel_count()));
    if usize::from(colour.bytes_per_pixel()) != channels {
        return grey_copy(&picture.to_rgba8().into());
    }
    let (width, height) = (picture.width() as usize, picture.height() as usize);
    let weights: &[i64] = if colour.has_color() { &[77, 150, 29] } else { &[LEVEL] };
    let (mut sums, mut flat) = (vec![0_u32; width * channels], Vec::new());
    let line = |row| {
        // Rows are added up first, sample by sample, because that vectorises.
        sums.fill(0);
        for (y, share) in shares(row, height) {
            let mut samples = &picture.as_bytes()[y * sums.len()..][..sums.len()];
            if colour.has_alpha() {
                samples.clone_into(&mut flat);
                if colour.has_color() {
                    put_on_white::<4>(&mut flat)
                } else {
                    put_on_white::<2>(&mut flat)
                }
                samples = &flat;
            }
            for (sum, sample) in sums.iter_mut().zip(samples) {
                *sum += u32::from(u16::from(*sample) * u16::from(share));
            }
        }
        let luma = |x: usize| -> i64 {
            weights.iter().zip(&sums[x * channels..]).map(|(weight, sum)| weight * i64::from(*sum)).sum()
        };
        let total = |column| shares(column, width).map(|(x, share)| luma(x) * i64::from(share)).sum::<i64>();
        array::from_fn(|column| total(column) / (width * height) as i64)
    };
    (0..SIDE).map(line).collect()
}

/// The pixels that a cell covers along a side of this `length`, each with its share. The shares add up to `length`.
fn shares(cell: usize, length: usize) -> impl Iterator<Item = (usize, u8)> {
    let (start, end) = (cell * length, (cell + 1) * length);
    let share = move |pixel: usize| (end.min((pixel + 1) * SIDE) - start.max(pixel * SIDE)) as u8;
    (start / SIDE..end.div_ceil(SIDE)).map(move |pixel| (pixel, share(pixel)))
}

fn put_on_white<const CHANNELS: usize>(samples: &mut [u8]) {
    for pixel in samples.as_chunks_mut::<CHANNELS>().0 {
        let alpha = u16::from(pixel[CHANNELS - 1]);
        *pixel = pixel.map(|sample| 255 - ((u16::from(255 - sample) * alpha + 127) / 255) as u8);
    }
}

fn spectrum(cells: &[Line]) -> Spectrum {
    let dot = |a: &Line, b: &Line| a.iter().zip(b).map(|(a, b)| a * b).sum::<i64>() / ONE;
    let transform_rows = |wave: &Line| array::from_fn(|row| dot(&cells[row], wave));
    let across: Vec<Line> = waves(COLUMNS).iter().map(transform_rows).collect();
    let waves_down = waves(ROWS);
    array::from_fn(|v| array::from_fn(|u| dot(&across[u], &waves_down[v])))
}

/// One coefficient for each bit of the hash, in its order.
fn chosen(spectrum: &Spectrum) -> Vec<i64> {
    let mut ranked: Vec<_> = (1..=FREQUENCIES).flat_map(|v| (1..=FREQUENCIES).map(move |u| (v, u))).collect();
    ranked.sort_by_key(|(v, u)| v * v + u * u);
    let (low, high) = (PerceptualHash::INDEXED_BITS, PerceptualHash::BITS - PerceptualHash::INDEXED_BITS);
    let chosen = ranked[..low].iter().chain(&ranked[LAST_RANK - high..LAST_RANK]);
    chosen.map(|(v, u)| spectrum[v - 1][u - 1]).collect()
}

/// The orthonormal cosine of each frequency over `cells`, and zero outside them.
fn waves(cells: Range<usize>) -> Vec<Line> {
    let count = cells.len() as f64;
    let value = |frequency: usize, cell: usize| {
        let angle = PI * frequency as f64 * ((cell - cells.start) as f64 + 0.5) / count;
        (angle.cos() * (2.0 / count).sqrt() * ONE as f64).round() as i64
    };
    let wave =
        |frequency| array::from_fn(|cell| if cells.contains(&cell) { value(frequency, cell) } else { 0 });
    (1..=FREQUENCIES).map(wave).collect()
}

fn busy_tiles(cells: &[Line]) -> usize {
    let is_busy = |rows: &[Line], left: usize| {
        let tile = rows.iter().flat_map(|row| &row[left..left + TILE_SIDE]);
        let (darkest, lightest) =
            tile.fold((i64::MAX, 0), |(min, max), &cell| (min.min(cell), max.max(cell)));
        lightest - darkest >= MIN_TILE_CONTRAST
    };
    let in_band = |rows| (0..SIDE).step_by(TILE_SIDE).filter(|left| is_busy(rows, *left)).count();
    cells.chunks(TILE_SIDE).map(in_band).sum()
}

/// Whether the picture is one pattern across times another down, as a checkerboard or a lone rectangle is. Then any three
/// signs in a square of four give the fourth, which leaves too few free bits to tell two such pictures apart.
fn is_grid(spectrum: &Spectrum) -> bool {
    let turns = |v: usize, u: usize| (spectrum[v][u] > 0) != (spectrum[v][u - 1] > 0);
    let in_row = |v| (1..FREQUENCIES).filter(|&u| turns(v, u) == turns(v - 1, u)).count();
    (1..FREQUENCIES).map(in_row).sum::<usize>() * 100 >= MIN_GRID_PERCENT * (FREQUENCIES - 1).pow(2)
}
