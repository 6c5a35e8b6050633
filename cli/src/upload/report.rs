//! What the command prints: a line for each file, a progress bar on a terminal, and the savings.

use std::{
    io::{self, Write},
    path::Path,
};

use imgpress_model::job::JobStatus;
use indicatif::{DecimalBytes, ProgressBar};
use serde_json::{Value, json};

use super::{job::Job, sources::Source};
use crate::transfer::{failure::Failure, progress, terminal::replace_control_characters};

pub struct Report {
    bar: ProgressBar,
    json: bool,
    total: usize,
    done: usize,
    failed: usize,
    /// Those that are done, but became the same file as an earlier one.
    duplicates: usize,
    bytes_before: u64,
    bytes_after: u64,
}

impl Report {
    pub fn new(sources: &[Source], json: bool) -> Self {
        let template = "{spinner} {msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
        let bar = progress::new_bar(sources.iter().map(Source::size).sum(), template);
        bar.set_message(format!("0/{} files", sources.len()));
        Self {
            bar,
            json,
            total: sources.len(),
            done: 0,
            failed: 0,
            duplicates: 0,
            bytes_before: 0,
            bytes_after: 0,
        }
    }

    pub fn bar(&self) -> ProgressBar {
        self.bar.clone()
    }

    pub fn record(
        &mut self,
        path: &Path,
        duplicate_of: Option<&Path>,
        outcome: &Result<Job, Failure>,
    ) -> io::Result<()> {
        let mut line = match outcome {
            Ok(job) => json!(job),
            Err(failure) => json!({"status": "failed", "error": failure.message, "error_code": failure.code}),
        };
        let path = path.to_string_lossy();
        line["path"] = json!(path);
        let done = outcome.as_ref().is_ok_and(|job| job.status == JobStatus::Done);
        let [before, after] =
            ["original_size", "compressed_size"].map(|size| line[size].as_u64().unwrap_or(0));
        let duplicate_of = duplicate_of.filter(|_| done).map(Path::to_string_lossy);
        if let Some(first) = &duplicate_of {
            line["duplicate_of"] = json!(first);
            self.done += 1;
            self.duplicates += 1;
        } else if done {
            self.done += 1;
            self.bytes_before += before;
            self.bytes_after += after;
        } else {
            self.failed += 1;
        }
        self.bar.set_message(format!("{}/{} files", self.done + self.failed, self.total));
        self.bar.suspend(|| {
            if !done {
                eprintln!(
                    "{}: {}",
                    replace_control_characters(&path),
                    replace_control_characters(line["error"].as_str().unwrap_or_default())
                );
            }
            if self.json {
                writeln!(io::stdout(), "{line}")
            } else if let Some(first) = duplicate_of {
                writeln!(
                    io::stdout(),
                    "{}",
                    replace_control_characters(&format!("{path}: a duplicate of {first}"))
                )
            } else if done {
                writeln!(
                    io::stdout(),
                    "{}: {} ({})",
                    replace_control_characters(&path),
                    describe_size_change(before, after),
                    describe_output(&line)
                )
            } else {
                Ok(())
            }
        })
    }

    /// Prints the summary, and returns whether every file is done.
    pub fn finish(self) -> bool {
        self.bar.finish_and_clear();
        let mut summary = format!("{} of {} done", self.done, self.total);
        if self.done > 0 {
            summary += &format!(": {}", describe_size_change(self.bytes_before, self.bytes_after));
        }
        if self.duplicates > 0 {
            let count = self.duplicates;
            summary += &format!(
                ". {count} had the name and bytes of another; --keep-subfolders stores each by itself"
            );
        }
        if self.failed > 0 {
            summary += &format!(". {} failed", self.failed);
        }
        if self.done + self.failed < self.total {
            summary += ". Stopped, since the rest would fail too; mend that and run the same command again";
        }
        eprintln!("{summary}.");
        self.done == self.total
    }
}

fn describe_size_change(before: u64, after: u64) -> String {
    // The percentage is rounded down, so that a file is never reported as 100% smaller.
    let percent = (before.abs_diff(after) * 1000 / before.max(1)) as f64 / 10.0;
    let direction = if after > before { "larger" } else { "smaller" };
    format!("{} → {}, {percent}% {direction}", DecimalBytes(before), DecimalBytes(after))
}

fn describe_output(job: &Value) -> String {
    let format = replace_control_characters(job["format"].as_str().unwrap_or_default());
    let auto_quality =
        job["quality_score"].as_f64().map(|score| format!(", quality {} scoring {score}", job["quality"]));
    format!("{format} {} × {}{}", job["width"], job["height"], auto_quality.unwrap_or_default())
}
