//! What has become of each row so far, in a file beside the map. It has one line of JSON for each event.
//!
//! A row that was stored but not recorded is sent again. Its external id then leads to the file that it has.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, Write},
    path::Path,
    sync::Arc,
};

use anyhow::{Context, Result};
use imgpress_model::id::FileId;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use uuid::Uuid;

use crate::transfer::failure::Failure;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RowId(pub Uuid);

impl RowId {
    pub fn from_hash(hash: &[u8]) -> Self {
        Self(Uuid::from_bytes(*hash.first_chunk().expect("a hash has 16 bytes or more")))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The import is running with the credential that has this hash.
    Credential {
        sha256: String,
    },
    /// It comes before any row's event. The external ids that the import makes up depend on the seed.
    Started {
        seed: String,
    },
    Stored {
        row: RowId,
        file: FileId,
    },
    /// The file's job failed, and the file has been or is about to be purged.
    Discarded {
        row: RowId,
        file: FileId,
    },
}

#[derive(Default)]
struct State {
    credential: Option<String>,
    seed: Option<String>,
    /// A hash map would need half as much memory again each time that it grew.
    stored: BTreeMap<RowId, FileId>,
    discarded: BTreeMap<RowId, FileId>,
}

impl State {
    fn apply(&mut self, event: Event) {
        match event {
            Event::Credential { sha256 } => self.credential = Some(sha256),
            Event::Started { seed } => self.seed = Some(seed),
            // An identical row may be led to a file that is being purged.
            Event::Stored { row, file } if self.discarded.get(&row) == Some(&file) => {}
            Event::Stored { row, file } => drop(self.stored.insert(row, file)),
            Event::Discarded { row, file } => {
                self.stored.remove(&row);
                self.discarded.insert(row, file);
            }
        }
    }
}

/// Locks the journal at `path`, which it creates if need be.
pub fn lock(path: &Path) -> Result<File> {
    let file = File::options().read(true).append(true).create(true).open(path)?;
    file.try_lock().context("another import is using it")?;
    // The file's name has to survive a power cut as well as its contents.
    File::open(std::path::absolute(path)?.parent().unwrap_or(path))?.sync_all()?;
    Ok(file)
}

/// Gives each event to `apply`, and cuts off the part of a last line that a crash can leave.
pub fn replay<E: DeserializeOwned>(file: &File, mut apply: impl FnMut(E)) -> Result<()> {
    let (mut reader, mut line, mut number, mut length) = (BufReader::new(file), Vec::new(), 1, 0);
    while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        apply(serde_json::from_slice(&line).with_context(|| format!("its line {number} is damaged"))?);
        (number, length) = (number + 1, length + line.len() as u64);
        line.clear();
    }
    Ok(file.set_len(length)?)
}

pub struct Journal {
    file: Arc<File>,
    state: RefCell<State>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, mut state) = (lock(path)?, State::default());
        replay(&file, |event| state.apply(event))?;
        Ok(Self { file: Arc::new(file), state: RefCell::new(state) })
    }

    pub async fn record(&self, event: Event) -> Result<(), Failure> {
        let must_reach_disk = !matches!(event, Event::Stored { .. });
        let line = serde_json::to_string(&event).map_err(Failure::unwritable)? + "\n";
        (&*self.file).write_all(line.as_bytes()).map_err(Failure::unwritable)?;
        self.state.borrow_mut().apply(event);
        if must_reach_disk { self.sync().await } else { Ok(()) }
    }

    pub async fn sync(&self) -> Result<(), Failure> {
        let file = self.file.clone();
        let synced = tokio::task::spawn_blocking(move || file.sync_data()).await;
        synced.map_err(Failure::unwritable)?.map_err(Failure::unwritable)
    }

    pub fn seed(&self) -> Option<String> {
        self.state.borrow().seed.clone()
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

    pub fn discarded(&self, row: RowId) -> Option<FileId> {
        self.state.borrow().discarded.get(&row).copied()
    }

    /// Rows' ids are hashes, so these are a random sample.
    pub fn some_files(&self, count: usize) -> Vec<FileId> {
        self.state.borrow().stored.values().take(count).copied().collect()
    }
}
