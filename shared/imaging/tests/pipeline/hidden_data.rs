//! No output carries anything but its picture, even if it reuses the upload's data.

use imgpress_imaging::{Output, compress, limits::DEFAULT_MAX_PIXELS};
use imgpress_model::media::ImageType;

use crate::{hiding::hide, player, support::*};

const SECRET: &[u8] = b"51.5007N 0.1246W the-front-door";

/// Half of it would be a leak too.
fn leaks(output: &Output) -> bool {
    SECRET.windows(SECRET.len() / 2).any(|part| contains(&output.bytes, part))
}

/// Every output that may reuse the file's data, first the one that asks to.
fn outputs_of(file: &[u8]) -> Option<Vec<Output>> {
    let own_format = match ImageType::sniff(file)? {
        ImageType::Jpeg => "jpeg",
        ImageType::Png => "png",
        ImageType::Avif => "avif",
        _ => "webp",
    };
    let specs = ["quality=keep", &format!("format={own_format} quality=100")].map(spec);
    let mut outputs = compress(file, &specs, DEFAULT_MAX_PIXELS).ok()?.outputs;
    // An earlier release may have stored the file as it is, but never with its EXIF, whose notice a render would keep.
    let stored = if [b"MM\0*", b"II*\0"].iter().any(|exif| contains(file, *exif)) {
        outputs[0].bytes.clone()
    } else {
        file.to_vec()
    };
    outputs.extend(["image/webp", "image/*"].map(|accept| try_render(&stored, None, accept).unwrap()));
    Some(outputs)
}

/// Files whose data can be kept.
fn keepable() -> Vec<(String, Vec<u8>)> {
    let names = [
        "colour/baseline.jpg",
        "colour/progressive.jpg",
        "colour/restarts.jpg",
        "squeezed/plain.jpg",
        "colour/8-bit.png",
        "colour/palette.png",
        "colour/16-bit-interlaced.png",
        "keyed/colour-key.png",
        "keyed/palette.png",
        "bilevel/2-bit.png",
        "squeezed/plain.webp",
        "colour/lossless.webp",
        "alpha/lossy.webp",
        "alpha/lossless.webp",
        "animated/holes.webp",
    ];
    let made = [("avif", 20), ("avif", 60), ("webp", 30)].map(|(format, quality)| {
        let fields = format!("format={format} quality={quality}");
        (fields.clone(), convert(&write_png(&photo(40, 24, 30)), &fields).bytes)
    });
    names.map(|name| (name.to_owned(), fixture(name))).into_iter().chain(made).collect()
}

#[test]
fn what_a_decoder_passes_over_is_left_out_and_the_pixels_are_still_kept() {
    let mut rng = fastrand::Rng::with_seed(26);
    for (name, file) in keepable() {
        let (pixels, mut accepted) = (decode(&file), 0);
        for round in 0..24 {
            let marked = hide(&file, SECRET, &mut rng);
            assert!(contains(&marked, SECRET));
            let Some(outputs) = outputs_of(&marked) else { continue };
            assert!(!outputs.iter().any(leaks), "{name}, round {round}");
            assert!(ImageType::sniff(&outputs[0].bytes) == ImageType::sniff(&file), "{name}, round {round}");
            assert!(decode(&outputs[0].bytes) == pixels, "{name}, round {round}");
            accepted += 1;
        }
        assert!(accepted >= 16, "only {accepted} of {name} were accepted");
    }
}

#[test]
fn a_secret_at_any_offset_of_any_format_is_in_no_output() {
    let mut rng = fastrand::Rng::with_seed(27);
    let others = [
        "animated/holes.gif",
        "colour/24-bit.bmp",
        "colour/raw.tif",
        "colour/420.heic",
        "alpha/straight.avif",
    ];
    let mut accepted = 0;
    for (name, file) in keepable().into_iter().chain(others.map(|name| (name.to_owned(), fixture(name)))) {
        for _ in 0..20 {
            let at = rng.usize(..=file.len());
            let resume = if rng.bool() { at } else { file.len().min(at + SECRET.len()) };
            let Some(outputs) = outputs_of(&[&file[..at], SECRET, &file[resume..]].concat()) else {
                continue;
            };
            // Any bytes are valid as raw samples, as a JPEG's quantisation steps, and often in a WebP's stream. There they
            // have become the picture.
            let became_pixels = |output: &Vec<u8>| {
                if name.ends_with(".webp") && contains(output, b"ANMF") {
                    player::play(output).frames != player::play(&file).frames
                } else {
                    decode(output) != decode(&file)
                }
            };
            assert!(
                !outputs.iter().any(|output| leaks(output) && !became_pixels(&output.bytes)),
                "{name} at {at}"
            );
            accepted += 1;
        }
    }
    assert!(accepted >= 100, "{accepted}");
}

#[test]
fn quantisation_steps_that_a_jpeg_never_uses_are_not_kept() {
    let smooth = convert(&write_png(&photo(40, 24, 0)), "format=jpeg quality=50").bytes;
    let table_end = memchr::memmem::find(&smooth, b"\xFF\xDB").unwrap() + 5 + 64;
    let marked = [&smooth[..table_end - SECRET.len()], SECRET, &smooth[table_end..]].concat();
    let output = convert(&marked, "quality=keep");
    assert!(!leaks(&output) && decode(&output.bytes) == decode(&smooth));
}

#[test]
fn each_partition_of_a_lossy_webp_is_cut_to_its_end() {
    let picture = photo(64, 128, 40);
    let config = webp::WebPConfig { partitions: 2, low_memory: 1, ..webp::WebPConfig::new().unwrap() };
    let file = webp::Encoder::from_rgba(&picture, 64, 128).encode_advanced(&config).unwrap().to_vec();
    assert!(convert(&file, "quality=keep").bytes == file);

    // The lengths of the first three of the four come after the partition of modes.
    let length_at = |at: usize| u32::from_le_bytes([file[at], file[at + 1], file[at + 2], 0]) as usize;
    let lengths = 30 + (length_at(20) >> 5);
    let end = lengths + 9 + length_at(lengths);
    let mut marked = [&file[..end], SECRET, &[0], &file[end..]].concat();
    for field in [4, 16, lengths] {
        marked[field..][..3].copy_from_slice(&(length_at(field) + SECRET.len() + 1).to_le_bytes()[..3]);
    }
    let output = convert(&marked, "quality=keep");
    assert!(!leaks(&output) && decode(&output.bytes) == decode(&file));
}
