//! Files that would cost too much are refused from their headers.

use imgpress_imaging::{
    compress,
    limits::{DEFAULT_MAX_PIXELS, MAX_FRAMES},
};
use imgpress_model::output::FailureCode;

use crate::{support::*, write::*};

fn gif_of_dots(side: u16, frames: u32) -> Vec<u8> {
    let mut encoder = gif::Encoder::new(Vec::new(), side, side, &[0, 0, 0, 255, 255, 255]).unwrap();
    let mut dot = gif::Frame::from_indexed_pixels(1, 1, [1], None);
    dot.make_lzw_pre_encoded();
    (0..frames).for_each(|_| encoder.write_lzw_pre_encoded_frame(&dot).unwrap());
    encoder.into_inner().unwrap()
}

/// Its frames claim to fill the screen, which is all that is read of them before they are refused.
fn gif_of_whole_frames(side: u16, frames: u32) -> Vec<u8> {
    let mut file = gif_of_dots(side, frames);
    let descriptors: Vec<usize> = memchr::memmem::find_iter(&file, b",\0\0\0\0\x01\0\x01\0").collect();
    descriptors.into_iter().for_each(|at| file[at + 5..][..4].copy_from_slice(&side.to_le_bytes().repeat(2)));
    file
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

/// `file` has 768 × 512 pixels. Outputs from a reduced decode must look like those from a whole one.
fn assert_reduces(file: &[u8]) {
    let limit = 768 * 512 / 4;
    for fields in ["format=png width=380", "format=png width=100", "format=png width=90 height=200 fit=cover"]
    {
        let reduced = read_png(&compress(file, &[spec(fields)], limit).unwrap().outputs[0].bytes);
        let whole = read_png(&convert(&convert(file, "format=png").bytes, fields).bytes);
        assert!(mean_error(&reduced, &whole) < 2.5, "{fields}: off by {}", mean_error(&reduced, &whole));
    }
    for fields in ["", "width=400"] {
        let failure = compress(file, &[spec("width=100"), spec(fields)], limit).unwrap_err();
        assert!(
            failure.code == FailureCode::TooManyPixels && failure.message.contains("smaller outputs"),
            "{failure}"
        );
    }
}

/// `file` has 768 × 512 pixels. A crop from a decode of only its part must be the same as one from a whole decode.
fn assert_crops(file: &[u8]) {
    let mut rng = fastrand::Rng::with_seed(5);
    for round in 0..8 {
        let (x, y) = if round == 0 { (700, 450) } else { (rng.u32(..500), rng.u32(..500)) };
        let size = ["", "width=70", "width=12"][round % 3];
        let fields = format!("format=png crop={x},{y},{},{} {size}", rng.u32(80..100), rng.u32(1..90));
        let part = read_png(&compress(file, &[spec(&fields)], 30_000).unwrap().outputs[0].bytes);
        let error = mean_error(&part, &read_png(&convert(file, &fields).bytes));
        assert!(error <= if size.is_empty() { 0.0 } else { 0.1 }, "{fields}: off by {error}");
    }
}

#[test]
fn a_small_crop_of_a_jpeg_over_the_limit_has_its_full_detail() {
    let jpeg = convert(&write_png(&photo(768, 512, 30)), "format=jpeg").bytes;
    assert_crops(&jpeg);
    assert_crops(&with_exif(&jpeg, &[(274, Value::Number(3))]));
}

#[cfg(feature = "heic")]
#[test]
fn a_small_crop_of_a_heic_over_the_limit_has_its_full_detail() {
    assert_crops(&derived_heic(b"grid", &[0, 0, 7, 7, 3, 0, 2, 0], &[heif_box(b"irot", &[&[2]])], 64));
}

#[test]
fn a_jpeg_over_the_limit_still_gives_small_outputs() {
    assert_reduces(&convert(&write_png(&photo(768, 512, 0)), "format=jpeg quality=95").bytes);
}

#[cfg(feature = "heic")]
#[test]
fn a_heic_over_the_limit_still_gives_small_outputs() {
    assert_reduces(&derived_heic(b"grid", &[0, 0, 7, 7, 3, 0, 2, 0], &[], 64));
}

#[test]
fn the_default_limits_cover_the_largest_phones_and_no_more() {
    // The file holds too little data for its new size, so being called cut short shows that it passed the limits.
    let outcome = |width: u16, height: u16, fields| {
        let mut file = fixture("colour/baseline.jpg");
        let frame = memchr::memmem::find(&file, b"\xFF\xC0\0\x11\x08").unwrap();
        file[frame + 5..][..4].copy_from_slice(&[height, width].map(u16::to_be_bytes).concat());
        try_convert(&file, fields).unwrap_err().code
    };
    const { assert!(8192 * 6144 <= DEFAULT_MAX_PIXELS) };
    assert_eq!(outcome(16_320, 12_240, "preset=medium"), FailureCode::Undecodable);
    assert_eq!(outcome(16_320, 12_240, ""), FailureCode::TooManyPixels);
    assert_eq!(outcome(16_000, 16_000, "preset=medium"), FailureCode::TooManyPixels);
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
    assert_eq!(convert(&gif_of_dots(2000, 200), "width=200").info.frames, 200);
    assert_too_many(&gif_of_whole_frames(2000, 200), "200 frames of 2000 × 2000");
    assert_eq!(
        try_convert(&gif_of_whole_frames(2000, 400), "width=20").unwrap_err().code,
        FailureCode::TooManyPixels
    );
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
