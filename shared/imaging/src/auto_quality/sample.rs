//! The part of a picture that is scored: all of a small one, tiles of a large one.

use std::borrow::Cow;

use fast_ssim2::{PixelDescriptor, PixelSlice, Ssimulacra2Reference};
use image::{DynamicImage, GenericImageView, RgbImage, imageops, math::Rect};

use crate::{
    decode,
    failure::{self, Result},
    pixels::alpha,
    size::Size,
};

/// Scoring takes about 100 bytes a pixel, and longer than encoding.
const WHOLE_PIXELS: u64 = 1_400_000;
const TILE_SIDE: u32 = 288;
const TILES_ACROSS: u32 = 4;
const TILES: usize = TILES_ACROSS.pow(2) as usize;
/// Tiles start on the codecs' block grid, so that their blocks are the whole picture's.
const BLOCK: u32 = 16;
/// The metric has no score for less.
const SMALLEST_SIDE: u32 = 8;
/// Shows both light and dark artwork on a transparent ground.
const BACKGROUND: u8 = 128;

pub struct Sample<'a> {
    pixels: Cow<'a, DynamicImage>,
    /// Empty if the sample is the whole picture.
    tiles: Vec<Rect>,
    /// The middle of each tile in `pixels`. An encoder smears the seams between tiles, so those are not scored.
    cores: Vec<Rect>,
    reference: Ssimulacra2Reference,
}

impl<'a> Sample<'a> {
    pub fn new(picture: &'a DynamicImage) -> Result<Self> {
        let tiles =
            if Size::of(picture).pixels() > WHOLE_PIXELS { choose_tiles(picture) } else { Vec::new() };
        let pixels = mosaic(picture, &tiles);
        let cores: Vec<_> = (0..).zip(&tiles).map(|(nth, tile)| core(place(nth, tile))).collect();
        let reference =
            Ssimulacra2Reference::new(&slice(&opaque(&mosaic(&pixels, &cores)))?).map_err(unscorable)?;
        Ok(Self { pixels, tiles, cores, reference })
    }

    pub fn pixels(&self) -> &DynamicImage {
        &self.pixels
    }

    pub fn is_whole(&self) -> bool {
        self.tiles.is_empty()
    }

    /// Scores an encoding of [`Self::pixels`].
    pub fn score_own(&self, encoded: &[u8]) -> Result<f64> {
        self.score(&decode(encoded)?)
    }

    /// Scores an encoding of the whole picture.
    pub fn score_whole(&self, encoded: &[u8]) -> Result<f64> {
        self.score(&mosaic(&decode(encoded)?, &self.tiles))
    }

    fn score(&self, decoded: &DynamicImage) -> Result<f64> {
        self.reference.compare(&slice(&opaque(&mosaic(decoded, &self.cores)))?).map_err(unscorable)
    }
}

fn decode(encoded: &[u8]) -> Result<DynamicImage> {
    let file = decode::open(encoded, u64::MAX)?;
    let (_, frame, _) = file.decode(1.0)?;
    Ok(frame.pixels)
}

/// Ranks a grid of tiles by detail and takes them at even steps, so that sky and foliage get their true shares.
fn choose_tiles(picture: &DynamicImage) -> Vec<Rect> {
    let (width, height) = (picture.width().min(TILE_SIDE), picture.height().min(TILE_SIDE));
    let starts = |side: u32, tile: u32| {
        let count = side / tile;
        (0..count).map(move |nth| (nth * tile + (side % tile) * (2 * nth + 1) / (2 * count)) / BLOCK * BLOCK)
    };
    let mut grid: Vec<_> = starts(picture.height(), height)
        .flat_map(|y| starts(picture.width(), width).map(move |x| Rect { x, y, width, height }))
        .collect();
    grid.sort_by_cached_key(|tile| detail(picture, tile));
    (0..TILES).map(|nth| grid[(2 * nth + 1) * grid.len() / (2 * TILES)]).collect()
}

/// The sum of the steps in green along every eighth row.
fn detail(picture: &DynamicImage, tile: &Rect) -> u32 {
    let green = |x, y| picture.get_pixel(tile.x + x, tile.y + y)[1];
    let points = (0..tile.height).step_by(8).flat_map(|y| (1..tile.width).map(move |x| (x, y)));
    points.map(|(x, y)| u32::from(green(x, y).abs_diff(green(x - 1, y)))).sum()
}

fn mosaic<'a>(picture: &'a DynamicImage, tiles: &[Rect]) -> Cow<'a, DynamicImage> {
    let Some(&Rect { width, height, .. }) = tiles.first() else { return Cow::Borrowed(picture) };
    let mut mosaic = DynamicImage::new(width * TILES_ACROSS, height * TILES_ACROSS, picture.color());
    for (nth, tile) in (0..).zip(tiles) {
        let Rect { x, y, .. } = place(nth, tile);
        imageops::replace(&mut mosaic, &*picture.view(tile.x, tile.y, width, height), x.into(), y.into());
    }
    Cow::Owned(mosaic)
}

/// Where a tile lies in the mosaic.
fn place(nth: u32, tile: &Rect) -> Rect {
    Rect { x: nth % TILES_ACROSS * tile.width, y: nth / TILES_ACROSS * tile.height, ..*tile }
}

fn core(Rect { x, y, width, height }: Rect) -> Rect {
    let [across, down] = [width, height].map(|side| BLOCK.min(side / 4));
    Rect { x: x + across, y: y + down, width: width - 2 * across, height: height - 2 * down }
}

/// Flattens alpha, and repeats a tiny picture until the metric accepts it.
fn opaque(picture: &DynamicImage) -> RgbImage {
    let rgb =
        if picture.has_alpha() { alpha::flatten(&picture.to_rgba8(), BACKGROUND) } else { picture.to_rgb8() };
    let (width, height) = rgb.dimensions();
    if width.min(height) >= SMALLEST_SIDE {
        return rgb;
    }
    RgbImage::from_fn(width.max(SMALLEST_SIDE), height.max(SMALLEST_SIDE), |x, y| {
        rgb[(x % width, y % height)]
    })
}

fn slice(rgb: &RgbImage) -> Result<PixelSlice<'_>> {
    let (width, height) = rgb.dimensions();
    PixelSlice::new(rgb, width, height, width as usize * 3, PixelDescriptor::RGB8_SRGB).map_err(unscorable)
}

fn unscorable(cause: impl std::fmt::Display) -> imgpress_model::output::Failure {
    failure::undecodable(format!(
        "The picture's quality cannot be measured ({cause}). Ask for a fixed quality."
    ))
}
