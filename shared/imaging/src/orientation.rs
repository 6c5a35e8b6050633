//! The eight ways in which a picture may be stored rotated or mirrored.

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
        // Only JPEG should have this prefix, but converters copy it into PNG and WebP files too.
        let tiff = exif.map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(exif));
        let value = tiff.and_then(|tiff| Directory::chain(tiff).next()?.number(tag::ORIENTATION));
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

    /// The size of a picture of `size` after this orientation has been applied to it.
    pub fn turn(self, size: Size) -> Size {
        if self.transpose { Size::new(size.height, size.width) } else { size }
    }
}
