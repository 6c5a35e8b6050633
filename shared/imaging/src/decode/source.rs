//! What the decoder of each input format provides.

use image::{DynamicImage, math::Rect};

use crate::{
    colour::ColourSpace,
    failure::Result,
    header::Header,
    window::{Need, Window},
};

/// A file in one format, whose header has been read.
pub trait Source {
    fn header(&self) -> Header;

    /// How many pages or separate pictures the file holds. Thumbnails, gain maps and depth maps are not counted.
    fn pages(&self) -> usize {
        1
    }

    /// A decoder may give less than the whole picture at its full size, to save time or to stay within `max_pixels`.
    fn window_for(&self, _need: Need, _max_pixels: u64) -> Window {
        Window::whole(&self.header())
    }

    /// `window` is the whole, or the one that [`Self::window_for`] chose.
    fn decode(&self, window: Window) -> Result<Decoded<'_>>;

    /// Whether the file keeps every pixel exactly.
    fn is_lossless(&self) -> bool {
        true
    }

    /// A file with just the same pixels, upright and in sRGB, with only the data that a decoder reads to show them.
    /// `None` if such a file cannot be made without encoding the picture again.
    ///
    /// It takes as long as a few decodings, so it may give up at once if the result would be well over `max_bytes`.
    fn own_data(&self, _max_bytes: usize) -> Option<Vec<u8>> {
        None
    }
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
