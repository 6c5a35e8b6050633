//! Animations stay animated in WebP. The outputs are checked with libwebp's player, which the pipeline does
//! not use.

use gif::DisposalMethod;
use image::RgbaImage;
use png::{BlendOp, DisposeOp};

use crate::{card, support::*};

struct Played {
    frames: Vec<RgbaImage>,
    durations_ms: Vec<i32>,
    play_count: u32,
}

fn play(file: &[u8], fields: &str) -> Played {
    let output = convert(file, fields);
    let animation = webp::AnimDecoder::new(&output.bytes).decode().unwrap();
    let (mut played, mut clock) =
        (Played { frames: Vec::new(), durations_ms: Vec::new(), play_count: animation.loop_count }, 0);
    for frame in &animation {
        played
            .frames
            .push(RgbaImage::from_raw(frame.width(), frame.height(), frame.get_image().to_vec()).unwrap());
        played.durations_ms.push(frame.get_time_ms() - clock);
        clock = frame.get_time_ms();
    }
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
    let visible = |pixel: &image::Rgba<u8>| if pixel[3] == 0 { 0 } else { pixel[0] };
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
    assert!(webp::BitstreamFeatures::new(&convert(&file, "").bytes).unwrap().has_alpha());
    assert_eq!(reds(&play(&file, ""))[1], [&[90][..], &[200; 62], &[90]].concat());
}
