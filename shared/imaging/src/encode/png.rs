//! Encodes PNG without loss, in the smallest colour type that can hold the picture.

use std::borrow::Cow;

use image::DynamicImage;
use imgpress_model::rates::Effort;
use png::{BitDepth, ColorType, DeflateCompression, Filter};

use super::palette::{IndexedPicture, rgba_pixels};
use crate::failure::{self, Result};

pub fn encode(picture: &DynamicImage, effort: Effort) -> Result<Vec<u8>> {
    let compression = match effort {
        Effort::Full | Effort::Quick => DeflateCompression::Level(4),
        Effort::Reduced => DeflateCompression::Level(2),
        Effort::Least => DeflateCompression::FdeflateUltraFast,
    };
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, picture.width(), picture.height());
    encoder.set_deflate_compression(compression);
    encoder.set_filter(Filter::Adaptive);
    let grey = rgba_pixels(picture).all(|[red, green, blue, _]| red == green && green == blue);
    // PNG's filters predict shades of grey well, but palette indices badly. So an opaque grey picture gets a
    // palette only if that lets a pixel take four bits or fewer.
    let samples = match IndexedPicture::new(picture, if grey && !picture.has_alpha() { 16 } else { 256 }) {
        Some(indexed) => Cow::Owned(prepare_indexed(indexed, &mut encoder, picture.width() as usize)),
        None => {
            let (colour, samples) = match (grey, picture.has_alpha()) {
                (true, false) => {
                    (ColorType::Grayscale, rgba_pixels(picture).map(|[grey, ..]| grey).collect())
                }
                (true, true) => (
                    ColorType::GrayscaleAlpha,
                    rgba_pixels(picture).flat_map(|[grey, .., alpha]| [grey, alpha]).collect(),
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

/// Sets the encoder's palette and bit depth, and returns the rows of indices packed to that depth.
fn prepare_indexed(
    indexed: IndexedPicture,
    encoder: &mut png::Encoder<&mut Vec<u8>>,
    width: usize,
) -> Vec<u8> {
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
