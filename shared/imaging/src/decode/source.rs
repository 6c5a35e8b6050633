//! What the decoder of each input format provides.

use image::{DynamicImage, math::Rect};

use crate::{colour::ColourSpace, failure::Result, header::Header, size::Size};

/// A file in one format, whose header has been read.
pub trait Source {
    fn header(&self) -> Header;

    /// Chooses the size to decode at. `needed_scale` is the largest fraction of the full width and height that any output
    /// needs. A decoder may go down to that, to save time or to stay within `max_pixels`.
    fn reduction_for(&self, _needed_scale: f64, _max_pixels: u64) -> Reduction {
        Reduction {
            scale: 1.0,
            largest_picture: self.header().coded_size,
            working_bytes: 0,
            is_possible: false,
        }
    }

    /// `scale` is 1, or the one that [`Self::reduction_for`] chose.
    fn decode(&self, scale: f64) -> Result<Decoded<'_>>;

    /// Whether the file keeps every pixel exactly.
    fn is_lossless(&self) -> bool {
        true
    }

    /// The file with its compressed picture data as it is, upright and without metadata. `None` if such a file
    /// cannot be made without encoding the picture again.
    fn stripped(&self) -> Option<Vec<u8>> {
        None
    }
}

/// The size at which a file will be decoded.
#[derive(Clone, Copy)]
pub struct Reduction {
    /// A fraction of the header's width and height.
    pub scale: f64,
    /// The largest picture or tile that the decoder will then allocate, which the pixel limit applies to.
    pub largest_picture: Size,
    /// The memory that it needs at any scale.
    pub working_bytes: u64,
    /// Whether this file can be decoded at a reduced size at all.
    pub is_possible: bool,
}

/// A still picture, or the whole canvas of an animation at its start. It has 8 or 16 bits a sample.
pub struct Frame {
    pub pixels: DynamicImage,
    pub duration_ms: u32,
}

/// The whole canvas at a later moment.
pub struct LaterFrame<'a> {
    pub pixels: &'a DynamicImage,
    /// Outside this area, the canvas is as it was in the frame before.
    pub changed: Option<Rect>,
    pub duration_ms: u32,
}

/// Frames that are decoded one at a time, as they are asked for.
pub trait LaterFrames {
    fn advance(&mut self) -> Result<Option<LaterFrame<'_>>>;
}

/// The frames of a format that stores each one whole.
struct WholeFrames<I> {
    frames: I,
    current: Option<Frame>,
}

impl<I: Iterator<Item = Result<Frame>>> LaterFrames for WholeFrames<I> {
    fn advance(&mut self) -> Result<Option<LaterFrame<'_>>> {
        self.current = self.frames.next().transpose()?;
        Ok(self.current.as_ref().map(|Frame { pixels, duration_ms }| {
            let whole = Rect { x: 0, y: 0, width: pixels.width(), height: pixels.height() };
            LaterFrame { pixels, changed: Some(whole), duration_ms: *duration_ms }
        }))
    }
}

pub struct Decoded<'a> {
    pub first_frame: Frame,
    pub later_frames: Box<dyn LaterFrames + 'a>,
    pub colour_space: ColourSpace,
}

impl<'a> Decoded<'a> {
    pub(super) fn still(pixels: DynamicImage, colour_space: ColourSpace) -> Self {
        Self::whole_frames(Frame { pixels, duration_ms: 0 }, std::iter::empty(), colour_space)
    }

    pub(super) fn whole_frames(
        first_frame: Frame,
        later_frames: impl Iterator<Item = Result<Frame>> + 'a,
        colour_space: ColourSpace,
    ) -> Self {
        Self {
            first_frame,
            later_frames: Box::new(WholeFrames { frames: later_frames, current: None }),
            colour_space,
        }
    }
}
