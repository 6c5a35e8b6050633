//! Which part of a picture is decoded, and at what size.

use image::math::Rect;

use crate::{header::Header, size::Size};

/// What the outputs need of a picture.
#[derive(Clone, Copy)]
pub struct Need {
    /// In pixels as they are stored.
    pub area: Rect,
    /// The largest fraction of its width and height that any output has.
    pub scale: f64,
}

/// What a decoder will give, which is at least what is needed.
#[derive(Clone, Copy)]
pub struct Window {
    /// In pixels as they are stored. Its corner falls on a whole pixel of the decoded picture.
    pub area: Rect,
    /// The decoded picture's size, as a fraction of the area's.
    pub scale: f64,
    /// The largest picture or tile that the decoder will allocate, which the pixel limit applies to.
    pub largest_picture: Size,
    /// The memory that it needs for any window.
    pub working_bytes: u64,
    /// Whether this file can be decoded in part or at a reduced size at all.
    pub is_adjustable: bool,
}

impl Window {
    pub fn whole(header: &Header) -> Self {
        Self {
            area: header.size.at(0, 0),
            scale: 1.0,
            largest_picture: header.coded_size,
            working_bytes: 0,
            is_adjustable: false,
        }
    }
}

impl Need {
    /// The area, grown up and to the left until its corner lies on a grid of this pitch.
    pub fn aligned_area(self, pitch: u32) -> Rect {
        let Rect { x, y, width, height } = self.area;
        Rect { x: x - x % pitch, y: y - y % pitch, width: width + x % pitch, height: height + y % pitch }
    }
}
