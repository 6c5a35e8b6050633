//! Writes a CSV file that takes its name only when it is complete.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::cells;

pub struct Writer {
    csv: csv::Writer<File>,
    partial: PathBuf,
    path: PathBuf,
}

impl Writer {
    pub fn create(path: &Path, header: &[&str]) -> Result<Self> {
        let partial = path.with_added_extension("partial");
        let csv = csv::Writer::from_path(&partial)
            .with_context(|| format!("cannot write {}", partial.display()))?;
        let mut writer = Self { csv, partial, path: path.to_owned() };
        writer.write(header, &[])?;
        Ok(writer)
    }

    /// `passed` are further cells, which come from another CSV file and are not escaped again.
    pub fn write(&mut self, own: &[&str], passed: &[String]) -> Result<()> {
        let own = own.iter().map(|text| cells::escape(text));
        Ok(self.csv.write_record(own.chain(passed.iter().map(|cell| cells::defuse(cell))))?)
    }

    pub fn finish(self) -> Result<()> {
        self.csv.into_inner()?.sync_all()?;
        fs::rename(&self.partial, &self.path).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
