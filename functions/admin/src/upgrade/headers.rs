//! Gives the first release's objects the headers that new ones get: no file name on a public image, and no year in a
//! browser's cache for a private file. It is safe beside a running service.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use imgpress_aws::Bucket;
use imgpress_db::{Db, schema::old_headers};
use imgpress_model::object::ObjectKey;
use imgpress_ops::{Settings, crash_point};

use super::retry::{CONCURRENCY, patiently};

const BATCH: i64 = 1000;

pub async fn rewrite_all(db: &Db, settings: &Settings) -> Result<()> {
    let mut keys = old_headers::next(db, &ObjectKey(String::new()), BATCH).await?;
    if keys.is_empty() {
        return Ok(());
    }
    let bucket = &Bucket::new(settings)?;
    while let Some(last) = keys.last() {
        stream::iter(keys.clone())
            .map(Ok)
            .try_for_each_concurrent(CONCURRENCY, |key| patiently(move || rewrite(bucket, key.clone())))
            .await?;
        crash_point!("upgrade.after_headers");
        old_headers::forget(db, &keys).await?;
        tracing::info!(objects = keys.len(), "headers rewritten");
        keys = old_headers::next(db, last, BATCH).await?;
    }
    Ok(())
}

/// It fails if the running service replaces or deletes the object meanwhile, and is then repeated.
async fn rewrite(bucket: &Bucket, key: ObjectKey) -> Result<()> {
    let Some(seen) = bucket.head(&key).await? else { return Ok(()) };
    let mut headers = seen.headers.clone().with_visibility(key.visibility());
    // This is an original that the running release may yet replace, so it must stay uncached.
    if seen.headers.cache_control == "no-store" {
        headers.cache_control.clone_from(&seen.headers.cache_control);
    }
    if headers != seen.headers {
        bucket.copy(&key, &seen, &key, &headers, seen.made_by).await?;
    }
    // The copy is a new version. An earlier run may have made it, and died here.
    let histories = bucket.histories(&[key]).await?;
    Ok(bucket.remove_old_versions(&Vec::from_iter(&histories)).await?)
}
