//! Takes one row from its source to a finished file.

use std::{cell::RefCell, collections::BTreeMap};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use imgpress_model::{
    id::{FileId, UserId},
    job::JobStatus,
    preset::PresetName,
    secret::sha256,
};
use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::SetOnce;

use super::{
    journal::{Event, Journal, RowId},
    parallelism::Parallelism,
    quota_turns::QuotaTurns,
    request::Request,
    source::{Source, Sources},
    users::Users,
    watcher::Watcher,
};
use crate::transfer::{
    api::{Api, Owner},
    failure::Failure,
    flags::Fields,
    local_file::{self, LocalFile},
    resources::{EndedJob, StoredFile},
    send::Upload,
};

pub enum Outcome {
    Done(Box<StoredFile>),
    /// A dry run has found nothing wrong.
    Ready,
    /// It has a file if one stays stored.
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
    parallelism: &'a Parallelism,
    quota_turns: QuotaTurns,
    is_known_preset: RefCell<BTreeMap<PresetName, bool>>,
    fatal_failure: SetOnce<Failure>,
}

impl<'a> Importer<'a> {
    pub fn new(
        api: &'a Api,
        journal: &'a Journal,
        watcher: &'a Watcher,
        sources: &'a Sources,
        parallelism: &'a Parallelism,
    ) -> Self {
        Self {
            api,
            journal,
            watcher,
            sources,
            users: Users::default(),
            parallelism,
            quota_turns: QuotaTurns::default(),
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
            Some(file) => self.conclude(request, self.watcher.wait_for(file).await, is_dry_run).await,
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

    async fn check(&self, request: &Request) -> Result<Outcome, Failure> {
        let _transfer = self.parallelism.start_transfer().await;
        if let Some(preset) = &request.project_preset
            && !self.may_be_preset(preset).await
        {
            return Err(preset.unknown("preset").into());
        }
        local_file::check(&self.sources.fetch_start(&request.source).await?, request.compress)?;
        if let Some(source) = &request.kept_source {
            local_file::check(&self.sources.fetch_start(source).await?, true)?;
        }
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
        let _unfinished = self.parallelism.start_row().await;
        // The run that discarded a file may have ended before it could delete it.
        if let Some(file) = self.journal.discarded(request.id)
            && let Some(file) = self.watcher.wait_for(file).await
            && let undeletable @ Outcome::Failed(_, Some(_)) = self.discard(request.id, &file, false).await?
        {
            return Ok(undeletable);
        }
        // Boxed, since thousands of rows wait ahead of those that are under way.
        Box::pin(self.send_and_wait(request)).await
    }

    async fn send_and_wait(&self, request: &Request) -> Result<Outcome, Failure> {
        let transfer = self.parallelism.start_transfer().await;
        let file = self.sources.fetch(&request.source).await?;
        let file = LocalFile::new(file, request.filename.clone(), request.compress).await?;
        let user = self.users.id(self.api, &request.user).await?;
        let mut fields = request.fields.clone();
        fields.entry("external_id").or_insert_with(|| self.external_id("import", request.id, &file));

        let turns = self.quota_turns.of(user);
        let (mut shared, mut exclusive) = (Some(turns.read().await), None);
        let sent = match self.send(user, &file, &fields, request.compress).await {
            Err(failure) if failure.code == "quota_exceeded" => {
                drop(shared.take());
                exclusive = Some(turns.write().await);
                self.send(user, &file, &fields, request.compress).await
            }
            sent => sent,
        };
        let (sha256, may_be_the_apps) =
            (hex::encode(file.sha256), sent.is_err() && request.fields.contains_key("external_id"));
        drop((transfer, file));
        let id = sent.or_else(holder)?;
        if may_be_the_apps
            && let Some(file) = self.watcher.wait_for(id).await
            && file.sha256 != Some(sha256)
        {
            return Ok(left_as_it_is(file));
        }
        self.journal.record(Event::Stored { row: request.id, file: id }).await?;
        let file = self.watcher.wait_for(id).await;
        // A done file may need a transfer for its source, and the rows that wait for this lock may hold them all. A failed
        // one keeps the lock until it has been purged.
        if file.as_ref().is_some_and(|file| file.status != Some(JobStatus::Failed)) {
            drop((shared, exclusive));
        }
        self.conclude(request, file, false).await
    }

    /// The bytes count, since two folders' manifests may hold the same row.
    fn external_id(&self, prefix: &str, row: RowId, file: &LocalFile) -> String {
        let hash = sha256(json!([self.journal.seed(), row, file.sha256.as_ref()]).to_string());
        format!("{prefix}:{}", BASE64_URL_SAFE_NO_PAD.encode(&hash[..18]))
    }

    async fn send(
        &self,
        user: UserId,
        file: &LocalFile,
        fields: &Fields,
        compress: bool,
    ) -> Result<FileId, Failure> {
        Upload { api: self.api, owner: Owner::Id(user), file, fields, compress, progress: None }
            .send_named()
            .await
    }

    async fn conclude(
        &self,
        request: &Request,
        file: Option<StoredFile>,
        is_dry_run: bool,
    ) -> Result<Outcome, Failure> {
        // Its owner may have deleted it, so it must not come back.
        let file = file.ok_or_else(|| {
            Failure::new("deleted", "It was imported, and has since been deleted or blocked.")
        })?;
        if file.status == Some(JobStatus::Failed) {
            return self.discard(request.id, &file, is_dry_run).await;
        }
        if !is_dry_run && let Err(failure) = self.complete(request, &file).await {
            return Ok(Outcome::Failed(failure, Some(file.id)));
        }
        Ok(Outcome::Done(Box::new(file)))
    }

    /// Gives the file whatever its row has and it lacks.
    async fn complete(&self, request: &Request, file: &StoredFile) -> Result<(), Failure> {
        if let Some(name) = request.fields.get("external_id").filter(|_| file.external_id.is_none()) {
            let url = self.api.project_url(&["files", &file.id.to_string()]);
            self.api.call::<IgnoredAny>(Method::PATCH, url, &json!({"external_id": name})).await?;
        }
        match request.kept_source.as_ref().filter(|_| file.kept_source().is_none()) {
            Some(source) => self.attach(request, source, file).await,
            None => Ok(()),
        }
    }

    async fn attach(&self, request: &Request, source: &Source, picture: &StoredFile) -> Result<(), Failure> {
        let _transfer = self.parallelism.start_transfer().await;
        let file = LocalFile::new(self.sources.fetch(source).await?, request.filename.clone(), true).await?;
        // It is a draft, so that it goes by itself if the run ends here and is never repeated.
        let name = self.external_id("import-source", request.id, &file);
        let fields = Fields::from([("external_id", name), ("expires_in", "86400".to_owned())]);
        let plain = self.send(picture.user_id, &file, &fields, false).await.or_else(holder)?;
        let url = self.api.project_url(&["files", &picture.id.to_string(), "source"]);
        let Err(failure) = self.api.call::<IgnoredAny>(Method::PUT, url, &json!({"file_id": plain})).await
        else {
            return Ok(());
        };
        self.purge(plain).await.ok();
        // A try whose answer was lost, or an identical row, may have attached it.
        let has_source = self.watcher.wait_for(picture.id).await.is_some_and(|it| it.kept_source().is_some());
        if has_source { Ok(()) } else { Err(failure) }
    }

    /// Purges a file whose job has failed. Its row then costs nothing, and the next run tries it again.
    async fn discard(&self, row: RowId, file: &StoredFile, is_dry_run: bool) -> Result<Outcome, Failure> {
        let job = file.job_id.map(|job| job.to_string()).unwrap_or_default();
        let job = self.api.find::<EndedJob>(self.api.project_url(&["jobs", &job])).await?;
        let failure =
            Failure::new("job_failed", job.and_then(|job| job.error).unwrap_or("Its job failed.".into()));
        if !is_dry_run {
            self.journal.record(Event::Discarded { row, file: file.id }).await?;
            match self.purge(file.id).await {
                Err(refusal) if refusal.code == "forbidden" => {}
                purged => return purged.map(|()| failure.into()),
            }
        }
        Ok(Outcome::Failed(failure, Some(file.id)))
    }

    async fn purge(&self, file: FileId) -> Result<(), Failure> {
        let mut url = self.api.project_url(&["files", &file.to_string()]);
        url.set_query(Some("purge=true"));
        self.api.delete(url).await
    }
}

fn holder(failure: Failure) -> Result<FileId, Failure> {
    failure.holder.ok_or(failure)
}

/// For a file that has the row's external id and other bytes. The app has stored it, so the import must not change it.
fn left_as_it_is(file: StoredFile) -> Outcome {
    if file.status != Some(JobStatus::Failed) {
        return Outcome::Done(Box::new(file));
    }
    let message = "The user already has a file with this `external_id`, and its job failed. Delete that file to import this one.";
    Outcome::Failed(Failure::new("conflict", message), Some(file.id))
}

/// `upload` has one owner, so it also stops if that user is missing or has used up an allowance. An import goes on.
fn is_fatal(failure: &Failure) -> bool {
    let is_one_users =
        failure.code == "not_found" || (failure.code == "rate_limited" && !failure.is_throttled);
    failure.affects_all_files && !is_one_users
}
