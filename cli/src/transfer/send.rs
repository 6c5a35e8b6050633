//! Sends one file to the service, by the route that its size needs.

use std::collections::HashMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use futures_util::TryStreamExt;
use imgpress_model::{
    id::{FileId, JobId},
    plan::MAX_MULTIPART_BYTES,
    secret::sha256,
};
use reqwest::{
    Body, Method, RequestBuilder,
    header::CONTENT_LENGTH,
    multipart::{Form, Part},
};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::{
    api::{Api, Owner},
    failure::Failure,
    flags::Fields,
    local_file::LocalFile,
    progress::FileProgress,
    response::{self, transfer_timeout},
};

#[derive(Deserialize)]
pub struct Stored {
    /// A file that is stored unchanged is answered with the file itself.
    #[serde(alias = "id")]
    pub file_id: FileId,
    pub job_id: Option<JobId>,
}

#[derive(Deserialize)]
struct Reservation {
    upload_id: String,
    url: String,
    headers: HashMap<String, String>,
    completed: bool,
}

pub struct Upload<'a> {
    pub api: &'a Api,
    pub owner: Owner<'a>,
    pub file: &'a LocalFile,
    pub fields: &'a Fields,
    pub compress: bool,
    pub progress: Option<&'a FileProgress>,
}

/// It depends only on what will be stored, so a rerun on any machine gets the same one.
pub fn fingerprint(file: &LocalFile, fields: &Fields) -> String {
    let mut fields = fields.clone();
    fields.remove("priority");
    BASE64_URL_SAFE_NO_PAD.encode(sha256(json!([file.name, file.sha256.as_ref(), fields]).to_string()))
}

impl Upload<'_> {
    /// The service remembers a key even after its file has been deleted, and will not store a new file under it. It then
    /// answers with the ids of the deleted file, or with an error for which this returns `None`.
    pub async fn send_with_key(&self, key: &str) -> Result<Option<Stored>, Failure> {
        if self.fits_in_request() {
            return self.api.with_retries(async || self.send_multipart(Some(key)).await).await.map(Some);
        }
        none_if_expired(async { self.complete(self.stage(key).await?).await }.await)
    }

    /// For a file with an external id, which keeps it from being stored twice. The failure names the file that has it already.
    pub async fn send_named(&self) -> Result<FileId, Failure> {
        let stored = if self.fits_in_request() {
            self.api.with_retries(async || self.send_multipart(None).await).await
        } else {
            async { self.complete(self.stage_named().await?).await }.await
        };
        stored.map(|stored| stored.file_id)
    }

    fn fits_in_request(&self) -> bool {
        self.file.size <= MAX_MULTIPART_BYTES as u64
    }

    async fn send_multipart(&self, key: Option<&str>) -> Result<Stored, Failure> {
        let LocalFile { name, size, .. } = self.file;
        let (route, field) = if self.compress { ("images", "image") } else { ("files", "file") };
        let form = Form::new().text("filename", name.clone());
        let form = self.fields.iter().fold(form, |form, (name, value)| form.text(*name, value.clone()));
        let form = form.part(field, Part::stream_with_length(self.body()?, *size).file_name(name.clone()));
        self.api.fetch_json(self.post(route, key).multipart(form).timeout(transfer_timeout(*size))).await
    }

    /// The first key finds the reservation of a run that was interrupted, which would otherwise go on holding quota.
    async fn stage_named(&self) -> Result<Reservation, Failure> {
        match none_if_expired(self.stage(&fingerprint(self.file, self.fields)).await)? {
            Some(open @ Reservation { completed: false, .. }) => Ok(open),
            _ => self.stage(&Uuid::new_v4().to_string()).await,
        }
    }

    /// Each try repeats the reservation. With the same key, that returns the same upload with a fresh URL, in case the
    /// last one has expired.
    async fn stage(&self, key: &str) -> Result<Reservation, Failure> {
        self.api.with_retries(async || self.reserve_and_put(key).await).await
    }

    async fn complete(&self, reservation: Reservation) -> Result<Stored, Failure> {
        let url = self.api.project_url(&["uploads", &reservation.upload_id, "complete"]);
        let complete = || self.api.request(Method::POST, url.clone()).header(CONTENT_LENGTH, 0);
        self.api.with_retries(async || self.api.fetch_json(complete()).await).await
    }

    async fn reserve_and_put(&self, key: &str) -> Result<Reservation, Failure> {
        let mut fields = json!(self.fields);
        fields["filename"] = json!(self.file.name);
        fields["size"] = json!(self.file.size);
        if !self.compress {
            fields["compress"] = json!(false);
        }
        let reservation: Reservation =
            self.api.fetch_json(self.post("uploads", Some(key)).json(&fields)).await?;
        if !reservation.completed {
            let put = (reservation.headers.iter())
                .fold(self.api.http.put(&reservation.url), |put, (name, value)| put.header(name, value));
            response::send(put.body(self.body()?).timeout(transfer_timeout(self.file.size))).await?;
        }
        Ok(reservation)
    }

    fn post(&self, route: &str, key: Option<&str>) -> RequestBuilder {
        let post = self.api.request(Method::POST, self.api.user_url(self.owner, &[route]));
        key.into_iter().fold(post, |post, key| post.header("idempotency-key", key))
    }

    fn body(&self) -> Result<Body, Failure> {
        let (progress, mut sent) = (self.progress.cloned(), 0);
        Ok(Body::wrap_stream(self.file.chunks()?.inspect_ok(move |chunk| {
            sent += chunk.len() as u64;
            progress.iter().for_each(|progress| progress.advance_to(sent));
        })))
    }
}

fn none_if_expired<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if failure.code == "upload_expired" => Ok(None),
        outcome => outcome.map(Some),
    }
}
