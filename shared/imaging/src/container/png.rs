//! Reads and rewrites the chunks of a PNG file.

use super::reader::Reader;

const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1A\n";
const STILL_CHUNKS: [&[u8; 4]; 4] = [b"IHDR", b"PLTE", b"tRNS", b"IDAT"];
const ANIMATION_CHUNKS: [&[u8; 4]; 3] = [b"acTL", b"fcTL", b"fdAT"];

pub struct Png<'a>(pub &'a [u8]);

impl<'a> Png<'a> {
    /// The data of the first chunk with this name, whether it comes before or after the picture data.
    pub fn chunk(&self, name: &[u8; 4]) -> Option<&'a [u8]> {
        self.chunks().find(|(found, _)| found == name).map(|(_, data)| data)
    }

    /// An APNG has a default image, which viewers show if they cannot animate. This says whether that image
    /// is also the animation's first frame.
    pub fn default_image_is_first_frame(&self) -> bool {
        self.chunks().take_while(|(name, _)| name != b"IDAT").any(|(name, _)| &name == b"fcTL")
    }

    /// A copy with only the default image, and no metadata or animation.
    pub fn stripped(&self) -> Vec<u8> {
        self.rebuild(|name| STILL_CHUNKS.contains(&name))
    }

    /// A copy with the chunks that the decoder reads, fresh checksums and an end chunk. It makes a file
    /// readable that was cut short after its picture data.
    pub fn with_repaired_ending(&self) -> Vec<u8> {
        self.rebuild(|name| {
            STILL_CHUNKS.contains(&name) || ANIMATION_CHUNKS.contains(&name) || name == b"iCCP"
        })
    }

    fn rebuild(&self, keep: impl Fn(&[u8; 4]) -> bool) -> Vec<u8> {
        let mut png = SIGNATURE.to_vec();
        for (name, data) in self.chunks().filter(|(name, _)| keep(name)).chain([(*b"IEND", &[][..])]) {
            png.extend((data.len() as u32).to_be_bytes());
            let start = png.len();
            png.extend(name);
            png.extend_from_slice(data);
            png.extend(crc32fast::hash(&png[start..]).to_be_bytes());
        }
        png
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
