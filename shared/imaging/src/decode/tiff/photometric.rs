//! A page's colour model, which TIFF calls its photometric interpretation.

use super::errors::unreadable;
use crate::{
    container::tiff::{Directory, compression, tag},
    failure::Result,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Photometric {
    WhiteIsZero,
    BlackIsZero,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
    Lab,
}

impl Photometric {
    pub fn of(directory: &Directory, samples: usize, bits: u32) -> Result<Self> {
        let is_jpeg =
            matches!(directory.number(tag::COMPRESSION), Some(compression::JPEG | compression::OLD_JPEG));
        let photometric = match directory.number(tag::PHOTOMETRIC) {
            Some(0) => Self::WhiteIsZero,
            None if bits == 1 => Self::WhiteIsZero,
            Some(1) => Self::BlackIsZero,
            None | Some(6) if samples < 3 => Self::BlackIsZero,
            None | Some(2) => Self::Rgb,
            Some(3) if bits <= 8 => Self::Palette,
            Some(5) => Self::Cmyk,
            // The JPEG decoder converts YCbCr to RGB itself.
            Some(6) if is_jpeg => Self::Rgb,
            Some(6) if directory.numbers(tag::CHROMA_SUBSAMPLING).eq([1, 1]) => Self::YCbCr,
            Some(8) => Self::Lab,
            Some(other) => {
                return Err(unreadable(format!("its colour model, number {other}, is not supported")));
            }
        };
        if samples < photometric.channels() {
            Err(unreadable("it has too few channels"))
        } else {
            Ok(photometric)
        }
    }

    pub fn channels(self) -> usize {
        match self {
            Self::WhiteIsZero | Self::BlackIsZero | Self::Palette => 1,
            Self::Rgb | Self::YCbCr | Self::Lab => 3,
            Self::Cmyk => 4,
        }
    }
}
