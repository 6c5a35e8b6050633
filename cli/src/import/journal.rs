//! What has become of each row so far, in a file beside the map. It has one line of JSON for each event.
//!
//! An intent reaches the disk before its file is sent. So after any crash, a row is either known or in doubt, and
//! `doubts.rs` settles the doubtful ones.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{BufRead, BufReader, Write},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use imgpress_model::id::{FileId, UserId};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::transfer::failure::Failure;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RowId(pub Uuid);

impl RowId {
    pub fn from_hash(hash: &[u8]) -> Self {
        Self(Uuid::from_bytes(*hash.first_chunk().expect("a hash has 16 bytes or more")))
    }
}

/// The labels that the service lists exactly as they were given. It may write the numbers in `metadata` differently.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ListedLabels {
    pub folder: Option<String>,
    pub tags: BTreeSet<String>,
    pub classifier: Option<String>,
}

/// A file that is about to be sent, with what would identify it in its owner's listing.
#[derive(Clone, Serialize, Deserialize)]
pub struct Intent {
    pub row: RowId,
    pub user: UserId,
    pub filename: String,
    pub size: u64,
    pub compress: bool,
    pub labels: ListedLabels,
    /// By the service's clock.
    pub after: DateTime<Utc>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The import is running with the credential that has this hash.
    Credential {
        sha256: String,
    },
    Intent(Intent),
    Stored {
        row: RowId,
        file: FileId,
    },
    /// The service has stored nothing.
    Refused {
        row: RowId,
    },
    /// The row's idempotency key is used up. Its file, if it had one, has been or is about to be deleted.
    Discarded {
        row: RowId,
        file: Option<FileId>,
    },
}

#[derive(Default, Clone, Copy)]
pub struct Discards {
    pub count: u32,
    pub last_file: Option<FileId>,
}

#[derive(Default)]
struct State {
    credential: Option<String>,
    /// A hash map would need half as much memory again each time that it grew.
    stored: BTreeMap<RowId, FileId>,
    discards: BTreeMap<RowId, Discards>,
    /// Each has its place among all the events.
    in_doubt: BTreeMap<RowId, (u64, Intent)>,
    events: u64,
}

impl State {
    fn apply(&mut self, event: Event) {
        self.events += 1;
        match event {
            Event::Credential { sha256 } => self.credential = Some(sha256),
            Event::Intent(intent) => {
                // An earlier try may still be the one that stored the file.
                let after = self.in_doubt.get(&intent.row).map_or(intent.after, |(_, earlier)| earlier.after);
                self.in_doubt.insert(intent.row, (self.events, Intent { after, ..intent }));
            }
            Event::Stored { row, file } => {
                self.in_doubt.remove(&row);
                self.stored.insert(row, file);
            }
            Event::Refused { row } => drop(self.in_doubt.remove(&row)),
            Event::Discarded { row, file } => {
                self.in_doubt.remove(&row);
                self.stored.remove(&row);
                let discards = self.discards.entry(row).or_default();
                *discards = Discards { count: discards.count + 1, last_file: file };
            }
        }
    }
}

pub struct Journal {
    file: Arc<File>,
    state: RefCell<State>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path).with_context(|| format!("cannot use the journal {}", path.display()))
    }

    fn read(path: &Path) -> Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        file.try_lock().context("another import is using it")?;
        // The file's name has to survive a power cut as well as its contents.
        File::open(std::path::absolute(path)?.parent().unwrap_or(path))?.sync_all()?;
        let (mut reader, mut line, mut length, mut state) =
            (BufReader::new(&file), Vec::new(), 0, State::default());
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let number = state.events + 1;
            state.apply(
                serde_json::from_slice(&line).with_context(|| format!("its line {number} is damaged"))?,
            );
            length += line.len() as u64;
            line.clear();
        }
        // A crash can leave part of a last line.
        file.set_len(length)?;
        Ok(Self { file: Arc::new(file), state: RefCell::new(state) })
    }

    pub async fn record(&self, event: Event) -> Result<(), Failure> {
        // Losing any other event only leaves its row in doubt.
        let must_reach_disk = matches!(event, Event::Intent(_) | Event::Discarded { .. });
        let line = serde_json::to_string(&event).map_err(Failure::unwritable)? + "\n";
        (&*self.file).write_all(line.as_bytes()).map_err(Failure::unwritable)?;
        self.state.borrow_mut().apply(event);
        if must_reach_disk {
            let file = self.file.clone();
            let synced = tokio::task::spawn_blocking(move || file.sync_data()).await;
            synced.map_err(Failure::unwritable)?.map_err(Failure::unwritable)?;
        }
        Ok(())
    }

    pub fn credential(&self) -> Option<String> {
        self.state.borrow().credential.clone()
    }

    pub fn stored(&self, row: RowId) -> Option<FileId> {
        self.state.borrow().stored.get(&row).copied()
    }

    pub fn stored_count(&self) -> usize {
        self.state.borrow().stored.len()
    }

    pub fn discards(&self, row: RowId) -> Discards {
        self.state.borrow().discards.get(&row).copied().unwrap_or_default()
    }

    /// Rows' ids are hashes, so these are a random sample.
    pub fn some_files(&self, count: usize) -> Vec<FileId> {
        self.state.borrow().stored.values().take(count).copied().collect()
    }

    pub fn has_file(&self, file: FileId) -> bool {
        self.state.borrow().stored.values().any(|stored| *stored == file)
    }

    /// The intents that have no outcome, the latest first.
    pub fn in_doubt(&self) -> Vec<Intent> {
        let by_place: BTreeMap<_, _> = self.state.borrow().in_doubt.values().cloned().collect();
        by_place.into_values().rev().collect()
    }
}
