//! Empties `incoming/` in the main bucket, where earlier releases had direct uploads land. The bytes of an upload that is still
//! open move to the short-term bucket.

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use imgpress_aws::{Bucket, Original};
use imgpress_db::{Db, files::uploads, schema::version};
use imgpress_model::object::{INCOMING, ObjectKey};
use imgpress_ops::{Settings, crash_point};

use super::retry::{CONCURRENCY, patiently};

pub async fn move_all(db: &Db, settings: &Settings) -> Result<()> {
    if version::check(db).await.is_ok() || !uploads::any_exist(db).await? {
        return Ok(());
    }
    let bucket = &Bucket::new(settings)?;
    let (former, mut after) = (&bucket.without_short_term(), None);
    loop {
        let histories;
        (histories, after) = former.list_histories(INCOMING, after).await?;
        let keys = Vec::from_iter(histories.into_iter().map(|history| history.key));
        stream::iter(uploads::still_awaited(db, &keys).await?)
            .map(Ok)
            .try_for_each_concurrent(CONCURRENCY, |key| patiently(move || copy(former, bucket, key.clone())))
            .await?;
        crash_point!("upgrade.after_incoming_copy");
        former.destroy_all(keys).await?;
        if after.is_none() {
            return Ok(());
        }
    }
}

async fn copy(former: &Bucket, bucket: &Bucket, key: ObjectKey) -> Result<()> {
    let Some(seen) = former.head(&key).await? else { return Ok(()) };
    let original = Original { bucket: former, key: &key, version: None, seen: &seen };
    Ok(bucket.copy_from(original, &key, &seen.headers, None).await?)
}
