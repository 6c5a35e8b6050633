//! Reads and writes the RIFF chunks of a WebP file (RFC 9649).

use std::borrow::Cow;

use super::reader::Reader;
use crate::size::Size;

const ALPHA_FLAG: u8 = 0x10;
const EXIF_FLAG: u8 = 0x08;
const XMP_FLAG: u8 = 0x04;
const ANIMATION_FLAG: u8 = 0x02;
/// A frame's flag: its area becomes transparent after it has been shown.
pub const DISPOSE_TO_BACKGROUND: u8 = 0x01;
/// A frame's flag: its pixels replace the canvas, instead of being blended onto it.
pub const DO_NOT_BLEND: u8 = 0x02;
const MAX_DURATION_MS: u32 = (1 << 24) - 1;

pub struct Webp<'a>(pub &'a [u8]);

impl<'a> Webp<'a> {
    pub fn chunk(&self, name: &[u8; 4]) -> Option<&'a [u8]> {
        self.chunks().find(|chunk| &chunk.name == name && chunk.is_complete).map(|chunk| chunk.data)
    }

    /// Whether a still picture has alpha. A lossless one says so in a bit of its own header.
    pub fn has_alpha(&self) -> bool {
        self.chunk(b"ALPH").is_some()
            || matches!(self.chunk(b"VP8L"), Some([_, _, _, _, bits, ..]) if bits & 0x10 != 0)
    }

    /// Whether the picture, or the first frame, is coded with loss.
    pub fn is_lossy(&self) -> bool {
        let picture =
            self.frames().next().map_or_else(|| self.picture(), |frame| Picture::among(frame.chunks));
        matches!(picture, Some(Picture::Lossy { .. }))
    }

    /// A copy of a file that has no metadata, with these blocks. They need the extended header, which may have to be added.
    pub fn with_metadata(&self, width: u32, height: u32, exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Vec<u8> {
        let flag_if = |flag: u8, is_set: bool| if is_set { flag } else { 0 };
        let flags = self.extended_header().map_or(flag_if(ALPHA_FLAG, self.has_alpha()), |(flags, _)| flags);
        let mut body = extended_header(
            flags | flag_if(EXIF_FLAG, exif.is_some()) | flag_if(XMP_FLAG, xmp.is_some()),
            width,
            height,
        );
        self.chunks()
            .filter(|chunk| &chunk.name != b"VP8X")
            .for_each(|chunk| write_chunk(&mut body, &chunk.name, chunk.data));
        exif.into_iter().for_each(|exif| write_chunk(&mut body, b"EXIF", exif));
        xmp.into_iter().for_each(|xmp| write_chunk(&mut body, b"XMP ", xmp));
        riff_file(&[&body])
    }

    /// There are none unless the header says that the file is animated.
    pub fn frames(&self) -> impl Iterator<Item = AnimationFrame<'a>> + use<'a> {
        let is_animated = self.has_flag(ANIMATION_FLAG);
        self.chunks()
            .filter(move |chunk| is_animated && &chunk.name == b"ANMF")
            .filter_map(|chunk| AnimationFrame::read(chunk.data))
    }

    /// Zero means that the animation loops for ever.
    pub fn play_count(&self) -> u16 {
        match self.chunk(b"ANIM") {
            Some(&[_, _, _, _, low, high, ..]) => u16::from_le_bytes([low, high]),
            _ => 0,
        }
    }

    /// The picture of a still file. libwebp's demuxer ignores an alpha plane that the header does not announce.
    pub fn picture(&self) -> Option<Picture<'a>> {
        Some(match Picture::among(self.body())? {
            Picture::Lossy { colour, .. } if !self.has_flag(ALPHA_FLAG) => {
                Picture::Lossy { colour, alpha: None }
            }
            picture => picture,
        })
    }

    /// Everything after the file's header.
    pub fn body(&self) -> &'a [u8] {
        self.0.get(12..).unwrap_or_default()
    }

    /// A copy with only the chunks that show the picture. `change` is called with each picture, and with its frame in an
    /// animation, and returns the picture to write. `None` if it returns that, or if the picture data is cut short.
    pub fn rebuilt(
        &self,
        change: impl Fn(Picture<'a>, Option<&AnimationFrame>) -> Option<Picture<'a>>,
    ) -> Option<Vec<u8>> {
        let Some((flags, Size { width, height })) = self.extended_header() else {
            return Some(riff_file(&[&change(self.picture()?, None)?.chunks()]));
        };
        if flags & ANIMATION_FLAG == 0 {
            let header = extended_header(flags & ALPHA_FLAG, width, height);
            return Some(riff_file(&[&header, &change(self.picture()?, None)?.chunks()]));
        }
        let mut frames = Vec::new();
        for chunk in self.chunks().filter(|chunk| &chunk.name == b"ANMF") {
            let frame = AnimationFrame::read(chunk.data).filter(|_| chunk.is_complete)?;
            frame.write(&change(Picture::among(frame.chunks)?, Some(&frame))?, &mut frames);
        }
        Some(animation_file(width, height, flags & ALPHA_FLAG != 0, self.play_count(), &frames))
    }

    /// Its flags, and the size of the canvas.
    fn extended_header(&self) -> Option<(u8, Size)> {
        let first = self.chunks().next().filter(|chunk| &chunk.name == b"VP8X")?;
        let &[flags, _, _, _, a, b, c, d, e, f] = first.data.first_chunk()?;
        Some((flags, Size::new(from_u24([a, b, c]) + 1, from_u24([d, e, f]) + 1)))
    }

    fn has_flag(&self, flag: u8) -> bool {
        self.extended_header().is_some_and(|(flags, _)| flags & flag != 0)
    }

    /// Reads to the real end of the file and ignores the length in its header, which streaming writers leave
    /// wrong.
    fn chunks(&self) -> impl Iterator<Item = Chunk<'a>> + use<'a> {
        chunks(self.body())
    }
}

/// The coded data of a still picture or of one frame.
#[derive(Clone)]
pub enum Picture<'a> {
    Lossy { colour: Cow<'a, [u8]>, alpha: Option<Cow<'a, [u8]>> },
    Lossless(Cow<'a, [u8]>),
}

impl<'a> Picture<'a> {
    /// The first among these chunks, which is the one that decoders show. `None` if it is cut short.
    pub fn among(bytes: &'a [u8]) -> Option<Self> {
        let first = chunks(bytes).find(|chunk| matches!(&chunk.name, b"VP8 " | b"VP8L"))?;
        let alpha = chunks(bytes).find(|chunk| &chunk.name == b"ALPH").map(|chunk| chunk.data.into());
        let is_lossy = &first.name == b"VP8 ";
        let data = first.is_complete.then_some(first.data.into())?;
        Some(if is_lossy { Self::Lossy { colour: data, alpha } } else { Self::Lossless(data) })
    }

    /// The picture as a file of its own.
    pub fn as_file(&self, size: Size) -> Vec<u8> {
        let flags = if matches!(self, Self::Lossy { alpha: None, .. }) { 0 } else { ALPHA_FLAG };
        riff_file(&[&extended_header(flags, size.width, size.height), &self.chunks()])
    }

    fn chunks(&self) -> Vec<u8> {
        let mut chunks = Vec::new();
        match self {
            Self::Lossy { colour, alpha } => {
                alpha.iter().for_each(|alpha| write_chunk(&mut chunks, b"ALPH", alpha));
                write_chunk(&mut chunks, b"VP8 ", colour);
            }
            Self::Lossless(data) => write_chunk(&mut chunks, b"VP8L", data),
        }
        chunks
    }
}

pub struct AnimationFrame<'a> {
    /// The format can store only even values of `left` and `top`.
    pub left: u32,
    pub top: u32,
    pub width: u32,
    pub height: u32,
    pub duration_ms: u32,
    pub flags: u8,
    /// The frame's own chunks, among which is its picture.
    pub chunks: &'a [u8],
}

impl<'a> AnimationFrame<'a> {
    fn read(data: &'a [u8]) -> Option<Self> {
        let (fields @ [.., flags], chunks) = data.split_first_chunk::<16>()?;
        let [left, top, width, height, duration_ms] = fields.as_chunks().0.first_chunk()?.map(from_u24);
        Some(Self {
            left: left * 2,
            top: top * 2,
            width: width + 1,
            height: height + 1,
            duration_ms,
            flags: flags & (DISPOSE_TO_BACKGROUND | DO_NOT_BLEND),
            chunks,
        })
    }

    pub fn size(&self) -> Size {
        Size::new(self.width, self.height)
    }

    pub fn write(&self, picture: &Picture, to: &mut Vec<u8>) {
        let fields = [
            self.left / 2,
            self.top / 2,
            self.width - 1,
            self.height - 1,
            self.duration_ms.min(MAX_DURATION_MS),
        ];
        write_chunk(
            to,
            b"ANMF",
            &[fields.map(u24).as_flattened(), &[self.flags], &picture.chunks()].concat(),
        );
    }
}

/// Makes an animated WebP with a transparent background. `frames` holds the chunks that
/// [`AnimationFrame::write`] wrote.
pub fn animation_file(width: u32, height: u32, has_alpha: bool, play_count: u16, frames: &[u8]) -> Vec<u8> {
    let mut header = extended_header(ANIMATION_FLAG | if has_alpha { ALPHA_FLAG } else { 0 }, width, height);
    write_chunk(&mut header, b"ANIM", &[&[0; 4][..], &play_count.to_le_bytes()].concat());
    riff_file(&[&header, frames])
}

fn extended_header(flags: u8, width: u32, height: u32) -> Vec<u8> {
    let mut header = Vec::new();
    write_chunk(&mut header, b"VP8X", &[&[flags, 0, 0, 0][..], &u24(width - 1), &u24(height - 1)].concat());
    header
}

fn u24(value: u32) -> [u8; 3] {
    let [low, middle, high, _] = value.to_le_bytes();
    [low, middle, high]
}

pub(super) fn from_u24([low, middle, high]: [u8; 3]) -> u32 {
    u32::from_le_bytes([low, middle, high, 0])
}

struct Chunk<'a> {
    name: [u8; 4],
    data: &'a [u8],
    is_complete: bool,
}

fn chunks(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let mut rest = Reader(bytes);
    std::iter::from_fn(move || {
        let (name, length) = (rest.array()?, u32::from_le_bytes(rest.array()?) as usize);
        let data = rest.take(length.min(rest.0.len()))?;
        rest.take(length % 2);
        Some(Chunk { name, data, is_complete: data.len() == length })
    })
}

fn write_chunk(to: &mut Vec<u8>, name: &[u8; 4], data: &[u8]) {
    for part in [name, &(data.len() as u32).to_le_bytes(), data, &[0][..data.len() % 2]] {
        to.extend_from_slice(part);
    }
}

fn riff_file(parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [b"RIFF", &(4 + body.len() as u32).to_le_bytes(), b"WEBP", &body[..]].concat()
}
