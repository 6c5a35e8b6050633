//! Builds the whole frames of an animation. GIF, APNG and WebP store each frame as a patch: a rectangle that
//! is drawn onto a canvas, which still holds what earlier frames left on it.
//!
//! The `image` crate can do this for each format, but for some sequences of disposals its results differ from
//! a browser's.

use image::{RgbaImage, imageops};

use super::source::Frame;
use crate::{failure::Result, size::Size};

pub struct Patch {
    pub pixels: RgbaImage,
    pub left: u32,
    pub top: u32,
    /// Whether the patch is blended onto the canvas by its alpha. Otherwise it replaces what is there.
    pub blend: bool,
    pub disposal: Disposal,
    pub duration_ms: u32,
}

/// What becomes of a patch's area once it has been shown.
#[derive(Clone, Copy)]
pub enum Disposal {
    Keep,
    /// The area becomes transparent.
    Clear,
    /// The area goes back to what it held before the patch was drawn.
    Restore,
}

pub fn composite(
    size: Size,
    patches: impl Iterator<Item = Result<Patch>>,
) -> impl Iterator<Item = Result<Frame>> {
    let mut canvas = RgbaImage::new(size.width, size.height);
    patches.map(move |patch| {
        let patch = patch?;
        let mut shown = canvas.clone();
        draw(&mut shown, &patch);
        match patch.disposal {
            Disposal::Keep => canvas.clone_from(&shown),
            Disposal::Restore => {}
            Disposal::Clear => {
                let transparent = RgbaImage::new(patch.pixels.width(), patch.pixels.height());
                imageops::replace(&mut canvas, &transparent, patch.left.into(), patch.top.into());
            }
        }
        Ok(Frame { pixels: shown.into(), duration_ms: patch.duration_ms })
    })
}

/// Any part of the patch that lies outside the canvas is ignored.
fn draw(canvas: &mut RgbaImage, patch: &Patch) {
    let (width, patch_width) = (canvas.width() as usize, patch.pixels.width().max(1) as usize);
    let rows = <[u8]>::as_chunks_mut(canvas).0.chunks_exact_mut(width).skip(patch.top as usize);
    for (row, patch_row) in rows.zip(patch.pixels.as_raw().as_chunks().0.chunks_exact(patch_width)) {
        for (under, &above) in row.iter_mut().skip(patch.left as usize).zip(patch_row) {
            *under = if patch.blend { blend_over(above, *under) } else { above };
        }
    }
}

fn blend_over(above: [u8; 4], under: [u8; 4]) -> [u8; 4] {
    match above[3] {
        0 => under,
        u8::MAX => above,
        alpha => {
            let (above_weight, under_weight) =
                (u32::from(alpha) * 255, u32::from(under[3]) * u32::from(255 - alpha));
            let total = above_weight + under_weight;
            let mix = |at: usize| {
                (u32::from(above[at]) * above_weight + u32::from(under[at]) * under_weight + total / 2)
                    / total
            };
            [mix(0), mix(1), mix(2), (total + 127) / 255].map(|sample| sample as u8)
        }
    }
}
