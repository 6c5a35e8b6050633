//! Decodes HEIC, with the `hpvcd` crate.
//!
//! That crate can read the container too, but it fills missing tiles with green instead of failing. So the
//! container is read here, and the crate is given one tile at a time.

use hpvcd::{SampleBuf, VideoDecoder, VideoFrame};
use image::{DynamicImage, ImageBuffer, Pixel, imageops, math::Rect};
use imgpress_model::output::Failure;

use super::{
    display_transform::DisplayTransform,
    source::{Decoded, Source},
};
use crate::{
    colour::ColourSpace,
    container::{
        heif::{self, Heif},
        hevc::Picture,
    },
    failure::{self, Result},
    header::Header,
    pixels::{
        alpha,
        halve::MIN_OVERSAMPLING,
        sample::Sample,
        ycbcr::{Plane, Planes},
    },
    size::Size,
    window::{Need, Window},
};

const FORMAT_NAME: &str = "HEIC";
/// A coded picture is padded to whole blocks of up to this many pixels on a side.
const MAX_BLOCK_SIDE: u32 = 64;
/// The most that a tile's sides are divided by.
const MAX_DIVISOR: u32 = 8;

pub struct HeicSource<'a> {
    heif: Heif<'a>,
    picture: TileGrid,
    alpha: Option<TileGrid>,
    display_transform: DisplayTransform,
}

/// The tiles that make up a picture. A picture that is not stored as a grid is treated as a grid of one tile.
struct TileGrid {
    size: Size,
    columns: u32,
    ids: Vec<u32>,
    tile_size: Size,
    /// The size that the decoder will allocate for the largest tile. It is read from the tiles' HEVC data,
    /// because the container may understate it.
    coded_size: Size,
}

/// The numbers by which ITU-T H.273 says what colours the samples stand for.
#[derive(Clone, Copy)]
struct CodePoints {
    primaries: u8,
    transfer: u8,
    matrix: u8,
    full_range: bool,
}

pub fn open(file: &[u8]) -> Result<HeicSource<'_>> {
    let heif = Heif::parse(file)
        .ok_or_else(|| failure::unreadable(FORMAT_NAME, "it is cut short or has no still picture"))?;
    let picture = TileGrid::of(&heif, heif.primary)?;
    let alpha = heif.alpha_item(heif.primary).map(|id| TileGrid::of(&heif, id)).transpose()?;
    let display_transform = DisplayTransform::new(Some(&heif), picture.size);
    Ok(HeicSource { heif, picture, alpha, display_transform })
}

impl Source for HeicSource<'_> {
    fn header(&self) -> Header {
        self.layers()
            .flat_map(|tiles| [tiles.size, tiles.tile_size, tiles.coded_size])
            .fold(self.display_transform.header(), Header::with_coded_part)
    }

    fn pages(&self) -> usize {
        self.heif.separate_pictures()
    }

    /// A picture over the limit is decoded only in the tiles that are needed. If that is still too much, or far more than
    /// the outputs need, each tile is reduced as soon as it is decoded.
    fn window_for(&self, need: Need, max_pixels: u64) -> Window {
        let whole = Window::whole(&self.header());
        let area = if whole.largest_picture.pixels() <= max_pixels {
            whole.area
        } else {
            need.aligned_area(MAX_DIVISOR)
        };
        let largest_at = |divisor: u32| {
            let parts = self.layers().flat_map(|tiles| {
                [Size::from(self.part_of(tiles, area)).divided_by(divisor), tiles.tile_size, tiles.coded_size]
            });
            parts.max_by_key(|size| size.pixels()).unwrap_or(self.picture.size)
        };
        let divides_tiles = |divisor: u32| {
            self.layers().all(|tiles| {
                tiles.tile_size.width.is_multiple_of(divisor)
                    && tiles.tile_size.height.is_multiple_of(divisor)
            })
        };
        let divisors = || [1, 2, 4, MAX_DIVISOR].into_iter().filter(|&divisor| divides_tiles(divisor));
        let fitting = divisors().find(|&divisor| largest_at(divisor).pixels() <= max_pixels);
        let needed = fitting.filter(|&divisor| 1.0 / f64::from(divisor) >= need.scale).unwrap_or(1);
        // Reducing mixes neighbouring pixels. It is therefore not done just for speed if some of those are hidden, by
        // transparency or by a crop at the top or left.
        let crop = self.display_transform.crop;
        let is_harmless = |&divisor: &u32| {
            self.alpha.is_none()
                && (crop.x, crop.y) == (0, 0)
                && 1.0 / f64::from(divisor) >= need.scale * MIN_OVERSAMPLING
        };
        let divisor = divisors().filter(is_harmless).fold(needed, u32::max);
        Window {
            area,
            scale: 1.0 / f64::from(divisor),
            largest_picture: largest_at(divisor),
            working_bytes: 0,
            is_adjustable: fitting.is_some(),
        }
    }

    fn is_lossless(&self) -> bool {
        false
    }

    fn decode(&self, window: Window) -> Result<Decoded<'_>> {
        // Code points in the container take precedence. If it has none, those in the first tile's HEVC data
        // are used.
        let declared = self.heif.colour_property(b"nclx").and_then(|nclx| match *nclx {
            [_, primaries, _, transfer, _, matrix, range, ..] => {
                Some(CodePoints { primaries, transfer, matrix, full_range: range >> 7 == 1 })
            }
            _ => None,
        });
        let mut code_points = declared;
        let mut pixels = self.decode_tiles(&self.picture, window, |frame, visible, divisor| {
            let code_points = *code_points.get_or_insert_with(|| CodePoints::of(frame));
            to_pixels(frame, Some(code_points), visible, divisor)
        })?;
        if let Some(tiles) = &self.alpha {
            pixels = alpha::attach(
                pixels,
                self.decode_tiles(tiles, window, |frame, visible, divisor| {
                    to_pixels(frame, None, visible, divisor)
                })?,
            )?;
            if !self.heif.referenced_items(self.heif.primary, b"prem").is_empty() {
                alpha::unpremultiply(&mut pixels);
            }
        }
        let colour = ColourSpace::from_icc_or_cicp(
            self.heif.icc_profile(),
            code_points.map(|code_points| (code_points.primaries, code_points.transfer)),
        );
        Ok(Decoded::still(pixels, colour))
    }
}

impl HeicSource<'_> {
    fn layers(&self) -> impl Iterator<Item = &TileGrid> {
        [&self.picture].into_iter().chain(&self.alpha)
    }

    /// Where an area of the picture, as the file crops it, lies in a layer. The alpha layer may have another size.
    fn part_of(&self, tiles: &TileGrid, area: Rect) -> Rect {
        let span = |start: u32, length: u32, of_picture: u32, of_layer: u32| {
            let scaled = |position: u32| u64::from(position) * u64::from(of_layer);
            let of_picture = u64::from(of_picture.max(1));
            let (first, end) = (scaled(start) / of_picture, scaled(start + length).div_ceil(of_picture));
            (first as u32, (end - first) as u32)
        };
        let (crop, picture) = (self.display_transform.crop, self.picture.size);
        let (x, width) = span(crop.x + area.x, area.width, picture.width, tiles.size.width);
        let (y, height) = span(crop.y + area.y, area.height, picture.height, tiles.size.height);
        Rect { x, y, width, height }
    }

    fn decode_tiles(
        &self,
        tiles: &TileGrid,
        window: Window,
        mut convert: impl FnMut(&VideoFrame, Size, u32) -> Result<DynamicImage, String>,
    ) -> Result<DynamicImage> {
        let (part, divisor) = (self.part_of(tiles, window.area), (1.0 / window.scale) as u32);
        let (columns, tile_size, size) = (tiles.columns, tiles.tile_size, Size::from(part));
        let mut decoder = VideoDecoder::with_threads(1);
        let mut canvas = None;
        for row in part.y / tile_size.height..(part.y + part.height).div_ceil(tile_size.height) {
            for column in part.x / tile_size.width..(part.x + part.width).div_ceil(tile_size.width) {
                let id = tiles
                    .ids
                    .get(row as usize * columns as usize + column as usize)
                    .filter(|_| column < columns);
                let id = *id
                    .ok_or_else(|| failure::unreadable(FORMAT_NAME, "its tiles do not cover its picture"))?;
                let frame = self.decode_tile(&mut decoder, id)?;
                let frame_size = Size::new(frame.width() as u32, frame.height() as u32);
                let not_as_declared = || failure::unreadable(FORMAT_NAME, "a tile is not as its header says");
                let is_whole_picture = frame_size == size && size == tiles.size;
                if !is_whole_picture && !tile_size.fits(frame_size) {
                    return Err(not_as_declared());
                }
                let visible = Size::new(
                    frame_size.width.min(part.x + part.width - column * tile_size.width),
                    frame_size.height.min(part.y + part.height - row * tile_size.height),
                );
                let tile = convert(&frame, visible, divisor)
                    .map_err(|cause| failure::unreadable(FORMAT_NAME, cause))?;
                if is_whole_picture {
                    return Ok(tile);
                }
                let Size { width, height } = size.divided_by(divisor);
                let canvas = canvas.get_or_insert_with(|| DynamicImage::new(width, height, tile.color()));
                if tile.color() != canvas.color() {
                    return Err(not_as_declared());
                }
                let offset =
                    |start: u32, origin: u32| i64::from(start / divisor) - i64::from(origin / divisor);
                paste(
                    canvas,
                    &tile,
                    offset(column * tile_size.width, part.x),
                    offset(row * tile_size.height, part.y),
                );
            }
        }
        canvas.ok_or_else(|| failure::unreadable(FORMAT_NAME, "it holds no picture"))
    }

    fn decode_tile(&self, decoder: &mut VideoDecoder, id: u32) -> Result<VideoFrame> {
        let stream = read_tile(&self.heif, id, |picture| picture.byte_stream())?;
        let frames = decoder.decode(&stream).map_err(|cause| failure::decoder_error(FORMAT_NAME, cause))?;
        frames.into_iter().next().ok_or_else(damaged)
    }
}

impl TileGrid {
    fn of(heif: &Heif, id: u32) -> Result<Self> {
        let (grid, ids) = match &heif.kind(id) {
            b"grid" => {
                let grid = heif
                    .data(id)
                    .and_then(|data| heif::parse_grid(&data))
                    .ok_or_else(|| failure::truncated(FORMAT_NAME))?;
                (Some(grid), heif.referenced_items(id, b"dimg"))
            }
            _ => (None, vec![id]),
        };
        let first = *ids.first().ok_or_else(|| failure::unreadable(FORMAT_NAME, "its grid has no tiles"))?;
        if &heif.kind(first) != b"hvc1" {
            let kind = heif.kind(first).escape_ascii().to_string();
            return Err(failure::unreadable(
                FORMAT_NAME,
                format!("its picture is of the kind \"{kind}\", not HEVC"),
            ));
        }
        let tile_size = heif.size(first).map(Size::from).filter(|size| size.pixels() > 0);
        let tile_size =
            tile_size.ok_or_else(|| failure::unreadable(FORMAT_NAME, "its picture has no size"))?;
        let (columns, size) = grid.map_or((1, tile_size), |(columns, size)| (columns, size.into()));
        let mut coded_size = tile_size;
        for &id in &ids {
            for coded in read_tile(heif, id, |picture| picture.coded_sizes())?.into_iter().map(Size::from) {
                // Padding to whole blocks does not count, so that a picture exactly at the pixel limit is
                // accepted.
                let unpadded = Size::new(
                    coded.width.saturating_sub(MAX_BLOCK_SIDE),
                    coded.height.saturating_sub(MAX_BLOCK_SIDE),
                );
                if coded.pixels() == 0 {
                    return Err(damaged());
                } else if !unpadded.fits(tile_size) && coded.pixels() > coded_size.pixels() {
                    coded_size = coded;
                }
            }
        }
        Ok(Self { size, columns, ids, tile_size, coded_size })
    }
}

fn read_tile<T>(heif: &Heif, id: u32, read: impl FnOnce(Picture) -> Option<T>) -> Result<T> {
    let data = heif.data(id).ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    let units =
        heif.property(id, b"hvcC", &[]).and_then(|configuration| heif::hevc_units(configuration, &data));
    units.map(Picture::first_in).and_then(read).ok_or_else(damaged)
}

fn damaged() -> Failure {
    failure::unreadable(FORMAT_NAME, "its picture data is damaged")
}

impl CodePoints {
    fn of(frame: &VideoFrame) -> Self {
        let hpvcd::Cicp { primaries, transfer, matrix, full_range } = frame.color();
        Self { primaries: primaries as u8, transfer: transfer as u8, matrix: matrix as u8, full_range }
    }
}

/// Converts the `visible` top left part of a decoded tile to RGB or grey, with its sides divided by `divisor`. Without
/// `code_points` it gives the luma plane as it is, which is how alpha is stored.
fn to_pixels(
    frame: &VideoFrame,
    code_points: Option<CodePoints>,
    visible: Size,
    divisor: u32,
) -> Result<DynamicImage, String> {
    fn convert<T: Sample>(
        yuv: &hpvcd::FrameYuv,
        [y, cb, cr]: [&[T]; 3],
        code_points: Option<CodePoints>,
        visible: Size,
        divisor: u32,
    ) -> Result<DynamicImage, String> {
        let plane = |samples, width: usize, height: usize| {
            let part = |visible: u32, length: usize, of_luma: usize| {
                if length < of_luma { visible.div_ceil(2) } else { visible }
            };
            let size =
                Size::new(part(visible.width, width, yuv.width), part(visible.height, height, yuv.height));
            Plane { samples, stride: width, size }
        };
        let chroma = |samples| plane(samples, yuv.chroma_width, yuv.chroma_height);
        let planes = Planes {
            luma: plane(y, yuv.width, yuv.height),
            chroma: (code_points.is_some() && !cb.is_empty()).then(|| (chroma(cb), chroma(cr))),
            depth: yuv.bit_depth.into(),
            matrix: code_points.map_or(0, |code_points| code_points.matrix),
            full_range: code_points.is_none_or(|code_points| code_points.full_range),
        };
        planes.to_reduced_rgb(divisor)
    }
    let yuv = frame.to_yuv();
    match (&yuv.y, &yuv.cb, &yuv.cr) {
        (SampleBuf::U8(y), SampleBuf::U8(cb), SampleBuf::U8(cr)) => {
            convert(&yuv, [y, cb, cr], code_points, visible, divisor)
        }
        (SampleBuf::U16(y), SampleBuf::U16(cb), SampleBuf::U16(cr)) => {
            convert(&yuv, [y, cb, cr], code_points, visible, divisor)
        }
        _ => Err("its planes differ in depth".into()),
    }
}

/// Matches on the pixel type because copying through `DynamicImage` would reduce 16-bit samples to 8 bits.
fn paste(canvas: &mut DynamicImage, tile: &DynamicImage, left: i64, top: i64) {
    use DynamicImage::{ImageLuma8, ImageLuma16, ImageRgb8, ImageRgb16};
    match (canvas, tile) {
        (ImageLuma8(canvas), ImageLuma8(tile)) => copy_rows(canvas, tile, left, top),
        (ImageLuma16(canvas), ImageLuma16(tile)) => copy_rows(canvas, tile, left, top),
        (ImageRgb8(canvas), ImageRgb8(tile)) => copy_rows(canvas, tile, left, top),
        (ImageRgb16(canvas), ImageRgb16(tile)) => copy_rows(canvas, tile, left, top),
        (canvas, tile) => imageops::replace(canvas, tile, left, top),
    }
}

/// Like [`imageops::replace`], which copies one pixel at a time.
fn copy_rows<P: Pixel>(
    canvas: &mut ImageBuffer<P, Vec<P::Subpixel>>,
    tile: &ImageBuffer<P, Vec<P::Subpixel>>,
    left: i64,
    top: i64,
) {
    let samples = |pixels: i64| pixels.max(0) as usize * usize::from(P::CHANNEL_COUNT);
    let [canvas_row, tile_row] = [canvas.width(), tile.width()].map(|width| samples(width.into()));
    let to_rows = canvas.chunks_exact_mut(canvas_row).skip(top.max(0) as usize);
    for (to, from) in to_rows.zip(tile.chunks_exact(tile_row).skip((-top).max(0) as usize)) {
        let pairs = to.iter_mut().skip(samples(left)).zip(from.iter().skip(samples(-left)));
        pairs.for_each(|(to, from)| *to = *from);
    }
}
