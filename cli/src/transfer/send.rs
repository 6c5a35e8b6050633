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

use super::{
    api::{Api, Owner},
    failure::Failure,
    flags::Fields,
    local_file::LocalFile,
    progress::FileProgress,
    response::{self, transfer_timeout},
};

/// How many idempotency keys are tried for one file. The service remembers a key for a week, so this is how
/// many times the same file can be uploaded and deleted in a week.
pub const MAX_KEYS_PER_FILE: u32 = 100;

pub fn out_of_keys() -> Failure {
    let message =
        format!("It was uploaded and deleted {MAX_KEYS_PER_FILE} times this week; rename it to go on.");
    Failure::new("conflict", message)
}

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
    /// The idempotency key is made from `fingerprint` and `key_number`, so a repeat does not store the file twice.
    ///
    /// The service remembers a key even after its file has been deleted, and will not store a new file under it. It then
    /// answers with the ids of the deleted file, or with an error for which this returns `None`. In both cases the caller
    /// tries the next number.
    pub async fn send(&self, fingerprint: &str, key_number: u32) -> Result<Option<Stored>, Failure> {
        let key = format!("{fingerprint}.{key_number}");
        let stored = if self.file.size <= MAX_MULTIPART_BYTES as u64 {
            self.api.with_retries(async || self.send_multipart(&key).await).await
        } else {
            self.send_directly(&key).await
        };
        match stored {
            Err(failure)
                if failure.code == "upload_expired" || (failure.code == "conflict" && !self.compress) =>
            {
                Ok(None)
            }
            stored => stored.map(Some),
        }
    }

    async fn send_multipart(&self, key: &str) -> Result<Stored, Failure> {
        let LocalFile { name, size, .. } = self.file;
        let (route, field) = if self.compress { ("images", "image") } else { ("files", "file") };
        let form = Form::new().text("filename", name.clone());
        let form = self.fields.iter().fold(form, |form, (name, value)| form.text(*name, value.clone()));
        let form = form.part(field, Part::stream_with_length(self.body()?, *size).file_name(name.clone()));
        self.api.fetch_json(self.post(route, key).multipart(form).timeout(transfer_timeout(*size))).await
    }

    async fn send_directly(&self, key: &str) -> Result<Stored, Failure> {
        // Each try repeats the reservation. With the same key, that returns the same upload with a fresh URL,
        // in case the last one has expired.
        let upload_id = self.api.with_retries(async || self.reserve_and_put(key).await).await?;
        let url = self.api.project_url(&["uploads", &upload_id, "complete"]);
        let complete = || self.api.request(Method::POST, url.clone()).header(CONTENT_LENGTH, 0);
        self.api.with_retries(async || self.api.fetch_json(complete()).await).await
    }

    async fn reserve_and_put(&self, key: &str) -> Result<String, Failure> {
        let mut fields = json!(self.fields);
        fields["filename"] = json!(self.file.name);
        fields["size"] = json!(self.file.size);
        if !self.compress {
            fields["compress"] = json!(false);
        }
        let Reservation { upload_id, url, headers, completed } =
            self.api.fetch_json(self.post("uploads", key).json(&fields)).await?;
        if !completed {
            let put =
                headers.iter().fold(self.api.http.put(url), |put, (name, value)| put.header(name, value));
            response::send(put.body(self.body()?).timeout(transfer_timeout(self.file.size))).await?;
        }
        Ok(upload_id)
    }

    fn post(&self, route: &str, key: &str) -> RequestBuilder {
        self.api.request(Method::POST, self.api.user_url(self.owner, &[route])).header("idempotency-key", key)
    }

    fn body(&self) -> Result<Body, Failure> {
        let (progress, mut sent) = (self.progress.cloned(), 0);
        Ok(Body::wrap_stream(self.file.chunks()?.inspect_ok(move |chunk| {
            sent += chunk.len() as u64;
            progress.iter().for_each(|progress| progress.advance_to(sent));
        })))
    }
}
