//! Rebuilds a PNG around its compressed pixels, with nothing that they do not use.

use std::io::{self, Cursor, Read};

use flate2::{Compression, bufread::ZlibDecoder, write::ZlibEncoder};
use png::{ColorType, Info, Reader};

use crate::container::png::{Png, png_file};

const HEADER_BYTES: usize = 13;
/// The first column and row of each pass of an interlaced picture, and the steps across and down.
const INTERLACED_PASSES: [[u32; 4]; 7] =
    [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];

/// `reader` has read the header of `png`, and gives samples as they are stored.
pub fn rebuild(png: &Png, mut reader: Reader<Cursor<&[u8]>>) -> Option<Vec<u8>> {
    let info = reader.info();
    let stream = exact_stream(png.all(*b"IDAT").collect::<Vec<_>>().concat(), inflated_bytes(info))?;
    // The decoder ignores a `tRNS` chunk that is out of place.
    let transparency = info.trns.as_ref().and(png.chunk(b"tRNS")).unwrap_or_default();
    let (palette, transparency) = match info.color_type {
        ColorType::Indexed => {
            let (palette, alphas) =
                (info.palette.as_deref()?.to_vec(), info.trns.as_deref().unwrap_or_default().to_vec());
            let used = used_indices(&mut reader)?;
            // Decoders ignore alphas that outnumber the colours.
            let alphas = if 3 * alphas.len() <= palette.len() { &alphas[..] } else { &[] };
            (only_used(&palette, 3, &used), only_used(alphas, 1, &used))
        }
        ColorType::Grayscale => (Vec::new(), transparency.get(..2).unwrap_or_default().to_vec()),
        ColorType::Rgb => (Vec::new(), transparency.get(..6).unwrap_or_default().to_vec()),
        ColorType::GrayscaleAlpha | ColorType::Rgba => Default::default(),
    };
    let header = png.chunk(b"IHDR")?.get(..HEADER_BYTES)?;
    let chunks = [(*b"IHDR", header), (*b"PLTE", &palette), (*b"tRNS", &transparency), (*b"IDAT", &stream)];
    Some(png_file(chunks.into_iter().filter(|(_, data)| !data.is_empty())))
}

/// Each row of each pass has a byte for its filter, and then its samples.
fn inflated_bytes(info: &Info) -> u64 {
    let pass_bytes = |[left, top, across, down]: [u32; 4]| {
        let [columns, rows] = [(info.width, left, across), (info.height, top, down)]
            .map(|(side, first, step)| u64::from(side.saturating_sub(first).div_ceil(step)));
        if columns == 0 { 0 } else { rows * (1 + (columns * info.bits_per_pixel() as u64).div_ceil(8)) }
    };
    if info.interlaced {
        INTERLACED_PASSES.into_iter().map(pass_bytes).sum()
    } else {
        pass_bytes([0, 0, 1, 1])
    }
}

/// The zlib stream at the start of `data`, if it holds just `length` bytes and passes its checksum. Otherwise a new stream of
/// that many.
fn exact_stream(mut data: Vec<u8>, length: u64) -> Option<Vec<u8>> {
    let mut decoder = ZlibDecoder::new(&data[..]);
    if io::copy(&mut (&mut decoder).take(length + 1), &mut io::sink()).is_ok_and(|found| found == length) {
        data.truncate(decoder.total_in() as usize);
        return Some(data);
    }
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    let found = io::copy(&mut ZlibDecoder::new(&data[..]).take(length), &mut encoder).ok()?;
    encoder.finish().ok().filter(|_| found == length)
}

fn used_indices(reader: &mut Reader<Cursor<&[u8]>>) -> Option<[bool; 256]> {
    let (bits, width) = (reader.info().bit_depth as usize, reader.info().width as usize);
    let mut samples = vec![0; reader.output_buffer_size()?];
    let row_bytes = reader.next_frame(&mut samples).ok()?.line_size;
    let mut used = [false; 256];
    for row in samples.chunks_exact(row_bytes) {
        for bit in (0..width * bits).step_by(bits) {
            used[usize::from(*row.get(bit / 8)? << (bit % 8) >> (8 - bits))] = true;
        }
    }
    Some(used)
}

/// The table up to its last entry that is used, with zeros in those that are not.
fn only_used(table: &[u8], entry_bytes: usize, used: &[bool; 256]) -> Vec<u8> {
    let count = used.iter().rposition(|&is_used| is_used).map_or(0, |last| last + 1);
    let entries = table.chunks_exact(entry_bytes).zip(used).take(count);
    entries
        .flat_map(|(entry, &is_used)| entry.iter().map(move |&byte| if is_used { byte } else { 0 }))
        .collect()
}
