//! Decodes PNG and its animated form, APNG, with the `png` crate.

use std::{borrow::Cow, io::Cursor};

use image::DynamicImage;
use imgpress_model::output::Failure;
use png::{BitDepth, BlendOp, DecodingError, DisposeOp, Transformations};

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
    pixels::sample::Sample,
    size::Size,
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
    let two_numbers = |name| {
        let [first, second] = *png.chunk(name)?.as_chunks().0.first_chunk()?;
        Some((u32::from_be_bytes(first), u32::from_be_bytes(second)))
    };
    let size: Size = two_numbers(b"IHDR").ok_or_else(|| failure::truncated(FORMAT_NAME))?.into();
    let (frames, play_count) = two_numbers(b"acTL").unwrap_or_default();
    let header =
        Header::still(size, Orientation::from_exif(png.chunk(b"eXIf"))).with_frames(frames, play_count);
    let repaired = if png.chunk(b"IEND").is_some() {
        Cow::Borrowed(file)
    } else {
        Cow::Owned(png.with_repaired_ending())
    };
    Ok(PngSource { png, repaired, header })
}

impl Source for PngSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _needed_scale: f64) -> Result<Decoded<'_>> {
        let mut decoder = png::Decoder::new(Cursor::new(&*self.repaired));
        decoder.set_transformations(Transformations::EXPAND);
        decoder.set_ignore_text_chunk(true);
        let mut reader = decoder.read_info().map_err(|error| self.to_failure(error))?;
        let colour = match self.png.chunk(b"cICP") {
            Some(&[primaries, transfer, ..]) => ColourSpace::from_cicp(primaries, transfer),
            _ => ColourSpace::from_icc(reader.info().icc_profile.as_deref()),
        };
        let Some(animation) = self.header.animation else {
            return Ok(Decoded::still(self.read_pixels(&mut reader)?, colour));
        };
        if reader.info().frame_control.is_none() {
            // The default image is not part of this animation. It is only for viewers that cannot animate, so
            // it is skipped.
            self.read_pixels(&mut reader)?;
        }
        let patches = (0..animation.frames).map(move |_| self.read_patch(&mut reader));
        Decoded::animated(FORMAT_NAME, canvas::composite(self.header.size, patches), colour)
    }

    fn stripped(&self) -> Option<Vec<u8>> {
        // Stripping keeps only the default image. That is the right picture unless the animation starts with
        // a different one.
        let default_image_is_output =
            self.header.animation.is_none() || self.png.default_image_is_first_frame();
        (default_image_is_output && self.header.orientation == Orientation::UPRIGHT)
            .then(|| self.png.stripped())
    }
}

impl PngSource<'_> {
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
            Cow::Borrowed(_) => failure::unreadable(FORMAT_NAME, error),
        }
    }
}
