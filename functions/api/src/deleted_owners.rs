//! What is done at once for a user or a space that has been deleted. The reaper does the rest.

use std::time::Duration;

use imgpress_db::tenants::deletions;
use imgpress_http::App;
use imgpress_model::caller::Subject;
use imgpress_ops::crash_point;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const FILES_PER_BATCH: u32 = 500;

/// Writes its tombstone, and ends the URLs of as many of its public files as there is time for, newest first.
pub async fn withdraw(app: &App, subject: Subject) {
    crash_point!("withdraw.after_commit");
    app.syncer().try_sync(subject.id()).await;
    let hide_all = async {
        let mut after = None;
        loop {
            let keys;
            (keys, after) = deletions::public_keys(&app.db, subject, after, FILES_PER_BATCH).await?;
            app.bucket.delete(keys).await?;
            if after.is_none() {
                return anyhow::Ok(());
            }
        }
    };
    if let Ok(Err(error)) = tokio::time::timeout(TIME_LIMIT, hide_all).await {
        tracing::warn!(error = format!("{error:#}"), "public files are left to the reaper");
    }
}
