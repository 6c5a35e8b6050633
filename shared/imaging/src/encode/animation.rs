//! Animated WebP, written a frame at a time. Each frame holds only what changed since the one before.
//!
//! libwebp's own animation encoder merges equal frames and tries up to four encodings of each.

use ::webp::BitstreamFeatures;
use image::{DynamicImage, GenericImageView, RgbaImage, math::Rect};

use super::{encoded::Encoded, palette::Indexed, webp};
use crate::{
    container::webp::{AnimationFrame, DO_NOT_BLEND, Webp, animation},
    failure::Result,
    header::Animation,
    size::Size,
};

/// Lossless coding is slow on film, where it also loses, so after a loss it is tried only this often.
const RETRY_FRAMES: u32 = 16;

pub struct AnimatedWebp {
    /// The frames so far as chunks, and the quality for the rest.
    encoded: Encoded,
    plays: u16,
    total_pixels: u64,
    previous: RgbaImage,
    /// Whether any patch is see-through, even over an opaque canvas: browsers choose their blending by this.
    has_alpha: bool,
    /// Whether lossless coding was the smaller when last tried.
    lossless_wins: bool,
}

impl AnimatedWebp {
    /// `still` is the first frame encoded alone, which has settled the quality.
    pub fn new(first: &DynamicImage, duration_ms: u32, animation: Animation, still: Encoded) -> Result<Self> {
        let mut webp = Self {
            encoded: Encoded { bytes: Vec::new(), frames: 0, ..still },
            plays: animation.plays,
            total_pixels: Size::of(first).pixels() * u64::from(animation.frames),
            previous: first.to_rgba8(),
            has_alpha: false,
            lossless_wins: true,
        };
        let lossless = is_drawing(first).then(|| webp::lossless(first)).transpose()?;
        let whole = Rect { x: 0, y: 0, width: first.width(), height: first.height() };
        webp.write_frame(whole, duration_ms, DO_NOT_BLEND, &smaller(still.bytes, lossless));
        Ok(webp)
    }

    pub fn add_frame(&mut self, picture: &DynamicImage, duration_ms: u32) -> Result<()> {
        let current = picture.to_rgba8();
        let area = changed_area(&self.previous, &current);
        let [before, after] = [&self.previous, &current]
            .map(|frame| frame.view(area.x, area.y, area.width, area.height).to_image());
        // Blending can cover the canvas but never make it more transparent, nor leave a translucent pixel be.
        let blend =
            before.pixels().zip(after.pixels()).all(|(old, new)| new[3] == u8::MAX || new[3] | old[3] == 0);
        let patch = |block| {
            DynamicImage::from(if blend { changed_blocks(&before, &after, block) } else { after.clone() })
        };
        let is_due = self.lossless_wins || self.encoded.frames.is_multiple_of(RETRY_FRAMES);
        let exact = is_due.then(|| patch(1)).filter(is_drawing);
        let still = match exact.as_ref().map(webp::lossless).transpose()? {
            // Under half a bit a pixel, lossy coding has little to gain.
            Some(lossless) if lossless.len() < after.pixels().len() / 16 => {
                self.lossless_wins = true;
                lossless
            }
            lossless => {
                let lossy = webp::lossy(&patch(16), self.encoded.quality, self.total_pixels)?;
                self.lossless_wins = lossless.as_ref().is_some_and(|lossless| lossless.len() <= lossy.len());
                smaller(lossy, lossless)
            }
        };
        self.write_frame(area, duration_ms, if blend { 0 } else { DO_NOT_BLEND }, &still);
        self.previous = current;
        Ok(())
    }

    pub fn finish(self) -> Encoded {
        let (width, height) = self.previous.dimensions();
        Encoded {
            bytes: animation(width, height, self.has_alpha, self.plays, &self.encoded.bytes),
            ..self.encoded
        }
    }

    fn write_frame(&mut self, Rect { x, y, width, height }: Rect, duration_ms: u32, flags: u8, still: &[u8]) {
        let frame =
            AnimationFrame { left: x, top: y, width, height, duration_ms, flags, chunks: Webp(still).body() };
        frame.write(&mut self.encoded.bytes);
        self.encoded.frames += 1;
        self.has_alpha |= BitstreamFeatures::new(still).is_some_and(|features| features.has_alpha());
    }
}

/// With a palette's worth of colours, lossless is often the smaller.
fn is_drawing(picture: &DynamicImage) -> bool {
    Indexed::new(picture, 256).is_some()
}

fn smaller(lossy: Vec<u8>, lossless: Option<Vec<u8>>) -> Vec<u8> {
    lossless.filter(|lossless| lossless.len() <= lossy.len()).unwrap_or(lossy)
}

/// Starts on even coordinates, as the format demands. A frame that changes nothing still needs one pixel.
fn changed_area(before: &RgbaImage, after: &RgbaImage) -> Rect {
    let width = after.width() as usize;
    let [before, after] = [before, after].map(|frame| frame.as_raw().as_chunks::<4>().0.chunks_exact(width));
    let spans =
        (0..).zip(before.zip(after)).filter(|(_, (old, new))| old != new).filter_map(|(y, (old, new))| {
            let differs = |x: &usize| old[*x] != new[*x];
            Some([(0..width).find(differs)? as u32, y, (0..width).rfind(differs)? as u32, y])
        });
    let [left, top, right, bottom] =
        spans.reduce(|all, row| [all[0].min(row[0]), all[1], all[2].max(row[2]), row[3]]).unwrap_or_default();
    let (x, y) = (left & !1, top & !1);
    Rect { x, y, width: right + 1 - x, height: bottom + 1 - y }
}

/// `after`, transparent in each square of `block` pixels a side that has not changed.
fn changed_blocks(before: &RgbaImage, after: &RgbaImage, block: usize) -> RgbaImage {
    let (row, span) = (after.width() as usize * 4, block * 4);
    let mut patch = after.clone();
    for (old, new) in before.chunks(row * block).zip(patch.chunks_mut(row * block)) {
        for left in (0..row).step_by(span) {
            let lines = (left..new.len()).step_by(row).map(|start| start..start + span.min(row - left));
            if lines.clone().all(|line| old[line.clone()] == new[line]) {
                lines.for_each(|line| new[line].fill(0));
            }
        }
    }
    patch
}
