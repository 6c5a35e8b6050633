//! A job as clients and webhook receivers see it.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use imgpress_aws::Urls;
use imgpress_db::jobs;
use imgpress_model::{
    file::Block,
    id::{FileId, JobId, SpaceId, UserId},
    job::{Cause, JobResult, JobStatus},
    output::{FailureCode, Format},
    style::StyleLimit,
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::variants::{Variant, variants};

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
    /// While its file is blocked. Its URLs then do not work, and it has no preview, capture time or variants.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    blocked: Option<Block>,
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
    /// Add parameters such as `w`, `h` and `fit` to it for any size. Null if the operator has turned rendering off.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable)]
    render_url: Option<Option<String>>,
    /// As on the file. A webhook's event lacks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    style_limit: Option<StyleLimit>,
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

pub async fn job(urls: &Urls, job: jobs::Job) -> Result<Job> {
    let ending = match (job.status, job.result) {
        (JobStatus::Done, Some(mut result)) => {
            if job.blocked.is_some() {
                let JobResult { placeholder, taken_at, variants, source, .. } = &mut result.0;
                (*placeholder, *taken_at, *variants, *source) = Default::default();
            }
            let (main, link) = (result.0.main, urls.link_to_show(&job.object_key, None).await?);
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
                render_url: Some(urls.render_url(&job.object_key, job.id, job.focus.map(|it| it.0), &link)),
                style_limit: urls.limit_of(&job.object_key, job.style_limit.map(|limit| limit.0)),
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
        blocked: job.blocked.map(|block| block.0),
        ending,
    })
}
