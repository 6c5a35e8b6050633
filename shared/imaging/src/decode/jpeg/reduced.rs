//! Decodes a camera's JPEG at a reduced size.
//!
//! Most of the time goes to the Huffman codes, which must all be read to find where each block starts. libjpeg-turbo reads
//! them one by one. This decodes only the coefficients that the size can show, and leaps over the others. It gives up on any
//! file that is unusual or damaged, which libjpeg-turbo then decodes or explains.

use image::RgbImage;

use super::{
    bits::ScanData,
    component::{Component, MAX_SIDE},
};
use crate::{container::jpeg_scan::OnlyScan, ffi::cpu::with_wide_vectors, pixels::sample::to_u8, size::Size};

/// Decodes a picture of `full` size at `eighths`/8 of that, rounded up.
pub fn decode(scan: &OnlyScan, full: Size, eighths: u32) -> Option<RgbImage> {
    let luma_blocks = scan.components[0].blocks;
    let unit = Size::new(luma_blocks.width * eighths, luma_blocks.height * eighths);
    let size = Size::new(full.width * eighths, full.height * eighths).divided_by(8);
    if unit.width.max(unit.height) > MAX_SIDE || size.pixels() == 0 {
        return None;
    }
    let units_across = size.width.div_ceil(unit.width);
    let [luma, cb, cr] = &scan.components;
    // Chroma is reduced less than luma, so that both come out at the same size.
    let mut components = [
        Component::new(luma, Size::new(eighths, eighths), units_across)?,
        Component::new(cb, unit, units_across)?,
        Component::new(cr, unit, units_across)?,
    ];
    let mut picture = RgbImage::new(size.width, size.height);
    let (mut data, row_bytes) = (ScanData::new(scan.data), 3 * size.width as usize);
    let interval = scan.restart_interval.map_or(usize::MAX, |units| units.get().into());
    let (mut until_restart, mut restarts) = (interval, 0);
    with_wide_vectors(
        #[inline(always)]
        || {
            for strip in picture.chunks_mut(row_bytes * unit.height as usize) {
                for column in 0..units_across {
                    if until_restart == 0 {
                        data.restart(restarts)?;
                        components.iter_mut().for_each(Component::restart);
                        (until_restart, restarts) = (interval, restarts + 1);
                    }
                    until_restart -= 1;
                    data.read_unit(
                        #[inline(always)]
                        |bits| {
                            for component in &mut components {
                                component.read_unit(bits, column)?;
                            }
                            Some(())
                        },
                    )?;
                }
                for (y, row) in strip.chunks_exact_mut(row_bytes).enumerate() {
                    to_rgb(components.each_ref().map(|component| component.row(y)), row.as_chunks_mut().0);
                }
            }
            Some(())
        },
    )?;
    Some(picture)
}

#[inline(always)]
fn to_rgb([luma, cb, cr]: [&[u8]; 3], pixels: &mut [[u8; 3]]) {
    for (((pixel, &luma), &cb), &cr) in pixels.iter_mut().zip(luma).zip(cb).zip(cr) {
        let (luma, cb, cr) = (f32::from(luma), f32::from(cb) - 128.0, f32::from(cr) - 128.0);
        *pixel = [
            to_u8(luma + 1.402 * cr),
            to_u8(luma - 0.344_136 * cb - 0.714_136 * cr),
            to_u8(luma + 1.772 * cb),
        ];
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use image::{DynamicImage, Rgb};
    use imgpress_model::{output::Format, rates::Effort};

    use super::*;
    use crate::{
        container::jpeg::Jpeg,
        content::Content,
        decode::jpeg::{decompress, size},
        encode::{self, Method},
        ffi::turbojpeg,
        orientation::Orientation,
    };

    fn fixture(name: &str) -> Vec<u8> {
        std::fs::read(format!("{}/tests/fixtures/colour/{name}.jpg", env!("CARGO_MANIFEST_DIR"))).unwrap()
    }

    /// Noise gives long codes, full blocks and many bytes of `FF`.
    fn noise(random: &mut Rng, width: u32, height: u32, quality: u8) -> Vec<u8> {
        let picture = RgbImage::from_fn(width, height, |_, _| Rgb([(); 3].map(|()| random.u8(40..216))));
        let picture = DynamicImage::from(picture);
        let method = Method::new(Format::Jpeg, Effort::Full, Content::Photo, &picture);
        let file = encode::still(&picture, method, quality).unwrap().bytes;
        turbojpeg::transcode(&file, Orientation::UPRIGHT, false).unwrap().0
    }

    fn ours(file: &[u8], eighths: u32) -> Option<RgbImage> {
        let jpeg = Jpeg::parse(file).filter(|jpeg| size(jpeg).pixels() < 1_000_000)?;
        decode(&OnlyScan::of(&jpeg)?, size(&jpeg), eighths)
    }

    fn theirs(file: &[u8], eighths: u32) -> Option<Vec<u8>> {
        Some(decompress(&Jpeg::parse(file)?, eighths, None, "JPEG").ok()?.samples)
    }

    fn differences(file: &[u8], eighths: u32) -> Vec<u8> {
        let (ours, theirs) = (ours(file, eighths).unwrap(), theirs(file, eighths).unwrap());
        assert_eq!(ours.len(), theirs.len());
        ours.iter().zip(theirs).map(|(ours, theirs)| ours.abs_diff(theirs)).collect()
    }

    /// At 3/8, libjpeg-turbo also keeps just the coarsest patterns. At other sizes it averages.
    #[test]
    fn it_gives_what_libjpeg_turbo_does_at_any_size_and_quality() {
        let mut random = Rng::with_seed(1);
        for round in 0..40 {
            let sides = if round < 4 { 300..400 } else { 1..70 };
            let [width, height] = [(); 2].map(|()| random.u32(sides.clone()));
            let quality = if round % 2 == 0 { 100 } else { random.u8(30..100) };
            let file = noise(&mut random, width, height, quality);
            assert!(differences(&file, 3).iter().all(|&difference| difference <= 3), "round {round}");
        }
    }

    #[test]
    fn it_takes_each_usual_sampling_and_restart_markers() {
        for name in ["baseline", "444", "422", "440", "411", "restarts"] {
            for eighths in 1..=if name == "411" { 2 } else { 4 } {
                let differences = differences(&fixture(name), eighths);
                let mean =
                    differences.iter().map(|&it| f64::from(it)).sum::<f64>() / differences.len() as f64;
                assert!(mean < 4.0, "{name} at {eighths}/8: {mean}");
            }
        }
        for name in ["progressive", "rgb", "cmyk"] {
            assert!(ours(&fixture(name), 1).is_none(), "{name}");
        }
    }

    #[test]
    fn it_never_takes_a_scan_in_which_libjpeg_turbo_finds_data_missing() {
        let mut random = Rng::with_seed(2);
        let (files, mut taken) = ([fixture("restarts"), noise(&mut random, 48, 40, 85)], 0);
        for round in 0..2000 {
            let mut file = files[round % 2].clone();
            let scan_bytes = OnlyScan::of(&Jpeg::parse(&file).unwrap()).unwrap().data.len();
            let at = file.len() - 3 - random.usize(..scan_bytes);
            match random.u8(..3) {
                0 => file.truncate(at),
                1 => drop(file.remove(at)),
                _ => file[at] = random.u8(..),
            }
            let eighths = random.u32(1..=4);
            if ours(&file, eighths).is_some() {
                assert!(theirs(&file, eighths).is_some(), "round {round}");
                taken += 1;
            }
        }
        assert!((100..1300).contains(&taken), "{taken}");
    }

    #[test]
    fn no_damage_to_the_tables_makes_it_panic() {
        let mut random = Rng::with_seed(3);
        let (sound, mut refused) = (noise(&mut random, 24, 24, 85), 0);
        for _ in 0..3000 {
            let mut file = sound.clone();
            for _ in 0..random.u8(1..4) {
                file[random.usize(..350)] = random.u8(..);
            }
            refused += usize::from(ours(&file, random.u32(1..=4)).is_none());
        }
        assert!((300..2700).contains(&refused), "{refused}");
    }
}
