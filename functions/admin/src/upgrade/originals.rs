//! Moves the original of each job that an earlier release left not done, from the file's address to its source key.

use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::join_all;
use imgpress_aws::Bucket;
use imgpress_db::{
    Db,
    schema::unmoved_originals::{self, Unmoved},
};
use imgpress_model::{
    job::JobResult,
    object::{ObjectHeaders, ObjectKey, SOURCE, Visibility},
};
use imgpress_ops::{Settings, crash_point};

use super::retry::{CONCURRENCY, patiently};

const POLL: Duration = Duration::from_millis(250);

pub async fn move_all(db: &Db, settings: &Settings) -> Result<()> {
    let count = unmoved_originals::count(db).await?;
    if count == 0 {
        return Ok(());
    }
    tracing::info!(count, "moving originals, each once no old worker can be writing to it");
    let bucket = &Bucket::new(settings)?;
    loop {
        let jobs = unmoved_originals::lease(db, CONCURRENCY as i64).await?;
        if jobs.is_empty() {
            if unmoved_originals::count(db).await? == 0 {
                return Ok(());
            }
            tokio::time::sleep(POLL).await;
        }
        let outcomes = join_all(jobs.iter().map(|job| patiently(move || settle(db, bucket, job)))).await;
        for (job, outcome) in jobs.iter().zip(outcomes) {
            outcome.with_context(|| format!("the object {} could not be moved", job.object_key))?;
        }
    }
}

async fn settle(db: &Db, bucket: &Bucket, job: &Unmoved) -> Result<()> {
    let found = bucket.head(&job.object_key).await?;
    if let (Some(object), Some(recorded)) = (&found, &job.recorded_result)
        && object.made_by == Some(job.job_id)
    {
        return complete(db, bucket, job, recorded.0.clone()).await;
    }
    // An earlier run may have made the copy, which is then never overwritten.
    let mut is_moved = bucket.head(&job.source_key).await?.is_some();
    if let Some(original) = found.filter(|_| !is_moved) {
        let headers = ObjectHeaders::new(Visibility::Private, &job.mime_type, &job.filename);
        bucket.copy(&job.object_key, &original, &job.source_key, &headers, None).await?;
        is_moved = true;
    }
    crash_point!("upgrade.after_copy");
    let mut leftovers = job.work.0.output_keys(&job.object_key);
    // If the original has been lost, a source that was about to be kept is its last copy.
    leftovers.extend(is_moved.then(|| old_source_key(job)));
    // These cannot be left to the reaper, since a public file's result is about to be written to the same keys.
    bucket.destroy_all(leftovers).await?;
    crash_point!("upgrade.after_delete");
    Ok(unmoved_originals::finish(db, job).await?)
}

/// The recorded result is cut down to the objects that exist, with their real sizes, since another attempt may have written
/// some of them, and the old reaper may have deleted some.
async fn complete(db: &Db, bucket: &Bucket, job: &Unmoved, mut result: JobResult) -> Result<()> {
    let source_key = old_source_key(job);
    let mut keys = result.output_keys(&job.object_key);
    keys.push(source_key.clone());
    let being_swept = unmoved_originals::being_swept(db, &keys).await?;
    keys.retain(|key| !being_swept.contains(key));
    let sizes = bucket.sizes(keys).await?;

    result.main.size = *sizes.get(&job.object_key).context("it has just been deleted")?;
    result.variants.retain(|name, output| {
        sizes.get(&job.object_key.variant(name)).map(|size| output.size = *size).is_some()
    });
    result.source = result.source.filter(|_| sizes.contains_key(&source_key));
    crash_point!("upgrade.before_complete");
    Ok(unmoved_originals::complete(db, job, &result, result.source.as_ref().map(|_| &source_key)).await?)
}

/// Where the earlier releases copied a kept source, just before they replaced the original.
fn old_source_key(job: &Unmoved) -> ObjectKey {
    ObjectKey(job.object_key.0.replacen("public/", "private/", 1)).variant(SOURCE)
}
