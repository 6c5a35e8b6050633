//! Decodes PNG and its animated form, APNG, with the `png` crate.

mod own_data;

use std::{borrow::Cow, io::Cursor};

use image::DynamicImage;
use imgpress_model::output::Failure;
use png::{BitDepth, BlendOp, DecodeOptions, DecodingError, DisposeOp, Transformations};

use super::{
    canvas::{self, Disposal, Patch},
    source::{Decoded, Source},
};
use crate::{
    colour::ColourSpace,
    container::png::Png,
    failure::{self, Result},
    header::Header,
    orientation::Orientation,
    pixel_aspect::PixelAspect,
    pixels::sample::Sample,
    size::Size,
    window::Window,
};

const FORMAT_NAME: &str = "PNG";

type Reader<'a> = png::Reader<Cursor<&'a [u8]>>;

pub struct PngSource<'a> {
    png: Png<'a>,
    /// The file itself or, if it has no end chunk, a copy that has one.
    repaired: Cow<'a, [u8]>,
    header: Header,
}

pub fn open(file: &[u8]) -> Result<PngSource<'_>> {
    let png = Png(file);
    let size: Size = png
        .chunk(b"IHDR")
        .and_then(numbers)
        .map(|[width, height]| Size::new(width, height))
        .ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    let [frames, play_count] = png.chunk(b"acTL").and_then(numbers).unwrap_or_default();
    let frame_pixels =
        png.all(*b"fcTL").filter_map(numbers).map(|[_, width, height]| Size::new(width, height).pixels());
    let header = Header {
        pixel_aspect: pixel_aspect(&png),
        ..Header::still(size, Orientation::from_exif(png.chunk(b"eXIf")))
    };
    let header = header.with_frames(frames, play_count, frame_pixels.fold(0, u64::saturating_add));
    let repaired = if png.chunk(b"IEND").is_some() {
        Cow::Borrowed(file)
    } else {
        Cow::Owned(png.with_repaired_ending())
    };
    Ok(PngSource { png, repaired, header })
}

/// The first numbers of a chunk.
fn numbers<const N: usize>(chunk: &[u8]) -> Option<[u32; N]> {
    Some(chunk.as_chunks().0.first_chunk()?.map(u32::from_be_bytes))
}

fn pixel_aspect(png: &Png) -> PixelAspect {
    match png.chunk(b"pHYs").and_then(|chunk| Some((numbers(chunk)?.map(f64::from), chunk.get(8)?))) {
        // Without a unit, the numbers are only a ratio.
        Some(([across, down], 0)) => PixelAspect::from_resolution(across, down),
        Some(([across, down], _)) => PixelAspect::from_fax_pixels_per_metre(across, down),
        None => PixelAspect::SQUARE,
    }
}

impl Source for PngSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _window: Window) -> Result<Decoded<'_>> {
        let mut reader = self.reader(Transformations::EXPAND)?;
        let colour = self.colour_space(&reader);
        let Some(animation) = self.header.animation else {
            return Ok(Decoded::still(self.read_pixels(&mut reader)?, colour));
        };
        if reader.info().frame_control.is_none() {
            // The default image is not part of this animation. It is only for viewers that cannot animate, so
            // it is skipped.
            self.read_pixels(&mut reader)?;
        }
        let patches = (0..animation.frames).map(move |_| self.read_patch(&mut reader));
        canvas::composite(FORMAT_NAME, &self.header, patches, colour)
    }

    fn own_data(&self, max_bytes: usize) -> Option<Vec<u8>> {
        // Only the default image is kept. That is the right picture unless the animation starts with a different one.
        let default_image_is_output =
            self.header.animation.is_none() || self.png.default_image_is_first_frame();
        let reader = self.reader(Transformations::IDENTITY).ok()?;
        let is_usable = default_image_is_output
            && self.header.orientation == Orientation::UPRIGHT
            && matches!(self.colour_space(&reader), ColourSpace::Srgb)
            && self.png.all(*b"IDAT").map(<[u8]>::len).sum::<usize>() <= max_bytes;
        is_usable.then(|| own_data::rebuild(&self.png, reader))?
    }
}

impl PngSource<'_> {
    fn reader(&self, transformations: Transformations) -> Result<Reader<'_>> {
        if self.png.has_wrong_crc(&[b"IHDR", b"PLTE"]) {
            return Err(failure::unreadable(FORMAT_NAME, "its header or its palette is damaged"));
        }
        // Some programs write a wrong CRC over good pixels, and browsers show those files. The compressed data has a
        // checksum of its own, which then decides.
        let has_wrong_crc_in_picture = self.png.has_wrong_crc(&[b"IDAT"]);
        let has_wrong_crc = has_wrong_crc_in_picture || self.png.has_wrong_crc(&[b"fdAT", b"IEND"]);
        // The decoder misses that checksum if it is in a chunk of its own, so it is checked here too. No picture's data
        // inflates to this many bytes, since a pixel takes at most eight, and each row one more.
        let max_bytes = 16 * self.header.size.pixels();
        if has_wrong_crc_in_picture && !self.png.picture_data_is_intact(max_bytes) {
            return Err(failure::unreadable(FORMAT_NAME, "its data is damaged"));
        }
        let mut options = DecodeOptions::default();
        options.set_ignore_crc(has_wrong_crc);
        options.set_ignore_adler32(!has_wrong_crc);
        let mut decoder = png::Decoder::new_with_options(Cursor::new(&*self.repaired), options);
        decoder.set_transformations(transformations);
        decoder.set_ignore_text_chunk(true);
        decoder.read_info().map_err(|error| self.to_failure(error))
    }

    /// The first of these that the file has decides: `cICP`, a profile, `sRGB`, and `gAMA` with or without `cHRM`.
    fn colour_space(&self, reader: &Reader) -> ColourSpace {
        let icc = reader.info().icc_profile.as_deref();
        let fraction = |number: u32| number as f32 / 100_000.0;
        match (self.png.chunk(b"cICP"), self.png.chunk(b"gAMA").and_then(numbers)) {
            (Some(&[primaries, transfer, ..]), _) => ColourSpace::from_cicp(primaries, transfer),
            (_, Some([gamma])) if icc.is_none() && self.png.chunk(b"sRGB").is_none() => {
                let points = self
                    .png
                    .chunk(b"cHRM")
                    .and_then(numbers::<8>)
                    .map(|numbers| bytemuck::cast(numbers.map(fraction)));
                ColourSpace::from_gamma(fraction(gamma), points)
            }
            _ => ColourSpace::from_icc(icc),
        }
    }

    fn read_pixels(&self, reader: &mut Reader) -> Result<DynamicImage> {
        match reader.output_color_type().1 {
            BitDepth::Sixteen => self.read_samples(reader, u16::from_be),
            _ => self.read_samples(reader, u8::from_be),
        }
    }

    fn read_samples<T: Sample>(
        &self,
        reader: &mut Reader,
        from_big_endian: impl Fn(T) -> T,
    ) -> Result<DynamicImage> {
        let channels = reader.output_color_type().0.samples();
        let mut samples = vec![T::DEFAULT_MIN_VALUE; self.header.size.pixels() as usize * channels];
        let frame = reader
            .next_frame(bytemuck::cast_slice_mut(&mut samples))
            .map_err(|error| self.to_failure(error))?;
        samples.truncate(frame.buffer_size() / size_of::<T>());
        samples.iter_mut().for_each(|sample| *sample = from_big_endian(*sample));
        T::build_image(Size::new(frame.width, frame.height), channels, samples)
            .ok_or_else(|| failure::truncated(FORMAT_NAME))
    }

    fn read_patch(&self, reader: &mut Reader) -> Result<Patch> {
        let pixels = self.read_pixels(reader)?.into_rgba8();
        let control = reader.info().frame_control.unwrap_or_default();
        let per_second = if control.delay_den == 0 { 100 } else { u32::from(control.delay_den) };
        Ok(Patch {
            pixels,
            left: control.x_offset,
            top: control.y_offset,
            blend: control.blend_op == BlendOp::Over,
            disposal: match control.dispose_op {
                DisposeOp::None => Disposal::Keep,
                DisposeOp::Background => Disposal::Clear,
                DisposeOp::Previous => Disposal::Restore,
            },
            duration_ms: (u32::from(control.delay_num) * 1000 + per_second / 2) / per_second,
        })
    }

    fn to_failure(&self, error: DecodingError) -> Failure {
        // A file that needed repair had lost its end, which is then the likely cause of any error.
        match self.repaired {
            Cow::Owned(_) => failure::truncated(FORMAT_NAME),
            Cow::Borrowed(_) => failure::decoder_error(FORMAT_NAME, error),
        }
    }
}
