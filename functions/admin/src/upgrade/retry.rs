//! An upgrade makes a great many calls to S3, and the service may be down until it ends. So one slow or throttled call
//! must not stop it.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::time::{sleep, timeout};

/// How many objects are worked on at once.
pub const CONCURRENCY: usize = 64;
const PAUSES: [Duration; 4] =
    [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(3), Duration::from_secs(9)];
/// For all the tries together. It is less than the lease on a row of `unmoved_originals`.
const TIME_LIMIT: Duration = Duration::from_secs(110);

/// `step` must be safe to repeat.
pub async fn patiently<F: Future<Output = Result<()>>>(step: impl Fn() -> F) -> Result<()> {
    let tries = async {
        for pause in PAUSES {
            let Err(error) = step().await else { return Ok(()) };
            tracing::warn!(error = format!("{error:#}"), "a step of the upgrade is repeated");
            sleep(pause).await;
        }
        step().await
    };
    timeout(TIME_LIMIT, tries).await.ok().context("S3 is too slow")?
}
