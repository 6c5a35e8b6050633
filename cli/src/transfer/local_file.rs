//! A file on this machine that is ready to be sent.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path, sync::Arc};

use aws_lc_rs::digest;
use futures_util::{Stream, TryStreamExt, stream};
use imgpress_model::{
    media::{ImageType, SNIFF_BYTES},
    plan::MAX_FILE_BYTES,
};

use super::failure::Failure;

const CHUNK_BYTES: usize = 256 * 1024;

pub struct LocalFile {
    /// It is held open, since a downloaded file has no path.
    file: Arc<File>,
    pub name: String,
    pub size: u64,
    pub sha256: digest::Digest,
}

impl LocalFile {
    /// Fails for a file that the service would refuse whatever the user's plan, which saves sending it.
    pub async fn new(file: File, name: String, must_be_image: bool) -> Result<Self, Failure> {
        let size = check(&file, must_be_image)?;
        let (file, hash) = (Arc::new(file), digest::Context::new(&digest::SHA256));
        let add = async |mut hash: digest::Context, chunk: Vec<u8>| {
            hash.update(&chunk);
            Ok(hash)
        };
        let sha256 = chunks(file.clone(), size).try_fold(hash, add).await?.finish();
        Ok(Self { file, name, size, sha256 })
    }

    pub fn chunks(&self) -> Result<impl Stream<Item = io::Result<Vec<u8>>> + use<>, Failure> {
        if self.file.metadata()?.len() != self.size {
            return Err(Failure::unreadable("it is still being written"));
        }
        Ok(chunks(self.file.clone(), self.size))
    }
}

pub fn open(path: &Path) -> Result<File, Failure> {
    // Opening a pipe would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(Failure::unreadable("it is not a regular file"));
    }
    Ok(File::open(path)?)
}

/// Makes the checks of [`LocalFile::new`], and returns the file's size.
pub fn check(file: &File, must_be_image: bool) -> Result<u64, Failure> {
    let size = file.metadata()?.len();
    let mut head = vec![0; size.min(SNIFF_BYTES as u64) as usize];
    file.read_exact_at(&mut head, 0)?;
    if must_be_image && ImageType::sniff(&head).is_none() {
        let message = "It is not a JPEG, PNG, WebP, GIF, AVIF, HEIC, TIFF or BMP image.";
        return Err(Failure::new("unsupported_media_type", message));
    }
    if size > MAX_FILE_BYTES.cast_unsigned() {
        return Err(Failure::too_large(MAX_FILE_BYTES.cast_unsigned()));
    }
    Ok(size)
}

/// Each read names its position, so that a request which is being given up cannot disturb its retry.
fn chunks(file: Arc<File>, size: u64) -> impl Stream<Item = io::Result<Vec<u8>>> {
    stream::iter((0..size).step_by(CHUNK_BYTES).map(Ok)).and_then(move |offset| {
        let (file, mut chunk) = (file.clone(), vec![0; (size - offset).min(CHUNK_BYTES as u64) as usize]);
        let read =
            tokio::task::spawn_blocking(move || file.read_exact_at(&mut chunk, offset).map(|()| chunk));
        async { read.await? }
    })
}
