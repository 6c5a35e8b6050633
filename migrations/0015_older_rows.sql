-- Rows that earlier releases stored take the form of new ones.

UPDATE schema_version SET minimum = 15;

-- The files from before 0005 count against the allowance for records.
WITH counted AS (
    UPDATE files
    SET record_bytes = 1000 + octet_length(concat(filename, folder, classifier, tags, metadata)) + 300 * cardinality(tags)
    WHERE record_bytes = 0
    RETURNING user_id, space_id, record_bytes),
of_users AS (
    UPDATE users SET record_bytes = record_bytes + bytes
    FROM (SELECT user_id, sum(record_bytes) AS bytes FROM counted GROUP BY user_id) sums WHERE id = sums.user_id)
UPDATE spaces SET record_bytes = record_bytes + bytes
FROM (SELECT space_id, sum(record_bytes) AS bytes FROM counted GROUP BY space_id) sums WHERE id = sums.space_id;

-- A URL from before 0005 may have been signed a moment ago, for an hour.
UPDATE uploads SET url_expires_at = least(expires_at, date_trunc('second', now()) + interval '1 hour')
WHERE url_expires_at IS NULL;
ALTER TABLE uploads ALTER url_expires_at SET NOT NULL;

-- A direct upload's key waits longest of all orphans, and without an owner it would hold up every erasure in its project.
UPDATE orphans SET user_id = uploads.user_id
FROM uploads WHERE orphans.user_id IS NULL AND object_key = 'incoming/' || project_id || '/' || uploads.id;

-- Before 0005, nothing recorded which key set a webhook. It loses its URLs if that could have been one without files:read.
UPDATE webhooks SET includes_urls = false
WHERE EXISTS (
    SELECT FROM api_keys
    WHERE project_id = webhooks.project_id AND 'project:admin' = ANY (scopes) AND 'files:read' <> ALL (scopes)
      AND created_at <= (SELECT applied_at FROM schema_migrations WHERE name = '0005_isolation'));
ALTER TABLE webhooks ALTER includes_urls DROP DEFAULT;

-- A hash cannot be made anew in another form, so an upload's key keeps what can still be told of its request. A copy's
-- hash is in the present form already. The key of a deleted file keeps its hash too, so that no other request matches it.
ALTER TABLE idempotency_keys ADD COLUMN request jsonb;
COMMENT ON COLUMN idempotency_keys.request IS 'What is known of the first request. A retry agrees with all of it.';
CREATE TEMPORARY TABLE copies (file_id uuid PRIMARY KEY) ON COMMIT DROP;
INSERT INTO copies SELECT file_id FROM idempotency_keys GROUP BY file_id HAVING count(*) > 1;
UPDATE idempotency_keys k
SET request = coalesce(
    (SELECT jsonb_build_object('filename', encode(sha256(convert_to(filename, 'UTF8')), 'base64'),
                               'size', coalesce(original_size, size))
     FROM files LEFT JOIN jobs ON jobs.file_id = files.id
     WHERE files.id = k.file_id AND NOT EXISTS (SELECT FROM copies WHERE file_id = k.file_id)),
    jsonb_build_object('fingerprint', encode(fingerprint, 'base64')));
ALTER TABLE idempotency_keys DROP COLUMN fingerprint, ALTER request SET NOT NULL;
