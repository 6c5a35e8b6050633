//! Finds out whether a picture has few enough colours for a palette, and builds the palette.

use std::collections::HashMap;

use image::DynamicImage;

pub fn pixels(picture: &DynamicImage) -> impl Iterator<Item = [u8; 4]> {
    (picture.as_bytes().chunks_exact(picture.color().channel_count().into()))
        .map(|pixel| [pixel[0], pixel[1], pixel[2], pixel.get(3).copied().unwrap_or(u8::MAX)])
}

pub struct Indexed {
    pub palette: Vec<[u8; 4]>,
    pub indices: Vec<u8>,
}

impl Indexed {
    /// `None` if the picture has more than `most` colours, which a photo shows within a few rows.
    pub fn new(picture: &DynamicImage, most: usize) -> Option<Self> {
        let (mut palette, mut indices, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let mut run = None;
        for pixel in pixels(picture) {
            let index = match run {
                Some((colour, index)) if colour == pixel => index,
                _ => *known.entry(u32::from_ne_bytes(pixel)).or_insert_with(|| {
                    palette.push(pixel);
                    palette.len() - 1
                }),
            };
            if index >= most {
                return None;
            }
            run = Some((pixel, index));
            indices.push(index as u8);
        }
        Some(Self { palette, indices })
    }
}
