//! Tells a project when the last byte of a user that it deleted has left the bucket.

use imgpress_model::{
    id::{ProjectId, UserId},
    webhook::EventType,
};

use crate::{Batch, Db, Result, sql::query::Query};

/// The erased users of whom no object is still queued for deletion, and no job still holds a slot. An orphan whose user is not known could be anyone's
/// in its project, so it is waited for too.
pub async fn finished(db: &Db, batch: &Batch) -> Result<Vec<UserId>> {
    db.values(sql!(
        "SELECT user_id FROM erasures
         WHERE NOT EXISTS (SELECT FROM orphans WHERE user_id = erasures.user_id)
           AND NOT EXISTS (SELECT FROM unsynced WHERE user_id = erasures.user_id)
           AND user_id NOT IN (SELECT user_id FROM jobs WHERE state = 'processing')
           AND project_id::text NOT IN (SELECT split_part(object_key, '/', 2) FROM orphans WHERE user_id IS NULL)
           AND user_id::text <> ALL ({skipped})
         LIMIT {limit}",
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

/// Forgets the user, with every event about the user, sent or not, and stores `user.erased` if the webhook has asked for it. Returns the project if it has.
pub async fn announce(db: &Db, user: UserId) -> Result<Option<ProjectId>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    if !tx.returns_rows(sql!("SELECT FROM erasures WHERE user_id = {user} FOR UPDATE", user)).await? {
        return Ok(None);
    }
    tx.run(sql!("DELETE FROM webhook_events WHERE user_id = {user}", user)).await?;
    let project = tx
        .optional_value(sql!(
            "WITH erased AS MATERIALIZED (SELECT project_id FROM erasures WHERE user_id = {user})
             SELECT project_id FROM erased WHERE record_event({event}, project_id, {user}, p_file => NULL)",
            user,
            event = EventType::UserErased.as_str(),
        ))
        .await?;
    tx.run(sql!("DELETE FROM erasures WHERE user_id = {user}", user)).await?;
    tx.commit().await?;
    Ok(project)
}
