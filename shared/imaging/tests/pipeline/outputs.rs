//! What is promised of every output.

use std::io::Cursor;

use base64::{Engine, engine::general_purpose::STANDARD};
use image::{ImageFormat, Rgba, RgbaImage};
use imgpress_imaging::{compress, limits::DEFAULT_MAX_PIXELS};
use imgpress_model::media::ImageType;

use crate::{card, support::*};

const METADATA: [&[u8]; 7] = [b"PRIVATE-MARKER", b"Exif", b"EXIF", b"eXIf", b"xmpmeta", b"iCCP", b"acsp"];

#[test]
fn each_format_shows_the_card_and_describes_itself() {
    for format in FORMATS {
        let output = convert(&fixture("colour/orientation-6.jpg"), &format!("format={format} quality=90"));
        assert_eq!(ImageType::sniff(&output.bytes).unwrap().mime_type(), format!("image/{format}"));
        let info = output.info;
        assert_eq!((info.width, info.height, info.frames, info.size), (96, 64, 1, output.bytes.len() as u64));
        assert_eq!((info.quality, info.quality_score), (None, None));
        assert_eq!(card::first_mismatch(&decode(&output.bytes), card::COLOUR, 6), None, "{format}");
    }
}

#[test]
fn alpha_is_kept_or_for_jpeg_flattened_on_white() {
    let on_white = card::translucent().map(|[red, green, blue, alpha]| {
        let mix = |colour: u8| 255 - (u32::from(255 - colour) * u32::from(alpha) / 255) as u8;
        [mix(red), mix(green), mix(blue), 255]
    });
    for format in FORMATS {
        let output = convert(&fixture("alpha/16-bit.png"), &format!("format={format} quality=90"));
        let expected = if format == "jpeg" { on_white } else { card::translucent() };
        assert_eq!(card::first_mismatch(&decode(&output.bytes), expected, 6), None, "{format}");
    }
}

#[test]
fn what_hides_under_transparent_pixels_does_not_bleed_out() {
    let stripes = RgbaImage::from_fn(90, 90, |x, _| Rgba(if x % 7 < 3 { [255; 4] } else { [0; 4] }));
    let small = read_png(&convert(&write_png(&stripes), "format=png width=20").bytes);
    assert!(small.pixels().any(|pixel| (50..200).contains(&pixel[3])));
    assert!(small.pixels().all(|pixel| pixel[3] == 0 || pixel.0[..3] == [255; 3]));
}

#[test]
fn png_loses_nothing_whatever_colour_type_it_chooses() {
    let mut rng = fastrand::Rng::with_seed(3);
    for colours in [1, 2, 3, 5, 16, 17, 256, 257, 2000] {
        for (is_grey, is_opaque) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut colour = |_| {
                let [red, green, blue, alpha] = rng.u32(..).to_le_bytes();
                let alpha = if is_opaque { 255 } else { alpha };
                Rgba(if is_grey { [red, red, red, alpha] } else { [red, green, blue, alpha] })
            };
            let palette: Vec<_> = (0..colours).map(&mut colour).collect();
            let picture = RgbaImage::from_fn(37, 29, |x, y| palette[((y * 37 + x) % colours) as usize]);
            // The input is a BMP because a PNG's own data could be passed through without being encoded.
            let mut bmp = Cursor::new(Vec::new());
            picture.write_to(&mut bmp, ImageFormat::Bmp).unwrap();
            let output = read_png(&convert(bmp.get_ref(), "format=png").bytes);
            assert!(output == picture, "{colours} colours, {is_grey}, {is_opaque}");
        }
    }
}

/// libjpeg-turbo reads the result, and shares no code with the encoder.
#[test]
fn a_jpeg_of_any_size_and_quality_shows_its_picture() {
    let mut rng = fastrand::Rng::with_seed(9);
    for round in 0..300 {
        let (width, height, quality) =
            (rng.u32(1..70), rng.u32(1..70), if round % 4 == 0 { 100 } else { rng.u8(1..100) });
        let mut picture = photo(width, height, 9);
        if quality == 100 {
            // Noise between black and white has the largest coefficients that there can be.
            picture.pixels_mut().for_each(|pixel| pixel.0[..3].fill_with(|| rng.u8(..2) * 255));
        }
        let shown = decode(&convert(&write_png(&picture), &format!("format=jpeg quality={quality}")).bytes);
        let allowed = match quality {
            100 => 1.0,
            50.. => 4.0,
            _ => 4.0 + 40.0 / f64::from(quality).sqrt(),
        };
        assert!(
            mean_error(&shown, &picture) < allowed,
            "{width} × {height} at {quality}: {}",
            mean_error(&shown, &picture)
        );
    }
}

#[test]
fn no_metadata_survives() {
    let marked = fixtures(&["colour", "alpha", "animated"])
        .into_iter()
        .filter(|(_, file)| contains(file, METADATA[0]));
    let mut checked = 0;
    for (name, file) in marked {
        // AVIF is slow to encode in a debug build, so only one input is converted to it. That input is an
        // AVIF, because no other could pass its own data through.
        for format in FORMATS.into_iter().filter(|&format| format != "avif" || name.ends_with("p3.avif")) {
            let output = convert(&file, &format!("format={format} quality=100")).bytes;
            assert!(!METADATA.iter().any(|trace| contains(&output, trace)), "{name} as {format}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn an_upload_that_is_smaller_than_its_encoding_keeps_its_data_if_it_can_and_its_quality_if_it_cannot() {
    for (name, file) in fixtures(&["squeezed"]) {
        let fields = format!("format={} quality=95", name.rsplit('.').next().unwrap());
        let (output, before) = (convert(&file, &fields).bytes, decode(&file));
        assert!(!METADATA.iter().any(|trace| contains(&output, trace)), "{name}");
        if name.contains("plain") || name.contains("alpha") {
            assert!(output.len() <= file.len(), "{name} grew from {} to {}", file.len(), output.len());
            assert!(decode(&output) == before, "{name}");
        } else {
            let asked_for = decode(&convert(&write_png(&before), &fields).bytes);
            let [found, allowed] = [&decode(&output), &asked_for].map(|shown| mean_error(shown, &before));
            assert!(found <= allowed * 1.1, "{name} is off by {found}, and at its quality by {allowed}");
        }
    }
}

#[test]
fn appended_pictures_and_videos_are_not_copied() {
    let file = [
        fixture("squeezed/plain.jpg"),
        b"\0\0\0\x18ftypmp42 a motion photo".to_vec(),
        fixture("grey/grey.jpg"),
    ]
    .concat();
    let output = convert(&file, "format=jpeg quality=100").bytes;
    assert_eq!(output, convert(&fixture("squeezed/plain.jpg"), "format=jpeg quality=100").bytes);
}

#[test]
fn cover_keeps_the_middle() {
    let middle =
        read_png(&convert(&fixture("colour/8-bit.png"), "format=png width=8 height=16 fit=cover").bytes);
    assert_eq!(middle.dimensions(), (8, 16));
    assert_eq!([middle[(4, 2)].0, middle[(4, 13)].0], [card::COLOUR[1], card::COLOUR[4]]);
}

#[test]
fn very_thin_pictures_keep_a_pixel_and_fit_their_format() {
    for ((width, height), fields, expected) in [
        ((3000, 1), "width=30", (30, 1)),
        ((2, 20_000), "", (2, 16_383)),
        ((70_000, 1), "format=jpeg", (65_500, 1)),
        ((1, 1), "format=avif preset=large", (1, 1)),
    ] {
        let output = convert(&write_png(&photo(width, height, 0)), fields);
        assert_eq!((output.info.width, output.info.height), expected);
        assert_eq!(decode(&output.bytes).dimensions(), expected);
    }
}

#[test]
fn variants_are_what_separate_uploads_would_give() {
    let specs = ["width=50", "format=png", "format=jpeg preset=thumbnail", "width=20 height=20 fit=cover"];
    for file in [write_png(&photo(200, 160, 20)), fixture("animated/holes.gif")] {
        let together = compress(&file, &specs.map(spec), DEFAULT_MAX_PIXELS).unwrap();
        assert_eq!(together.outputs, specs.map(|fields| convert(&file, fields)));
        assert_eq!(together.placeholder, try_convert(&file, specs[0]).unwrap().placeholder);
    }
}

#[test]
fn the_placeholder_is_a_blur_of_the_upright_picture() {
    let hash =
        STANDARD.decode(try_convert(&fixture("colour/orientation-6.jpg"), "").unwrap().placeholder).unwrap();
    let (width, height, rgba) = thumbhash::thumb_hash_to_rgba(&hash).unwrap();
    let blur = RgbaImage::from_raw(width as u32, height as u32, rgba).unwrap();
    let ([red, _, blue, _], [other_red, _, other_blue, _]) = (blur[(3, 3)].0, blur[(28, 3)].0);
    assert!(
        width > height && red > blue + 50 && other_blue > other_red + 50,
        "{:?}",
        (blur[(3, 3)], blur[(28, 3)])
    );
}
