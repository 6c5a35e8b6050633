//! Generated inputs.

use std::io::Cursor;

use image::{ImageFormat, Rgb, RgbImage};

/// A gradient with grain, which WebP makes several times smaller. Each seed gives other bytes.
pub fn picture(width: u32, height: u32, seed: u64, format: ImageFormat) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let shade = |at: u32, of: u32| (at * 200 / of) as u8;
    let pixels = RgbImage::from_fn(width, height, |x, y| {
        let grain = random.u8(..12);
        Rgb([shade(x, width) + grain, shade(y, height) + grain, 90 + grain])
    });
    encode(&pixels, format)
}

fn encode(pixels: &RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    pixels.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// A PNG of overlapping discs, which a perceptual hash can tell from another seed's. The same seed looks the same at any width.
pub fn scene(seed: u64, width: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let discs = [(); 80].map(|()| {
        let colour = Rgb([random.u8(..), random.u8(..), random.u8(..)]);
        (random.f32(), random.f32() * 0.75, 0.03 + random.f32() * 0.12, colour)
    });
    let pixels = RgbImage::from_fn(width, width * 3 / 4, |x, y| {
        let [x, y] = [x, y].map(|at| (at as f32 + 0.5) / width as f32);
        let disc = discs.iter().find(|(left, top, radius, _)| (x - left).hypot(y - top) < *radius);
        disc.map_or(Rgb([128; 3]), |disc| disc.3)
    });
    encode(&pixels, ImageFormat::Png)
}

/// A PNG of 64 × 48.
pub fn photo() -> Vec<u8> {
    picture(64, 48, 0, ImageFormat::Png)
}

/// Passes for a PNG until it is decoded.
pub fn damaged() -> Vec<u8> {
    [&photo()[..8], b"not the rest of a picture"].concat()
}

/// The size of a WebP or PNG, after decoding all of it.
pub fn dimensions(bytes: &[u8]) -> (u32, u32) {
    let picture = image::load_from_memory(bytes).unwrap();
    (picture.width(), picture.height())
}
