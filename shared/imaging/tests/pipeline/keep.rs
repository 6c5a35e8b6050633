//! `quality=keep`.

use image::RgbaImage;
use imgpress_imaging::{compress, limits::DEFAULT_MAX_PIXELS};
use imgpress_model::output::OutputSpec;

use crate::{
    support::*,
    write::{Value::*, *},
};

#[test]
fn any_output_of_ours_is_kept_byte_for_byte_with_its_copyright_notice() {
    let credited =
        with_exif(&fixture("colour/baseline.jpg"), &[(315, Text("Studio ü")), (33432, Text("© Agency"))]);
    let inputs =
        ["alpha/8-bit.png", "grey/8-bit.png", "keyed/palette.png", "animated/holes.gif"].map(fixture);
    for (index, input) in inputs
        .iter()
        .chain([
            &credited,
            &write_png(&RgbaImage::from_fn(40, 30, |x, y| [x as u8, y as u8, 9, x as u8].into())),
        ])
        .enumerate()
    {
        for format in FORMATS {
            let run = |file: &[u8], fields: &str| {
                let spec = OutputSpec { keep_copyright: true, ..spec(fields) };
                compress(file, &[spec], DEFAULT_MAX_PIXELS).unwrap()
            };
            let first = run(input, &format!("format={format}")).outputs.remove(0);
            let second = run(&first.bytes, "quality=keep");
            assert_eq!(second.outputs[0].info, first.info, "input {index} as {format}");
            assert!(
                second.outputs[0].bytes == first.bytes && !second.placeholder.is_empty(),
                "input {index} as {format}"
            );
        }
    }
}

#[test]
fn the_pixels_stay_and_the_metadata_goes_even_if_encoding_would_be_smaller() {
    let jpeg = convert(&write_png(&photo(160, 96, 20)), "format=jpeg quality=100").bytes;
    let tagged = with_exif(&jpeg, &[(271, Text("PRIVATE"))]);
    for fields in ["quality=keep", "quality=KEEP format=jpg preset=large"] {
        assert_eq!(convert(&tagged, fields).bytes, jpeg, "{fields}");
    }
    assert!(convert(&tagged, "format=jpeg").bytes.len() < jpeg.len());
}

#[test]
fn a_picture_that_cannot_be_kept_is_treated_as_if_no_quality_were_given() {
    for (name, fields) in [
        ("colour/baseline.jpg", "format=webp"),
        ("colour/baseline.jpg", "width=20 preset=large"),
        ("colour/baseline.jpg", "rotate=180"),
        ("colour/baseline.jpg", "crop=0,0,16,16"),
        ("colour/display-p3.jpg", ""),
        ("colour/cmyk.jpg", ""),
        ("colour/orientation-7.png", ""),
        ("colour/24-bit.bmp", ""),
        ("animated/holes.png", ""),
        ("animated/holes.avif", ""),
    ] {
        let file = fixture(name);
        assert!(
            convert(&file, &format!("{fields} quality=keep")) == convert(&file, fields),
            "{name} {fields}"
        );
    }
}

#[test]
fn a_panorama_that_webp_could_not_hold_is_kept_whole() {
    let panorama = convert(&write_png(&photo(17_000, 8, 5)), "format=jpeg");
    assert!(panorama.info.width == 17_000 && convert(&panorama.bytes, "quality=keep") == panorama);
}

#[test]
fn a_damaged_picture_is_not_kept() {
    let jpeg = fixture("colour/baseline.jpg");
    assert!(try_convert(&jpeg[..jpeg.len() / 2], "quality=keep").is_err());
}
