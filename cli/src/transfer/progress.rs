//! Shows how far a command has come.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// It is drawn only on a terminal.
pub fn new_bar(length: u64, template: &str) -> ProgressBar {
    let bar = ProgressBar::new(length)
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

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
