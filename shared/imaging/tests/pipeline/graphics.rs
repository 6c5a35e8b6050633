//! Screenshots, codes and maps stay sharp, keep their colours, and do not grow.

use std::collections::HashSet;

use image::{Rgba, RgbaImage, imageops};

use crate::support::*;

const RED: [u8; 3] = [255, 0, 0];

/// Lines of letters from an invented alphabet, whose thin strokes have smoothed edges.
pub fn screenshot(width: u32, height: u32, inks: &[[u8; 3]]) -> RgbaImage {
    let mut rng = fastrand::Rng::with_seed(1);
    let alphabet: Vec<[u32; 3]> = (0..20).map(|_| [rng.u32(0..3), rng.u32(3..6), rng.u32(0..9)]).collect();
    let text: Vec<_> = (0..width * height / 100).map(|_| *rng.choice(&alphabet).unwrap()).collect();
    RgbaImage::from_fn(width, height, |x, y| {
        let (line, column, row) = (y / 20, x % 9, y % 20);
        let [left, right, bar] = text[(line * width / 9 + x / 9) as usize];
        let coverage = match (x / 9 + line) % 7 > 0 && row < 10 {
            true if column == left || (column == right && row >= bar) || (row == bar && column < right) => {
                255
            }
            true if column == left + 1 => 70,
            _ => 0,
        };
        let [red, green, blue] =
            inks[line as usize % inks.len()].map(|ink| (u32::from(ink) * coverage / 255) as u8);
        Rgba([red, green, blue, 255])
    })
}

fn square_code() -> RgbaImage {
    let mut rng = fastrand::Rng::with_seed(2);
    let modules = RgbaImage::from_fn(57, 57, |_, _| Rgba(if rng.bool() { [255; 4] } else { [0, 0, 0, 255] }));
    imageops::resize(&modules, 570, 570, imageops::FilterType::Nearest)
}

fn map() -> RgbaImage {
    RgbaImage::from_fn(700, 450, |x, y| {
        let height = (x as f32 / 41.0).sin() + (y as f32 / 33.0 + (x as f32 / 57.0).cos()).sin() + 2.0;
        let band = (height * 8.0) as u8;
        Rgba([band.wrapping_mul(67), band.wrapping_mul(151), band.wrapping_mul(29), 255])
    })
}

/// Each is saved as compactly as an ordinary program would.
fn graphics() -> [(&'static str, RgbaImage, Vec<u8>); 3] {
    let terminal = screenshot(640, 400, &[[220; 3], RED, [60, 200, 90]]);
    [("screenshot", terminal), ("code", square_code()), ("map", map())]
        .map(|(name, picture)| (name, picture.clone(), convert(&write_png(&picture), "format=png").bytes))
}

#[test]
fn a_graphic_becomes_a_webp_that_is_no_larger_and_loses_nothing() {
    for (name, picture, file) in graphics() {
        for fields in ["", "quality=auto"] {
            let output = convert(&file, fields);
            assert!(
                output.bytes.len() <= file.len(),
                "{name} {fields}: {} to {}",
                file.len(),
                output.bytes.len()
            );
            assert!(mean_error(&decode(&output.bytes), &picture) < 0.5, "{name} {fields}");
            assert!(output.info.quality_score.is_none_or(|score| score >= 75.0), "{name}: {:?}", output.info);
        }
    }
}

#[test]
fn a_graphic_that_is_scaled_down_is_no_larger_and_looks_the_same() {
    for (name, picture, file) in graphics() {
        for (format, width) in [("png", 560), ("png", 400), ("png", 150), ("webp", 500), ("webp", 300)] {
            let output = convert(&file, &format!("format={format} width={width}")).bytes;
            // Squares of uneven sizes take more bytes than even ones, however they are coded.
            let limit = file.len() + if name == "code" { file.len() / 5 } else { 0 };
            assert!(
                output.len() <= limit,
                "{name} as {format} at {width}: {} to {}",
                file.len(),
                output.len()
            );
            let [found, expected] =
                [&decode(&output), &picture].map(|picture| imageops::thumbnail(picture, 30, 30));
            let error = mean_error(&found, &expected);
            assert!(error < 10.0, "{name} as {format} at {width} is off by {error}");
        }
    }
}

#[test]
fn a_small_coloured_mark_survives_fewer_colours() {
    let mut page = screenshot(1000, 600, &[[255; 3]]);
    let marks = [[220, 0, 0, 255], [0, 150, 0, 255], [255, 170, 0, 255], [40, 40, 10, 255]];
    for (left, colour) in (100..).step_by(200).zip(marks) {
        imageops::replace(&mut page, &RgbaImage::from_pixel(10, 10, Rgba(colour)), left, 110);
    }
    let file = convert(&write_png(&page), "format=png").bytes;
    for fields in ["format=png width=800", "width=800", "width=800 quality=100"] {
        let shown = decode(&convert(&file, fields).bytes);
        for (x, colour) in (84..).step_by(160).zip(marks) {
            let found = shown[(x, 92)].0;
            assert!(
                found.iter().zip(colour).all(|(a, b)| a.abs_diff(b) <= 10),
                "{fields}: {colour:?} became {found:?}"
            );
        }
    }
}

#[test]
fn a_chart_keeps_every_grid_line_without_growing() {
    let mut chart = screenshot(1000, 600, &[[255; 3], RED]);
    for (x, _, pixel) in chart.enumerate_pixels_mut().filter(|(x, y, _)| *y < 20 || x % 37 == 20) {
        *pixel = Rgba(if x % 37 == 20 { [255; 4] } else { [0, 0, 0, 255] });
    }
    let file = convert(&write_png(&chart), "format=png").bytes;
    let output = convert(&file, "format=png width=830").bytes;
    let top_row: Vec<_> = read_png(&output).pixels().take(830).map(|pixel| pixel[0] > 0).collect();
    assert_eq!(top_row.windows(2).filter(|pair| pair == &[false, true]).count(), 27);
    assert!(output.len() <= file.len(), "{} to {}", file.len(), output.len());
}

#[test]
fn thin_red_text_stays_red() {
    let picture = screenshot(200, 120, &[RED]);
    for format in FORMATS {
        let shown = decode(&convert(&write_png(&picture), &format!("format={format}")).bytes);
        let strokes = || picture.pixels().zip(shown.pixels()).filter(|(source, _)| source[0] == 255);
        let mean_red = strokes().map(|(_, shown)| usize::from(shown[0])).sum::<usize>() / strokes().count();
        assert!(mean_red >= 200, "{format}: {mean_red}");
    }
}

#[test]
fn a_photo_stays_lossy_inside_a_screenshot_and_is_not_taken_for_coloured_text() {
    let mut page = screenshot(400, 400, &[RED]);
    imageops::replace(&mut page, &photo(400, 340, 20), 0, 60);
    let (mut article, mut colourful) = (screenshot(800, 600, &[[255; 3]]), photo(200, 150, 20));
    colourful.enumerate_pixels_mut().for_each(|(x, _, pixel)| pixel[x as usize / 7 % 3] = 255);
    imageops::replace(&mut article, &colourful, 101, 101);
    let red_text = screenshot(800, 600, &[RED]);
    let has_full_chroma =
        |picture| contains(&convert(&write_png(picture), "format=jpeg").bytes, &[3, 1, 0x11, 0, 2, 0x11, 1]);
    assert!(has_full_chroma(&red_text) && !has_full_chroma(&article));
    for picture in [photo(300, 200, 20), page] {
        assert!(contains(&convert(&write_png(&picture), "").bytes[..40], b"VP8 "));
    }
}

#[test]
fn a_gradient_is_not_cut_into_bands() {
    let gradient = RgbaImage::from_fn(512, 256, |x, y| Rgba([(x / 2) as u8, y as u8, 128, 255]));
    let shown = decode(&convert(&write_png(&gradient), "width=400").bytes);
    assert!(shown.pixels().collect::<HashSet<_>>().len() > 5000);
}
