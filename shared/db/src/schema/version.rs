//! Stops a program that cannot work with the database's schema, because that is too new or not yet upgraded.
//!
//! The check is part of each statement that authenticates, claims, sweeps or locks a user, so it costs no round trip, and
//! holds for a connection that was opened before a migration too.

use crate::{
    Db, Error, Result,
    schema::scripts::MIGRATIONS,
    sql::{query::Query, statement::Sql},
};

/// The number of the last migration that this program knows.
pub const VERSION: i32 = MIGRATIONS.len() as i32;

/// A condition that is true, or else fails its statement with [`Error::Schema`].
pub(crate) fn is_supported() -> Sql<'static> {
    sql!("(SELECT require_schema({version}))", version = VERSION)
}

pub async fn check(db: &Db) -> Result<()> {
    db.run(is_supported()).await
}

/// Whether any release has ever migrated this database.
pub async fn has_schema(db: &Db) -> Result<bool> {
    db.value(sql!("SELECT to_regclass('schema_migrations') IS NOT NULL")).await
}

/// Fails if a later release has migrated the database beyond this program's reach.
pub(crate) async fn check_minimum(db: &impl Query) -> Result<()> {
    let minimum: i32 = db.value(sql!("SELECT minimum FROM schema_version")).await?;
    if minimum > VERSION {
        return Err(Error::Schema(format!(
            "it needs a program that knows migration {minimum}. Upgrades only go forward, so deploy the newer release"
        )));
    }
    Ok(())
}

/// Lets programs of this version work. It is the last step of an upgrade.
pub async fn mark_installed(db: &Db) -> Result<()> {
    db.run(sql!(
        "UPDATE schema_version SET installed = {version} WHERE installed < {version}",
        version = VERSION
    ))
    .await
}
