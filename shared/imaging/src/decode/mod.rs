//! Decodes each input format, in two stages. [`open`] reads only the header, so that the limits can be
//! checked before [`ImageFile::decode`] allocates any pixels.

mod avif;
mod bmp;
mod canvas;
mod display_transform;
mod gif;
#[cfg(feature = "heic")]
mod heic;
mod image_error;
mod jpeg;
mod png;
mod source;
mod tiff;
mod webp;

use imgpress_model::media::ImageType;

use self::source::{Decoded, Source};
pub use self::source::{Frame, LaterFrames};
use crate::{
    colour::ColourSpace,
    content::Content,
    failure::{self, Result},
    header::Header,
    window::{Need, Window},
};

const MAX_PAGES: usize = 10_000;

/// A file whose header has been read.
pub struct ImageFile<'a> {
    pub image_type: ImageType,
    byte_count: usize,
    pub header: Header,
    source: Box<dyn Source + 'a>,
}

/// A file that is being decoded, with what the later steps need to know about its frames.
pub struct Input<'a> {
    pub file: &'a ImageFile<'a>,
    pub colour_space: ColourSpace,
    pub content: Content,
    /// The part of the picture that the frames show.
    pub window: Window,
}

/// Finds the file's format from its first bytes, and reads its header.
///
/// Only AVIF uses `max_pixels`. The true size of its frames is not known until they are decoded, so its decoder
/// must enforce the limit itself. The other formats report their true size in the header.
pub fn open(file: &[u8], max_pixels: u64) -> Result<ImageFile<'_>> {
    let image_type = ImageType::sniff(file).ok_or_else(|| match file {
        [] => failure::undecodable("The file is empty. Upload it again."),
        _ => failure::undecodable("The file is not a JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP image."),
    })?;
    let source: Box<dyn Source> = match image_type {
        ImageType::Jpeg => Box::new(jpeg::open(file)?),
        ImageType::Png => Box::new(png::open(file)?),
        ImageType::Webp => Box::new(webp::open(file)?),
        ImageType::Gif => Box::new(gif::open(file)?),
        ImageType::Avif => Box::new(avif::open(file, max_pixels)?),
        ImageType::Bmp => Box::new(bmp::open(file)?),
        ImageType::Tiff => Box::new(tiff::open(file)?),
        #[cfg(feature = "heic")]
        ImageType::Heic => Box::new(heic::open(file)?),
        #[cfg(not(feature = "heic"))]
        ImageType::Heic => {
            return Err(failure::undecodable("This service is built without HEIC. Upload a JPEG."));
        }
    };
    Ok(ImageFile { image_type, byte_count: file.len(), header: source.header(), source })
}

impl ImageFile<'_> {
    /// See [`Source::pages`].
    pub fn pages(&self) -> u32 {
        self.source.pages().clamp(1, MAX_PAGES) as u32
    }

    /// See [`Source::window_for`].
    pub fn window_for(&self, need: Need, max_pixels: u64) -> Window {
        self.source.window_for(need, max_pixels)
    }

    /// Decodes the first frame now, and returns it with the later ones, which are decoded as they are asked for.
    pub fn decode(&self, window: Window) -> Result<(Input<'_>, Frame, Box<dyn LaterFrames + '_>)> {
        let Decoded { first_frame, later_frames, colour_space } = self.source.decode(window)?;
        let content = Content::of(&first_frame.pixels, self.source.is_lossless().then_some(self.byte_count));
        Ok((Input { file: self, colour_space, content, window }, first_frame, later_frames))
    }

    /// See [`Source::own_data`]. `None` also if it has more than `max_bytes`.
    pub fn own_data(&self, max_bytes: usize) -> Option<Vec<u8>> {
        self.source.own_data(max_bytes).filter(|bytes| bytes.len() <= max_bytes)
    }
}
