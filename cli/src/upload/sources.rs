//! Finds the files to upload.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

pub struct Source {
    pub path: PathBuf,
    /// The folders between the file and the deepest folder that holds all the named paths.
    pub subfolder: String,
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
    let top = common_folder(paths);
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
                let whole = resolved(root).join(path.strip_prefix(root).unwrap_or(&path));
                let subfolder = whole.strip_prefix(&top).ok().and_then(Path::parent).unwrap_or(Path::new(""));
                sources.push(Source {
                    subfolder: subfolder.to_string_lossy().into_owned(),
                    path,
                    size_or_error,
                });
            }
        }
    }
    sources
}

fn common_folder(paths: &[PathBuf]) -> PathBuf {
    let folders = paths.iter().filter(|path| path.exists()).map(|path| match resolved(path) {
        folder if folder.is_dir() => folder,
        file => file.with_file_name(""),
    });
    let shared_start =
        |a: PathBuf, b: PathBuf| a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(part, _)| part).collect();
    folders.reduce(shared_start).unwrap_or_default()
}

/// The absolute path, in which a link that was named keeps its own name.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_default();
    let within_parent =
        path.parent().zip(path.file_name()).map(|(parent, name)| Ok(parent.canonicalize()?.join(name)));
    within_parent.unwrap_or_else(|| path.canonicalize()).unwrap_or(path)
}

/// File managers leave such files in folders of photos, and the user does not mean to upload them.
fn is_hidden_or_system_file(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
    name.starts_with('.') || matches!(name.as_str(), "thumbs.db" | "desktop.ini" | "__macosx")
}
