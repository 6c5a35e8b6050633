//! What the decoder of each input format provides.

use std::iter;

use image::DynamicImage;

use crate::{
    colour::ColourSpace,
    failure::{self, Result},
    header::Header,
};

/// A file in one format, whose header has been read.
pub trait Source {
    fn header(&self) -> Header;

    /// `needed_scale` is the largest fraction of the full width and height that any output needs. A decoder may
    /// save time by decoding at a reduced size, as long as that is no smaller.
    fn decode(&self, needed_scale: f64) -> Result<Decoded<'_>>;

    /// The file with its compressed picture data as it is, upright and without metadata. `None` if such a file
    /// cannot be made without encoding the picture again.
    fn stripped(&self) -> Option<Vec<u8>> {
        None
    }
}

/// A still picture, or the whole canvas of an animation at one moment. It has 8 or 16 bits a sample.
pub struct Frame {
    pub pixels: DynamicImage,
    pub duration_ms: u32,
}

/// Frames that are decoded one at a time, as they are asked for.
pub type Frames<'a> = Box<dyn Iterator<Item = Result<Frame>> + 'a>;

pub struct Decoded<'a> {
    pub first_frame: Frame,
    pub later_frames: Frames<'a>,
    pub colour_space: ColourSpace,
    /// The frames' size as a fraction of the header's. It is below 1 if the decoder reduced the picture.
    pub scale: f64,
}

impl<'a> Decoded<'a> {
    pub(super) fn still(pixels: DynamicImage, colour_space: ColourSpace) -> Self {
        let first_frame = Frame { pixels, duration_ms: 0 };
        Self { first_frame, later_frames: Box::new(iter::empty()), colour_space, scale: 1.0 }
    }

    pub(super) fn animated(
        format_name: &str,
        mut frames: impl Iterator<Item = Result<Frame>> + 'a,
        colour_space: ColourSpace,
    ) -> Result<Self> {
        let first_frame = frames.next().ok_or_else(|| failure::truncated(format_name))??;
        Ok(Self { first_frame, later_frames: Box::new(frames), colour_space, scale: 1.0 })
    }
}
