//! Builds the whole frames of an animation. GIF, APNG and WebP store each frame as a patch: a rectangle that
//! is drawn onto a canvas, which still holds what earlier frames left on it.
//!
//! The `image` crate can do this for each format, but for some sequences of disposals its results differ from
//! a browser's. It also copies the whole canvas for each frame, where this works only on the patch.

use image::{DynamicImage, GenericImageView, RgbaImage, math::Rect};

use super::source::{Decoded, Frame, LaterFrame, LaterFrames};
use crate::{
    colour::ColourSpace,
    failure::{self, Result},
    header::Header,
    size::enclosing,
};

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

pub fn composite<'a>(
    format_name: &str,
    header: &Header,
    patches: impl Iterator<Item = Result<Patch>> + 'a,
    colour_space: ColourSpace,
) -> Result<Decoded<'a>> {
    let pixels = RgbaImage::new(header.size.width, header.size.height).into();
    let mut canvas = Canvas { pixels, patches, disposal: None };
    let duration_ms = canvas.advance()?.ok_or_else(|| failure::truncated(format_name))?.duration_ms;
    if header.animation.is_none() {
        return Ok(Decoded::still(canvas.pixels, colour_space));
    }
    let first_frame = Frame { pixels: canvas.pixels.clone(), duration_ms };
    Ok(Decoded { first_frame, later_frames: Box::new(canvas), colour_space })
}

struct Canvas<I> {
    pixels: DynamicImage,
    patches: I,
    /// What to draw before the next patch, to dispose of the last.
    disposal: Option<Patch>,
}

impl<I: Iterator<Item = Result<Patch>>> LaterFrames for Canvas<I> {
    fn advance(&mut self) -> Result<Option<LaterFrame<'_>>> {
        let Some(patch) = self.patches.next().transpose()? else { return Ok(None) };
        let canvas = self.pixels.as_mut_rgba8().expect("the canvas is RGBA");
        let disposed = self.disposal.take().and_then(|disposal| draw(canvas, &disposal));

        let (left, top) = (patch.left.min(canvas.width()), patch.top.min(canvas.height()));
        let width = patch.pixels.width().min(canvas.width() - left);
        let height = patch.pixels.height().min(canvas.height() - top);
        let afterwards = match patch.disposal {
            Disposal::Keep => None,
            Disposal::Clear => Some(RgbaImage::new(width, height)),
            Disposal::Restore => Some(canvas.view(left, top, width, height).to_image()),
        };
        self.disposal = afterwards.map(|pixels| Patch { pixels, blend: false, ..patch });

        let changed = [disposed, draw(canvas, &patch)].into_iter().flatten().reduce(enclosing);
        Ok(Some(LaterFrame { pixels: &self.pixels, changed, duration_ms: patch.duration_ms }))
    }
}

/// Returns the area in which pixels have really changed, which is small even if a recorder stores whole frames. Any part
/// of the patch that lies outside the canvas is ignored.
fn draw(canvas: &mut RgbaImage, patch: &Patch) -> Option<Rect> {
    let (width, patch_width) = (canvas.width() as usize, patch.pixels.width().max(1) as usize);
    let rows = <[u8]>::as_chunks_mut::<4>(canvas).0.chunks_exact_mut(width).skip(patch.top as usize);
    let patch_rows = patch.pixels.as_raw().as_chunks().0.chunks_exact(patch_width);
    let changed_in_rows = (patch.top..).zip(rows.zip(patch_rows)).filter_map(|(y, (row, patch_row))| {
        let row = row.get_mut(patch.left as usize..).filter(|row| !row.starts_with(patch_row))?;
        let mut changed: Option<(u32, u32)> = None;
        for (x, (under, &above)) in (patch.left..).zip(row.iter_mut().zip(patch_row)) {
            let drawn = if patch.blend { blend_over(above, *under) } else { above };
            if drawn != *under {
                *under = drawn;
                changed = Some((changed.map_or(x, |(first, _)| first), x));
            }
        }
        changed.map(|(first, last)| Rect { x: first, y, width: last + 1 - first, height: 1 })
    });
    changed_in_rows.reduce(enclosing)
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
