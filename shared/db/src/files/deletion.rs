//! Deletes files, in a transaction that also queues every object that they may have.

use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::OwnerFilter,
    id::{FileId, ProjectId, UploadId, UserId},
    job::{Unparsed, Work},
    object::ObjectKey,
};
use imgpress_ops::crash_point;
use postgres_types::Json;

use crate::{
    Db, Result,
    files::{orphans, owner, staging},
    jobs::transitions,
    sql::query::Query,
    tenants::quota,
};

/// Deletes and refunds the file. Returns the keys of its objects, which are already queued for the reaper to delete, or
/// None if there is no such file.
pub async fn delete(db: &Db, owners: OwnerFilter, id: FileId) -> Result<Option<Vec<ObjectKey>>> {
    let Some(user) = owner(db, owners, id).await? else { return Ok(None) };
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, user).await?;
    let keys = delete_locked(&tx, user, &[id]).await?;
    crash_point!("delete.before_commit");
    tx.commit().await?;
    Ok(Some(keys))
}

/// Every deletion of a file comes here. It refunds the files, removes their jobs, closes their direct uploads, and queues
/// all of their objects for deletion. The caller has locked the user.
pub(crate) async fn delete_locked(
    tx: &Transaction<'_>,
    user: UserId,
    ids: &[FileId],
) -> Result<Vec<ObjectKey>> {
    record! {
        struct Stored {
            object_key: Option<ObjectKey>,
            source_key: Option<ObjectKey>,
            work: Option<Json<Unparsed<Work>>>,
            is_done: Option<bool>,
            output_key: Option<ObjectKey>,
        }
    }
    record! {
        struct FileUpload {
            id: UploadId,
            project_id: ProjectId,
        }
    }
    // The jobs are locked too, so that none is claimed or requeued while it is being removed.
    let stored: Vec<Stored> = tx
        .all(sql!(
            "SELECT object_key, source_key, work, state = 'done' AS is_done, output_key
             FROM files LEFT JOIN (SELECT * FROM jobs WHERE file_id = ANY ({ids}) FOR UPDATE) jobs ON jobs.file_id = files.id
             WHERE files.id = ANY ({ids})",
            ids,
        ))
        .await?;
    transitions::remove(tx, ids).await?;
    let uploads: Vec<FileUpload> = tx
        .all(sql!(
            "UPDATE uploads SET state = 'closed' WHERE file_id = ANY ({ids}) RETURNING id, project_id",
            ids
        ))
        .await?;
    tx.run(sql!("SELECT set_charge(id, 0, p_enforce => true) FROM files WHERE id = ANY ({ids})", ids))
        .await?;
    tx.run(sql!("DELETE FROM files WHERE id = ANY ({ids})", ids)).await?;

    let (mut keys, mut unfinished) = (Vec::new(), Vec::new());
    for Stored { object_key, source_key, work, is_done, output_key } in stored {
        keys.extend(source_key);
        match (object_key, work, output_key) {
            (address, None, _) => keys.extend(address),
            (Some(address), Some(work), _) if is_done == Some(true) => {
                keys.extend(work.0.output_keys(&address))
            }
            (address, Some(work), Some(output_key)) => {
                unfinished
                    .extend(orphans::queue_outputs(tx, user, &work.0, &output_key, address.as_ref()).await?);
            }
            (_, Some(_), None) => {}
        }
    }
    orphans::queue_in(tx, Some(user), keys.clone()).await?;
    keys.append(&mut unfinished);
    for upload in uploads {
        let key = ObjectKey::incoming(upload.project_id, upload.id);
        staging::queue_for_deletion(tx, upload.id, &key).await?;
        keys.push(key);
    }
    Ok(keys)
}
