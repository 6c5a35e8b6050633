//! How long decoding and encoding take. The queue weighs jobs by these rates, and the pipeline chooses its effort by them.
//!
//! They are in seconds a megapixel, for detailed photos on one core of an AMD EPYC. Lambda's processors are assumed to be
//! similar.

use crate::{
    media::ImageType,
    output::{Format, Quality},
};

const RESIZING: f64 = 0.003;
const SCORING: f64 = 0.12;
/// `quality=auto` scores at most this many megapixels in each probe.
const PROBE_MEGAPIXELS: f64 = 1.4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Least,
    Reduced,
    /// For a photo that someone is waiting for. Only AVIF has such settings.
    Quick,
    Full,
}

fn decoding(kind: Option<ImageType>) -> f64 {
    match kind {
        Some(ImageType::Jpeg) => 0.005,
        Some(ImageType::Heic | ImageType::Avif) => 0.04,
        _ => 0.01,
    }
}

fn encoding(format: Format, effort: Effort) -> f64 {
    let least_to_full = match format {
        Format::Webp => [0.025, 0.045, 0.09, 0.09],
        Format::Avif => [0.11, 0.25, 0.55, 1.0],
        Format::Png => [0.012, 0.045, 0.08, 0.08],
        Format::Jpeg => [0.012; 4],
    };
    least_to_full[effort as usize]
}

pub fn decoding_seconds(kind: Option<ImageType>, pixels: u64) -> f64 {
    megapixels(pixels) * decoding(kind)
}

/// What it takes to make one output from the decoded picture.
#[derive(Clone, Copy)]
pub struct Load {
    pub format: Format,
    pub quality: Quality,
    /// In the decoded picture, which is resized.
    pub input_pixels: u64,
    /// In one frame of the output.
    pub frame_pixels: u64,
    /// In all of its frames together.
    pub total_pixels: u64,
}

impl Load {
    /// Even with time to spare, a very large output is not worth the wait and the memory of the slowest settings.
    pub fn highest_effort(&self) -> Effort {
        let (full, reduced) = match self.format {
            Format::Webp => (25_000_000, 120_000_000),
            Format::Avif => (5_000_000, 21_000_000),
            Format::Png => (16_000_000, u64::MAX),
            Format::Jpeg => (u64::MAX, u64::MAX),
        };
        match self.total_pixels {
            pixels if pixels <= full => Effort::Full,
            pixels if pixels <= reduced => Effort::Reduced,
            _ => Effort::Least,
        }
    }

    pub fn seconds(&self, effort: Effort) -> f64 {
        let rate = encoding(self.format, effort);
        let (frame, total) = (megapixels(self.frame_pixels), megapixels(self.total_pixels));
        let resizing = megapixels(self.input_pixels) * RESIZING;
        if self.quality != Quality::Auto || self.format == Format::Png {
            return resizing + total * rate;
        }
        // An output is encoded twice if its first whole encoding misses the target of `quality=auto`.
        let (probes, encodings) = match effort {
            Effort::Least => (3.0, 1.0),
            Effort::Reduced | Effort::Quick => (4.0, 1.0),
            Effort::Full => (4.0, 2.0),
        };
        let search = frame.min(PROBE_MEGAPIXELS) * probes * (rate + SCORING);
        let whole =
            if frame > PROBE_MEGAPIXELS { encodings * frame * (rate + 2.0 * decoding(None)) } else { 0.0 };
        resizing + search + whole + (total - frame) * rate
    }
}

fn megapixels(pixels: u64) -> f64 {
    pixels as f64 / 1e6
}
