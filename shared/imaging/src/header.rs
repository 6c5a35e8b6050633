//! What is known about an input before any of its pixels are decoded.

use imgpress_model::output::Format;

use crate::{orientation::Orientation, size::Size};

#[derive(Debug, Clone, Copy)]
pub struct Header {
    /// As stored, before `orientation`.
    pub size: Size,
    /// What the decoder must allocate: more than `size` if the file crops its picture.
    pub coded_size: Size,
    pub orientation: Orientation,
    pub animation: Option<Animation>,
}

impl Header {
    pub fn still(size: Size, orientation: Orientation) -> Self {
        Self { size, coded_size: size, orientation, animation: None }
    }

    /// Notes a tile, frame or layer that is decoded whole, so that the limits see the largest.
    pub fn needing(self, part: Size) -> Self {
        if part.pixels() > self.coded_size.pixels() { Self { coded_size: part, ..self } } else { self }
    }

    pub fn with_frames(self, frames: u32, plays: u32) -> Self {
        let plays = plays.try_into().unwrap_or(u16::MAX);
        Self { animation: (frames > 1).then_some(Animation { frames, plays }), ..self }
    }

    /// The animation that an output in `format` keeps. Only WebP keeps one; the other formats take the first frame.
    pub fn animation_kept_in(&self, format: Format) -> Option<Animation> {
        self.animation.filter(|_| format == Format::Webp)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Animation {
    pub frames: u32,
    /// Zero is for ever.
    pub plays: u16,
}
