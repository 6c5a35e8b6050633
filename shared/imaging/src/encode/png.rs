//! PNG, with no loss, in the narrowest colour type that holds the picture.

use std::borrow::Cow;

use image::DynamicImage;
use png::{BitDepth, ColorType, DeflateCompression, Filter};

use super::palette::{Indexed, pixels};
use crate::{
    failure::{self, Result},
    size::Size,
};

pub fn encode(picture: &DynamicImage) -> Result<Vec<u8>> {
    let level = if Size::of(picture).pixels() <= 16_000_000 { 4 } else { 2 };
    write(picture, level)
}

/// Several times slower, for a few bytes in a hundred.
pub fn encode_thoroughly(picture: &DynamicImage) -> Result<Vec<u8>> {
    write(picture, if Size::of(picture).pixels() <= 2_000_000 { 9 } else { 5 })
}

fn write(picture: &DynamicImage, level: u8) -> Result<Vec<u8>> {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, picture.width(), picture.height());
    encoder.set_deflate_compression(DeflateCompression::Level(level));
    encoder.set_filter(Filter::Adaptive);
    let grey = pixels(picture).all(|[red, green, blue, _]| red == green && green == blue);
    // Filters predict shades of grey well, and palette indices badly.
    let samples = match Indexed::new(picture, if grey && !picture.has_alpha() { 16 } else { 256 }) {
        Some(indexed) => Cow::Owned(prepare_indexed(indexed, &mut encoder, picture.width() as usize)),
        None => {
            let (colour, samples) = match (grey, picture.has_alpha()) {
                (true, false) => (ColorType::Grayscale, pixels(picture).map(|[grey, ..]| grey).collect()),
                (true, true) => (
                    ColorType::GrayscaleAlpha,
                    pixels(picture).flat_map(|[grey, .., alpha]| [grey, alpha]).collect(),
                ),
                (false, false) => (ColorType::Rgb, Cow::Borrowed(picture.as_bytes())),
                (false, true) => (ColorType::Rgba, Cow::Borrowed(picture.as_bytes())),
            };
            encoder.set_color(colour);
            samples
        }
    };
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&samples).and_then(|()| writer.finish()))
        .map_err(|error| failure::unencodable("PNG", error))?;
    Ok(png)
}

/// Sets the encoder's palette and depth, and gives the rows packed to that depth.
fn prepare_indexed(indexed: Indexed, encoder: &mut png::Encoder<&mut Vec<u8>>, width: usize) -> Vec<u8> {
    let depth = match indexed.palette.len() {
        ..=2 => BitDepth::One,
        3..=4 => BitDepth::Two,
        5..=16 => BitDepth::Four,
        _ => BitDepth::Eight,
    };
    encoder.set_color(ColorType::Indexed);
    encoder.set_depth(depth);
    encoder.set_filter(Filter::NoFilter);
    encoder.set_palette(indexed.palette.iter().flat_map(|colour| &colour[..3]).copied().collect::<Vec<_>>());
    if let Some(last) = indexed.palette.iter().rposition(|colour| colour[3] < u8::MAX) {
        encoder.set_trns(indexed.palette[..=last].iter().map(|colour| colour[3]).collect::<Vec<_>>());
    }
    let bits = depth as usize;
    let pack =
        |indices: &[u8]| (1..).zip(indices).fold(0, |byte, (nth, index)| byte | index << (8 - nth * bits));
    indexed.indices.chunks_exact(width).flat_map(|row| row.chunks(8 / bits).map(pack)).collect()
}
