//! Writes a CSV file that takes its name only when it is complete.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

use super::cells;

pub struct Writer<const COLUMNS: usize> {
    csv: csv::Writer<File>,
    partial: PathBuf,
    path: PathBuf,
}

impl<const COLUMNS: usize> Writer<COLUMNS> {
    pub fn create(path: &Path, header: [&str; COLUMNS]) -> Result<Self> {
        let partial = path.with_added_extension("partial");
        let csv = csv::Writer::from_path(&partial)
            .with_context(|| format!("cannot write {}", partial.display()))?;
        let mut writer = Self { csv, partial, path: path.to_owned() };
        writer.write(header)?;
        Ok(writer)
    }

    pub fn write(&mut self, row: [&str; COLUMNS]) -> Result<()> {
        Ok(self.csv.write_record(row.map(cells::escape))?)
    }

    pub fn finish(self) -> Result<()> {
        self.csv.into_inner()?.sync_all()?;
        fs::rename(&self.partial, &self.path).with_context(|| format!("cannot write {}", self.path.display()))
    }
}
