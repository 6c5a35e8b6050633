//! Removes what a deleted user or space owned. Its files go through the same code as a single deleted file, a batch
//! in each transaction, so that each is refunded and its objects are queued for deletion.

use imgpress_model::{
    caller::Subject,
    id::{FileId, ProjectId, SpaceId, UserId},
};
use imgpress_ops::crash_point;

use crate::{Batch, Db, Result, files::deletion, sql::query::Query, tenants::quota};

/// The deleted users and spaces whose rows still exist. A user is listed only once its spaces have gone, since they refer
/// to its row.
pub async fn unfinished(db: &Db, batch: &Batch) -> Result<Vec<Subject>> {
    record! {
        struct Deleted {
            project_id: ProjectId,
            user_id: UserId,
            space_id: Option<SpaceId>,
        }
    }
    let deleted: Vec<Deleted> = db
        .all(sql!(
            "(SELECT project_id, user_id, id AS space_id FROM spaces WHERE deleted_at IS NOT NULL
              AND id::text <> ALL ({skipped}) ORDER BY deleted_at LIMIT {limit})
             UNION ALL
             (SELECT project_id, id, NULL FROM users u WHERE deleted_at IS NOT NULL AND id::text <> ALL ({skipped})
              AND NOT EXISTS (SELECT FROM spaces WHERE user_id = u.id AND id::text <> ALL ({skipped}))
              ORDER BY deleted_at LIMIT {limit})",
            skipped = &batch.skipped,
            limit = batch.limit,
        ))
        .await?;
    Ok(deleted
        .into_iter()
        .map(|row| Subject { project: row.project_id, user: row.user_id, space: row.space_id })
        .collect())
}

/// The subject's oldest files.
pub async fn next_files(db: &Db, subject: Subject, batch: &Batch) -> Result<Vec<FileId>> {
    db.values(sql!(
        "SELECT id FROM files WHERE {owner_column} = {owner} AND id::text <> ALL ({skipped})
         ORDER BY created_at, id LIMIT {limit}",
        owner_column = if subject.space.is_some() { sql!("space_id") } else { sql!("user_id") },
        owner = subject.id(),
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

pub async fn delete_files(db: &Db, subject: Subject, ids: Vec<FileId>) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, subject.user).await?;
    deletion::delete_locked(&tx, subject.user, &ids).await?;
    crash_point!("drain.before_commit");
    Ok(tx.commit().await?)
}

/// Deletes the subject's own row. A foreign key refuses that while it still has a file or a space.
pub async fn delete_subject(db: &Db, subject: Subject) -> Result<()> {
    let (table, id) = (if subject.space.is_some() { sql!("spaces") } else { sql!("users") }, subject.id());
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, subject.user).await?;
    tx.run(sql!("DELETE FROM idempotency_keys WHERE subject_id = {id}", id)).await?;
    // A space's uploads stay, since they still count against its user's allowance for direct uploads.
    if subject.space.is_none() {
        tx.run(sql!("DELETE FROM uploads WHERE user_id = {id} AND state <> 'completed'", id)).await?;
        tx.run(sql!(
            "INSERT INTO erasures SELECT id, project_id, external_id FROM users WHERE id = {id}",
            id
        ))
        .await?;
    }
    tx.run(sql!("DELETE FROM {table} WHERE id = {id}", table, id)).await?;
    Ok(tx.commit().await?)
}
