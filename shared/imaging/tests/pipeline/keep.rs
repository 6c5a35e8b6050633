//! `quality=keep`.

use image::RgbaImage;
use imgpress_imaging::{compress, limits::DEFAULT_MAX_PIXELS};
use imgpress_model::output::{Format, OutputInfo, OutputSpec};

use crate::{
    support::*,
    write::{Value::*, *},
};

#[test]
fn any_output_of_ours_is_kept_with_its_copyright_notice_and_but_for_a_jpeg_byte_for_byte() {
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
            let (kept, case) = (&second.outputs[0], format!("input {index} as {format}"));
            assert_eq!(OutputInfo { size: first.info.size, ..kept.info }, first.info, "{case}");
            assert!(decode(&kept.bytes) == decode(&first.bytes) && !second.placeholder.is_empty(), "{case}");
            assert_eq!(contains(&kept.bytes, b"Agency"), *input == credited, "{case}");
            assert!(format == "jpeg" || kept.bytes == first.bytes, "{case}");
        }
    }
}

#[test]
fn a_lossy_webp_of_ours_is_never_taken_to_be_padded() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..300 {
        let picture = photo(rng.u32(1..90), rng.u32(1..90), rng.u8(..90));
        let output = convert(&write_png(&picture), &format!("quality={}", rng.u8(1..=100)));
        assert!(convert(&output.bytes, "quality=keep") == output, "{:?}", output.info);
    }
}

#[test]
fn every_ordinary_upload_that_needs_no_change_is_kept() {
    let needs_change = ["p3", "pq", "hlg", "gamma", "profile", "orientation", "cmyk", "ycck"];
    let mut kept = 0;
    for (name, file) in fixtures(&["colour", "alpha", "grey", "keyed", "bilevel"]) {
        let format = name.rsplit('.').next().unwrap().parse::<Format>();
        if let (Ok(format), false) = (format, needs_change.iter().any(|word| name.contains(word))) {
            let output = convert(&file, "quality=keep");
            assert!(output.info.format == format && decode(&output.bytes) == decode(&file), "{name}");
            kept += 1;
        }
    }
    assert!(kept >= 30, "{kept}");
}

#[test]
fn the_pixels_stay_and_the_metadata_goes_even_if_encoding_would_be_smaller() {
    let jpeg = convert(&write_png(&photo(160, 96, 20)), "format=jpeg quality=100").bytes;
    let tagged = with_exif(&jpeg, &[(271, Text("PRIVATE"))]);
    for fields in ["quality=keep", "quality=KEEP format=jpg preset=large"] {
        let kept = convert(&tagged, fields).bytes;
        assert!(decode(&kept) == decode(&jpeg) && !contains(&kept, b"PRIVATE"), "{fields}");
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
fn alphas_that_decoders_ignore_do_not_come_to_life() {
    let file =
        convert(&write_png(&RgbaImage::from_fn(8, 8, |x, _| [x as u8 * 30, 0, 9, 255].into())), "format=png")
            .bytes;
    let data = memchr::memmem::find(&file, b"IDAT").unwrap() - 4;
    let too_many = &with_chunk(&file, b"tRNS", &[0; 20])[33..][..32];
    let file = [&file[..data], too_many, &file[data..]].concat();
    assert!(read_png(&convert(&file, "quality=keep").bytes) == read_png(&file));
}

#[test]
fn a_progressive_jpeg_that_lacks_scans_is_encoded_anew() {
    let file = fixture("colour/progressive.jpg");
    let second_scan = memchr::memmem::find_iter(&file, b"\xFF\xDA").nth(1).unwrap();
    let rough = [&file[..second_scan], b"\xFF\xD9"].concat();
    assert!(convert(&rough, "quality=keep") == convert(&rough, ""));
}

#[test]
fn a_panorama_that_webp_could_not_hold_is_kept_whole() {
    let panorama = convert(&write_png(&photo(17_000, 8, 5)), "format=jpeg");
    let kept = convert(&panorama.bytes, "quality=keep");
    assert!(kept.info.width == 17_000 && decode(&kept.bytes) == decode(&panorama.bytes));
}

#[test]
fn a_damaged_picture_is_not_kept() {
    let jpeg = fixture("colour/baseline.jpg");
    assert!(try_convert(&jpeg[..jpeg.len() / 2], "quality=keep").is_err());
}
