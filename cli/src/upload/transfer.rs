//! Uploads one file and waits for its job to end.

use std::{collections::HashMap, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::TryStreamExt;
use imgpress_model::{id::JobId, plan::MAX_MULTIPART_BYTES, secret::sha256};
use reqwest::{
    Body, Method,
    header::CONTENT_LENGTH,
    multipart::{Form, Part},
};
use serde::Deserialize;
use serde_json::json;
use tokio_util::io::ReaderStream;

use super::{
    api::{self, Api},
    args::Fields,
    failure::Failure,
    job::Job,
    journal::Journal,
    progress::FileProgress,
    sources::{ImageFile, Source},
};

const IDEMPOTENCY_KEY: &str = "idempotency-key";
/// How many idempotency keys are tried for one file. The service remembers a key for a week, so this is how
/// many times the same file can be uploaded and deleted in a week.
const MAX_KEYS_PER_FILE: u32 = 100;

#[derive(Deserialize)]
struct Accepted {
    job_id: JobId,
}

#[derive(Deserialize)]
struct Reservation {
    upload_id: String,
    url: String,
    headers: HashMap<String, String>,
    completed: bool,
}

pub struct Uploader<'a> {
    pub api: &'a Api,
    pub fields: &'a Fields,
    pub journal: &'a Journal,
}

impl Uploader<'_> {
    pub async fn upload(&self, source: &Source, progress: &FileProgress) -> Result<Job, Failure> {
        source.size_or_error.as_ref().map_err(Failure::unreadable)?;
        let path = source.path.clone();
        let image = tokio::task::spawn_blocking(move || ImageFile::read(&path))
            .await
            .map_err(Failure::unreadable)??;

        // The idempotency keys are made from this fingerprint. It depends only on what the request holds, so
        // a rerun on any machine uses the same keys and does not store the file twice.
        let request = json!([image.name, image.sha256.as_ref(), self.fields]);
        let fingerprint = BASE64_URL_SAFE_NO_PAD.encode(sha256(request.to_string()));
        if let Some(job_id) = self.journal.job(&fingerprint)
            && let Some(job) = self.wait_for_job(job_id).await?
        {
            return Ok(job);
        }

        // The service remembers a key even after its file has been deleted, and will not store a new file
        // under it. So the keys are numbered, and when one leads to a deleted file or an expired upload, the
        // next is tried.
        for key_number in 0..MAX_KEYS_PER_FILE {
            let key = format!("{fingerprint}.{key_number}");
            let accepted = if image.size <= MAX_MULTIPART_BYTES as u64 {
                self.api.with_retries(async || self.send_multipart(&image, &key, progress).await).await
            } else {
                self.send_directly(&image, &key, progress).await
            };
            let job_id = match accepted {
                Err(failure) if failure.code == "upload_expired" => continue,
                accepted => accepted?.job_id,
            };
            self.journal.record(&fingerprint, job_id);
            if let Some(job) = self.wait_for_job(job_id).await? {
                return Ok(job);
            }
        }
        let message =
            format!("It was uploaded and deleted {MAX_KEYS_PER_FILE} times this week; rename it to go on.");
        Err(Failure::new("conflict", message))
    }

    async fn send_multipart(
        &self,
        image: &ImageFile,
        key: &str,
        progress: &FileProgress,
    ) -> Result<Accepted, Failure> {
        let part = Part::stream_with_length(file_body(image, progress).await?, image.size)
            .file_name(image.name.clone());
        let form = Form::new().text("filename", image.name.clone());
        let form = self.fields.iter().fold(form, |form, (name, value)| form.text(*name, value.clone()));
        let request =
            self.api.request(Method::POST, self.api.user_url(&["images"])).header(IDEMPOTENCY_KEY, key);
        api::fetch_json(request.multipart(form.part("image", part)).timeout(api::upload_timeout(image.size)))
            .await
    }

    async fn send_directly(
        &self,
        image: &ImageFile,
        key: &str,
        progress: &FileProgress,
    ) -> Result<Accepted, Failure> {
        // Each try repeats the reservation. With the same key, that returns the same upload with a fresh URL,
        // in case the last one has expired.
        let upload_id =
            self.api.with_retries(async || self.reserve_and_put(image, key, progress).await).await?;
        let url = self.api.project_url(&["uploads", &upload_id, "complete"]);
        let complete = || self.api.request(Method::POST, url.clone()).header(CONTENT_LENGTH, 0);
        self.api.with_retries(async || api::fetch_json(complete()).await).await
    }

    async fn reserve_and_put(
        &self,
        image: &ImageFile,
        key: &str,
        progress: &FileProgress,
    ) -> Result<String, Failure> {
        let mut fields = json!(self.fields);
        fields["filename"] = json!(image.name);
        fields["size"] = json!(image.size);
        let request =
            self.api.request(Method::POST, self.api.user_url(&["uploads"])).header(IDEMPOTENCY_KEY, key);
        let Reservation { upload_id, url, headers, completed } =
            api::fetch_json(request.json(&fields)).await?;
        if !completed {
            let put =
                headers.iter().fold(self.api.http.put(url), |put, (name, value)| put.header(name, value));
            api::send(put.body(file_body(image, progress).await?).timeout(api::upload_timeout(image.size)))
                .await?;
        }
        Ok(upload_id)
    }

    /// `None` if the job no longer exists, which happens when its file is deleted.
    async fn wait_for_job(&self, job_id: JobId) -> Result<Option<Job>, Failure> {
        let url = self.api.project_url(&["jobs", &job_id.to_string()]);
        let poll = || self.api.request(Method::GET, url.clone()).query(&[("wait", 20)]);
        loop {
            match self.api.with_retries(async || api::fetch_json::<Job>(poll()).await).await {
                Ok(job) if job.status.has_ended() => return Ok(Some(job)),
                Ok(_) => tokio::time::sleep(Duration::from_millis(250)).await,
                Err(failure) if failure.code == "not_found" => return Ok(None),
                Err(failure) => return Err(failure),
            }
        }
    }
}

async fn file_body(image: &ImageFile, progress: &FileProgress) -> Result<Body, Failure> {
    let file = tokio::fs::File::open(&image.path).await?;
    if file.metadata().await?.len() != image.size {
        return Err(Failure::unreadable("it is still being written"));
    }
    let (progress, mut sent) = (progress.clone(), 0);
    Ok(Body::wrap_stream(ReaderStream::with_capacity(file, 1 << 16).inspect_ok(move |chunk| {
        sent += chunk.len() as u64;
        progress.advance_to(sent);
    })))
}
