//! The test card that most fixtures show: two rows of three squares, as `fixtures/generate.py` draws it.

use image::{
    RgbaImage,
    imageops::{self, FilterType},
};

pub type Card = [[u8; 4]; 6];

pub const COLOUR: Card = [
    [200, 40, 40, 255],
    [40, 180, 60, 255],
    [50, 70, 200, 255],
    [200, 190, 50, 255],
    [120, 120, 120, 255],
    [30, 30, 40, 255],
];

pub fn grey(levels: [u8; 6]) -> Card {
    levels.map(|level| [level, level, level, 255])
}

pub fn with_alpha(alphas: [u8; 6]) -> Card {
    std::array::from_fn(|nth| [COLOUR[nth][0], COLOUR[nth][1], COLOUR[nth][2], alphas[nth]])
}

pub fn translucent() -> Card {
    with_alpha([255, 128, 0, 255, 255, 192])
}

/// Describes the first pixel that differs from `card` by more than `tolerance`. Only the middle of each
/// square is compared, because lossy codecs blur the edges.
pub fn first_mismatch(picture: &RgbaImage, card: Card, tolerance: u8) -> Option<String> {
    if picture.dimensions() != (96, 64) {
        return Some(format!("the size is {:?}", picture.dimensions()));
    }
    let middles = picture
        .enumerate_pixels()
        .filter(|(x, y, _)| (9..23).contains(&(x % 32)) && (9..23).contains(&(y % 32)));
    middles.into_iter().find_map(|(x, y, found)| {
        let expected = card[(y / 32 * 3 + x / 32) as usize];
        let visible = if expected[3] == 0 { 3..4 } else { 0..4 };
        let differs =
            visible.into_iter().any(|channel| found[channel].abs_diff(expected[channel]) > tolerance);
        differs.then(|| format!("({x}, {y}) is {:?}, not {expected:?}", found.0))
    })
}

/// Like [`first_mismatch`], for a picture of the card at half its width and height.
pub fn first_mismatch_at_half_size(picture: &RgbaImage, card: Card, tolerance: u8) -> Option<String> {
    if picture.dimensions() != (48, 32) {
        return Some(format!("the size is {:?}", picture.dimensions()));
    }
    first_mismatch(&imageops::resize(picture, 96, 64, FilterType::Nearest), card, tolerance)
}
