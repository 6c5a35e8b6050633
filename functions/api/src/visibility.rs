//! Hides or publishes a file, by copying its objects to new keys. `imgpress_db::files::moves` says why a crash loses nothing.

use futures_util::future::try_join_all;
use imgpress_aws::StorageError;
use imgpress_db::files::{
    self, File,
    changes::FileChanges,
    moves::{self, Copies, Move},
    orphans,
};
use imgpress_http::{App, Code, Problem, Result, guard};
use imgpress_model::{
    caller::Caller,
    file::FileState,
    id::{FileId, JobId},
    job::JobStatus,
    object::{FileKeys, ObjectHeaders, ObjectKey, Visibility},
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
        } else if file.state == FileState::Blocked {
            return Err(Problem::blocked(caller));
        }
        if to == Visibility::Public {
            check_is_finished(&file)?;
        }
        if try_move(app, caller, &file, to, changes).await? {
            return Ok(true);
        }
    }
    Err(conflict("The file's bytes kept changing or are missing. Try again."))
}

fn check_is_finished(file: &File) -> Result<()> {
    match file.status {
        None | Some(JobStatus::Done) => Ok(()),
        Some(JobStatus::Failed) => {
            Err(conflict("The file's job failed, so it has no picture to publish. Copy it to try again."))
        }
        Some(_) => Err(conflict("The file's job has not ended. Wait for it, and then try again.")),
    }
}

/// Returns false if the file has changed since it was read.
async fn try_move(
    app: &App,
    caller: &Caller,
    file: &File,
    to: Visibility,
    changes: &FileChanges,
) -> Result<bool> {
    let filename = changes.filename.as_ref().unwrap_or(&file.filename);
    let (keys, objects) = plan(file, to, filename);
    let (old_keys, new_keys): (Vec<_>, Vec<_>) =
        objects.iter().map(|it| (it.from.clone(), it.to.clone())).unzip();
    if !objects.is_empty() && !orphans::record_intents(&app.db, file.user_id, new_keys.clone()).await? {
        return Ok(false);
    }
    crash_point!("move.after_intent");
    let outcome = if try_join_all(objects.iter().map(|object| copy(app, object))).await?.contains(&false) {
        Move::Superseded
    } else {
        moves::commit(&app.db, file, &keys, Copies { from: old_keys, to: new_keys.clone() }, changes.clone())
            .await?
    };
    crash_point!("move.after_commit");
    let unmoved = match outcome {
        Move::Done(old_keys) => {
            app.syncer().try_sync(file.id.0).await;
            app.bucket.try_delete(old_keys).await;
            return Ok(true);
        }
        Move::Superseded => Ok(false),
        Move::Refused(refusal) => Err(Problem::refused(caller, refusal)),
    };
    app.discard(file.user_id, new_keys).await;
    unmoved
}

struct Object {
    from: ObjectKey,
    to: ObjectKey,
    headers: ObjectHeaders,
    made_by: Option<JobId>,
}

/// The file's new keys, and the objects to copy there. Each gets the headers that it would have had from the start.
fn plan(file: &File, to: Visibility, filename: &str) -> (FileKeys, Vec<Object>) {
    let project = file.owner().project;
    let mut keys = FileKeys { main: ObjectKey::fresh(to, project), source: file.source_key.clone() };
    let as_uploaded = |from: &ObjectKey, to: &ObjectKey, mime_type| Object {
        from: from.clone(),
        to: to.clone(),
        headers: ObjectHeaders::new(to.visibility(), mime_type, filename),
        made_by: None,
    };
    let mut objects = Vec::new();
    if let Some(result) = file.result() {
        for ((from, output), key) in
            result.outputs(&file.object_key).into_iter().zip(result.output_keys(&keys.main))
        {
            objects.push(Object {
                from,
                to: key,
                headers: ObjectHeaders::for_output(to, output.format, filename),
                made_by: file.job_id,
            });
        }
        if let Some((kept, from)) = result.source.as_ref().zip(file.source_key.as_ref()) {
            objects.push(as_uploaded(
                from,
                keys.source.insert(ObjectKey::fresh_source(project)),
                &kept.mime_type,
            ));
        }
    } else if file.job_id.is_none() {
        objects.push(as_uploaded(&file.object_key, &keys.main, &file.mime_type));
    }
    (keys, objects)
}

/// Returns false if the object has changed or gone.
async fn copy(app: &App, Object { from, to, headers, made_by }: &Object) -> Result<bool> {
    let Some(seen) = app.bucket.head(from).await? else { return Ok(false) };
    let copied = StorageError::none_if_changed(app.bucket.copy(from, &seen, to, headers, *made_by).await)?;
    crash_point!("move.after_copy");
    Ok(copied.is_some())
}

fn conflict(detail: &str) -> Problem {
    Code::Conflict.because(detail).at("visibility")
}
