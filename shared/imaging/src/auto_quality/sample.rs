//! The part of a picture that is scored. A small picture is scored whole. A large one is represented by a
//! mosaic of tiles taken from it.

use std::borrow::Cow;

use fast_ssim2::{PixelDescriptor, PixelSlice, Ssimulacra2Reference};
use image::{DynamicImage, GenericImageView, RgbImage, imageops, math::Rect};

use crate::{
    decode,
    failure::{self, Result},
    pixels::alpha,
    size::Size,
    window::Window,
};

/// Scoring needs about 100 bytes of memory for each pixel, and takes longer than encoding.
const MAX_PIXELS_TO_SCORE_WHOLE: u64 = 1_400_000;
const TILE_SIDE: u32 = 288;
const TILES_ACROSS: u32 = 4;
const TILE_COUNT: usize = TILES_ACROSS.pow(2) as usize;
/// Tiles start at multiples of the codecs' block size, so that a tile is divided into the same blocks in the
/// mosaic as in the whole picture.
const BLOCK_SIDE: u32 = 16;
/// SSIMULACRA2 cannot score a picture with a shorter side than this.
const MIN_SCORABLE_SIDE: u32 = 8;
/// Transparent pictures are scored on mid-grey, against which both light and dark artwork is visible.
const BACKGROUND: u8 = 128;

pub struct Sample<'a> {
    pixels: Cow<'a, DynamicImage>,
    /// Where each tile lies in the whole picture. This is empty if the sample is the whole picture.
    tiles: Vec<Rect>,
    /// Where each tile lies in `pixels`, without its border. Only these areas are scored, because an encoder
    /// blurs the joins between tiles and the real output has no such joins.
    interiors: Vec<Rect>,
    reference: Ssimulacra2Reference,
}

impl<'a> Sample<'a> {
    pub fn new(picture: &'a DynamicImage) -> Result<Self> {
        let tiles = if Size::of(picture).pixels() > MAX_PIXELS_TO_SCORE_WHOLE {
            choose_tiles(picture)
        } else {
            Vec::new()
        };
        let pixels = mosaic(picture, &tiles);
        let interiors: Vec<_> =
            (0..).zip(&tiles).map(|(nth, tile)| interior(place_in_mosaic(nth, tile))).collect();
        let reference =
            Ssimulacra2Reference::new(&pixel_slice(&to_scorable_rgb(&mosaic(&pixels, &interiors)))?)
                .map_err(unscorable)?;
        Ok(Self { pixels, tiles, interiors, reference })
    }

    pub fn pixels(&self) -> &DynamicImage {
        &self.pixels
    }

    pub fn is_whole_picture(&self) -> bool {
        self.tiles.is_empty()
    }

    /// Scores an encoding of [`Self::pixels`].
    pub fn score_encoded_sample(&self, encoded: &[u8]) -> Result<f64> {
        self.score(&decode(encoded)?)
    }

    /// Scores an encoding of the whole picture.
    pub fn score_encoded_picture(&self, encoded: &[u8]) -> Result<f64> {
        self.score(&mosaic(&decode(encoded)?, &self.tiles))
    }

    fn score(&self, decoded: &DynamicImage) -> Result<f64> {
        self.reference
            .compare(&pixel_slice(&to_scorable_rgb(&mosaic(decoded, &self.interiors)))?)
            .map_err(unscorable)
    }
}

fn decode(encoded: &[u8]) -> Result<DynamicImage> {
    let file = decode::open(encoded, u64::MAX)?;
    let (_, frame, _) = file.decode(Window::whole(&file.header))?;
    Ok(frame.pixels)
}

/// Divides the picture into tiles, sorts them by their amount of detail, and picks tiles at even intervals
/// along that order. Flat areas and detailed ones then have the same shares of the sample as of the picture.
fn choose_tiles(picture: &DynamicImage) -> Vec<Rect> {
    let (width, height) = (picture.width().min(TILE_SIDE), picture.height().min(TILE_SIDE));
    let starts = |side: u32, tile: u32| {
        let count = side / tile;
        (0..count).map(move |nth| {
            (nth * tile + (side % tile) * (2 * nth + 1) / (2 * count)) / BLOCK_SIDE * BLOCK_SIDE
        })
    };
    let mut grid: Vec<_> = starts(picture.height(), height)
        .flat_map(|y| starts(picture.width(), width).map(move |x| Rect { x, y, width, height }))
        .collect();
    grid.sort_by_cached_key(|tile| amount_of_detail(picture, tile));
    (0..TILE_COUNT).map(|nth| grid[(2 * nth + 1) * grid.len() / (2 * TILE_COUNT)]).collect()
}

/// A cheap estimate: the sum of the differences in green between neighbouring pixels, along every eighth row.
fn amount_of_detail(picture: &DynamicImage, tile: &Rect) -> u32 {
    let green = |x, y| picture.get_pixel(tile.x + x, tile.y + y)[1];
    let points = (0..tile.height).step_by(8).flat_map(|y| (1..tile.width).map(move |x| (x, y)));
    points.map(|(x, y)| u32::from(green(x, y).abs_diff(green(x - 1, y)))).sum()
}

/// Copies `tiles` of the picture side by side into a new one. With no tiles, it gives the picture itself.
fn mosaic<'a>(picture: &'a DynamicImage, tiles: &[Rect]) -> Cow<'a, DynamicImage> {
    let Some(&Rect { width, height, .. }) = tiles.first() else { return Cow::Borrowed(picture) };
    let mut mosaic = DynamicImage::new(width * TILES_ACROSS, height * TILES_ACROSS, picture.color());
    for (nth, tile) in (0..).zip(tiles) {
        let Rect { x, y, .. } = place_in_mosaic(nth, tile);
        imageops::replace(&mut mosaic, &*picture.view(tile.x, tile.y, width, height), x.into(), y.into());
    }
    Cow::Owned(mosaic)
}

fn place_in_mosaic(nth: u32, tile: &Rect) -> Rect {
    Rect { x: nth % TILES_ACROSS * tile.width, y: nth / TILES_ACROSS * tile.height, ..*tile }
}

fn interior(Rect { x, y, width, height }: Rect) -> Rect {
    let [across, down] = [width, height].map(|side| BLOCK_SIDE.min(side / 4));
    Rect { x: x + across, y: y + down, width: width - 2 * across, height: height - 2 * down }
}

/// SSIMULACRA2 takes neither alpha nor tiny pictures. This flattens the alpha, and repeats a tiny picture
/// until it is large enough.
fn to_scorable_rgb(picture: &DynamicImage) -> RgbImage {
    let rgb =
        if picture.has_alpha() { alpha::flatten(&picture.to_rgba8(), BACKGROUND) } else { picture.to_rgb8() };
    let (width, height) = rgb.dimensions();
    if width.min(height) >= MIN_SCORABLE_SIDE {
        return rgb;
    }
    RgbImage::from_fn(width.max(MIN_SCORABLE_SIDE), height.max(MIN_SCORABLE_SIDE), |x, y| {
        rgb[(x % width, y % height)]
    })
}

fn pixel_slice(rgb: &RgbImage) -> Result<PixelSlice<'_>> {
    let (width, height) = rgb.dimensions();
    PixelSlice::new(rgb, width, height, width as usize * 3, PixelDescriptor::RGB8_SRGB).map_err(unscorable)
}

fn unscorable(cause: impl std::fmt::Display) -> imgpress_model::output::Failure {
    failure::undecodable(format!(
        "The picture's quality cannot be measured ({cause}). Ask for a fixed quality."
    ))
}
