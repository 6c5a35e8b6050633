//! Finds the files to upload, checks that each is an image, and hashes it.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use aws_lc_rs::digest;
use imgpress_model::{
    media::{ImageType, SNIFF_BYTES},
    plan::MAX_FILE_BYTES,
};
use walkdir::{DirEntry, WalkDir};

use super::failure::Failure;

pub struct Source {
    pub path: PathBuf,
    /// Its size when it was found, or why it cannot be read.
    pub size_or_error: Result<u64, String>,
}

impl Source {
    pub fn size(&self) -> u64 {
        self.size_or_error.as_ref().copied().unwrap_or(0)
    }
}

/// Every file in or under `paths`, once each, in order of name.
pub fn find(paths: &[PathBuf]) -> Vec<Source> {
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    for root in paths {
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden_or_system_file(entry)) {
            let (path, size_or_error) =
                match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                    Ok((metadata, _)) if metadata.is_dir() => continue,
                    Ok((metadata, path)) if metadata.is_file() => (path, Ok(metadata.len())),
                    Ok((_, path)) => (path, Err("it is not a regular file".to_owned())),
                    // The only error without an I/O cause is a link to a parent folder, whose files are found
                    // anyway.
                    Err(error) => match error.io_error() {
                        Some(cause) => (error.path().unwrap_or(root).to_owned(), Err(cause.to_string())),
                        None => continue,
                    },
                };
            if seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
                sources.push(Source { path, size_or_error });
            }
        }
    }
    sources
}

/// File managers leave such files in folders of photos, and the user does not mean to upload them.
fn is_hidden_or_system_file(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
    name.starts_with('.') || matches!(name.as_str(), "thumbs.db" | "desktop.ini" | "__macosx")
}

/// A file that has a supported format and is within the size limit.
pub struct ImageFile {
    pub path: PathBuf,
    pub name: String,
    pub size: u64,
    pub sha256: digest::Digest,
}

impl ImageFile {
    /// Fails for a file that the service would refuse whatever the user's plan, which saves sending it.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut head = Vec::new();
        file.by_ref().take(SNIFF_BYTES as u64).read_to_end(&mut head)?;
        if ImageType::sniff(&head).is_none() {
            let message = "It is not a JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP image.";
            return Err(Failure::new("unsupported_media_type", message));
        }
        if size > MAX_FILE_BYTES.cast_unsigned() {
            return Err(Failure::new(
                "file_too_large",
                format!("It is {size} bytes; the limit is {MAX_FILE_BYTES}."),
            ));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Self { path: path.to_owned(), name, size, sha256: sha256(head.as_slice().chain(file))? })
    }
}

fn sha256(mut bytes: impl Read) -> io::Result<digest::Digest> {
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; 1 << 16];
    loop {
        match bytes.read(&mut buffer)? {
            0 => return Ok(hash.finish()),
            count => hash.update(&buffer[..count]),
        }
    }
}
