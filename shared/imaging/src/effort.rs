//! Chooses how hard each encoder works, so that a whole request fits its time.
//!
//! The choice follows from the picture and the outputs alone. If it followed the clock, the same request would not always
//! give the same bytes.

use imgpress_model::{
    media::ImageType,
    output::{Format, OutputSpec, Quality},
};

use crate::content::Content;

/// Outputs get less effort until the request's estimate is within this. It is well under the default limit of 30 s, to
/// allow for slower processors and harder pictures.
const TARGET_SECONDS: f64 = 12.0;
/// `quality=auto` scores at most this many megapixels in each probe.
const PROBE_MEGAPIXELS: f64 = 1.4;
const SCORING_SECONDS_PER_MEGAPIXEL: f64 = 0.12;
const DECODING_SECONDS_PER_MEGAPIXEL: f64 = 0.01;
const VIDEO_DECODING_SECONDS_PER_MEGAPIXEL: f64 = 0.04;
const RESIZING_SECONDS_PER_MEGAPIXEL: f64 = 0.003;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    Least,
    Reduced,
    Full,
}

/// What the input asks of its decoder.
pub struct Decoding {
    pub image_type: ImageType,
    pub coded_pixels: u64,
    /// Fewer, if the decoder reduces the picture.
    pub decoded_pixels: u64,
}

/// What one output asks of its encoder.
pub struct Load<'a> {
    pub spec: &'a OutputSpec,
    pub content: Content,
    /// In one frame of the output.
    pub frame_pixels: u64,
    /// In all of its frames together.
    pub total_pixels: u64,
}

/// Returns each output's effort, and the seconds that the request should then take.
pub fn choose(decoding: &Decoding, loads: &[Load]) -> (Vec<Effort>, f64) {
    let decoding_rate = match decoding.image_type {
        ImageType::Heic | ImageType::Avif => VIDEO_DECODING_SECONDS_PER_MEGAPIXEL,
        _ => DECODING_SECONDS_PER_MEGAPIXEL,
    };
    let shared = megapixels(decoding.coded_pixels) * decoding_rate
        + megapixels(decoding.decoded_pixels) * RESIZING_SECONDS_PER_MEGAPIXEL * loads.len() as f64;
    let mut efforts: Vec<_> = loads.iter().map(Load::effort_when_alone).collect();
    loop {
        let seconds =
            shared + loads.iter().zip(&efforts).map(|(load, effort)| load.seconds(*effort)).sum::<f64>();
        // The output that can save most goes first, so that small ones keep their full effort.
        let saving =
            |(load, effort): &(&Load, &mut Effort)| load.seconds(**effort) - load.seconds(Effort::Least);
        let costliest = (loads.iter().zip(&mut efforts))
            .filter(|output| saving(output) > 0.0)
            .max_by(|a, b| saving(a).total_cmp(&saving(b)));
        match costliest {
            Some((_, effort)) if seconds > TARGET_SECONDS => *effort = effort.lower(),
            _ => return (efforts, seconds),
        }
    }
}

impl Effort {
    fn lower(self) -> Self {
        if self == Self::Full { Self::Reduced } else { Self::Least }
    }
}

impl Load<'_> {
    /// Even with time to spare, a very large output is not worth the wait and the memory of the slowest settings.
    fn effort_when_alone(&self) -> Effort {
        let (full, reduced) = match self.spec.format {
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

    /// The rates, in seconds a megapixel, are rough ones for detailed photos on one core of an AMD EPYC. Lambda's
    /// processors are assumed to be similar.
    fn seconds(&self, effort: Effort) -> f64 {
        let [least, reduced, full] = match self.spec.format {
            Format::Webp => [0.025, 0.045, 0.09],
            Format::Avif => [0.11, 0.25, 1.0],
            Format::Png => [0.012, 0.045, 0.08],
            Format::Jpeg => [0.012; 3],
        };
        // An output is encoded twice if its first whole encoding misses the target of `quality=auto`.
        let (rate, probes, encodings) = match effort {
            Effort::Least => (least, 3.0, 1.0),
            Effort::Reduced => (reduced, 4.0, 1.0),
            Effort::Full => (full, 4.0, 2.0),
        };
        let (frame, total) = (megapixels(self.frame_pixels), megapixels(self.total_pixels));
        let palettes = frame * self.rate_of_trying_palettes(effort);
        if self.spec.quality != Quality::Auto || self.spec.format == Format::Png {
            return palettes + total * rate;
        }
        let search = frame.min(PROBE_MEGAPIXELS) * probes * (rate + SCORING_SECONDS_PER_MEGAPIXEL);
        let whole = if frame > PROBE_MEGAPIXELS {
            encodings * frame * (rate + 2.0 * DECODING_SECONDS_PER_MEGAPIXEL)
        } else {
            0.0
        };
        palettes + search + whole + (total - frame) * rate
    }

    /// A graphic is also coded without loss and with fewer colours, to find the smallest file. These rates are
    /// estimates from a few large pages of text.
    fn rate_of_trying_palettes(&self, effort: Effort) -> f64 {
        let least_to_full = match (self.content, self.spec.format) {
            (Content::Graphic, Format::Webp) => [0.04, 0.18, 0.3],
            (Content::Graphic, Format::Png) => [0.01, 0.05, 0.2],
            _ => [0.0; 3],
        };
        least_to_full[effort as usize]
    }
}

fn megapixels(pixels: u64) -> f64 {
    pixels as f64 / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jpeg_of(pixels: u64) -> Decoding {
        Decoding { image_type: ImageType::Jpeg, coded_pixels: pixels, decoded_pixels: pixels }
    }

    #[test]
    fn a_request_meets_the_target_unless_every_output_is_at_its_cheapest() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let spec = |random: &mut fastrand::Rng| OutputSpec {
                format: *random.choice(Format::ALL).unwrap(),
                quality: if random.bool() { Quality::Auto } else { Quality::Fixed(80) },
                ..OutputSpec::default()
            };
            let specs: Vec<_> = (0..random.usize(1..=9)).map(|_| spec(&mut random)).collect();
            let content = if random.bool() { Content::Photo } else { Content::Graphic };
            let load = |spec| {
                let pixels = 50e6_f64.powf(0.6 + 0.4 * random.f64()) as u64;
                Load { spec, content, frame_pixels: pixels, total_pixels: pixels }
            };
            let loads: Vec<_> = specs.iter().map(load).collect();

            let (efforts, seconds) = choose(&jpeg_of(50_000_000), &loads);

            let outputs = || loads.iter().zip(&efforts);
            let is_cheapest =
                outputs().all(|(load, effort)| load.seconds(*effort) == load.seconds(Effort::Least));
            assert!(seconds <= TARGET_SECONDS || is_cheapest, "{seconds} s at {efforts:?}");
            assert!(outputs().all(|(load, effort)| *effort <= load.effort_when_alone()));
        }
    }

    #[test]
    fn a_thumbnail_keeps_its_effort_beside_large_outputs() {
        let spec = OutputSpec { format: Format::Avif, ..OutputSpec::default() };
        let loads = [4_000_000, 4_000_000, 4_000_000, 4_000_000, 20_000].map(|pixels| Load {
            spec: &spec,
            content: Content::Photo,
            frame_pixels: pixels,
            total_pixels: pixels,
        });
        let (efforts, _) = choose(&jpeg_of(12_000_000), &loads);
        assert_eq!((efforts.contains(&Effort::Reduced), efforts[4]), (true, Effort::Full));
    }
}
