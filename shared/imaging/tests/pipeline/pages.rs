//! Pages and separate pictures are counted. Thumbnails, masks, gain maps and depth maps are not.

use crate::{
    support::*,
    write::{Value::*, *},
};

fn pages(file: &[u8]) -> u32 {
    try_convert(file, "width=8").unwrap().pages
}

#[test]
fn only_the_fixtures_with_two_pictures_have_two_pages() {
    for (name, file) in fixtures(&["colour", "alpha", "animated"]) {
        let has_two = name.contains("/two-") || name.contains("second-is-primary");
        assert_eq!(pages(&file), 1 + u32::from(has_two), "{name}");
    }
}

/// A TIFF with one more directory for each of these values of its subfile type.
fn tiff_with_directories(kinds: &[u32]) -> Vec<u8> {
    let mut file = tiff_picture(&photo(8, 8, 9), vec![(254, Number(0))]);
    let first = file[u32::from_be_bytes(*file[4..].first_chunk().unwrap()) as usize..].to_vec();
    for kind in kinds {
        let start = file.len();
        file[start - 4..].copy_from_slice(&numbers(&[start as u32]));
        file.extend([&first[..first.len() - 8], &numbers(&[*kind, 0])].concat());
    }
    file
}

#[test]
fn a_tiff_has_as_many_pages_as_it_has_directories_of_pages() {
    let [page, thumbnail, mask] = [2, 1, 4];
    assert_eq!(pages(&tiff_with_directories(&[thumbnail, mask])), 1);
    assert_eq!(pages(&tiff_with_directories(&[thumbnail, page, thumbnail, 0])), 3);
    assert_eq!(pages(&tiff_with_directories(&[page; 499])), 500);

    assert_eq!(pages(&tiff_picture(&photo(8, 8, 9), vec![(330, Directory(vec![(254, Number(page))]))])), 2);
    assert_eq!(
        pages(&tiff_picture(&photo(8, 8, 9), vec![(330, Directory(vec![(254, Number(thumbnail))]))])),
        1
    );
    assert_eq!(pages(&tiff_picture(&photo(8, 8, 9), vec![(32997, Number(5))])), 5);

    let mut looped = tiff_with_directories(&[]);
    let end = looped.len();
    looped.copy_within(4..8, end - 4);
    assert_eq!(pages(&looped), 1);
}

#[test]
fn a_stereo_jpeg_has_two_pages_and_one_with_a_preview_or_a_gain_map_has_one() {
    let card = fixture("colour/baseline.jpg");
    let gain_map = with_segment(&card, 0xE2, &[b"urn:iso:std:iso:ts:21496:-1\0"]);
    let small = convert(&card, "format=jpeg width=48").bytes;
    for (kind, second, expected) in
        [(0x02_0002, &card, 2), (0, &card, 2), (0x01_0001, &card, 1), (0, &gain_map, 1), (0, &small, 1)]
    {
        // The index has 58 bytes, and the first picture's own segments follow it.
        let entries = numbers(&[0x2002_0002, 0, 0, 0, kind, 0, 58 + card.len() as u32 - 2, 0]);
        let index = [&b"MM\0*\0\0\0\x08\0\x01\xB0\x02\0\x07"[..], &numbers(&[32, 26, 0]), &entries].concat();
        assert_eq!(
            pages(&[&with_segment(&card, 0xE2, &[b"MPF\0", &index])[..], second].concat()),
            expected,
            "{kind}"
        );
    }
}

#[cfg(feature = "heic")]
#[test]
fn a_picture_that_is_attached_to_another_is_not_a_page() {
    let file = fixture("alpha/straight.heic");
    let with_reference = |kind: &[u8; 4]| {
        let mut file = file.clone();
        let at = memchr::memmem::find(&file, b"auxl").unwrap();
        file[at..at + 4].copy_from_slice(kind);
        // The item is no longer hidden, so that only its reference decides.
        let entries: Vec<_> = memchr::memmem::find_iter(&file, b"infe").collect();
        entries.into_iter().for_each(|entry| file[entry + 7] = 0);
        pages(&file)
    };
    assert_eq!([b"auxl", b"thmb", b"none"].map(with_reference), [1, 1, 2]);
}
