//! The creator, the credit and the copyright notice.

use super::{find::Metadata, iptc, xmp};
use crate::container::{from_latin_1, tiff::tag};

/// The most that is kept of each. Notices are a line or two, and a JPEG's segment must hold all of them.
const MAX_TEXT_BYTES: usize = 2000;

/// The blocks of metadata that an output gets. Each is written anew from the three texts, so nothing else can come along.
pub struct Rights {
    pub(super) exif: Option<Vec<u8>>,
    pub(super) xmp: Option<Vec<u8>>,
}

impl Metadata<'_> {
    pub fn rights(&self) -> Rights {
        let mut in_xmp =
            xmp::read(self.xmp.as_deref().unwrap_or_default(), [xmp::CREATOR, xmp::CREDIT, xmp::RIGHTS]);
        // `rights` has one text for each language, of which the first is the default.
        in_xmp[2].truncate(1);
        let in_xmp = in_xmp.map(|texts| texts.into_iter().map(String::into_bytes).collect::<Vec<_>>());
        let in_iptc = [iptc::BY_LINE, iptc::CREDIT, iptc::COPYRIGHT]
            .map(|field| iptc::read(self.iptc.unwrap_or_default(), field));
        let [creators, credit, notice] = [0, 1, 2].map(|field| {
            let texts = if in_xmp[field].is_empty() { &in_iptc[field] } else { &in_xmp[field] };
            Some(texts.join(&b"; "[..])).filter(|text| !text.is_empty())
        });
        let has_xmp_or_iptc = creators.is_some() || credit.is_some() || notice.is_some();

        let from_exif_or_png = |tag, keyword: &[u8]| {
            let in_exif = self.exif_directory().and_then(|directory| directory.text(tag)).map(<[u8]>::to_vec);
            in_exif.or_else(|| self.png.as_ref()?.text(keyword).map(String::into_bytes))
        };
        let creators = creators.or_else(|| from_exif_or_png(tag::ARTIST, b"Author"));
        let notice = notice.or_else(|| from_exif_or_png(tag::COPYRIGHT, b"Copyright"));
        let [creators, credit, notice] = [creators, credit, notice].map(|text| text.and_then(tidy));

        Rights {
            xmp: has_xmp_or_iptc.then(|| xmp::write(creators.clone(), credit, notice.clone())),
            exif: write_exif(&[(tag::ARTIST, creators), (tag::COPYRIGHT, notice)]),
        }
    }
}

/// On one line, and within the limit. `None` if it is blank, as cameras leave these fields.
fn tidy(text: Vec<u8>) -> Option<String> {
    // EXIF and IPTC seldom state their encoding. Text that is not valid UTF-8 is assumed to be Latin-1.
    let text = String::from_utf8(text).unwrap_or_else(|error| from_latin_1(error.as_bytes()));
    let line = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].replace(char::is_control, " ");
    Some(line.trim().to_owned()).filter(|line| !line.is_empty())
}

/// A TIFF header and one directory of texts, in the order of their tags. `None` if there is no text.
fn write_exif(texts: &[(u16, Option<String>)]) -> Option<Vec<u8>> {
    const ASCII: u16 = 2;
    let texts: Vec<_> = texts
        .iter()
        .filter_map(|(tag, text)| Some((tag, [text.as_deref()?.as_bytes(), &[0]].concat())))
        .collect();
    let mut exif = [&b"II*\0\x08\0\0\0"[..], &(texts.len() as u16).to_le_bytes()].concat();
    let (values_start, mut values) = (exif.len() + 12 * texts.len() + 4, Vec::new());
    for (tag, text) in &texts {
        exif.extend([tag.to_le_bytes(), ASCII.to_le_bytes()].as_flattened());
        exif.extend((text.len() as u32).to_le_bytes());
        // A value of up to four bytes takes the place of its offset. Any other starts at an even offset.
        if text.len() <= 4 {
            exif.extend(text.iter().chain(&[0; 4]).take(4));
        } else {
            exif.extend(((values_start + values.len()) as u32).to_le_bytes());
            values.extend(text.iter().chain(&[0]).take(text.len().next_multiple_of(2)));
        }
    }
    (!texts.is_empty()).then(|| [exif, vec![0; 4], values].concat())
}
