//! Takes one row from its source to a finished file.

use std::{cell::RefCell, collections::BTreeMap};

use imgpress_model::{
    id::{FileId, UserId},
    job::JobStatus,
    preset::PresetName,
};
use serde::de::IgnoredAny;
use tokio::sync::{Semaphore, SetOnce};

use super::{
    doubts,
    journal::{Event, Intent, Journal, RowId},
    locks::StripedLocks,
    request::Request,
    source::Sources,
    users::Users,
    watcher::{Ending, Watcher},
};
use crate::transfer::{
    api::{Api, Owner},
    failure::Failure,
    local_file::{self, LocalFile},
    resources::{EndedJob, StoredFile},
    send::{self, MAX_KEYS_PER_FILE, Upload},
};

/// For each transfer, this many jobs may be waiting, so that the workers always have one. More would only hold more of
/// the users' quotas.
const JOBS_PER_TRANSFER: usize = 8;

pub enum Outcome {
    Done(Box<StoredFile>),
    /// A dry run has found nothing wrong.
    Ready,
    /// It has a file only if that could not be deleted.
    Failed(Failure, Option<FileId>),
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure, None)
    }
}

pub struct Importer<'a> {
    api: &'a Api,
    journal: &'a Journal,
    watcher: &'a Watcher<'a>,
    sources: &'a Sources,
    users: Users,
    transfers: Semaphore,
    unfinished_rows: Semaphore,
    /// By user. A row holds it from when it is sent until its job has ended.
    quota_locks: StripedLocks,
    /// By what tells one row's file from another's in a listing.
    intent_locks: StripedLocks,
    is_known_preset: RefCell<BTreeMap<PresetName, bool>>,
    fatal_failure: SetOnce<Failure>,
}

impl<'a> Importer<'a> {
    pub fn new(
        api: &'a Api,
        journal: &'a Journal,
        watcher: &'a Watcher,
        sources: &'a Sources,
        parallel: usize,
    ) -> Self {
        Self {
            api,
            journal,
            watcher,
            sources,
            users: Users::default(),
            transfers: Semaphore::new(parallel),
            unfinished_rows: Semaphore::new(JOBS_PER_TRANSFER * parallel),
            quota_locks: StripedLocks::new(),
            intent_locks: StripedLocks::new(),
            is_known_preset: RefCell::default(),
            fatal_failure: SetOnce::new(),
        }
    }

    /// Resolves when a row has failed in a way that every other would too.
    pub async fn fatal_failure(&self) -> Failure {
        self.fatal_failure.wait().await.clone()
    }

    pub async fn import(&self, request: &Request, is_dry_run: bool) -> Outcome {
        let outcome = match self.journal.stored(request.id) {
            Some(file) => self.resume(request.id, file, is_dry_run).await,
            None if is_dry_run => self.check(request).await,
            None => self.store(request).await,
        };
        match outcome {
            Err(failure) if is_fatal(&failure) => {
                self.fatal_failure.set(failure).ok();
                std::future::pending().await
            }
            outcome => outcome.unwrap_or_else(Outcome::from),
        }
    }

    async fn resume(&self, row: RowId, file: FileId, is_dry_run: bool) -> Result<Outcome, Failure> {
        match self.watcher.wait_for(file).await {
            Ending::Finished(file) => self.conclude(row, file, is_dry_run).await,
            Ending::Deleted | Ending::NeverSeen => Err(deleted_since()),
        }
    }

    async fn check(&self, request: &Request) -> Result<Outcome, Failure> {
        let _transfer = self.transfers.acquire().await;
        if let Some(preset) = &request.project_preset
            && !self.may_be_preset(preset).await
        {
            return Err(preset.unknown("preset").into());
        }
        local_file::check(&self.sources.fetch_start(&request.source).await?, request.compress)?;
        Ok(Outcome::Ready)
    }

    /// It is true too if the API key may not read presets.
    async fn may_be_preset(&self, name: &PresetName) -> bool {
        if let Some(is_known) = self.is_known_preset.borrow().get(name) {
            return *is_known;
        }
        let found = self.api.find::<IgnoredAny>(self.api.project_url(&["presets", name.as_str()])).await;
        *self.is_known_preset.borrow_mut().entry(name.clone()).or_insert(!matches!(found, Ok(None)))
    }

    async fn store(&self, request: &Request) -> Result<Outcome, Failure> {
        let _unfinished = self.unfinished_rows.acquire().await;
        // The run that discarded a file may have ended before it could delete it.
        if let Some(file) = self.journal.discards(request.id).last_file
            && let Ending::Finished(file) = self.watcher.wait_for(file).await
            && let undeletable @ Outcome::Failed(_, Some(_)) = self.conclude(request.id, file, false).await?
        {
            return Ok(undeletable);
        }
        for _ in 0..MAX_KEYS_PER_FILE {
            match self.store_under_next_key(request).await? {
                Ending::Finished(file) => return self.conclude(request.id, file, false).await,
                Ending::Deleted => return Err(deleted_since()),
                Ending::NeverSeen => {
                    self.journal.record(Event::Discarded { row: request.id, file: None }).await?
                }
            }
        }
        Err(send::out_of_keys())
    }

    /// The file is never seen if the key had been used for one that was deleted.
    async fn store_under_next_key(&self, request: &Request) -> Result<Ending, Failure> {
        let transfer = self.transfers.acquire().await;
        let file = self.sources.fetch(&request.source).await?;
        let file = LocalFile::new(file, request.filename.clone(), request.compress).await?;
        let user = self.users.id(self.api, &request.external_id).await?;

        // A file is charged at its original size until its job ends. So one that does not fit may fit once the user's
        // other rows have been compressed, and is then sent again by itself.
        let quota_lock = self.quota_locks.of(user);
        let shared = quota_lock.read().await;
        let _exclusive;
        let stored = match self.send(request, user, &file).await {
            Err(failure) if failure.code == "quota_exceeded" => {
                drop(shared);
                _exclusive = quota_lock.write().await;
                self.send(request, user, &file).await?
            }
            stored => stored?,
        };
        drop((transfer, file));
        let Some(id) = stored else { return Ok(Ending::NeverSeen) };
        Ok(self.watcher.wait_for(id).await)
    }

    async fn send(
        &self,
        request: &Request,
        user: UserId,
        file: &LocalFile,
    ) -> Result<Option<FileId>, Failure> {
        let Request { id: row, ref fields, compress, .. } = *request;
        let _only_one_of_its_kind = self.intent_locks.of((user, &file.name, file.size)).write().await;
        // An identical row may have been sent while this one waited.
        if let Some(file) = self.journal.stored(row) {
            return Ok(Some(file));
        }
        let (filename, after) = (file.name.clone(), self.api.time_before_now());
        let intent =
            Intent { row, user, filename, size: file.size, compress, labels: request.labels.clone(), after };
        self.journal.record(Event::Intent(intent.clone())).await?;

        let upload = Upload { api: self.api, owner: Owner::Id(user), file, fields, compress, progress: None };
        // With the row in the key, two sources that hold the same picture become two files.
        let fingerprint = format!("{}.{}", row.0, send::fingerprint(file, fields));
        let stored = upload.send(&fingerprint, self.journal.discards(row).count).await;
        match &stored {
            Ok(Some(stored)) => self.journal.record(Event::Stored { row, file: stored.file_id }).await?,
            // The service looks for a request's key before it refuses its file, so no earlier try has stored it either.
            Err(failure) if is_refusal_of_file(failure) => {
                self.journal.record(Event::Refused { row }).await?
            }
            // The request may have stored the file all the same, and the lock must not be released before that is known.
            Err(failure) if !is_fatal(failure) => {
                let settled = doubts::settle_one(self.api, self.journal, &intent).await;
                if let Some(file) =
                    settled.map_err(|failure| Failure { affects_all_files: true, ..failure })?
                {
                    return Ok(Some(file));
                }
            }
            _ => {}
        }
        Ok(stored?.map(|stored| stored.file_id))
    }

    /// Deletes a file whose job has failed. Its row then costs nothing, and the next run tries it again.
    async fn conclude(
        &self,
        row: RowId,
        file: Box<StoredFile>,
        is_dry_run: bool,
    ) -> Result<Outcome, Failure> {
        let Some(job) = file.job_id.filter(|_| file.status == Some(JobStatus::Failed)) else {
            return Ok(Outcome::Done(file));
        };
        let job = self.api.find::<EndedJob>(self.api.project_url(&["jobs", &job.to_string()])).await?;
        let failure =
            Failure::new("job_failed", job.and_then(|job| job.error).unwrap_or("Its job failed.".into()));
        if !is_dry_run {
            self.journal.record(Event::Discarded { row, file: Some(file.id) }).await?;
            match self.api.delete(self.api.project_url(&["files", &file.id.to_string()])).await {
                Err(refusal) if refusal.code == "forbidden" => {
                    self.journal.record(Event::Stored { row, file: file.id }).await?;
                }
                deleted => return deleted.map(|()| failure.into()),
            }
        }
        Ok(Outcome::Failed(failure, Some(file.id)))
    }
}

/// Its owner may have deleted it, so it must not come back.
fn deleted_since() -> Failure {
    Failure::new("deleted", "It was imported, and has since been deleted.")
}

fn is_refusal_of_file(failure: &Failure) -> bool {
    matches!(
        failure.code.as_str(),
        "invalid_request" | "quota_exceeded" | "file_too_large" | "unsupported_media_type"
    )
}

/// `upload` has one owner, so it also stops if that user is missing or has used up an allowance. An import goes on.
fn is_fatal(failure: &Failure) -> bool {
    let is_one_users =
        failure.code == "not_found" || (failure.code == "rate_limited" && !failure.is_throttled);
    failure.affects_all_files && !is_one_users
}
