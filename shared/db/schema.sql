-- The present schema, for reading. `make schema` generates it from migrations/ and functions/.

CREATE TABLE public.jobs (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    user_id uuid NOT NULL,
    space_id uuid,
    file_id uuid,
    original_size bigint NOT NULL,
    work jsonb NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    turn bigint NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    claim integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    delayed_since timestamp with time zone,
    result jsonb,
    error text,
    error_code text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    error_cause text,
    output_key text COLLATE pg_catalog."C",
    priority text DEFAULT 'normal'::text NOT NULL,
    is_cancelled boolean DEFAULT false NOT NULL,
    CONSTRAINT jobs_due_at CHECK (((state = ANY (ARRAY['delayed'::text, 'processing'::text])) = (due_at IS NOT NULL))),
    CONSTRAINT jobs_error CHECK (((state <> 'failed'::text) OR (error_code IS NOT NULL))),
    CONSTRAINT jobs_output_key CHECK (((output_key IS NULL) OR (state <> ALL (ARRAY['done'::text, 'failed'::text])))),
    CONSTRAINT jobs_priority_check CHECK ((priority = ANY (ARRAY['normal'::text, 'low'::text]))),
    CONSTRAINT jobs_result CHECK (((state = 'done'::text) = (result IS NOT NULL))),
    CONSTRAINT jobs_state CHECK ((state = ANY (ARRAY['pending'::text, 'delayed'::text, 'paused'::text, 'processing'::text, 'done'::text, 'failed'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_index_cleanup='on');

COMMENT ON COLUMN public.jobs.file_id IS 'Null once the file is deleted under a running worker, whose slot the row then holds.';

COMMENT ON COLUMN public.jobs.claim IS 'The fence. Unlike attempts, it is never refunded.';

COMMENT ON COLUMN public.jobs.due_at IS 'The end of its lease, or of its delay.';

COMMENT ON COLUMN public.jobs.output_key IS 'The private key under which its latest attempt writes its outputs.';

COMMENT ON COLUMN public.jobs.is_cancelled IS 'Its file has been trashed or blocked under a running worker, whose slot it still holds.';

CREATE FUNCTION public.announce_job(j public.jobs) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    done integer := (j.state = 'done')::integer;
BEGIN
    INSERT INTO usage AS u (project_id, counter, jobs_done, jobs_failed, bytes_in, bytes_out)
    VALUES (j.project_id, j.user_id, done, 1 - done, done * j.original_size,
            done * coalesce((j.result #>> '{main,size}')::bigint, 0))
    ON CONFLICT (day, project_id, counter) DO UPDATE SET
        jobs_done = u.jobs_done + excluded.jobs_done, jobs_failed = u.jobs_failed + excluded.jobs_failed,
        bytes_in = u.bytes_in + excluded.bytes_in, bytes_out = u.bytes_out + excluded.bytes_out;
    RETURN record_event('job.' || j.state, j.project_id, j.user_id, j.file_id);
END $$;

CREATE FUNCTION public.authenticate_any_token(p_token uuid, p_version integer DEFAULT 0) RETURNS TABLE(project_id uuid, user_id uuid, space_id uuid, external_id text, scopes text[], presets text[], fields jsonb, expired boolean, retry_after integer)
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM require_schema(p_version);
    RETURN QUERY
    SELECT t.project_id, t.user_id, t.space_id, u.external_id,
           ARRAY(SELECT unnest(t.scopes) INTERSECT SELECT unnest(coalesce(k.scopes, i.scopes))),
           CASE WHEN t.presets IS NULL OR i.presets IS NULL THEN coalesce(t.presets, i.presets)
                ELSE ARRAY(SELECT unnest(t.presets) INTERSECT SELECT unnest(i.presets)) END,
           t.fields,
           least(t.expires_at, t.created_at + make_interval(secs => i.token_ttl_seconds)) <= now(),
           count_request(t.project_id, coalesce(t.space_id, t.user_id), coalesce(k.rate_per_minute, i.rate_per_minute))
    FROM tokens t
    JOIN users u ON u.id = t.user_id
    LEFT JOIN api_keys k ON k.id = t.api_key_id
    LEFT JOIN integrations i ON i.id = t.integration_id
    WHERE t.id = p_token AND k.revoked_at IS NULL AND i.disabled_at IS NULL;
END $$;

CREATE FUNCTION public.authenticate_key(p_hash bytea, p_version integer DEFAULT 0) RETURNS TABLE(key_id uuid, project_id uuid, scopes text[], retry_after integer)
    LANGUAGE plpgsql
    AS $$
DECLARE
    k api_keys;
    counter uuid;
BEGIN
    PERFORM require_schema(p_version);
    SELECT * INTO k FROM api_keys WHERE hash = p_hash AND revoked_at IS NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF k.last_used_at IS NULL OR k.last_used_at < now() - interval '1 minute' THEN
        UPDATE api_keys SET last_used_at = now() WHERE id = k.id AND last_used_at IS NOT DISTINCT FROM k.last_used_at;
    END IF;
    -- A key with no rate to enforce spreads its count over rows, so that its requests never queue on one.
    counter := CASE WHEN k.rate_per_minute IS NULL THEN md5(k.id::text || pg_backend_pid() % 32)::uuid ELSE k.id END;
    RETURN QUERY SELECT k.id, k.project_id, k.scopes, count_request(k.project_id, counter, k.rate_per_minute);
END $$;

CREATE FUNCTION public.begin_sync(p_id uuid, p_name text) RETURNS TABLE(user_id uuid, changed_at timestamp with time zone, started_at timestamp with time zone, checks_objects boolean, entry_key text, entry text)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    u unsynced;
BEGIN
    -- Every change waits for this lock, so a file's entries are named in the order of what they say.
    SELECT * INTO u FROM unsynced WHERE id = p_id FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT u.user_id, u.changed_at, clock_timestamp(), u.check_objects_at IS NOT NULL
    INTO user_id, changed_at, started_at, checks_objects;
    IF u.unwritten_since IS NOT NULL THEN
        entry_key := journal_prefix(started_at) || '-' || p_name;
        SELECT jsonb_build_object(
                   'file', to_jsonb(f), 'job', (SELECT to_jsonb(j) FROM jobs j WHERE j.file_id = f.id),
                   'owner', (SELECT external_id FROM users WHERE id = f.user_id),
                   'perceptual_hash', (SELECT encode(substr(varbit_send(bits), 5), 'hex') FROM perceptual_hashes
                                       WHERE file_id = f.id))
        INTO entry FROM files f WHERE f.id = p_id;
        INSERT INTO journal_entries (object_key, user_id, file_id)
        VALUES (entry_key, CASE WHEN entry IS NOT NULL THEN u.user_id END, CASE WHEN entry IS NOT NULL THEN p_id END);
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION public.block_file(p_file uuid, p_reason text, p_key uuid) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
DECLARE
    f files;
BEGIN
    UPDATE files SET state = 'blocked', blocked = jsonb_build_object('reason', p_reason, 'at', now(), 'key_id', p_key), replaces = NULL
    WHERE id = p_file AND state <> 'blocked' RETURNING * INTO f;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM pause_job(p_file);
    -- An attempt may have raised the charge for outputs that will now never be the file's.
    PERFORM set_charge(p_file, original_size, p_enforce => false) FROM jobs
    WHERE file_id = p_file AND state NOT IN ('done', 'failed') AND f.charged_bytes > original_size;
    RETURN record_event('file.blocked', f.project_id, f.user_id, p_file);
END $$;

CREATE PROCEDURE public.claim_job(IN p_from uuid, IN p_default_cap integer, IN p_highest_cap integer, IN p_lease interval, IN p_version integer, INOUT project_id uuid DEFAULT NULL::uuid, INOUT id uuid DEFAULT NULL::uuid, INOUT user_id uuid DEFAULT NULL::uuid, INOUT source_key text DEFAULT NULL::text, INOUT original_size bigint DEFAULT NULL::bigint, INOUT attempts integer DEFAULT NULL::integer, INOUT work jsonb DEFAULT NULL::jsonb, INOUT output_key text DEFAULT NULL::text, INOUT error_cause text DEFAULT NULL::text, INOUT claim integer DEFAULT NULL::integer)
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    SELECT c.project, (job).id, (job).user_id, c.source_key, (job).original_size, (job).attempts,
           (job).work, (job).output_key, (job).error_cause, (job).claim
    INTO project_id, id, user_id, source_key, original_size, attempts, work, output_key, error_cause, claim
    FROM claim_next_job(p_from, p_default_cap, p_highest_cap, p_lease, p_version) c;
    COMMIT;
    -- A claim that a crash undid would be given out again under the same number, so no worker may hear of one before it is
    -- durable. Locking a row writes to the log, and this second commit then waits for all that came before.
    PERFORM FROM jobs WHERE jobs.id = claim_job.id FOR KEY SHARE;
END $$;

CREATE FUNCTION public.claim_next_job(p_from uuid, p_default_cap integer, p_highest_cap integer, p_lease interval, p_version integer) RETURNS TABLE(project uuid, job public.jobs, source_key text)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    wrapped boolean := false;
    cap integer;
    passes integer;
    low_is_waiting boolean;
    lanes text[];
    lane text;
BEGIN
    PERFORM require_schema(p_version);
    IF NOT is_caught_up() THEN
        RETURN;
    END IF;
    SELECT project_id INTO project FROM jobs
    WHERE state = 'pending' AND project_id >= p_from ORDER BY project_id, priority, turn, id LIMIT 1;
    LOOP
        IF project IS NULL AND NOT wrapped THEN
            wrapped := true;
            SELECT project_id INTO project FROM jobs
            WHERE state = 'pending' ORDER BY project_id, priority, turn, id LIMIT 1;
        END IF;
        IF project IS NULL OR (wrapped AND project >= p_from) THEN
            RETURN;
        END IF;
        EXIT WHEN (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project)
                < (SELECT least(coalesce(max_inflight, p_default_cap), p_highest_cap) FROM projects WHERE id = project);
        SELECT project_id INTO project FROM jobs
        WHERE state = 'pending' AND project_id > project ORDER BY project_id, priority, turn, id LIMIT 1;
    END LOOP;

    -- Wait for the lock: skipping would strand work. FOR UPDATE would wait on foreign keys' share locks too.
    SELECT least(coalesce(max_inflight, p_default_cap), p_highest_cap), low_lane_passes INTO cap, passes
    FROM projects WHERE id = project FOR NO KEY UPDATE;
    -- A statement of its own, so that its snapshot sees the claim of whoever held the lock before.
    IF (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project) < cap THEN
        PERFORM FROM jobs WHERE state = 'pending' AND project_id = project AND priority = 'low' ORDER BY turn, id LIMIT 1;
        low_is_waiting := FOUND;
        -- The twentieth claim goes to the low lane, so that a busy project's import ends.
        lanes := CASE WHEN NOT low_is_waiting THEN '{normal}' WHEN passes < 19 THEN '{normal,low}' ELSE '{low}' END;
        FOREACH lane IN ARRAY lanes LOOP
            UPDATE jobs
            SET state = 'processing', attempts = attempts + 1, claim = claim + 1,
                started_at = clock_timestamp(), due_at = clock_timestamp() + p_lease
            WHERE id = (SELECT id FROM jobs WHERE state = 'pending' AND project_id = project AND priority = lane
                        ORDER BY turn, id LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING * INTO job;
            EXIT WHEN FOUND;
        END LOOP;
        -- The count also starts again if every low job was locked, so that the normal lane does not wait for them.
        IF low_is_waiting AND job.priority = 'normal' THEN
            UPDATE projects SET low_lane_passes = passes + 1 WHERE id = project;
        ELSIF passes > 0 THEN
            UPDATE projects SET low_lane_passes = 0 WHERE id = project;
        END IF;
        SELECT files.source_key INTO source_key FROM files WHERE id = job.file_id;
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION public.count_record(p_file uuid, p_enforce boolean DEFAULT true) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    f record;
    is_over boolean;
BEGIN
    -- 1 kB stands for the row, its job and their indexes, and 300 bytes for a tag's row in `file_tags`.
    SELECT user_id, space_id,
           1000 + octet_length(concat(filename, folder, classifier, tags, metadata)) + 300 * cardinality(tags)
               - record_bytes AS growth
    INTO STRICT f FROM files WHERE id = p_file;
    UPDATE files SET record_bytes = record_bytes + f.growth WHERE id = p_file;

    UPDATE users u SET record_bytes = record_bytes + f.growth WHERE id = f.user_id
    RETURNING record_bytes > record_allowance(
        (SELECT storage_limit FROM plans p WHERE p.project_id = u.project_id AND p.name = u.plan))
    INTO is_over;
    IF p_enforce AND is_over AND f.growth > 0 THEN
        RETURN 'user';
    END IF;

    IF f.space_id IS NOT NULL THEN
        UPDATE spaces SET record_bytes = record_bytes + f.growth WHERE id = f.space_id
        RETURNING record_bytes > record_allowance(storage_limit) INTO is_over;
        IF p_enforce AND is_over AND f.growth > 0 THEN
            RETURN 'space';
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION public.count_request(p_project uuid, p_counter uuid, p_rate integer) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    counted usage;
BEGIN
    -- A count is not worth waiting for the disk. The setting ends with the transaction, so poolers are safe.
    PERFORM set_config('synchronous_commit', 'off', true);
    INSERT INTO usage AS u (project_id, counter, window_start, window_requests, requests)
    VALUES (p_project, p_counter, now(), 1, 1)
    ON CONFLICT (day, project_id, counter) DO UPDATE SET
        requests = u.requests + 1,
        window_requests = CASE WHEN u.window_start > now() - interval '1 minute' THEN u.window_requests + 1 ELSE 1 END,
        window_start = CASE WHEN u.window_start > now() - interval '1 minute' THEN u.window_start ELSE now() END
    RETURNING * INTO counted;
    IF counted.window_requests > p_rate THEN
        RETURN least(60, ceil(extract(epoch FROM counted.window_start + interval '1 minute' - now())));
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION public.count_trash() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE
    counts integer := (NEW.state = 'trashed' AND NOT NEW.is_spared)::integer;
    counted integer := (OLD.state = 'trashed' AND NOT OLD.is_spared)::integer;
    bytes bigint := coalesce(counts * NEW.trashed_bytes, 0) - counted * OLD.trashed_bytes;
    records bigint := coalesce(counts * NEW.trashed_record_bytes, 0) - counted * OLD.trashed_record_bytes;
BEGIN
    IF bytes <> 0 OR records <> 0 THEN
        UPDATE users SET trash_bytes = trash_bytes + bytes, trash_record_bytes = trash_record_bytes + records
        WHERE id = OLD.user_id;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION public.finish_job(p_job uuid, p_claim integer, p_user uuid, p_output_key text, p_address text, p_kept_source text, p_result jsonb, p_mime_type text, p_stored_bytes bigint, p_sha256 bytea, p_bits bit varying, p_index_keys integer[], p_block_reason text, p_orphans text[], p_version integer) RETURNS TABLE(has_event boolean, replaced_keys text[])
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    j jobs;
BEGIN
    PERFORM require_schema(p_version);
    PERFORM FROM users WHERE id = p_user AND deleted_at IS NULL FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE jobs
    SET state = 'done', result = p_result, output_key = NULL, due_at = NULL, finished_at = now(),
        error_cause = NULL, delayed_since = NULL
    WHERE id = p_job AND state = 'processing' AND claim = p_claim AND file_id IS NOT NULL AND output_key = p_output_key
      AND NOT is_cancelled AND NOT EXISTS (SELECT FROM spaces WHERE id = jobs.space_id AND deleted_at IS NOT NULL)
    RETURNING * INTO j;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    UPDATE files
    SET object_key = p_address, source_key = p_kept_source, size = (p_result #>> '{main,size}')::bigint,
        mime_type = p_mime_type, sha256 = p_sha256, focus = coalesce(focus, p_result -> 'focus'),
        visibility = CASE p_address WHEN object_key THEN visibility ELSE 'private' END
    WHERE id = j.file_id;
    INSERT INTO perceptual_hashes SELECT j.file_id, j.project_id, p_bits, p_index_keys WHERE p_bits IS NOT NULL
    ON CONFLICT DO NOTHING;
    PERFORM set_charge(j.file_id, p_stored_bytes, p_enforce => false);
    PERFORM queue_orphans(p_orphans, p_user);
    -- An earlier attempt may have left a version at the address.
    IF j.claim > 1 THEN
        PERFORM mark_unsynced(j.file_id, p_user, p_objects => true);
    END IF;
    IF p_block_reason IS NULL THEN
        SELECT r.has_event, r.keys INTO has_event, replaced_keys FROM replace_file(j.file_id) r;
    ELSE
        has_event := block_file(j.file_id, p_block_reason, NULL);
    END IF;
    IF announce_job(j) THEN
        has_event := true;
    END IF;
    RETURN QUERY SELECT coalesce(has_event, false), coalesce(replaced_keys, '{}');
END $$;

CREATE FUNCTION public.finish_sync(p_id uuid, p_user uuid, p_changed_at timestamp with time zone, p_started_at timestamp with time zone, p_entry_key text) RETURNS boolean
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    is_current boolean;
BEGIN
    DELETE FROM unsynced WHERE id = p_id AND changed_at = p_changed_at AND (check_objects_at > p_started_at) IS NOT TRUE;
    IF NOT FOUND THEN
        UPDATE unsynced SET unwritten_since = NULL, due_at = check_objects_at WHERE id = p_id AND changed_at = p_changed_at;
    END IF;
    is_current := FOUND;
    UPDATE journal_entries SET is_written = true WHERE object_key = p_entry_key;
    -- Its file has been purged meanwhile, and the entry may have been written after it was deleted.
    IF NOT FOUND AND p_entry_key IS NOT NULL THEN
        PERFORM queue_orphans(ARRAY[p_entry_key], p_user);
    END IF;
    RETURN is_current;
END $$;

CREATE FUNCTION public.follow_indexes() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config(setting, 'off', true) FROM unnest(ARRAY['enable_sort', 'enable_material', 'jit']) setting;
END $$;

CREATE FUNCTION public.index_file_tags() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF OLD.tags <> '{}' THEN
        DELETE FROM file_tags
        WHERE user_id = OLD.user_id AND tag = ANY (OLD.tags) AND created_at = OLD.created_at AND id = OLD.id;
    END IF;
    IF NEW.tags <> '{}' THEN
        INSERT INTO file_tags SELECT NEW.user_id, unnest(NEW.tags), NEW.created_at, NEW.id, NEW.project_id;
    END IF;
    RETURN NULL;
END $$;

CREATE FUNCTION public.is_caught_up() RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN (SELECT NOT is_behind AND checked_table = tableoid FROM journal_position);
END $$;

CREATE FUNCTION public.job_status(state text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN (state = ANY (ARRAY['delayed'::text, 'paused'::text])) THEN 'pending'::text ELSE state END;

CREATE FUNCTION public.journal_prefix(moment timestamp with time zone) RETURNS text
    LANGUAGE sql STABLE
    RETURN ('journal/'::text || to_char((moment AT TIME ZONE 'UTC'::text), 'YYYYMMDD"T"HH24MISSUS'::text));

CREATE FUNCTION public.mark_unsynced(p_id uuid, p_user uuid, p_objects boolean) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
BEGIN
    INSERT INTO unsynced AS u (id, user_id, changed_at, unwritten_since, due_at, check_objects_at)
    VALUES (p_id, p_user, clock_timestamp(), now(), now(), CASE WHEN p_objects THEN now() + interval '2 minutes' END)
    ON CONFLICT (id) DO UPDATE
    SET changed_at = excluded.changed_at, unwritten_since = least(u.unwritten_since, now()), due_at = now(),
        check_objects_at = greatest(u.check_objects_at, excluded.check_objects_at);
END $$;

CREATE FUNCTION public.next_turn(p_project uuid, p_user uuid, p_priority text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    AS $$
DECLARE
    front bigint;
BEGIN
    SELECT turn INTO front FROM jobs
    WHERE state = 'pending' AND project_id = p_project AND priority = p_priority ORDER BY turn LIMIT 1;
    RETURN 1 + coalesce(
        (SELECT turn FROM jobs WHERE state = 'pending' AND user_id = p_user AND priority = p_priority
         ORDER BY turn DESC LIMIT 1),
        least(front, (SELECT max(turn) FROM jobs
                      WHERE state = 'processing' AND project_id = p_project AND priority = p_priority)),
        0);
END $$;

CREATE FUNCTION public.note_file_change() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM mark_unsynced(NEW.id, NEW.user_id, NEW.state <> coalesce(OLD.state, 'live'));
    RETURN NULL;
END $$;

CREATE FUNCTION public.pause_job(p_file uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE jobs
    SET is_cancelled = state = 'processing',
        due_at = CASE state WHEN 'processing' THEN due_at END,
        state = CASE state WHEN 'processing' THEN state ELSE 'paused' END
    WHERE file_id = p_file AND state IN ('pending', 'delayed', 'processing');
END $$;

CREATE FUNCTION public.queue_orphans(p_keys text[], p_user uuid, p_late_until timestamp with time zone DEFAULT NULL::timestamp with time zone, p_copied_from text[] DEFAULT NULL::text[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    INSERT INTO orphans AS o (object_key, user_id, due_at, late_until, copied_from)
    SELECT key, p_user, now(), p_late_until, origin FROM unnest(p_keys, p_copied_from) queued (key, origin)
    WHERE key IS NOT NULL ORDER BY key
    ON CONFLICT (object_key) DO UPDATE
    SET due_at = now(), tries = least(o.tries, 1), user_id = coalesce(o.user_id, p_user),
        late_until = greatest(o.late_until, p_late_until, clock_timestamp()),
        copied_from = coalesce(o.copied_from, excluded.copied_from);
END $$;

CREATE FUNCTION public.record_allowance(storage_limit bigint) RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT
    RETURN GREATEST((2.0 * (storage_limit)::numeric), (10000000)::numeric);

CREATE FUNCTION public.record_event(p_type text, p_project uuid, p_user uuid, p_file uuid) RETURNS boolean
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
DECLARE
    f files;
    j jobs;
    payload jsonb;
BEGIN
    PERFORM FROM webhooks WHERE project_id = p_project AND p_type = ANY (events);
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    payload := jsonb_build_object('external_id', coalesce(
        (SELECT external_id FROM users WHERE id = p_user AND project_id = p_project),
        (SELECT external_id FROM erasures WHERE user_id = p_user AND project_id = p_project)));
    SELECT * INTO f FROM files WHERE id = p_file AND project_id = p_project;
    IF FOUND THEN
        payload := payload || jsonb_build_object(
            'file_id', f.id, 'space_id', f.space_id, 'cause', f.deleted_cause, 'blocked', f.blocked);
        payload := payload || jsonb_build_object('file', jsonb_build_object(
            'external_id', f.external_id, 'filename', f.filename, 'folder', f.folder, 'tags', f.tags, 'classifier', f.classifier,
            'metadata', f.metadata, 'visibility', f.visibility));
    END IF;
    SELECT * INTO j FROM jobs WHERE file_id = f.id AND p_type LIKE 'job.%';
    IF FOUND THEN
        payload := payload || jsonb_build_object('job', jsonb_build_object(
            'id', j.id, 'file_id', j.file_id, 'user_id', j.user_id, 'space_id', j.space_id,
            'object_key', f.object_key, 'source_key', f.source_key, 'blocked', f.blocked, 'focus', f.focus,
            'original_size', j.original_size,
            'status', job_status(j.state), 'attempts', j.attempts, 'result', j.result,
            'error', j.error, 'error_code', j.error_code, 'error_cause', j.error_cause,
            'created_at', j.created_at, 'started_at', j.started_at, 'finished_at', j.finished_at));
    END IF;

    INSERT INTO webhook_events (project_id, type, user_id, job_id, payload) VALUES (p_project, p_type, p_user, j.id, payload);
    RETURN true;
END $$;

CREATE FUNCTION public.replace_file(p_file uuid) RETURNS TABLE(replaced uuid, keys text[], has_event boolean)
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
DECLARE
    f files;
    holder files;
BEGIN
    SELECT * INTO f FROM files WHERE id = p_file AND replaces IS NOT NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT * INTO holder FROM files WHERE user_id = f.user_id AND external_id = f.replaces AND deleted_at IS NULL;
    IF holder.state = 'blocked' THEN
        -- It stays as evidence. Since it has expired, lifting the block sends it to the trash.
        UPDATE files SET external_id = NULL, expires_at = least(expires_at, now()) WHERE id = holder.id;
    ELSIF (holder.created_at, holder.id) > (f.created_at, f.id)
          AND NOT EXISTS (SELECT FROM jobs WHERE file_id = holder.id AND state = 'failed') THEN
        replaced := f.id;
    ELSE
        replaced := holder.id;
    END IF;
    IF replaced IS NOT NULL THEN
        has_event := trash_file(replaced, 'replacement', NULL);
    END IF;
    UPDATE files SET external_id = replaces, replaces = NULL WHERE id = p_file;
    RETURN QUERY
    SELECT replaced, array_remove(ARRAY[object_key, source_key], NULL)
                     || ARRAY(SELECT object_key || '.' || name FROM jsonb_object_keys(result -> 'variants') name), has_event
    FROM files LEFT JOIN jobs ON jobs.file_id = files.id WHERE files.id = replaced;
END $$;

CREATE FUNCTION public.replay_entry(p_entry jsonb) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    recorded files := jsonb_populate_record(NULL::files, p_entry -> 'file');
    f files := recorded;
    j jobs;
BEGIN
    PERFORM uncharge_file(id) FROM files WHERE id = f.id;
    DELETE FROM jobs WHERE file_id = f.id;
    DELETE FROM files WHERE id = f.id;

    f.space_id := (SELECT id FROM spaces WHERE id = f.space_id);
    SELECT 0, 0, true INTO f.charged_bytes, f.record_bytes, f.is_spared;
    -- Of two files that claim one external id, the later upload has it, unless a later entry takes it away.
    IF f.deleted_at IS NULL THEN
        WITH displaced AS (
            UPDATE files SET external_id = NULL
            WHERE user_id = f.user_id AND external_id = f.external_id AND deleted_at IS NULL AND created_at <= f.created_at
            RETURNING id)
        INSERT INTO displaced_names SELECT id, f.external_id FROM displaced ON CONFLICT DO NOTHING;
        IF EXISTS (SELECT FROM files WHERE user_id = f.user_id AND external_id = f.external_id AND deleted_at IS NULL) THEN
            f.external_id := NULL;
        END IF;
    END IF;
    INSERT INTO files SELECT f.*;
    INSERT INTO displaced_names SELECT f.id, recorded.external_id WHERE f.external_id IS DISTINCT FROM recorded.external_id;
    IF f.deleted_at IS NULL THEN
        PERFORM set_charge(f.id, recorded.charged_bytes, p_enforce => false), count_record(f.id, p_enforce => false);
    END IF;

    IF p_entry -> 'job' <> 'null' THEN
        j := jsonb_populate_record(NULL::jobs, p_entry -> 'job');
        j.space_id := f.space_id;
        -- The next sync resumes it, once its original can be read.
        IF j.state NOT IN ('done', 'failed') THEN
            SELECT 'paused', NULL, false, j.claim + 1 INTO j.state, j.due_at, j.is_cancelled, j.claim;
        END IF;
        INSERT INTO jobs SELECT j.*;
    END IF;
    UPDATE uploads SET state = 'completed', job_id = j.id WHERE file_id = f.id AND state = 'open';
    PERFORM mark_unsynced(f.id, f.user_id, p_objects => true);
END $$;

CREATE FUNCTION public.require_caught_up() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NOT is_caught_up() THEN
        RAISE 'it has been restored, so run `imgpress admin audit --repair`' USING ERRCODE = '57S02';
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION public.require_schema(p_version integer) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    v schema_version;
BEGIN
    SELECT * INTO STRICT v FROM schema_version;
    IF p_version < v.minimum THEN
        RAISE 'it needs a program that knows migration %, so deploy the newer release', v.minimum USING ERRCODE = '57S01';
    ELSIF p_version > v.installed THEN
        RAISE 'its upgrade to migration % is not finished', p_version USING ERRCODE = '57S01';
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION public.set_charge(p_file uuid, p_bytes bigint, p_enforce boolean) RETURNS text
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    f record;
    unguarded boolean;
BEGIN
    SELECT user_id, space_id, p_bytes - charged_bytes AS delta INTO STRICT f FROM files WHERE id = p_file;
    IF f.delta = 0 THEN
        RETURN NULL;
    END IF;
    unguarded := f.delta < 0 OR NOT p_enforce;

    UPDATE users u SET storage_used = u.storage_used + f.delta
    WHERE u.id = f.user_id AND (unguarded OR (
        SELECT p.storage_limit IS NULL OR u.storage_used + f.delta <= p.storage_limit
        FROM plans p WHERE p.project_id = u.project_id AND p.name = u.plan));
    IF NOT FOUND THEN
        RETURN 'user';
    END IF;

    IF f.space_id IS NOT NULL THEN
        UPDATE spaces SET storage_used = storage_used + f.delta
        WHERE id = f.space_id AND (unguarded OR storage_limit IS NULL OR storage_used + f.delta <= storage_limit);
        IF NOT FOUND THEN
            UPDATE users SET storage_used = storage_used - f.delta WHERE id = f.user_id;
            RETURN 'space';
        END IF;
    END IF;

    UPDATE files SET charged_bytes = p_bytes WHERE id = p_file;
    RETURN NULL;
END $$;

CREATE FUNCTION public.trash_file(p_file uuid, p_cause text, p_key uuid) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    f files;
BEGIN
    PERFORM require_caught_up();
    UPDATE files
    SET state = 'trashed', deleted_at = clock_timestamp(), deleted_cause = p_cause, deleted_by = p_key,
        trashed_bytes = charged_bytes, trashed_record_bytes = record_bytes, is_spared = false
    WHERE id = p_file AND state = 'live' RETURNING * INTO f;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM uncharge_file(p_file), pause_job(p_file);
    UPDATE uploads SET state = 'closed' WHERE file_id = p_file;
    RETURN record_event('file.deleted', f.project_id, f.user_id, p_file);
END $$;

CREATE FUNCTION public.uncharge_file(p_file uuid) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    f record;
BEGIN
    PERFORM set_charge(p_file, 0, p_enforce => false);
    SELECT user_id, space_id, record_bytes INTO STRICT f FROM files WHERE id = p_file;
    UPDATE users SET record_bytes = record_bytes - f.record_bytes WHERE id = f.user_id;
    UPDATE spaces SET record_bytes = record_bytes - f.record_bytes WHERE id = f.space_id;
    UPDATE files SET record_bytes = 0 WHERE id = p_file;
END $$;

CREATE FUNCTION public.uncount_records() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE users SET record_bytes = record_bytes - bytes
    FROM (SELECT user_id, sum(record_bytes) AS bytes FROM deleted GROUP BY user_id) sums WHERE id = sums.user_id;
    UPDATE spaces SET record_bytes = record_bytes - bytes
    FROM (SELECT space_id, sum(record_bytes) AS bytes FROM deleted GROUP BY space_id) sums WHERE id = sums.space_id;
    RETURN NULL;
END $$;

CREATE TABLE public.api_keys (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    name text NOT NULL,
    hash bytea NOT NULL,
    scopes text[] NOT NULL,
    rate_per_minute integer,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    last_used_at timestamp with time zone,
    revoked_at timestamp with time zone,
    CONSTRAINT api_keys_rate_per_minute_check CHECK ((rate_per_minute > 0))
);

CREATE TABLE public.blocked_hashes (
    file_id uuid NOT NULL,
    project_id uuid NOT NULL,
    sha256 bytea,
    size bigint,
    bits bit varying
);

COMMENT ON TABLE public.blocked_hashes IS 'What new uploads are compared with. A row has either bits, or a sha256 and a size.';

CREATE TABLE public.daily_usage (
    project_id uuid NOT NULL,
    day date NOT NULL,
    requests bigint NOT NULL,
    jobs_done bigint NOT NULL,
    jobs_failed bigint NOT NULL,
    bytes_in bigint NOT NULL,
    bytes_out bigint NOT NULL
);

CREATE TABLE public.displaced_names (
    file_id uuid NOT NULL,
    external_id text NOT NULL
);

COMMENT ON TABLE public.displaced_names IS 'External ids that two files had at once during a repair. Each goes back if it is free in the end.';

CREATE TABLE public.erasures (
    user_id uuid NOT NULL,
    project_id uuid NOT NULL,
    external_id text NOT NULL
);

CREATE TABLE public.file_tags (
    user_id uuid NOT NULL,
    tag text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    id uuid NOT NULL,
    project_id uuid NOT NULL
);

CREATE TABLE public.files (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    user_id uuid NOT NULL,
    space_id uuid,
    object_key text COLLATE pg_catalog."C",
    filename text NOT NULL,
    mime_type text NOT NULL,
    size bigint NOT NULL,
    charged_bytes bigint DEFAULT 0 NOT NULL,
    visibility text NOT NULL,
    folder text,
    tags text[] DEFAULT '{}'::text[] NOT NULL,
    classifier text,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    record_bytes integer DEFAULT 0 NOT NULL,
    source_key text COLLATE pg_catalog."C",
    state text DEFAULT 'live'::text NOT NULL,
    external_id text,
    replaces text,
    expires_at timestamp with time zone,
    sha256 bytea,
    deleted_at timestamp with time zone,
    deleted_cause text,
    deleted_by uuid,
    trashed_bytes bigint DEFAULT 0 NOT NULL,
    trashed_record_bytes integer DEFAULT 0 NOT NULL,
    is_spared boolean DEFAULT false NOT NULL,
    blocked jsonb,
    focus jsonb,
    style text,
    CONSTRAINT files_charged_bytes_check CHECK ((charged_bytes >= 0)),
    CONSTRAINT files_size_check CHECK ((size >= 0)),
    CONSTRAINT files_source_key_check CHECK ((source_key ~~ 'private/%'::text)),
    CONSTRAINT files_state CHECK ((state =
CASE
    WHEN (blocked IS NOT NULL) THEN 'blocked'::text
    WHEN (deleted_at IS NOT NULL) THEN 'trashed'::text
    ELSE 'live'::text
END)),
    CONSTRAINT files_visibility_check CHECK ((visibility = ANY (ARRAY['private'::text, 'public'::text])))
)
WITH (fillfactor='90');

COMMENT ON COLUMN public.files.object_key IS 'Its address, which is empty until its job is done. Null while a direct upload only reserves its quota.';

COMMENT ON COLUMN public.files.source_key IS 'The upload that its job compresses. Null once that is done, unless it is kept.';

COMMENT ON COLUMN public.files.replaces IS 'The external id that it takes over once it is finished.';

COMMENT ON COLUMN public.files.trashed_bytes IS 'What it was charged before it was deleted. So too trashed_record_bytes.';

COMMENT ON COLUMN public.files.is_spared IS 'A repair put it in the trash. It is outside the limit on that, which the backup may have too low.';

COMMENT ON COLUMN public.files.style IS 'It has no foreign key, since a repair replays entries whose style has since been deleted.';

CREATE TABLE public.idempotency_keys (
    subject_id uuid NOT NULL,
    key text NOT NULL,
    file_id uuid NOT NULL,
    job_id uuid,
    upload_id uuid,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    request jsonb NOT NULL,
    is_from_token boolean NOT NULL,
    user_id uuid NOT NULL
);

COMMENT ON COLUMN public.idempotency_keys.request IS 'What is known of the first request. A retry agrees with all of it.';

CREATE TABLE public.integrations (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    name text NOT NULL,
    kind text NOT NULL,
    hash bytea NOT NULL,
    scopes text[] NOT NULL,
    token_ttl_seconds integer NOT NULL,
    rate_per_minute integer,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    disabled_at timestamp with time zone,
    presets text[],
    CONSTRAINT integrations_kind_check CHECK ((kind = ANY (ARRAY['user'::text, 'space'::text]))),
    CONSTRAINT integrations_rate_per_minute_check CHECK ((rate_per_minute > 0)),
    CONSTRAINT integrations_token_ttl_seconds_check CHECK (((token_ttl_seconds >= 1) AND (token_ttl_seconds <= 43200)))
);

CREATE TABLE public.journal_entries (
    object_key text NOT NULL COLLATE pg_catalog."C",
    user_id uuid,
    file_id uuid,
    is_written boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

COMMENT ON TABLE public.journal_entries IS 'The entries in S3 that this database knows of. A tombstone has no user and no file.';

CREATE TABLE public.journal_position (
    only_row boolean DEFAULT true NOT NULL,
    checked_up_to text NOT NULL COLLATE pg_catalog."C",
    checked_table oid NOT NULL,
    is_behind boolean NOT NULL,
    CONSTRAINT journal_position_only_row_check CHECK (only_row)
);

COMMENT ON COLUMN public.journal_position.checked_up_to IS 'This database knows every entry whose key comes before this.';

COMMENT ON COLUMN public.journal_position.checked_table IS 'The oid that this table had at the last check. Loading a dump changes it.';

CREATE TABLE public.login_failures (
    account bytea NOT NULL,
    address text NOT NULL,
    failures integer NOT NULL,
    failed_at timestamp with time zone NOT NULL,
    unchecked integer DEFAULT 0 NOT NULL
);

COMMENT ON COLUMN public.login_failures.unchecked IS 'How many of the failures are passwords that are still being checked.';

CREATE TABLE public.objects_with_old_headers (
    object_key text NOT NULL COLLATE pg_catalog."C"
);

COMMENT ON TABLE public.objects_with_old_headers IS 'Work for an upgrade, which leaves it empty.';

CREATE TABLE public.orphans (
    object_key text NOT NULL COLLATE pg_catalog."C",
    due_at timestamp with time zone NOT NULL,
    late_until timestamp with time zone,
    tries integer DEFAULT 0 NOT NULL,
    url_expires_at timestamp with time zone,
    user_id uuid,
    copied_from text COLLATE pg_catalog."C"
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');

COMMENT ON COLUMN public.orphans.user_id IS 'Whose bytes these are. Null if that is not known.';

COMMENT ON COLUMN public.orphans.copied_from IS 'A key from which a worker may still copy to this one.';

CREATE TABLE public.perceptual_hashes (
    file_id uuid NOT NULL,
    project_id uuid NOT NULL,
    bits bit varying NOT NULL,
    index_keys integer[] NOT NULL
);

CREATE TABLE public.plans (
    project_id uuid NOT NULL,
    name text NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    max_file_size bigint,
    allowed_mimes text[],
    storage_limit bigint,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT plans_max_file_size_check CHECK ((max_file_size >= 0)),
    CONSTRAINT plans_storage_limit_check CHECK ((storage_limit >= 0))
);

CREATE TABLE public.presets (
    project_id uuid NOT NULL,
    name text NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    options jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE public.projects (
    id uuid NOT NULL,
    name text NOT NULL,
    max_inflight integer,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    low_lane_passes integer DEFAULT 0 NOT NULL,
    CONSTRAINT projects_max_inflight_check CHECK ((max_inflight > 0))
);

CREATE TABLE public.schema_migrations (
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);

CREATE TABLE public.schema_version (
    only_row boolean DEFAULT true NOT NULL,
    installed integer NOT NULL,
    minimum integer NOT NULL,
    CONSTRAINT schema_version_only_row_check CHECK (only_row)
);

COMMENT ON COLUMN public.schema_version.installed IS 'The last migration that has been finished, in the bucket too.';

COMMENT ON COLUMN public.schema_version.minimum IS 'The migration that a program must know to use this database.';

CREATE TABLE public.spaces (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    user_id uuid NOT NULL,
    name text NOT NULL,
    login text,
    password_hash text,
    storage_limit bigint,
    storage_used bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    deleted_at timestamp with time zone,
    record_bytes bigint DEFAULT 0 NOT NULL,
    CONSTRAINT spaces_storage_limit_check CHECK ((storage_limit >= 0))
)
WITH (fillfactor='80');

CREATE TABLE public.styles (
    project_id uuid NOT NULL,
    name text NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    look jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);

COMMENT ON TABLE public.styles IS 'Each is also an object in the bucket, which is what render reads.';

CREATE TABLE public.tokens (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    user_id uuid NOT NULL,
    space_id uuid,
    api_key_id uuid,
    integration_id uuid,
    scopes text[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    presets text[],
    fields jsonb DEFAULT '{}'::jsonb NOT NULL,
    CONSTRAINT tokens_check CHECK (((api_key_id IS NULL) <> (integration_id IS NULL)))
);

CREATE TABLE public.unhashed_files (
    file_id uuid NOT NULL,
    due_at timestamp with time zone DEFAULT now() NOT NULL
);

COMMENT ON TABLE public.unhashed_files IS 'Blocked files whose objects a worker has yet to add to blocked_hashes.';

CREATE TABLE public.unmoved_originals (
    job_id uuid NOT NULL,
    recorded_result jsonb,
    is_unannounced boolean NOT NULL,
    not_before timestamp with time zone NOT NULL
);

COMMENT ON TABLE public.unmoved_originals IS 'Work for an upgrade, which leaves it empty.';

CREATE TABLE public.unsynced (
    id uuid NOT NULL,
    user_id uuid NOT NULL,
    changed_at timestamp with time zone NOT NULL,
    unwritten_since timestamp with time zone,
    due_at timestamp with time zone NOT NULL,
    check_objects_at timestamp with time zone
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');

COMMENT ON TABLE public.unsynced IS 'The files, and the deleted users and spaces, whose last change has yet to reach S3.';

COMMENT ON COLUMN public.unsynced.unwritten_since IS 'When the first change that the journal lacks was made.';

COMMENT ON COLUMN public.unsynced.check_objects_at IS 'Until then, each sync also brings the objects to the state of their file.';

CREATE TABLE public.uploads (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    user_id uuid NOT NULL,
    space_id uuid,
    file_id uuid NOT NULL,
    job_id uuid,
    size bigint NOT NULL,
    work jsonb,
    state text DEFAULT 'open'::text NOT NULL,
    refusal text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    url_expires_at timestamp with time zone NOT NULL,
    completed_by uuid,
    limited_preset text,
    priority text DEFAULT 'normal'::text NOT NULL,
    external_id text,
    CONSTRAINT uploads_state_check CHECK ((state = ANY (ARRAY['open'::text, 'completed'::text, 'closed'::text])))
);

COMMENT ON COLUMN public.uploads.external_id IS 'Its file takes this only at completion, so that an abandoned upload holds no name.';

CREATE TABLE public.usage (
    project_id uuid NOT NULL,
    day date DEFAULT ((now() AT TIME ZONE 'UTC'::text))::date NOT NULL,
    counter uuid NOT NULL,
    window_start timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    window_requests integer DEFAULT 0 NOT NULL,
    requests bigint DEFAULT 0 NOT NULL,
    jobs_done bigint DEFAULT 0 NOT NULL,
    jobs_failed bigint DEFAULT 0 NOT NULL,
    bytes_in bigint DEFAULT 0 NOT NULL,
    bytes_out bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='50');

CREATE TABLE public.users (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    external_id text NOT NULL,
    plan text NOT NULL,
    password_hash text,
    storage_used bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    deleted_at timestamp with time zone,
    record_bytes bigint DEFAULT 0 NOT NULL,
    trash_bytes bigint DEFAULT 0 NOT NULL,
    trash_record_bytes bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='80');

CREATE UNLOGGED TABLE public.wait_slots (
    slot integer NOT NULL,
    taken_until timestamp with time zone NOT NULL
);

COMMENT ON TABLE public.wait_slots IS 'A request that waits for a job holds one. They lapse, so a crash leaks none.';

CREATE TABLE public.webhook_events (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    project_id uuid NOT NULL,
    payload jsonb NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    sending boolean DEFAULT false NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    last_attempt_at timestamp with time zone,
    response_status integer,
    error text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    type text NOT NULL,
    user_id uuid NOT NULL,
    job_id uuid,
    CONSTRAINT webhook_events_check CHECK (((status = 'pending'::text) = (due_at IS NOT NULL))),
    CONSTRAINT webhook_events_status_check CHECK ((status = ANY (ARRAY['pending'::text, 'delivered'::text, 'failed'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');

COMMENT ON COLUMN public.webhook_events.payload IS 'What record_event found when the event happened.';

CREATE TABLE public.webhooks (
    project_id uuid NOT NULL,
    url text NOT NULL,
    secret bytea NOT NULL,
    previous_secret bytea,
    previous_secret_until timestamp with time zone,
    includes_urls boolean NOT NULL,
    events text[] DEFAULT '{job.done,job.failed}'::text[] NOT NULL
);

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_hash_key UNIQUE (hash);

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.daily_usage
    ADD CONSTRAINT daily_usage_pkey PRIMARY KEY (project_id, day);

ALTER TABLE ONLY public.displaced_names
    ADD CONSTRAINT displaced_names_pkey PRIMARY KEY (file_id);

ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (user_id);

ALTER TABLE ONLY public.file_tags
    ADD CONSTRAINT file_tags_pkey PRIMARY KEY (user_id, tag, created_at, id);

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_object_key_key UNIQUE (object_key);

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);

ALTER TABLE public.files
    ADD CONSTRAINT files_styled_is_not_exposed CHECK (((style IS NULL) OR (object_key !~~ 'public/%'::text))) NOT VALID;

ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (subject_id, is_from_token, key);

ALTER TABLE ONLY public.integrations
    ADD CONSTRAINT integrations_hash_key UNIQUE (hash);

ALTER TABLE ONLY public.integrations
    ADD CONSTRAINT integrations_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_file_id_key UNIQUE (file_id);

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.journal_entries
    ADD CONSTRAINT journal_entries_pkey PRIMARY KEY (object_key);

ALTER TABLE ONLY public.journal_position
    ADD CONSTRAINT journal_position_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY public.login_failures
    ADD CONSTRAINT login_failures_pkey PRIMARY KEY (account, address);

ALTER TABLE ONLY public.objects_with_old_headers
    ADD CONSTRAINT objects_with_old_headers_pkey PRIMARY KEY (object_key);

ALTER TABLE ONLY public.orphans
    ADD CONSTRAINT orphans_pkey PRIMARY KEY (object_key);

ALTER TABLE ONLY public.perceptual_hashes
    ADD CONSTRAINT perceptual_hashes_pkey PRIMARY KEY (file_id);

ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (project_id, name);

ALTER TABLE ONLY public.presets
    ADD CONSTRAINT presets_pkey PRIMARY KEY (project_id, name);

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_name_key UNIQUE (name);

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (name);

ALTER TABLE ONLY public.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (only_row);

ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.styles
    ADD CONSTRAINT styles_pkey PRIMARY KEY (project_id, name);

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.unhashed_files
    ADD CONSTRAINT unhashed_files_pkey PRIMARY KEY (file_id);

ALTER TABLE ONLY public.unmoved_originals
    ADD CONSTRAINT unmoved_originals_pkey PRIMARY KEY (job_id);

ALTER TABLE ONLY public.unsynced
    ADD CONSTRAINT unsynced_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.uploads
    ADD CONSTRAINT uploads_file_id_key UNIQUE (file_id);

ALTER TABLE ONLY public.uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (day, project_id, counter);

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.wait_slots
    ADD CONSTRAINT wait_slots_pkey PRIMARY KEY (slot);

ALTER TABLE ONLY public.webhook_events
    ADD CONSTRAINT webhook_events_pkey PRIMARY KEY (id);

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (project_id);

CREATE INDEX blocked_hashes_by_file ON public.blocked_hashes USING btree (file_id);

CREATE INDEX blocked_hashes_by_size ON public.blocked_hashes USING btree (project_id, size);

CREATE INDEX file_tags_by_project ON public.file_tags USING btree (project_id, tag, created_at, id);

CREATE INDEX files_by_classifier ON public.files USING btree (user_id, classifier, created_at, id) WHERE (classifier IS NOT NULL);

CREATE INDEX files_by_external_id ON public.files USING btree (project_id, external_id, created_at, id) WHERE (external_id IS NOT NULL);

CREATE INDEX files_by_folder ON public.files USING btree (user_id, folder, created_at, id) WHERE (folder IS NOT NULL);

CREATE INDEX files_by_project ON public.files USING btree (project_id, state, created_at, id);

CREATE INDEX files_by_project_classifier ON public.files USING btree (project_id, classifier, created_at, id) WHERE (classifier IS NOT NULL);

CREATE INDEX files_by_project_visibility ON public.files USING btree (project_id, visibility, created_at, id);

CREATE INDEX files_by_sha256 ON public.files USING btree (project_id, sha256, created_at, id, user_id) WHERE (sha256 IS NOT NULL);

CREATE UNIQUE INDEX files_by_source ON public.files USING btree (source_key) WHERE (source_key IS NOT NULL);

CREATE INDEX files_by_space ON public.files USING btree (space_id, created_at, id) WHERE (space_id IS NOT NULL);

CREATE INDEX files_by_style ON public.files USING btree (project_id, style) WHERE (style IS NOT NULL);

CREATE INDEX files_by_user ON public.files USING btree (user_id, state, created_at, id);

CREATE INDEX files_by_visibility ON public.files USING btree (user_id, visibility, created_at, id);

CREATE INDEX files_expiring ON public.files USING btree (expires_at) WHERE ((state = 'live'::text) AND (expires_at IS NOT NULL));

CREATE UNIQUE INDEX files_external_id ON public.files USING btree (user_id, external_id) WHERE ((external_id IS NOT NULL) AND (deleted_at IS NULL));

CREATE INDEX files_trashed ON public.files USING btree (deleted_at) WHERE (state = 'trashed'::text);

CREATE INDEX files_trashed_by_user ON public.files USING btree (user_id, deleted_at) WHERE (state = 'trashed'::text);

CREATE INDEX idempotency_keys_age ON public.idempotency_keys USING btree (created_at);

CREATE INDEX idempotency_keys_by_user ON public.idempotency_keys USING btree (user_id);

CREATE INDEX idempotency_keys_upload ON public.idempotency_keys USING btree (upload_id) WHERE (upload_id IS NOT NULL);

CREATE INDEX jobs_by_output ON public.jobs USING btree (output_key) WHERE (output_key IS NOT NULL);

CREATE INDEX jobs_by_space ON public.jobs USING btree (space_id, created_at, id) WHERE (space_id IS NOT NULL);

CREATE INDEX jobs_by_user ON public.jobs USING btree (user_id, created_at, id);

CREATE INDEX jobs_due ON public.jobs USING btree (due_at) WHERE (due_at IS NOT NULL);

CREATE INDEX jobs_failed ON public.jobs USING btree (project_id, created_at, id) WHERE (state = 'failed'::text);

CREATE INDEX jobs_listing ON public.jobs USING btree (project_id, created_at, id);

CREATE INDEX jobs_pending ON public.jobs USING btree (project_id, priority, turn, id) WHERE (state = 'pending'::text);

CREATE INDEX jobs_pending_by_user ON public.jobs USING btree (user_id, priority, turn) WHERE (state = 'pending'::text);

CREATE INDEX jobs_processing ON public.jobs USING btree (project_id) WHERE (state = 'processing'::text);

CREATE INDEX journal_entries_age ON public.journal_entries USING btree (created_at);

CREATE INDEX journal_entries_by_owner ON public.journal_entries USING btree (user_id, file_id);

CREATE INDEX login_failures_age ON public.login_failures USING btree (failed_at);

CREATE INDEX orphans_by_user ON public.orphans USING btree (user_id);

CREATE INDEX orphans_due ON public.orphans USING btree (due_at);

CREATE INDEX perceptual_hashes_by_key ON public.perceptual_hashes USING gin (index_keys) WITH (fastupdate=off);

CREATE INDEX spaces_deleted ON public.spaces USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);

CREATE INDEX spaces_listing ON public.spaces USING btree (user_id, created_at, id);

CREATE UNIQUE INDEX spaces_login ON public.spaces USING btree (project_id, lower(login)) WHERE (deleted_at IS NULL);

CREATE INDEX tokens_expiry ON public.tokens USING btree (expires_at);

CREATE INDEX tokens_space ON public.tokens USING btree (space_id) WHERE (space_id IS NOT NULL);

CREATE INDEX tokens_user ON public.tokens USING btree (user_id);

CREATE INDEX unmoved_originals_due ON public.unmoved_originals USING btree (not_before);

CREATE INDEX unsynced_by_user ON public.unsynced USING btree (user_id, unwritten_since);

CREATE INDEX unsynced_due ON public.unsynced USING btree (due_at);

CREATE INDEX uploads_age ON public.uploads USING btree (created_at);

CREATE INDEX uploads_by_url_expiry ON public.uploads USING btree (user_id, url_expires_at);

CREATE INDEX uploads_open ON public.uploads USING btree (expires_at) WHERE (state = 'open'::text);

CREATE INDEX uploads_open_by_user ON public.uploads USING btree (user_id, created_at, id) WHERE (state = 'open'::text);

CREATE INDEX users_by_storage ON public.users USING btree (project_id, storage_used, id) WHERE (deleted_at IS NULL);

CREATE INDEX users_deleted ON public.users USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);

CREATE UNIQUE INDEX users_external_id ON public.users USING btree (project_id, external_id) WHERE (deleted_at IS NULL);

CREATE INDEX users_listing ON public.users USING btree (project_id, created_at, id) WHERE (deleted_at IS NULL);

CREATE INDEX webhook_events_age ON public.webhook_events USING btree (created_at);

CREATE INDEX webhook_events_by_user ON public.webhook_events USING btree (user_id);

CREATE INDEX webhook_events_due ON public.webhook_events USING btree (project_id, due_at) WHERE (status = 'pending'::text);

CREATE INDEX webhook_events_listing ON public.webhook_events USING btree (project_id, created_at, id);

CREATE INDEX webhook_events_sending ON public.webhook_events USING btree (project_id) WHERE sending;

CREATE TRIGGER count_trash AFTER DELETE OR UPDATE OF state, trashed_bytes, trashed_record_bytes ON public.files FOR EACH ROW EXECUTE FUNCTION public.count_trash();

CREATE TRIGGER index_file_tags AFTER INSERT OR DELETE OR UPDATE OF tags, created_at ON public.files FOR EACH ROW EXECUTE FUNCTION public.index_file_tags();

CREATE TRIGGER note_file_change AFTER INSERT OR UPDATE OF object_key, source_key, space_id, filename, folder, tags, classifier, metadata, external_id, expires_at, state, blocked, focus, style ON public.files FOR EACH ROW WHEN ((new.object_key IS NOT NULL)) EXECUTE FUNCTION public.note_file_change();

CREATE TRIGGER uncount_records AFTER DELETE ON public.files REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION public.uncount_records();

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);

ALTER TABLE ONLY public.blocked_hashes
    ADD CONSTRAINT blocked_hashes_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.files(id) ON DELETE CASCADE;

ALTER TABLE ONLY public.displaced_names
    ADD CONSTRAINT displaced_names_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.files(id) ON DELETE CASCADE;

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_space_id_fkey FOREIGN KEY (space_id) REFERENCES public.spaces(id);

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);

ALTER TABLE ONLY public.integrations
    ADD CONSTRAINT integrations_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.files(id);

ALTER TABLE ONLY public.perceptual_hashes
    ADD CONSTRAINT perceptual_hashes_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.files(id) ON DELETE CASCADE;

ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);

ALTER TABLE ONLY public.presets
    ADD CONSTRAINT presets_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);

ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);

ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);

ALTER TABLE ONLY public.styles
    ADD CONSTRAINT styles_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_space_id_fkey FOREIGN KEY (space_id) REFERENCES public.spaces(id);

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);

ALTER TABLE ONLY public.unhashed_files
    ADD CONSTRAINT unhashed_files_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.files(id) ON DELETE CASCADE;

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_plan FOREIGN KEY (project_id, plan) REFERENCES public.plans(project_id, name);

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
