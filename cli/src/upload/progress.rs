//! Moves the progress bar as a file is sent.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use indicatif::ProgressBar;

/// One file's share of the progress bar. Bytes that a retry sends again are counted only once.
#[derive(Clone)]
pub struct FileProgress {
    bar: ProgressBar,
    size: u64,
    bytes_counted: Arc<AtomicU64>,
}

impl FileProgress {
    pub fn new(bar: &ProgressBar, size: u64) -> Self {
        Self { bar: bar.clone(), size, bytes_counted: Arc::default() }
    }

    pub fn advance_to(&self, sent: u64) {
        self.bar.inc(sent.saturating_sub(self.bytes_counted.fetch_max(sent, Ordering::Relaxed)));
    }

    pub fn finish(&self) {
        self.advance_to(self.size);
    }
}
