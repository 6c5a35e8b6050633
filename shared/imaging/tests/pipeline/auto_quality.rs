//! `quality=auto` finds the lowest quality that scores 75, and reports the score.

use fast_ssim2::{PixelDescriptor, PixelSlice, Ssimulacra2Reference};
use image::{DynamicImage, RgbaImage};

use crate::support::*;

fn score(original: &RgbaImage, output: &[u8]) -> f64 {
    let (width, height) = original.dimensions();
    let [original, output] =
        [original.clone(), decode(output)].map(|picture| DynamicImage::from(picture).into_rgb8());
    let slice =
        |rgb| PixelSlice::new(rgb, width, height, width as usize * 3, PixelDescriptor::RGB8_SRGB).unwrap();
    Ssimulacra2Reference::new(&slice(&original)).unwrap().compare(&slice(&output)).unwrap()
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
fn a_target_out_of_reach_reports_the_score_measured() {
    // Lossy WebP stores colour at half the resolution, which blends these one-pixel stripes at any quality.
    let stripes =
        RgbaImage::from_fn(64, 64, |x, _| [[255, 0, 0, 255], [0, 0, 255, 255]][x as usize % 2].into());
    let info = convert(&write_png(&stripes), "quality=auto").info;
    assert!(info.quality == Some(100) && info.quality_score.unwrap() < 75.0, "{info:?}");
}

#[test]
fn alpha_animation_png_and_tiny_pictures_reach_the_target_or_quality_100() {
    for (file, fields, frames) in [
        (fixture("alpha/8-bit.png"), "", 1),
        (fixture("animated/holes.gif"), "", 4),
        (fixture("colour/baseline.jpg"), "format=png", 1),
        (write_png(&photo(1, 1, 0)), "", 1),
        (write_png(&photo(300, 3, 9)), "format=jpeg", 1),
    ] {
        let info = convert(&file, &format!("quality=auto {fields}")).info;
        let (quality, score) = (info.quality.unwrap(), info.quality_score.unwrap());
        // The card's sharp edges between saturated colours keep WebP below the target at any quality.
        assert!(score >= 75.0 || (quality == 100 && score > 50.0), "{info:?}");
        assert_eq!(info.frames, frames);
    }
}
