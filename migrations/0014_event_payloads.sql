-- An event becomes a type and a payload, which `record_event` builds.

UPDATE schema_version SET minimum = 14;

DROP FUNCTION describe_job_event CASCADE;
ALTER TABLE webhook_events RENAME job TO payload;
ALTER TABLE webhook_events ADD COLUMN type text, ADD COLUMN user_id uuid, ADD COLUMN job_id uuid;
COMMENT ON COLUMN webhook_events.payload IS 'What record_event found when the event happened.';

UPDATE webhook_events
SET type = 'user.erased', user_id = (payload ->> 'user_id')::uuid,
    payload = jsonb_build_object('external_id', payload -> 'external_id')
WHERE payload ->> 'type' = 'user.erased';

-- An event of the first release has no external id and no labels, so it takes the present ones.
UPDATE webhook_events
SET type = 'job.' || (payload ->> 'state'), user_id = (payload ->> 'user_id')::uuid, job_id = (payload ->> 'id')::uuid,
    payload = jsonb_build_object(
        'external_id', coalesce(
            payload ->> 'external_id', (SELECT external_id FROM users WHERE id = (payload ->> 'user_id')::uuid)),
        'file', coalesce(payload -> 'file', (
            SELECT jsonb_build_object('filename', filename, 'folder', folder, 'tags', tags, 'classifier', classifier,
                                      'metadata', metadata, 'visibility', visibility)
            FROM files WHERE id = (payload ->> 'file_id')::uuid)),
        'job', (SELECT jsonb_object_agg(field, payload -> field)
                FROM unnest('{id,file_id,user_id,space_id,object_key,original_size,attempts,error,error_code,error_cause,
                              created_at,started_at,finished_at}'::text[]) field)
               || jsonb_build_object(
                   'status', payload -> 'state',
                   'result', CASE payload ->> 'state' WHEN 'done' THEN payload -> 'result' END,
                   'source_key', CASE WHEN payload ->> 'state' = 'done' AND payload #> '{result,source}' IS NOT NULL
                                      THEN regexp_replace(payload ->> 'object_key', '^public/', 'private/') || '.source' END))
WHERE type IS NULL;

ALTER TABLE webhook_events ALTER type SET NOT NULL, ALTER user_id SET NOT NULL;
