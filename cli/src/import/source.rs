//! Where a row's bytes come from.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use imgpress_model::{Invalid, media::SNIFF_BYTES, plan::MAX_FILE_BYTES};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use unicode_normalization::UnicodeNormalization;

use super::s3::{Object, S3};
use crate::transfer::{
    download::{self, Downloader, Extent},
    failure::Failure,
    local_file,
};

pub enum Source {
    Path(PathBuf),
    S3(Object),
    Web(Url),
}

impl Source {
    pub fn parse(column: &str, text: &str, manifest_folder: &Path) -> Result<Self, Invalid> {
        let invalid = |problem| Invalid::new(column, problem);
        let Some((scheme, rest)) = text.split_once("://") else {
            // Windows puts backslashes between folders, and macOS may write an accent apart from its letter.
            let slashed = text.replace('\\', "/");
            let spellings =
                [text.to_owned(), slashed.clone(), slashed.nfc().collect(), slashed.nfd().collect()];
            let found = spellings.iter().map(|path| manifest_folder.join(path)).find(|path| path.exists());
            return Ok(Self::Path(found.unwrap_or_else(|| manifest_folder.join(slashed))));
        };
        if scheme.eq_ignore_ascii_case("s3") {
            // As in AWS's own tools, the key is not percent-encoded.
            let parts = rest.split_once('/').filter(|(bucket, key)| !bucket.is_empty() && !key.is_empty());
            let (bucket, key) = parts.ok_or_else(|| invalid("must have the form s3://BUCKET/KEY"))?;
            return Ok(Self::S3(Object { bucket: bucket.to_owned(), key: key.to_owned() }));
        }
        let url = Url::parse(text).ok().filter(download::is_secure);
        url.map(Self::Web).ok_or_else(|| invalid("must be a path, an s3:// URI or an https:// URL"))
    }

    /// A path is taken from the map's folder. So a folder that holds both can be moved, and two manifests' `1.jpg` differ.
    pub fn identity(&self, map_folder: &Path) -> String {
        match self {
            Self::Path(path) => {
                let path: PathBuf = path.strip_prefix(map_folder).unwrap_or(path).components().collect();
                path.to_string_lossy().nfc().collect()
            }
            Self::S3(Object { bucket, key }) => format!("s3://{bucket}/{key}"),
            Self::Web(url) => url.to_string(),
        }
    }

    pub fn filename(&self) -> String {
        match self {
            Self::Path(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::S3(object) => object.key.rsplit('/').next().unwrap_or_default().to_owned(),
            Self::Web(url) => {
                let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                percent_decode_str(last).decode_utf8_lossy().into_owned()
            }
        }
    }
}

pub struct Sources {
    web: Downloader,
    s3: S3,
    /// Downloads wait here, and not in the system's temporary folder, which may be held in memory.
    scratch_folder: PathBuf,
}

impl Sources {
    pub fn new(scratch_folder: &Path) -> reqwest::Result<Self> {
        Ok(Self { web: Downloader::new()?, s3: S3::default(), scratch_folder: scratch_folder.to_owned() })
    }

    pub async fn fetch(&self, source: &Source) -> Result<File, Failure> {
        self.fetch_up_to(source, None).await
    }

    /// Fetches at least enough of the source to tell its type.
    pub async fn fetch_start(&self, source: &Source) -> Result<File, Failure> {
        self.fetch_up_to(source, Some(SNIFF_BYTES as u64)).await
    }

    async fn fetch_up_to(&self, source: &Source, enough_bytes: Option<u64>) -> Result<File, Failure> {
        let extent = Extent { max_bytes: MAX_FILE_BYTES.cast_unsigned(), enough_bytes };
        // The file has no name, so it goes however the process ends.
        let new_file = || tempfile::tempfile_in(&self.scratch_folder).map_err(Failure::unwritable);
        match source {
            Source::Path(path) => local_file::open(path),
            Source::S3(object) => {
                let file = new_file()?;
                self.s3.save(object, extent, &file).await.map(|()| file)
            }
            Source::Web(url) => {
                let file = new_file()?;
                self.web.save(url, extent, &file).await.map(|()| file)
            }
        }
    }
}
