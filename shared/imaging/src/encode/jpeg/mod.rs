//! Encodes progressive JPEG (ITU-T T.81).
//!
//! libjpeg-turbo's simple interface takes no quantisation tables, and mozjpeg's search takes ten times as long as a plain
//! encoder. Tables that suit the eye, and rounding that allows for what a coefficient costs, give files as small in one
//! pass.

mod huffman;
mod quantise;
mod scan;

use image::RgbImage;

use self::{
    quantise::{Quantiser, Role},
    scan::Scan,
};
use super::ycbcr::{self, Range, YCbCr};
use crate::{content::Content, ffi::cpu::with_wide_vectors, size::Size};

/// The coefficients that each scan holds, in zigzag order. Every scan has a Huffman code of its own, so a band should
/// hold coefficients that behave alike.
const LUMA_BANDS: &[(u8, u8)] = &[(1, 2), (3, 9), (10, 63)];
const CHROMA_BANDS: &[(u8, u8)] = &[(1, 63)];

/// Neither side may be longer than 65,535 pixels.
pub fn encode(picture: &RgbImage, quality: u8, full_chroma: bool, content: Content) -> Vec<u8> {
    let YCbCr { size, chroma_size, luma, cb, cr } = if full_chroma {
        ycbcr::with_full_chroma(picture)
    } else {
        ycbcr::with_half_chroma(picture, Range::Full, content)
    };
    let quantisers = [Role::Luma, Role::Chroma].map(|role| Quantiser::new(role, quality));
    let components = [
        Component::new(&luma, size, &quantisers[0], LUMA_BANDS),
        Component::new(&cb, chroma_size, &quantisers[1], CHROMA_BANDS),
        Component::new(&cr, chroma_size, &quantisers[1], CHROMA_BANDS),
    ];
    let luma_sampling = if full_chroma { 1 } else { 2 };

    let mut file = vec![0xFF, 0xD8];
    write_segment(&mut file, 0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0");
    write_segment(
        &mut file,
        0xDB,
        &[&[0][..], &quantisers[0].table(), &[1], &quantisers[1].table()].concat(),
    );
    let [height, width] = [size.height, size.width].map(|side| (side as u16).to_be_bytes());
    let layout = [3, 1, 0x11 * luma_sampling, 0, 2, 0x11, 1, 3, 0x11, 1];
    write_segment(&mut file, 0xC2, &[&[8][..], &height, &width, &layout].concat());
    write_scan(&mut file, &[1, 2, 3], dc_scan(&components, luma_sampling.into()));

    // The scans of the lowest frequencies come first, so that a browser can soon show a rough picture in colour.
    let mut ac_scans: Vec<_> = (1..)
        .zip(components)
        .flat_map(|(id, component)| component.ac.into_iter().map(move |scan| (id, scan)))
        .collect();
    ac_scans.sort_by_key(|(_, scan)| scan.band.0);
    for (id, scan) in ac_scans {
        write_scan(&mut file, &[id], scan);
    }
    file.extend([0xFF, 0xD9]);
    file
}

/// One plane, transformed and quantised.
struct Component {
    blocks: Size,
    /// Each block's first coefficient, which is its mean.
    dc: Vec<i16>,
    ac: Vec<Scan>,
}

impl Component {
    fn new(plane: &[u8], size: Size, quantiser: &Quantiser, bands: &[(u8, u8)]) -> Self {
        let blocks = Size::new(size.width.div_ceil(8), size.height.div_ceil(8));
        let mut dc = Vec::with_capacity(blocks.pixels() as usize);
        let mut ac: Vec<_> = bands.iter().map(|&band| Scan::new(band)).collect();
        with_wide_vectors(
            #[inline(always)]
            || {
                for top in (0..size.height as usize).step_by(8) {
                    for left in (0..size.width as usize).step_by(8) {
                        let block = quantiser.quantise(&read_block(plane, size, left, top));
                        dc.push(block.coefficients[0]);
                        ac.iter_mut().for_each(|scan| scan.add_ac(&block));
                    }
                }
            },
        );
        Self { blocks, dc, ac }
    }
}

/// A block that reaches past the plane repeats the plane's last row or column.
#[inline(always)]
fn read_block(plane: &[u8], size: Size, left: usize, top: usize) -> [[u8; 8]; 8] {
    let (width, height) = (size.width as usize, size.height as usize);
    let mut block = [[0; 8]; 8];
    for (y, to) in block.iter_mut().enumerate() {
        let row = &plane[(top + y).min(height - 1) * width..][left..width];
        *to =
            row.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|x| row[x.min(row.len() - 1)]));
    }
    block
}

/// All three components share this scan, since some programs cannot read a file in which they do not. It takes the luma
/// blocks that cover one chroma block together, and codes each mean as its difference from the one before.
fn dc_scan(components: &[Component; 3], luma_sampling: u32) -> Scan {
    let (mut scan, mut previous) = (Scan::new((0, 0)), [0; 3]);
    let Size { width, height } = components[1].blocks;
    for (column, row) in (0..height).flat_map(|row| (0..width).map(move |column| (column, row))) {
        for ((Component { blocks, dc, .. }, previous), side) in
            components.iter().zip(&mut previous).zip([luma_sampling, 1, 1])
        {
            for (x, y) in (0..side * side).map(|nth| (column * side + nth % side, row * side + nth / side)) {
                // A block outside the picture is never shown, so it gets the mean that costs least.
                let is_inside = x < blocks.width && y < blocks.height;
                let mean = if is_inside { dc[(y * blocks.width + x) as usize] } else { *previous };
                scan.add_dc(mean - *previous);
                *previous = mean;
            }
        }
    }
    scan
}

/// Every scan defines its Huffman code anew, as table 0.
fn write_scan(file: &mut Vec<u8>, component_ids: &[u8], scan: Scan) {
    let (first, last) = scan.band;
    let (code, data) = scan.finish();
    write_segment(file, 0xC4, &[&[if first == 0 { 0x00 } else { 0x10 }], &code.table()[..]].concat());
    let components: Vec<u8> = component_ids.iter().flat_map(|&id| [id, 0]).collect();
    write_segment(file, 0xDA, &[&[component_ids.len() as u8], &components[..], &[first, last, 0]].concat());
    // A byte of FF would start a marker, so it is followed by a zero.
    for part in data.split_inclusive(|&byte| byte == 0xFF) {
        file.extend_from_slice(part);
        file.extend(part.ends_with(&[0xFF]).then_some(0));
    }
}

fn write_segment(file: &mut Vec<u8>, marker: u8, payload: &[u8]) {
    file.extend([0xFF, marker]);
    file.extend((payload.len() as u16 + 2).to_be_bytes());
    file.extend_from_slice(payload);
}
