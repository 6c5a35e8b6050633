//! An attempt's outputs, from before they are written until they are the file's.
//!
//! Each attempt writes under a private key of its own, which the job's row holds as `output_key`. Whatever takes that key
//! off the row, short of making it the file's, queues its objects for deletion in the same transaction.

use imgpress_model::{
    job::JobResult,
    object::{ObjectKey, Visibility},
    plan::QuotaLimit,
};
use imgpress_ops::crash_point;

use crate::{
    Claim, Db, Result,
    files::orphans,
    jobs::transitions,
    sql::{ownership::owner_is_deleted, query::Query},
    tenants::quota,
};

/// Where an attempt's outputs go.
#[derive(Debug)]
pub struct Destination {
    pub output_key: ObjectKey,
    /// Where they are copied to, if the file is public. A private file takes `output_key` as its address.
    pub public_address: Option<ObjectKey>,
    /// They are served under this name, which may have changed since the upload.
    pub filename: String,
}

#[derive(Debug)]
pub enum WritePermission {
    Granted(Destination),
    OverQuota(QuotaLimit),
    /// The job has been taken from this worker, or its file has been deleted.
    Superseded,
}

/// Gives a worker a key to write under, and raises the charge to cover `result`. Each call gives a new key, because the
/// one from a call whose answer was lost may have been queued for deletion since.
///
/// The worker must have deleted the outputs of the attempt before it, which could otherwise still publish them.
pub async fn prepare_write(db: &Db, claim: &Claim, result: &JobResult) -> Result<WritePermission> {
    record! {
        struct File {
            object_key: ObjectKey,
            filename: String,
            charged_bytes: i64,
        }
    }
    let output_key = ObjectKey::fresh(Visibility::Private, claim.project_id);
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_user(&tx, claim.user_id).await?;
    let Some(file) = transitions::record_outputs(&tx, claim, &output_key).await? else {
        return Ok(WritePermission::Superseded);
    };
    if let Some(earlier) = &claim.output_key {
        orphans::queue_outputs(&tx, claim.user_id, &claim.work.0, earlier, None).await?;
    }
    let File { object_key, filename, charged_bytes } =
        tx.one(sql!("SELECT object_key, filename, charged_bytes FROM files WHERE id = {file}", file)).await?;
    if result.stored_bytes() > charged_bytes
        && let Some(limit) = quota::set_charge(&tx, file, result.stored_bytes()).await?
    {
        return Ok(WritePermission::OverQuota(limit));
    }
    crash_point!("compress.before_record_commit");
    tx.commit().await?;
    let public_address = (object_key.visibility() == Visibility::Public).then_some(object_key);
    Ok(WritePermission::Granted(Destination { output_key, public_address, filename }))
}

/// Whether the worker may copy its outputs to the public address. It asks once it has written them all. So if the file is
/// hidden or deleted after a yes, or the job fails or goes to another worker, deleting those outputs stops the copy.
pub async fn may_publish(db: &Db, claim: &Claim, destination: &Destination) -> Result<bool> {
    db.returns_rows(sql!(
        "SELECT FROM jobs WHERE {is_held} AND output_key = {output_key} AND NOT {owner_is_deleted}",
        is_held = transitions::is_held(claim),
        output_key = &destination.output_key,
        owner_is_deleted = owner_is_deleted("jobs"),
    ))
    .await
}

/// For a worker that has begun to write and will not complete the job. Queues what it may have written for deletion, and
/// returns those keys. An address that the file has, or may still be served at, is spared.
pub async fn abandon(db: &Db, claim: &Claim, destination: &Destination) -> Result<Vec<ObjectKey>> {
    let in_use: Option<ObjectKey> = db
        .optional_value(sql!(
            "SELECT object_key FROM jobs JOIN files ON files.id = file_id
             WHERE jobs.id = {job} AND (state = 'done' OR (state <> 'failed' AND NOT {owner_is_deleted}))",
            job = claim.id,
            owner_is_deleted = owner_is_deleted("jobs"),
        ))
        .await?;
    // The worker has completed the job after all, and only the answer was lost.
    if in_use.as_ref() == Some(&destination.output_key) {
        return Ok(Vec::new());
    }
    let address = destination.public_address.as_ref().filter(|address| Some(*address) != in_use.as_ref());
    orphans::queue_outputs(db, claim.user_id, &claim.work.0, &destination.output_key, address).await
}
