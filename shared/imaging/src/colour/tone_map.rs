//! Tone mapping: fits the brightness of an HDR picture into the range of an ordinary screen.

use image::{DynamicImage, GenericImageView, RgbImage, RgbaImage};
use moxcms::ColorProfile;

use super::srgb::linear_to_srgb;

/// The brightness of white paper in an HDR picture (ITU-R BT.2408). In this file, light is measured in
/// multiples of it.
const WHITE_NITS: f32 = 203.0;
/// Light up to this level is kept as it is. Everything brighter is compressed into the range from here to 1.
const KNEE: f32 = 0.6;
/// The curves are slow to compute, so they are looked up in tables with this many entries.
const TABLE_LENGTH: usize = 1 << 14;

/// The two HDR transfer functions of ITU-R BT.2100: perceptual quantiser and hybrid log-gamma.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HdrTransfer {
    Pq,
    Hlg,
}

impl HdrTransfer {
    /// Reads a transfer code point of ITU-T H.273. `None` if it is not an HDR one.
    pub fn from_code(transfer: u8) -> Option<Self> {
        match transfer {
            16 => Some(Self::Pq),
            18 => Some(Self::Hlg),
            _ => None,
        }
    }

    /// The light, from 0 to 1, that a sample from 0 to 1 stands for.
    fn to_linear(self, sample: f32) -> f32 {
        match self {
            Self::Pq => {
                let root = sample.powf(1.0 / 78.843_75);
                ((root - 0.835_937_5).max(0.0) / (18.851_563 - 18.6875 * root)).powf(1.0 / 0.159_301_76)
            }
            Self::Hlg if sample <= 0.5 => sample * sample / 3.0,
            Self::Hlg => (((sample - 0.559_910_7) / 0.178_832_77).exp() + 0.284_668_92) / 12.0,
        }
    }

    fn peak_light(self) -> f32 {
        match self {
            Self::Pq => 10_000.0 / WHITE_NITS,
            Self::Hlg => 1_000.0 / WHITE_NITS,
        }
    }
}

pub struct ToneMap {
    hdr_transfer: HdrTransfer,
    linear_table: Vec<f32>,
    to_srgb_primaries: [[f32; 3]; 3],
    srgb_table: Vec<u8>,
}

impl ToneMap {
    pub fn new(hdr_transfer: HdrTransfer, primaries: &ColorProfile) -> Self {
        let steps = || (0..TABLE_LENGTH).map(|step| step as f32 / (TABLE_LENGTH - 1) as f32);
        Self {
            hdr_transfer,
            linear_table: steps().map(|sample| hdr_transfer.to_linear(sample)).collect(),
            to_srgb_primaries: primaries.transform_matrix(&ColorProfile::new_srgb()).to_f32().v,
            srgb_table: steps().map(linear_to_srgb).collect(),
        }
    }

    pub fn apply(&self, pixels: &DynamicImage) -> DynamicImage {
        let (width, height) = pixels.dimensions();
        let rgb = |deep: &image::ImageBuffer<image::Rgb<u16>, Vec<u16>>| {
            RgbImage::from_fn(width, height, |x, y| self.map_pixel(deep[(x, y)].0).into()).into()
        };
        let rgba = |deep: &image::ImageBuffer<image::Rgba<u16>, Vec<u16>>| {
            RgbaImage::from_fn(width, height, |x, y| {
                let [red, green, blue, alpha] = deep[(x, y)].0;
                let [red, green, blue] = self.map_pixel([red, green, blue]);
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

    fn map_pixel(&self, samples: [u16; 3]) -> [u8; 3] {
        let light = samples.map(|sample| self.linear_table[(usize::from(sample) * TABLE_LENGTH) >> 16]);
        let dot = |weights: [f32; 3]| weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2];
        // HLG stores the light of the scene, and expects the display to apply a gamma of 1.2 to its
        // luminance.
        let display_gain =
            if self.hdr_transfer == HdrTransfer::Hlg { dot([0.2627, 0.6780, 0.0593]).powf(0.2) } else { 1.0 };
        let linear = self
            .to_srgb_primaries
            .map(|row| dot(row).max(0.0) * display_gain * self.hdr_transfer.peak_light());
        // All three channels get the same gain, so that a highlight keeps its hue.
        let brightest = linear[0].max(linear[1]).max(linear[2]);
        let gain = if brightest > KNEE { self.roll_off(brightest) / brightest } else { 1.0 };
        linear.map(|light| {
            self.srgb_table[((light * gain).min(1.0) * (TABLE_LENGTH - 1) as f32 + 0.5) as usize]
        })
    }

    /// Compresses light above [`KNEE`] by Reinhard's curve. The curve starts with a slope of 1, so that the
    /// join is not visible, and reaches 1 at the brightest light that the file can hold.
    fn roll_off(&self, light: f32) -> f32 {
        let [excess, peak_excess] =
            [light, self.hdr_transfer.peak_light()].map(|light| (light - KNEE) / (1.0 - KNEE));
        KNEE + (1.0 - KNEE) * excess * (1.0 + excess / (peak_excess * peak_excess)) / (1.0 + excess)
    }
}
