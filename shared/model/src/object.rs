//! Where bytes live in the bucket, and the headers that they are served with.
//!
//! An upload and its result never share a key. With one key, only a tag could keep the original private, so losing the tag
//! would publish it. A late write could also destroy the original.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use uuid::Uuid;

use crate::{
    id::{ProjectId, UploadId},
    layout::Layout,
    media::{ImageType, UNKNOWN_MIME_TYPE},
    named::named_enum,
    output::Format,
    style::{Look, StyleName},
};

/// The variant name of a kept upload.
pub const SOURCE: &str = "source";
/// The key of every object that is or will be a file's starts with one of these.
pub const PREFIXES: [&str; 3] = [INCOMING, "private/", "public/"];
pub const INCOMING: &str = "incoming/";
pub const JOURNAL: &str = "journal/";
/// Each style is one object. Its bytes are the watermark's, if it has one, and its metadata holds the rest.
pub const STYLES: &str = "styles/";
/// Where a repair puts what it can find no owner for.
pub const LOST_AND_FOUND: &str = "lost-and-found/";

named_enum! {
    /// A private file's URL is presigned and expires; a public one's is permanent and unguessable.
    Visibility {
        Private = "private",
        Public = "public",
    }
}

/// Who can fetch a file's objects. Its keys say so, and it gets new ones when that changes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exposure {
    Private,
    Public,
    /// Anyone can, but only through `render`. The objects are private, and their names end in `-` and the style's.
    Styled(StyleName),
}

impl Exposure {
    /// A private file's style waits until the file is published.
    pub fn new(visibility: Visibility, style: Option<StyleName>) -> Self {
        match visibility {
            Visibility::Private => Self::Private,
            Visibility::Public => style.map_or(Self::Public, Self::Styled),
        }
    }
}

#[derive(
    Debug,
    Clone,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    serde::Deserialize,
    postgres_types::ToSql,
    postgres_types::FromSql,
)]
#[postgres(transparent)]
pub struct ObjectKey(pub String);

impl ObjectKey {
    pub fn fresh(exposure: &Exposure, project: ProjectId) -> Self {
        Self::named(exposure, project, Uuid::new_v4())
    }

    fn named(exposure: &Exposure, project: ProjectId, name: Uuid) -> Self {
        Self(match exposure {
            Exposure::Private => format!("private/{project}/{}", name.simple()),
            Exposure::Public => format!("public/{project}/{}", name.simple()),
            Exposure::Styled(style) => format!("private/{project}/{}-{style}", name.simple()),
        })
    }

    /// For an upload that is to be compressed. It may hold a GPS position, so it is private even if its file is public,
    /// and its suffix puts it out of the reach of `render`.
    pub fn fresh_source(project: ProjectId) -> Self {
        Self::fresh(&Exposure::Private, project).variant(SOURCE)
    }

    /// The key of a file's main object, from the three parts of its path. None if no main object could have that key.
    pub fn of_main_object(area: &str, project: &str, name: &str) -> Option<Self> {
        let (name, exposure) = match (area, name.split_once('-')) {
            ("private", None) => (name, Exposure::Private),
            ("public", None) => (name, Exposure::Public),
            ("private" | "styled", Some((name, style))) => (name, Exposure::Styled(style.parse().ok()?)),
            _ => return None,
        };
        Some(Self::named(&exposure, project.parse().ok()?, Uuid::try_parse(name).ok()?))
    }

    /// The key by which a file is found from its URL, or from that of a variant, a render or its source. The host is not
    /// looked at, since one picture is served under several names.
    pub fn of_file_at(url: &str) -> Option<Self> {
        let path = url.split(['?', '#']).next().unwrap_or_default();
        let [name, project, area, ..] = path.rsplit('/').collect::<Vec<_>>()[..] else { return None };
        let object = name.split('~').next().unwrap_or_default();
        let (stem, variant) = object.split_once('.').unwrap_or((object, ""));
        let key = Self::of_main_object(area, project, stem)?;
        Some(if variant == SOURCE { key.variant(SOURCE) } else { key })
    }

    pub fn incoming(project: ProjectId, upload: UploadId) -> Self {
        Self(format!("{INCOMING}{project}/{upload}"))
    }

    pub fn of_style(project: ProjectId, name: &StyleName) -> Self {
        Self(format!("{STYLES}{project}/{name}"))
    }

    pub fn project(&self) -> Option<ProjectId> {
        self.0.split('/').nth(1)?.parse().ok()
    }

    pub fn variant(&self, name: &str) -> Self {
        Self(format!("{self}.{name}"))
    }

    /// The key that this is a variant of, or else itself.
    pub fn stem(&self) -> Self {
        Self(self.0.split('.').next().unwrap_or_default().to_owned())
    }

    pub fn exposure(&self) -> Exposure {
        if self.0.starts_with("public/") {
            return Exposure::Public;
        }
        self.style().map_or(Exposure::Private, Exposure::Styled)
    }

    /// The style through which anyone may see this private object.
    pub fn style(&self) -> Option<StyleName> {
        let (_, name) = self.0.strip_prefix("private/")?.split_once('/')?;
        name.split('.').next()?.split_once('-')?.1.parse().ok()
    }

    /// That of its file.
    pub fn visibility(&self) -> Visibility {
        if self.exposure() == Exposure::Private { Visibility::Private } else { Visibility::Public }
    }
}

impl std::fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// The keys of a new file.
#[derive(Debug, Clone)]
pub struct FileKeys {
    /// Its address. If it is to be compressed, nothing is there until its job is done.
    pub main: ObjectKey,
    /// None for a file that is stored as it is.
    pub source: Option<ObjectKey>,
}

impl FileKeys {
    pub fn fresh(exposure: &Exposure, project: ProjectId, compress: bool) -> Self {
        Self {
            main: ObjectKey::fresh(exposure, project),
            source: compress.then(|| ObjectKey::fresh_source(project)),
        }
    }

    /// Where the uploaded bytes go.
    pub fn upload(&self) -> &ObjectKey {
        self.source.as_ref().unwrap_or(&self.main)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ObjectHeaders {
    pub content_type: String,
    pub content_disposition: String,
    pub cache_control: String,
    /// S3's user metadata, without the id of the job that made the object.
    pub metadata: BTreeMap<String, String>,
}

impl ObjectHeaders {
    const LAYOUT: &str = "imgpress-layout";
    const LOOK: &str = "imgpress-look";

    pub fn new(visibility: Visibility, mime_type: &str, filename: &str) -> Self {
        // A browser that ignores `attachment` must still find nothing to run.
        let scriptable = mime_type == "text/html" || mime_type.ends_with("xml");
        Self {
            content_type: if scriptable { UNKNOWN_MIME_TYPE } else { mime_type }.to_owned(),
            content_disposition: content_disposition(mime_type, filename),
            cache_control: String::new(),
            metadata: BTreeMap::new(),
        }
        .with_visibility(visibility)
    }

    /// For a picture that a job made from the file of that name.
    pub fn for_output(visibility: Visibility, format: Format, filename: &str) -> Self {
        Self::new(visibility, format.mime_type(), &download_name(filename, format))
    }

    #[must_use]
    pub fn with_layout(mut self, layout: &Layout) -> Self {
        if *layout != Layout::default() {
            self.metadata.insert(Self::LAYOUT.to_owned(), json!(layout).to_string());
        }
        self
    }

    pub fn layout(&self) -> Layout {
        self.metadata.get(Self::LAYOUT).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    pub fn for_style(look: &Look) -> Self {
        let metadata = [(Self::LOOK.to_owned(), json!(look).to_string())].into();
        Self { metadata, ..Self::new(Visibility::Private, UNKNOWN_MIME_TYPE, "watermark") }
    }

    /// None also if a later release wrote it with a field that this one does not know.
    pub fn look(&self) -> Option<Look> {
        serde_json::from_str(self.metadata.get(Self::LOOK)?).ok()
    }

    #[must_use]
    pub fn with_visibility(mut self, visibility: Visibility) -> Self {
        self.cache_control = match visibility {
            Visibility::Public => "public, max-age=31536000, immutable",
            // Each presigned URL allows caching for its own life.
            Visibility::Private => "private, no-cache",
        }
        .to_owned();
        // Anyone can fetch a public image, and its name may be private. Other files keep the name to be saved under.
        if visibility == Visibility::Public && self.content_disposition.starts_with("inline") {
            self.content_disposition = "inline".to_owned();
        }
        self
    }
}

/// Only raster images are shown in place; anything else is a download.
pub fn content_disposition(mime_type: &str, filename: &str) -> String {
    let inline = ImageType::ALL.iter().any(|image| image.mime_type() == mime_type);
    disposition(if inline { "inline" } else { "attachment" }, filename)
}

/// For an answer that a browser saves under this name, whatever its type.
pub fn attachment(filename: &str) -> String {
    disposition("attachment", filename)
}

fn disposition(kind: &str, filename: &str) -> String {
    let plain: String = filename
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || "-_. ".contains(c) { c } else { '_' })
        .collect();
    let mut header = format!("{kind}; filename=\"{plain}\"");
    if plain != filename {
        let unreserved = &const { NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_') };
        header += &format!("; filename*=UTF-8''{}", utf8_percent_encode(filename, unreserved));
    }
    header
}

/// `photo.heic` is saved as `photo.webp` once it is one.
pub fn download_name(filename: &str, format: Format) -> String {
    format!("{}.{}", filename.rsplit_once('.').map_or(filename, |(stem, _)| stem), format.extension())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_cannot_leave_its_parameter() {
        assert_eq!(
            content_disposition("text/html", "a\"; x=ü\r\n.html"),
            "attachment; filename=\"a__ x____.html\"; filename*=UTF-8''a%22%3B%20x%3D%C3%BC%0D%0A.html"
        );
        assert_eq!(content_disposition("image/webp", "my photo.webp"), "inline; filename=\"my photo.webp\"");
    }

    #[test]
    fn every_url_leads_back_to_a_key_of_its_file() {
        for exposure in [Exposure::Private, Exposure::Public, Exposure::Styled("a-b".parse().unwrap())] {
            let FileKeys { main, source } = FileKeys::fresh(&exposure, ProjectId::generate(), true);
            let source = source.unwrap();
            assert_eq!(main.variant("x-y").exposure(), exposure);
            assert_eq!(source.visibility(), Visibility::Private);
            for (served, found) in [(&main, &main), (&main.variant("small"), &main), (&source, &source)] {
                assert_eq!(
                    ObjectKey::of_file_at(&format!("https://a.test/{served}?b=/c")).as_ref(),
                    Some(found)
                );
            }
        }
    }
}
