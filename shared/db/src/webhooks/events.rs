//! The attempts to deliver webhook events. The SQL function `record_event` stores them.
//!
//! An event's type and payload are read here as text, so that one which cannot be understood fails by itself.

use std::time::Duration;

use chrono::{DateTime, Utc};
use imgpress_model::{
    id::{EventId, JobId, ProjectId, UserId},
    page::{Listing, PageRequest},
    webhook::DeliveryStatus,
};
use tokio_postgres::Row;

use crate::{
    Db, Result,
    schema::version,
    sql::{
        paging,
        query::{FromRow, Query},
        statement::Sql,
    },
    webhooks::{self, Webhook},
};

record! {
    /// Something that happened, as it was recorded then.
    pub struct Event {
        pub event_type: String,
        pub payload: String,
        pub user_id: UserId,
        pub created_at: DateTime<Utc>,
    }
}

record! {
    /// An event as the list of deliveries shows it.
    #[derive(Debug)]
    pub struct Delivery {
        pub id: EventId,
        pub event_type: String,
        pub job_id: Option<JobId>,
        pub user_id: UserId,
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
        "id, type AS event_type, job_id, user_id, status, attempts, response_status, error, created_at, last_attempt_at,
         due_at"
    )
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
        pub job_id: Option<JobId>,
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
        Ok(Self {
            attempt: Attempt::from_row(row)?,
            webhook: Webhook::from_row(row)?,
            event: Event::from_row(row)?,
        })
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
                 WHERE {is_supported} ORDER BY due.due_at LIMIT {limit}))
             RETURNING id AS event_id, project_id, job_id, attempts AS number, type AS event_type, payload::text, user_id,
                       created_at)
         SELECT leased.*, {webhook} FROM leased JOIN webhooks USING (project_id)",
        lease = lease.as_secs_f64(),
        per_project,
        limit,
        webhook = webhooks::columns(),
        is_supported = version::is_supported(),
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
