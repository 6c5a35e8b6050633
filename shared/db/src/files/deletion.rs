//! Deletes a file: into the trash, or for good.

use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::Caller,
    file::{DeletionCause, FileState},
    id::{FileId, KeyId, ProjectId, UploadId, UserId},
    object::ObjectKey,
};
use imgpress_ops::crash_point;

use crate::{
    Db, Result,
    files::{
        self,
        changes::Refusal,
        hashes,
        objects::{self, Objects},
        orphans, staging,
    },
    jobs::transitions,
    journal::entries,
    sql::query::Query,
};

pub struct Deleted {
    pub has_event: bool,
    /// The objects of a file that was purged, which are queued for the reaper.
    pub orphans: Vec<ObjectKey>,
}

/// Refunds the file and moves it to the trash, or with `purge` removes it from any state. Only a moderator's purge removes
/// a blocked file.
pub async fn delete(db: &Db, caller: &Caller, id: FileId, purge: bool) -> Result<Result<Deleted, Refusal>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    let file = files::lock_unread(&tx, caller.owner_filter(), id).await?;
    let Some(file) = file.filter(|file| purge || file.state != FileState::Trashed) else {
        return Ok(Err(Refusal::NotFound));
    };
    if file.state == FileState::Blocked && !(purge && caller.is_moderator()) {
        return Ok(Err(Refusal::Blocked));
    }
    // So that it is announced as any other deletion is.
    if file.state == FileState::Blocked {
        hashes::unblock_locked(&tx, id).await?;
    }
    let has_event = trash_locked(&tx, id, DeletionCause::Request, caller.key_id()).await?;
    let orphans = if purge { purge_locked(&tx, file.user_id, &[id]).await? } else { Vec::new() };
    crash_point!("delete.before_commit");
    tx.commit().await?;
    Ok(Ok(Deleted { has_event, orphans }))
}

/// Does nothing unless the file is live. Returns whether there is an event to send. The caller has locked the user.
pub(crate) async fn trash_locked(
    tx: &Transaction<'_>,
    id: FileId,
    cause: DeletionCause,
    key: Option<KeyId>,
) -> Result<bool> {
    tx.value(sql!("SELECT trash_file({id}, {cause}, {key})", id, cause = cause.as_str(), key)).await
}

/// Every file ends here. It refunds the files, removes their jobs, closes their direct uploads, and queues all of their
/// objects and journal entries for deletion. The caller has locked the user.
pub(crate) async fn purge_locked(
    tx: &Transaction<'_>,
    user: UserId,
    ids: &[FileId],
) -> Result<Vec<ObjectKey>> {
    record! {
        struct FileUpload {
            id: UploadId,
            project_id: ProjectId,
        }
    }
    // The jobs are locked too, so that none is claimed or requeued while it is being removed.
    let jobs = sql!("(SELECT * FROM jobs WHERE file_id = ANY ({ids}) FOR UPDATE)", ids);
    let stored: Vec<Objects> = tx.all(objects::select(jobs, ids)).await?;
    transitions::remove(tx, ids).await?;
    let uploads: Vec<FileUpload> = tx
        .all(sql!(
            "UPDATE uploads SET state = 'closed' WHERE file_id = ANY ({ids}) RETURNING id, project_id",
            ids
        ))
        .await?;
    entries::bury(tx, user, ids).await?;
    tx.run(sql!("SELECT set_charge(id, 0, p_enforce => true) FROM files WHERE id = ANY ({ids})", ids))
        .await?;
    tx.run(sql!("DELETE FROM files WHERE id = ANY ({ids})", ids)).await?;

    orphans::queue_in(tx, Some(user), stored.iter().flat_map(Objects::settled).collect()).await?;
    for Objects { work, output_key, object_key, .. } in &stored {
        if let Some((work, output_key)) = work.as_ref().zip(output_key.as_ref()) {
            orphans::queue_outputs(tx, user, &work.0, output_key, object_key.as_ref()).await?;
        }
    }
    let mut keys = Vec::from_iter(stored.iter().flat_map(Objects::all));
    for upload in uploads {
        let key = ObjectKey::incoming(upload.project_id, upload.id);
        staging::queue_for_deletion(tx, upload.id, &key).await?;
        keys.push(key);
    }
    Ok(keys)
}
