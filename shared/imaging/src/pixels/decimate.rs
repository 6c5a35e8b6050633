//! Scales a graphic by leaving out whole rows and columns, which adds no colours.

use std::ops::Range;

use image::RgbaImage;

/// Keeps one column of each range in `columns`, and one row of each in `rows`.
pub fn decimate(picture: &RgbaImage, columns: &[Range<u32>], rows: &[Range<u32>]) -> RgbaImage {
    let (width, height) = picture.dimensions();
    let columns = choose(columns, |a, b| (0..height).filter(|&y| picture[(a, y)] != picture[(b, y)]).count());
    let rows = choose(rows, |a, b| (0..width).filter(|&x| picture[(x, a)] != picture[(x, b)]).count());
    RgbaImage::from_fn(columns.len() as u32, rows.len() as u32, |x, y| {
        picture[(columns[x as usize], rows[y as usize])]
    })
}

/// From each range, takes the row or column that differs most from the one taken before it. Simply taking the nearest
/// would skip some of a chart's thin lines.
fn choose(ranges: &[Range<u32>], difference: impl Fn(u32, u32) -> usize) -> Vec<u32> {
    let mut previous = ranges.first().map_or(0, |range| range.start);
    let chosen = ranges.iter().map(|range| {
        previous = match range.len() {
            0 | 1 => range.start,
            _ => {
                range.clone().max_by_key(|&candidate| difference(previous, candidate)).unwrap_or(range.start)
            }
        };
        previous
    });
    chosen.collect()
}
