//! What an import tells: the map, its progress, a line for each row that fails, and a summary.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::Result;
use indicatif::{HumanDuration, ProgressBar};

use super::{estimate::Estimator, importer::Outcome};
use crate::manifest::{Manifest, Row, Writer, normalize};

const HEADER: [&str; 11] = [
    "source",
    "user",
    "status",
    "file_id",
    "url",
    "render_url",
    "error",
    "line",
    "width",
    "height",
    "placeholder",
];

pub struct Report {
    map: Writer,
    path: PathBuf,
    bar: ProgressBar,
    estimator: Estimator,
    ready: u64,
    failed: u64,
}

impl Report {
    pub fn new(path: &Path, manifest: &Manifest, bar: ProgressBar) -> Result<Self> {
        let is_taken = |title| HEADER.iter().any(|own| normalize(own) == normalize(title));
        let passed = manifest.passed_columns().map(|title| match is_taken(title) {
            true => format!("manifest_{title}"),
            false => title.to_owned(),
        });
        let passed = Vec::from_iter(passed);
        let header = Vec::from_iter(HEADER.into_iter().chain(passed.iter().map(String::as_str)));
        let (map, path) = (Writer::create(path, &header)?, path.to_owned());
        let estimator = Estimator::new(bar.length().unwrap_or(0), Instant::now());
        Ok(Self { map, path, bar, estimator, ready: 0, failed: 0 })
    }

    pub fn record(&mut self, row: &Row, outcome: Outcome) -> Result<()> {
        let (status, id, file, error) = match outcome {
            Outcome::Done(file) => ("done", Some(file.id), Some(file), None),
            Outcome::Ready => {
                self.ready += 1;
                ("ready", None, None, None)
            }
            Outcome::Failed(failure, id) => {
                self.failed += 1;
                self.bar.set_message(format!(", {} failed", self.failed));
                // The source is not printed, since a URL can hold a secret.
                let error = format!("Line {}: {failure}", row.line);
                self.bar.suspend(|| eprintln!("{error}"));
                ("failed", id, None, Some(error))
            }
        };
        let number = |pixels: Option<u32>| pixels.map(|pixels| pixels.to_string());
        let [url, render_url, width, height, placeholder] = file
            .map(|file| {
                [file.url, file.render_url, number(file.width), number(file.height), file.placeholder]
            })
            .unwrap_or_default()
            .map(Option::unwrap_or_default);
        let [id, error] = [id.map(|id| id.to_string()), error].map(Option::unwrap_or_default);
        let (source, user, line) = (row.cell("source"), row.cell("user"), row.line.to_string());
        let own =
            [source, user, status, &id, &url, &render_url, &error, &line, &width, &height, &placeholder];
        self.map.write(&own, &row.passed)?;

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
