//! Reduces a graphic to a palette. Scaling or smoothing a graphic puts thousands of shades along its edges, and lossless
//! coding pays for each of them although the eye cannot tell them apart.
//!
//! The colours are split into groups until each is close enough to its group's mean. A colour that fills large areas stays
//! exact, and nothing is dithered, since both would show and would cost bytes. However rare a colour is, it keeps its hue,
//! because one small red dot can be what a screenshot is about.

use image::DynamicImage;

use super::palette::rgba_pixels;
use crate::content::{EDGE_STEP, largest_step};

const MAX_COLOURS: usize = 256;
/// A picture with more colours than this is largely a photo, which no palette suits.
const MAX_INPUT_COLOURS: usize = 200_000;

/// The most that a colour which fills any area may change, in levels of 255.
const MAX_AREA_ERROR: f64 = 10.0;
const TOLERANCE_PER_QUALITY: f64 = 0.4;

/// About the error that lossy WebP of this quality leaves on an edge.
pub fn tolerance_for(quality: u8) -> f64 {
    f64::from(100 - quality.min(100)) * TOLERANCE_PER_QUALITY
}

pub fn quality_for(tolerance: f64) -> u8 {
    (100.0 - tolerance / TOLERANCE_PER_QUALITY).max(1.0) as u8
}

/// The picture in as few colours as keep its error within `tolerance`. `None` if 256 are too few.
///
/// `tolerance` is in levels of 255, as the root mean square for each pixel on an edge. Only edges earn any, so a smooth
/// gradient never turns into bands.
pub fn within(picture: &DynamicImage, tolerance: f64) -> Option<DynamicImage> {
    let (mut colours, edges) = count_colours(picture)?;
    let allowed_error = edges as f64 * 3.0 * tolerance * tolerance;

    // Opaque and fully transparent pixels must stay so, so they never share a group with others.
    let opacity = |colour: &Colour| (colour.value[3] == 0, colour.value[3] == u8::MAX);
    colours.sort_by_key(opacity);
    let mut groups: Vec<_> = colours.chunk_by_mut(|a, b| opacity(a) == opacity(b)).map(Group::new).collect();
    let max_hue_error = (16.0 + 3.0 * tolerance).min(64.0);
    loop {
        // With a single colour, any picture would be blank.
        let is_blank = matches!(&groups[..], [only] if only.error > 0.0);
        let unfaithful = groups
            .iter()
            .position(|group| group.hue_error > max_hue_error || group.area_error > MAX_AREA_ERROR);
        let worst = if is_blank || groups.iter().map(|group| group.error).sum::<f64>() > allowed_error {
            (0..groups.len()).max_by(|&a, &b| groups[a].error.total_cmp(&groups[b].error))
        } else {
            unfaithful
        };
        let Some(worst) = worst else { break };
        if groups.len() == MAX_COLOURS {
            return None;
        }
        let halves = groups.swap_remove(worst).split();
        groups.extend(halves);
    }

    let mut replacements: Vec<_> = groups
        .iter()
        .flat_map(|group| group.colours.iter().map(|colour| (key(colour.value), group.chosen)))
        .collect();
    replacements.sort_unstable_by_key(|(key, _)| *key);
    let mut reduced = picture.clone();
    match &mut reduced {
        DynamicImage::ImageRgb8(rgb) => replace::<3>(rgb, &replacements),
        DynamicImage::ImageRgba8(rgba) => replace::<4>(rgba, &replacements),
        _ => return None,
    }
    Some(reduced)
}

#[derive(Clone, Copy)]
struct Colour {
    value: [u8; 4],
    pixels: u32,
    /// Whether it fills an area, and is not only a shade along edges.
    fills_area: bool,
}

impl Colour {
    /// Multiplied by alpha, since the colour of a faint pixel matters less.
    fn position(&self) -> [f64; 4] {
        let [red, green, blue, alpha] = self.value.map(f64::from);
        [red * alpha / 255.0, green * alpha / 255.0, blue * alpha / 255.0, alpha]
    }
}

/// Every fully transparent pixel counts as the same colour.
fn key(pixel: [u8; 4]) -> u32 {
    if pixel[3] == 0 { 0 } else { u32::from_le_bytes(pixel) }
}

/// Returns the distinct colours, and the number of pixels that lie on an edge.
fn count_colours(picture: &DynamicImage) -> Option<(Vec<Colour>, u64)> {
    let merge = |runs: &mut Vec<Colour>| {
        runs.sort_unstable_by_key(|run| key(run.value));
        runs.dedup_by(|next, kept| {
            let is_same = next.value == kept.value;
            kept.pixels += if is_same { next.pixels } else { 0 };
            kept.fills_area |= is_same && next.fills_area;
            is_same
        });
        (runs.len() <= MAX_INPUT_COLOURS).then_some(())
    };
    let (mut runs, mut edges) = (Vec::<Colour>::new(), 0);
    let (samples, channels) = (picture.as_bytes(), usize::from(picture.color().channel_count()));
    let row_bytes = picture.width() as usize * channels;
    // Whether the three pixels that end here are repeated in the two rows above.
    let repeats_above = |index: usize| {
        let last_three = |rows_up: usize| {
            samples
                .get(((index + 1) * channels).checked_sub(rows_up * row_bytes + 3 * channels)?..)?
                .get(..3 * channels)
        };
        last_three(1) == last_three(0) && last_three(2) == last_three(0)
    };
    for (index, value) in rgba_pixels(picture).map(|pixel| key(pixel).to_le_bytes()).enumerate() {
        match runs.last_mut() {
            Some(run) if run.value == value => {
                run.pixels += 1;
                run.fills_area = run.fills_area || run.pixels >= 3 && repeats_above(index);
            }
            previous => {
                // Scaling has spread each edge over several pixels, so a smaller step counts here.
                edges +=
                    u64::from(previous.is_some_and(|run| largest_step(run.value, value) >= EDGE_STEP / 3));
                if runs.len() == 4 * MAX_INPUT_COLOURS {
                    merge(&mut runs)?;
                }
                runs.push(Colour { value, pixels: 1, fills_area: false });
            }
        }
    }
    merge(&mut runs)?;
    Some((runs, edges))
}

struct Group<'a> {
    colours: &'a mut [Colour],
    mean: [f64; 4],
    /// The colour that stands for them all.
    chosen: [u8; 4],
    /// The sum, over their pixels, of the squared distance from it.
    error: f64,
    /// The largest change to any one colour's hue and saturation.
    hue_error: f64,
    /// The largest change to any colour that fills an area.
    area_error: f64,
}

impl<'a> Group<'a> {
    fn new(colours: &'a mut [Colour]) -> Self {
        let weighted_sum = |term: &dyn Fn([f64; 4]) -> f64| {
            colours.iter().map(|colour| term(colour.position()) * f64::from(colour.pixels)).sum::<f64>()
        };
        let distance =
            |a: [f64; 4], b: [f64; 4]| a.into_iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
        let pixels = weighted_sum(&|_| 1.0);
        let mean = [0, 1, 2, 3].map(|channel| weighted_sum(&|position| position[channel]) / pixels);
        // It is always one of the picture's own colours: the one that has most of the pixels, or else the most central.
        let rank = |colour: &Colour| {
            if f64::from(colour.pixels) > pixels / 3.0 {
                -f64::from(colour.pixels)
            } else {
                distance(colour.position(), mean)
            }
        };
        let chosen =
            *colours.iter().min_by(|a, b| rank(a).total_cmp(&rank(b))).expect("a group has a colour");
        let error = weighted_sum(&|position| distance(position, chosen.position()));
        let (mut hue_error, mut area_error) = (0.0_f64, 0.0_f64);
        for colour in colours.iter() {
            let change = [0, 1, 2, 3].map(|channel| colour.position()[channel] - chosen.position()[channel]);
            let [red, green, blue, _] = change;
            hue_error = hue_error.max(red.max(green).max(blue) - red.min(green).min(blue));
            if colour.fills_area {
                area_error = change.into_iter().map(f64::abs).fold(area_error, f64::max);
            }
        }
        Self { colours, mean, chosen: chosen.value, error, hue_error, area_error }
    }

    /// Cuts at the mean of the channel that varies most. A group with any error has at least two colours.
    fn split(self) -> [Self; 2] {
        let variance = |channel: usize| {
            let term = |colour: &Colour| {
                (colour.position()[channel] - self.mean[channel]).powi(2) * f64::from(colour.pixels)
            };
            self.colours.iter().map(term).sum::<f64>()
        };
        let variances = [0, 1, 2, 3].map(variance);
        let channel = (0..4).max_by(|&a, &b| variances[a].total_cmp(&variances[b])).unwrap_or_default();
        self.colours.sort_by(|a, b| a.position()[channel].total_cmp(&b.position()[channel]));
        let cut = self.colours.partition_point(|colour| colour.position()[channel] <= self.mean[channel]);
        let (low, high) = self.colours.split_at_mut(cut.clamp(1, self.colours.len() - 1));
        [Self::new(low), Self::new(high)]
    }
}

/// `replacements` has every colour of `samples`, sorted by key.
fn replace<const CHANNELS: usize>(samples: &mut [u8], replacements: &[(u32, [u8; 4])]) {
    let mut latest = replacements[0];
    for pixel in samples.as_chunks_mut::<CHANNELS>().0 {
        let wanted = key(std::array::from_fn(|channel| pixel.get(channel).copied().unwrap_or(u8::MAX)));
        if latest.0 != wanted {
            latest = replacements[replacements.partition_point(|(key, _)| *key < wanted)];
        }
        pixel.copy_from_slice(&latest.1[..CHANNELS]);
    }
}
