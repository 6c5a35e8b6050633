//! How HEIC and AVIF crop, turn and mirror the stored picture. Their EXIF orientation only repeats this.

use image::{DynamicImage, math::Rect};

use crate::{container::heif::Heif, header::Header, orientation::Orientation, size::Size};

#[derive(Clone, Copy)]
pub struct Presentation {
    stored: Size,
    /// Of the stored pixels, before they are turned.
    crop: Rect,
    orientation: Orientation,
}

impl Presentation {
    pub fn new(heif: Option<&Heif>, stored: Size) -> Self {
        let crop = Rect { x: 0, y: 0, width: stored.width, height: stored.height };
        let mut shown = Self { stored, crop, orientation: Orientation::UPRIGHT };
        for property in heif.into_iter().flat_map(|heif| heif.properties(heif.primary)) {
            match (&property.name, property.data) {
                (b"irot", &[turns, ..]) => {
                    shown.orientation = shown.orientation.then(Orientation::from_rotation(turns))
                }
                (b"imir", &[axis, ..]) => {
                    shown.orientation = shown.orientation.then(Orientation::from_mirror(axis))
                }
                (b"clap", aperture) => shown.crop = shown.cropped(aperture).unwrap_or(shown.crop),
                _ => {}
            }
        }
        shown
    }

    pub fn header(&self) -> Header {
        let size = Size::new(self.crop.width, self.crop.height);
        Header { coded_size: self.stored, ..Header::still(size, self.orientation) }
    }

    pub fn crop(&self, pixels: DynamicImage) -> DynamicImage {
        let Rect { x, y, width, height } = self.crop;
        if Size::of(&pixels) == Size::new(width, height) {
            pixels
        } else {
            pixels.crop_imm(x, y, width, height)
        }
    }

    /// An aperture is four fractions: a size, and an offset from the centre of the picture as turned so far.
    /// `None` if it does not fit, and then viewers show the whole.
    fn cropped(&self, aperture: &[u8]) -> Option<Rect> {
        let fractions: &[[[u8; 4]; 2]; 4] = aperture.as_chunks().0.as_chunks().0.first_chunk()?;
        let [width, height, right, down] = fractions.map(|[above, below]| {
            f64::from(i32::from_be_bytes(above)) / f64::from(u32::from_be_bytes(below))
        });
        let Orientation { transpose, flip_x, flip_y } = self.orientation;
        let across = (width, if flip_x { -right } else { right });
        let along = (height, if flip_y { -down } else { down });
        let (across, along) = if transpose { (along, across) } else { (across, along) };
        let span = |(length, offset): (f64, f64), whole: u32| {
            let (length, whole) = (length.round(), f64::from(whole));
            let start = ((whole - length) / 2.0 + offset).floor();
            (length >= 1.0 && start >= 0.0 && start + length <= whole)
                .then_some((start as u32, length as u32))
        };
        let ((x, width), (y, height)) = (span(across, self.crop.width)?, span(along, self.crop.height)?);
        Some(Rect { x: self.crop.x + x, y: self.crop.y + y, width, height })
    }
}
