//! Applies the migrations, and then the SQL functions. Migrations only go forward.

use std::time::Duration;

use deadpool_postgres::{Object, Transaction};

use crate::{
    Db, Error, Result,
    schema::{
        index_build::IndexBuild,
        public_roles,
        scripts::{FUNCTIONS, MIGRATIONS},
        version,
    },
    sql::query::Query,
};

/// A migration that has this statement stops the programs that do not know it.
const RAISES_MINIMUM: &str = "UPDATE schema_version SET minimum";
const TRIES: u32 = 10;
/// The advisory lock that lets one migration run at a time. The number is "imgpress" in ASCII.
pub(crate) const LOCK: i64 = 0x696D_6770_7265_7373;

/// A dump leaves out a role's settings, so a database that has been moved needs this again.
pub(crate) const ROLE_SETTINGS: &str = "DO $$ BEGIN
    IF current_setting('idle_in_transaction_session_timeout') = '0' THEN
        EXECUTE format('ALTER ROLE CURRENT_USER IN DATABASE %I SET idle_in_transaction_session_timeout = %L',
                       current_database(), '30s');
    END IF;
END $$";

/// How many of the missing migrations to apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// Those before the first that would stop the release which is running.
    Compatible,
    /// All of them, and the functions.
    All,
}

/// Applies missing migrations in order, and returns their names. Concurrent runs wait for each other, and a run that
/// was interrupted goes on from the last migration that it finished.
pub async fn run(db: &Db, extent: Extent) -> Result<Vec<&'static str>> {
    let mut applied = Vec::new();
    // The service may be running. Waiting too long for one of its locks, or a deadlock with it or with another run,
    // rolls a step back. A database that is down gives the same error, so the ping tells the two apart.
    for _ in 1..TRIES {
        match apply_missing(db, extent, &mut applied).await {
            Err(Error::Unavailable(cause)) if db.ping().await.is_ok() => {
                tracing::warn!(cause, "a migration was rolled back");
                tokio::time::sleep(Duration::from_millis(fastrand::u64(..1000))).await;
            }
            outcome => return outcome.map(|()| applied),
        }
    }
    apply_missing(db, extent, &mut applied).await.map(|()| applied)
}

/// Begins a transaction once no other that changes the schema or a role is running.
pub(crate) async fn begin_exclusive(connection: &mut Object) -> Result<Transaction<'_>> {
    let tx = connection.transaction().await?;
    tx.run(sql!("SELECT FROM pg_advisory_xact_lock({lock})", lock = LOCK)).await?;
    Ok(tx)
}

/// What is left after a transaction of migrations.
enum Next {
    Migrations,
    IndexBuild(&'static str, IndexBuild),
    Nothing,
}

async fn apply_missing(db: &Db, extent: Extent, applied: &mut Vec<&'static str>) -> Result<()> {
    loop {
        match apply_next(db, extent, applied).await? {
            Next::Migrations => {}
            Next::IndexBuild(name, build) => match build.finish(db).await {
                Ok(()) => applied.extend(record(db, name).await?.then_some(name)),
                // An index is built outside a transaction, and so without `LOCK`. Meanwhile another run may have built
                // it, and then applied a later migration that renames the table.
                Err(_) if is_recorded(db, name).await? => {}
                Err(error) => return Err(error),
            },
            Next::Nothing => return Ok(()),
        }
    }
}

/// Applies one migration, so that its locks are held no longer than it needs them. A new database gets all those up to
/// the first index build, so that a clash with a table that is already there leaves nothing behind.
async fn apply_next(db: &Db, extent: Extent, applied: &mut Vec<&'static str>) -> Result<Next> {
    let mut connection = db.connection().await?;
    let tx = begin_exclusive(&mut connection).await?;
    tx.batch_execute(
        "CREATE TABLE IF NOT EXISTS schema_migrations (
             name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())",
    )
    .await?;
    let earlier: Vec<String> = tx.values(sql!("SELECT name FROM schema_migrations")).await?;
    // The functions of a later release stay as they are. If it only added to the schema, they suit this one too.
    let is_newer = earlier.len() > MIGRATIONS.len();
    if is_newer {
        version::check_minimum(&tx).await?;
    }
    let missing = (MIGRATIONS.iter())
        .filter(|(name, _)| !earlier.iter().any(|it| it == name))
        .take_while(|(_, sql)| extent == Extent::All || !sql.contains(RAISES_MINIMUM));
    let (mut now, mut next) = (Vec::new(), Next::Nothing);
    for (name, sql) in missing {
        if let Some(build) = IndexBuild::of(sql) {
            next = Next::IndexBuild(name, build);
            break;
        }
        if !earlier.is_empty() && !now.is_empty() {
            next = Next::Migrations;
            break;
        }
        // Every request for a table queues behind a statement that is waiting to alter it.
        tx.batch_execute("SET LOCAL lock_timeout = '3s'").await?;
        tx.batch_execute(sql).await?;
        record(&tx, name).await?;
        now.push(*name);
    }
    if extent == Extent::All && matches!(next, Next::Nothing) && !is_newer {
        for (_, sql) in FUNCTIONS {
            tx.batch_execute(sql).await?;
        }
        tx.batch_execute(include_str!("owner_functions.sql")).await?;
    }
    public_roles::revoke(&tx).await?;
    tx.batch_execute(ROLE_SETTINGS).await?;
    tx.commit().await?;
    applied.append(&mut now);
    Ok(next)
}

async fn is_recorded(db: &Db, name: &str) -> Result<bool> {
    db.returns_rows(sql!("SELECT FROM schema_migrations WHERE name = {name}", name)).await
}

/// False if another run has recorded it first.
async fn record(db: &impl Query, name: &str) -> Result<bool> {
    db.returns_rows(sql!(
        "INSERT INTO schema_migrations VALUES ({name}) ON CONFLICT DO NOTHING RETURNING name",
        name
    ))
    .await
}
