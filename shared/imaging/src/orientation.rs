//! The eight ways in which a picture may be stored rotated or mirrored.

use image::math::Rect;
use imgpress_model::edits::Rotation;

use crate::{
    container::tiff::{Directory, tag},
    size::Size,
};

/// What must be done to the stored pixels to show them upright. The transposition, which exchanges rows and
/// columns, is done first, and then the flips.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Orientation {
    pub transpose: bool,
    pub flip_x: bool,
    pub flip_y: bool,
}

impl Orientation {
    pub const UPRIGHT: Self = Self { transpose: false, flip_x: false, flip_y: false };

    /// Reads the value of the orientation tag of TIFF and EXIF. A value outside 1 to 8 means upright, as it
    /// does in browsers.
    pub fn from_tag(value: u32) -> Self {
        Self {
            transpose: matches!(value, 5..=8),
            flip_x: matches!(value, 2 | 3 | 6 | 7),
            flip_y: matches!(value, 3 | 4 | 7 | 8),
        }
    }

    pub fn from_exif(exif: Option<&[u8]>) -> Self {
        let value = exif.and_then(|exif| Directory::of_exif(exif)?.number(tag::ORIENTATION));
        value.map_or(Self::UPRIGHT, Self::from_tag)
    }

    /// Reads HEIF's `irot` property, which counts anticlockwise quarter turns.
    pub fn from_rotation(quarter_turns: u8) -> Self {
        Self::from_tag([1, 8, 3, 6][usize::from(quarter_turns & 3)])
    }

    /// Reads HEIF's `imir` property: 0 exchanges top and bottom, and 1 exchanges left and right.
    pub fn from_mirror(axis: u8) -> Self {
        Self::from_tag([4, 2][usize::from(axis & 1)])
    }

    /// The one orientation that has the effect of applying `self` and then `next`.
    pub fn then(self, next: Self) -> Self {
        let (flip_x, flip_y) =
            if next.transpose { (self.flip_y, self.flip_x) } else { (self.flip_x, self.flip_y) };
        Self {
            transpose: self.transpose ^ next.transpose,
            flip_x: flip_x ^ next.flip_x,
            flip_y: flip_y ^ next.flip_y,
        }
    }

    /// The orientation that undoes this one.
    pub fn inverse(self) -> Self {
        if self.transpose { Self { flip_x: self.flip_y, flip_y: self.flip_x, ..self } } else { self }
    }

    /// The size of a picture of `size` after this orientation has been applied to it.
    pub fn turn(self, size: Size) -> Size {
        if self.transpose { Size::new(size.height, size.width) } else { size }
    }

    /// Where `area` of a picture of `size` lies after this orientation has been applied to the picture.
    pub fn turn_area(self, area: Rect, size: Size) -> Rect {
        let (x, y) = if self.transpose { (area.y, area.x) } else { (area.x, area.y) };
        let (Size { width, height }, whole) =
            (self.turn(Size::new(area.width, area.height)), self.turn(size));
        Rect {
            x: if self.flip_x { whole.width - x - width } else { x },
            y: if self.flip_y { whole.height - y - height } else { y },
            width,
            height,
        }
    }
}

impl From<Rotation> for Orientation {
    fn from(clockwise: Rotation) -> Self {
        Self::from_rotation(clockwise.quarter_turns()).inverse()
    }
}
