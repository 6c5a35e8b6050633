use chrono::NaiveDate;
use imgpress_model::id::ProjectId;

use crate::{Db, Result, sql::query::Query};

pub const DAYS_SHOWN: i32 = 30;

record! {
    #[derive(Debug)]
    pub struct Backlog {
        /// This and `oldest_pending_seconds` are about the normal lane.
        pub pending: i64,
        pub processing: i64,
        pub oldest_pending_seconds: i64,
        pub pending_low: i64,
        pub oldest_pending_low_seconds: i64,
    }
}

record! {
    #[derive(Debug)]
    pub struct Day {
        pub day: NaiveDate,
        pub requests: i64,
        pub jobs_done: i64,
        pub jobs_failed: i64,
        pub bytes_in: i64,
        pub bytes_out: i64,
    }
}

/// One project's unfinished jobs, or everyone's.
pub async fn backlog(db: &Db, project: Option<ProjectId>) -> Result<Backlog> {
    db.one(sql!(
        "SELECT count(*) FILTER (WHERE lane = 'normal') AS pending,
                count(*) FILTER (WHERE lane = 'low') AS pending_low,
                count(*) FILTER (WHERE state = 'processing') AS processing,
                coalesce(max(age) FILTER (WHERE lane = 'normal'), 0) AS oldest_pending_seconds,
                coalesce(max(age) FILTER (WHERE lane = 'low'), 0) AS oldest_pending_low_seconds
         FROM jobs, LATERAL (SELECT CASE job_status(state) WHEN 'pending' THEN priority END AS lane,
                                    floor(date_part('epoch', now() - created_at))::bigint AS age) waiting
         WHERE (state = 'pending' OR due_at IS NOT NULL) AND ({project} IS NULL OR project_id = {project})",
        project,
    ))
    .await
}

pub async fn max_inflight(db: &Db, project: ProjectId) -> Result<Option<i32>> {
    db.value(sql!("SELECT max_inflight FROM projects WHERE id = {project}", project)).await
}

/// The recent UTC days that had any traffic, newest first.
pub async fn days(db: &Db, project: ProjectId) -> Result<Vec<Day>> {
    db.all(sql!(
        "WITH shown AS (SELECT ARRAY(SELECT (now() AT TIME ZONE 'UTC')::date - generate_series(0, {days} - 1)) AS days)
         SELECT day, sum(requests)::bigint AS requests, sum(jobs_done)::bigint AS jobs_done,
                sum(jobs_failed)::bigint AS jobs_failed, sum(bytes_in)::bigint AS bytes_in,
                sum(bytes_out)::bigint AS bytes_out
         FROM (SELECT project_id, day, requests, jobs_done, jobs_failed, bytes_in, bytes_out FROM usage
               UNION ALL SELECT project_id, day, requests, jobs_done, jobs_failed, bytes_in, bytes_out FROM daily_usage) u
         WHERE project_id = {project} AND day = ANY ((SELECT days FROM shown)::date[])
         GROUP BY day ORDER BY day DESC",
        project,
        days = DAYS_SHOWN,
    ))
    .await
}
