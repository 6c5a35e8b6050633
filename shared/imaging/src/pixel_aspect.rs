//! The shape of a pixel, which is not square in a fax or in a frame of some video formats.

use crate::size::Size;

/// Past this ratio the numbers are a mistake, such as a resolution of 72 × 1.
const MAX_RATIO: f64 = 4.0;
/// Within this ratio the difference comes from rounding.
const MIN_RATIO: f64 = 1.01;

/// A pixel's width divided by its height.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PixelAspect(f64);

impl PixelAspect {
    pub const SQUARE: Self = Self(1.0);

    /// From the numbers of pixels in any one length, across and down.
    pub fn from_resolution(across: f64, down: f64) -> Self {
        let aspect = Self(down / across);
        if (MIN_RATIO..=MAX_RATIO).contains(&aspect.stretch()) { aspect } else { Self::SQUARE }
    }

    /// For JPEG, PNG and BMP. Browsers ignore their resolution, so wrong ones go unnoticed, and only a fax's is believed.
    pub fn from_fax_resolution(dots_per_inch_across: f64, dots_per_inch_down: f64) -> Self {
        let is_near = |resolution: f64, standard: f64| (resolution / standard - 1.0).abs() <= 0.03;
        let is_fax = is_near(dots_per_inch_across, 204.0)
            && [98.0, 196.0, 391.0].into_iter().any(|standard| is_near(dots_per_inch_down, standard));
        if is_fax { Self::from_resolution(dots_per_inch_across, dots_per_inch_down) } else { Self::SQUARE }
    }

    /// Like [`Self::from_fax_resolution`], in the unit that PNG and BMP use.
    pub fn from_fax_pixels_per_metre(across: f64, down: f64) -> Self {
        const METRES_PER_INCH: f64 = 0.0254;
        Self::from_fax_resolution(across * METRES_PER_INCH, down * METRES_PER_INCH)
    }

    /// How many times as long one side of the picture becomes in square pixels.
    pub fn stretch(self) -> f64 {
        self.0.max(1.0 / self.0)
    }

    /// One side is lengthened, since shortening the other would lose detail.
    pub fn in_square_pixels(self, stored: Size) -> Size {
        let stretched = |side: u32, factor: f64| (f64::from(side) * factor.max(1.0)).round() as u32;
        Size::new(stretched(stored.width, self.0), stretched(stored.height, 1.0 / self.0))
    }
}
