//! Animations stay animated in WebP.

use gif::DisposalMethod;
use image::{Rgba, RgbaImage, imageops};
use png::{BlendOp, DisposeOp};

use crate::{
    card,
    graphics::screenshot,
    player::{self, Played},
    support::*,
    write::{Value, tiff, with_chunk},
};

fn play(file: &[u8], fields: &str) -> Played {
    let output = convert(file, fields);
    let played = player::play(&output.bytes);
    assert_eq!(output.info.frames as usize, played.frames.len());
    played
}

fn with_hole(hole: usize) -> card::Card {
    card::with_alpha(std::array::from_fn(|nth| if nth == hole { 0 } else { 255 }))
}

#[test]
fn frames_timing_and_loop_count_are_kept() {
    for (name, file) in fixtures(&["animated"]) {
        let played = play(&file, "quality=90");
        assert_eq!(played.durations_ms, [40, 100, 250, 70], "{name}");
        assert_eq!(played.play_count, if name.ends_with(".avif") { 0 } else { 3 }, "{name}");
        for (nth, frame) in played.frames.iter().enumerate() {
            assert_eq!(card::first_mismatch(frame, with_hole(nth), 6), None, "{name}, frame {nth}");
        }
    }
}

#[test]
fn every_frame_is_resized() {
    // The player returns every frame at the size of the canvas, so only the pixels show that each was resized.
    let frames = play(&fixture("animated/holes.gif"), "width=48 quality=90").frames;
    assert_eq!(frames.len(), 4);
    for (nth, frame) in frames.iter().enumerate() {
        assert_eq!(card::first_mismatch_at_half_size(frame, with_hole(nth), 6), None, "frame {nth}");
    }
}

#[test]
fn other_formats_take_the_first_frame_and_say_so() {
    for (name, file) in fixtures(&["animated"]) {
        let output = convert(&file, "format=png");
        assert_eq!(output.info.frames, 1);
        assert_eq!(card::first_mismatch(&read_png(&output.bytes), with_hole(0), 6), None, "{name}");
    }
}

/// The red samples of each frame in the two tests below, with 0 for a transparent pixel. The first frame
/// fills a row of four pixels and is kept. Each later frame paints one pixel: the second is then cleared, the
/// third is restored to what was there before, and the fourth is kept.
const EXPECTED_DISPOSAL_REDS: [[u8; 4]; 4] =
    [[200; 4], [90, 200, 200, 200], [0, 90, 200, 200], [0, 200, 90, 200]];

fn reds(played: &Played) -> Vec<Vec<u8>> {
    let visible = |pixel: &Rgba<u8>| if pixel[3] == 0 { 0 } else { pixel[0] };
    played.frames.iter().map(|frame| frame.pixels().map(visible).collect()).collect()
}

#[test]
fn gif_disposals_and_defaults_play_as_in_a_browser() {
    let mut file = Vec::new();
    let mut encoder = gif::Encoder::new(&mut file, 4, 1, &[200, 200, 200, 90, 90, 90]).unwrap();
    encoder.write_frame(&gif::Frame::from_indexed_pixels(4, 1, [0; 4], None)).unwrap();
    for (left, dispose) in
        (0..).zip([DisposalMethod::Background, DisposalMethod::Previous, DisposalMethod::Keep])
    {
        let frame = gif::Frame::from_indexed_pixels(1, 1, [1], None);
        encoder.write_frame(&gif::Frame { left, dispose, delay: 2, ..frame }).unwrap();
    }
    drop(encoder);
    let played = play(&file, "");
    assert_eq!(reds(&played), EXPECTED_DISPOSAL_REDS);
    assert_eq!((played.durations_ms, played.play_count), (vec![100, 20, 20, 20], 1));
}

#[test]
fn deep_apng_disposals_play_as_in_a_browser() {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 4, 1);
    encoder.set_depth(png::BitDepth::Sixteen);
    encoder.set_animated(4, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    writer.write_image_data(&[200; 8]).unwrap();
    writer.set_frame_dimension(1, 1).unwrap();
    writer.set_blend_op(BlendOp::Over).unwrap();
    for (left, dispose) in (0..).zip([DisposeOp::Background, DisposeOp::Previous, DisposeOp::None]) {
        writer.set_frame_position(left, 0).unwrap();
        writer.set_dispose_op(dispose).unwrap();
        writer.write_image_data(&[90; 2]).unwrap();
    }
    writer.finish().unwrap();
    assert_eq!(reds(&play(&file, "")), EXPECTED_DISPOSAL_REDS);
}

#[test]
fn an_animated_webp_is_never_bigger() {
    let mut apng = Vec::new();
    let mut encoder = png::Encoder::new(&mut apng, 96, 64);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(2, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    for grain in [20, 60] {
        writer.write_image_data(&photo(96, 64, grain)).unwrap();
    }
    writer.finish().unwrap();
    let file = convert(&apng, "quality=20").bytes;

    // At a different size the rule does not apply, which shows that a new encoding of this file is bigger.
    assert!(convert(&file, "quality=100 width=95").bytes.len() > file.len());
    let output = convert(&file, "quality=100");
    assert!(output.info.frames == 2 && output.bytes.len() <= file.len(), "{:?}", output.info);
}

#[test]
fn the_header_declares_alpha_when_only_the_stored_patches_have_it() {
    let mut encoder = gif::Encoder::new(Vec::new(), 64, 1, &[200, 200, 200, 90, 90, 90]).unwrap();
    for ends in [0, 1] {
        let pixels = [&[ends][..], &[0; 62], &[ends]].concat();
        encoder.write_frame(&gif::Frame::from_indexed_pixels(64, 1, pixels, None)).unwrap();
    }
    let file = encoder.into_inner().unwrap();
    let (flags_offset, alpha_flag) = (20, 0x10);
    assert_ne!(convert(&file, "").bytes[flags_offset] & alpha_flag, 0);
    assert_eq!(reds(&play(&file, ""))[1], [&[90][..], &[200; 62], &[90]].concat());
}

/// A screen on which a word is typed in each frame. As a recorder does, it stores only that word.
fn recording(width: u16, height: u16, frames: u16) -> Vec<u8> {
    let screen = screenshot(width.into(), height.into(), &[[255; 3]]);
    let indices =
        |picture: &RgbaImage| picture.pixels().map(|pixel| pixel[0].div_ceil(128)).collect::<Vec<_>>();
    let mut encoder =
        gif::Encoder::new(Vec::new(), width, height, &[0, 0, 0, 70, 70, 70, 255, 255, 255]).unwrap();
    encoder
        .write_frame(&gif::Frame {
            delay: 7,
            ..gif::Frame::from_indexed_pixels(width, height, indices(&screen), None)
        })
        .unwrap();
    for nth in 1..frames {
        let word = indices(&imageops::crop_imm(&screen, 9 * u32::from(nth % 50), 0, 45, 20).to_image());
        let (left, top) = (nth % 10 * 45, nth / 10 * 20);
        encoder
            .write_frame(&gif::Frame {
                left,
                top,
                delay: 7,
                ..gif::Frame::from_indexed_pixels(45, 20, word, None)
            })
            .unwrap();
    }
    encoder.into_inner().unwrap()
}

#[test]
fn twenty_seconds_of_a_full_hd_screen_are_scaled_down_without_growing() {
    let file = recording(1920, 1080, 300);
    let output = convert(&file, "preset=medium");
    let played = player::play(&output.bytes);
    assert_eq!((played.frames[299].dimensions(), played.durations_ms), ((800, 450), vec![70; 300]));
    assert!(output.bytes.len() * 4 <= file.len() * 5, "{} became {}", file.len(), output.bytes.len());
}

#[test]
fn scaling_only_what_changed_gives_what_scaling_each_whole_frame_would() {
    let mut rng = fastrand::Rng::with_seed(8);
    for orientation in (1..=8).cycle().take(24) {
        let mut frames = vec![RgbaImage::from_pixel(90, 70, Rgba([30, 30, 30, 255]))];
        for _ in 0..4 {
            let mut frame = frames[frames.len() - 1].clone();
            // Grey comes back nearly the same from a lossy frame too.
            let grey = rng.u8(..);
            let patch = RgbaImage::from_pixel(rng.u32(1..30), rng.u32(1..30), Rgba([grey, grey, grey, 255]));
            imageops::replace(&mut frame, &patch, rng.i64(-9..90), rng.i64(-9..70));
            frames.push(frame);
        }
        let mut apng = Vec::new();
        let mut encoder = png::Encoder::new(&mut apng, 90, 70);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_animated(5, 0).unwrap();
        let mut writer = encoder.write_header().unwrap();
        frames.iter().for_each(|frame| writer.write_image_data(frame).unwrap());
        writer.finish().unwrap();
        let turned = |png: &[u8]| with_chunk(png, b"eXIf", &tiff(&[], &[(274, Value::Number(orientation))]));
        let fit = if rng.bool() { "cover" } else { "inside" };
        let size = format!("width={} height={} fit={fit}", rng.u32(20..100), rng.u32(20..100));

        let played = play(&turned(&apng), &format!("{size} quality=100"));

        for (frame, shown) in frames.iter().zip(&played.frames) {
            let whole = read_png(&convert(&turned(&write_png(frame)), &format!("{size} format=png")).bytes);
            let worst = whole.iter().zip(shown.iter()).map(|(a, b)| a.abs_diff(*b)).max().unwrap();
            assert!(worst <= 3, "orientation {orientation}, {size}: off by {worst}");
        }
    }
}
