//! AVIF, still or animated, by libavif.

use std::borrow::Cow;

use image::DynamicImage;

use super::{
    presentation::Presentation,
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

const NAME: &str = "AVIF";
const CUT_SHORT: &str = "Truncated data";

pub struct AvifSource<'a> {
    tidy: Cow<'a, [u8]>,
    heif: Option<Heif<'a>>,
    presentation: Presentation,
    header: Header,
    max_pixels: u64,
}

pub fn open(file: &[u8], max_pixels: u64) -> Result<AvifSource<'_>> {
    let heif = Heif::parse(file);
    // Early encoders broke rules of the container that libavif now enforces. Written again, their files keep them.
    let tidy = match Decoder::parse(file) {
        Ok(_) => Cow::Borrowed(file),
        Err(cause) if cause == CUT_SHORT => return Err(failed(cause)),
        Err(cause) => Cow::Owned(heif.as_ref().and_then(Heif::stripped_avif).ok_or_else(|| failed(cause))?),
    };
    let decoder = Decoder::parse(&tidy).map_err(failed)?;
    let presentation =
        Presentation::new(heif.as_ref(), Size::new(decoder.image().width, decoder.image().height));
    let (frames, plays) = decoder.frames_and_plays();
    drop(decoder);
    Ok(AvifSource {
        tidy,
        heif,
        presentation,
        header: presentation.header().with_frames(frames, plays),
        max_pixels,
    })
}

impl Source for AvifSource<'_> {
    fn header(&self) -> Header {
        self.header
    }

    fn decode(&self, _detail: f64) -> Result<Decoded<'_>> {
        let mut decoder = Decoder::parse(&self.tidy).map_err(failed)?;
        let image = decoder.image();
        let code_points = (image.colorPrimaries as u8, image.transferCharacteristics as u8);
        let icc = decoder.icc_profile().or_else(|| self.heif.as_ref()?.icc_profile());
        let colour = ColourSpace::from_either(icc, Some(code_points));
        let mut next = move || {
            let duration_ms = decoder.decode_next_frame(self.max_pixels).map_err(|error| match error {
                DecodeError::TooManyPixels => failure::larger_than_declared(NAME, self.max_pixels),
                DecodeError::Other(cause) => failed(cause),
            })?;
            let pixels =
                if decoder.image().depth > 8 { pixels::<u16>(&decoder)? } else { pixels::<u8>(&decoder)? };
            Ok(Frame { pixels: self.presentation.crop(pixels), duration_ms })
        };
        match self.header.animation {
            Some(animation) => Decoded::animated(NAME, (0..animation.frames).map(move |_| next()), colour),
            // This frees the decoder's planes before the encoder needs the room.
            None => Ok(Decoded::still(next()?.pixels, colour)),
        }
    }

    fn stripped(&self) -> Option<Vec<u8>> {
        let plain = self.header.orientation == Orientation::UPRIGHT && self.header.animation.is_none();
        self.heif.as_ref().filter(|_| plain)?.stripped_avif()
    }
}

fn pixels<T: Sample>(decoder: &Decoder) -> Result<DynamicImage> {
    let (colour, alpha) = decoder.planes::<T>().ok_or_else(|| failure::truncated(NAME))?;
    let pixels = colour.to_rgb().map_err(failed)?;
    let Some(luma) = alpha else { return Ok(pixels) };
    let alpha = Planes { luma, chroma: None, full_range: true, ..colour }.to_rgb().map_err(failed)?;
    let mut pixels = alpha::attach(pixels, alpha)?;
    if decoder.image().alphaPremultiplied != 0 {
        alpha::unpremultiply(&mut pixels);
    }
    Ok(pixels)
}

fn failed(cause: String) -> imgpress_model::output::Failure {
    if cause == CUT_SHORT { failure::truncated(NAME) } else { failure::unreadable(NAME, cause) }
}
