//! Screenshots, codes, scans and maps look at least as good as plain lossy coding would make them.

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

fn modules() -> RgbaImage {
    let mut rng = fastrand::Rng::with_seed(2);
    RgbaImage::from_fn(57, 57, |_, _| Rgba(if rng.bool() { [255; 4] } else { [0, 0, 0, 255] }))
}

fn square_code() -> RgbaImage {
    imageops::resize(&modules(), 570, 570, imageops::FilterType::Nearest)
}

const SHADOW_WIDTH: u32 = 80;

/// A page of text, whose shadow fades to nothing.
fn window_with_shadow() -> RgbaImage {
    let mut window = RgbaImage::from_fn(720, 480, |x, y| {
        let from_edge = x.min(719 - x).min(y).min(479 - y).min(SHADOW_WIDTH) as f32 / SHADOW_WIDTH as f32;
        Rgba([0, 0, 0, (from_edge * from_edge * (3.0 - 2.0 * from_edge) * 140.0) as u8])
    });
    let mut page = screenshot(720 - 2 * SHADOW_WIDTH, 480 - 2 * SHADOW_WIDTH, &[[255; 3]]);
    imageops::invert(&mut page);
    imageops::replace(&mut window, &page, SHADOW_WIDTH.into(), SHADOW_WIDTH.into());
    window
}

/// Text on the top third of a round gradient.
fn slide() -> RgbaImage {
    let text = screenshot(720, 405, &[[255; 3]]);
    RgbaImage::from_fn(720, 405, |x, y| {
        let far = (x as f32 - 500.0).hypot(y as f32 - 150.0) / 560.0;
        let clear = if y < 135 { 1.0 - f32::from(text[(x, y)][0]) / 255.0 } else { 1.0 };
        Rgba(
            [250.0 - 90.0 * far, 190.0 - 130.0 * far, 120.0 - 30.0 * far, 255.0 / clear.max(1e-6)]
                .map(|sample| (sample * clear.max(1e-6)).round() as u8),
        )
    })
}

/// Strokes of two pixels, in black and white alone.
fn scan() -> RgbaImage {
    let mut page =
        imageops::resize(&screenshot(400, 300, &[[255; 3]]), 800, 600, imageops::FilterType::Nearest);
    page.pixels_mut()
        .for_each(|pixel| *pixel = Rgba(if pixel[0] == 255 { [0, 0, 0, 255] } else { [255; 4] }));
    page
}

fn map() -> RgbaImage {
    RgbaImage::from_fn(700, 450, |x, y| {
        let height = (x as f32 / 41.0).sin() + (y as f32 / 33.0 + (x as f32 / 57.0).cos()).sin() + 2.0;
        let band = (height * 8.0) as u8;
        Rgba([band.wrapping_mul(67), band.wrapping_mul(151), band.wrapping_mul(29), 255])
    })
}

/// As compactly as an ordinary program would, so that growing is hard to avoid.
fn saved(picture: &RgbaImage) -> Vec<u8> {
    convert(&write_png(picture), "format=png").bytes
}

/// The picture at this width, as an upload in each format and as a render for each kind of client.
fn at_width(picture: &RgbaImage, width: u32, formats: &[&str]) -> Vec<(String, RgbaImage)> {
    let file = saved(picture);
    let stored = convert(&file, "").bytes;
    let uploads = formats
        .iter()
        .map(|format| (format.to_string(), convert(&file, &format!("format={format} width={width}"))));
    let renders = ["image/avif,image/webp", "image/*"]
        .map(|accept| (format!("a render for {accept}"), try_render(&stored, Some(width), accept).unwrap()));
    uploads.chain(renders).map(|(name, output)| (name, decode(&output.bytes))).collect()
}

/// The largest difference between neighbours in these rows, on white.
fn largest_step(picture: &RgbaImage, rows: std::ops::Range<u32>) -> u8 {
    let row = 3 * picture.width() as usize;
    let samples = &flatten(picture, 255)[rows.start as usize * row..rows.end as usize * row];
    let across = samples.chunks(row).flat_map(|row| row.iter().zip(&row[3..]));
    across.chain(samples.iter().zip(&samples[row..])).map(|(a, b)| a.abs_diff(*b)).max().unwrap()
}

fn graphics() -> [(&'static str, RgbaImage, Vec<u8>); 3] {
    let terminal = screenshot(640, 400, &[[220; 3], RED, [60, 200, 90]]);
    [("screenshot", terminal), ("code", square_code()), ("map", map())]
        .map(|(name, picture)| (name, picture.clone(), saved(&picture)))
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
fn no_graphic_looks_worse_than_plain_lossy_coding_of_the_same_resize() {
    let terminal = screenshot(640, 400, &[[220; 3], RED, [60, 200, 90]]);
    for (index, picture) in
        [terminal, square_code(), map(), window_with_shadow(), slide(), scan()].iter().enumerate()
    {
        let file = saved(picture);
        for (width, quality) in [(150, 50), (230, 95), (330, 80)] {
            let resized = decode(&convert(&file, &format!("format=png width={width}")).bytes);
            let plain = webp::Encoder::from_rgba(&resized, width, resized.height()).encode(quality as f32);
            let [plain, ours] =
                [&plain, &convert(&file, &format!("width={width} quality={quality}")).bytes[..]].map(decode);
            for background in [0, 255] {
                let [plain, ours] = [&plain, &ours].map(|shown| score_on(background, &resized, shown));
                assert!(
                    ours >= plain - 2.0,
                    "graphic {index} at {width} px and q{quality}: {ours} against {plain}"
                );
            }
        }
    }
}

#[test]
fn scaling_leaves_no_ripples_beside_an_edge() {
    let mut rng = fastrand::Rng::with_seed(6);
    let page = RgbaImage::from_fn(300, 200, |x, y| {
        Rgba(if x / 100 == 1 && y / 70 == 1 { [60, 90, 60, 255] } else { [200, 200, 220, 255] })
    });
    for _ in 0..20 {
        let width = rng.u32(20..300);
        let shown = decode(&convert(&saved(&page), &format!("format=png width={width}")).bytes);
        let reds: Vec<_> = (0..width).map(|x| shown[(x, shown.height() / 2)][0]).collect();
        assert!(reds.iter().filter(|red| ![60, 200].contains(*red)).count() <= 4, "{reds:?}");
        assert!(shown.pixels().all(|pixel| (60..=200).contains(&pixel[0])), "{width}");
    }
}

#[test]
fn a_shadow_stays_smooth() {
    for (name, shown) in at_width(&window_with_shadow(), 540, &["webp", "png", "avif"]) {
        let (step, levels) =
            (largest_step(&shown, 0..44), shown.pixels().map(|pixel| pixel[3]).collect::<HashSet<_>>().len());
        assert!(step <= 5 && levels >= 56, "{name}: a step of {step}, and {levels} levels of alpha");
    }
}

#[test]
fn a_gradient_has_no_rings() {
    for (name, shown) in at_width(&slide(), 400, &FORMATS) {
        let (step, colours) =
            (largest_step(&shown, 100..225), shown.pixels().skip(100 * 400).collect::<HashSet<_>>().len());
        assert!(step <= 5 && colours >= 200, "{name}: a step of {step}, and {colours} colours");
    }
}

#[test]
fn a_scan_keeps_dark_and_smooth_strokes() {
    let expected = imageops::resize(&scan(), 500, 375, imageops::FilterType::Lanczos3);
    for (name, shown) in at_width(&scan(), 500, &FORMATS) {
        let greens = || shown.pixels().zip(expected.pixels()).map(|(a, b)| f64::from(a[1]) - f64::from(b[1]));
        let psnr =
            10.0 * (255.0 * 255.0 * 500.0 * 375.0 / greens().map(|error| error * error).sum::<f64>()).log10();
        let darkest = shown.pixels().map(|pixel| pixel[1]).min().unwrap();
        assert!(darkest <= 60 && psnr >= 28.0, "{name}: the darkest is {darkest}, and the PSNR {psnr}");
    }
}

#[test]
fn every_square_of_a_small_code_can_be_read() {
    for (name, shown) in at_width(&square_code(), 124, &FORMATS) {
        let centre = |module: u32| (2 * module + 1) * 124 / (2 * 57);
        let is_misread = |(x, y, module): &(u32, u32, &Rgba<u8>)| {
            shown[(centre(*x), centre(*y))][1].abs_diff(module[1]) > 64
        };
        assert_eq!(modules().enumerate_pixels().filter(is_misread).count(), 0, "{name}");
    }
}

#[test]
fn a_scaled_terminal_keeps_its_colours_in_about_the_bytes_of_lossy_coding() {
    let file = saved(&screenshot(900, 500, &[[220; 3], RED, [60, 200, 90]]));
    let (resized, output) =
        (decode(&convert(&file, "format=png width=700").bytes), convert(&file, "width=700").bytes);
    let plain = webp::Encoder::from_rgba(&resized, 700, resized.height()).encode(80.0);
    let score = score_on(0, &resized, &decode(&output));
    assert!(
        score >= 85.0 && output.len() <= plain.len(),
        "{score} in {} bytes against {}",
        output.len(),
        plain.len()
    );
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
fn a_chart_keeps_every_grid_line() {
    let mut chart = screenshot(1000, 600, &[[255; 3], RED]);
    for (x, _, pixel) in chart.enumerate_pixels_mut().filter(|(x, y, _)| *y < 20 || x % 37 == 20) {
        *pixel = Rgba(if x % 37 == 20 { [255; 4] } else { [0, 0, 0, 255] });
    }
    let file = convert(&write_png(&chart), "format=png").bytes;
    let output = convert(&file, "format=png width=830").bytes;
    let top_row: Vec<_> = read_png(&output).pixels().take(830).map(|pixel| pixel[0] > 0).collect();
    assert_eq!(top_row.windows(2).filter(|pair| pair == &[false, true]).count(), 27);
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
