//! Rebuilds a WebP around its coded streams, each cut to what a decoder reads of it.
//!
//! A stream does not say where it ends, and decoders ignore whatever follows. But they do fail if it ends too soon, so the
//! shortest prefix that still decodes is the whole stream.

use super::picture;
use crate::{
    container::{
        vp8::Frame,
        webp::{Picture, Webp},
    },
    ffi::libwebp,
    size::Size,
};

/// libwebp's encoder ends a stream with a few bytes that its decoder does not read. No output in our tests had more than
/// this many. A stream that has more is cut, and keeps its pixels.
const FLUSH_BYTES: usize = 3;

/// `None` if a stream is damaged, or a frame lies partly outside the canvas, where nothing would show it.
pub fn rebuild(webp: &Webp, canvas: Size) -> Option<Vec<u8>> {
    webp.rebuilt(|picture, frame| match frame {
        None => trim(picture, canvas),
        Some(frame) => {
            let is_inside = Size::new(frame.left + frame.width, frame.top + frame.height).fits(canvas);
            is_inside.then(|| trim(picture, frame.size()))?
        }
    })
}

fn trim(picture: Picture, size: Size) -> Option<Picture> {
    let decodes = |picture: Picture| picture::decode(&picture.as_file(size)).is_ok();
    match picture {
        Picture::Lossless(data) => {
            let data = trim_stream(&data, |start| decodes(Picture::Lossless(start.into())))?;
            Some(Picture::Lossless(data.into()))
        }
        Picture::Lossy { colour, alpha } => {
            let colour = trim_partitions(&colour, size)?;
            let with_alpha = |start: &[u8]| {
                decodes(Picture::Lossy { colour: (&colour).into(), alpha: Some(start.into()) })
            };
            let alpha = match alpha {
                Some(alpha) => Some(trim_stream(&alpha, with_alpha)?.into()),
                None => None,
            };
            Some(Picture::Lossy { colour: colour.into(), alpha })
        }
    }
}

fn trim_partitions(colour: &[u8], size: Size) -> Option<Vec<u8>> {
    let frame = Frame::parse(colour)?;
    let trim_partition = |index: usize| {
        trim_stream(frame.partitions[index], |start| {
            let mut trial = frame.clone();
            trial.partitions[index] = start;
            libwebp::decode_lossy(&trial.to_bytes(), size).is_some()
        })
    };
    let partitions: Vec<_> = (0..frame.partitions.len()).map(trim_partition).collect::<Option<_>>()?;
    let mut trimmed = frame.clone();
    trimmed.partitions = partitions.iter().map(Vec::as_slice).collect();
    Some(trimmed.to_bytes())
}

/// The stream as it is if it ends as an encoder's would, and otherwise up to its true end. `None` if it does not decode.
fn trim_stream(stream: &[u8], decodes: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
    let padded_end = stream.len().checked_sub(FLUSH_BYTES + 1).filter(|&end| decodes(&stream[..end]));
    let Some(mut enough) = padded_end else { return decodes(stream).then(|| stream.to_vec()) };
    // Every length below this one is too short.
    let mut least = 0;
    while least < enough {
        let middle = least.midpoint(enough);
        if decodes(&stream[..middle]) { enough = middle } else { least = middle + 1 }
    }
    Some([&stream[..enough], &[0; FLUSH_BYTES]].concat())
}
