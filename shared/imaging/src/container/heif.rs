//! The items of a HEIF file (ISO/IEC 23008-12), the container of both HEIC and AVIF.

use std::{borrow::Cow, collections::BTreeMap};

use super::reader::Reader;

pub type Name = [u8; 4];

/// A grid has at most 65,536 tiles, and a phone's has about 50. This bounds each of the file's tables.
const MAX_ENTRIES: usize = 200_000;
const ALPHA_TYPES: [&[u8]; 2] =
    [b"urn:mpeg:hevc:2015:auxid:1\0", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0"];

#[derive(Default)]
pub struct Heif<'a> {
    pub(super) file: &'a [u8],
    /// The `idat` box, where small items may lie instead.
    inline: &'a [u8],
    pub primary: u32,
    items: BTreeMap<u32, Item>,
    properties: Vec<(Name, &'a [u8])>,
    /// Each is a kind, the item that refers and the item referred to.
    references: Vec<(Name, u32, u32)>,
}

#[derive(Default)]
struct Item {
    kind: Name,
    is_inline: bool,
    /// Offsets and lengths.
    extents: Vec<(u64, u64)>,
    /// Whether each property is essential, and its number, from 1.
    properties: Vec<(bool, u16)>,
}

pub struct Property<'a> {
    pub name: Name,
    pub essential: bool,
    pub data: &'a [u8],
}

impl<'a> Heif<'a> {
    /// `None` if the tables are cut short or name no primary item.
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let mut heif = Self { file, ..Self::default() };
        let meta = find(file, b"meta")?.get(4..)?;
        let (version, mut primary) = versioned(find(meta, b"pitm")?)?;
        heif.primary = id(&mut primary, version > 0)?;
        heif.inline = find(meta, b"idat").unwrap_or_default();
        heif.read_kinds(find(meta, b"iinf")?)?;
        heif.read_locations(find(meta, b"iloc")?)?;
        heif.read_properties(find(meta, b"iprp")?)?;
        if let Some(references) = find(meta, b"iref") {
            heif.read_references(references)?;
        }
        Some(heif)
    }

    pub fn kind(&self, id: u32) -> Name {
        self.items.get(&id).map(|item| item.kind).unwrap_or_default()
    }

    /// `None` if any of it lies past the end of the file.
    pub fn data(&self, id: u32) -> Option<Cow<'a, [u8]>> {
        let item = self.items.get(&id)?;
        let source = if item.is_inline { self.inline } else { self.file };
        let mut data = Cow::Borrowed(&[][..]);
        for &(offset, length) in &item.extents {
            let rest = source.get(usize::try_from(offset).ok()?..)?;
            let extent = if length == 0 { rest } else { rest.get(..usize::try_from(length).ok()?)? };
            match data.len() {
                0 => data = Cow::Borrowed(extent),
                // Extents that overlap could otherwise multiply the file.
                so_far if so_far + extent.len() > source.len() => return None,
                _ => data.to_mut().extend_from_slice(extent),
            }
        }
        Some(data)
    }

    /// In the file's order, which is the order that crops, turns and mirrors apply in.
    pub fn properties(&self, id: u32) -> impl Iterator<Item = Property<'a>> {
        self.items.get(&id).into_iter().flat_map(|item| &item.properties).filter_map(
            |&(essential, number)| {
                let (name, data) = *self.properties.get(usize::from(number).checked_sub(1)?)?;
                Some(Property { name, essential, data })
            },
        )
    }

    /// What follows `prefix` in the first property of this name that starts with it.
    pub fn property(&self, id: u32, name: &Name, prefix: &[u8]) -> Option<&'a [u8]> {
        self.properties(id)
            .filter(|found| &found.name == name)
            .find_map(|found| found.data.strip_prefix(prefix))
    }

    /// The primary picture's `colr` property of this kind. Some phones describe the tiles and not their grid.
    pub fn colour(&self, kind: &Name) -> Option<&'a [u8]> {
        let first_tile = self.referred_to(self.primary, b"dimg").into_iter().take(1);
        [self.primary].into_iter().chain(first_tile).find_map(|id| self.property(id, b"colr", kind))
    }

    pub fn icc_profile(&self) -> Option<&'a [u8]> {
        self.colour(b"prof").or_else(|| self.colour(b"rICC"))
    }

    #[cfg(feature = "heic")]
    pub fn size(&self, id: u32) -> Option<(u32, u32)> {
        let (_, mut fields) = versioned(self.property(id, b"ispe", &[])?)?;
        Some((fields.u32()?, fields.u32()?))
    }

    pub fn referred_to(&self, id: u32, kind: &Name) -> Vec<u32> {
        self.references
            .iter()
            .filter(|(found, from, _)| found == kind && *from == id)
            .map(|(.., to)| *to)
            .collect()
    }

    /// The item that holds this one's alpha. Depth maps and gain maps are attached in the same way.
    pub fn alpha(&self, id: u32) -> Option<u32> {
        let attached = self.references.iter().filter(|(kind, _, to)| kind == b"auxl" && *to == id);
        attached.map(|(_, from, _)| *from).find(|&from| {
            let role = self.property(from, b"auxC", &[0; 4]).unwrap_or_default();
            ALPHA_TYPES.iter().any(|alpha| role.starts_with(alpha))
        })
    }

    fn read_kinds(&mut self, iinf: &[u8]) -> Option<()> {
        let (version, mut fields) = versioned(iinf)?;
        id(&mut fields, version > 0)?;
        for (_, entry) in boxes(fields.0) {
            let (version, mut fields) = versioned(entry)?;
            let (id, _protection) = (id(&mut fields, version > 2)?, fields.u16()?);
            self.items.entry(id).or_default().kind = fields.array().unwrap_or_default();
        }
        Some(())
    }

    fn read_locations(&mut self, iloc: &[u8]) -> Option<()> {
        let (version, mut fields) = versioned(iloc)?;
        let widths = fields.u16()?;
        let [offset, length, base, index] = [12, 8, 4, 0].map(|shift| usize::from(widths >> shift & 15));
        let mut entries = 0..MAX_ENTRIES;
        for _ in 0..id(&mut fields, version > 1)? {
            entries.next()?;
            let item = self.items.entry(id(&mut fields, version > 1)?).or_default();
            item.is_inline = version > 0 && fields.u16()? & 15 == 1;
            let (_data_reference, base) = (fields.u16()?, fields.uint(base)?);
            for _ in 0..fields.u16()? {
                entries.next()?;
                fields.take(if version > 0 { index } else { 0 })?;
                item.extents.push((base.checked_add(fields.uint(offset)?)?, fields.uint(length)?));
            }
        }
        Some(())
    }

    fn read_properties(&mut self, iprp: &'a [u8]) -> Option<()> {
        self.properties = boxes(find(iprp, b"ipco")?).collect();
        let mut entries = 0..MAX_ENTRIES;
        for (_, ipma) in boxes(iprp).filter(|(name, _)| name == b"ipma") {
            let (version, mut fields) = versioned(ipma)?;
            let bits = if ipma[3] & 1 == 1 { 15 } else { 7 };
            for _ in 0..fields.u32()? {
                entries.next()?;
                let item = self.items.entry(id(&mut fields, version > 0)?).or_default();
                item.properties.clear();
                for _ in 0..fields.u8()? {
                    let link = fields.uint(bits / 8 + 1)? as u16;
                    item.properties.push((link >> bits == 1, link & !(1 << bits)));
                }
            }
        }
        Some(())
    }

    fn read_references(&mut self, iref: &[u8]) -> Option<()> {
        let (version, fields) = versioned(iref)?;
        let mut entries = 0..MAX_ENTRIES;
        for (kind, data) in boxes(fields.0) {
            let mut fields = Reader(data);
            let from = id(&mut fields, version > 0)?;
            for _ in 0..fields.u16()? {
                entries.next()?;
                self.references.push((kind, from, id(&mut fields, version > 0)?));
            }
        }
        Some(())
    }
}

/// The columns, width and height of a `grid` item.
#[cfg(feature = "heic")]
pub fn grid(data: &[u8]) -> Option<(u32, (u32, u32))> {
    let mut fields = Reader(data);
    let [_version, flags, _rows, last_column] = fields.array()?;
    Some((u32::from(last_column) + 1, (id(&mut fields, flags & 1 == 1)?, id(&mut fields, flags & 1 == 1)?)))
}

/// The NAL units of an HEVC item: the parameter sets in its `hvcC` property, then its own.
#[cfg(feature = "heic")]
pub fn hevc_units<'a>(configuration: &'a [u8], data: &'a [u8]) -> Option<Vec<&'a [u8]>> {
    let mut fields = Reader(configuration.get(21..)?);
    let length_bytes = usize::from(fields.u8()? & 3) + 1;
    let mut units = Vec::new();
    for _ in 0..fields.u8()? {
        let (_kind, count) = (fields.u8()?, fields.u16()?);
        for _ in 0..count {
            let length = fields.u16()?;
            units.push(fields.take(length.into())?);
        }
    }
    let mut fields = Reader(data);
    while let Some(length) = fields.uint(length_bytes).filter(|_| units.len() < MAX_ENTRIES) {
        units.push(fields.take(length as usize)?);
    }
    Some(units)
}

/// A box's version, and what follows its flags.
fn versioned(data: &[u8]) -> Option<(u8, Reader<'_>)> {
    let ([version, ..], rest) = data.split_first_chunk::<4>()?;
    Some((*version, Reader(rest)))
}

/// Ids and counts take two bytes, or four in a box's later versions.
fn id(fields: &mut Reader, wide: bool) -> Option<u32> {
    if wide { fields.u32() } else { fields.u16().map(u32::from) }
}

fn find<'a>(data: &'a [u8], name: &Name) -> Option<&'a [u8]> {
    boxes(data).find(|(found, _)| found == name).map(|(_, data)| data)
}

fn boxes(data: &[u8]) -> impl Iterator<Item = (Name, &[u8])> {
    let mut rest = Reader(data);
    let next = move || {
        let (length, name) = (rest.u32()?, rest.array()?);
        let length = match length {
            0 => rest.0.len(),
            1 => usize::try_from(rest.uint(8)?).ok()?.checked_sub(16)?,
            _ => (length as usize).checked_sub(8)?,
        };
        Some((name, rest.take(length)?))
    };
    std::iter::from_fn(next).take(MAX_ENTRIES)
}
