//! What an import tells: the map, its progress, a line for each row that fails, and a summary.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Result;
use indicatif::{HumanDuration, ProgressBar};

use super::{estimate::Estimator, importer::Outcome};
use crate::manifest::{Row, Writer};

const HEADER: [&str; 7] = ["source", "user", "status", "file_id", "url", "render_url", "error"];

pub struct Report {
    map: Writer<7>,
    path: PathBuf,
    bar: ProgressBar,
    estimator: Estimator,
    ready: u64,
    failed: u64,
}

impl Report {
    pub fn new(path: &Path, bar: ProgressBar) -> Result<Self> {
        let (map, path) = (Writer::create(path, HEADER)?, path.to_owned());
        let estimator = Estimator::new(bar.length().unwrap_or(0), Instant::now());
        Ok(Self { map, path, bar, estimator, ready: 0, failed: 0 })
    }

    pub fn record(&mut self, row: &Row, outcome: Outcome) -> Result<()> {
        let (status, id, urls, error) = match outcome {
            Outcome::Done(file) => ("done", Some(file.id), [file.url, file.render_url], None),
            Outcome::Ready => {
                self.ready += 1;
                ("ready", None, [None, None], None)
            }
            Outcome::Failed(failure, id) => {
                self.failed += 1;
                self.bar.set_message(format!(", {} failed", self.failed));
                // The source is not printed, since a URL can hold a secret.
                let error = format!("Line {}: {failure}", row.line);
                self.bar.suspend(|| eprintln!("{error}"));
                ("failed", id, [None, None], Some(error))
            }
        };
        let [url, render_url] = urls;
        let [id, url, render_url, error] =
            [id.map(|id| id.to_string()), url, render_url, error].map(Option::unwrap_or_default);
        self.map.write([row.cell("source"), row.cell("user"), status, &id, &url, &render_url, &error])?;

        self.bar.inc(1);
        let (count, total) = (self.bar.position(), self.bar.length().unwrap_or(0));
        if let Some(left) = self.estimator.update(count, Instant::now()) {
            let estimate = format!(", about {} left", HumanDuration(left));
            if self.bar.is_hidden() {
                eprintln!("{count} of {total} rows{estimate}.");
            }
            self.bar.set_prefix(estimate);
        }
        Ok(())
    }

    /// Returns whether no row has failed.
    pub fn finish(self) -> Result<bool> {
        let (total, ready, failed) = (self.bar.position(), self.ready, self.failed);
        self.bar.finish_and_clear();
        self.map.finish()?;
        let counts = [(total - ready - failed, "done"), (ready, "ready"), (failed, "failed")];
        let counts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, status)| format!(", {count} {status}"));
        eprintln!("{total} rows{}. The map is {}.", String::from_iter(counts), self.path.display());
        Ok(failed == 0)
    }
}
