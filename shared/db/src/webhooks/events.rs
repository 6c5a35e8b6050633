//! Webhook events: the record that is stored when a job ends or a user has been erased, and the attempts to deliver it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use imgpress_model::{
    id::{EventId, FileId, JobId, ProjectId, SpaceId, UserId},
    job::{JobResult, JobStatus, Unparsed},
    object::ObjectKey,
    page::{Listing, PageRequest},
    webhook::{DeliveryStatus, EventType},
};
use postgres_types::Json;
use serde::Deserialize;
use tokio_postgres::Row;

use crate::{
    Db, Error, Result,
    jobs::Job,
    sql::{
        paging,
        query::{FromRow, Query},
        statement::Sql,
    },
    webhooks::{self, Webhook},
};

/// The stored record of a job's end, which later changes to the job, its file or the schema do not touch. The SQL
/// function `announce_job` writes it. It has the object's key and no URL, so that each attempt signs fresh ones.
///
/// A version may gain optional fields. Any other change needs a new version.
#[derive(Debug, Deserialize)]
pub struct JobEvent {
    /// Earlier releases stored the job's whole row, which has no version but has all of version 1's fields.
    #[serde(default, rename = "version")]
    _version: KnownVersion,
    id: JobId,
    file_id: FileId,
    user_id: UserId,
    space_id: Option<SpaceId>,
    state: JobStatus,
    attempts: i32,
    object_key: String,
    original_size: i64,
    result: Option<JobResult>,
    error: Option<String>,
    error_code: Option<String>,
    error_cause: Option<String>,
    created_at: DateTime<Utc>,
    started_at: Option<DateTime<Utc>>,
    finished_at: Option<DateTime<Utc>>,
    /// The trigger `describe_job_event` adds these two. An event that an earlier release stored has neither.
    pub external_id: Option<String>,
    pub file: Option<serde_json::Value>,
}

/// The stored record of `user.erased`, which `erasures::announce` writes.
#[derive(Debug, Deserialize)]
pub struct ErasureEvent {
    pub user_id: UserId,
    pub external_id: String,
    pub erased_at: DateTime<Utc>,
}

pub enum Event {
    JobEnded(EventType, Unparsed<JobEvent>),
    UserErased(Unparsed<ErasureEvent>),
}

/// Refuses a record in a later release's format, which this release might misread.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "u32")]
struct KnownVersion;

impl TryFrom<u32> for KnownVersion {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version == 1 { Ok(Self) } else { Err(format!("the event has the unknown version {version}")) }
    }
}

impl From<JobEvent> for Job {
    fn from(event: JobEvent) -> Self {
        Self {
            id: event.id,
            file_id: event.file_id,
            user_id: event.user_id,
            space_id: event.space_id,
            object_key: ObjectKey(event.object_key),
            original_size: event.original_size,
            status: event.state,
            attempts: event.attempts,
            result: event.result.map(Json),
            error: event.error,
            error_code: event.error_code,
            error_cause: event.error_cause,
            created_at: event.created_at,
            started_at: event.started_at,
            finished_at: event.finished_at,
        }
    }
}

record! {
    /// An event as the list of deliveries shows it.
    #[derive(Debug)]
    pub struct Delivery {
        pub id: EventId,
        pub event_type: EventType,
        /// Nil for an event that is about no job.
        pub job_id: JobId,
        pub user_id: Option<UserId>,
        pub status: DeliveryStatus,
        pub attempts: i32,
        pub response_status: Option<i32>,
        pub error: Option<String>,
        pub created_at: DateTime<Utc>,
        pub last_attempt_at: Option<DateTime<Utc>>,
        pub due_at: Option<DateTime<Utc>>,
    }
}

fn delivery_columns() -> Sql<'static> {
    sql!(
        "webhook_events.*, (job ->> 'id')::uuid AS job_id, (job ->> 'user_id')::uuid AS user_id, {event_type}",
        event_type = event_type(),
    )
}

/// Only a record that is not about a job states its type.
fn event_type() -> Sql<'static> {
    sql!("coalesce(job ->> 'type', 'job.' || (job ->> 'state')) AS event_type")
}

pub async fn list(db: &Db, project: ProjectId, page: PageRequest) -> Result<Listing<Delivery>> {
    paging::page(db, delivery_columns(), "webhook_events", sql!("project_id = {project}", project), page)
        .await
}

/// Makes an event due now, whatever became of it before. One that had used up its attempts gets one more.
pub async fn send_again(db: &Db, project: ProjectId, id: EventId) -> Result<Option<Delivery>> {
    db.optional(sql!(
        "UPDATE webhook_events SET status = 'pending', due_at = now(), sending = false
         WHERE project_id = {project} AND id = {id} RETURNING {columns}",
        project,
        id,
        columns = delivery_columns(),
    ))
    .await
}

record! {
    #[derive(Debug, Clone, Copy)]
    pub struct Attempt {
        pub event_id: EventId,
        pub project_id: ProjectId,
        pub job_id: JobId,
        /// Counted from 1. A sender that outlives its lease has an old number, so its answer is not recorded.
        pub number: i32,
    }
}

/// An event that a sender has leased.
pub struct Outgoing {
    pub attempt: Attempt,
    pub webhook: Webhook,
    pub event: Event,
}

impl FromRow for Outgoing {
    fn from_row(row: &Row) -> Result<Self> {
        let event = match row.try_get("event_type").map_err(Error::decoding)? {
            EventType::UserErased => Event::UserErased(row.get::<_, Json<_>>("event").0),
            ended => Event::JobEnded(ended, row.get::<_, Json<_>>("event").0),
        };
        Ok(Self { attempt: Attempt::from_row(row)?, webhook: Webhook::from_row(row)?, event })
    }
}

/// Leases up to `limit` events that are due. Each project has about `per_project` in flight at most, so that a slow
/// receiver holds up no other project's events.
pub async fn lease_due(db: &Db, per_project: i64, limit: i64, lease: Duration) -> Result<Vec<Outgoing>> {
    db.all(sql!(
        "WITH leased AS (
             UPDATE webhook_events
             SET sending = true, attempts = attempts + 1, last_attempt_at = now(),
                 due_at = now() + make_interval(secs => {lease})
             WHERE id = ANY (ARRAY(
                 SELECT due.id FROM webhooks, LATERAL (
                     SELECT id, due_at FROM webhook_events
                     WHERE project_id = webhooks.project_id AND status = 'pending' AND due_at <= now() ORDER BY due_at
                     LIMIT greatest(0, {per_project} - (
                         SELECT count(*) FROM webhook_events
                         WHERE project_id = webhooks.project_id AND sending AND due_at > now()))
                     FOR UPDATE SKIP LOCKED) due
                 ORDER BY due.due_at LIMIT {limit}))
             RETURNING id AS event_id, project_id, (job ->> 'id')::uuid AS job_id, attempts AS number, job AS event,
                       {event_type})
         SELECT leased.*, {webhook} FROM leased JOIN webhooks USING (project_id)",
        lease = lease.as_secs_f64(),
        per_project,
        limit,
        webhook = webhooks::columns(),
        event_type = event_type(),
    ))
    .await
}

/// How an attempt went.
pub struct Answer {
    pub status: DeliveryStatus,
    /// For an event that stays pending.
    pub retry_in: Option<Duration>,
    pub response_status: Option<i32>,
    pub error: Option<String>,
}

pub async fn record_answer(db: &Db, attempt: Attempt, answer: &Answer) -> Result<()> {
    db.run(sql!(
        "UPDATE webhook_events
         SET sending = false, status = {status}, due_at = now() + make_interval(secs => {retry_in}),
             response_status = {response_status}, error = {error}
         WHERE id = {event} AND attempts = {number} AND sending",
        event = attempt.event_id,
        number = attempt.number,
        status = answer.status.as_str(),
        retry_in = answer.retry_in.map(|wait| wait.as_secs_f64()),
        response_status = answer.response_status,
        error = &answer.error,
    ))
    .await
}

pub async fn any_due_within(db: &Db, time: Duration) -> Result<bool> {
    db.returns_rows(sql!(
        "SELECT FROM webhooks WHERE EXISTS (
             SELECT FROM webhook_events
             WHERE project_id = webhooks.project_id AND status = 'pending' AND NOT sending
               AND due_at <= now() + make_interval(secs => {time}))
         LIMIT 1",
        time = time.as_secs_f64(),
    ))
    .await
}
