//! Works out a picture's colour space from its ICC profile, its CICP code points, or what else its file says.
//!
//! Code points are the numbers that ITU-T H.273 gives to standard sets of primaries and to transfer
//! functions.

use std::borrow::Cow;

use image::DynamicImage;
use moxcms::{
    Chromaticity, CicpColorPrimaries, CicpProfile, ColorPrimaries, ColorProfile, DataColorSpace,
    MatrixCoefficients, TransferCharacteristics, curve_from_gamma,
};

use super::{
    icc,
    tone_map::{HdrTransfer, ToneMap},
};
use crate::container::tiff::{Directory, tag};

pub enum ColourSpace {
    /// A file that declares no colour space, or has a broken profile, is treated as sRGB too.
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
                if HdrTransfer::from_code(cicp.transfer_characteristics as u8).is_some() =>
            {
                Self::from_cicp(cicp.color_primaries as u8, cicp.transfer_characteristics as u8)
            }
            (DataColorSpace::Rgb | DataColorSpace::Gray, _) if icc::changes_colours(&profile) => {
                Self::Profile(profile.into())
            }
            _ => Self::Srgb,
        }
    }

    /// A camera that is set to Adobe RGB embeds no profile, and says so only in EXIF.
    pub fn from_icc_or_exif(icc: Option<&[u8]>, exif: Option<Directory>) -> Self {
        const ADOBE_RGB: u32 = 2;
        const UNCALIBRATED: u32 = 0xFFFF;
        let is_adobe_rgb = || {
            let details = exif?.child(tag::EXIF_DIRECTORY)?;
            let index = || details.child(tag::INTEROPERABILITY_DIRECTORY)?.text(tag::INTEROPERABILITY_INDEX);
            let space = details.number(tag::COLOUR_SPACE)?;
            Some(space == ADOBE_RGB || space == UNCALIBRATED && index()? == b"R03")
        };
        if icc.is_none() && is_adobe_rgb() == Some(true) {
            Self::Profile(ColorProfile::new_adobe_rgb().into())
        } else {
            Self::from_icc(icc)
        }
    }

    /// From the values of PNG's `gAMA` and `cHRM` chunks, by Chromium's rules. `chromaticities` holds the x and y of
    /// white, red, green and blue.
    pub fn from_gamma(gamma: f32, chromaticities: Option<[[f32; 2]; 4]>) -> Self {
        // Most programs write a gamma of 1/2.2 to mean sRGB.
        let means_srgb = chromaticities.is_none() && (gamma * 2.2 - 1.0).abs() <= 0.05;
        let is_possible =
            gamma >= 0.01 && chromaticities.is_none_or(|points| points.iter().all(|[_, y]| *y > 0.0));
        if means_srgb || !is_possible {
            return Self::Srgb;
        }
        let mut profile = ColorProfile::new_srgb();
        if let Some([white, red, green, blue]) =
            chromaticities.map(|points| points.map(|[x, y]| Chromaticity { x, y }))
        {
            profile.update_rgb_colorimetry(white.to_xyyb(), ColorPrimaries { red, green, blue });
        }
        [profile.red_trc, profile.green_trc, profile.blue_trc] =
            [(); 3].map(|()| Some(curve_from_gamma(1.0 / gamma)));
        if icc::changes_colours(&profile) { Self::Profile(profile.into()) } else { Self::Srgb }
    }

    /// A HEIC or AVIF file may have both a profile and code points. The profile is then used, unless the code
    /// points say that the picture is HDR.
    pub fn from_icc_or_cicp(icc: Option<&[u8]>, code_points: Option<(u8, u8)>) -> Self {
        match code_points {
            Some((primaries, transfer)) if icc.is_none() || HdrTransfer::from_code(transfer).is_some() => {
                Self::from_cicp(primaries, transfer)
            }
            _ => Self::from_icc(icc),
        }
    }

    /// HEIF stores these two code points in its `nclx` property, and PNG in its `cICP` chunk.
    pub fn from_cicp(primaries: u8, transfer: u8) -> Self {
        // Phones label their sRGB photos with the primaries (5 and 6) and transfer functions of the video
        // standards. Those are left out of the two lists below, so that they are treated as sRGB.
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
        match HdrTransfer::from_code(transfer) {
            Some(hdr_transfer) => Self::Hdr(ToneMap::new(hdr_transfer, &profile)),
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
