//! Writes a copy of an AVIF file that holds only its primary picture, and any metadata that it is given.

use std::{borrow::Cow, collections::BTreeSet};

use super::{
    av1,
    heif::{ALPHA_TYPES, FourCc, Heif, Property, XMP_CONTENT_TYPE},
};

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

/// The data to write for the item with an id.
type ItemData<'a> = &'a dyn Fn(u32) -> Option<Cow<'a, [u8]>>;

impl Heif<'_> {
    /// An AVIF file of the primary item, its alpha and their tiles, with these blocks. It has no crop, rotation or ICC profile.
    pub fn avif_with_metadata(&self, exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Option<Vec<u8>> {
        self.write(Layout::Own, &|id| self.data(id), exif, xmp)
    }

    /// Like [`Self::avif_with_metadata`] with no blocks, and with nothing in the items that a decoder would skip.
    ///
    /// If writing it as libavif would gives the file itself, it stays as it is. So imgpress's own outputs come back from an
    /// export byte for byte.
    pub fn bare_avif(&self) -> Option<Vec<u8>> {
        let bare_data = |id| {
            let data = self.data(id)?;
            Some(Cow::Owned(match &self.kind(id) {
                b"av01" => av1::only_picture(&data)?,
                // A flag says whether its two sides take two bytes or four.
                b"grid" => data.get(..if data.get(1)? & 1 == 0 { 8 } else { 12 })?.to_vec(),
                _ => return None,
            }))
        };
        let brands: [&[u8]; 3] = [b"MA1A", b"MA1B", b""];
        let mut rewritten =
            brands.into_iter().filter_map(|brand| self.write(Layout::Libavif(brand), &bare_data, None, None));
        rewritten.find(|bytes| bytes == self.file).or_else(|| self.write(Layout::Own, &bare_data, None, None))
    }

    fn write(
        &self,
        layout: Layout,
        data_of: ItemData,
        exif: Option<&[u8]>,
        xmp: Option<&[u8]>,
    ) -> Option<Vec<u8>> {
        let pictures = [self.primary].into_iter().chain(self.alpha_item(self.primary));
        let tiles =
            |id| if &self.kind(id) == b"grid" { self.referenced_items(id, b"dimg") } else { Vec::new() };
        let ids: BTreeSet<_> = pictures.flat_map(|id| tiles(id).into_iter().chain([id])).collect();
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
            if add(id, &self.kind(id), &[], &data_of(id)?) > self.file.len() {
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
            let mut names = BTreeSet::new();
            let kept =
                self.properties(id).filter_map(needed_part).filter(|property| names.insert(property.name));
            let kept: Vec<_> = kept.collect();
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

/// The fields that a decoder reads, if it needs the property. The others include descriptions and timestamps.
fn needed_part(property: Property) -> Option<Property> {
    let length = match (&property.name, property.data) {
        (b"ispe", _) => 12,
        (b"pixi", &[_, _, _, _, channels @ ..=4, ..]) => 5 + usize::from(channels),
        // What may follow repeats units of the item's data.
        (b"av1C", _) => 4,
        (b"auxC", [0, 0, 0, 0, role @ ..]) => {
            4 + ALPHA_TYPES.iter().find(|alpha| role.starts_with(alpha))?.len()
        }
        (b"colr", [b'n', b'c', b'l', b'x', ..]) => 11,
        (b"a1op", _) => 1,
        (b"lsel", _) => 2,
        _ => return None,
    };
    Some(Property { data: property.data.get(..length)?, ..property })
}

fn u16_bytes(value: u32) -> [u8; 2] {
    (value as u16).to_be_bytes()
}

fn make_box(name: &FourCc, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u32 + 8).to_be_bytes(), name, &body[..]].concat()
}
