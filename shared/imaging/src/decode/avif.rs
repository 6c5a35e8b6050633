//! Decodes AVIF, still or animated, with libavif.

use std::borrow::Cow;

use image::DynamicImage;

use super::{
    display_transform::DisplayTransform,
    source::{Decoded, Frame, Source},
};
use crate::{
    colour::ColourSpace,
    container::heif::Heif,
    failure::{self, Result},
    ffi::libavif::{DecodeError, Decoder},
    header::Header,
    orientation::Orientation,
    pixels::{alpha, sample::Sample, ycbcr::Planes},
    size::Size,
};

const FORMAT_NAME: &str = "AVIF";
/// What libavif says of a file that is cut short.
const TRUNCATED_MESSAGE: &str = "Truncated data";

pub struct AvifSource<'a> {
    /// The file itself or, if libavif refuses that, a copy in a new container.
    repaired: Cow<'a, [u8]>,
    heif: Option<Heif<'a>>,
    display_transform: DisplayTransform,
    header: Header,
    max_pixels: u64,
}

pub fn open(file: &[u8], max_pixels: u64) -> Result<AvifSource<'_>> {
    let heif = Heif::parse(file);
    // Early encoders broke rules of the container that libavif now enforces. If libavif refuses a file, it is
    // given the same picture data in a newly written container.
    let repaired = match Decoder::parse(file) {
        Ok(_) => Cow::Borrowed(file),
        Err(cause) if cause == TRUNCATED_MESSAGE => return Err(to_failure(cause)),
        Err(cause) => {
            Cow::Owned(heif.as_ref().and_then(Heif::stripped_avif).ok_or_else(|| to_failure(cause))?)
        }
    };
    let decoder = Decoder::parse(&repaired).map_err(to_failure)?;
    let display_transform =
        DisplayTransform::new(heif.as_ref(), Size::new(decoder.image().width, decoder.image().height));
    let (frames, play_count) = decoder.frames_and_plays();
    drop(decoder);
    let header = display_transform.header();
    Ok(AvifSource {
        repaired,
        heif,
        display_transform,
        header: header.with_frames(
            frames,
            play_count,
            header.coded_size.pixels().saturating_mul(frames.into()),
        ),
        max_pixels,
    })
}

impl Source for AvifSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _scale: f64) -> Result<Decoded<'_>> {
        let mut decoder = Decoder::parse(&self.repaired).map_err(to_failure)?;
        let image = decoder.image();
        let code_points = (image.colorPrimaries as u8, image.transferCharacteristics as u8);
        let icc = decoder.icc_profile().or_else(|| self.heif.as_ref()?.icc_profile());
        let colour = ColourSpace::from_icc_or_cicp(icc, Some(code_points));
        let mut next_frame = move || {
            let duration_ms = decoder.decode_next_frame(self.max_pixels).map_err(|error| match error {
                DecodeError::TooManyPixels => failure::larger_than_declared(FORMAT_NAME, self.max_pixels),
                DecodeError::Other(cause) => to_failure(cause),
            })?;
            let pixels = if decoder.image().depth > 8 {
                frame_pixels::<u16>(&decoder)?
            } else {
                frame_pixels::<u8>(&decoder)?
            };
            Ok(Frame { pixels: self.display_transform.crop(pixels, 1), duration_ms })
        };
        match self.header.animation {
            Some(animation) => Ok(Decoded::whole_frames(
                next_frame()?,
                (1..animation.frames).map(move |_| next_frame()),
                colour,
            )),
            // The decoder is dropped here, which frees its planes before the encoder needs the memory.
            None => Ok(Decoded::still(next_frame()?.pixels, colour)),
        }
    }

    fn is_lossless(&self) -> bool {
        false
    }

    fn stripped(&self) -> Option<Vec<u8>> {
        let is_upright_still =
            self.header.orientation == Orientation::UPRIGHT && self.header.animation.is_none();
        self.heif.as_ref().filter(|_| is_upright_still)?.stripped_avif()
    }
}

fn frame_pixels<T: Sample>(decoder: &Decoder) -> Result<DynamicImage> {
    let (colour, alpha) = decoder.planes::<T>().ok_or_else(|| failure::truncated(FORMAT_NAME))?;
    let pixels = colour.to_rgb().map_err(to_failure)?;
    let Some(luma) = alpha else { return Ok(pixels) };
    let alpha = Planes { luma, chroma: None, full_range: true, ..colour }.to_rgb().map_err(to_failure)?;
    let mut pixels = alpha::attach(pixels, alpha)?;
    if decoder.image().alphaPremultiplied != 0 {
        alpha::unpremultiply(&mut pixels);
    }
    Ok(pixels)
}

fn to_failure(cause: String) -> imgpress_model::output::Failure {
    if cause == TRUNCATED_MESSAGE {
        failure::truncated(FORMAT_NAME)
    } else {
        failure::unreadable(FORMAT_NAME, cause)
    }
}
