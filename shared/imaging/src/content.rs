//! Tells graphics from photos by a quick look at a few pixels, since the two need different coding.

use image::{DynamicImage, GenericImageView};

/// The look takes this many short horizontal lines, spread over the picture.
const LINES: u32 = 128;
const LINE_LENGTH: u32 = 96;
/// Neighbours that differ by this much in some channel form an edge.
const EDGE_STEP: u8 = 48;
/// A word is at most this many blocks of 2 × 2 pixels long. A longer stretch without background is a photo on the page.
const MAX_WORD_BLOCKS: u32 = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Photo,
    /// A screenshot, chart, code, logo, black-and-white scan or palette picture.
    Graphic,
}

impl Content {
    /// `lossless_bytes` is the size of the file if its format keeps every pixel exactly. Only there do flat areas and
    /// few colours prove anything, since lossy coding gives a dark or hazy photo both.
    pub fn of(picture: &DynamicImage, lossless_bytes: Option<usize>) -> Self {
        let Sample { pairs, changes, edges, mut colours } = Sample::of(picture);
        let is_flat = changes * 5 <= pairs * 3;
        let has_text_or_lines = is_flat && edges * 500 >= pairs && edges * 20 >= changes;
        let is_graphic = has_text_or_lines
            || lossless_bytes.is_some_and(|bytes| {
                colours.sort_unstable();
                colours.dedup();
                // Every grey photo has at most 256 colours.
                let is_grey = colours.iter().all(|&[red, green, blue, _]| red == green && green == blue);
                let has_palette = colours.len() <= if is_grey { 16 } else { 256 };
                let repeats_colours = is_flat && colours.len() * 4 <= changes;
                // A photo needs about eight bits a pixel without loss. A smooth gradient needs almost none.
                let is_simple = bytes as u64 * 8 <= u64::from(picture.width()) * u64::from(picture.height());
                has_palette || repeats_colours || is_simple
            });
        if is_graphic { Self::Graphic } else { Self::Photo }
    }
}

/// Counts over pairs of pixels that are next to each other.
#[derive(Default)]
struct Sample {
    pairs: usize,
    changes: usize,
    edges: usize,
    /// The colour after each change.
    colours: Vec<[u8; 4]>,
}

impl Sample {
    fn of(picture: &DynamicImage) -> Self {
        let (width, height) = picture.dimensions();
        let (length, mut sample) = (width.min(LINE_LENGTH), Self::default());
        for line in 0..LINES {
            // Steps of the golden ratio spread the lines evenly, without falling in with a grid in the picture.
            let left = ((f64::from(line) * 0.618_034).fract() * f64::from(width - length + 1)) as u32;
            let y = (u64::from(2 * line + 1) * u64::from(height) / u64::from(2 * LINES)) as u32;
            let mut previous = picture.get_pixel(left, y).0;
            for pixel in (left + 1..left + length).map(|x| picture.get_pixel(x, y).0) {
                sample.pairs += 1;
                if pixel != previous {
                    sample.changes += 1;
                    sample.edges += usize::from(largest_step(pixel, previous) >= EDGE_STEP);
                    sample.colours.push(pixel);
                }
                previous = pixel;
            }
        }
        sample
    }
}

pub fn largest_step(a: [u8; 4], b: [u8; 4]) -> u8 {
    a.into_iter().zip(b).fold(0, |largest, (a, b)| largest.max(a.abs_diff(b)))
}

/// The share of an 8-bit picture's detail that is coloured text or lines on a flat background, or zero if there is next to
/// none. Storing one colour for each 2 × 2 block of pixels, as lossy WebP does, would visibly dull them.
pub fn thin_colour(picture: &DynamicImage) -> f64 {
    let channels = usize::from(picture.color().channel_count());
    let row_bytes = picture.width() as usize * channels;
    let (mut blocks, mut flat, mut mixed) = (0_u64, 0_u64, 0_u64);
    for rows in picture.as_bytes().chunks_exact(2 * row_bytes) {
        let [upper, lower] =
            [0, row_bytes].map(|start| rows[start..][..row_bytes].chunks_exact(2 * channels));
        // Since the last flat block: how many blocks there have been, and how many of them mix colours.
        let (mut stretch, mut mixed_in_stretch) = (0, 0);
        for (upper, lower) in upper.zip(lower) {
            let pixels = [&upper[..channels], &upper[channels..], &lower[..channels], &lower[channels..]];
            (blocks, stretch) = (blocks + 1, stretch + 1);
            if upper == lower && pixels[0] == pixels[1] {
                flat += 1;
                mixed += if stretch <= MAX_WORD_BLOCKS { mixed_in_stretch } else { 0 };
                (stretch, mixed_in_stretch) = (0, 0);
            } else if pixels.iter().all(|pixel| pixel.get(3) != Some(&0)) {
                // How far red, and then blue, is from green: a rough measure of chroma.
                let spread = |channel: usize| {
                    let [a, b, c, d] = pixels.map(|pixel| i16::from(pixel[channel]) - i16::from(pixel[1]));
                    a.max(b).max(c).max(d) - a.min(b).min(c).min(d)
                };
                mixed_in_stretch += u64::from(spread(0).max(spread(2)) >= 64);
            }
        }
    }
    if flat * 4 >= blocks && mixed * 10_000 > blocks { mixed as f64 / (blocks - flat) as f64 } else { 0.0 }
}
