//! The bytes that direct uploads can leave under `incoming/` without being charged for them.
//!
//! A presigned PUT cannot be revoked, so it still stores its bytes after its upload was completed or given up. Such an
//! upload counts against an allowance until its key has been deleted for the last time.

use deadpool_postgres::Transaction;
use imgpress_model::{caller::Subject, id::UploadId, object::ObjectKey};

use crate::{
    Result,
    sql::{query::Query, statement::Sql},
};

/// The allowance is this multiple of the storage limit, and at least [`MIN_ALLOWANCE_BYTES`].
pub const TIMES_THE_STORAGE_LIMIT: i32 = 5;
pub const MIN_ALLOWANCE_BYTES: i64 = 50_000_000;
/// What an upload counts as at least. Even an empty one leaves a row, and a key to delete three times.
const MIN_UPLOAD_BYTES: i64 = 10_000;

/// How long a presigned PUT works. It also stops working when the role session that signed it ends, so a longer life
/// could not be promised.
pub(crate) fn url_life() -> Sql<'static> {
    sql!("interval '1 hour'")
}

/// S3 checks a URL when a PUT begins, so one that began just in time may end this much later.
pub(crate) fn longest_put() -> Sql<'static> {
    sql!("interval '1 hour'")
}

/// None if the owner's uploads, the one just inserted included, are within the user's allowance and the space's.
/// Otherwise, the seconds until they would be. The caller has locked the user.
pub(crate) async fn seconds_until_room(tx: &Transaction<'_>, owner: Subject) -> Result<Option<i32>> {
    tx.value(sql!(
        "WITH allowances AS (
             SELECT space, greatest(storage_limit::numeric * {multiple}, {min_allowance}) AS bytes
             FROM (SELECT NULL::uuid AS space, p.storage_limit FROM users u
                   JOIN plans p ON p.project_id = u.project_id AND p.name = u.plan WHERE u.id = {user}
                   UNION ALL SELECT id, storage_limit FROM spaces WHERE id = {space}) limits
             WHERE storage_limit IS NOT NULL),
         counted AS (
             SELECT greatest(size, {min_upload}) AS size, space_id, now() + {url_life} + {longest_put} AS until FROM uploads
             WHERE user_id = {user} AND state = 'open'
             UNION ALL
             SELECT greatest(size, {min_upload}), space_id, url_expires_at + {longest_put} FROM uploads
             WHERE user_id = {user} AND state <> 'open' AND url_expires_at > now() - {longest_put})
         SELECT ceil(extract(epoch FROM max((
                    SELECT max(until) FROM (SELECT until, sum(size) OVER (ORDER BY until DESC) AS still_counted
                                            FROM counted WHERE space IS NULL OR space_id = space) by_end
                    WHERE still_counted > bytes)) - now()))::integer
         FROM allowances
         WHERE (SELECT sum(size) FROM counted WHERE space IS NULL OR space_id = space) > bytes",
        user = owner.user,
        space = owner.space,
        multiple = TIMES_THE_STORAGE_LIMIT,
        min_allowance = MIN_ALLOWANCE_BYTES,
        min_upload = MIN_UPLOAD_BYTES,
        url_life = url_life(),
        longest_put = longest_put(),
    ))
    .await
}

/// For an upload that has just ended: its key is deleted now, when its URL expires, and after the last possible PUT.
pub(crate) async fn queue_for_deletion(
    tx: &Transaction<'_>,
    upload: UploadId,
    key: &ObjectKey,
) -> Result<()> {
    tx.run(sql!(
        "INSERT INTO orphans AS o (object_key, user_id, due_at, url_expires_at, late_until)
         SELECT {key}, user_id, now(), url_expires_at, url_expires_at + {longest_put}
         FROM uploads WHERE id = {upload}
         ON CONFLICT (object_key) DO UPDATE
         SET due_at = now(), tries = least(o.tries, 1), user_id = excluded.user_id, url_expires_at = excluded.url_expires_at,
             late_until = greatest(excluded.late_until, clock_timestamp())",
        upload,
        key,
        longest_put = longest_put(),
    ))
    .await
}
