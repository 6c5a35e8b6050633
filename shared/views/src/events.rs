//! The bodies of webhook events.

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use imgpress_aws::Urls;
use imgpress_db::{jobs, webhooks::events::Event};
use imgpress_model::{
    file::{Block, DeletionCause},
    id::{FileId, SpaceId, UserId},
    object::Visibility,
    webhook::EventType,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::jobs::Job;

/// What the SQL function `record_event` stores. It may gain optional fields, and any other change needs a migration.
#[derive(Deserialize)]
struct Payload {
    external_id: Option<String>,
    file_id: Option<FileId>,
    space_id: Option<SpaceId>,
    cause: Option<DeletionCause>,
    blocked: Option<Block>,
    file: Option<FileLabels>,
    job: Option<jobs::Job>,
}

#[derive(Serialize, ToSchema)]
pub struct JobEvent {
    /// `job.done` or `job.failed`.
    r#type: EventType,
    timestamp: DateTime<Utc>,
    #[schema(inline)]
    data: JobData,
}

#[derive(Serialize, ToSchema)]
struct JobData {
    #[serde(flatten)]
    job: Job,
    #[schema(required)]
    external_id: Option<String>,
    /// As it was when the job ended. Null if the API key that set the webhook lacked `files:read`.
    #[schema(required)]
    file: Option<FileLabels>,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct FileLabels {
    #[schema(required)]
    external_id: Option<String>,
    filename: String,
    #[schema(required)]
    folder: Option<String>,
    tags: Vec<String>,
    #[schema(required)]
    classifier: Option<String>,
    // It is not parsed, since it may be nested as deeply as the parser allows even without the payload around it.
    #[schema(value_type = Object)]
    metadata: Box<RawValue>,
    visibility: Visibility,
}

#[derive(Serialize, ToSchema)]
pub struct FileEvent {
    /// `file.deleted`, `file.restored` or `file.blocked`.
    r#type: EventType,
    timestamp: DateTime<Utc>,
    #[schema(inline)]
    data: FileData,
}

#[derive(Serialize, ToSchema)]
struct FileData {
    file_id: FileId,
    user_id: UserId,
    #[schema(required)]
    space_id: Option<SpaceId>,
    /// The user's.
    #[schema(required)]
    external_id: Option<String>,
    /// Null unless the file is in the trash.
    #[schema(required)]
    cause: Option<DeletionCause>,
    #[schema(required)]
    blocked: Option<Block>,
    /// Null if the API key that set the webhook lacked `files:read`.
    #[schema(required)]
    file: Option<FileLabels>,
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

/// The JSON that is sent for an event. `may_read` says whether the webhook gets what needs `files:read`.
pub async fn event_body(urls: &Urls, event: Event, may_read: bool) -> Result<String> {
    let Event { event_type, payload, user_id, created_at: timestamp } = event;
    let r#type = event_type.parse().ok().with_context(|| format!("the type {event_type} is not known"))?;
    let Payload { external_id, file_id, space_id, cause, blocked, file, job } =
        serde_json::from_str(&payload)?;
    Ok(match r#type {
        EventType::JobDone | EventType::JobFailed => {
            let job = crate::job(urls, job.context("it has no job")?).await?.for_reader(may_read);
            let data = JobData { job, external_id, file: file.filter(|_| may_read) };
            serde_json::to_string(&JobEvent { r#type, timestamp, data })?
        }
        EventType::FileDeleted | EventType::FileRestored | EventType::FileBlocked => {
            let (file_id, file) = (file_id.context("it has no file")?, file.filter(|_| may_read));
            let data = FileData { file_id, user_id, space_id, external_id, cause, blocked, file };
            serde_json::to_string(&FileEvent { r#type, timestamp, data })?
        }
        EventType::UserErased => {
            let data = ErasedUser { user_id, external_id: external_id.context("it has no external id")? };
            serde_json::to_string(&UserErasedEvent { r#type, timestamp, data })?
        }
    })
}
