//! Tells whether the database has been restored from a backup.
//!
//! A database lists each journal entry before it writes it. So an entry that it does not know was written by a later state
//! of itself, which has been lost.

use anyhow::Result;
use imgpress_aws::Bucket;
use imgpress_db::{
    Db,
    journal::{
        entries,
        position::{self, Position},
    },
};
use imgpress_model::object::{JOURNAL, ObjectKey};

/// Reads the entries since the last check. Once it has returned false, it does so until the database is repaired.
pub async fn is_caught_up(db: &Db, bucket: &Bucket) -> Result<bool> {
    knows_entries(db, bucket, |start| start.checked_up_to.clone()).await
}

/// Like [`is_caught_up`], but it reads the whole journal. That finds the entries that were copied in from another stack.
pub async fn knows_whole_journal(db: &Db, bucket: &Bucket) -> Result<bool> {
    knows_entries(db, bucket, |_| ObjectKey(JOURNAL.to_owned())).await
}

async fn knows_entries(db: &Db, bucket: &Bucket, after: fn(&Position) -> ObjectKey) -> Result<bool> {
    let start = position::read(db).await?;
    if start.is_behind {
        return Ok(false);
    }
    let mut after = Some(after(&start));
    while after.is_some() {
        let listed;
        (listed, after) = bucket.list(JOURNAL, after).await?;
        let keys = Vec::from_iter(listed.into_iter().map(|entry| entry.key));
        for key in entries::unknown(db, &keys).await? {
            // One that was swept after the listing is not known either.
            if bucket.head(&key).await?.is_some() {
                position::fall_behind(db).await?;
                return Ok(false);
            }
        }
        position::advance(db, &start, keys.last(), after.is_none()).await?;
    }
    Ok(true)
}
