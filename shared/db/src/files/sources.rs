//! Gives a finished picture a kept source after the fact, as an import of an export does.

use imgpress_model::{caller::OwnerFilter, file::FileState, job::KeptSource, object::ObjectKey};
use imgpress_ops::crash_point;
use postgres_types::Json;

use crate::{
    Db, Result,
    files::{self, File, changes::Refusal, deletion, orphans},
    sql::query::Query,
    tenants::quota,
};

/// The caller has copied the object of `plain` to `key`, which it first gave to [`orphans::record_intents`]. That file is
/// purged, and its charge passes to `picture`. Returns its keys, or None if either file has changed since it was read.
pub async fn attach(
    db: &Db,
    owners: OwnerFilter,
    picture: &File,
    plain: &File,
    key: &ObjectKey,
) -> Result<Result<Option<Vec<ObjectKey>>, Refusal>> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    for seen in [picture, plain] {
        let now = files::lock(&tx, owners, seen.id).await?;
        if !now.is_some_and(|now| now.state == FileState::Live && now.keys() == seen.keys()) {
            return Ok(Ok(None));
        }
    }
    if !orphans::cancel_intents(&tx, vec![key.clone()]).await? {
        return Ok(Ok(None));
    }
    let old_keys = deletion::purge_locked(&tx, plain.user_id, &[plain.id]).await?;
    if let Some(limit) = quota::set_charge(&tx, picture.id, picture.charged_bytes + plain.size).await? {
        return Ok(Err(Refusal::Quota(limit, None)));
    }
    tx.run(sql!(
        "WITH job AS (UPDATE jobs SET result = result || jsonb_build_object('source', {source}) WHERE file_id = {id})
         UPDATE files SET source_key = {key} WHERE id = {id}",
        id = picture.id,
        key,
        source = Json(KeptSource { mime_type: plain.mime_type.clone(), size: plain.size.cast_unsigned() }),
    ))
    .await?;
    crash_point!("attach.before_commit");
    tx.commit().await?;
    Ok(Ok(Some(old_keys)))
}
