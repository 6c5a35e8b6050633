//! `quality=auto` finds the lowest quality that scores 75, and reports the score.

use image::RgbaImage;

use crate::support::*;

fn score(original: &RgbaImage, output: &[u8]) -> f64 {
    score_on(255, original, &decode(output))
}

#[test]
fn it_finds_the_quality_where_the_score_crosses_75() {
    for (format, width, height) in [("webp", 240, 160), ("jpeg", 240, 160), ("avif", 96, 64)] {
        let picture = photo(width, height, 40);
        let file = write_png(&picture);
        let output = convert(&file, &format!("format={format} quality=auto"));
        let (quality, reported) = (output.info.quality.unwrap(), output.info.quality_score.unwrap());
        let fixed = |quality: u8| convert(&file, &format!("format={format} quality={quality}")).bytes;
        assert!(
            reported >= 75.0 && (score(&picture, &output.bytes) - reported).abs() < 0.01,
            "{format} {reported}"
        );
        assert!(output.bytes == fixed(quality), "{format}");
        assert!(score(&picture, &fixed(quality - 3)) < 75.0, "{format} passes well below {quality}");
    }
}

#[test]
fn a_large_picture_scores_about_the_same_on_its_tiles_as_in_whole() {
    let picture = photo(1500, 1000, 12);
    let output = convert(&write_png(&picture), "quality=auto");
    let (whole, reported) = (score(&picture, &output.bytes), output.info.quality_score.unwrap());
    assert!((73.0..79.0).contains(&whole) && (whole - reported).abs() < 2.0, "{whole} against {reported}");
}

#[test]
fn lossless_webp_is_used_where_no_lossy_one_reaches_the_target() {
    // Lossy WebP stores colour at half the resolution, which blends these one-pixel stripes at any quality.
    let mut stripes = photo(64, 64, 20);
    stripes.enumerate_pixels_mut().for_each(|(x, _, pixel)| pixel[x as usize % 2 * 2] = 255);
    let output = convert(&write_png(&stripes), "quality=auto");
    assert!(
        contains(&output.bytes, b"VP8L") && output.info.quality_score.unwrap() >= 75.0,
        "{:?}",
        output.info
    );
    assert!(score(&stripes, &convert(&write_png(&stripes), "quality=100").bytes) < 75.0);
}

#[test]
fn alpha_animation_png_and_tiny_pictures_reach_the_target() {
    for (file, fields, frames) in [
        (fixture("alpha/8-bit.png"), "", 1),
        (fixture("animated/holes.gif"), "", 4),
        (fixture("colour/baseline.jpg"), "format=png", 1),
        (write_png(&photo(1, 1, 0)), "", 1),
        (write_png(&photo(300, 3, 9)), "format=jpeg", 1),
    ] {
        let info = convert(&file, &format!("quality=auto {fields}")).info;
        assert!(info.quality.is_some() && info.quality_score.unwrap() >= 75.0, "{info:?}");
        assert_eq!(info.frames, frames);
    }
}
