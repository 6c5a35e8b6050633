//! How long each table that grows with traffic keeps its rows.

use imgpress_model::caller::Subject;

use crate::{
    Batch, Db, Result,
    sql::{query::Query, statement::Sql},
};

#[derive(Debug, Clone, Copy)]
pub struct Rule {
    table: &'static str,
    /// True of the rows that are old enough to be deleted.
    expired: &'static str,
    /// A statement that keeps a summary of the rows. It finds them in the table `deleted`.
    summary: &'static str,
}

const fn rule(table: &'static str, expired: &'static str) -> Rule {
    Rule { table, expired, summary: "SELECT" }
}

pub const RULES: [Rule; 7] = [
    Rule { summary: SUM_INTO_DAILY_USAGE, ..rule("usage", "day < (now() AT TIME ZONE 'UTC')::date") },
    rule("tokens", "expires_at < now()"),
    rule("login_failures", "failed_at < now() - interval '1 day'"),
    rule("idempotency_keys", "created_at < now() - interval '7 days'"),
    rule("uploads", "created_at < now() - interval '7 days' AND state <> 'open'"),
    rule("webhook_events", "created_at < now() - interval '7 days' AND status <> 'pending'"),
    rule("daily_usage", "day < current_date - 400"),
];

/// Turns past days' rows for each subject into one row for each project.
const SUM_INTO_DAILY_USAGE: &str = "
    INSERT INTO daily_usage AS d
    SELECT project_id, day, sum(requests), sum(jobs_done), sum(jobs_failed), sum(bytes_in), sum(bytes_out)
    FROM deleted GROUP BY project_id, day ORDER BY project_id, day
    ON CONFLICT (project_id, day) DO UPDATE SET
        requests = d.requests + excluded.requests, jobs_done = d.jobs_done + excluded.jobs_done,
        jobs_failed = d.jobs_failed + excluded.jobs_failed, bytes_in = d.bytes_in + excluded.bytes_in,
        bytes_out = d.bytes_out + excluded.bytes_out";

/// The tables have different kinds of key, so each row is named by its table and its `ctid`, as in `tokens (0,1)`.
pub async fn expired_rows(db: &Db, Rule { table, expired, .. }: Rule, batch: &Batch) -> Result<Vec<String>> {
    db.values(sql!(
        "SELECT '{table} ' || ctid::text FROM {table}
         WHERE {expired} AND '{table} ' || ctid::text <> ALL ({skipped}) LIMIT {limit}",
        table = Sql::fixed(table),
        expired = Sql::fixed(expired),
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

/// Deletes the rows. It checks the rule again, since Postgres may have given a `ctid` to another row meanwhile.
pub async fn purge(db: &Db, Rule { table, expired, summary }: Rule, rows: Vec<String>) -> Result<()> {
    db.run(sql!(
        "WITH deleted AS (
             DELETE FROM {table} WHERE ctid = ANY (ARRAY(
                 SELECT ctid FROM {table}
                 WHERE ctid = ANY (ARRAY(SELECT split_part(name, ' ', 2)::tid FROM unnest({rows}) name)) AND {expired}
                 FOR UPDATE SKIP LOCKED))
             RETURNING *)
         {summary}",
        table = Sql::fixed(table),
        expired = Sql::fixed(expired),
        summary = Sql::fixed(summary),
        rows,
    ))
    .await
}

/// Adds a deleted user's or space's counts to its project's now, so that no row names it.
pub(crate) async fn forget_usage(db: &impl Query, subject: Subject) -> Result<()> {
    // The days are listed so that the primary key, which starts with the day, can find the rows.
    db.run(sql!(
        "WITH deleted AS (
             DELETE FROM usage
             WHERE day = ANY (ARRAY(SELECT generate_series((SELECT min(day) FROM usage), current_date + 1, '1 day')::date))
               AND project_id = {project} AND counter = {counter}
             RETURNING *)
         {summary}",
        project = subject.project,
        counter = subject.id(),
        summary = Sql::fixed(SUM_INTO_DAILY_USAGE),
    ))
    .await
}
