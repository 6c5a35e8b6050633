//! Files that would cost too much are refused from their headers.

use imgpress_imaging::{compress, limits::MAX_FRAMES};
use imgpress_model::output::FailureCode;

use crate::support::*;

fn gif_of_dots(side: u16, frames: u32) -> Vec<u8> {
    let mut encoder = gif::Encoder::new(Vec::new(), side, side, &[0, 0, 0, 255, 255, 255]).unwrap();
    let mut dot = gif::Frame::from_indexed_pixels(1, 1, [1], None);
    dot.make_lzw_pre_encoded();
    (0..frames).for_each(|_| encoder.write_lzw_pre_encoded_frame(&dot).unwrap());
    encoder.into_inner().unwrap()
}

fn assert_too_many(file: &[u8], cause: &str) {
    let failure = try_convert(file, "").unwrap_err();
    assert!(failure.code == FailureCode::TooManyPixels && failure.message.contains(cause), "{failure}");
}

#[test]
fn the_pixel_limit_is_exact_in_every_format() {
    for (name, file) in fixtures(&["colour"]) {
        assert!(compress(&file, &[], 96 * 64).is_ok(), "{name}");
        assert_eq!(compress(&file, &[], 96 * 64 - 1).unwrap_err().code, FailureCode::TooManyPixels, "{name}");
    }
}

#[test]
fn a_huge_png_is_refused_before_its_pixels_are_looked_for() {
    let mut header_alone = Vec::new();
    drop(png::Encoder::new(&mut header_alone, 16_000, 16_000).write_header().unwrap());
    assert_too_many(&header_alone, "16000 × 16000");
}

#[test]
fn a_huge_frame_cannot_hide_behind_a_small_screen() {
    let mut file = gif_of_dots(1, 2);
    let descriptor = memchr::memmem::rfind(&file, b",\0\0\0\0\x01\0\x01\0").unwrap();
    file[descriptor + 5..][..4].fill(0xFF);
    assert_too_many(&file, "65535 × 65535");
}

#[test]
fn frames_and_their_pixels_are_limited_where_they_would_be_decoded() {
    assert_eq!(convert(&gif_of_dots(1, MAX_FRAMES), "").info.frames, MAX_FRAMES);
    let endless = gif_of_dots(1, 100_000);
    assert_too_many(&endless, "limit of 5000 frames");
    assert_too_many(&gif_of_dots(2000, 200), "200 frames of 2000 × 2000");
    assert_eq!(convert(&endless, "format=png").info.frames, 1);
}

/// A fixture of 96 × 64 whose container says that it is 8 × 8.
fn with_understated_size(name: &str) -> Vec<u8> {
    let mut file = fixture(name);
    let sizes: Vec<usize> = memchr::memmem::find_iter(&file, b"ispe").collect();
    for at in sizes {
        file[at + 8..][..8].copy_from_slice(&[0, 0, 0, 8, 0, 0, 0, 8]);
    }
    file
}

#[test]
fn a_bitstream_that_is_larger_than_its_container_says_counts_towards_the_limit() {
    let mut names = vec!["colour/420.avif", "alpha/straight.avif"];
    names.extend(["colour/420.heic", "alpha/straight.heic"].iter().filter(|_| cfg!(feature = "heic")));
    for name in names {
        let failure = compress(&with_understated_size(name), &[], 96 * 64 - 1).unwrap_err();
        assert_eq!(failure.code, FailureCode::TooManyPixels, "{name}: {failure}");
        assert!(compress(&with_understated_size(name), &[], 96 * 64).is_ok(), "{name}");
    }
}

#[test]
fn a_lossy_webp_frame_that_is_larger_than_its_canvas_is_not_decoded() {
    let mut file = fixture("alpha/lossy.webp");
    let frame = memchr::memmem::find(&file, b"\x9D\x01\x2A").unwrap();
    file[frame + 3..][..4].copy_from_slice(&[0xFF, 0x3F, 0xFF, 0x3F]);
    assert!(try_convert(&file, "").unwrap_err().message.contains("not the size that its header says"));
}
