//! Reads and rewrites the chunks of a PNG file.

use std::io::{self, Read};

use flate2::read::ZlibDecoder;

use super::{from_latin_1, reader::Reader};

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1A\n";
const STILL_CHUNKS: [&[u8; 4]; 4] = [b"IHDR", b"PLTE", b"tRNS", b"IDAT"];
const ANIMATION_CHUNKS: [&[u8; 4]; 3] = [b"acTL", b"fcTL", b"fdAT"];
pub const XMP_KEYWORD: &[u8] = b"XML:com.adobe.xmp";
/// The most that is read of a compressed text.
const MAX_TEXT_BYTES: u64 = 4 << 20;

pub struct Png<'a>(pub &'a [u8]);

impl<'a> Png<'a> {
    /// The data of the first chunk with this name, whether it comes before or after the picture data.
    pub fn chunk(&self, name: &[u8; 4]) -> Option<&'a [u8]> {
        self.all(*name).next()
    }

    /// The data of every chunk with this name.
    pub fn all(&self, name: [u8; 4]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.chunks().filter(move |(found, _)| *found == name).map(|(_, data)| data)
    }

    /// Whether any chunk with one of these names has a wrong CRC.
    pub fn has_wrong_crc(&self, names: &[&[u8; 4]]) -> bool {
        let mut offset = SIGNATURE.len();
        self.chunks().any(|(name, data)| {
            let checked = offset + 4..offset + 8 + data.len();
            offset = checked.end + 4;
            let crc = self.0.get(checked.end..offset).filter(|_| names.contains(&&name));
            crc.is_some_and(|crc| crc != crc32fast::hash(&self.0[checked]).to_be_bytes())
        })
    }

    /// Whether the default image's compressed data passes its own checksum, within `max_bytes` of output.
    pub fn picture_data_is_intact(&self, max_bytes: u64) -> bool {
        let compressed = self.all(*b"IDAT").collect::<Vec<_>>().concat();
        io::copy(&mut ZlibDecoder::new(&compressed[..]).take(max_bytes), &mut io::sink())
            .is_ok_and(|length| length < max_bytes)
    }

    /// The text under this keyword, from whichever of the three kinds of text chunk holds it.
    pub fn text(&self, keyword: &[u8]) -> Option<String> {
        let inflate = |data: &[u8]| {
            let mut text = Vec::new();
            ZlibDecoder::new(data).take(MAX_TEXT_BYTES).read_to_end(&mut text).ok().map(|_| text)
        };
        let (name, data) = (self.chunks().filter(|(name, _)| matches!(name, b"tEXt" | b"zTXt" | b"iTXt")))
            .find_map(|(name, data)| Some((name, data.strip_prefix(keyword)?.strip_prefix(&[0])?)))?;
        match (&name, data) {
            (b"tEXt", text) => Some(from_latin_1(text)),
            (b"zTXt", [_method, compressed @ ..]) => Some(from_latin_1(&inflate(compressed)?)),
            (_, [is_compressed, _method, rest @ ..]) => {
                // A language and a translated keyword come first.
                let text = rest.splitn(3, |&byte| byte == 0).nth(2)?;
                String::from_utf8(if *is_compressed == 1 { inflate(text)? } else { text.to_vec() }).ok()
            }
            _ => None,
        }
    }

    /// A copy with these blocks, which go straight after the header.
    pub fn with_metadata(&self, exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Vec<u8> {
        const HEADER_CHUNK_BYTES: usize = 25;
        let (start, rest) = self.0.split_at(SIGNATURE.len() + HEADER_CHUNK_BYTES);
        let mut png = start.to_vec();
        exif.into_iter().for_each(|exif| write_chunk(&mut png, b"eXIf", exif));
        xmp.into_iter().for_each(|xmp| write_chunk(&mut png, b"iTXt", &[XMP_KEYWORD, &[0; 5], xmp].concat()));
        png.extend_from_slice(rest);
        png
    }

    /// An APNG has a default image, which viewers show if they cannot animate. This says whether that image
    /// is also the animation's first frame.
    pub fn default_image_is_first_frame(&self) -> bool {
        self.chunks().take_while(|(name, _)| name != b"IDAT").any(|(name, _)| &name == b"fcTL")
    }

    /// A copy with the chunks that the decoder reads, fresh checksums and an end chunk. It makes a file
    /// readable that was cut short after its picture data.
    pub fn with_repaired_ending(&self) -> Vec<u8> {
        let is_read =
            |name| STILL_CHUNKS.contains(&&name) || ANIMATION_CHUNKS.contains(&&name) || &name == b"iCCP";
        png_file(self.chunks().filter(|(name, _)| is_read(*name)))
    }

    /// If the file ends in the middle of a chunk, the last item holds as much of that chunk as there is.
    fn chunks(&self) -> impl Iterator<Item = ([u8; 4], &'a [u8])> + use<'a> {
        let mut rest = Reader(self.0.get(SIGNATURE.len()..).unwrap_or_default());
        std::iter::from_fn(move || {
            let (length, name) = (rest.u32()? as usize, rest.array()?);
            let data = rest.take(length.min(rest.0.len()))?;
            if &name == b"IEND" || rest.u32().is_none() {
                rest = Reader(&[]);
            }
            Some((name, data))
        })
    }
}

/// A file of these chunks, and an end chunk.
pub fn png_file<'a>(chunks: impl IntoIterator<Item = ([u8; 4], &'a [u8])>) -> Vec<u8> {
    let mut png = SIGNATURE.to_vec();
    chunks.into_iter().for_each(|(name, data)| write_chunk(&mut png, &name, data));
    write_chunk(&mut png, b"IEND", &[]);
    png
}

fn write_chunk(png: &mut Vec<u8>, name: &[u8; 4], data: &[u8]) {
    png.extend((data.len() as u32).to_be_bytes());
    let start = png.len();
    png.extend(name);
    png.extend_from_slice(data);
    png.extend(crc32fast::hash(&png[start..]).to_be_bytes());
}
