//! A project's webhook: the URL that receives its events, and the secret that signs them.

pub mod events;

use std::time::Duration;

use chrono::{DateTime, Utc};
use imgpress_model::{id::ProjectId, secret, webhook::EventType};

use crate::{
    Db, Result,
    sql::{query::Query, statement::Sql},
};

record! {
    pub struct Webhook {
        pub url: String,
        pub includes_urls: bool,
        /// They stay text, so that a type which a later release has added is passed on.
        pub events: Vec<String>,
        pub secret: Vec<u8>,
        /// For a while after a rotation, events are signed with this secret as well.
        pub previous_secret: Option<Vec<u8>>,
        pub previous_secret_until: Option<DateTime<Utc>>,
    }
}

/// The columns of a [`Webhook`], from the table `webhooks`.
pub(crate) fn columns() -> Sql<'static> {
    sql!(
        "url, includes_urls, events, secret,
         CASE WHEN previous_secret_until > now() THEN previous_secret END AS previous_secret,
         CASE WHEN previous_secret_until > now() THEN previous_secret_until END AS previous_secret_until"
    )
}

/// Sets the URL and the events. An existing secret is kept.
pub async fn put(
    db: &Db,
    project: ProjectId,
    url: &str,
    includes_urls: bool,
    events: &[EventType],
) -> Result<Webhook> {
    db.one(sql!(
        "INSERT INTO webhooks (project_id, url, secret, includes_urls, events)
         VALUES ({project}, {url}, {secret}, {includes_urls}, {events})
         ON CONFLICT (project_id) DO UPDATE SET url = {url}, includes_urls = {includes_urls}, events = {events}
         RETURNING {columns}",
        project,
        url,
        secret = secret::random_bytes().to_vec(),
        includes_urls,
        events = events.iter().map(|event| event.as_str()).collect::<Vec<_>>(),
        columns = columns(),
    ))
    .await
}

pub async fn find(db: &Db, project: ProjectId) -> Result<Option<Webhook>> {
    db.optional(sql!(
        "SELECT {columns} FROM webhooks WHERE project_id = {project}",
        columns = columns(),
        project
    ))
    .await
}

pub async fn rotate_secret(db: &Db, project: ProjectId, overlap: Duration) -> Result<Option<Webhook>> {
    db.optional(sql!(
        "UPDATE webhooks
         SET secret = {secret}, previous_secret = secret, previous_secret_until = now() + make_interval(secs => {overlap})
         WHERE project_id = {project} RETURNING {columns}",
        project,
        secret = secret::random_bytes().to_vec(),
        overlap = overlap.as_secs_f64(),
        columns = columns(),
    ))
    .await
}

/// Events that are still waiting are marked failed. They can be sent again once the project has a new webhook.
pub async fn delete(db: &Db, project: ProjectId) -> Result<()> {
    db.run(sql!(
        "WITH deleted AS (DELETE FROM webhooks WHERE project_id = {project})
         UPDATE webhook_events SET status = 'failed', due_at = NULL, sending = false, error = 'The webhook was deleted.'
         WHERE project_id = {project} AND status = 'pending'",
        project,
    ))
    .await
}
