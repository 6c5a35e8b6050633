use std::time::Duration;

use axum::{Json, extract::State};
use imgpress_db::jobs;
use imgpress_http::{
    App, Problem, Result,
    extract::{Id, Paging, Query, UrlLife},
    guard::{Access, FilesRead, KeyOrToken},
};
use imgpress_model::{id::JobId, job::JobStatus, page::Page};
use imgpress_views::{self as views, Job};
use tokio::time::{Instant, sleep_until};

const MAX_WAIT_SECONDS: u32 = 20;

/// Get a job
#[utoipa::path(
    get, path = "/project/jobs/{job_id}", tag = "jobs",
    params(("wait" = Option<u32>, Query, description = "Holds the request for up to this many seconds, and at most 20, until the job ends."), UrlLife),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 200, body = Job, description = "The job.")),
)]
pub async fn get_job(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    Id(id): Id<JobId>,
    mut query: Query,
) -> Result<Json<Job>> {
    let wait = Duration::from_secs(query.take_capped("wait", 0, MAX_WAIT_SECONDS)?.unwrap_or(0).into());
    let urls = query.urls(&app.urls)?;
    query.finish()?;
    tracing::Span::current().record("job_id", tracing::field::display(id));
    let started = Instant::now();
    // Polls, holding no connection in between. LISTEN would need a session, which poolers do not give.
    loop {
        let job = jobs::find(&app.db, access.owners, id).await?.ok_or_else(|| Problem::not_found("job"))?;
        if job.status.has_ended() || started.elapsed() >= wait {
            return Ok(Json(views::job(&urls, job).await?));
        }
        let pause = (started.elapsed() / 8).clamp(Duration::from_millis(25), Duration::from_millis(500));
        sleep_until((Instant::now() + pause).min(started + wait)).await;
    }
}

/// List jobs
///
/// Those of the token's subject, or of the API key's project.
#[utoipa::path(
    get, path = "/project/jobs", tag = "jobs", params(("status" = inline(Option<JobStatus>), Query), UrlLife, Paging),
    security(("api_key" = ["files:read"]), ("token" = ["files:read"])),
    responses((status = 200, body = Page<Job>, description = "Newest first.")),
)]
pub async fn list_jobs(
    State(app): State<App>,
    access: Access<FilesRead, KeyOrToken>,
    mut query: Query,
) -> Result<Json<Page<Job>>> {
    let urls = query.urls(&app.urls)?;
    let page = jobs::list(&app.db, access.owners, query.take("status")?, query.page()?).await?;
    Ok(Json(page.try_map(|job| views::job(&urls, job)).await?))
}
