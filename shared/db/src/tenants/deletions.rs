//! Removes what a deleted user or space owned, a batch in each transaction. A user's files are purged. A space's files pass
//! to its user and go to the trash, unless they are blocked.

use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::Subject,
    file::DeletionCause,
    id::{FileId, ProjectId, SpaceId, UserId},
    object::ObjectKey,
    page::{Cursor, PageRequest},
};
use imgpress_ops::crash_point;

use crate::{
    Batch, Db, Result,
    access::logins::{self, AccountName},
    files::{
        deletion,
        objects::{self, Objects},
    },
    sql::{paging, query::Query, statement::Sql},
    tenants::quota,
    upkeep::retention,
};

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

/// The condition on the subject's files, and the order of the index that serves it.
fn files_of(subject: Subject) -> (Sql<'static>, Sql<'static>) {
    match subject.space {
        Some(space) => (sql!("files.space_id = {space}", space), sql!("created_at, id")),
        None => (sql!("files.user_id = {user}", user = subject.user), sql!("state, created_at, id")),
    }
}

pub async fn next_files(db: &Db, subject: Subject, batch: &Batch) -> Result<Vec<FileId>> {
    let (is_owned, order) = files_of(subject);
    db.values(sql!(
        "SELECT id FROM files WHERE {is_owned} AND id::text <> ALL ({skipped}) ORDER BY {order} LIMIT {limit}",
        is_owned,
        order,
        skipped = &batch.skipped,
        limit = batch.limit,
    ))
    .await
}

/// The keys of the subject's next `limit` public files, newest first, with the cursor from which to go on.
pub async fn public_keys(
    db: &Db,
    subject: Subject,
    after: Option<Cursor>,
    limit: u32,
) -> Result<(Vec<ObjectKey>, Option<Cursor>)> {
    let columns = sql!("files.id, files.created_at, {objects}", objects = objects::columns());
    let is_public =
        sql!("{is_owned} AND files.state = 'live' AND visibility = 'public'", is_owned = files_of(subject).0);
    let from = sql!("files LEFT JOIN jobs ON jobs.file_id = files.id");
    let page =
        paging::page_of::<Objects>(db, columns, from, "files", is_public, PageRequest { limit, after })
            .await?;
    Ok((page.rows.iter().flat_map(|(_, objects)| objects.all()).collect(), page.next))
}

/// Returns whether there is an event to send.
pub async fn delete_files(db: &Db, subject: Subject, ids: Vec<FileId>) -> Result<bool> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    let mut has_event = false;
    if quota::lock_user(&tx, subject.user).await? {
        let reservations =
            sql!("SELECT id FROM files WHERE id = ANY ({ids}) AND object_key IS NULL", ids = &ids[..]);
        deletion::purge_locked(&tx, subject.user, &tx.values(reservations).await?).await?;
        // Another run of the reaper may have moved some, which may even have been restored since.
        let still_there =
            sql!("SELECT id FROM files WHERE id = ANY ({ids}) AND space_id IS NOT NULL", ids = &ids[..]);
        for id in tx.values(still_there).await? {
            has_event |= deletion::trash_locked(&tx, id, DeletionCause::Request, None).await?;
            leave_space(&tx, id).await?;
        }
    } else {
        deletion::purge_locked(&tx, subject.user, &ids).await?;
    }
    crash_point!("drain.before_commit");
    tx.commit().await?;
    Ok(has_event)
}

/// A blocked file stays charged to its user. It is marked as expired, so that lifting the block sends it to the trash.
async fn leave_space(tx: &Transaction<'_>, id: FileId) -> Result<()> {
    tx.run(sql!(
        "WITH space AS (
             UPDATE spaces SET storage_used = storage_used - f.charged_bytes, record_bytes = spaces.record_bytes - f.record_bytes
             FROM files f WHERE f.id = {id} AND spaces.id = f.space_id),
         job AS (UPDATE jobs SET space_id = NULL WHERE file_id = {id})
         UPDATE files SET space_id = NULL, expires_at = CASE state WHEN 'blocked' THEN least(expires_at, now()) ELSE expires_at END
         WHERE id = {id}",
        id,
    ))
    .await
}

/// Deletes the subject's own row, and those that name it. A foreign key refuses that while it still has a file or a space.
pub async fn delete_subject(db: &Db, subject: Subject) -> Result<()> {
    let (table, id) = (if subject.space.is_some() { sql!("spaces") } else { sql!("users") }, subject.id());
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, subject.user).await?;
    let names: Vec<AccountName> = match subject.space {
        // A space's uploads stay, since they still count against its user's allowance for direct uploads.
        Some(space) => {
            tx.run(sql!("DELETE FROM idempotency_keys WHERE subject_id = {id}", id)).await?;
            let login =
                tx.optional_value(sql!("SELECT login FROM spaces WHERE id = {id}", id)).await?.flatten();
            login.map(AccountName::SpaceLogin).into_iter().chain([AccountName::SpaceId(space)]).collect()
        }
        None => {
            tx.run(sql!("DELETE FROM idempotency_keys WHERE user_id = {id}", id)).await?;
            tx.run(sql!("DELETE FROM uploads WHERE user_id = {id}", id)).await?;
            let list = sql!(
                "INSERT INTO erasures SELECT id, project_id, external_id FROM users WHERE id = {id} RETURNING external_id",
                id
            );
            tx.values(list).await?.into_iter().map(AccountName::ExternalId).collect()
        }
    };
    logins::forget_failures(&tx, subject.project, &names).await?;
    retention::forget_usage(&tx, subject).await?;
    tx.run(sql!("DELETE FROM {table} WHERE id = {id}", table, id)).await?;
    Ok(tx.commit().await?)
}
