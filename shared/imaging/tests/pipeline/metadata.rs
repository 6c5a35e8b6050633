//! `keep_copyright` keeps three texts and nothing else, and the capture time is reported.

use imgpress_imaging::{compress, limits::DEFAULT_MAX_PIXELS};
use imgpress_model::output::OutputSpec;

use crate::{
    card,
    support::*,
    write::{Value::*, *},
};

fn keeping_copyright(file: &[u8], fields: &str) -> Vec<u8> {
    let spec = OutputSpec { keep_copyright: true, ..spec(fields) };
    compress(file, &[spec], DEFAULT_MAX_PIXELS).unwrap().outputs.remove(0).bytes
}

/// It has no metadata.
fn card_as(format: &str) -> Vec<u8> {
    convert(&fixture("colour/raw.tif"), &format!("format={format} quality=95")).bytes
}

fn with_xmp(jpeg: &[u8], attributes: &str, elements: &str) -> Vec<u8> {
    let packet = format!(
        r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
        {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"#
    );
    with_segment(jpeg, 0xE1, &[b"http://ns.adobe.com/xap/1.0/\0", packet.as_bytes()])
}

#[test]
fn the_creator_the_credit_and_the_notice_are_kept_from_wherever_they_are_and_nothing_else() {
    let exif = || vec![(271, Text("PRIVATE")), (315, Text("Studio ü")), (33432, Text("© Agency"))];
    let record = |field: u8, text: &str| [&[0x1C, 2, field, 0, text.len() as u8], text.as_bytes()].concat();
    let records =
        [record(80, "Studio ü"), record(90, "PRIVATE"), record(110, "Wire & Co"), record(116, "© Agency")]
            .concat();
    let resource = [b"Photoshop 3.0\08BIM\x04\x04\0\0", &numbers(&[records.len() as u32])[..], &records];
    let xmp = "<dc:creator><rdf:Seq><rdf:li>Studio ü</rdf:li></rdf:Seq></dc:creator>
        <dc:rights><rdf:Alt><rdf:li>&#169; Agency</rdf:li></rdf:Alt></dc:rights>";
    let latin_1 = b"Photoshop 3.0\08BIM\x04\x04\0\0\0\0\0\x1A\x1C\x02\x50\0\x08Studio \xFC\x1C\x02\x74\0\x08\xA9 Agency";
    let png_text = [&b"Author\0Studio \xFC"[..], b"Copyright\0\xA9 Agency", b"Comment\0PRIVATE"]
        .iter()
        .fold(card_as("png"), |png, text| with_chunk(&png, b"tEXt", text));

    for (name, file, has_credit) in [
        ("EXIF", with_exif(&card_as("jpeg"), &exif()), false),
        ("TIFF", tiff_picture(&decode(&card_as("png")), exif()), false),
        ("IPTC", with_segment(&card_as("jpeg"), 0xED, &resource), true),
        ("XMP", with_xmp(&card_as("jpeg"), r#"ps:Credit="Wire &amp; Co" ps:City="PRIVATE""#, xmp), true),
        ("IPTC in Latin-1", with_segment(&card_as("jpeg"), 0xED, &[latin_1]), false),
        ("PNG text", png_text, false),
    ] {
        for format in FORMATS {
            let output = keeping_copyright(&file, &format!("format={format} quality=95"));
            assert_eq!(card::first_mismatch(&decode(&output), card::COLOUR, 8), None, "{name} as {format}");
            // Converting the output again shows that the texts are where a reader of its format looks for them.
            for kept in [keeping_copyright(&output, "format=jpeg width=48"), output] {
                let found = ["Studio ü", "© Agency", "Wire &amp; Co", "PRIVATE"]
                    .map(|text| contains(&kept, text.as_bytes()));
                assert_eq!(found, [true, true, has_credit, false], "{name} as {format}");
            }
        }
        assert!(!contains(&convert(&file, "format=jpeg quality=100").bytes, b"Agency"), "{name}");
    }
}

#[test]
fn a_notice_leaves_alpha_and_animation_whole_and_a_blank_one_adds_nothing() {
    let signed = |name| with_chunk(&fixture(name), b"tEXt", b"Copyright\0Agency");
    for format in ["webp", "avif"] {
        let output = keeping_copyright(&signed("alpha/8-bit.png"), &format!("format={format} quality=90"));
        assert!(contains(&output, b"Agency"));
        assert_eq!(card::first_mismatch(&decode(&output), card::translucent(), 6), None, "{format}");
    }
    let animation = keeping_copyright(&signed("animated/holes.png"), "");
    assert!(contains(&animation, b"Agency") && crate::player::play(&animation).frames.len() == 4);

    let blank = with_exif(&card_as("jpeg"), &[(315, Text("        ")), (33432, Text(""))]);
    assert_eq!(keeping_copyright(&blank, ""), convert(&blank, "").bytes);
}

#[test]
fn the_capture_time_is_the_cameras_with_its_offset_if_it_has_one() {
    let taken_at = |file: &[u8]| try_convert(file, "width=8").unwrap().taken_at;
    for (time, offset, expected) in [
        ("2026:01:15 09:30:00", "+05:30", Some("2026-01-15T09:30:00+05:30")),
        ("2026:01:15 09:30:00", "   :  ", Some("2026-01-15T09:30:00")),
        (" 2026/01/15 09:30:00 ", "-08:00", Some("2026-01-15T09:30:00-08:00")),
        ("0000:00:00 00:00:00", "", None),
        ("    :  :     :  :  ", "", None),
    ] {
        let exif = || {
            vec![
                (306, Text("2030:01:01 00:00:00")),
                (34665, Directory(vec![(36867, Text(time)), (36881, Text(offset))])),
            ]
        };
        assert_eq!(taken_at(&with_exif(&card_as("jpeg"), &exif())).as_deref(), expected);
        assert_eq!(taken_at(&with_chunk(&card_as("png"), b"eXIf", &tiff(&[], &exif()))).as_deref(), expected);
    }
    let edited = with_xmp(&card_as("jpeg"), r#"ps:DateCreated="2026-01-15T09:30:00.25Z""#, "");
    assert_eq!(taken_at(&edited).as_deref(), Some("2026-01-15T09:30:00+00:00"));
    assert_eq!(taken_at(&card_as("webp")), None);
}
