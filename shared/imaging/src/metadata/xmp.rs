//! Reads and writes XMP, which is RDF in XML.

use roxmltree::{Document, Node};

/// A namespace and a name.
pub type Property = (&'static str, &'static str);

const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
const DUBLIN_CORE: &str = "http://purl.org/dc/elements/1.1/";
const PHOTOSHOP: &str = "http://ns.adobe.com/photoshop/1.0/";

pub const CREATOR: Property = (DUBLIN_CORE, "creator");
pub const RIGHTS: Property = (DUBLIN_CORE, "rights");
pub const CREDIT: Property = (PHOTOSHOP, "Credit");
pub const DATE_CREATED: Property = (PHOTOSHOP, "DateCreated");
pub const DATE_TIME_ORIGINAL: Property = ("http://ns.adobe.com/exif/1.0/", "DateTimeOriginal");

/// A larger packet holds an embedded picture or a long history of edits.
const MAX_BYTES: usize = 4 << 20;
/// Real packets nest about ten elements deep. The parser recurses, so far deeper ones could overflow its stack.
const MAX_DEPTH: usize = 100;

/// The texts of each property, of which a list has several.
pub fn read<const N: usize>(packet: &[u8], properties: [Property; N]) -> [Vec<String>; N] {
    let text = String::from_utf8_lossy(if packet.len() <= MAX_BYTES { packet } else { &[] });
    let text = text.trim_matches(['\0', ' ', '\n', '\r', '\u{feff}']);
    let document = Some(text)
        .filter(|text| deepest_nesting(text) <= MAX_DEPTH)
        .and_then(|text| Document::parse(text).ok());
    // Descriptions deeper down are of other things, such as the pictures that were pasted into this one.
    let descriptions = || {
        let root =
            document.iter().flat_map(Document::descendants).find(|node| node.has_tag_name((RDF, "RDF")));
        root.into_iter().flat_map(|root| root.children())
    };
    properties.map(|property| {
        let texts = descriptions().flat_map(|description| {
            let elements = description.children().filter(move |node| node.has_tag_name(property));
            let in_elements = elements.flat_map(|element| element.descendants()).filter(Node::is_text);
            description.attribute(property).into_iter().chain(in_elements.filter_map(|node| node.text()))
        });
        texts.map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned).collect()
    })
}

/// Counts the tags that open and close elements.
fn deepest_nesting(xml: &str) -> usize {
    let depths = xml.split('<').skip(1).scan(0_usize, |depth, rest| {
        let tag = rest.split('>').next().unwrap_or_default();
        if tag.starts_with('/') {
            *depth = depth.saturating_sub(1);
        } else if !tag.starts_with(['?', '!']) && !tag.ends_with('/') {
            *depth += 1;
        }
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

/// `creators` are separated by semicolons, as in EXIF.
pub fn write(creators: Option<String>, credit: Option<String>, notice: Option<String>) -> Vec<u8> {
    let escape = |text: &str| {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace(['\u{fffe}', '\u{ffff}'], "")
    };
    let creators = creators.map(|creators| {
        let items: String =
            creators.split("; ").take(32).map(|name| format!("<rdf:li>{}</rdf:li>", escape(name))).collect();
        format!("<dc:creator><rdf:Seq>{items}</rdf:Seq></dc:creator>")
    });
    let credit = credit.map(|credit| format!("<photoshop:Credit>{}</photoshop:Credit>", escape(&credit)));
    let notice = notice.map(|notice| {
        format!(
            r#"<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt></dc:rights>"#,
            escape(&notice)
        )
    });
    let properties: String = [creators, credit, notice].into_iter().flatten().collect();
    let description = format!(
        r#"<rdf:Description rdf:about="" xmlns:dc="{DUBLIN_CORE}" xmlns:photoshop="{PHOTOSHOP}">{properties}</rdf:Description>"#
    );
    format!(r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{RDF}">{description}</rdf:RDF></x:xmpmeta>"#).into()
}
