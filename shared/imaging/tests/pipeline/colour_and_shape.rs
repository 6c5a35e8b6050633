//! What a file's headers say about its colours and the shape of its pixels is followed.

use std::io::Cursor;

use image::{ImageFormat, Rgba, RgbaImage};

use crate::{
    support::*,
    write::{Value::*, *},
};

const STORED: [u8; 3] = [200, 60, 50];
const FROM_ADOBE_RGB: [u8; 3] = [233, 57, 46];
const ADOBE_CHROMATICITIES: [u32; 8] = [31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000];

fn plain() -> RgbaImage {
    RgbaImage::from_pixel(48, 32, Rgba([STORED[0], STORED[1], STORED[2], 255]))
}

fn plain_jpeg() -> Vec<u8> {
    convert(&write_png(&plain()), "format=jpeg quality=100").bytes
}

#[track_caller]
fn assert_colour(file: &[u8], expected: [u8; 3]) {
    let found = decode(file)[(9, 9)].0;
    assert!(found.iter().zip(expected).all(|(found, expected)| found.abs_diff(expected) <= 3), "{found:?}");
}

#[test]
fn a_camera_set_to_adobe_rgb_says_so_only_in_exif() {
    for (space, index, expected) in [
        (0xFFFF, "R03", FROM_ADOBE_RGB),
        (2, "", FROM_ADOBE_RGB),
        (0xFFFF, "R98", STORED),
        (1, "R03", STORED),
    ] {
        let exif = || {
            vec![(34665, Directory(vec![(40961, Number(space)), (40965, Directory(vec![(1, Text(index))]))]))]
        };
        assert_colour(&with_exif(&plain_jpeg(), &exif()), expected);
        assert_colour(&tiff_picture(&plain(), exif()), expected);
    }
}

/// The expected colours are those that Chromium shows.
#[test]
fn png_gamma_and_chromaticities_count_unless_something_better_is_there() {
    let with_gamma = |gamma| with_chunk(&write_png(&plain()), b"gAMA", &numbers(&[gamma]));
    assert_colour(&with_gamma(100_000), [229, 133, 122]);
    assert_colour(&with_chunk(&with_gamma(45_455), b"cHRM", &numbers(&ADOBE_CHROMATICITIES)), [231, 57, 46]);
    for ignored in [
        with_gamma(45_455),
        with_gamma(0),
        with_chunk(&with_gamma(100_000), b"sRGB", &[0]),
        with_chunk(&with_gamma(100_000), b"cHRM", &[0; 32]),
        with_chunk(&write_png(&plain()), b"cHRM", &numbers(&ADOBE_CHROMATICITIES)),
    ] {
        assert_eq!(decode(&ignored), plain());
    }
}

#[test]
fn pixels_that_are_not_square_are_stretched() {
    let tiff =
        |across, down| tiff_picture(&plain(), vec![(282, Fraction(across, 1)), (283, Fraction(down, 1))]);
    let png = |across, down, unit| {
        with_chunk(&write_png(&plain()), b"pHYs", &[numbers(&[across, down]), vec![unit]].concat())
    };
    let jpeg = |across, down, unit| {
        with_segment(&plain_jpeg(), 0xE0, &[b"JFIF\0\x01\x01", &[unit, 0, across, 0, down, 0, 0]])
    };
    let mut bmp = Cursor::new(Vec::new());
    plain().write_to(&mut bmp, ImageFormat::Bmp).unwrap();
    bmp.get_mut()[38..46].copy_from_slice(&[8031_u32, 3858].map(u32::to_le_bytes).concat());
    let turned_fax =
        tiff_picture(&plain(), vec![(274, Number(6)), (282, Fraction(204, 1)), (283, Fraction(98, 1))]);

    for (nth, (file, expected)) in [
        (tiff(204, 98), (48, 67)),
        (png(8031, 3858, 1), (48, 67)),
        (jpeg(204, 98, 1), (48, 67)),
        (bmp.into_inner(), (48, 67)),
        (turned_fax, (67, 48)),
        (png(3, 4, 0), (64, 32)),
        (jpeg(3, 4, 0), (64, 32)),
        // These resolutions are mistakes.
        (tiff(72, 1), (48, 32)),
        (tiff(0, 0), (48, 32)),
        (jpeg(72, 96, 1), (48, 32)),
    ]
    .into_iter()
    .enumerate()
    {
        for format in ["png", "jpeg"] {
            let output = convert(&file, &format!("format={format} quality=100")).bytes;
            assert_eq!(decode(&output).dimensions(), expected, "case {nth} as {format}");
        }
    }
}

#[cfg(feature = "heic")]
#[test]
fn a_heic_that_is_another_item_turned_or_stretched_shows_that() {
    let derived = |property| derived_heic(b"iden", &[], &[property], 1);
    let turned = decode(&derived(heif_box(b"irot", &[&[1]])));
    assert_eq!(
        crate::card::first_mismatch(&image::imageops::rotate90(&turned), crate::card::COLOUR, 6),
        None
    );
    assert_eq!(decode(&derived(heif_box(b"pasp", &[&numbers(&[4, 3])]))).dimensions(), (128, 64));
}

/// JPEG and HEIC are reduced as they are decoded, each in its own way.
#[test]
fn a_small_output_shows_what_the_full_picture_scales_to() {
    for (name, file) in fixtures(&["colour", "alpha"]) {
        if name.ends_with(".jpg") || name.ends_with(".heic") {
            let full = convert(&file, "format=png").bytes;
            for fields in
                ["format=png width=6", "format=png width=14", "format=png width=9 height=4 fit=cover"]
            {
                let [direct, scaled] = [&file, &full].map(|file| decode(&convert(file, fields).bytes));
                let error = mean_error(&direct, &scaled);
                assert!(error < 4.0, "{name}, {fields}: {error}");
            }
        }
    }
}

#[cfg(feature = "heic")]
#[test]
fn what_a_heics_tiles_hold_beyond_its_picture_does_not_tint_a_small_output() {
    // The picture is cut from 96 × 64 to its red corner, in the grid and in its declared size.
    let mut file = fixture("colour/grid.heic");
    for (whole, corner) in [
        (&b"\0\x01\0\x60\0\x40"[..], &b"\0\x01\0\x1E\0\x1E"[..]),
        (b"\0\0\0\x60\0\0\0\x40", b"\0\0\0\x1E\0\0\0\x1E"),
    ] {
        let at = file.windows(whole.len()).position(|bytes| bytes == whole).unwrap();
        file[at..][..corner.len()].copy_from_slice(corner);
    }
    let small = decode(&convert(&file, "format=png width=2").bytes);
    assert_eq!(small.dimensions(), (2, 2));
    assert!(mean_error(&small, &RgbaImage::from_pixel(2, 2, Rgba([200, 40, 40, 255]))) < 1.0, "{small:?}");
}
