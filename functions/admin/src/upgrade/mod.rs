//! Brings what any earlier release stored, in Postgres and in the bucket, into this release's form. It can be killed
//! anywhere and run again.

mod headers;
mod incoming;
mod originals;
mod retry;

use anyhow::{Context, Result, ensure};
use imgpress_aws::Bucket;
use imgpress_db::{
    Db,
    schema::{
        migrations::{self, Extent},
        unmoved_originals, version,
    },
    tenants::projects,
};
use imgpress_model::object::PREFIXES;
use imgpress_ops::{Settings, crash_point};

/// Does the part of an upgrade during which the release that is running can go on serving. Returns the migrations that
/// it applied.
pub async fn prepare(db: &Db, settings: &Settings) -> Result<Vec<&'static str>> {
    if !version::has_schema(db).await? {
        return Ok(Vec::new());
    }
    if unmoved_originals::are_to_come(db).await? {
        check_bucket(settings)
            .await
            .context("this upgrade also changes objects, so it needs the service's bucket")?;
    }
    if settings.text("BUCKET").is_some() && version::check(db).await.is_err() {
        ensure!(
            Bucket::new(settings)?.keeps_versions().await?,
            "turn on the bucket's versioning, which the trash needs"
        );
    }
    let applied = migrations::run(db, Extent::Compatible).await?;
    headers::rewrite_all(db, settings).await?;
    Ok(applied)
}

/// Does the whole upgrade, and returns the migrations that it applied. From a migration that stops the running release
/// until the end, no program works on the database.
pub async fn run(db: &Db, settings: &Settings) -> Result<Vec<&'static str>> {
    let mut applied = prepare(db, settings).await?;
    applied.extend(migrations::run(db, Extent::All).await?);
    crash_point!("upgrade.after_migrations");
    originals::move_all(db, settings).await?;
    headers::rewrite_all(db, settings).await?;
    incoming::move_all(db, settings).await?;
    crash_point!("upgrade.before_installed");
    version::mark_installed(db).await?;
    // A restore comes this way too, and must be noticed before any function works on the database.
    if settings.text("BUCKET").is_some() && !projects::list(db).await?.is_empty() {
        imgpress_sync::is_caught_up(db, &Bucket::new(settings)?).await?;
    }
    Ok(applied)
}

/// An object that is copied into the bucket after the upgrade would be left in its old form.
async fn check_bucket(settings: &Settings) -> Result<()> {
    let (bucket, mut has_objects) = (Bucket::new(settings)?.without_short_term(), false);
    for prefix in PREFIXES {
        has_objects |= !bucket.list(prefix, None).await?.0.is_empty();
    }
    ensure!(
        has_objects,
        "the database has files and the bucket is empty. To restore a backup, deploy the release that made it, copy its \
         objects into the bucket, and then upgrade"
    );
    Ok(())
}
