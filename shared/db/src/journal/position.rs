//! How far the journal has been compared with this database, and whether it was found to be ahead.

use imgpress_model::object::ObjectKey;

use crate::{Db, Result, schema::version, sql::query::Query};

record! {
    pub struct Position {
        pub checked_up_to: ObjectKey,
        /// Every entry before this was reserved, in whichever database, before the position was read.
        horizon: ObjectKey,
        pub is_behind: bool,
    }
}

pub async fn read(db: &Db) -> Result<Position> {
    db.one(sql!(
        "SELECT checked_up_to, journal_prefix(now() - interval '1 minute') AS horizon, is_behind
         FROM journal_position WHERE {is_supported}",
        is_supported = version::is_supported(),
    ))
    .await
}

/// Stops everything that could act on a row which is out of date, until [`caught_up`].
pub async fn fall_behind(db: &Db) -> Result<()> {
    db.run(sql!("UPDATE journal_position SET is_behind = true")).await
}

/// Fails for a database that waits for its repair.
pub async fn require_caught_up(db: &Db) -> Result<()> {
    db.run(sql!("SELECT require_caught_up()")).await
}

/// Records that every entry up to `last` is known. The position never passes the last entry that was seen, since a new
/// stack's journal is empty until the old one is copied in.
pub async fn advance(db: &Db, start: &Position, last: Option<&ObjectKey>, is_end: bool) -> Result<()> {
    db.run(sql!(
        "UPDATE journal_position
         SET checked_up_to = greatest(checked_up_to, {reached}),
             checked_table = CASE WHEN {is_end} THEN tableoid ELSE checked_table END
         WHERE NOT is_behind",
        reached = last.map(|last| last.min(&start.horizon)),
        is_end,
    ))
    .await
}

/// For a repair that has replayed every entry.
pub async fn caught_up(db: &Db) -> Result<()> {
    db.run(sql!("UPDATE journal_position SET is_behind = false, checked_table = tableoid")).await
}
