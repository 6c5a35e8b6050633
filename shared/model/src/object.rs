//! Where bytes live in the bucket, and the headers that they are served with.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use uuid::Uuid;

use crate::{
    id::{ProjectId, UploadId},
    media::{ImageType, UNKNOWN_MIME_TYPE},
    named::named_enum,
    output::Format,
};

/// The variant name of a kept upload.
pub const SOURCE: &str = "source";
/// Every key starts with one of these.
pub const PREFIXES: [&str; 3] = ["incoming/", "private/", "public/"];

named_enum! {
    /// A private file's URL is presigned and expires; a public one's is permanent and unguessable.
    Visibility {
        Private = "private",
        Public = "public",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, postgres_types::ToSql, postgres_types::FromSql)]
#[postgres(transparent)]
pub struct ObjectKey(pub String);

impl ObjectKey {
    pub fn fresh(visibility: Visibility, project: ProjectId) -> Self {
        // The name is random, but is marked as a version 8 UUID so that `is_from_first_release` can tell it apart.
        let name = uuid::Builder::from_custom_bytes(Uuid::new_v4().into_bytes()).into_uuid();
        Self(format!("{visibility}/{project}/{}", name.simple()))
    }

    /// The first release named objects with version 4 UUIDs, and stored private ones with a `max-age` of a year.
    pub fn is_from_first_release(&self) -> bool {
        let name = self.0.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
        Uuid::try_parse(name).is_ok_and(|name| name.get_version_num() == 4)
    }

    /// The key of a file's main object, from the three parts of its path. None if no main object could have that key.
    pub fn of_main_object(visibility: &str, project: &str, name: &str) -> Option<Self> {
        let (project, name) = (project.parse::<ProjectId>().ok()?, Uuid::try_parse(name).ok()?.simple());
        matches!(visibility, "public" | "private").then(|| Self(format!("{visibility}/{project}/{name}")))
    }

    /// The keys of the files that a URL could belong to, if it is a file's, a variant's or a render's. The host is not
    /// looked at, since one picture is served under several names.
    pub fn possible_files_at(url: &str) -> Vec<Self> {
        let path = url.split(['?', '#']).next().unwrap_or_default();
        let key = match path.rsplit('/').collect::<Vec<_>>()[..] {
            [name, project, visibility, ..] => {
                let (stem, variant) = name.split_once('.').unwrap_or((name, ""));
                Self::of_main_object(visibility, project, stem).map(|key| (key, variant == SOURCE))
            }
            _ => None,
        };
        key.map_or_else(
            Vec::new,
            |(key, is_source)| if is_source { key.possible_files().into() } else { vec![key] },
        )
    }

    pub fn incoming(project: ProjectId, upload: UploadId) -> Self {
        Self(format!("incoming/{project}/{upload}"))
    }

    /// A kept source still has its metadata, such as a GPS position, so it is private even if its file is public.
    pub fn variant(&self, name: &str) -> Self {
        match self.0.strip_prefix("public/") {
            Some(rest) if name == SOURCE => Self(format!("private/{rest}.{name}")),
            _ => Self(format!("{self}.{name}")),
        }
    }

    /// The keys of the files that this could be the main object or a variant of.
    pub fn possible_files(&self) -> [Self; 2] {
        let stem = self.0.split('.').next().unwrap_or_default();
        [Self(stem.to_owned()), Self(stem.replacen("private/", "public/", 1))]
    }

    pub fn visibility(&self) -> Visibility {
        if self.0.starts_with("public/") { Visibility::Public } else { Visibility::Private }
    }
}

impl std::fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ObjectHeaders {
    pub content_type: String,
    pub content_disposition: String,
    pub cache_control: &'static str,
}

impl ObjectHeaders {
    /// For bytes that will never change.
    pub fn immutable(key: &ObjectKey, mime_type: &str, filename: &str) -> Self {
        let cache_control = match key.visibility() {
            Visibility::Public => "public, max-age=31536000, immutable",
            // Each presigned URL allows caching for its own life.
            Visibility::Private => "private, no-cache",
        };
        // A browser that ignores `attachment` must still find nothing to run.
        let scriptable = mime_type == "text/html" || mime_type.ends_with("xml");
        let disposition = content_disposition(mime_type, filename);
        Self {
            content_type: if scriptable { UNKNOWN_MIME_TYPE } else { mime_type }.to_owned(),
            content_disposition: match key.visibility() {
                Visibility::Public => public_disposition(&disposition).to_owned(),
                Visibility::Private => disposition,
            },
            cache_control,
        }
    }

    /// An upload that is about to be compressed must not be cached, or a cache would go on serving the original.
    pub fn for_upload(key: &ObjectKey, mime_type: &str, filename: &str, compress: bool) -> Self {
        let immutable = Self::immutable(key, mime_type, filename);
        if compress { Self { cache_control: "no-store", ..immutable } } else { immutable }
    }
}

/// Only raster images are shown in place; anything else is a download.
pub fn content_disposition(mime_type: &str, filename: &str) -> String {
    let inline = ImageType::ALL.iter().any(|image| image.mime_type() == mime_type);
    let plain: String = filename
        .chars()
        .map(|c| if c.is_ascii_alphanumeric() || "-_. ".contains(c) { c } else { '_' })
        .collect();
    let mut header = format!("{}; filename=\"{plain}\"", if inline { "inline" } else { "attachment" });
    if plain != filename {
        let unreserved = &const { NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_') };
        header += &format!("; filename*=UTF-8''{}", utf8_percent_encode(filename, unreserved));
    }
    header
}

/// Leaves the file's name out for a public image, since anyone can fetch it and the name may be private. Other files are
/// downloaded, and keep the name to be saved under.
pub fn public_disposition(disposition: &str) -> &str {
    if disposition.starts_with("inline") { "inline" } else { disposition }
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
    fn every_variant_key_leads_back_to_its_file() {
        for visibility in Visibility::ALL {
            let key = ObjectKey::fresh(*visibility, ProjectId::generate());
            assert_eq!(key.variant(SOURCE).visibility(), Visibility::Private);
            assert_eq!(key.variant("small").visibility(), *visibility);
            for related in [key.clone(), key.variant(SOURCE), key.variant("small")] {
                assert!(related.possible_files().contains(&key), "{related}");
            }
        }
    }
}
