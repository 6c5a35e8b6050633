//! Changes what a file is charged. Every transaction that does so locks the user's row before any other row, and that
//! one order is what prevents deadlocks.

use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::Subject,
    id::{FileId, UserId},
    plan::QuotaLimit,
};

use crate::{Result, schema::version, sql::query::Query};

/// Returns false if the user has been deleted.
///
/// `FOR UPDATE` would also wait for the share lock that each insert with a foreign key to this user takes, and could
/// deadlock against it.
pub(crate) async fn lock_user(tx: &Transaction<'_>, user: UserId) -> Result<bool> {
    let exists = sql!(
        "SELECT deleted_at IS NULL FROM users WHERE id = {user} AND {is_supported} FOR NO KEY UPDATE",
        user,
        is_supported = version::is_supported()
    );
    Ok(tx.optional_value(exists).await?.unwrap_or(false))
}

/// Locks the user, then the space. Returns false if either has been deleted.
pub(crate) async fn lock_subject(tx: &Transaction<'_>, subject: Subject) -> Result<bool> {
    let user_exists = lock_user(tx, subject.user).await?;
    let Some(space) = subject.space.filter(|_| user_exists) else { return Ok(user_exists) };
    tx.returns_rows(sql!(
        "SELECT FROM spaces WHERE id = {space} AND deleted_at IS NULL FOR NO KEY UPDATE",
        space
    ))
    .await
}

/// Sets the file's charge. If that would pass a storage limit, it changes nothing and returns the limit.
pub(crate) async fn set_charge(tx: &Transaction<'_>, file: FileId, bytes: i64) -> Result<Option<QuotaLimit>> {
    tx.value(sql!("SELECT set_charge({file}, {bytes}, p_enforce => true)", file, bytes)).await
}
