//! Writes a copy of a HEIF file that holds only its primary picture.

use std::collections::BTreeSet;

use super::heif::{FourCc, Heif, Property};

/// The properties that a decoder needs. The others are left out, since they include descriptions and
/// timestamps.
const PICTURE_PROPERTIES: [&FourCc; 9] =
    [b"ispe", b"pixi", b"av1C", b"auxC", b"clap", b"colr", b"a1op", b"a1lx", b"lsel"];
/// With no more items than this, every count and index that is written below fits in its field.
const MAX_ITEMS: usize = 1024;

impl Heif<'_> {
    /// An AVIF file of the primary item, its alpha and their tiles. It has no rotation and no ICC profile.
    pub fn stripped_avif(&self) -> Option<Vec<u8>> {
        let pictures = [self.primary].into_iter().chain(self.alpha_item(self.primary));
        let ids: BTreeSet<_> =
            pictures.flat_map(|id| self.referenced_items(id, b"dimg").into_iter().chain([id])).collect();
        if ids.len() > MAX_ITEMS || *ids.last()? > u16::MAX.into() {
            return None;
        }
        let (mut data, mut lengths) = (Vec::new(), Vec::new());
        for &id in &ids {
            let item = self.data(id).filter(|item| data.len() + item.len() <= self.file.len())?;
            lengths.push(u32::try_from(item.len()).ok()?);
            data.extend_from_slice(&item);
        }
        let ftyp = make_box(b"ftyp", &[b"avif\0\0\0\0avifmif1miaf"]);
        // The `meta` box holds the offset of the data, and that depends on the box's own length. The length
        // is the same for any offset, so the box is built once with offset 0 to measure it.
        let start = ftyp.len() + self.meta_box(&ids, &lengths, 0).len() + 8;
        Some([ftyp, self.meta_box(&ids, &lengths, start as u32), make_box(b"mdat", &[&data])].concat())
    }

    fn meta_box(&self, ids: &BTreeSet<u32>, lengths: &[u32], mut offset: u32) -> Vec<u8> {
        let [mut kinds, mut locations, mut references, mut associations] = [(); 4].map(|()| Vec::new());
        let mut properties: Vec<Vec<u8>> = Vec::new();
        for (&id, length) in ids.iter().zip(lengths) {
            kinds.extend(make_box(b"infe", &[&[2, 0, 0, 0], &u16_bytes(id), &[0, 0], &self.kind(id), &[0]]));
            locations.extend(
                [&u16_bytes(id)[..], &[0, 0, 0, 1], &offset.to_be_bytes(), &length.to_be_bytes()].concat(),
            );
            offset = offset.wrapping_add(*length);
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
                associations.extend(u16_bytes(u32::from(essential) << 15 | (index as u32 + 1)));
            }
        }
        let count = ids.len() as u32;
        let associations = make_box(b"ipma", &[&[0, 0, 0, 1], &count.to_be_bytes(), &associations]);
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
