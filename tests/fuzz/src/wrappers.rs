//! The codec wrappers are safe functions, so no arguments may make them cause a memory error. libavif's
//! decoder is left to the `avif` target.

use image::{DynamicImage, RgbImage, RgbaImage};
use imgpress_imaging::internals::{
    Orientation, Size, libavif, libwebp,
    turbojpeg::{self, Layout},
};

/// The size of the fixtures that seed the fuzzer. The wrapper refuses a file of any other size before it
/// allocates.
const SIZE: Size = Size { width: 96, height: 64 };

/// The file's last bytes choose the arguments.
pub fn turbojpeg(bytes: &[u8]) {
    let Some((&choice, file)) = bytes.split_last() else { return };
    let layout = [Layout::Grey, Layout::Rgb, Layout::Cmyk, Layout::Rgb][usize::from(choice & 3)];
    let field = |nth: usize| u32::from(file.iter().nth_back(nth).copied().unwrap_or(0) % 128);
    let area = Size::new(field(0), field(1)).at(field(2) & !7, field(3));
    let area = file.len().is_multiple_of(2).then_some(area);
    if let Ok(decoded) = turbojpeg::decompress(file, SIZE, layout, u32::from(choice >> 2 & 15), area) {
        assert_eq!(decoded.samples.len() as u64, decoded.size.pixels() * layout as u64);
        let [transpose, flip_x, flip_y] = [5, 6, 7].map(|bit| choice >> bit & 1 == 1);
        turbojpeg::transcode(file, Orientation { transpose, flip_x, flip_y }, choice & 1 == 1);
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

/// The file's lossy picture goes to the decoder. Its last three bytes also choose a size and settings for the encoder.
pub fn libwebp(bytes: &[u8]) {
    libwebp::decode_lossy(bytes.get(20..).unwrap_or_default(), SIZE);
    let [.., width, height, flags] = *bytes else { return };
    let size = Size::new((width % 40).into(), (height % 40).into());
    let plane = |size: Size| bytes.iter().copied().cycle().take(size.pixels() as usize).collect::<Vec<_>>();
    let [mut luma, mut cb, mut cr] = [size, size.halved(), size.halved()].map(plane);
    let defaults = webp::WebPConfig::new().expect("libwebp starts");
    let config = webp::WebPConfig { method: (flags & 7).into(), lossless: (flags >> 7).into(), ..defaults };
    let _ = libwebp::encode_planes(size, [&mut luma, &mut cb, &mut cr], &config);
}
