//! The transaction that accepts an upload. It stores the file's row, its charge, its job and its idempotency key, or none
//! of them.

use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::Subject,
    id::{FileId, JobId, UploadId},
    object::FileKeys,
    plan::{QuotaExceeded, QuotaLimit},
    upload::UploadRequest,
};
use imgpress_ops::crash_point;
use postgres_types::Json;
use uuid::Uuid;

use crate::{
    Db, Result,
    files::orphans,
    jobs::transitions,
    sql::query::Query,
    tenants::{plans, quota},
};

pub struct NewFile<'a> {
    pub owner: Subject,
    pub filename: &'a str,
    pub mime_type: &'a str,
    pub size: i64,
    pub request: &'a UploadRequest,
    pub idempotency: Option<&'a Idempotency>,
}

#[derive(Debug)]
pub struct Idempotency {
    /// The user or space that the key belongs to.
    pub subject: Uuid,
    pub key: String,
    /// A JSON object that describes the request. A retry agrees with each field that was stored for the first one.
    pub request: serde_json::Value,
    /// For a copy. The key is also recorded under the original's id, so that a retry finds it even if the original has been
    /// deleted, when its owner can no longer be looked up.
    pub copied_from: Option<FileId>,
}

/// The ids that an upload was given.
#[derive(Debug, Clone, Copy)]
pub struct UploadIds {
    pub file_id: FileId,
    pub job_id: Option<JobId>,
    pub upload_id: Option<UploadId>,
}

/// Whether an upload was accepted. Only `New` has changed anything in the database.
#[derive(Debug)]
pub enum Admission {
    New(UploadIds),
    Repeat(UploadIds),
    Refused(Refusal),
}

#[derive(Debug, Clone, Copy)]
pub enum Refusal {
    Quota(QuotaLimit, Option<QuotaExceeded>),
    OwnerGone,
    KeyReused,
    /// The request took so long that the reaper has begun to delete its object.
    ObjectReaped,
    TooManyRecords(QuotaLimit),
    TooManyUploads,
    /// `seconds` is how long it will be until there is room.
    TooManyStagedBytes {
        seconds: i32,
    },
    UploadClosed,
}

/// The answer for a request whose idempotency key has been used before, or None if it is new.
pub async fn earlier_request(db: &Db, idempotency: Option<&Idempotency>) -> Result<Option<Admission>> {
    earlier_request_in(db, idempotency).await
}

async fn earlier_request_in(db: &impl Query, idempotency: Option<&Idempotency>) -> Result<Option<Admission>> {
    record! {
        struct Earlier {
            is_retry: bool,
            file_id: FileId,
            job_id: Option<JobId>,
            upload_id: Option<UploadId>,
        }
    }
    let Some(idempotency) = idempotency else { return Ok(None) };
    let earlier = db
        .optional(sql!(
            "SELECT *, request <@ {request} AS is_retry FROM idempotency_keys WHERE subject_id = {subject} AND key = {key}",
            request = Json(&idempotency.request),
            subject = idempotency.subject,
            key = &idempotency.key,
        ))
        .await?;
    Ok(earlier.map(|Earlier { is_retry, file_id, job_id, upload_id }| {
        if is_retry {
            Admission::Repeat(UploadIds { file_id, job_id, upload_id })
        } else {
            Admission::Refused(Refusal::KeyReused)
        }
    }))
}

/// Accepts a file whose bytes have been written, to a key that the caller first gave to [`orphans::record_intents`].
/// `turns` is the job's estimated cost.
pub async fn accept(db: &Db, file: &NewFile<'_>, keys: &FileKeys, turns: i64) -> Result<Admission> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    let file_id = match insert_charged(&tx, file, Some(keys)).await? {
        Ok(file_id) => file_id,
        Err(admission) => return Ok(admission),
    };
    if !orphans::cancel_intents(&tx, vec![keys.upload().clone()]).await? {
        return Ok(Admission::Refused(Refusal::ObjectReaped));
    }
    let job_id = match &file.request.work {
        Some(work) => Some(transitions::enqueue(&tx, file_id, work, file.request.priority, turns).await?),
        None => None,
    };
    let ids = UploadIds { file_id, job_id, upload_id: None };
    record_idempotency_key(&tx, file.idempotency, ids).await?;
    crash_point!("upload.before_commit");
    tx.commit().await?;
    Ok(Admission::New(ids))
}

/// Locks the owner, then inserts and charges the file. On `Err`, the caller rolls back.
pub(crate) async fn insert_charged(
    tx: &Transaction<'_>,
    file: &NewFile<'_>,
    keys: Option<&FileKeys>,
) -> Result<Result<FileId, Admission>> {
    if !quota::lock_subject(tx, file.owner).await? {
        return Ok(Err(Admission::Refused(Refusal::OwnerGone)));
    }
    // Retries that arrive together wait in turn for that lock, so the later ones find the first one's key here.
    if let Some(earlier) = earlier_request_in(tx, file.idempotency).await? {
        return Ok(Err(earlier));
    }
    let (id, labels) = (FileId::generate(), &file.request.labels);
    tx.run(sql!(
        "INSERT INTO files (id, project_id, user_id, space_id, object_key, source_key, filename, mime_type, size,
                            visibility, folder, tags, classifier, metadata)
         VALUES ({id}, {project}, {user}, {space}, {key}, {source_key}, {filename}, {mime_type}, {size},
                 {visibility}, {folder}, {tags}, {classifier}, {metadata})",
        id,
        project = file.owner.project,
        user = file.owner.user,
        space = file.owner.space,
        key = keys.map(|keys| &keys.main),
        source_key = keys.and_then(|keys| keys.source.as_ref()),
        filename = file.filename,
        mime_type = file.mime_type,
        size = file.size,
        visibility = file.request.visibility.as_str(),
        folder = &labels.folder,
        tags = &labels.tags,
        classifier = &labels.classifier,
        metadata = Json(&labels.metadata),
    ))
    .await?;
    record! {
        struct Exceeded {
            storage: Option<QuotaLimit>,
            records: Option<QuotaLimit>,
        }
    }
    let Exceeded { storage, records } = tx
        .one(sql!(
            "SELECT set_charge({id}, {size}, p_enforce => true) AS storage, count_record({id}) AS records",
            id,
            size = file.size,
        ))
        .await?;
    let refusal = match (storage, records) {
        (Some(limit), _) => {
            Refusal::Quota(limit, plans::explain_refusal(tx, file.owner, limit, file.size).await?)
        }
        (None, Some(limit)) => Refusal::TooManyRecords(limit),
        (None, None) => return Ok(Ok(id)),
    };
    Ok(Err(Admission::Refused(refusal)))
}

pub(crate) async fn record_idempotency_key(
    tx: &Transaction<'_>,
    idempotency: Option<&Idempotency>,
    ids: UploadIds,
) -> Result<()> {
    let Some(Idempotency { subject, key, request, copied_from }) = idempotency else { return Ok(()) };
    // A copy's two rows are not always deleted together, so the one under `copied_from` may be left from an earlier use of
    // this key.
    tx.run(sql!(
        "INSERT INTO idempotency_keys (subject_id, key, request, file_id, job_id, upload_id)
         SELECT subject, {key}, {request}, {file}, {job}, {upload}
         FROM unnest(ARRAY[{subject}, {copied_from}]) subject WHERE subject IS NOT NULL
         ON CONFLICT DO NOTHING",
        subject,
        copied_from,
        key,
        request = Json(request),
        file = ids.file_id,
        job = ids.job_id,
        upload = ids.upload_id,
    ))
    .await
}
