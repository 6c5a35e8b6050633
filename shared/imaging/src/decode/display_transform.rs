//! How a HEIC or AVIF file asks for its stored picture to be cropped, rotated, mirrored and stretched.
//!
//! This is read from the container. An EXIF orientation in the same file only repeats it, and is ignored.

use image::{DynamicImage, math::Rect};

use crate::{
    container::heif::Heif, header::Header, orientation::Orientation, pixel_aspect::PixelAspect, size::Size,
};

#[derive(Clone, Copy)]
pub struct DisplayTransform {
    stored: Size,
    /// The crop is measured on the stored pixels, before `orientation` is applied.
    pub crop: Rect,
    orientation: Orientation,
    pixel_aspect: PixelAspect,
}

impl DisplayTransform {
    pub fn new(heif: Option<&Heif>, stored: Size) -> Self {
        let crop = Rect { x: 0, y: 0, width: stored.width, height: stored.height };
        let mut transform =
            Self { stored, crop, orientation: Orientation::UPRIGHT, pixel_aspect: PixelAspect::SQUARE };
        for property in heif.into_iter().flat_map(|heif| heif.properties(heif.primary)) {
            match (&property.name, property.data) {
                (b"irot", &[turns, ..]) => {
                    transform.orientation = transform.orientation.then(Orientation::from_rotation(turns))
                }
                (b"imir", &[axis, ..]) => {
                    transform.orientation = transform.orientation.then(Orientation::from_mirror(axis))
                }
                (b"clap", aperture) => {
                    transform.crop = transform.crop_for_aperture(aperture).unwrap_or(transform.crop)
                }
                (b"pasp", spacing) => {
                    if let [width, height] = spacing.as_chunks().0 {
                        let [width, height] = [*width, *height].map(u32::from_be_bytes).map(f64::from);
                        transform.pixel_aspect = PixelAspect::from_resolution(1.0 / width, 1.0 / height);
                    }
                }
                _ => {}
            }
        }
        transform
    }

    pub fn header(&self) -> Header {
        let size = Size::new(self.crop.width, self.crop.height);
        Header {
            coded_size: self.stored,
            pixel_aspect: self.pixel_aspect,
            ..Header::still(size, self.orientation)
        }
    }

    pub fn has_crop(&self) -> bool {
        Size::from(self.crop) != self.stored
    }

    pub fn crop(&self, pixels: DynamicImage) -> DynamicImage {
        let Rect { x, y, width, height } = self.crop;
        if Size::of(&pixels) == Size::new(width, height) {
            pixels
        } else {
            pixels.crop_imm(x, y, width, height)
        }
    }

    /// Reads a `clap` ("clean aperture") property. It holds four fractions: the width and height of the crop,
    /// and the offset of its centre from the centre of the picture. They apply to the picture after any
    /// rotation and mirroring listed before them, so they are converted back to stored pixels here.
    ///
    /// `None` if the crop does not lie inside the picture, in which case viewers ignore it.
    fn crop_for_aperture(&self, aperture: &[u8]) -> Option<Rect> {
        let fractions: &[[[u8; 4]; 2]; 4] = aperture.as_chunks().0.as_chunks().0.first_chunk()?;
        let [width, height, right, down] = fractions.map(|[numerator, denominator]| {
            f64::from(i32::from_be_bytes(numerator)) / f64::from(u32::from_be_bytes(denominator))
        });
        let Orientation { transpose, flip_x, flip_y } = self.orientation;
        let horizontal = (width, if flip_x { -right } else { right });
        let vertical = (height, if flip_y { -down } else { down });
        let (horizontal, vertical) = if transpose { (vertical, horizontal) } else { (horizontal, vertical) };
        let span = |(length, offset): (f64, f64), whole: u32| {
            let (length, whole) = (length.round(), f64::from(whole));
            let start = ((whole - length) / 2.0 + offset).floor();
            (length >= 1.0 && start >= 0.0 && start + length <= whole)
                .then_some((start as u32, length as u32))
        };
        let ((x, width), (y, height)) =
            (span(horizontal, self.crop.width)?, span(vertical, self.crop.height)?);
        Some(Rect { x: self.crop.x + x, y: self.crop.y + y, width, height })
    }
}
