//! Refuses a deploy that would move a stack off its data.
//!
//! CloudFormation replaces the database whenever `DatabaseSnapshot` or `DatabaseUrlSecret` changes, and a plain
//! `sam deploy` changes them back to whatever samconfig.toml says. It deletes the old database only once the whole
//! deploy has succeeded, so failing here keeps it.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, ensure};
use imgpress_aws::Bucket;
use imgpress_db::{Db, schema::version, tenants::projects};
use imgpress_model::object::{ObjectHeaders, ObjectKey, Visibility};
use imgpress_ops::Settings;
use serde::Deserialize;

const EMPTY: &str = "This deploy would put an empty database in place of the stack's data, so it is refused. \
    Give DatabaseSnapshot and DatabaseUrlSecret the values that the stack has now, in samconfig.toml too. \
    To move to another database, copy the data into it first.";

/// How long after leaving a database a return to it is taken for that deploy's rollback.
const LONGEST_DEPLOY: Duration = Duration::from_secs(2 * 3600);

/// The custom resource's properties.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Source {
    /// The RDS instance's address, or the name of the secret that holds a URL.
    database: String,
    /// What RDS made the instance from, or empty.
    snapshot: String,
}

impl Source {
    fn snapshot_prefix(&self) -> String {
        format!("former-databases/snapshot={}/", self.snapshot.to_lowercase())
    }

    /// An empty object under this prefix says that the stack left this database, at the Unix time that names it.
    /// The bucket holds that record, since it is the one store that a restore leaves alone.
    fn record_prefix(&self) -> String {
        format!("{}{}/", self.snapshot_prefix(), self.database)
    }
}

/// For an update of the stack, before its migrations. `settings` lead to the database of `new`.
pub async fn check(settings: &Settings, old: &Source, new: &Source) -> Result<()> {
    let db = Db::new(settings)?;
    if old.database == new.database {
        // The secret that holds the URL may have been edited.
        ensure!(version::has_schema(&db).await?, EMPTY);
        return Ok(());
    }

    let bucket = Bucket::new(settings)?;
    let (from_same_snapshot, _) = bucket.list(&new.snapshot_prefix(), None).await?;
    let left_at = from_same_snapshot
        .iter()
        .filter_map(|former| former.key.0.strip_prefix(&new.record_prefix())?.parse().ok())
        .max()
        .map(Duration::from_secs);
    let now = UNIX_EPOCH.elapsed()?;
    // A rollback arrives as one more update, back to the former database, and must pass even if that has no project.
    if left_at.is_some_and(|left_at| now < left_at + LONGEST_DEPLOY) {
        ensure!(version::has_schema(&db).await?, EMPTY);
        return Ok(());
    }
    record(&bucket, old, now).await?;

    ensure!(
        left_at.is_none(),
        "The stack has moved on from the database {}, so this deploy is taken for a mistake and refused. \
         Give DatabaseUrlSecret the value that the stack has now, in samconfig.toml too. To go back on purpose, \
         store that database's URL under another secret name.",
        new.database
    );
    ensure!(version::has_schema(&db).await? && !projects::list(&db).await?.is_empty(), EMPTY);
    ensure!(
        new.snapshot.is_empty() || from_same_snapshot.is_empty(),
        "The stack has been restored from the snapshot {} before, so this deploy is taken for a mistake and refused. \
         Give DatabaseSnapshot the value that the stack has now, in samconfig.toml too. To restore that snapshot \
         again, copy it under a new name.",
        new.snapshot
    );
    Ok(())
}

async fn record(bucket: &Bucket, former: &Source, now: Duration) -> Result<()> {
    let key = ObjectKey(format!("{}{}", former.record_prefix(), now.as_secs()));
    let headers = ObjectHeaders::new(Visibility::Private, "text/plain", "former-database");
    bucket.put(&key, Default::default(), headers, None).await?;
    Ok(())
}
