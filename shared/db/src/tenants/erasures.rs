//! Tells a project when the last byte of a user that it deleted has left the bucket.

use imgpress_model::id::{ProjectId, UserId};

use crate::{Batch, Db, Result, sql::query::Query};

/// The erased users of whom no object is still queued for deletion. An orphan whose user is not known could be anyone's
/// in its project, so it is waited for too.
pub async fn finished(db: &Db, batch: &Batch) -> Result<Vec<UserId>> {
    db.values(sql!(
        "SELECT user_id FROM erasures
         WHERE NOT EXISTS (SELECT FROM orphaned_objects WHERE user_id = erasures.user_id)
           AND project_id::text NOT IN (SELECT split_part(object_key, '/', 2) FROM orphaned_objects WHERE user_id IS NULL)
           AND user_id::text <> ALL ({skipped})
         LIMIT {limit}",
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

/// Forgets the user, and stores `user.erased` if the webhook has asked for it. Returns the project if it has.
///
/// The previous release needs every event to have a job's `id` and `state`, or it could neither list nor send any. It
/// does not send this one, because of its `version`.
pub async fn announce(db: &Db, user: UserId) -> Result<Option<ProjectId>> {
    db.optional_value(sql!(
        "WITH erased AS (DELETE FROM erasures WHERE user_id = {user} RETURNING *)
         INSERT INTO webhook_events (project_id, job)
         SELECT project_id, jsonb_build_object(
             'type', 'user.erased', 'user_id', user_id, 'external_id', external_id, 'erased_at', now(),
             'version', 2, 'id', {no_job}, 'state', 'done')
         FROM erased JOIN webhooks USING (project_id) WHERE 'user.erased' = ANY (events)
         RETURNING project_id",
        user,
        no_job = uuid::Uuid::nil(),
    ))
    .await
}
