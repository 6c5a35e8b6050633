//! HEIC. The HEVC decoder gets one tile at a time: its own reader of the container leaves missing tiles green.

use hpvcd::{SampleBuf, VideoDecoder, VideoFrame};
use image::{DynamicImage, imageops};
use imgpress_model::output::Failure;

use super::{
    presentation::Presentation,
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
        sample::Sample,
        ycbcr::{Plane, Planes},
    },
    size::Size,
};

const NAME: &str = "HEIC";
/// A coded picture is padded to whole blocks of up to this many pixels on a side.
const LARGEST_BLOCK: u32 = 64;

pub struct HeicSource<'a> {
    heif: Heif<'a>,
    picture: Tiles,
    alpha: Option<Tiles>,
    presentation: Presentation,
}

/// A picture that is not a grid is its own only tile.
struct Tiles {
    size: Size,
    columns: u32,
    ids: Vec<u32>,
    tile_size: Size,
    /// What the decoder will allocate for the largest tile, which only its own bitstream says.
    coded_size: Size,
}

/// The code points of ITU-T H.273.
#[derive(Clone, Copy)]
struct Signal {
    primaries: u8,
    transfer: u8,
    matrix: u8,
    full_range: bool,
}

pub fn open(file: &[u8]) -> Result<HeicSource<'_>> {
    let heif = Heif::parse(file)
        .ok_or_else(|| failure::unreadable(NAME, "it is cut short or has no still picture"))?;
    let picture = Tiles::of(&heif, heif.primary)?;
    let alpha = heif.alpha(heif.primary).map(|id| Tiles::of(&heif, id)).transpose()?;
    let presentation = Presentation::new(Some(&heif), picture.size);
    Ok(HeicSource { heif, picture, alpha, presentation })
}

impl Source for HeicSource<'_> {
    fn header(&self) -> Header {
        let layers = [&self.picture].into_iter().chain(&self.alpha);
        layers
            .flat_map(|tiles| [tiles.size, tiles.tile_size, tiles.coded_size])
            .fold(self.presentation.header(), Header::needing)
    }

    fn decode(&self, _detail: f64) -> Result<Decoded<'_>> {
        // The container's description overrides the bitstream's.
        let declared = self.heif.colour(b"nclx").and_then(|nclx| match *nclx {
            [_, primaries, _, transfer, _, matrix, range, ..] => {
                Some(Signal { primaries, transfer, matrix, full_range: range >> 7 == 1 })
            }
            _ => None,
        });
        let mut signal = declared;
        let mut pixels = self.assemble(&self.picture, |frame| {
            let signal = *signal.get_or_insert_with(|| Signal::of(frame));
            to_pixels(frame, Some(signal))
        })?;
        if let Some(tiles) = &self.alpha {
            pixels = alpha::attach(pixels, self.assemble(tiles, |frame| to_pixels(frame, None))?)?;
            if !self.heif.referred_to(self.heif.primary, b"prem").is_empty() {
                alpha::unpremultiply(&mut pixels);
            }
        }
        let colour = ColourSpace::from_either(
            self.heif.icc_profile(),
            signal.map(|signal| (signal.primaries, signal.transfer)),
        );
        Ok(Decoded::still(self.presentation.crop(pixels), colour))
    }
}

impl HeicSource<'_> {
    fn assemble(
        &self,
        tiles: &Tiles,
        mut convert: impl FnMut(&VideoFrame) -> Result<DynamicImage, String>,
    ) -> Result<DynamicImage> {
        let Tiles { size, columns, tile_size, .. } = *tiles;
        let mut decoder = VideoDecoder::with_threads(1);
        let mut canvas = None;
        for row in 0..size.height.div_ceil(tile_size.height) {
            for column in 0..size.width.div_ceil(tile_size.width) {
                let id = tiles.ids.get((row * columns + column) as usize).filter(|_| column < columns);
                let id =
                    *id.ok_or_else(|| failure::unreadable(NAME, "its tiles do not cover its picture"))?;
                let tile = convert(&self.decode_tile(&mut decoder, id)?)
                    .map_err(|cause| failure::unreadable(NAME, cause))?;
                if Size::of(&tile) == size {
                    return Ok(tile);
                }
                let canvas =
                    canvas.get_or_insert_with(|| DynamicImage::new(size.width, size.height, tile.color()));
                if tile.color() != canvas.color() || !tile_size.fits(Size::of(&tile)) {
                    return Err(failure::unreadable(NAME, "a tile is not as its header says"));
                }
                paste(canvas, &tile, column * tile_size.width, row * tile_size.height);
            }
        }
        canvas.ok_or_else(|| failure::unreadable(NAME, "it holds no picture"))
    }

    fn decode_tile(&self, decoder: &mut VideoDecoder, id: u32) -> Result<VideoFrame> {
        let stream = read_tile(&self.heif, id, |picture| picture.stream())?;
        let frames = decoder.decode(&stream).map_err(|cause| failure::unreadable(NAME, cause))?;
        frames.into_iter().next().ok_or_else(damaged)
    }
}

impl Tiles {
    fn of(heif: &Heif, id: u32) -> Result<Self> {
        let (grid, ids) = match &heif.kind(id) {
            b"grid" => {
                let grid = heif
                    .data(id)
                    .and_then(|data| heif::grid(&data))
                    .ok_or_else(|| failure::truncated(NAME))?;
                (Some(grid), heif.referred_to(id, b"dimg"))
            }
            _ => (None, vec![id]),
        };
        let first = *ids.first().ok_or_else(|| failure::unreadable(NAME, "its grid has no tiles"))?;
        if &heif.kind(first) != b"hvc1" {
            let kind = heif.kind(first).escape_ascii().to_string();
            return Err(failure::unreadable(
                NAME,
                format!("its picture is of the kind \"{kind}\", not HEVC"),
            ));
        }
        let tile_size = heif.size(first).map(Size::from).filter(|size| size.pixels() > 0);
        let tile_size = tile_size.ok_or_else(|| failure::unreadable(NAME, "its picture has no size"))?;
        let (columns, size) = grid.map_or((1, tile_size), |(columns, size)| (columns, size.into()));
        let mut coded_size = tile_size;
        for &id in &ids {
            for coded in read_tile(heif, id, |picture| picture.coded_sizes())?.into_iter().map(Size::from) {
                let unpadded = Size::new(
                    coded.width.saturating_sub(LARGEST_BLOCK),
                    coded.height.saturating_sub(LARGEST_BLOCK),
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
    let data = heif.data(id).ok_or_else(|| failure::truncated(NAME))?;
    let units =
        heif.property(id, b"hvcC", &[]).and_then(|configuration| heif::hevc_units(configuration, &data));
    units.map(Picture::first_of).and_then(read).ok_or_else(damaged)
}

fn damaged() -> Failure {
    failure::unreadable(NAME, "its picture data is damaged")
}

impl Signal {
    fn of(frame: &VideoFrame) -> Self {
        let hpvcd::Cicp { primaries, transfer, matrix, full_range } = frame.color();
        Self { primaries: primaries as u8, transfer: transfer as u8, matrix: matrix as u8, full_range }
    }
}

/// With no `signal`, the luma plane as it is, which is how alpha is stored.
fn to_pixels(frame: &VideoFrame, signal: Option<Signal>) -> Result<DynamicImage, String> {
    fn convert<T: Sample>(
        yuv: &hpvcd::FrameYuv,
        [y, cb, cr]: [&[T]; 3],
        signal: Option<Signal>,
    ) -> Result<DynamicImage, String> {
        let plane = |samples, width: usize, height: usize| Plane {
            samples,
            stride: width,
            size: Size::new(width as u32, height as u32),
        };
        let chroma = |samples| plane(samples, yuv.chroma_width, yuv.chroma_height);
        let planes = Planes {
            luma: plane(y, yuv.width, yuv.height),
            chroma: (signal.is_some() && !cb.is_empty()).then(|| (chroma(cb), chroma(cr))),
            depth: yuv.bit_depth.into(),
            matrix: signal.map_or(0, |signal| signal.matrix),
            full_range: signal.is_none_or(|signal| signal.full_range),
        };
        planes.to_rgb()
    }
    let yuv = frame.to_yuv();
    match (&yuv.y, &yuv.cb, &yuv.cr) {
        (SampleBuf::U8(y), SampleBuf::U8(cb), SampleBuf::U8(cr)) => convert(&yuv, [y, cb, cr], signal),
        (SampleBuf::U16(y), SampleBuf::U16(cb), SampleBuf::U16(cr)) => convert(&yuv, [y, cb, cr], signal),
        _ => Err("its planes differ in depth".into()),
    }
}

/// Goes by the tile's own type, because `DynamicImage` hands out its pixels narrowed to 8 bits.
fn paste(canvas: &mut DynamicImage, tile: &DynamicImage, left: u32, top: u32) {
    use DynamicImage::{ImageLuma8, ImageLuma16, ImageRgb8, ImageRgb16};
    let (left, top) = (left.into(), top.into());
    match (canvas, tile) {
        (ImageLuma8(canvas), ImageLuma8(tile)) => imageops::replace(canvas, tile, left, top),
        (ImageLuma16(canvas), ImageLuma16(tile)) => imageops::replace(canvas, tile, left, top),
        (ImageRgb8(canvas), ImageRgb8(tile)) => imageops::replace(canvas, tile, left, top),
        (ImageRgb16(canvas), ImageRgb16(tile)) => imageops::replace(canvas, tile, left, top),
        (canvas, tile) => imageops::replace(canvas, tile, left, top),
    }
}
