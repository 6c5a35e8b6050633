//! Brings PQ and HLG pictures (ITU-R BT.2100) into the range of an ordinary screen.

use image::{DynamicImage, GenericImageView, RgbImage, RgbaImage};
use moxcms::ColorProfile;

use super::srgb::srgb_curve;

/// The brightness of white paper in an HDR picture (ITU-R BT.2408). Light below is measured in this unit.
const WHITE_NITS: f32 = 203.0;
/// Light up to here is kept as it is; all that is brighter shares the rest of the range.
const KNEE: f32 = 0.6;
/// Steps in the tables that stand in for the curves.
const STEPS: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Pq,
    Hlg,
}

impl Signal {
    /// From a transfer code point of ITU-T H.273.
    pub fn from_code(transfer: u8) -> Option<Self> {
        match transfer {
            16 => Some(Self::Pq),
            18 => Some(Self::Hlg),
            _ => None,
        }
    }

    /// The light, from 0 to 1, that a sample from 0 to 1 stands for.
    fn light(self, sample: f32) -> f32 {
        match self {
            Self::Pq => {
                let root = sample.powf(1.0 / 78.843_75);
                ((root - 0.835_937_5).max(0.0) / (18.851_563 - 18.6875 * root)).powf(1.0 / 0.159_301_76)
            }
            Self::Hlg if sample <= 0.5 => sample * sample / 3.0,
            Self::Hlg => (((sample - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0,
        }
    }

    fn peak(self) -> f32 {
        match self {
            Self::Pq => 10_000.0 / WHITE_NITS,
            Self::Hlg => 1_000.0 / WHITE_NITS,
        }
    }
}

pub struct ToneMap {
    signal: Signal,
    light: Vec<f32>,
    to_srgb_primaries: [[f32; 3]; 3],
    srgb_curve: Vec<u8>,
}

impl ToneMap {
    pub fn new(signal: Signal, primaries: &ColorProfile) -> Self {
        let steps = || (0..STEPS).map(|step| step as f32 / (STEPS - 1) as f32);
        Self {
            signal,
            light: steps().map(|sample| signal.light(sample)).collect(),
            to_srgb_primaries: primaries.transform_matrix(&ColorProfile::new_srgb()).to_f32().v,
            srgb_curve: steps().map(srgb_curve).collect(),
        }
    }

    pub fn apply(&self, pixels: &DynamicImage) -> DynamicImage {
        let (width, height) = pixels.dimensions();
        let rgb = |deep: &image::ImageBuffer<image::Rgb<u16>, Vec<u16>>| {
            RgbImage::from_fn(width, height, |x, y| self.map(deep[(x, y)].0).into()).into()
        };
        let rgba = |deep: &image::ImageBuffer<image::Rgba<u16>, Vec<u16>>| {
            RgbaImage::from_fn(width, height, |x, y| {
                let [red, green, blue, alpha] = deep[(x, y)].0;
                let [red, green, blue] = self.map([red, green, blue]);
                [red, green, blue, (alpha >> 8) as u8].into()
            })
            .into()
        };
        match pixels {
            DynamicImage::ImageRgb16(deep) => rgb(deep),
            DynamicImage::ImageRgba16(deep) => rgba(deep),
            other if other.has_alpha() => rgba(&other.to_rgba16()),
            other => rgb(&other.to_rgb16()),
        }
    }

    fn map(&self, samples: [u16; 3]) -> [u8; 3] {
        let light = samples.map(|sample| self.light[(usize::from(sample) * STEPS) >> 16]);
        let dot = |weights: [f32; 3]| weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2];
        // HLG records the scene; a display darkens it by a gamma of 1.2 on its luminance.
        let display = if self.signal == Signal::Hlg { dot([0.2627, 0.6780, 0.0593]).powf(0.2) } else { 1.0 };
        let linear = self.to_srgb_primaries.map(|row| dot(row).max(0.0) * display * self.signal.peak());
        // One gain for all three channels keeps the hue of a highlight.
        let brightest = linear[0].max(linear[1]).max(linear[2]);
        let gain = if brightest > KNEE { self.roll_off(brightest) / brightest } else { 1.0 };
        linear.map(|light| self.srgb_curve[((light * gain).min(1.0) * (STEPS - 1) as f32 + 0.5) as usize])
    }

    /// Reinhard's curve, which leaves the knee at the same slope and reaches 1 at the signal's peak.
    fn roll_off(&self, light: f32) -> f32 {
        let [excess, most] = [light, self.signal.peak()].map(|light| (light - KNEE) / (1.0 - KNEE));
        KNEE + (1.0 - KNEE) * excess * (1.0 + excess / (most * most)) / (1.0 + excess)
    }
}
