//! Every kind of input comes out as a picture viewer would show it.

use image::Rgba;
use imgpress_model::output::FailureCode;

use crate::{
    card::{self, Card},
    support::*,
};

fn assert_all_show(folder: &str, card: Card) {
    let mut faults = Vec::new();
    for (name, file) in fixtures(&[folder]) {
        let as_png = |fields| try_convert(&file, fields).map(|done| read_png(&done.outputs[0].bytes));
        // At full size a PNG's own data may be passed through, so only a resized output is sure to show what the
        // decoder made of it.
        let fault = match (as_png("format=png"), as_png("format=png width=48")) {
            (Ok(full), Ok(half)) => card::first_mismatch(&full, card, 6)
                .or_else(|| card::first_mismatch_at_half_size(&half, card, 6)),
            (Err(failure), _) | (_, Err(failure)) => Some(failure.message),
        };
        faults.extend(fault.map(|fault| format!("{name}: {fault}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_coding_orientation_and_colour_space_gives_the_upright_srgb_card() {
    assert_all_show("colour", card::COLOUR);
}

#[test]
fn greys_of_every_depth_keep_their_levels() {
    assert_all_show("grey", card::grey([0, 51, 102, 153, 204, 255]));
}

#[test]
fn faxes_and_other_bilevel_files_are_not_negatives() {
    assert_all_show("bilevel", card::grey([255, 0, 0, 0, 255, 0]));
}

#[test]
fn alpha_comes_out_straight() {
    assert_all_show("alpha", card::translucent());
}

#[test]
fn colour_keys_become_alpha() {
    assert_all_show("keyed", card::with_alpha([255, 255, 0, 255, 255, 255]));
}

#[test]
fn a_scaled_decode_turns_and_crops_as_a_whole_one_does() {
    let square = "format=png width=12 height=12 fit=cover";
    let expected = read_png(&convert(&fixture("colour/8-bit.png"), square).bytes);
    for orientation in 2..=8 {
        let found =
            read_png(&convert(&fixture(&format!("colour/orientation-{orientation}.jpg")), square).bytes);
        let error: u32 = found.iter().zip(&*expected).map(|(a, b)| u32::from(a.abs_diff(*b))).sum();
        assert!(found.dimensions() == (12, 12) && error < 12 * 12 * 4 * 3, "{orientation} is off by {error}");
    }
}

#[test]
fn hdr_highlights_roll_off_and_do_not_clip() {
    // In PQ, these samples stand for 100, 203, 400, 1,000 and 10,000 nits.
    let ramp = [130, 148, 166, 192, 255];
    let mut file = Vec::new();
    let mut writer = png::Encoder::new(&mut file, 5, 1).write_header().unwrap();
    writer.write_chunk(png::chunk::cICP, &[9, 16, 0, 1]).unwrap();
    writer.write_image_data(&ramp).unwrap();
    writer.finish().unwrap();
    let levels: Vec<_> = decode(&file).pixels().map(|pixel| pixel[1]).collect();
    assert!(levels.is_sorted_by(|darker, brighter| darker < brighter), "{levels:?}");
    assert!((184..=190).contains(&levels[0]) && levels[1] > 225 && levels[4] == 255, "{levels:?}");
}

#[test]
fn a_gif_whose_screen_is_too_small_shows_its_whole_frame() {
    let mut file = Vec::new();
    let mut encoder = gif::Encoder::new(&mut file, 0, 0, &[9, 8, 7, 0, 0, 0]).unwrap();
    encoder.write_frame(&gif::Frame::from_indexed_pixels(3, 2, [0; 6], None)).unwrap();
    drop(encoder);
    assert_eq!(decode(&file), image::RgbaImage::from_pixel(3, 2, Rgba([9, 8, 7, 255])));
}

#[test]
fn a_raw_file_is_refused_and_not_replaced_by_its_preview() {
    let failure = try_convert(&fixture("refused/raw.dng"), "").unwrap_err();
    assert_eq!(failure.code, FailureCode::Undecodable);
    assert!(failure.message.contains("raw"), "{failure}");
}

#[cfg(not(feature = "heic"))]
#[test]
fn a_build_without_heic_says_so() {
    assert!(try_convert(&fixture("colour/420.heic"), "").unwrap_err().message.contains("without HEIC"));
}

#[test]
fn a_bmp_with_either_of_os2s_later_headers_is_read() {
    let windows = fixture("colour/palette.bmp");
    let (pixels_start, palette) = (usize::from(u16::from_le_bytes([windows[10], windows[11]])), 14 + 40);
    for header_bytes in [16, 64] {
        let (mut header, mut colours) =
            (windows[..palette].to_vec(), windows[palette..pixels_start].to_vec());
        header.resize(14 + header_bytes, 0);
        // The short header has no count of colours.
        colours.resize(4 * 256, 0);
        header[10..18].copy_from_slice(
            [14 + header_bytes + colours.len(), header_bytes]
                .map(|field| (field as u32).to_le_bytes())
                .as_flattened(),
        );
        assert!(
            decode(&[&header, &colours, &windows[pixels_start..]].concat()) == decode(&windows),
            "{header_bytes}"
        );
    }
}
