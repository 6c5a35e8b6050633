//! Works out a picture's colour space from its ICC profile or its code points.

use std::borrow::Cow;

use image::DynamicImage;
use moxcms::{
    CicpColorPrimaries, CicpProfile, ColorProfile, DataColorSpace, MatrixCoefficients,
    TransferCharacteristics,
};

use super::{
    icc,
    tone_map::{Signal, ToneMap},
};

pub enum ColourSpace {
    /// Also what an untagged file, or one with a broken profile, is taken to be.
    Srgb,
    Profile(Box<ColorProfile>),
    Hdr(ToneMap),
}

impl ColourSpace {
    pub fn from_icc(icc: Option<&[u8]>) -> Self {
        let Some(profile) = icc.and_then(|icc| ColorProfile::new_from_slice(icc).ok()) else {
            return Self::Srgb;
        };
        match (profile.color_space, profile.cicp) {
            (DataColorSpace::Rgb, Some(cicp))
                if Signal::from_code(cicp.transfer_characteristics as u8).is_some() =>
            {
                Self::from_cicp(cicp.color_primaries as u8, cicp.transfer_characteristics as u8)
            }
            (DataColorSpace::Rgb | DataColorSpace::Gray, _) if icc::changes_colours(&profile) => {
                Self::Profile(profile.into())
            }
            _ => Self::Srgb,
        }
    }

    /// HEIC and AVIF may have both. Then the profile decides, unless the code points say HDR.
    pub fn from_either(icc: Option<&[u8]>, code_points: Option<(u8, u8)>) -> Self {
        match code_points {
            Some((primaries, transfer)) if icc.is_none() || Signal::from_code(transfer).is_some() => {
                Self::from_cicp(primaries, transfer)
            }
            _ => Self::from_icc(icc),
        }
    }

    /// From the code points of ITU-T H.273, as in HEIF's `nclx` and PNG's `cICP`.
    pub fn from_cicp(primaries: u8, transfer: u8) -> Self {
        // Phones label sRGB photos with the primaries (5, 6) and curves of the video standards.
        let primaries = match CicpColorPrimaries::try_from(primaries) {
            Ok(known) if matches!(primaries, 4 | 7..=12 | 22) => known,
            _ => CicpColorPrimaries::Bt709,
        };
        let curve = match TransferCharacteristics::try_from(transfer) {
            Ok(known) if matches!(transfer, 4 | 5 | 8..=10 | 17) => known,
            _ => TransferCharacteristics::Srgb,
        };
        let profile = ColorProfile::new_from_cicp(CicpProfile {
            color_primaries: primaries,
            transfer_characteristics: curve,
            matrix_coefficients: MatrixCoefficients::Identity,
            full_range: true,
        });
        match Signal::from_code(transfer) {
            Some(signal) => Self::Hdr(ToneMap::new(signal, &profile)),
            None if (primaries, curve) == (CicpColorPrimaries::Bt709, TransferCharacteristics::Srgb) => {
                Self::Srgb
            }
            None => Self::Profile(profile.into()),
        }
    }

    /// Gives 8-bit RGB, or RGBA if `pixels` has alpha.
    pub fn to_srgb<'a>(&self, pixels: Cow<'a, DynamicImage>) -> Cow<'a, DynamicImage> {
        let converted = match self {
            Self::Srgb => None,
            Self::Profile(profile) => icc::convert(&pixels, profile),
            Self::Hdr(tone_map) => Some(tone_map.apply(&pixels)),
        };
        match (converted, &*pixels) {
            (Some(converted), _) => Cow::Owned(converted),
            (None, DynamicImage::ImageRgb8(_) | DynamicImage::ImageRgba8(_)) => pixels,
            (None, other) if other.has_alpha() => Cow::Owned(other.to_rgba8().into()),
            (None, other) => Cow::Owned(other.to_rgb8().into()),
        }
    }
}
