//! Encodes an animated WebP one frame at a time. Each frame holds only what changed since the one before.
//!
//! libwebp's own animation encoder is not used. It merges equal frames, which changes the frame count, and it
//! is slow because it tries up to four encodings of each frame.

use ::webp::BitstreamFeatures;
use image::{DynamicImage, GenericImageView, RgbaImage, math::Rect};

use super::{encoded::Encoded, palette::IndexedPicture, webp};
use crate::{
    container::webp::{AnimationFrame, DO_NOT_BLEND, Webp, animation_file},
    failure::Result,
    header::Animation,
    size::Size,
};

/// On video-like frames, lossless coding is both slow and larger than lossy coding. So once it has lost, it
/// is tried again only once in this many frames.
const LOSSLESS_RETRY_FRAMES: u32 = 16;

pub struct AnimatedWebp {
    /// `bytes` holds the chunks of the frames so far, without the file's header. `quality` is used for every
    /// later frame.
    encoded: Encoded,
    play_count: u16,
    /// The pixels in all frames together, which decide the encoder's effort.
    total_pixels: u64,
    previous: RgbaImage,
    /// Whether any frame as it is stored has transparent pixels. The header must say so even if the animation
    /// looks opaque, because browsers decide by that flag how to blend frames.
    has_alpha: bool,
    lossless_was_smaller: bool,
}

impl AnimatedWebp {
    /// `still` is the first frame, already encoded as a still picture. Its quality is used for the whole
    /// animation.
    pub fn new(first: &DynamicImage, duration_ms: u32, animation: Animation, still: Encoded) -> Result<Self> {
        let mut webp = Self {
            encoded: Encoded { bytes: Vec::new(), frames: 0, ..still },
            play_count: animation.play_count,
            total_pixels: Size::of(first).pixels() * u64::from(animation.frames),
            previous: first.to_rgba8(),
            has_alpha: false,
            lossless_was_smaller: true,
        };
        let lossless = has_few_colours(first).then(|| webp::lossless(first)).transpose()?;
        let whole = Rect { x: 0, y: 0, width: first.width(), height: first.height() };
        webp.write_frame(whole, duration_ms, DO_NOT_BLEND, &smaller(still.bytes, lossless));
        Ok(webp)
    }

    pub fn add_frame(&mut self, picture: &DynamicImage, duration_ms: u32) -> Result<()> {
        let current = picture.to_rgba8();
        let area = changed_area(&self.previous, &current);
        let [before, after] = [&self.previous, &current]
            .map(|frame| frame.view(area.x, area.y, area.width, area.height).to_image());
        // If the frame is blended onto the canvas, its unchanged pixels can be stored as transparent, which
        // takes fewer bytes. That gives the right result only if each new pixel is opaque, or is fully
        // transparent and was so before.
        let blend =
            before.pixels().zip(after.pixels()).all(|(old, new)| new[3] == u8::MAX || new[3] | old[3] == 0);
        let patch = |block| {
            DynamicImage::from(if blend {
                clear_unchanged_blocks(&before, &after, block)
            } else {
                after.clone()
            })
        };
        let should_try_lossless =
            self.lossless_was_smaller || self.encoded.frames.is_multiple_of(LOSSLESS_RETRY_FRAMES);
        let lossless_patch = should_try_lossless.then(|| patch(1)).filter(has_few_colours);
        let still = match lossless_patch.as_ref().map(webp::lossless).transpose()? {
            // The lossless frame takes under half a bit for each pixel, so lossy coding could save little and
            // is not tried.
            Some(lossless) if lossless.len() < after.pixels().len() / 16 => {
                self.lossless_was_smaller = true;
                lossless
            }
            lossless => {
                // Lossy WebP codes blocks of 16 × 16 pixels, so only whole blocks are worth clearing.
                let lossy = webp::lossy(&patch(16), self.encoded.quality, self.total_pixels)?;
                self.lossless_was_smaller =
                    lossless.as_ref().is_some_and(|lossless| lossless.len() <= lossy.len());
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
            bytes: animation_file(width, height, self.has_alpha, self.play_count, &self.encoded.bytes),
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

/// Whether the picture has at most 256 colours, as drawings do. Lossless coding is then often smaller than
/// lossy.
fn has_few_colours(picture: &DynamicImage) -> bool {
    IndexedPicture::new(picture, 256).is_some()
}

fn smaller(lossy: Vec<u8>, lossless: Option<Vec<u8>>) -> Vec<u8> {
    lossless.filter(|lossless| lossless.len() <= lossy.len()).unwrap_or(lossy)
}

/// The smallest rectangle that holds every changed pixel and starts on even coordinates, as the format
/// requires. If nothing changed it is a single pixel, because a frame cannot be empty.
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

/// A copy of `after` in which each unchanged square of `block` × `block` pixels is transparent.
fn clear_unchanged_blocks(before: &RgbaImage, after: &RgbaImage, block: usize) -> RgbaImage {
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
