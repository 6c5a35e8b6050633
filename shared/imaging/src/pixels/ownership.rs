//! Shares one decoded frame between several outputs, without copying it or keeping it longer than needed.

use std::borrow::Cow;

use image::DynamicImage;

use crate::failure::Result;

/// Calls `make` for each of `outputs` in order. Every call borrows `pixels` except the last, which owns them.
///
/// A decoded frame can take hundreds of megabytes, and so can an encoder. Because the last call owns the frame,
/// the first step that replaces it also frees it, before the encoder starts. Most jobs have only that one output.
pub fn lend_then_give_to_last<'a, O>(
    pixels: DynamicImage,
    outputs: &'a [O],
    mut make: impl FnMut(Cow<'_, DynamicImage>, &'a O) -> Result<()>,
) -> Result<()> {
    let Some((last, earlier)) = outputs.split_last() else { return Ok(()) };
    earlier.iter().try_for_each(|output| make(Cow::Borrowed(&pixels), output))?;
    make(Cow::Owned(pixels), last)
}
