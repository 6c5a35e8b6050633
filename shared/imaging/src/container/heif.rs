//! Reads a HEIF file (ISO/IEC 23008-12), the container of both HEIC and AVIF.
//!
//! The file is made of nested boxes, each named by four letters. Its `meta` box lists items, such as
//! pictures, tiles and EXIF data. Each item has an id, some data, some properties, and references to other
//! items. The primary item is the picture to show.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use super::reader::Reader;

/// A four-character code, which names a box, a type of item or a kind of reference.
pub type FourCc = [u8; 4];

/// The most entries to read from any one table, so that a small file cannot claim unlimited time or memory.
/// It is far more than real files need: a grid has at most 65,536 tiles, and a phone's has about 50.
const MAX_ENTRIES: usize = 200_000;
/// Real files derive one picture from another only once.
const MAX_DERIVATIONS: usize = 4;
pub(super) const XMP_CONTENT_TYPE: &[u8] = b"application/rdf+xml\0";
const PICTURE_KINDS: [&FourCc; 8] = [b"hvc1", b"av01", b"avc1", b"vvc1", b"jpeg", b"grid", b"iden", b"iovl"];
pub(super) const ALPHA_TYPES: [&[u8]; 2] =
    [b"urn:mpeg:hevc:2015:auxid:1\0", b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha\0"];

#[derive(Default)]
pub struct Heif<'a> {
    pub(super) file: &'a [u8],
    /// The contents of the `idat` box. A small item may be stored there instead of at an offset in the file.
    inline_data: &'a [u8],
    pub primary: u32,
    items: BTreeMap<u32, Item>,
    properties: Vec<(FourCc, &'a [u8])>,
    /// Each entry holds the kind of reference, the id of the item that refers, and the id of the item
    /// referred to.
    references: Vec<(FourCc, u32, u32)>,
}

#[derive(Default)]
struct Item {
    kind: FourCc,
    is_xmp: bool,
    is_hidden: bool,
    is_inline: bool,
    /// The offset and length of each piece of the item's data.
    extents: Vec<(u64, u64)>,
    /// For each property, whether it is essential, and its position in `Heif::properties`, counted from 1.
    properties: Vec<(bool, u16)>,
}

pub struct Property<'a> {
    pub name: FourCc,
    pub essential: bool,
    pub data: &'a [u8],
}

impl<'a> Heif<'a> {
    /// `None` if the tables are cut short or name no primary item.
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let mut heif = Self { file, ..Self::default() };
        let meta = find_box(file, b"meta")?.get(4..)?;
        let (version, mut primary) = read_full_box(find_box(meta, b"pitm")?)?;
        heif.primary = read_u16_or_u32(&mut primary, version > 0)?;
        heif.inline_data = find_box(meta, b"idat").unwrap_or_default();
        heif.read_item_types(find_box(meta, b"iinf")?)?;
        heif.read_locations(find_box(meta, b"iloc")?)?;
        heif.read_properties(find_box(meta, b"iprp")?)?;
        if let Some(references) = find_box(meta, b"iref") {
            heif.read_references(references)?;
        }
        (0..MAX_DERIVATIONS).try_for_each(|_| heif.follow_identity());
        Some(heif)
    }

    /// An `iden` item is another item with more crops, rotations and mirrors. If the primary item is one, this makes the
    /// other the primary item, and gives it those properties after its own.
    fn follow_identity(&mut self) -> Option<()> {
        let derived = self.items.get(&self.primary).filter(|item| &item.kind == b"iden")?.properties.clone();
        let source = *self.referenced_items(self.primary, b"dimg").first()?;
        self.items.get_mut(&source)?.properties.extend(derived);
        for (_, _, to) in
            self.references.iter_mut().filter(|(kind, _, to)| kind != b"dimg" && *to == self.primary)
        {
            *to = source;
        }
        self.primary = source;
        Some(())
    }

    /// The item starts with the offset of the data's TIFF header.
    pub fn exif(&self) -> Option<Vec<u8>> {
        let data = self.metadata(|item| &item.kind == b"Exif")?;
        let mut fields = Reader(&data);
        let offset = fields.u32()? as usize;
        Some(fields.0.get(offset..)?.to_vec())
    }

    pub fn xmp(&self) -> Option<Cow<'a, [u8]>> {
        self.metadata(|item| item.is_xmp)
    }

    /// A gain map or a depth map may have metadata of its own, so an item that describes the primary one is preferred.
    fn metadata(&self, is_wanted: impl Fn(&Item) -> bool) -> Option<Cow<'a, [u8]>> {
        let describing =
            self.references.iter().filter(|(kind, _, to)| kind == b"cdsc" && *to == self.primary);
        let mut ids = describing.map(|(_, from, _)| from).chain(self.items.keys());
        self.data(*ids.find(|id| self.items.get(id).is_some_and(&is_wanted))?)
    }

    /// How many pictures stand on their own. Thumbnails, auxiliary pictures and the parts of a derived one do not.
    pub fn separate_pictures(&self) -> usize {
        // A `tmap` item has two inputs: first a picture, which counts, and then its gain map, which does not.
        let mut tone_maps = BTreeSet::new();
        let dependent = |&(kind, from, to): &(FourCc, u32, u32)| match &kind {
            b"thmb" | b"auxl" => Some(from),
            b"dimg" if &self.kind(from) == b"tmap" && tone_maps.insert(from) => None,
            b"dimg" => Some(to),
            _ => None,
        };
        let dependents: BTreeSet<_> = self.references.iter().filter_map(dependent).collect();
        let stands_alone = |(id, item): &(&u32, &Item)| {
            PICTURE_KINDS.contains(&&item.kind) && !item.is_hidden && !dependents.contains(id)
        };
        self.items.iter().filter(stands_alone).count()
    }

    pub fn kind(&self, id: u32) -> FourCc {
        self.items.get(&id).map(|item| item.kind).unwrap_or_default()
    }

    /// The item's data. `None` if any of it lies past the end of the file.
    pub fn data(&self, id: u32) -> Option<Cow<'a, [u8]>> {
        let item = self.items.get(&id)?;
        let source = if item.is_inline { self.inline_data } else { self.file };
        let mut data = Cow::Borrowed(&[][..]);
        for &(offset, length) in &item.extents {
            let rest = source.get(usize::try_from(offset).ok()?..)?;
            let extent = if length == 0 { rest } else { rest.get(..usize::try_from(length).ok()?)? };
            match data.len() {
                0 => data = Cow::Borrowed(extent),
                // Without this check, extents that overlap could add up to many times the size of the file.
                so_far if so_far + extent.len() > source.len() => return None,
                _ => data.to_mut().extend_from_slice(extent),
            }
        }
        Some(data)
    }

    /// The item's properties in the file's order, which is the order in which crops, rotations and mirrors
    /// apply.
    pub fn properties(&self, id: u32) -> impl Iterator<Item = Property<'a>> {
        self.items.get(&id).into_iter().flat_map(|item| &item.properties).filter_map(
            |&(essential, number)| {
                let (name, data) = *self.properties.get(usize::from(number).checked_sub(1)?)?;
                Some(Property { name, essential, data })
            },
        )
    }

    /// Finds the item's first property that has this name and starts with `prefix`, and returns the data
    /// after the prefix.
    pub fn property(&self, id: u32, name: &FourCc, prefix: &[u8]) -> Option<&'a [u8]> {
        self.properties(id)
            .filter(|found| &found.name == name)
            .find_map(|found| found.data.strip_prefix(prefix))
    }

    /// The primary item's `colr` property of this kind. Some phones put it on the tiles and not on the grid
    /// that they form, so the first tile is searched too.
    pub fn colour_property(&self, kind: &FourCc) -> Option<&'a [u8]> {
        let first_tile = self.referenced_items(self.primary, b"dimg").into_iter().take(1);
        [self.primary].into_iter().chain(first_tile).find_map(|id| self.property(id, b"colr", kind))
    }

    pub fn icc_profile(&self) -> Option<&'a [u8]> {
        self.colour_property(b"prof").or_else(|| self.colour_property(b"rICC"))
    }

    #[cfg(feature = "heic")]
    pub fn size(&self, id: u32) -> Option<(u32, u32)> {
        let (_, mut fields) = read_full_box(self.property(id, b"ispe", &[])?)?;
        Some((fields.u32()?, fields.u32()?))
    }

    pub fn referenced_items(&self, id: u32, kind: &FourCc) -> Vec<u32> {
        self.references
            .iter()
            .filter(|(found, from, _)| found == kind && *from == id)
            .map(|(.., to)| *to)
            .collect()
    }

    /// The item that holds the alpha of item `id`. Depth maps and gain maps are attached by the same kind of
    /// reference, so the type of each attached item has to be checked.
    pub fn alpha_item(&self, id: u32) -> Option<u32> {
        let attached = self.references.iter().filter(|(kind, _, to)| kind == b"auxl" && *to == id);
        attached.map(|(_, from, _)| *from).find(|&from| {
            let role = self.property(from, b"auxC", &[0; 4]).unwrap_or_default();
            ALPHA_TYPES.iter().any(|alpha| role.starts_with(alpha))
        })
    }

    fn read_item_types(&mut self, iinf: &[u8]) -> Option<()> {
        let (version, mut fields) = read_full_box(iinf)?;
        read_u16_or_u32(&mut fields, version > 0)?;
        for (_, entry) in boxes(fields.0) {
            let (version, mut fields) = read_full_box(entry)?;
            let (id, _protection) = (read_u16_or_u32(&mut fields, version > 2)?, fields.u16()?);
            let item = self.items.entry(id).or_default();
            item.is_hidden = entry[3] & 1 == 1;
            item.kind = fields.array().unwrap_or_default();
            item.is_xmp = &item.kind == b"mime" && memchr::memmem::find(fields.0, XMP_CONTENT_TYPE).is_some();
        }
        Some(())
    }

    fn read_locations(&mut self, iloc: &[u8]) -> Option<()> {
        let (version, mut fields) = read_full_box(iloc)?;
        let widths = fields.u16()?;
        let [offset_bytes, length_bytes, base_bytes, index_bytes] =
            [12, 8, 4, 0].map(|shift| usize::from(widths >> shift & 15));
        let mut entries_left = 0..MAX_ENTRIES;
        for _ in 0..read_u16_or_u32(&mut fields, version > 1)? {
            entries_left.next()?;
            let item = self.items.entry(read_u16_or_u32(&mut fields, version > 1)?).or_default();
            item.is_inline = version > 0 && fields.u16()? & 15 == 1;
            let (_data_reference, base) = (fields.u16()?, fields.uint(base_bytes)?);
            for _ in 0..fields.u16()? {
                entries_left.next()?;
                fields.take(if version > 0 { index_bytes } else { 0 })?;
                item.extents
                    .push((base.checked_add(fields.uint(offset_bytes)?)?, fields.uint(length_bytes)?));
            }
        }
        Some(())
    }

    fn read_properties(&mut self, iprp: &'a [u8]) -> Option<()> {
        self.properties = boxes(find_box(iprp, b"ipco")?).collect();
        let mut entries_left = 0..MAX_ENTRIES;
        for (_, ipma) in boxes(iprp).filter(|(name, _)| name == b"ipma") {
            let (version, mut fields) = read_full_box(ipma)?;
            let bits = if ipma[3] & 1 == 1 { 15 } else { 7 };
            for _ in 0..fields.u32()? {
                entries_left.next()?;
                let item = self.items.entry(read_u16_or_u32(&mut fields, version > 0)?).or_default();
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
        let (version, fields) = read_full_box(iref)?;
        let mut entries_left = 0..MAX_ENTRIES;
        for (kind, data) in boxes(fields.0) {
            let mut fields = Reader(data);
            let from = read_u16_or_u32(&mut fields, version > 0)?;
            for _ in 0..fields.u16()? {
                entries_left.next()?;
                self.references.push((kind, from, read_u16_or_u32(&mut fields, version > 0)?));
            }
        }
        Some(())
    }
}

/// Reads the number of columns, and then the width and height in pixels, from the data of a `grid` item.
#[cfg(feature = "heic")]
pub fn parse_grid(data: &[u8]) -> Option<(u32, (u32, u32))> {
    let mut fields = Reader(data);
    let [_version, flags, _rows, last_column] = fields.array()?;
    Some((
        u32::from(last_column) + 1,
        (read_u16_or_u32(&mut fields, flags & 1 == 1)?, read_u16_or_u32(&mut fields, flags & 1 == 1)?),
    ))
}

/// The NAL units of an HEVC item: first the parameter sets in its `hvcC` property, and then the units in its
/// data.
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

/// A "full box" starts with a version and three bytes of flags. This returns the version and a reader of the
/// rest.
fn read_full_box(data: &[u8]) -> Option<(u8, Reader<'_>)> {
    let ([version, ..], rest) = data.split_first_chunk::<4>()?;
    Some((*version, Reader(rest)))
}

/// Ids and counts take two bytes, or four in the later versions of a box.
fn read_u16_or_u32(fields: &mut Reader, wide: bool) -> Option<u32> {
    if wide { fields.u32() } else { fields.u16().map(u32::from) }
}

fn find_box<'a>(data: &'a [u8], name: &FourCc) -> Option<&'a [u8]> {
    boxes(data).find(|(found, _)| found == name).map(|(_, data)| data)
}

fn boxes(data: &[u8]) -> impl Iterator<Item = (FourCc, &[u8])> {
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
