//! The perceptual hash finds altered copies of a picture, and nothing else.

use fastrand::Rng;
use image::{Rgba, RgbaImage, imageops};
use imgpress_imaging::{compress, limits::DEFAULT_MAX_PIXELS};
use imgpress_model::perceptual_hash::PerceptualHash;

use crate::support::{convert, spec, try_convert, write_png};

fn hash_of(file: &[u8]) -> Option<PerceptualHash> {
    try_convert(file, "format=jpeg").unwrap().perceptual_hash
}

fn hash(picture: &RgbaImage) -> Option<PerceptualHash> {
    hash_of(&write_png(picture))
}

fn grey(level: u8) -> Rgba<u8> {
    Rgba([level, level, level, 255])
}

fn fill(picture: &mut RgbaImage, [x, y, width, height]: [u32; 4], colour: Rgba<u8>) {
    imageops::replace(picture, &RgbaImage::from_pixel(width, height, colour), x.into(), y.into());
}

/// Overlapping patches of many sizes, which have detail at every scale as a photo does.
fn scene(seed: u64) -> RgbaImage {
    let (mut rng, mut picture) = (Rng::with_seed(seed), RgbaImage::from_pixel(400, 300, grey(120)));
    for largest in (10..160).rev() {
        let area = [rng.u32(..400), rng.u32(..300), rng.u32(4..largest), rng.u32(4..largest)];
        fill(&mut picture, area, Rgba([rng.u8(..220), rng.u8(..220), rng.u8(..220), 255]));
    }
    picture
}

/// One app's window, in which only the words differ.
fn screenshot(seed: u64) -> RgbaImage {
    let (mut rng, mut picture) = (Rng::with_seed(seed), RgbaImage::from_pixel(400, 300, grey(255)));
    fill(&mut picture, [0, 0, 400, 30], grey(40));
    fill(&mut picture, [0, 30, 90, 270], grey(225));
    for y in (44..280).step_by(14) {
        for x in (104..380).step_by(6) {
            for _ in 0..rng.u32(..5) {
                let (across, down) = (rng.u32(..5), rng.u32(..7));
                let stroke = if rng.bool() { [x + across, y, 1, 7] } else { [x, y + down, 5, 1] };
                fill(&mut picture, stroke, grey(20));
            }
        }
    }
    picture
}

#[test]
fn resized_recompressed_and_brightened_copies_match() {
    for picture in [scene(1), scene(2), screenshot(1)] {
        let (file, original) = (write_png(&picture), hash(&picture).unwrap());
        let converted = ["format=png width=250", "format=jpeg quality=30", "format=webp quality=30"]
            .map(|fields| (fields, convert(&file, fields).bytes));
        let brightened = [("darker", 0.7), ("brighter", 1.2)].map(|(name, gain)| {
            let mut copy = picture.clone();
            for pixel in copy.pixels_mut() {
                pixel.0[..3].iter_mut().for_each(|sample| *sample = (f32::from(*sample) * gain) as u8);
            }
            (name, write_png(&copy))
        });
        let enlarged = ("enlarged", write_png(&imageops::resize(&picture, 612, 459, imageops::Triangle)));

        for (name, copy) in converted.into_iter().chain(brightened).chain([enlarged]) {
            let copy = hash_of(&copy).expect(name);
            let distance = copy.distance(&original);
            assert!(distance <= PerceptualHash::MAX_DISTANCE, "{name}: {distance}");
            assert!(copy.probe_keys().iter().any(|key| original.index_keys().contains(key)), "{name}");
        }
    }
}

#[test]
fn different_scenes_and_screenshots_do_not_match() {
    let pictures = (0..6).flat_map(|seed| [scene(seed), screenshot(seed)]);
    let hashes: Vec<_> = pictures.map(|picture| hash(&picture).unwrap()).collect();

    for (nth, one) in hashes.iter().enumerate() {
        for other in &hashes[..nth] {
            assert!(one.distance(other) > 2 * PerceptualHash::MAX_DISTANCE, "{}", one.distance(other));
        }
    }
}

#[test]
fn plain_and_tiny_pictures_have_no_hash() {
    let mut rng = Rng::with_seed(3);
    let mut marked = RgbaImage::from_pixel(400, 300, grey(255));
    fill(&mut marked, [100, 100, 30, 30], grey(0));
    let pictures = [
        ("flat", RgbaImage::from_pixel(400, 300, grey(90))),
        ("gradient", RgbaImage::from_fn(400, 300, |x, y| grey(((x + y) / 3) as u8))),
        ("grainy", RgbaImage::from_fn(400, 300, |x, _| grey((x / 2) as u8 + rng.u8(..30)))),
        ("stripes", RgbaImage::from_fn(400, 300, |x, _| grey((x / 50 % 2 * 255) as u8))),
        ("checkerboard", RgbaImage::from_fn(400, 300, |x, y| grey(((x / 23 + y / 23) % 2 * 255) as u8))),
        ("nearly blank", marked),
        ("tiny", imageops::thumbnail(&scene(1), 40, 30)),
    ];

    for (name, picture) in pictures {
        assert_eq!(hash(&picture), None, "{name}");
    }
}

#[test]
fn transparent_areas_count_as_white() {
    let mut picture = scene(1);
    picture.enumerate_pixels_mut().for_each(|(x, _, pixel)| pixel[3] = x.saturating_sub(100).min(255) as u8);
    let file = write_png(&picture);

    let with_alpha = try_convert(&file, "format=png").unwrap().perceptual_hash;

    assert_eq!(with_alpha.unwrap(), hash_of(&file).unwrap());
}

#[test]
fn the_largest_output_is_hashed_wherever_it_comes() {
    let file = write_png(&scene(1));
    let expected = hash_of(&file).unwrap();
    for place in 0..3 {
        let mut specs = vec![spec("format=jpeg width=8"), spec("format=jpeg width=100")];
        specs.insert(place, spec("format=jpeg"));

        assert_eq!(compress(&file, &specs, DEFAULT_MAX_PIXELS).unwrap().perceptual_hash.unwrap(), expected);
    }
}

/// If this fails, pictures that were blocked before the change may no longer be found.
#[test]
fn the_bits_are_those_that_earlier_releases_stored() {
    let hex = hash(&scene(1)).unwrap().to_hex();

    assert_eq!(crc32fast::hash(hex.as_bytes()), 330_585_685, "{hex}");
}
