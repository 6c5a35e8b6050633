//! A moderator blocks a file, and lifts the block.

use imgpress_model::{
    caller::Caller,
    file::{DeletionCause, FileState},
    id::FileId,
};
use imgpress_ops::crash_point;

use crate::{
    Db, Result,
    files::{self, deletion, hashes},
    sql::query::Query,
};

/// Blocks a file in any state, even in the trash. One that is blocked already gets the new reason. Returns whether there
/// is an event to send, or None if there is no such file.
pub async fn block(db: &Db, moderator: &Caller, id: FileId, reason: &str) -> Result<Option<bool>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    let Some(file) = files::lock(&tx, moderator.owner_filter(), id).await? else { return Ok(None) };
    let key = moderator.key_id();
    let has_event = tx.value(sql!("SELECT block_file({id}, {reason}, {key})", id, reason, key)).await?;
    if file.state == FileState::Blocked {
        tx.run(sql!(
            "UPDATE files SET blocked = blocked || jsonb_build_object('reason', {reason}, 'key_id', {key}) WHERE id = {id}",
            id,
            reason,
            key,
        ))
        .await?;
    }
    hashes::block_likenesses(&tx, id).await?;
    crash_point!("block.before_commit");
    tx.commit().await?;
    Ok(Some(has_event))
}

/// The file goes back to where it was, or to the trash if it has expired meanwhile. Returns as [`block`] does.
pub async fn lift(db: &Db, moderator: &Caller, id: FileId) -> Result<Option<bool>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    let Some(file) = files::lock(&tx, moderator.owner_filter(), id).await? else { return Ok(None) };
    if file.state != FileState::Blocked {
        return Ok(Some(false));
    }
    hashes::unblock_locked(&tx, id).await?;
    let has_event =
        tx.returns_rows(sql!("SELECT FROM files WHERE id = {id} AND expires_at <= now()", id)).await?
            && deletion::trash_locked(&tx, id, DeletionCause::Expiry, None).await?;
    crash_point!("block.before_lift_commit");
    tx.commit().await?;
    Ok(Some(has_event))
}
