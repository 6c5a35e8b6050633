//! The bodies of webhook events.

use anyhow::Result;
use chrono::{DateTime, Utc};
use imgpress_aws::Urls;
use imgpress_db::{jobs, webhooks::events};
use imgpress_model::{id::UserId, labels::Metadata, object::Visibility, webhook::EventType};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::resources::{self, Job};

#[derive(Serialize, ToSchema)]
pub struct JobEvent {
    /// `job.done` or `job.failed`.
    r#type: EventType,
    #[schema(required, nullable = false)]
    timestamp: Option<DateTime<Utc>>,
    #[schema(inline)]
    data: JobData,
}

#[derive(Serialize, ToSchema)]
struct JobData {
    #[serde(flatten)]
    job: Job,
    /// Null, as `file` is, in an event that an earlier release stored.
    #[schema(required)]
    external_id: Option<String>,
    /// As it was when the job ended. Null if the API key that set the webhook lacked `files:read`.
    #[schema(required)]
    file: Option<FileLabels>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct FileLabels {
    filename: String,
    #[schema(required)]
    folder: Option<String>,
    tags: Vec<String>,
    #[schema(required)]
    classifier: Option<String>,
    #[schema(value_type = Object)]
    metadata: Metadata,
    visibility: Visibility,
}

#[derive(Serialize, ToSchema)]
pub struct UserErasedEvent {
    /// `user.erased`.
    r#type: EventType,
    timestamp: DateTime<Utc>,
    #[schema(inline)]
    data: ErasedUser,
}

#[derive(Serialize, ToSchema)]
struct ErasedUser {
    user_id: UserId,
    external_id: String,
}

impl JobEvent {
    pub async fn new(
        urls: &Urls,
        r#type: EventType,
        mut record: events::JobEvent,
        may_read: bool,
    ) -> Result<Self> {
        let file = record.file.take().filter(|_| may_read).map(FileLabels::deserialize).transpose()?;
        let (external_id, job) = (record.external_id.take(), jobs::Job::from(record));
        let timestamp = job.finished_at;
        let job = resources::job(urls, job).await?.for_reader(may_read);
        Ok(Self { r#type, timestamp, data: JobData { job, external_id, file } })
    }
}

impl From<events::ErasureEvent> for UserErasedEvent {
    fn from(events::ErasureEvent { user_id, external_id, erased_at }: events::ErasureEvent) -> Self {
        Self {
            r#type: EventType::UserErased,
            timestamp: erased_at,
            data: ErasedUser { user_id, external_id },
        }
    }
}
