//! Reads and writes the RIFF chunks of a WebP file (RFC 9649).

use super::reader::Reader;

const STILL_CHUNKS: [&[u8; 4]; 3] = [b"VP8 ", b"VP8L", b"ALPH"];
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

    /// The width and height in a lossy picture's own frame header (RFC 6386, 9.1).
    pub fn lossy_frame_size(&self) -> Option<(u32, u32)> {
        let [width, height] = *self.chunk(b"VP8 ")?.get(6..10)?.as_chunks().0 else { return None };
        let side = |field| u32::from(u16::from_le_bytes(field) & 0x3FFF);
        Some((side(width), side(height)))
    }

    /// Whether a still picture has alpha. A lossless one says so in a bit of its own header.
    pub fn has_alpha(&self) -> bool {
        self.chunk(b"ALPH").is_some()
            || matches!(self.chunk(b"VP8L"), Some([_, _, _, _, bits, ..]) if bits & 0x10 != 0)
    }

    /// Whether the picture, or the first frame, is coded with loss.
    pub fn is_lossy(&self) -> bool {
        chunks(self.frames().next().map_or(self.body(), |frame| frame.chunks))
            .any(|chunk| &chunk.name == b"VP8 ")
    }

    /// A copy of a file that has no metadata, with these blocks. They need the extended header, which may have to be added.
    pub fn with_metadata(&self, width: u32, height: u32, exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Vec<u8> {
        let flag_if = |flag: u8, is_set: bool| if is_set { flag } else { 0 };
        let flags = self.chunk(b"VP8X").and_then(|header| header.first().copied());
        let flags = flags.unwrap_or(flag_if(ALPHA_FLAG, self.has_alpha()));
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

    pub fn frames(&self) -> impl Iterator<Item = AnimationFrame<'a>> + use<'a> {
        self.chunks()
            .filter(|chunk| &chunk.name == b"ANMF")
            .filter_map(|chunk| AnimationFrame::read(chunk.data))
    }

    /// Everything after the file's header.
    pub fn body(&self) -> &'a [u8] {
        self.0.get(12..).unwrap_or_default()
    }

    /// A copy without metadata, whose header no longer announces any. `None` if the picture data is cut
    /// short.
    pub fn stripped(&self) -> Option<Vec<u8>> {
        let mut body = Vec::new();
        for Chunk { name, data, is_complete } in self.chunks() {
            match (&name, data) {
                (b"VP8X", [flags, _, _, _, canvas @ ..]) if body.is_empty() => {
                    let flags = flags & (ALPHA_FLAG | ANIMATION_FLAG);
                    write_chunk(&mut body, &name, &[&[flags, 0, 0, 0], canvas.get(..6)?].concat());
                }
                (b"VP8 " | b"VP8L" | b"ALPH" | b"ANIM" | b"ANMF", _) if !is_complete => return None,
                (b"VP8 " | b"VP8L" | b"ALPH" | b"ANIM", _) => write_chunk(&mut body, &name, data),
                (b"ANMF", _) => AnimationFrame::read(data)?.write(&mut body),
                _ => {}
            }
        }
        Some(riff_file(&[&body]))
    }

    /// Reads to the real end of the file and ignores the length in its header, which streaming writers leave
    /// wrong.
    fn chunks(&self) -> impl Iterator<Item = Chunk<'a>> + use<'a> {
        chunks(self.body())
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
    /// The frame's own chunks. Any that are not picture data are left out when it is written.
    pub chunks: &'a [u8],
}

impl<'a> AnimationFrame<'a> {
    fn read(data: &'a [u8]) -> Option<Self> {
        let (fields @ [.., flags], chunks) = data.split_first_chunk::<16>()?;
        let [left, top, width, height, duration_ms] = fields
            .as_chunks()
            .0
            .first_chunk()?
            .map(|[low, middle, high]| u32::from_le_bytes([low, middle, high, 0]));
        Some(Self {
            left: left * 2,
            top: top * 2,
            width: width + 1,
            height: height + 1,
            duration_ms,
            flags: *flags,
            chunks,
        })
    }

    pub fn write(&self, to: &mut Vec<u8>) {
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
            &[fields.map(u24).as_flattened(), &[self.flags], &self.picture_chunks()].concat(),
        );
    }

    /// The frame as a file of its own.
    pub fn as_still(&self) -> Vec<u8> {
        let is_opaque = chunks(self.chunks).all(|chunk| !matches!(&chunk.name, b"ALPH" | b"VP8L"));
        riff_file(&[
            &extended_header(if is_opaque { 0 } else { ALPHA_FLAG }, self.width, self.height),
            &self.picture_chunks(),
        ])
    }

    fn picture_chunks(&self) -> Vec<u8> {
        let mut picture_chunks = Vec::new();
        for chunk in chunks(self.chunks).filter(|chunk| STILL_CHUNKS.contains(&&chunk.name)) {
            write_chunk(&mut picture_chunks, &chunk.name, chunk.data);
        }
        picture_chunks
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
