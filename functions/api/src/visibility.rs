//! Hides or publishes a file, by copying its objects to new keys. `imgpress_db::moves` says why a crash loses nothing.

use futures_util::future::try_join_all;
use imgpress_aws::StorageError;
use imgpress_db::files::{
    self, File, FileChanges,
    moves::{self, Move},
    orphans,
};
use imgpress_http::{App, Code, Problem, Result, guard};
use imgpress_model::{
    caller::Caller,
    id::FileId,
    job::JobStatus,
    object::{ObjectHeaders, ObjectKey, SOURCE, Visibility, download_name},
    output::Format,
    scope::Scope,
};
use imgpress_ops::crash_point;

/// How often the file is read again, if another request changes it meanwhile.
const TRIES: usize = 4;

/// Applies `changes` together with the move. Returns false, and changes nothing, if the file has that visibility already.
pub async fn change(
    app: &App,
    caller: &Caller,
    id: FileId,
    to: Visibility,
    changes: &FileChanges,
) -> Result<bool> {
    if to == Visibility::Public {
        guard::require(caller, Scope::FilesRead, "Making a file public")?;
    }
    for _ in 0..TRIES {
        let file = files::find(&app.db, caller.owner_filter(), id)
            .await?
            .ok_or_else(|| Problem::not_found("file"))?;
        if file.object_key.visibility() == to {
            return Ok(false);
        }
        check_job(&file, to)?;
        if try_move(app, &file, to, changes).await? {
            return Ok(true);
        }
    }
    Err(conflict("The file's bytes kept changing or are missing. Try again."))
}

fn check_job(file: &File, to: Visibility) -> Result<()> {
    match file.status {
        Some(JobStatus::Failed) if to == Visibility::Public => Err(conflict(
            "The file's job failed, so it is still the original, with any GPS position. Copy it to try again.",
        )),
        Some(JobStatus::Failed) if file.job_is_active => Err(conflict(
            "The file's job has only just failed, and is still being checked. Try again in a few minutes.",
        )),
        _ if file.job_is_active => {
            Err(conflict("The file's job has not ended. Wait for it, and then try again."))
        }
        _ => Ok(()),
    }
}

/// Returns false if the file has changed since it was read.
async fn try_move(app: &App, file: &File, to: Visibility, changes: &FileChanges) -> Result<bool> {
    let key = ObjectKey::fresh(to, file.owner().project);
    if !orphans::record_intents(&app.db, file.user_id, file.keys_under(&key)).await? {
        return Ok(false);
    }
    crash_point!("move.after_intent");
    let filename = changes.filename.as_ref().unwrap_or(&file.filename);
    let copies = objects(file, &key, filename).into_iter().map(|object| copy(app, file, object));
    let outcome = if try_join_all(copies).await?.contains(&false) {
        Move::Superseded
    } else {
        moves::commit(&app.db, file, &key, changes.clone()).await?
    };
    crash_point!("move.after_commit");
    let (unused_keys, moved) = match outcome {
        Move::Done(old_keys) => (old_keys, Ok(true)),
        Move::Superseded => (file.keys_under(&key), Ok(false)),
        Move::TooManyRecords(limit) => (file.keys_under(&key), Err(Problem::too_many_records(limit))),
    };
    app.bucket.try_delete(unused_keys).await;
    moved
}

struct Object {
    from: ObjectKey,
    to: ObjectKey,
    headers: ObjectHeaders,
}

/// Each object gets the headers that it would have had if it had been stored under `key` from the start.
fn objects(file: &File, key: &ObjectKey, filename: &str) -> Vec<Object> {
    let old_key = &file.object_key;
    let Some(result) = file.result() else {
        let headers = ObjectHeaders::for_upload(key, &file.mime_type, filename, file.status.is_some());
        return vec![Object { from: old_key.clone(), to: key.clone(), headers }];
    };
    let object = |from, to, mime_type: &str, name: &str| Object {
        headers: ObjectHeaders::immutable(&to, mime_type, name),
        from,
        to,
    };
    let output =
        |from, to, format: Format| object(from, to, format.mime_type(), &download_name(filename, format));
    let variants =
        result.variants.iter().map(|(name, it)| output(old_key.variant(name), key.variant(name), it.format));
    let source = result
        .source
        .iter()
        .map(|it| object(old_key.variant(SOURCE), key.variant(SOURCE), &it.mime_type, filename));
    variants.chain(source).chain([output(old_key.clone(), key.clone(), result.main.format)]).collect()
}

/// Returns false if the object has changed or gone.
async fn copy(app: &App, file: &File, Object { from, to, headers }: Object) -> Result<bool> {
    let Some(seen) = app.bucket.head(&from).await? else { return Ok(false) };
    // Only a done job's main object keeps its mark, which is what lets it be rendered.
    let mark = file.job_id.filter(|job| seen.replaced_by == Some(*job));
    if mark.is_some() && file.status != Some(JobStatus::Done) {
        // A late worker has replaced the original of a failed job, and is about to complete that job under this key.
        return Ok(false);
    }
    let copied =
        StorageError::none_if_changed(app.bucket.copy_marked(&from, &seen, &to, headers, mark).await)?;
    crash_point!("move.after_copy");
    Ok(copied.is_some())
}

fn conflict(detail: &str) -> Problem {
    Code::Conflict.because(detail).at("visibility")
}
