//! A migration that builds one index without blocking writes. Postgres cannot do that inside a transaction, so the build
//! may be interrupted half-way, and is written to go on from any state.

use std::time::Duration;

use imgpress_ops::crash_point;

use crate::{Db, Result, sql::query::Query};

const START: &str = "\nCREATE INDEX CONCURRENTLY IF NOT EXISTS ";
const POLL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(crate) struct IndexBuild {
    index: &'static str,
    sql: &'static str,
}

impl IndexBuild {
    /// None for an ordinary migration.
    pub fn of(sql: &'static str) -> Option<Self> {
        Some(Self { index: sql.split_once(START)?.1.split_whitespace().next()?, sql })
    }

    pub async fn finish(self, db: &Db) -> Result<()> {
        record! {
            struct Index {
                is_valid: bool,
                is_being_built: bool,
            }
        }
        loop {
            let found = db
                .optional(sql!(
                    "SELECT indisvalid AS is_valid, EXISTS (
                         SELECT FROM pg_stat_progress_create_index WHERE datname = current_database() AND relid = indrelid)
                         AS is_being_built
                     FROM pg_index WHERE indexrelid = to_regclass({index})",
                    index = self.index,
                ))
                .await?;
            match found {
                Some(Index { is_valid: true, .. }) => return Ok(()),
                // Postgres goes on with a build even after the run that started it has been killed.
                Some(Index { is_being_built: true, .. }) => tokio::time::sleep(POLL).await,
                // A build that failed leaves an index that is kept up to date but never used.
                Some(_) => execute(db, &format!("DROP INDEX CONCURRENTLY IF EXISTS {}", self.index)).await?,
                None => {
                    crash_point!("upgrade.before_index_build");
                    execute(db, self.sql).await?;
                }
            }
        }
    }
}

async fn execute(db: &Db, sql: &str) -> Result<()> {
    Ok(db.connection().await?.batch_execute(sql).await?)
}
