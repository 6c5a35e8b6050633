//! Reduces a graphic to a palette. Scaling or smoothing a graphic puts thousands of shades along its edges, and lossless
//! coding pays for each of them although the eye cannot tell them apart.
//!
//! An edge hides an error, and a smooth area shows it as a band. So each colour has a tolerance, which is set by the
//! smoothest place in which it occurs. The colours of backgrounds, gradients and shadows have none, and stay exact. No
//! pixel changes by more than its colour's tolerance, so no stroke fades or thickens, however thin or rare it is.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};
use image::DynamicImage;

use crate::content::largest_step;

/// The most colours in a lossless WebP's palette.
pub const MAX_COLOURS: usize = 256;
/// A picture with more colours than this is largely a photo, which no palette suits.
const MAX_INPUT_COLOURS: usize = 100_000;

/// A pixel's contrast is its largest step to a neighbour. Up to the first of these it has no tolerance, and from the
/// second it has all of it.
const SMOOTH_CONTRAST: u8 = 5;
const EDGE_CONTRAST: u8 = 20;

/// The tolerance on an edge, in levels of brightness. The `graphics` benchmark checks that this looks no worse than lossy
/// WebP at quality 80.
const TOLERANCE_PER_QUALITY: f32 = 0.4;
const MAX_TOLERANCE: f32 = 12.0;
/// How much an error counts beside one in brightness. Lossy WebP blurs chroma along edges, but keeps alpha exact.
const CHROMA_WEIGHT: f32 = 1.0 / 3.0;
const ALPHA_WEIGHT: f32 = 3.0;

type Colour = [u8; 4];

struct Usage {
    pixels: u32,
    least_contrast: u8,
}

/// The 8-bit picture in as few colours as its tolerances at this quality allow. `None` if a palette cannot hold them.
pub fn reduce(picture: &DynamicImage, quality: u8) -> Option<DynamicImage> {
    let on_edge = (f32::from(100 - quality.min(100)) * TOLERANCE_PER_QUALITY).min(MAX_TOLERANCE);
    let mut colours: Vec<_> = survey(picture)?.into_iter().collect();
    // A colour that must be exact is in the palette before any that could do with one near it.
    colours.sort_unstable_by_key(|(colour, usage)| (usage.least_contrast, Reverse(usage.pixels), *colour));

    let mut palette = Palette::default();
    for (colour, usage) in &colours {
        let masking =
            f32::from(usage.least_contrast - SMOOTH_CONTRAST) / f32::from(EDGE_CONTRAST - SMOOTH_CONTRAST);
        if masking == 0.0 || palette.nearest(*colour).is_none_or(|(_, distance)| distance > masking * on_edge)
        {
            palette.add(*colour)?;
        }
    }
    let nearest = |colour| Some((colour, palette.nearest(colour)?.0));
    let mut replacements: HashMap<_, _> = colours.iter().filter_map(|(colour, _)| nearest(*colour)).collect();
    // Two entries can have the same position, and each must still stand for itself.
    replacements.extend(palette.colours.iter().map(|colour| (*colour, *colour)));
    let mut reduced = picture.clone();
    match &mut reduced {
        DynamicImage::ImageRgb8(rgb) => replace::<3>(rgb, &replacements),
        DynamicImage::ImageRgba8(rgba) => replace::<4>(rgba, &replacements),
        _ => return None,
    }
    Some(reduced)
}

/// `None` as soon as there are too many colours, which for a photo or a rich gradient is within a few rows.
fn survey(picture: &DynamicImage) -> Option<HashMap<Colour, Usage>> {
    match picture {
        DynamicImage::ImageRgb8(rgb) => survey_pixels::<3>(rgb.as_chunks().0, rgb.width() as usize),
        DynamicImage::ImageRgba8(rgba) => survey_pixels::<4>(rgba.as_chunks().0, rgba.width() as usize),
        _ => None,
    }
}

fn survey_pixels<const CHANNELS: usize>(
    pixels: &[[u8; CHANNELS]],
    width: usize,
) -> Option<HashMap<Colour, Usage>> {
    let (mut usages, mut exact_colours, mut latest_exact) = (HashMap::<Colour, Usage>::new(), 0, None);
    let rows: Vec<_> = pixels.chunks_exact(width).collect();
    for (y, row) in rows.iter().enumerate() {
        let (above, below) = (rows[y.saturating_sub(1)], rows[(y + 1).min(rows.len() - 1)]);
        for (x, pixel) in row.iter().enumerate() {
            // This skips the background, which is most of a graphic.
            if latest_exact == Some(pixel) {
                continue;
            }
            let colour = colour_of(pixel);
            let neighbours = [&row[x.saturating_sub(1)], &row[(x + 1).min(width - 1)], &above[x], &below[x]];
            let step_to = |other| largest_step(premultiplied(colour), premultiplied(colour_of(other)));
            let contrast =
                neighbours.into_iter().map(step_to).fold(SMOOTH_CONTRAST, u8::max).min(EDGE_CONTRAST);

            let usage = usages.entry(colour).or_insert(Usage { pixels: 0, least_contrast: EDGE_CONTRAST });
            exact_colours += usize::from(contrast == SMOOTH_CONTRAST && usage.least_contrast > contrast);
            *usage = Usage { pixels: usage.pixels + 1, least_contrast: usage.least_contrast.min(contrast) };
            if contrast == SMOOTH_CONTRAST {
                latest_exact = Some(pixel);
            }
        }
        if exact_colours > MAX_COLOURS || usages.len() > MAX_INPUT_COLOURS {
            return None;
        }
    }
    Some(usages)
}

/// Every fully transparent pixel counts as the same colour.
fn colour_of<const CHANNELS: usize>(pixel: &[u8; CHANNELS]) -> Colour {
    match pixel.get(3) {
        Some(0) => [0; 4],
        alpha => [pixel[0], pixel[1], pixel[2], alpha.copied().unwrap_or(u8::MAX)],
    }
}

/// The colour of a faint pixel matters less.
fn premultiplied([red, green, blue, alpha]: Colour) -> Colour {
    let scale = |sample: u8| (u16::from(sample) * u16::from(alpha) / 255) as u8;
    [scale(red), scale(green), scale(blue), alpha]
}

/// Positions count in this many parts of a level.
const PARTS: f32 = 8.0;

/// A colour's brightness, chroma and alpha, each scaled by how much it counts.
fn position(colour: Colour) -> [i16; 4] {
    let [red, green, blue, alpha] = premultiplied(colour).map(f32::from);
    let luma = 0.299 * red + 0.587 * green + 0.114 * blue;
    // An opaque pixel must stay so, and so must a clear one.
    let beyond_any_tolerance = match colour[3] {
        0 => -MAX_TOLERANCE,
        u8::MAX => MAX_TOLERANCE,
        _ => 0.0,
    };
    let alpha = alpha * ALPHA_WEIGHT + beyond_any_tolerance;
    [luma, (red - luma) * CHROMA_WEIGHT, (blue - luma) * CHROMA_WEIGHT, alpha]
        .map(|along| (along * PARTS) as i16)
}

#[derive(Default)]
struct Palette {
    colours: Vec<Colour>,
    /// Their positions, with a list for each axis so that the search can be vectorised.
    axes: [Vec<i16>; 4],
}

impl Palette {
    /// `None` if it is full.
    fn add(&mut self, colour: Colour) -> Option<()> {
        self.colours.push(colour);
        self.axes.iter_mut().zip(position(colour)).for_each(|(axis, along)| axis.push(along));
        (self.colours.len() <= MAX_COLOURS).then_some(())
    }

    /// Also gives the distance, which is the largest along any axis, in levels.
    fn nearest(&self, colour: Colour) -> Option<(Colour, f32)> {
        let mut distances = [0_i16; MAX_COLOURS];
        for (axis, wanted) in self.axes.iter().zip(position(colour)) {
            for (distance, along) in distances.iter_mut().zip(axis) {
                *distance = along.wrapping_sub(wanted).wrapping_abs().max(*distance);
            }
        }
        let distances = &distances[..self.colours.len()];
        let least = distances.iter().copied().min()?;
        Some((
            self.colours[distances.iter().position(|&distance| distance == least)?],
            f32::from(least) / PARTS,
        ))
    }
}

fn replace<const CHANNELS: usize>(samples: &mut [u8], replacements: &HashMap<Colour, Colour>) {
    let mut latest = None;
    for pixel in samples.as_chunks_mut::<CHANNELS>().0 {
        let (_, replacement) = match latest {
            Some(known @ (original, _)) if original == *pixel => known,
            _ => *latest.insert((*pixel, replacements[&colour_of(pixel)])),
        };
        pixel.copy_from_slice(&replacement[..CHANNELS]);
    }
}
