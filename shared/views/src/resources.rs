//! Jobs and files as clients and webhook receivers see them.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use imgpress_aws::{Link, Urls};
use imgpress_db::{files, jobs};
use imgpress_model::{
    caller::Caller,
    id::{FileId, JobId, SpaceId, UserId},
    job::{Cause, JobResult, JobStatus},
    labels::Metadata,
    object::{ObjectKey, SOURCE, Visibility, content_disposition, download_name},
    output::{FailureCode, Format, OutputInfo},
    scope::Scope,
};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct Job {
    job_id: JobId,
    file_id: FileId,
    user_id: UserId,
    #[schema(required)]
    space_id: Option<SpaceId>,
    status: JobStatus,
    attempts: i32,
    created_at: DateTime<Utc>,
    #[schema(required)]
    started_at: Option<DateTime<Utc>>,
    #[schema(required)]
    finished_at: Option<DateTime<Utc>>,
    /// On a job that is waiting, being tried again or given up because an attempt was interrupted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Cause>, nullable = false)]
    error_cause: Option<String>,
    #[serde(flatten)]
    #[schema(inline)]
    ending: Ending,
}

/// The fields that a job gains when it ends: `error` and `error_code` if it failed, the others if it is done.
#[derive(Default, Serialize, ToSchema)]
struct Ending {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    original_size: Option<i64>,
    /// The main output alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    compressed_size: Option<u64>,
    /// `compressed_size` ÷ `original_size`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    compression_ratio: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    format: Option<Format>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    width: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    height: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    frames: Option<u32>,
    /// How many pages or separate pictures the upload held. If there are several, it is kept as the variant `source`.
    /// Null if the job was done before pages were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u32>, nullable)]
    pages: Option<Option<u32>>,
    /// The quality that `quality=auto` chose.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    quality: Option<u8>,
    /// The SSIMULACRA2 score that `quality=auto` measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    quality_score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    url: Option<String>,
    /// Add `w`, `h`, `fit`, `focus`, `format` or `q` to it for any size. Null if the operator has turned rendering off.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable)]
    render_url: Option<Option<String>>,
    /// A ThumbHash, in base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    placeholder: Option<String>,
    /// The capture time on the camera's clock, with its offset from UTC if the upload gave one. Null if it gave no time.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable, examples("2026-01-15T09:30:00+01:00"))]
    taken_at: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    variants: Option<BTreeMap<String, Variant>>,
    /// A sentence that a user can act on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<FailureCode>, nullable = false)]
    error_code: Option<String>,
}

/// One more output. The kept upload, `source`, has no width or height.
#[derive(Serialize, ToSchema)]
pub struct Variant {
    format: String,
    #[schema(required)]
    width: Option<u32>,
    #[schema(required)]
    height: Option<u32>,
    size: u64,
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    quality: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    quality_score: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct File {
    id: FileId,
    user_id: UserId,
    #[schema(required)]
    space_id: Option<SpaceId>,
    filename: String,
    /// Told from the bytes. It changes when the job is done, as `size` does.
    mime_type: String,
    size: i64,
    /// What the file costs its owner's quota, variants included.
    charged_bytes: i64,
    visibility: Visibility,
    #[schema(required)]
    folder: Option<String>,
    tags: Vec<String>,
    #[schema(required)]
    classifier: Option<String>,
    #[schema(value_type = Object)]
    metadata: Metadata,
    /// Null, as `status` is, for a file that was stored as it is.
    #[schema(required)]
    job_id: Option<JobId>,
    #[schema(required)]
    status: Option<JobStatus>,
    #[schema(required)]
    width: Option<u32>,
    #[schema(required)]
    height: Option<u32>,
    /// As on the job.
    #[schema(required)]
    pages: Option<u32>,
    #[schema(required)]
    placeholder: Option<String>,
    /// As on the job.
    #[schema(required)]
    taken_at: Option<String>,
    /// Until its job is done, a public file has nothing at this URL, and a private one has its original. Null for a caller
    /// without `files:read`, who also gets no `placeholder`, `taken_at` or `variants`.
    #[schema(required)]
    url: Option<String>,
    /// As on the job. Null for a file that was stored as it is, and until the job is done.
    #[schema(required)]
    render_url: Option<String>,
    /// Null for a public file.
    #[schema(required)]
    url_expires_at: Option<DateTime<Utc>>,
    variants: BTreeMap<String, Variant>,
    created_at: DateTime<Utc>,
}

impl Job {
    /// Removes whatever comes from the picture or leads to it, unless the reader has `files:read`.
    #[must_use]
    pub fn for_reader(self, may_read: bool) -> Self {
        if may_read {
            return self;
        }
        Self {
            ending: Ending {
                url: None,
                render_url: None,
                placeholder: None,
                taken_at: None,
                variants: None,
                ..self.ending
            },
            ..self
        }
    }
}

impl File {
    /// As [`Job::for_reader`].
    #[must_use]
    pub fn for_reader(self, may_read: bool) -> Self {
        if may_read {
            return self;
        }
        Self {
            url: None,
            render_url: None,
            url_expires_at: None,
            placeholder: None,
            taken_at: None,
            variants: BTreeMap::new(),
            ..self
        }
    }
}

/// The file with no more in it than `caller` may see.
pub async fn file_for(caller: &Caller, urls: &Urls, stored: files::File) -> Result<File> {
    Ok(file(urls, stored).await?.for_reader(caller.has(Scope::FilesRead)))
}

pub async fn job(urls: &Urls, job: jobs::Job) -> Result<Job> {
    let ending = match (job.status, job.result) {
        (JobStatus::Done, Some(result)) => {
            let (main, link) = (result.0.main, urls.link(&job.object_key, None).await?);
            Ending {
                original_size: Some(job.original_size),
                compressed_size: Some(main.size),
                compression_ratio: Some(main.size as f64 / job.original_size as f64),
                format: Some(main.format),
                width: Some(main.width),
                height: Some(main.height),
                frames: Some(main.frames),
                pages: Some(result.0.pages),
                quality: main.quality,
                quality_score: main.quality_score,
                render_url: Some(urls.render_url(&job.object_key, &link)),
                url: Some(link.url),
                variants: Some(variants(urls, &job.object_key, job.source_key.as_ref(), &result.0).await?),
                placeholder: Some(result.0.placeholder),
                taken_at: Some(result.0.taken_at),
                ..Ending::default()
            }
        }
        (JobStatus::Failed, _) => {
            Ending { error: job.error, error_code: job.error_code, ..Ending::default() }
        }
        _ => Ending::default(),
    };
    let jobs::Job {
        id,
        file_id,
        user_id,
        space_id,
        status,
        attempts,
        created_at,
        started_at,
        finished_at,
        ..
    } = job;
    Ok(Job {
        job_id: id,
        file_id,
        user_id,
        space_id,
        status,
        attempts,
        created_at,
        started_at,
        finished_at,
        error_cause: job.error_cause.filter(|_| status != JobStatus::Done),
        ending,
    })
}

pub async fn file(urls: &Urls, file: files::File) -> Result<File> {
    let link = match file.object_key.visibility() {
        Visibility::Public => urls.link(&file.object_key, None).await?,
        Visibility::Private => content_link(urls, &file).await?,
    };
    let result = file.result();
    Ok(File {
        width: result.map(|result| result.main.width),
        height: result.map(|result| result.main.height),
        pages: result.and_then(|result| result.pages),
        placeholder: result.map(|result| result.placeholder.clone()),
        taken_at: result.and_then(|result| result.taken_at.clone()),
        variants: match result {
            Some(result) => variants(urls, &file.object_key, file.source_key.as_ref(), result).await?,
            None => BTreeMap::new(),
        },
        render_url: result.and_then(|_| urls.render_url(&file.object_key, &link)),
        url: Some(link.url),
        url_expires_at: link.expires_at,
        visibility: file.object_key.visibility(),
        id: file.id,
        user_id: file.user_id,
        space_id: file.space_id,
        filename: file.filename,
        mime_type: file.mime_type,
        size: file.size,
        charged_bytes: file.charged_bytes,
        folder: file.folder,
        tags: file.tags,
        classifier: file.classifier,
        metadata: file.metadata.0,
        job_id: file.job_id,
        status: file.status,
        created_at: file.created_at,
    })
}

/// The link to the file's own bytes. A signed one downloads under the file's current name.
pub async fn content_link(urls: &Urls, file: &files::File) -> Result<Link> {
    let name = file
        .result()
        .map_or_else(|| file.filename.clone(), |result| download_name(&file.filename, result.main.format));
    urls.link(file.content_key(), Some(content_disposition(&file.mime_type, &name))).await
}

async fn variants(
    urls: &Urls,
    key: &ObjectKey,
    source_key: Option<&ObjectKey>,
    result: &JobResult,
) -> Result<BTreeMap<String, Variant>> {
    let mut variants = BTreeMap::new();
    for (name, output) in &result.variants {
        let OutputInfo { format, width, height, size, quality, quality_score, .. } = *output;
        let (format, url) = (format.to_string(), urls.link(&key.variant(name), None).await?.url);
        let variant =
            Variant { format, width: Some(width), height: Some(height), size, url, quality, quality_score };
        variants.insert(name.clone(), variant);
    }
    if let Some((source, source_key)) = result.source.as_ref().zip(source_key) {
        let variant = Variant {
            format: source.mime_type.trim_start_matches("image/").to_owned(),
            width: None,
            height: None,
            size: source.size,
            url: urls.link(source_key, None).await?.url,
            quality: None,
            quality_score: None,
        };
        variants.insert(SOURCE.to_owned(), variant);
    }
    Ok(variants)
}
