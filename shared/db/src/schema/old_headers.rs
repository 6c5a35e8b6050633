//! The objects that migration 0011 found to have the first release's headers.

use imgpress_model::object::ObjectKey;

use crate::{Db, Result, sql::query::Query};

/// The first of those that come after `after`, in the order of their keys.
pub async fn next(db: &Db, after: &ObjectKey, limit: i64) -> Result<Vec<ObjectKey>> {
    db.values(sql!(
        "SELECT object_key FROM objects_with_old_headers WHERE object_key > {after} ORDER BY object_key LIMIT {limit}",
        after,
        limit,
    ))
    .await
}

pub async fn forget(db: &Db, keys: &[ObjectKey]) -> Result<()> {
    db.run(sql!("DELETE FROM objects_with_old_headers WHERE object_key = ANY ({keys})", keys)).await
}
