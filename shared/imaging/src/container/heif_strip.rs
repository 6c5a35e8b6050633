//! Writes a copy of a HEIF file that holds only its primary picture, and any metadata that it is given.

use std::collections::BTreeSet;

use super::heif::{FourCc, Heif, Property, XMP_CONTENT_TYPE};

/// The properties that a decoder needs. The others are left out, since they include descriptions and
/// timestamps.
const PICTURE_PROPERTIES: [&FourCc; 9] =
    [b"ispe", b"pixi", b"av1C", b"auxC", b"clap", b"colr", b"a1op", b"a1lx", b"lsel"];
/// With no more items than this, every count and index that is written below fits in its field.
const MAX_ITEMS: usize = 1024;

struct Item {
    id: u32,
    /// Its kind, its name, and for XMP its content type.
    description: Vec<u8>,
    /// Its place within the data.
    start: u32,
    length: u32,
}

/// Two ways to write the same picture.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Own,
    /// As libavif writes one picture and its alpha, with the brand of its profile if it has one.
    Libavif(&'static [u8]),
}

impl Heif<'_> {
    /// An AVIF file of the primary item, its alpha and their tiles. It has no rotation and no ICC profile.
    ///
    /// If writing it as libavif would gives the file itself, that has nothing to strip and stays as it is. So imgpress's own
    /// outputs come back from an export byte for byte.
    pub fn stripped_avif(&self) -> Option<Vec<u8>> {
        let brands: [&[u8]; 3] = [b"MA1A", b"MA1B", b""];
        let mut rewritten =
            brands.into_iter().filter_map(|brand| self.write(Layout::Libavif(brand), None, None));
        rewritten.find(|bytes| bytes == self.file).or_else(|| self.avif_with_metadata(None, None))
    }

    /// Like [`Self::stripped_avif`], with these blocks added.
    pub fn avif_with_metadata(&self, exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Option<Vec<u8>> {
        self.write(Layout::Own, exif, xmp)
    }

    fn write(&self, layout: Layout, exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Option<Vec<u8>> {
        let pictures = [self.primary].into_iter().chain(self.alpha_item(self.primary));
        let ids: BTreeSet<_> =
            pictures.flat_map(|id| self.referenced_items(id, b"dimg").into_iter().chain([id])).collect();
        let last_id = *ids.last()?;
        if ids.len() > MAX_ITEMS || last_id > u32::from(u16::MAX) - 2 {
            return None;
        }
        let (mut data, mut items) = (Vec::new(), Vec::new());
        let mut add = |id, kind: &[u8], content_type: &[u8], bytes: &[u8]| {
            let name: &[u8] = match layout {
                Layout::Own => b"",
                Layout::Libavif(_) if id == self.primary => b"Color",
                Layout::Libavif(_) => b"Alpha",
            };
            items.push(Item {
                id,
                description: [kind, name, &[0], content_type].concat(),
                start: data.len() as u32,
                length: bytes.len() as u32,
            });
            data.extend_from_slice(bytes);
            data.len()
        };
        let (mut order, mut brand) = (Vec::from_iter(ids.iter().copied()), &b""[..]);
        if let Layout::Libavif(profile) = layout {
            // It puts the alpha's data first.
            order.reverse();
            brand = profile;
        }
        for id in order {
            // Items that overlap could otherwise add up to many times the size of the file.
            if add(id, &self.kind(id), &[], &self.data(id)?) > self.file.len() {
                return None;
            }
        }
        exif.map(|exif| add(last_id + 1, b"Exif", &[], &[&[0; 4], exif].concat()));
        xmp.map(|xmp| add(last_id + 2, b"mime", XMP_CONTENT_TYPE, xmp));
        items.sort_by_key(|item| item.id);
        let ftyp = make_box(b"ftyp", &[b"avif\0\0\0\0avifmif1miaf", brand]);
        // The `meta` box holds the offset of the data, and that depends on the box's own length. The length
        // is the same for any offset, so the box is built once with offset 0 to measure it.
        let start = ftyp.len() + self.meta_box(layout, &ids, &items, 0).len() + 8;
        Some([ftyp, self.meta_box(layout, &ids, &items, start as u32), make_box(b"mdat", &[&data])].concat())
    }

    fn meta_box(&self, layout: Layout, ids: &BTreeSet<u32>, items: &[Item], data_offset: u32) -> Vec<u8> {
        let [mut kinds, mut locations, mut references, mut associations] = [(); 4].map(|()| Vec::new());
        let mut properties: Vec<Vec<u8>> = Vec::new();
        for &Item { id, ref description, start, length } in items {
            let offset = data_offset.wrapping_add(start);
            kinds.extend(make_box(b"infe", &[&[2, 0, 0, 0], &u16_bytes(id), &[0, 0], description]));
            locations.extend(
                [&u16_bytes(id)[..], &[0, 0, 0, 1], &offset.to_be_bytes(), &length.to_be_bytes()].concat(),
            );
            if !ids.contains(&id) {
                references
                    .extend(make_box(b"cdsc", &[&u16_bytes(id), &u16_bytes(1), &u16_bytes(self.primary)]));
                continue;
            }
            for kind in [b"dimg", b"auxl", b"prem"] {
                let targets = self.referenced_items(id, kind).into_iter().filter(|to| ids.contains(to));
                let targets: Vec<_> = targets.take(MAX_ITEMS).map(u16_bytes).collect();
                if !targets.is_empty() {
                    references.extend(make_box(
                        kind,
                        &[&u16_bytes(id), &u16_bytes(targets.len() as u32), targets.as_flattened()],
                    ));
                }
            }
            let kept: Vec<_> = self.properties(id).filter(is_needed).take(PICTURE_PROPERTIES.len()).collect();
            associations.extend([&u16_bytes(id)[..], &[kept.len() as u8]].concat());
            for Property { name, essential, data } in kept {
                let property = make_box(&name, &[data]);
                let index = properties.iter().position(|known| *known == property).unwrap_or_else(|| {
                    properties.push(property);
                    properties.len() - 1
                });
                match layout {
                    Layout::Own => {
                        associations.extend(u16_bytes(u32::from(essential) << 15 | (index as u32 + 1)))
                    }
                    Layout::Libavif(_) => associations.push(u8::from(essential) << 7 | (index + 1) as u8),
                }
            }
        }
        let count = items.len() as u32;
        let associations = make_box(
            b"ipma",
            &[&[0, 0, 0, u8::from(layout == Layout::Own)], &(ids.len() as u32).to_be_bytes(), &associations],
        );
        let tables = [
            make_box(b"hdlr", &[&[0; 8], b"pict", &[0; 13]]),
            make_box(b"pitm", &[&[0; 4], &u16_bytes(self.primary)]),
            make_box(b"iloc", &[&[0, 0, 0, 0, 0x44, 0], &u16_bytes(count), &locations]),
            make_box(b"iinf", &[&[0; 4], &u16_bytes(count), &kinds]),
            if references.is_empty() { Vec::new() } else { make_box(b"iref", &[&[0; 4], &references]) },
            make_box(b"iprp", &[&make_box(b"ipco", &[&properties.concat()]), &associations]),
        ];
        make_box(b"meta", &[&[0; 4], &tables.concat()])
    }
}

fn is_needed(property: &Property) -> bool {
    let is_profile = &property.name == b"colr" && !property.data.starts_with(b"nclx");
    PICTURE_PROPERTIES.contains(&&property.name) && !is_profile && property.data.len() <= 256
}

fn u16_bytes(value: u32) -> [u8; 2] {
    (value as u16).to_be_bytes()
}

fn make_box(name: &FourCc, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u32 + 8).to_be_bytes(), name, &body[..]].concat()
}
