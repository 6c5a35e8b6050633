//! Finds out whether a picture has few enough colours for a palette, and builds the palette.

use std::collections::HashMap;

use image::DynamicImage;

pub fn rgba_pixels(picture: &DynamicImage) -> impl Iterator<Item = [u8; 4]> {
    (picture.as_bytes().chunks_exact(picture.color().channel_count().into()))
        .map(|pixel| [pixel[0], pixel[1], pixel[2], pixel.get(3).copied().unwrap_or(u8::MAX)])
}

pub struct IndexedPicture {
    pub palette: Vec<[u8; 4]>,
    pub indices: Vec<u8>,
}

impl IndexedPicture {
    /// `None` if the picture has more than `max_colours` colours. That is quick to find for a photo, which
    /// passes the limit within a few rows.
    pub fn new(picture: &DynamicImage, max_colours: usize) -> Option<Self> {
        let (mut palette, mut indices, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let mut previous = None;
        for pixel in rgba_pixels(picture) {
            let index = match previous {
                Some((colour, index)) if colour == pixel => index,
                _ => *known.entry(u32::from_ne_bytes(pixel)).or_insert_with(|| {
                    palette.push(pixel);
                    palette.len() - 1
                }),
            };
            if index >= max_colours {
                return None;
            }
            previous = Some((pixel, index));
            indices.push(index as u8);
        }
        Some(Self { palette, indices })
    }
}
