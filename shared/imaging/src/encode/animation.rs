//! Encodes an animated WebP one frame at a time. Each frame holds only what changed since the one before.
//!
//! libwebp's own animation encoder is not used. It merges equal frames, which changes the frame count, and it
//! is slow because it tries up to four encodings of each frame.

use image::{DynamicImage, RgbaImage, imageops, math::Rect};

use super::{encoded::Encoded, method::Method, palette::IndexedPicture, reduce_colours, webp};
use crate::{
    container::webp::{AnimationFrame, DO_NOT_BLEND, Webp, animation_file},
    content::Content,
    failure::Result,
    header::Animation,
};

/// On video-like frames, lossless coding is both slow and larger than lossy coding. So once it has lost, it
/// is tried again only once in this many frames.
const LOSSLESS_RETRY_FRAMES: u32 = 16;

pub struct AnimatedWebp {
    /// `bytes` holds the chunks of the frames so far, without the file's header. `quality` is used for every
    /// later frame.
    encoded: Encoded,
    play_count: u16,
    method: Method,
    /// Scaling puts new shades along every edge, which need not be kept exactly.
    is_scaled: bool,
    /// The latest frame, as it was before it was encoded.
    canvas: RgbaImage,
    /// Whether any frame as it is stored has transparent pixels. The header must say so even if the animation
    /// looks opaque, because browsers decide by that flag how to blend frames.
    has_alpha: bool,
    lossless_was_chosen: bool,
}

impl AnimatedWebp {
    /// `still` is the first frame, already encoded as a still picture. Its quality is used for the whole
    /// animation.
    pub fn new(
        first: &DynamicImage,
        duration_ms: u32,
        animation: Animation,
        still: Encoded,
        method: Method,
        is_scaled: bool,
    ) -> Self {
        let mut webp = Self {
            encoded: Encoded { bytes: Vec::new(), frames: 0, ..still },
            play_count: animation.play_count,
            method,
            is_scaled,
            canvas: first.to_rgba8(),
            has_alpha: false,
            lossless_was_chosen: true,
        };
        let whole = Rect { x: 0, y: 0, width: first.width(), height: first.height() };
        webp.write_frame(whole, duration_ms, DO_NOT_BLEND, &still.bytes);
        webp
    }

    /// `part` is a part of the new frame, with its place. Everything outside it is as in the frame before.
    pub fn add_frame(&mut self, part: Option<(DynamicImage, Rect)>, duration_ms: u32) -> Result<()> {
        let part = part.map(|(pixels, place)| (pixels.into_rgba8(), place));
        let changed = part.as_ref().and_then(|(pixels, place)| changed_area(&self.canvas, pixels, *place));
        // A frame cannot be empty.
        let area = changed.unwrap_or(Rect { x: 0, y: 0, width: 1, height: 1 });
        let copy = |canvas: &RgbaImage| {
            imageops::crop_imm(canvas, area.x, area.y, area.width, area.height).to_image()
        };
        let before = copy(&self.canvas);
        if let Some((pixels, place)) = &part {
            imageops::replace(&mut self.canvas, pixels, place.x.into(), place.y.into());
        }
        let change = Change::new(before, copy(&self.canvas));
        let still = self.encode(&change)?;
        self.write_frame(area, duration_ms, if change.can_blend { 0 } else { DO_NOT_BLEND }, &still);
        Ok(())
    }

    fn encode(&mut self, change: &Change) -> Result<Vec<u8>> {
        let should_try_lossless =
            self.lossless_was_chosen || self.encoded.frames.is_multiple_of(LOSSLESS_RETRY_FRAMES);
        let patch = should_try_lossless.then(|| self.lossless_patch(change)).flatten();
        let lossless = patch.map(|patch| webp::lossless(&patch, self.method.effort)).transpose()?;
        // Under half a bit for each pixel, lossy coding could save little and is not tried.
        if let Some(lossless) =
            lossless.as_ref().filter(|lossless| lossless.len() < change.after.pixels().len() / 16)
        {
            self.lossless_was_chosen = true;
            return Ok(lossless.clone());
        }
        // Lossy WebP codes blocks of 16 × 16 pixels, so only whole blocks are worth clearing.
        let lossy = webp::lossy(&change.patch(change.after.clone(), 16), self.encoded.quality, self.method)?;
        let max_bytes = lossy.len() as f64 * self.method.lossless_growth();
        let lossless = lossless.filter(|lossless| lossless.len() as f64 <= max_bytes);
        self.lossless_was_chosen = lossless.is_some();
        Ok(lossless.unwrap_or(lossy))
    }

    /// The changed pixels in at most 256 colours. With more, lossless coding is seldom the smaller.
    fn lossless_patch(&self, change: &Change) -> Option<DynamicImage> {
        let exact = change.patch(change.after.clone(), 1);
        let exact = IndexedPicture::new(&exact, 256).map(|_| exact);
        if self.method.content != Content::Graphic || (exact.is_some() && !self.is_scaled) {
            return exact;
        }
        let reduced = reduce_colours::reduce(&change.after.clone().into(), self.encoded.quality);
        reduced.map(|reduced| change.patch(reduced.into_rgba8(), 1)).or(exact)
    }

    pub fn finish(self) -> Encoded {
        let (width, height) = self.canvas.dimensions();
        Encoded {
            bytes: animation_file(width, height, self.has_alpha, self.play_count, &self.encoded.bytes),
            ..self.encoded
        }
    }

    fn write_frame(&mut self, Rect { x, y, width, height }: Rect, duration_ms: u32, flags: u8, still: &[u8]) {
        let frame =
            AnimationFrame { left: x, top: y, width, height, duration_ms, flags, chunks: Webp(still).body() };
        frame.write(&Webp(still).picture().expect("libwebp writes a picture"), &mut self.encoded.bytes);
        self.encoded.frames += 1;
        self.has_alpha |= Webp(still).has_alpha();
    }
}

/// The smallest rectangle that holds every pixel that `part` would change if it were put at `place`, and that starts on
/// even coordinates, as the format requires.
fn changed_area(canvas: &RgbaImage, part: &RgbaImage, place: Rect) -> Option<Rect> {
    let width = place.width as usize;
    let old_rows =
        canvas.as_raw().as_chunks::<4>().0.chunks_exact(canvas.width() as usize).skip(place.y as usize);
    let rows = old_rows
        .map(|row| &row[place.x as usize..][..width])
        .zip(part.as_raw().as_chunks::<4>().0.chunks_exact(width));
    let spans = (place.y..).zip(rows).filter(|(_, (old, new))| old != new).filter_map(|(y, (old, new))| {
        let differs = |x: &usize| old[*x] != new[*x];
        Some([place.x + (0..width).find(differs)? as u32, y, place.x + (0..width).rfind(differs)? as u32, y])
    });
    let [left, top, right, bottom] =
        spans.reduce(|all, row| [all[0].min(row[0]), all[1], all[2].max(row[2]), row[3]])?;
    let (x, y) = (left & !1, top & !1);
    Some(Rect { x, y, width: right + 1 - x, height: bottom + 1 - y })
}

/// One area of the canvas, in two frames that follow each other.
struct Change {
    before: RgbaImage,
    after: RgbaImage,
    /// If the frame is blended onto the canvas, its unchanged pixels can be stored as transparent, which takes fewer bytes.
    /// That gives the right result only if each new pixel is opaque, or is fully transparent and was so before.
    can_blend: bool,
}

impl Change {
    fn new(before: RgbaImage, after: RgbaImage) -> Self {
        let can_blend =
            before.pixels().zip(after.pixels()).all(|(old, new)| new[3] == u8::MAX || new[3] | old[3] == 0);
        Self { before, after, can_blend }
    }

    /// Makes each unchanged square of `block` × `block` pixels transparent in `pixels`, if the frame can be blended.
    fn patch(&self, mut pixels: RgbaImage, block: usize) -> DynamicImage {
        let (row, span) = (pixels.width() as usize * 4, block * 4);
        let bands = self.before.chunks(row * block).zip(self.after.chunks(row * block));
        for ((old, new), band) in bands.zip(pixels.chunks_mut(row * block)).filter(|_| self.can_blend) {
            for left in (0..row).step_by(span) {
                let lines = (left..new.len()).step_by(row).map(|start| start..start + span.min(row - left));
                if lines.clone().all(|line| old[line.clone()] == new[line]) {
                    lines.for_each(|line| band[line].fill(0));
                }
            }
        }
        pixels.into()
    }
}
