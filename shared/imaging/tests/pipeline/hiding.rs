//! Hides bytes in a file, in places that decoders pass over.

use std::io::{Read, Write};

use fastrand::Rng;
use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};

use crate::write::{heif_box, numbers};

/// Returns a file that should still show the same picture.
pub fn hide(file: &[u8], secret: &[u8], rng: &mut Rng) -> Vec<u8> {
    match file {
        [0xFF, 0xD8, ..] => in_jpeg(file, secret, rng),
        [0x89, b'P', ..] => in_png(file, secret, rng),
        [b'R', b'I', ..] => {
            let body = in_riff_chunks(&file[12..], secret, rng);
            [b"RIFF", &(body.len() as u32 + 4).to_le_bytes(), b"WEBP", &body[..]].concat()
        }
        _ => in_avif(file, secret, rng),
    }
}

fn inserted(bytes: &[u8], at: usize, secret: &[u8]) -> Vec<u8> {
    [&bytes[..at], secret, &bytes[at..]].concat()
}

/// Before a marker, which may be that of a restart or of the end; in a segment; or in place of the end marker.
fn in_jpeg(file: &[u8], secret: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut markers, mut at) = (Vec::new(), 2);
    while markers.last().is_none_or(|&last| file[last + 1] != 0xD9) {
        at += file[at..].windows(2).position(|pair| pair[0] == 0xFF && pair[1] != 0).unwrap();
        markers.push(at);
        let has_length = !(0xD0..=0xD9).contains(&file[at + 1]);
        at += 2 + if has_length { usize::from(u16::from_be_bytes([file[at + 2], file[at + 3]])) } else { 0 };
    }
    let segment =
        |marker: u8, payload: &[u8]| [&[0xFF, marker, 0, payload.len() as u8 + 2], payload].concat();
    let (end, any) = (*markers.last().unwrap(), *rng.choice(&markers).unwrap());
    match rng.u8(..7) {
        0 => inserted(file, any, secret),
        1 => inserted(file, end, secret),
        2 => [&file[..end], secret].concat(),
        3 => inserted(file, end, &segment(rng.u8(0xE0..=0xEF), secret)),
        // Tables that no scan uses.
        4 => inserted(file, 2, &segment(0xDB, &[&[3], secret, &vec![1; 64 - secret.len()]].concat())),
        5 => inserted(
            file,
            2,
            &segment(0xC4, &[&[0x13][..], &[0; 15], &[secret.len() as u8], secret].concat()),
        ),
        _ => [file, secret].concat(),
    }
}

fn in_png(file: &[u8], secret: &[u8], rng: &mut Rng) -> Vec<u8> {
    let (mut chunks, mut rest) = (Vec::<([u8; 4], Vec<u8>)>::new(), &file[8..]);
    while let Some((length, after)) = rest.split_first_chunk() {
        let (chunk, after) = after.split_at(4 + u32::from_be_bytes(*length) as usize);
        chunks.push((*chunk.first_chunk().unwrap(), chunk[4..].to_vec()));
        rest = &after[4..];
    }
    let find = |name: &[u8; 4]| chunks.iter().rposition(|(found, _)| found == name);
    let (data, palette, end) = (find(b"IDAT").unwrap(), find(b"PLTE"), chunks.len() - 1);
    let first_data = chunks.iter().position(|(name, _)| name == b"IDAT").unwrap();
    let entries = [secret, &[0; 2][..secret.len().next_multiple_of(3) - secret.len()]].concat();
    match (rng.u8(..7), palette) {
        (0, _) => chunks[data].1.extend(secret),
        (1, _) => chunks.insert(data + 1, (*b"IDAT", secret.to_vec())),
        (2, Some(palette)) if chunks[palette].1.len() + entries.len() <= 3 << chunks[0].1[8] => {
            chunks[palette].1.extend(entries)
        }
        // A picture in true colour may suggest a palette.
        (2, None) if chunks[0].1[9] & 2 != 0 => chunks.insert(1, (*b"PLTE", entries)),
        (3, _) if first_data == data => {
            let mut rows = Vec::new();
            ZlibDecoder::new(&chunks[data].1[..]).read_to_end(&mut rows).unwrap();
            let mut stored = ZlibEncoder::new(Vec::new(), Compression::none());
            stored.write_all(&[&rows, secret].concat()).unwrap();
            chunks[data].1 = stored.finish().unwrap();
        }
        (4, _) => chunks.insert(end, (*b"tRNS", secret.to_vec())),
        (5, _) => chunks[end].1.extend(secret),
        _ => chunks.insert(*rng.choice(&[1, first_data, end]).unwrap(), (*b"prVt", secret.to_vec())),
    }
    let write = |(name, data): &([u8; 4], Vec<u8>)| {
        let named = [name, &data[..]].concat();
        [&numbers(&[data.len() as u32])[..], &named, &numbers(&[crc32fast::hash(&named)])].concat()
    };
    [file[..8].to_vec(), chunks.iter().flat_map(write).collect()].concat()
}

fn in_riff_chunks(mut rest: &[u8], secret: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut chunks = Vec::<([u8; 4], Vec<u8>)>::new();
    while let Some((&[a, b, c, d, e, f, g, h], after)) = rest.split_first_chunk() {
        let length = u32::from_le_bytes([e, f, g, h]) as usize;
        chunks.push(([a, b, c, d], after[..length].to_vec()));
        rest = &after[length.next_multiple_of(2)..];
    }
    let (index, way) = (rng.usize(..chunks.len()), rng.u8(..4));
    let (name, data) = &mut chunks[index];
    match (&*name, way) {
        (b"ANMF", 1..) => *data = [&data[..16], &in_riff_chunks(&data[16..], secret, rng)].concat(),
        (b"VP8 ", 1) => {
            // At the end of the first partition, whose length is in the frame's first three bytes.
            let tag = u32::from_le_bytes([data[0], data[1], data[2], 0]);
            *data = inserted(data, 10 + (tag >> 5) as usize, secret);
            data[..3].copy_from_slice(&(tag + ((secret.len() as u32) << 5)).to_le_bytes()[..3]);
        }
        (_, 1..) => data.extend(secret),
        _ => chunks
            .push((**rng.choice(&[b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"JUNK"]).unwrap(), secret.to_vec())),
    }
    let write = |(name, data): &([u8; 4], Vec<u8>)| {
        [name, &(data.len() as u32).to_le_bytes(), &data[..], &[0][..data.len() % 2]].concat()
    };
    chunks.iter().flat_map(write).collect()
}

/// `file` must be an opaque output of ours: one item, whose data fills the `mdat` box.
fn in_avif(file: &[u8], secret: &[u8], rng: &mut Rng) -> Vec<u8> {
    let contents = |name: &[u8; 4]| {
        let start = memchr::memmem::find(file, name).unwrap() - 4;
        &file[start..][8..u32::from_be_bytes(*file[start..].first_chunk().unwrap()) as usize]
    };
    let mut properties =
        [b"ispe", b"pixi", b"av1C", b"colr"].map(|name| (name, contents(name).to_vec())).to_vec();
    let (mut data, mut other_item) = (contents(b"mdat").to_vec(), Vec::new());
    // Padding, and metadata of a private kind. Each ends with a set bit.
    let unit = |header: &[u8]| {
        [&header[..1], &[(header.len() + secret.len()) as u8], &header[1..], secret, &[0x80]].concat()
    };
    match rng.u8(..7) {
        // A crop of negative width is ignored.
        6 => properties.push((b"clap", [&[0xFF; 32][secret.len()..], secret].concat())),
        0 => properties[rng.usize(..4)].1.extend(secret),
        1 => properties.push((*rng.choice(&[b"udes", b"free"]).unwrap(), secret.to_vec())),
        2 => data = inserted(&data, 2, &unit(&[0x7A])),
        3 => data = inserted(&data, 2, &unit(&[0x2A, 7])),
        4 => data.extend(unit(&[0x7A])),
        _ => other_item = secret.to_vec(),
    }
    let describe = |id: u8| heif_box(b"infe", &[&[2, 0, 0, 0, 0, id, 0, 0], b"av01\0"]);
    let locate = |id: u8, start: usize, length: usize| {
        [&[0, id, 0, 1, 0, 0, 0, 1], &numbers(&[start as u32, length as u32])[..]].concat()
    };
    let (boxes, links): (Vec<_>, Vec<u8>) =
        properties.iter().zip(1..).map(|((name, data), link)| (heif_box(name, &[data]), link)).unzip();
    let associations = heif_box(b"ipma", &[&numbers(&[0, 1]), &[0, 1, links.len() as u8], &links]);
    let tables = [
        heif_box(b"hdlr", &[contents(b"hdlr")]),
        heif_box(b"pitm", &[&[0, 0, 0, 0, 0, 1]]),
        heif_box(b"iinf", &[&[0, 0, 0, 0, 0, 2], &describe(1), &describe(2)]),
        heif_box(
            b"iloc",
            &[
                &[1, 0, 0, 0, 0x44, 0, 0, 2],
                &locate(1, 0, data.len()),
                &locate(2, data.len(), other_item.len()),
            ],
        ),
        heif_box(b"iref", &[&[0; 4], &heif_box(b"dimg", &[&[0, 1, 0, 1, 0, 2]])]),
        heif_box(b"iprp", &[&heif_box(b"ipco", &[&boxes.concat()]), &associations]),
        heif_box(b"idat", &[&data, &other_item]),
    ];
    [heif_box(b"ftyp", &[contents(b"ftyp")]), heif_box(b"meta", &[&[0; 4], &tables.concat()])].concat()
}
