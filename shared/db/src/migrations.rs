//! The schema, built into the binary. Migrations only go forward, and each must suit the release before it too.

use deadpool_postgres::{Object, Transaction};

use crate::{Db, Error, Result, query::Query};

macro_rules! migrations {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../../migrations/", $name, ".sql")))),+]
    };
}

const MIGRATIONS: &[(&str, &str)] = migrations![
    "0001_tenants",
    "0002_files",
    "0003_jobs",
    "0004_error_causes",
    "0005_isolation",
    "0006_job_states"
];
const TRIES: u32 = 5;
/// The advisory lock that lets one migration run at a time. The number is "imgpress" in ASCII.
pub(crate) const LOCK: i64 = 0x696D_6770_7265_7373;

/// A dump leaves out a role's settings, so a database that has been moved needs this again.
pub(crate) const ROLE_SETTINGS: &str = "DO $$ BEGIN
    IF current_setting('idle_in_transaction_session_timeout') = '0' THEN
        EXECUTE format('ALTER ROLE CURRENT_USER IN DATABASE %I SET idle_in_transaction_session_timeout = %L',
                       current_database(), '30s');
    END IF;
END $$";

/// Applies the missing migrations in one transaction, and returns their names. Concurrent runs wait for each other.
pub async fn run(db: &Db) -> Result<Vec<&'static str>> {
    let mut connection = db.connection().await?;
    // The previous release is still serving, and Postgres may end a deadlock with it by rolling this back.
    for _ in 1..TRIES {
        match apply_missing(&mut connection).await {
            Err(Error::Unavailable(cause)) => tracing::warn!(cause, "the migrations were rolled back"),
            outcome => return outcome,
        }
    }
    apply_missing(&mut connection).await
}

/// Begins a transaction once no other that changes the schema or a role is running.
pub(crate) async fn begin_exclusive(connection: &mut Object) -> Result<Transaction<'_>> {
    let tx = connection.transaction().await?;
    tx.run(sql!("SELECT FROM pg_advisory_xact_lock({lock})", lock = LOCK)).await?;
    Ok(tx)
}

async fn apply_missing(connection: &mut Object) -> Result<Vec<&'static str>> {
    let tx = begin_exclusive(connection).await?;
    tx.batch_execute(
        "CREATE TABLE IF NOT EXISTS schema_migrations (
             name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())",
    )
    .await?;
    let mut applied = Vec::new();
    for (name, sql) in MIGRATIONS {
        let record =
            sql!("INSERT INTO schema_migrations VALUES ({name}) ON CONFLICT DO NOTHING RETURNING name", name);
        if tx.returns_rows(record).await? {
            tx.batch_execute(sql).await?;
            applied.push(*name);
        }
    }
    tx.batch_execute(ROLE_SETTINGS).await?;
    tx.commit().await?;
    Ok(applied)
}

/// Whether any release has ever migrated this database.
pub async fn has_schema(db: &Db) -> Result<bool> {
    db.value(sql!("SELECT to_regclass('schema_migrations') IS NOT NULL")).await
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_is_built_in_and_in_order() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../migrations")).unwrap();
        let mut files: Vec<_> =
            folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        files.sort();
        assert_eq!(
            files,
            super::MIGRATIONS.iter().map(|(name, _)| format!("{name}.sql")).collect::<Vec<_>>()
        );
    }
}
