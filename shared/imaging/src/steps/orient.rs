//! Rotates and mirrors a picture so that it is upright.

use std::borrow::Cow;

use image::{DynamicImage, ImageBuffer, Pixel};

use crate::orientation::Orientation;

/// `picture` must be 8-bit RGB or RGBA.
pub fn apply(picture: Cow<'_, DynamicImage>, orientation: Orientation) -> Cow<'_, DynamicImage> {
    if orientation == Orientation::UPRIGHT {
        return picture;
    }
    Cow::Owned(match &*picture {
        DynamicImage::ImageRgb8(rgb) => orient_pixels::<_, 3>(rgb, orientation).into(),
        other => orient_pixels::<_, 4>(&other.to_rgba8(), orientation).into(),
    })
}

/// Copies one small tile at a time. The `image` crate's rotation is slower because it walks down whole
/// columns, and so misses the CPU's cache at every pixel.
fn orient_pixels<P: Pixel<Subpixel = u8>, const CHANNELS: usize>(
    stored: &ImageBuffer<P, Vec<u8>>,
    orientation: Orientation,
) -> ImageBuffer<P, Vec<u8>> {
    const TILE: usize = 64;
    let size = orientation.turn(stored.dimensions().into());
    let (width, height, stored_width) = (size.width as usize, size.height as usize, stored.width() as usize);
    let (x_step, y_step) = if orientation.transpose { (stored_width, 1) } else { (1, stored_width) };
    let mut upright = ImageBuffer::new(size.width, size.height);
    let (from, _) = stored.as_raw().as_chunks::<CHANNELS>();
    let (to, _) = <[u8]>::as_chunks_mut::<CHANNELS>(&mut upright);
    for top in (0..height).step_by(TILE) {
        for left in (0..width).step_by(TILE) {
            for y in top..height.min(top + TILE) {
                let row = if orientation.flip_y { height - 1 - y } else { y } * y_step;
                for (x, pixel) in (left..).zip(&mut to[y * width..][left..width.min(left + TILE)]) {
                    *pixel = from[row + if orientation.flip_x { width - 1 - x } else { x } * x_step];
                }
            }
        }
    }
    upright
}
