//! Finds the blocks of metadata in each format.

use std::borrow::Cow;

use imgpress_model::media::ImageType;

use crate::container::{
    heif::Heif,
    jpeg,
    png::{self, Png},
    tiff::{Directory, tag},
    webp::Webp,
};

#[derive(Default)]
pub struct Metadata<'a> {
    /// Data with the structure of a TIFF file.
    pub(super) exif: Option<Cow<'a, [u8]>>,
    pub(super) xmp: Option<Cow<'a, [u8]>>,
    pub(super) iptc: Option<&'a [u8]>,
    /// A PNG can also hold plain text under standard keywords.
    pub(super) png: Option<Png<'a>>,
}

impl<'a> Metadata<'a> {
    pub fn read(file: &'a [u8], image_type: ImageType) -> Self {
        let borrowed = |exif: Option<&'a [u8]>, xmp: Option<&'a [u8]>, iptc| Self {
            exif: exif.map(Cow::Borrowed),
            xmp: xmp.map(Cow::Borrowed),
            iptc,
            png: None,
        };
        match image_type {
            ImageType::Jpeg => borrowed(jpeg::exif(file), jpeg::xmp(file), jpeg::iptc(file)),
            ImageType::Webp => borrowed(Webp(file).chunk(b"EXIF"), Webp(file).chunk(b"XMP "), None),
            ImageType::Tiff => {
                let bytes = |tag| Directory::chain(file).next()?.bytes(tag);
                borrowed(Some(file), bytes(tag::XMP), bytes(tag::IPTC))
            }
            ImageType::Png => {
                let png = Png(file);
                let xmp = png.text(png::XMP_KEYWORD).map(|text| text.into_bytes().into());
                Self { exif: png.chunk(b"eXIf").map(Cow::Borrowed), xmp, iptc: None, png: Some(png) }
            }
            ImageType::Heic | ImageType::Avif => match Heif::parse(file) {
                Some(heif) => Self { exif: heif.exif().map(Cow::Owned), xmp: heif.xmp(), ..Self::default() },
                None => Self::default(),
            },
            ImageType::Gif | ImageType::Bmp => Self::default(),
        }
    }

    pub(super) fn exif_directory(&self) -> Option<Directory<'_>> {
        Directory::of_exif(self.exif.as_deref()?)
    }
}
