//! The codec wrappers are safe functions, so no arguments may make them cause a memory error. libavif's
//! decoder is left to the `avif` target.

use image::{DynamicImage, RgbImage, RgbaImage};
use imgpress_imaging::internals::{
    Orientation, Size, libavif,
    turbojpeg::{self, Layout},
};

/// The size of the fixtures that seed the fuzzer. The wrapper refuses a file of any other size before it
/// allocates.
const SIZE: Size = Size { width: 96, height: 64 };

/// The file's last byte chooses the arguments.
pub fn turbojpeg(bytes: &[u8]) {
    let Some((&choice, file)) = bytes.split_last() else { return };
    let layout = [Layout::Grey, Layout::Rgb, Layout::Cmyk, Layout::Rgb][usize::from(choice & 3)];
    if let Ok(decoded) = turbojpeg::decompress(file, SIZE, layout, u32::from(choice >> 2 & 15)) {
        assert_eq!(decoded.samples.len() as u64, decoded.size.pixels() * layout as u64);
        let [transpose, flip_x, flip_y] = [5, 6, 7].map(|bit| choice >> bit & 1 == 1);
        turbojpeg::turn_upright(file, Orientation { transpose, flip_x, flip_y });
    }
}

/// The first four bytes choose the size and the settings. The rest are repeated to fill the picture.
pub fn libavif_encoder(bytes: &[u8]) {
    let [width, height, quality, flags, samples @ ..] = bytes else { return };
    let (width, height, has_alpha) = (u32::from(width % 40), u32::from(height % 40), flags & 1 == 1);
    let samples = samples
        .iter()
        .copied()
        .cycle()
        .take((width * height * (3 + u32::from(has_alpha))) as usize)
        .collect();
    let picture: Option<DynamicImage> = if has_alpha {
        RgbaImage::from_raw(width, height, samples).map(Into::into)
    } else {
        RgbImage::from_raw(width, height, samples).map(Into::into)
    };
    let settings =
        libavif::Settings { quality: *quality, speed: 6 + (flags >> 2) % 6, full_chroma: flags & 2 == 2 };
    if let Some(Ok(file)) = picture.map(|picture| libavif::encode(&picture, &settings)) {
        let mut decoder = libavif::Decoder::parse(&file).expect("an output parses");
        assert!(decoder.decode_next_frame(40 * 40).is_ok() && decoder.planes::<u8>().is_some());
    }
}
