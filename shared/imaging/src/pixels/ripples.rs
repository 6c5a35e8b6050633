//! Removes the faint ripples that a sharp filter leaves beside each edge. On a flat background they are visible, and they
//! cost many bytes without loss.
//!
//! A ripple is a value outside the range of the source's pixels in that place, so each sample is clamped to that range.

use std::ops::Range;

use bytemuck::Pod;
use image::DynamicImage;

/// `resized` shows the area of `source` that has this left, top, width and height, in the same type of pixel.
pub fn remove(resized: &mut DynamicImage, source: &DynamicImage, [left, top, width, height]: [f64; 4]) {
    let layout = Layout {
        channels: source.color().channel_count().into(),
        source_width: source.width() as usize,
        columns: footprints(left, width, resized.width(), source.width()),
        rows: footprints(top, height, resized.height(), source.height()),
    };
    let samples = source.as_bytes();
    match resized {
        DynamicImage::ImageRgb8(rgb) => clamp::<u8>(rgb, samples, &layout),
        DynamicImage::ImageRgba8(rgba) => clamp::<u8>(rgba, samples, &layout),
        DynamicImage::ImageLuma16(grey) => clamp::<u16>(grey, samples, &layout),
        DynamicImage::ImageLumaA16(grey) => clamp::<u16>(grey, samples, &layout),
        DynamicImage::ImageRgb16(rgb) => clamp::<u16>(rgb, samples, &layout),
        DynamicImage::ImageRgba16(rgba) => clamp::<u16>(rgba, samples, &layout),
        _ => {}
    }
}

struct Layout {
    channels: usize,
    source_width: usize,
    columns: Vec<Range<usize>>,
    rows: Vec<Range<usize>>,
}

/// For each output pixel along one axis, the source's pixels whose centres lie between those of its two neighbours.
fn footprints(start: f64, length: f64, outputs: u32, available: u32) -> Vec<Range<usize>> {
    // It keeps rounding errors from deciding a tie, so that a part of a picture gets what the whole would.
    const NUDGE: f64 = 1e-6;
    let step = length / f64::from(outputs);
    let reach = step.max(1.0) - NUDGE;
    let footprint = |output: u32| {
        let centre = start + (f64::from(output) + 0.5) * step;
        let end = ((centre + reach).round() as usize).clamp(1, available as usize);
        ((centre - reach).round() as usize).min(end - 1)..end
    };
    (0..outputs).map(footprint).collect()
}

/// Whole rows are compared at a time, first down and then across, which the compiler can vectorise.
fn clamp<T: Pod + Ord>(
    resized: &mut [T],
    source: &[u8],
    Layout { channels, source_width, columns, rows }: &Layout,
) {
    let source: &[T] = bytemuck::cast_slice(source);
    let row_length = source_width * channels;
    // Two windows of this width cover any footprint that is up to twice as wide. Those at the edges may be narrower.
    let window = columns.iter().map(Range::len).max().unwrap_or(1).div_ceil(2);
    let windows: Vec<_> = (columns.iter())
        .map(|column| {
            [column.start, column.end.saturating_sub(window).max(column.start)].map(|start| start * channels)
        })
        .collect();
    let (mut least, mut most) = (Vec::new(), Vec::new());
    for (output, rows) in resized.chunks_exact_mut(columns.len() * channels).zip(rows) {
        let band = &source[rows.start * row_length..rows.end * row_length];
        extremes(&mut least, band, row_length, *channels, window, T::min);
        extremes(&mut most, band, row_length, *channels, window, T::max);
        for (pixel, [first, second]) in output.chunks_exact_mut(*channels).zip(&windows) {
            for (channel, sample) in pixel.iter_mut().enumerate() {
                let (first, second) = (first + channel, second + channel);
                *sample = (*sample).max(least[first].min(least[second])).min(most[first].max(most[second]));
            }
        }
    }
}

/// Sets each sample of `found` to the extreme of that channel in all of the band's rows, over `window` pixels from there.
fn extremes<T: Copy>(
    found: &mut Vec<T>,
    band: &[T],
    row_length: usize,
    channels: usize,
    window: usize,
    pick: impl Fn(T, T) -> T,
) {
    let merge =
        |found: &mut [T], other: &[T]| found.iter_mut().zip(other).for_each(|(a, b)| *a = pick(*a, *b));
    band[..row_length].clone_into(found);
    band.chunks_exact(row_length).skip(1).for_each(|row| merge(found, row));
    let mut covered = 1;
    while covered < window {
        let shift = covered.min(window - covered);
        let shifted = found[shift * channels..].to_vec();
        merge(found, &shifted);
        covered += shift;
    }
}
