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
    window::Window,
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
        Err(cause) => Cow::Owned(
            heif.as_ref()
                .and_then(|heif| heif.avif_with_metadata(None, None))
                .ok_or_else(|| to_failure(cause))?,
        ),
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

    fn pages(&self) -> usize {
        self.heif.as_ref().map_or(1, Heif::separate_pictures)
    }

    fn decode(&self, _window: Window) -> Result<Decoded<'_>> {
        let mut decoder = Decoder::parse(&self.repaired).map_err(to_failure)?;
        let colour = self.colour_space(&decoder);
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
            Ok(Frame { pixels: self.display_transform.crop(pixels), duration_ms })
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

    fn own_data(&self, max_bytes: usize) -> Option<Vec<u8>> {
        let (heif, decoder) = (self.heif.as_ref()?, Decoder::parse(&self.repaired).ok()?);
        let is_usable = self.header.orientation == Orientation::UPRIGHT
            && self.header.animation.is_none()
            && matches!(self.colour_space(&decoder), ColourSpace::Srgb)
            && !self.display_transform.has_crop();
        let bare = is_usable.then(|| heif.bare_avif())?.filter(|bare| bare.len() <= max_bytes)?;
        // libavif may read the container otherwise than we do. It must use every item that was copied, to the same effect.
        let pixels_of =
            |source: &AvifSource| Some(source.decode(Window::whole(&self.header)).ok()?.first_frame.pixels);
        let pixels = pixels_of(&open(&bare, self.max_pixels).ok()?)?;
        let uses_every_item = pixels.has_alpha() == heif.alpha_item(heif.primary).is_some();
        (uses_every_item && pixels == pixels_of(self)?).then_some(bare)
    }
}

impl AvifSource<'_> {
    fn colour_space(&self, decoder: &Decoder) -> ColourSpace {
        let image = decoder.image();
        let code_points = (image.colorPrimaries as u8, image.transferCharacteristics as u8);
        let icc = decoder.icc_profile().or_else(|| self.heif.as_ref()?.icc_profile());
        ColourSpace::from_icc_or_cicp(icc, Some(code_points))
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
