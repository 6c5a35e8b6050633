//! A file with harmless faults is accepted. One that lacks part of its picture fails, with a message for the
//! user.

use imgpress_imaging::compress;
use imgpress_model::output::{FailureCode, OutputSpec};

use crate::support::*;

const FOLDERS: [&str; 6] = ["colour", "grey", "bilevel", "alpha", "keyed", "animated"];

#[test]
fn bytes_after_the_end_change_nothing() {
    for (name, file) in fixtures(&FOLDERS) {
        let padded = [&file[..], b"\r\n--boundary--\r\n", &[0; 40]].concat();
        let shown = try_convert(&padded, "format=png").unwrap_or_else(|failure| panic!("{name}: {failure}"));
        assert!(read_png(&shown.outputs[0].bytes) == decode(&file), "{name}");
    }
}

#[test]
fn a_missing_ending_changes_nothing() {
    for (name, missing) in [
        ("colour/baseline.jpg", 1..=2),
        ("colour/progressive.jpg", 1..=2),
        // These bytes are the end chunk and the checksums before it.
        ("colour/8-bit.png", 1..=20),
        ("animated/holes.png", 1..=16),
        ("colour/interlaced.gif", 1..=2),
        ("animated/holes.gif", 1..=2),
        // These bytes are metadata, which comes after the picture.
        ("colour/lossy.webp", 1..=70),
    ] {
        let file = fixture(name);
        let whole = convert(&file, "width=48");
        for missing in missing {
            let cut = try_convert(&file[..file.len() - missing], "width=48");
            assert!(
                cut.as_ref().is_ok_and(|cut| cut.outputs[0] == whole),
                "{name} less {missing}: {:?}",
                cut.err()
            );
        }
    }
}

/// A test that allows either outcome would otherwise pass if every file were refused.
fn assert_both_outcomes_were_tested(accepted: u32, refused: u32) {
    assert!(accepted >= 50 && refused >= 50, "{accepted} accepted and {refused} refused");
}

#[test]
fn a_cut_file_gives_its_whole_picture_or_none() {
    let mut rng = fastrand::Rng::with_seed(4);
    let (mut accepted, mut refused) = (0, 0);
    // One file is left out. A WebP's orientation is stored after its picture, so a cut can remove only that,
    // and the picture is then complete but not upright.
    for (name, file) in fixtures(&FOLDERS).into_iter().filter(|(name, _)| name != "colour/orientation-7.webp")
    {
        let whole = decode(&file);
        for length in (0..12).map(|_| rng.usize(..file.len())).chain(file.len() - 4..file.len()) {
            match try_convert(&file[..length], "format=png") {
                Ok(done) => {
                    accepted += 1;
                    assert!(read_png(&done.outputs[0].bytes) == whole, "{name} cut at {length}");
                }
                Err(failure) => {
                    refused += 1;
                    assert_eq!(failure.code, FailureCode::Undecodable, "{name} cut at {length}");
                    assert!(!failure.message.contains("stopped its decoder"), "{name} cut at {length}");
                }
            }
        }
    }
    assert_both_outcomes_were_tested(accepted, refused);
}

#[test]
fn an_altered_file_gives_a_valid_output_or_a_message() {
    let mut rng = fastrand::Rng::with_seed(5);
    let (mut accepted, mut refused) = (0, 0);
    for (name, file) in fixtures(&FOLDERS) {
        for round in 0..4 {
            let mut altered = file.clone();
            for _ in 0..rng.usize(1..4) {
                altered[rng.usize(..file.len().min(1500))] = rng.u8(..);
            }
            let spec = OutputSpec { keep_copyright: true, ..spec("width=40 height=40") };
            match compress(&altered, &[spec], 100_000) {
                Ok(done) => {
                    accepted += 1;
                    let output = &done.outputs[0];
                    assert_eq!(
                        decode(&output.bytes).dimensions(),
                        (output.info.width, output.info.height),
                        "{name} {round}"
                    );
                }
                Err(failure) => {
                    refused += 1;
                    let has_debug_dump =
                        failure.message.contains(['{', '[', '_']) || failure.message.contains("::");
                    assert!(failure.message.ends_with('.') && !has_debug_dump, "{name} {round}: {failure}");
                    assert!(!failure.message.contains("stopped its decoder"), "{name} {round} panicked");
                }
            }
        }
    }
    assert_both_outcomes_were_tested(accepted, refused);
}

#[test]
fn stray_bytes_in_a_jpeg_are_harmless_and_do_not_hide_a_missing_picture() {
    let file = fixture("colour/444.jpg");
    let tables = memchr::memmem::find(&file, &[0xFF, 0xDB]).unwrap();
    let untidy = [&file[..tables], b"stray", &file[tables..]].concat();
    assert!(decode(&untidy) == decode(&file));
    let with_data_missing = [&untidy[..untidy.len() - 40], &[0xFF, 0xD9]].concat();
    assert!(
        try_convert(&with_data_missing, "").unwrap_err().message.contains("ends before its picture does")
    );
}

#[test]
fn a_wrong_crc_is_harmless_unless_the_pixels_are_wrong_too() {
    let picture = photo(40, 30, 200);
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 40, 30);
    encoder.set_color(png::ColorType::Rgba);
    // Without compression, nothing but a checksum can show that a byte has changed.
    encoder.set_compression(png::Compression::NoCompression);
    encoder.write_header().unwrap().write_image_data(&picture).unwrap();
    let with_flipped_bit = |at: usize| {
        let mut file = file.clone();
        file[at] ^= 1;
        try_convert(&file, "format=png").map(|done| read_png(&done.outputs[0].bytes))
    };
    let (in_crc_of_pixels, in_pixels, in_header) = (file.len() - 13, file.len() - 30, 23);
    assert!(with_flipped_bit(in_crc_of_pixels).unwrap() == picture);
    assert!(with_flipped_bit(in_pixels).unwrap_err().message.contains("(its data is damaged)"));
    assert!(
        with_flipped_bit(in_header).unwrap_err().message.contains("its header or its palette is damaged")
    );
}

#[test]
fn a_webcam_frame_gains_the_huffman_tables_that_it_left_out() {
    let whole = fixture("colour/baseline.jpg");
    let [tables, scan] = [0xC4, 0xDA].map(|marker| memchr::memmem::find(&whole, &[0xFF, marker]).unwrap());
    let output = convert(&[&whole[..tables], &whole[scan..]].concat(), "format=jpeg quality=100").bytes;
    assert!(contains(&output, &[0xFF, 0xC4]) && mean_error(&decode(&output), &decode(&whole)) < 6.0);
}

#[test]
fn the_message_names_the_cause() {
    let first_three_quarters = |name| {
        let file = fixture(name);
        file[..file.len() * 3 / 4].to_vec()
    };
    for (file, cause) in [
        (Vec::new(), "The file is empty"),
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>".to_vec(), "is not a JPEG, PNG"),
        (first_three_quarters("colour/444.jpg"), "The JPEG file ends before its picture does"),
        (first_three_quarters("colour/progressive.jpg"), "The JPEG file ends before its picture does"),
        (first_three_quarters("squeezed/display-p3.png"), "The PNG file ends before its picture does"),
        (first_three_quarters("squeezed/plain.webp"), "The WebP file ends before its picture does"),
        (first_three_quarters("colour/interlaced.gif"), "The GIF file ends before its picture does"),
        (first_three_quarters("colour/12-bit.avif"), "The AVIF file ends before its picture does"),
        (first_three_quarters("colour/raw.tif"), "The TIFF file ends before its picture does"),
        (first_three_quarters("colour/24-bit.bmp"), "The BMP file ends before its picture does"),
    ] {
        let failure = try_convert(&file, "").unwrap_err();
        assert!(
            failure.code == FailureCode::Undecodable && failure.message.contains(cause),
            "{cause}: {failure}"
        );
    }
}
