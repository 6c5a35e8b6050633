//! Rewrites a journal of the format that has no `started` event.
//!
//! Its rows' ids left out the columns that were then unknown. Its files had no external ids, so a row that was being sent
//! when the run ended can only be looked for in its owner's listing.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{BufRead, BufReader},
    path::Path,
    pin::pin,
};

use anyhow::Result;
use chrono::{DateTime, Utc};
use futures_util::TryStreamExt;
use imgpress_model::{
    id::{FileId, UserId},
    job::JobStatus,
};
use serde::Deserialize;

use super::{
    checks,
    journal::{self, Event, Journal, RowId},
    request::Request,
    source::{Source, Sources},
};
use crate::transfer::{
    api::{Api, Owner},
    failure::Failure,
    local_file::LocalFile,
    resources::{EndedJob, StoredFile},
};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum OldEvent {
    Credential { sha256: String },
    Intent(Intent),
    Stored { row: RowId, file: FileId },
    Refused { row: RowId },
    Discarded { row: RowId, file: Option<FileId> },
}

/// A file that was about to be sent.
#[derive(Deserialize)]
struct Intent {
    row: RowId,
    user: UserId,
    filename: String,
    size: u64,
    compress: bool,
    labels: Labels,
    after: DateTime<Utc>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Labels {
    folder: Option<String>,
    tags: BTreeSet<String>,
    classifier: Option<String>,
}

#[derive(Default)]
struct OldJournal {
    credential: Option<String>,
    stored: BTreeMap<RowId, FileId>,
    discarded: BTreeMap<RowId, FileId>,
    /// Each has its place among the intents.
    in_doubt: BTreeMap<RowId, (u64, Intent)>,
    intents: u64,
}

impl OldJournal {
    fn apply(&mut self, event: OldEvent) {
        match event {
            OldEvent::Credential { sha256 } => self.credential = Some(sha256),
            OldEvent::Intent(intent) => {
                self.intents += 1;
                // An earlier try may be the one that stored the file.
                let after = self.in_doubt.get(&intent.row).map_or(intent.after, |(_, earlier)| earlier.after);
                self.in_doubt.insert(intent.row, (self.intents, Intent { after, ..intent }));
            }
            OldEvent::Stored { row, file } => {
                self.in_doubt.remove(&row);
                self.stored.insert(row, file);
            }
            OldEvent::Refused { row } => drop(self.in_doubt.remove(&row)),
            OldEvent::Discarded { row, file } => {
                self.in_doubt.remove(&row);
                self.stored.remove(&row);
                self.discarded.extend(file.map(|file| (row, file)));
            }
        }
    }
}

pub fn is_due(journal: &Path) -> bool {
    let lines =
        File::open(journal).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    let mut events = lines.map_while(|line| serde_json::from_str(&line).ok());
    events.any(|event| !matches!(event, OldEvent::Credential { .. }))
}

pub struct Upgrade<'a> {
    pub api: &'a Api,
    pub sources: &'a Sources,
    pub credential: &'a str,
    pub seed: String,
}

impl Upgrade<'_> {
    /// The old journal stays as it is until the new one is whole, and fits the manifest.
    pub async fn run<R: Iterator<Item = Request>>(
        self,
        path: &Path,
        requests: impl Fn() -> Result<R>,
    ) -> Result<Journal> {
        let (old_file, mut old) = (journal::lock(path)?, OldJournal::default());
        journal::replay(&old_file, |event| old.apply(event))?;
        let mut taken = BTreeSet::from_iter(old.stored.values().chain(old.discarded.values()).copied());
        let partial = path.with_added_extension("partial");
        File::create(&partial)?;
        let new = Journal::open(&partial)?;
        if let Some(sha256) = old.credential {
            new.record(Event::Credential { sha256 }).await?;
        }
        new.record(Event::Started { seed: self.seed.clone() }).await?;

        // Of the rows that had one id, the first keeps the file.
        let mut in_doubt = BTreeMap::new();
        for request in requests()? {
            let (row, old_row) = (request.id, request.id_of_oldest_columns);
            carry_over(&new, row, old.discarded.remove(&old_row), old.stored.remove(&old_row)).await?;
            in_doubt.extend(
                old.in_doubt
                    .remove(&old_row)
                    .map(|(place, intent)| (place, (row, intent, Some(request.source)))),
            );
        }
        in_doubt.extend(old.in_doubt.into_iter().map(|(row, (place, intent))| (place, (row, intent, None))));
        for (row, file) in old.stored {
            carry_over(&new, row, None, Some(file)).await?;
        }
        checks::check_project(self.api, &new, self.credential).await?;
        // Two files of one name and size were never under way together, so a match is the later one's.
        for (row, intent, source) in in_doubt.into_values().rev() {
            let file = Failure::none_if_not_found(self.find(&intent, source, &taken).await)?.flatten();
            taken.extend(file);
            carry_over(&new, row, None, file).await?;
        }
        checks::check_manifest(&new, requests()?.map(|request| request.id))?;
        new.sync().await?;
        fs::rename(partial, path)?;
        Ok(new)
    }

    async fn find(
        &self,
        intent: &Intent,
        source: Option<Source>,
        taken: &BTreeSet<FileId>,
    ) -> Result<Option<FileId>, Failure> {
        let read = async {
            LocalFile::new(self.sources.fetch(&source?).await.ok()?, String::new(), false).await.ok()
        };
        let sha256 = read.await.map(|file| hex::encode(file.sha256));
        let mut url = self.api.user_url(Owner::Id(intent.user), &["files"]);
        url.query_pairs_mut().append_pair("created_after", &intent.after.to_rfc3339());
        let mut files = pin!(self.api.list::<StoredFile>(url));
        while let Some(file) = files.try_next().await? {
            let (folder, classifier) = (file.folder.clone(), file.classifier.clone());
            if file.filename == intent.filename
                && (Labels { folder, classifier, tags: file.tags.iter().cloned().collect() }) == intent.labels
                && file.job_id.is_some() == intent.compress
                && file.external_id.is_none()
                && file.sha256.as_ref().zip(sha256.as_ref()).is_none_or(|(stored, own)| stored == own)
                && !taken.contains(&file.id)
                && self.original_size(&file).await? == Some(intent.size)
            {
                return Ok(Some(file.id));
            }
        }
        Ok(None)
    }

    async fn original_size(&self, file: &StoredFile) -> Result<Option<u64>, Failure> {
        let Some(job) = file.job_id.filter(|_| file.status == Some(JobStatus::Done)) else {
            return Ok(Some(file.size));
        };
        let job = self.api.find::<EndedJob>(self.api.project_url(&["jobs", &job.to_string()])).await?;
        Ok(job.and_then(|job| job.original_size))
    }
}

async fn carry_over(
    journal: &Journal,
    row: RowId,
    discarded: Option<FileId>,
    stored: Option<FileId>,
) -> Result<(), Failure> {
    match (stored, discarded) {
        (Some(file), _) => journal.record(Event::Stored { row, file }).await,
        (None, Some(file)) => journal.record(Event::Discarded { row, file }).await,
        (None, None) => Ok(()),
    }
}
