//! Records the job of each file that has been sent, so that a rerun after an interruption does not send the
//! file again.
//!
//! The journal only saves time: it is the idempotency keys that prevent duplicates. So errors in reading or
//! writing it are ignored.

use std::{
    collections::HashMap,
    env,
    fs::{self, File},
    io::Write,
    path::PathBuf,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use imgpress_model::{id::JobId, secret::sha256};
use reqwest::Url;

#[derive(Default)]
pub struct Journal {
    file: Option<(PathBuf, File)>,
    /// The jobs that earlier runs started, by the fingerprint of their request.
    earlier_jobs: HashMap<String, JobId>,
}

impl Journal {
    /// Each combination of a user and a list of paths has a journal of its own.
    pub fn open(user: &Url, paths: &[PathBuf]) -> Self {
        Self::try_open(user, paths).unwrap_or_default()
    }

    fn try_open(user: &Url, paths: &[PathBuf]) -> Option<Self> {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = cache.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("imgpress");
        let paths: Vec<_> = paths.iter().flat_map(fs::canonicalize).collect();
        let path = folder
            .join(format!("upload-{}", BASE64_URL_SAFE_NO_PAD.encode(sha256(format!("{user} {paths:?}")))));
        fs::create_dir_all(folder).ok()?;
        let file = File::options().create(true).append(true).open(&path).ok()?;
        let entry = |line: &str| {
            let (fingerprint, job) = line.split_once(' ')?;
            Some((fingerprint.to_owned(), job.parse().ok()?))
        };
        let earlier_jobs = fs::read_to_string(&path).ok()?.lines().filter_map(entry).collect();
        Some(Self { file: Some((path, file)), earlier_jobs })
    }

    pub fn job(&self, fingerprint: &str) -> Option<JobId> {
        self.earlier_jobs.get(fingerprint).copied()
    }

    pub fn record(&self, fingerprint: &str, job: JobId) {
        if let Some((_, file)) = &self.file {
            // The line is written in one call, so that killing the process cannot leave half of it.
            let _ = (&*file).write_all(format!("{fingerprint} {job}\n").as_bytes());
        }
    }

    pub fn discard(&self) {
        if let Some((path, _)) = &self.file {
            let _ = fs::remove_file(path);
        }
    }
}
