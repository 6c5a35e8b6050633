-- Presets, limited tokens, the events that a webhook chooses, and what `user.erased` waits for.

CREATE TABLE presets (
    project_id uuid NOT NULL REFERENCES projects,
    name       text NOT NULL,
    id         uuid NOT NULL DEFAULT gen_random_uuid(), -- Breaks ties between pages.
    options    jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project_id, name)
);

-- The only presets that a token can upload with. Null is a token without that limit.
ALTER TABLE tokens ADD COLUMN presets text[];
ALTER TABLE integrations ADD COLUMN presets text[];
-- A limited token that has this preset could have started the upload, and so may complete it.
ALTER TABLE uploads ADD COLUMN limited_preset text;

-- `authenticate_token`, with the token's presets. As with its scopes, its integration can narrow them at any time.
CREATE FUNCTION authenticate_any_token(p_token uuid)
RETURNS TABLE (project_id uuid, user_id uuid, space_id uuid, external_id text, scopes text[], presets text[],
               expired boolean, retry_after integer)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY
    SELECT t.project_id, t.user_id, t.space_id, u.external_id,
           ARRAY(SELECT unnest(t.scopes) INTERSECT SELECT unnest(coalesce(k.scopes, i.scopes))),
           CASE WHEN t.presets IS NULL OR i.presets IS NULL THEN coalesce(t.presets, i.presets)
                ELSE ARRAY(SELECT unnest(t.presets) INTERSECT SELECT unnest(i.presets)) END,
           least(t.expires_at, t.created_at + make_interval(secs => i.token_ttl_seconds)) <= now(),
           count_request(t.project_id, coalesce(t.space_id, t.user_id), coalesce(k.rate_per_minute, i.rate_per_minute))
    FROM tokens t
    JOIN users u ON u.id = t.user_id
    LEFT JOIN api_keys k ON k.id = t.api_key_id
    LEFT JOIN integrations i ON i.id = t.integration_id
    WHERE t.id = p_token AND k.revoked_at IS NULL AND i.disabled_at IS NULL;
END $$;

-- The previous release calls this one. It would take a limited token for a full one, so it is not shown any.
CREATE OR REPLACE FUNCTION authenticate_token(p_token uuid)
RETURNS TABLE (project_id uuid, user_id uuid, space_id uuid, external_id text, scopes text[], expired boolean,
               retry_after integer)
LANGUAGE sql AS $$
    SELECT project_id, user_id, space_id, external_id, scopes, expired, retry_after
    FROM authenticate_any_token(p_token) WHERE presets IS NULL
$$;

ALTER TABLE webhooks ADD COLUMN events text[] NOT NULL DEFAULT '{job.done,job.failed}';

-- Drops a job's event if the webhook has not asked for its type, and otherwise adds the user's external id and the
-- file's labels to it. It runs as its owner, because the role of `compress` may read none of those.
CREATE FUNCTION describe_job_event() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    IF EXISTS (SELECT FROM webhooks
               WHERE project_id = NEW.project_id AND 'job.' || (NEW.job ->> 'state') <> ALL (events)) THEN
        RETURN NULL;
    END IF;
    NEW.job := NEW.job || coalesce((
        SELECT jsonb_build_object('external_id', u.external_id, 'file', jsonb_build_object(
            'filename', f.filename, 'folder', f.folder, 'tags', f.tags, 'classifier', f.classifier,
            'metadata', f.metadata, 'visibility', f.visibility))
        FROM files f JOIN users u ON u.id = f.user_id
        WHERE f.id = (NEW.job ->> 'file_id')::uuid AND f.project_id = NEW.project_id), '{}');
    RETURN NEW;
END $$;
-- With `pg_temp` last, a caller's temporary table cannot stand in for one of ours.
DO $$ BEGIN
    EXECUTE format('ALTER FUNCTION describe_job_event() SET search_path = %I, pg_temp', current_schema());
END $$;
CREATE TRIGGER describe_job_event BEFORE INSERT ON webhook_events
FOR EACH ROW WHEN (NEW.job -> 'type' IS NULL) EXECUTE FUNCTION describe_job_event();

-- Whose bytes these are. Null if the audit or an earlier release queued the key.
ALTER TABLE orphaned_objects ADD COLUMN user_id uuid;

-- Deleted users whose rows have gone, and who may still have objects in the bucket.
CREATE TABLE erasures (
    user_id     uuid PRIMARY KEY,
    project_id  uuid NOT NULL,
    external_id text NOT NULL
);
