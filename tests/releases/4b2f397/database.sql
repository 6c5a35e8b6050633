--
-- PostgreSQL database dump
--

\restrict nZpoWKPc2v38m0LS3x4i3pItnRKG1SBXaf7W3U0KyfdT5Yx0d6E8ZmTMWGi6JHs

-- Dumped from database version 17.10
-- Dumped by pg_dump version 17.10

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: jobs; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.jobs (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    user_id uuid NOT NULL,
    space_id uuid,
    file_id uuid,
    object_key text NOT NULL COLLATE pg_catalog."C",
    original_size bigint NOT NULL,
    work jsonb NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    turn bigint NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    claim integer DEFAULT 0 NOT NULL,
    due_at timestamp with time zone,
    write_until timestamp with time zone,
    delayed_since timestamp with time zone,
    result jsonb,
    error text,
    error_code text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone,
    error_cause text,
    CONSTRAINT jobs_check CHECK (((state <> ALL (ARRAY['delayed'::text, 'processing'::text, 'settling'::text])) OR (due_at IS NOT NULL))),
    CONSTRAINT jobs_check1 CHECK (((state <> 'done'::text) OR (result IS NOT NULL))),
    CONSTRAINT jobs_check2 CHECK (((state <> ALL (ARRAY['settling'::text, 'failed'::text])) OR (error_code IS NOT NULL))),
    CONSTRAINT jobs_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'delayed'::text, 'processing'::text, 'settling'::text, 'done'::text, 'failed'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_index_cleanup='on');


--
-- Name: COLUMN jobs.due_at; Type: COMMENT; Schema: public; Owner: -
--

COMMENT ON COLUMN public.jobs.due_at IS 'When the reaper next acts on the job. job_state(state, due_at) decides what it does. Null if it has nothing to do.';


--
-- Name: announce_job(public.jobs); Type: FUNCTION; Schema: public; Owner: -
--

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

    INSERT INTO webhook_events (project_id, job)
    SELECT project_id, jsonb_build_object(
        'version', 1,
        'id', j.id, 'project_id', j.project_id, 'user_id', j.user_id, 'space_id', j.space_id, 'file_id', j.file_id,
        'state', j.state, 'attempts', j.attempts,
        'object_key', j.object_key, 'original_size', j.original_size,
        'result', CASE WHEN j.state = 'done' THEN j.result END,
        'error', j.error, 'error_code', j.error_code, 'error_cause', j.error_cause,
        'created_at', j.created_at, 'started_at', j.started_at, 'finished_at', j.finished_at)
    FROM webhooks WHERE project_id = j.project_id;
    RETURN FOUND;
END $$;


--
-- Name: authenticate_any_token(uuid); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.authenticate_any_token(p_token uuid) RETURNS TABLE(project_id uuid, user_id uuid, space_id uuid, external_id text, scopes text[], presets text[], expired boolean, retry_after integer)
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: authenticate_key(bytea); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.authenticate_key(p_hash bytea) RETURNS TABLE(key_id uuid, project_id uuid, scopes text[], retry_after integer)
    LANGUAGE plpgsql
    AS $$
DECLARE
    k api_keys;
    counter uuid;
BEGIN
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


--
-- Name: authenticate_token(uuid); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.authenticate_token(p_token uuid) RETURNS TABLE(project_id uuid, user_id uuid, space_id uuid, external_id text, scopes text[], expired boolean, retry_after integer)
    LANGUAGE sql
    AS $$
    SELECT project_id, user_id, space_id, external_id, scopes, expired, retry_after
    FROM authenticate_any_token(p_token) WHERE presets IS NULL
$$;


--
-- Name: claim_job(uuid, integer, interval); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.claim_job(p_from uuid, p_default_cap integer, p_lease interval) RETURNS TABLE(project uuid, job public.jobs)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    wrapped boolean := false;
    cap integer;
BEGIN
    SELECT project_id INTO project FROM jobs
    WHERE state = 'pending' AND project_id >= p_from ORDER BY project_id, turn, id LIMIT 1;
    LOOP
        IF project IS NULL AND NOT wrapped THEN
            wrapped := true;
            SELECT project_id INTO project FROM jobs WHERE state = 'pending' ORDER BY project_id, turn, id LIMIT 1;
        END IF;
        IF project IS NULL OR (wrapped AND project >= p_from) THEN
            RETURN;
        END IF;
        EXIT WHEN (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project)
                < (SELECT coalesce(max_inflight, p_default_cap) FROM projects WHERE id = project);
        SELECT project_id INTO project FROM jobs
        WHERE state = 'pending' AND project_id > project ORDER BY project_id, turn, id LIMIT 1;
    END LOOP;

    -- Wait for the lock: skipping would strand work. FOR UPDATE would wait on foreign keys' share locks too.
    SELECT coalesce(max_inflight, p_default_cap) INTO cap FROM projects WHERE id = project FOR NO KEY UPDATE;
    -- A statement of its own, so that its snapshot sees the claim of whoever held the lock before.
    IF (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project) < cap THEN
        UPDATE jobs
        SET state = 'processing', attempts = attempts + 1, claim = claim + 1,
            started_at = clock_timestamp(), due_at = clock_timestamp() + p_lease
        WHERE id = (SELECT id FROM jobs WHERE state = 'pending' AND project_id = project
                    ORDER BY turn, id LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING * INTO job;
    END IF;
    RETURN NEXT;
END $$;


--
-- Name: claim_next_job(uuid, integer, interval); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.claim_next_job(p_from uuid, p_default_cap integer, p_lease interval) RETURNS TABLE(project uuid, job public.jobs)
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
    from_turn bigint;
BEGIN
    SELECT project_id INTO project FROM jobs
    WHERE state = 'pending' AND project_id >= p_from ORDER BY project_id, turn, id LIMIT 1;
    LOOP
        IF project IS NULL AND NOT wrapped THEN
            wrapped := true;
            SELECT project_id INTO project FROM jobs WHERE state = 'pending' ORDER BY project_id, turn, id LIMIT 1;
        END IF;
        IF project IS NULL OR (wrapped AND project >= p_from) THEN
            RETURN;
        END IF;
        EXIT WHEN (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project)
                < (SELECT coalesce(max_inflight, p_default_cap) FROM projects WHERE id = project);
        SELECT project_id INTO project FROM jobs
        WHERE state = 'pending' AND project_id > project ORDER BY project_id, turn, id LIMIT 1;
    END LOOP;

    -- Wait for the lock: skipping would strand work. FOR UPDATE would wait on foreign keys' share locks too.
    SELECT coalesce(max_inflight, p_default_cap), low_lane_passes INTO cap, passes
    FROM projects WHERE id = project FOR NO KEY UPDATE;
    -- A statement of its own, so that its snapshot sees the claim of whoever held the lock before.
    IF (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project) < cap THEN
        PERFORM FROM jobs WHERE state = 'pending' AND project_id = project AND turn >= first_turn('low')
        ORDER BY turn, id LIMIT 1;
        low_is_waiting := FOUND;
        -- The twentieth claim goes to the low lane, so that a busy project's import ends.
        from_turn := first_turn(CASE WHEN low_is_waiting AND passes >= 19 THEN 'low' ELSE 'normal' END);
        UPDATE jobs
        SET state = 'processing', attempts = attempts + 1, claim = claim + 1,
            started_at = clock_timestamp(), due_at = clock_timestamp() + p_lease
        WHERE id = (SELECT id FROM jobs WHERE state = 'pending' AND project_id = project AND turn >= from_turn
                    ORDER BY turn, id LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING * INTO job;
        -- The count also starts again if every low job was locked, so that the normal lane does not wait for them.
        IF low_is_waiting AND job_priority(job.turn) = 'normal' AND job.id IS NOT NULL THEN
            UPDATE projects SET low_lane_passes = passes + 1 WHERE id = project;
        ELSIF passes > 0 THEN
            UPDATE projects SET low_lane_passes = 0 WHERE id = project;
        END IF;
    END IF;
    RETURN NEXT;
END $$;


--
-- Name: complete_job(uuid, uuid, jsonb, text, bigint, boolean); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.complete_job(p_job uuid, p_user uuid, p_result jsonb, p_mime_type text, p_stored_bytes bigint, p_even_if_swept boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    j jobs;
BEGIN
    PERFORM FROM users WHERE id = p_user FOR NO KEY UPDATE;
    UPDATE jobs
    SET state = 'done', result = p_result, error = NULL, error_code = NULL, error_cause = NULL, delayed_since = NULL,
        due_at = NULL, finished_at = now()
    WHERE id = p_job AND file_id IS NOT NULL AND state <> 'done'
      AND (state <> 'failed' OR due_at IS NOT NULL OR p_even_if_swept)
    RETURNING * INTO j;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE files SET size = (p_result #>> '{main,size}')::bigint, mime_type = p_mime_type WHERE id = j.file_id;
    PERFORM set_charge(j.file_id, p_stored_bytes, false);
    RETURN announce_job(j);
END $$;


--
-- Name: count_record(uuid); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.count_record(p_file uuid) RETURNS text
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
    IF is_over AND f.growth > 0 THEN
        RETURN 'user';
    END IF;

    IF f.space_id IS NOT NULL THEN
        UPDATE spaces SET record_bytes = record_bytes + f.growth WHERE id = f.space_id
        RETURNING record_bytes > record_allowance(storage_limit) INTO is_over;
        IF is_over AND f.growth > 0 THEN
            RETURN 'space';
        END IF;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: count_request(uuid, uuid, integer); Type: FUNCTION; Schema: public; Owner: -
--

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


--
-- Name: describe_job_event(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.describe_job_event() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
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


--
-- Name: first_turn(text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.first_turn(priority text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    RETURN CASE priority WHEN 'low'::text THEN ((1)::bigint << 62) ELSE (0)::bigint END;


--
-- Name: follow_indexes(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.follow_indexes() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config(setting, 'off', true) FROM unnest(ARRAY['enable_sort', 'enable_material', 'jit']) setting;
END $$;


--
-- Name: index_file_tags(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.index_file_tags() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF OLD.tags <> '{}' THEN
        DELETE FROM file_tags
        WHERE user_id = OLD.user_id AND tag = ANY (OLD.tags) AND created_at = OLD.created_at AND id = OLD.id;
    END IF;
    IF NEW.tags <> '{}' THEN
        INSERT INTO file_tags SELECT NEW.user_id, unnest(NEW.tags), NEW.created_at, NEW.id;
    END IF;
    RETURN NULL;
END $$;


--
-- Name: job_is_active(text, timestamp with time zone); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.job_is_active(state text, due_at timestamp with time zone) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN ((state = 'pending'::text) OR (due_at IS NOT NULL));


--
-- Name: job_priority(bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.job_priority(turn bigint) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN (turn >= ((1)::bigint << 62)) THEN 'low'::text ELSE 'normal'::text END;


--
-- Name: job_state(text, timestamp with time zone); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.job_state(state text, due_at timestamp with time zone) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN ((state = 'failed'::text) AND (due_at IS NOT NULL)) THEN 'rechecking'::text ELSE state END;


--
-- Name: job_status(text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.job_status(state text) RETURNS text
    LANGUAGE sql IMMUTABLE
    RETURN CASE state WHEN 'delayed'::text THEN 'pending'::text WHEN 'settling'::text THEN 'processing'::text ELSE state END;


--
-- Name: last_turn(text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.last_turn(priority text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    RETURN (public.first_turn(priority) + (((1)::bigint << 62) - 1));


--
-- Name: next_turn(uuid, uuid, text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.next_turn(p_project uuid, p_user uuid, p_priority text) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_sort TO 'off'
    AS $$
DECLARE
    lowest bigint := first_turn(p_priority);
    highest bigint := last_turn(p_priority);
    front bigint;
BEGIN
    SELECT turn INTO front FROM jobs
    WHERE state = 'pending' AND project_id = p_project AND turn BETWEEN lowest AND highest ORDER BY turn LIMIT 1;
    RETURN 1 + coalesce(
        (SELECT turn FROM jobs WHERE state = 'pending' AND user_id = p_user AND turn BETWEEN lowest AND highest
         ORDER BY turn DESC LIMIT 1),
        least(front, (SELECT max(turn) FROM jobs
                      WHERE state = 'processing' AND project_id = p_project AND turn BETWEEN lowest AND highest)),
        lowest);
END $$;


--
-- Name: next_turn(uuid, uuid); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.next_turn(p_project uuid, p_user uuid) RETURNS bigint
    LANGUAGE sql STABLE
    RETURN public.next_turn(p_project, p_user, 'normal'::text);


--
-- Name: record_allowance(bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.record_allowance(storage_limit bigint) RETURNS numeric
    LANGUAGE sql IMMUTABLE STRICT
    RETURN GREATEST((2.0 * (storage_limit)::numeric), (10000000)::numeric);


--
-- Name: set_charge(uuid, bigint, boolean); Type: FUNCTION; Schema: public; Owner: -
--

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


--
-- Name: uncount_records(); Type: FUNCTION; Schema: public; Owner: -
--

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


--
-- Name: api_keys; Type: TABLE; Schema: public; Owner: -
--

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


--
-- Name: daily_usage; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.daily_usage (
    project_id uuid NOT NULL,
    day date NOT NULL,
    requests bigint NOT NULL,
    jobs_done bigint NOT NULL,
    jobs_failed bigint NOT NULL,
    bytes_in bigint NOT NULL,
    bytes_out bigint NOT NULL
);


--
-- Name: erasures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.erasures (
    user_id uuid NOT NULL,
    project_id uuid NOT NULL,
    external_id text NOT NULL
);


--
-- Name: file_tags; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.file_tags (
    user_id uuid NOT NULL,
    tag text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    id uuid NOT NULL
);


--
-- Name: files; Type: TABLE; Schema: public; Owner: -
--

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
    CONSTRAINT files_charged_bytes_check CHECK ((charged_bytes >= 0)),
    CONSTRAINT files_size_check CHECK ((size >= 0)),
    CONSTRAINT files_visibility_check CHECK ((visibility = ANY (ARRAY['private'::text, 'public'::text])))
)
WITH (fillfactor='90');


--
-- Name: idempotency_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.idempotency_keys (
    subject_id uuid NOT NULL,
    key text NOT NULL,
    fingerprint bytea NOT NULL,
    file_id uuid NOT NULL,
    job_id uuid,
    upload_id uuid,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: integrations; Type: TABLE; Schema: public; Owner: -
--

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


--
-- Name: login_failures; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.login_failures (
    account bytea NOT NULL,
    address text NOT NULL,
    failures integer NOT NULL,
    failed_at timestamp with time zone NOT NULL
);


--
-- Name: orphaned_objects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.orphaned_objects (
    object_key text NOT NULL COLLATE pg_catalog."C",
    due_at timestamp with time zone NOT NULL,
    late_until timestamp with time zone,
    tries integer DEFAULT 0 NOT NULL,
    url_expires_at timestamp with time zone,
    user_id uuid
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');


--
-- Name: plans; Type: TABLE; Schema: public; Owner: -
--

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


--
-- Name: presets; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.presets (
    project_id uuid NOT NULL,
    name text NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    options jsonb NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: projects; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.projects (
    id uuid NOT NULL,
    name text NOT NULL,
    max_inflight integer,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    low_lane_passes integer DEFAULT 0 NOT NULL,
    CONSTRAINT projects_max_inflight_check CHECK ((max_inflight > 0))
);


--
-- Name: schema_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.schema_migrations (
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: spaces; Type: TABLE; Schema: public; Owner: -
--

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


--
-- Name: tokens; Type: TABLE; Schema: public; Owner: -
--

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
    CONSTRAINT tokens_check CHECK (((api_key_id IS NULL) <> (integration_id IS NULL)))
);


--
-- Name: uploads; Type: TABLE; Schema: public; Owner: -
--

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
    url_expires_at timestamp with time zone,
    completed_by uuid,
    limited_preset text,
    priority text DEFAULT 'normal'::text NOT NULL,
    CONSTRAINT uploads_state_check CHECK ((state = ANY (ARRAY['open'::text, 'completed'::text, 'closed'::text])))
);


--
-- Name: usage; Type: TABLE; Schema: public; Owner: -
--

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


--
-- Name: users; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.users (
    id uuid NOT NULL,
    project_id uuid NOT NULL,
    external_id text NOT NULL,
    plan text NOT NULL,
    password_hash text,
    storage_used bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    deleted_at timestamp with time zone,
    record_bytes bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='80');


--
-- Name: webhook_events; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhook_events (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    project_id uuid NOT NULL,
    job jsonb NOT NULL,
    status text DEFAULT 'pending'::text NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    sending boolean DEFAULT false NOT NULL,
    due_at timestamp with time zone DEFAULT now(),
    last_attempt_at timestamp with time zone,
    response_status integer,
    error text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT webhook_events_check CHECK (((status = 'pending'::text) = (due_at IS NOT NULL))),
    CONSTRAINT webhook_events_status_check CHECK ((status = ANY (ARRAY['pending'::text, 'delivered'::text, 'failed'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');


--
-- Name: COLUMN webhook_events.job; Type: COMMENT; Schema: public; Owner: -
--

COMMENT ON COLUMN public.webhook_events.job IS 'The event''s record: JobEvent in shared/db/src/events.rs. With no "version", it is the whole row of the job.';


--
-- Name: webhooks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhooks (
    project_id uuid NOT NULL,
    url text NOT NULL,
    secret bytea NOT NULL,
    previous_secret bytea,
    previous_secret_until timestamp with time zone,
    includes_urls boolean DEFAULT true NOT NULL,
    events text[] DEFAULT '{job.done,job.failed}'::text[] NOT NULL
);


--
-- Data for Name: api_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.api_keys (id, project_id, name, hash, scopes, rate_per_minute, created_at, last_used_at, revoked_at) FROM stdin;
01a2c668-dde3-7462-acdc-486ec8b4a467	4335eba7-0c3e-4e15-9525-47744b825ff8	first	\\x6435f3191b661718a81d1afcca4e3d7018aa89cedbe14b5ee52fd1485c148d98	{files:read,files:write,files:delete,users:read,users:write,spaces:read,spaces:write,tokens:write,project:admin}	6000	2026-12-30 10:04:51.043768+00	2026-12-30 10:04:51.256315+00	\N
\.


--
-- Data for Name: daily_usage; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.daily_usage (project_id, day, requests, jobs_done, jobs_failed, bytes_in, bytes_out) FROM stdin;
\.


--
-- Data for Name: erasures; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.erasures (user_id, project_id, external_id) FROM stdin;
\.


--
-- Data for Name: file_tags; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.file_tags (user_id, tag, created_at, id) FROM stdin;
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:51.976199+00	01a2c668-e189-754b-9f96-03b1b88dc652
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:51.976199+00	01a2c668-e189-754b-9f96-03b1b88dc652
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:52.028391+00	01a2c668-e1bd-73f7-bbba-ef7f12bd51ec
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:52.028391+00	01a2c668-e1bd-73f7-bbba-ef7f12bd51ec
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:53.123922+00	01a2c668-e605-7310-aec7-85e84a0e79ec
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:53.123922+00	01a2c668-e605-7310-aec7-85e84a0e79ec
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:53.234146+00	01a2c668-e673-73fc-8171-3f46e132b022
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:53.234146+00	01a2c668-e673-73fc-8171-3f46e132b022
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:54.089066+00	01a2c668-e9c9-73bf-8338-3b297619fc63
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:54.089066+00	01a2c668-e9c9-73bf-8338-3b297619fc63
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:54.698349+00	01a2c668-ec2b-7385-a6ea-b1a08ca1ebb1
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:54.698349+00	01a2c668-ec2b-7385-a6ea-b1a08ca1ebb1
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:55.310302+00	01a2c668-ee8f-76a2-b963-33fbdd17ae92
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:55.310302+00	01a2c668-ee8f-76a2-b963-33fbdd17ae92
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:55.813617+00	01a2c668-f086-76eb-8cb9-cb8622814aea
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:55.813617+00	01a2c668-f086-76eb-8cb9-cb8622814aea
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:56.273567+00	01a2c668-f252-76c2-9d4f-37a34e51b125
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:56.273567+00	01a2c668-f252-76c2-9d4f-37a34e51b125
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:56.737788+00	01a2c668-f422-708c-8198-f11d61003525
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:56.737788+00	01a2c668-f422-708c-8198-f11d61003525
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:57.207157+00	01a2c668-f5f8-7391-ac22-688af4a8c472
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:57.207157+00	01a2c668-f5f8-7391-ac22-688af4a8c472
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:57.62439+00	01a2c668-f799-72c7-95f0-5aa352b4fb6d
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:57.62439+00	01a2c668-f799-72c7-95f0-5aa352b4fb6d
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:58.111181+00	01a2c668-f97f-74e0-b9ed-91a7806cc73e
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:58.111181+00	01a2c668-f97f-74e0-b9ed-91a7806cc73e
01a2c668-df07-7632-a5b5-492661d9e5aa	beach	2026-12-30 10:04:58.938514+00	01a2c668-fcbb-70b8-947b-5a66ce5dedb5
01a2c668-df07-7632-a5b5-492661d9e5aa	ü	2026-12-30 10:04:58.938514+00	01a2c668-fcbb-70b8-947b-5a66ce5dedb5
\.


--
-- Data for Name: files; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.files (id, project_id, user_id, space_id, object_key, filename, mime_type, size, charged_bytes, visibility, folder, tags, classifier, metadata, created_at, record_bytes) FROM stdin;
01a2c668-ec2b-7385-a6ea-b1a08ca1ebb1	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/465134af85a48751a349fa86e5ae3ba4	ü.png	image/png	894	894	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:54.698349+00	1664
01a2c668-e605-7310-aec7-85e84a0e79ec	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/62d9a24fe71f861ea0b3180f74cca4b4	ü.png	image/webp	290	290	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:53.123922+00	1664
01a2c668-e1e8-74c9-8b9e-8be7e220a1cc	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/9ce78021f507813b96ed8ccda68405bd	ü.png	image/png	40	40	private	\N	{}	\N	{}	2026-12-30 10:04:52.071432+00	1010
01a2c668-e20e-767c-a217-c3745518ce92	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/d49868e2395784438a458bf15fd76ebf	ü.png	image/png	50	50	public	\N	{}	\N	{}	2026-12-30 10:04:52.109116+00	1010
01a2c668-e673-73fc-8171-3f46e132b022	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/db3294599aa28f659f7d6e1899f45bb1	ü.png	image/png	894	894	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:53.234146+00	1664
01a2c668-ee8f-76a2-b963-33fbdd17ae92	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/65031f43f6ba868893b34cc80807a41f	ü.png	image/png	894	894	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:55.310302+00	1664
01a2c668-e2fc-7382-9595-d31293ed9241	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/bac9372b01e58dac904dddaa4575f5d5	note.txt	text/plain	7	7	private	\N	{}	\N	{}	2026-12-30 10:04:52.346825+00	1012
01a2c668-e189-754b-9f96-03b1b88dc652	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/3a3ffc06215a80b5aa3793f74bb5ae8d	ü.png	image/webp	196	2411	private	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:51.976199+00	1664
01a2c668-e1bd-73f7-bbba-ef7f12bd51ec	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	01a2c668-df38-72b4-b247-77979113de78	public/4335eba7-0c3e-4e15-9525-47744b825ff8/897699fb15f58a2d950d046b661b6d08	ü.png	image/webp	196	2411	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:52.028391+00	1664
01a2c668-e9c9-73bf-8338-3b297619fc63	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/68bdbc43f6968fc38279e0378590b23e	ü.png	image/png	894	894	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:54.089066+00	1664
01a2c668-e22a-7655-81d0-c0ec25c0250a	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/dad93c1ec03c87b4993ef5362fc8d224	direct.png	image/webp	410	410	private	\N	{}	\N	{}	2026-12-30 10:04:52.217397+00	1014
01a2c668-f086-76eb-8cb9-cb8622814aea	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/47a44d173edb86fdac4159a0ad150cca	ü.png	image/png	894	2411	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:55.813617+00	1664
01a2c668-f252-76c2-9d4f-37a34e51b125	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/2e886d93a6788b13b43822b063451762	ü.png	image/png	894	2411	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:56.273567+00	1664
01a2c668-f422-708c-8198-f11d61003525	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/d5316b72876b8ce18ac442766e9877bb	ü.png	image/png	894	2411	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:56.737788+00	1664
01a2c668-f5f8-7391-ac22-688af4a8c472	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/7afcda2eb3618bb19813a36db161e02d	ü.png	image/png	894	2411	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:57.207157+00	1664
01a2c668-f799-72c7-95f0-5aa352b4fb6d	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/5b614ed203c485e48881af1144b059e0	ü.png	image/png	894	2411	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:57.62439+00	1664
01a2c668-f97f-74e0-b9ed-91a7806cc73e	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/1ceb916656ce83ef9d811d87a8345e56	ü.png	image/png	894	2411	public	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:58.111181+00	1664
01a2c668-fb25-74f0-bd95-5d093c99d3b5	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/a74ff95436158036bd03c42a2c0da744	ü.png	image/png	894	894	private	\N	{}	\N	{}	2026-12-30 10:04:58.532697+00	1010
01a2c668-fc76-73a5-bc82-e9badf49ce3b	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/8f195c6496a78dd797135394a6a95968	ü.png	image/png	894	894	private	\N	{}	\N	{}	2026-12-30 10:04:58.869997+00	1010
01a2c668-fcbb-70b8-947b-5a66ce5dedb5	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/982a9627808e847f93a32e40c666f0b7	ü.png	image/png	894	894	private	trips/2026	{beach,ü}	photo	{"album": "summer", "stars": 4.5}	2026-12-30 10:04:58.938514+00	1664
01a2c668-fcdf-7119-b807-1321df2b56c3	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	public/4335eba7-0c3e-4e15-9525-47744b825ff8/31cc1798588281788ca83b3adb40f59c	ü.png	image/png	894	894	public	\N	{}	\N	{}	2026-12-30 10:04:58.975155+00	1010
01a2c668-fd27-725d-acff-7564869456fc	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-fcfa-74a2-9cd3-5936ed5a4f3e	\N	private/4335eba7-0c3e-4e15-9525-47744b825ff8/6097080d56f88882af7165e225ee3790	note.txt	text/plain	14	14	private	\N	{}	\N	{}	2026-12-30 10:04:59.046169+00	1012
01a2c668-fd4c-753b-84a4-abb1aa600670	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	\N	direct.png	application/octet-stream	894	894	private	\N	{}	\N	{}	2026-12-30 10:04:59.084119+00	1014
\.


--
-- Data for Name: idempotency_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.idempotency_keys (subject_id, key, fingerprint, file_id, job_id, upload_id, created_at) FROM stdin;
01a2c668-df07-7632-a5b5-492661d9e5aa	note	\\x109afb7b59f5ea5888a29c154223fc278c1bd992d891c6c8293fe204ca85800f	01a2c668-e2fc-7382-9595-d31293ed9241	\N	\N	2026-12-30 10:04:52.346825+00
01a2c668-df07-7632-a5b5-492661d9e5aa	copy	\\x428921fa558a57961d3a38e21554c70e0b4ba5cc91cbca39521fc395e5b0384c	01a2c668-e605-7310-aec7-85e84a0e79ec	01a2c668-e606-740a-b479-05746c5a2593	\N	2026-12-30 10:04:53.123922+00
01a2c668-e189-754b-9f96-03b1b88dc652	copy	\\x428921fa558a57961d3a38e21554c70e0b4ba5cc91cbca39521fc395e5b0384c	01a2c668-e605-7310-aec7-85e84a0e79ec	01a2c668-e606-740a-b479-05746c5a2593	\N	2026-12-30 10:04:53.123922+00
\.


--
-- Data for Name: integrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.integrations (id, project_id, name, kind, hash, scopes, token_ttl_seconds, rate_per_minute, created_at, disabled_at, presets) FROM stdin;
01a2c668-df66-7789-84a3-ceefe73f321f	4335eba7-0c3e-4e15-9525-47744b825ff8	user login	user	\\x74ee6ea550fc3d60554585473975e34149fc72b35f20364351b52045a6a554db	{files:read,files:write,files:delete,users:read,spaces:read,spaces:write,tokens:write}	3600	600	2026-12-30 10:04:51.431059+00	\N	\N
\.


--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.jobs (id, project_id, user_id, space_id, file_id, object_key, original_size, work, state, turn, attempts, claim, due_at, write_until, delayed_since, result, error, error_code, created_at, started_at, finished_at, error_cause) FROM stdin;
01a2c668-e1c0-73c6-a20a-db39b2235356	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	01a2c668-df38-72b4-b247-77979113de78	01a2c668-e1bd-73f7-bbba-ef7f12bd51ec	public/4335eba7-0c3e-4e15-9525-47744b825ff8/897699fb15f58a2d950d046b661b6d08	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	done	2	1	1	\N	2026-12-30 10:06:22.76822+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	\N	\N	2026-12-30 10:04:52.028391+00	2026-12-30 10:04:52.768221+00	2026-12-30 10:04:52.856204+00	\N
01a2c668-e190-726d-aa6a-345a501fa71c	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e189-754b-9f96-03b1b88dc652	private/4335eba7-0c3e-4e15-9525-47744b825ff8/3a3ffc06215a80b5aa3793f74bb5ae8d	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	done	1	1	1	\N	2026-12-30 10:06:22.625272+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	\N	\N	2026-12-30 10:04:51.976199+00	2026-12-30 10:04:52.625273+00	2026-12-30 10:04:52.74577+00	\N
01a2c668-e1ea-720b-8a6b-799f0b2ed244	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e1e8-74c9-8b9e-8be7e220a1cc	private/4335eba7-0c3e-4e15-9525-47744b825ff8/9ce78021f507813b96ed8ccda68405bd	40	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": 80}, "keep_source": false}	failed	3	1	1	\N	\N	\N	\N	The PNG file ends before its picture does. Upload the whole file again.	undecodable	2026-12-30 10:04:52.071432+00	2026-12-30 10:04:52.86803+00	2026-12-30 10:04:52.880225+00	\N
01a2c668-e20f-70fb-9927-93957874e409	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e20e-767c-a217-c3745518ce92	public/4335eba7-0c3e-4e15-9525-47744b825ff8/d49868e2395784438a458bf15fd76ebf	50	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": 80}, "keep_source": false}	failed	4	1	1	\N	\N	\N	\N	The PNG file ends before its picture does. Upload the whole file again.	undecodable	2026-12-30 10:04:52.109116+00	2026-12-30 10:04:52.896523+00	2026-12-30 10:04:52.913297+00	\N
01a2c668-e27f-72af-bc94-d784034fa800	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e22a-7655-81d0-c0ec25c0250a	private/4335eba7-0c3e-4e15-9525-47744b825ff8/dad93c1ec03c87b4993ef5362fc8d224	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": 80}, "keep_source": false}	done	5	1	1	\N	2026-12-30 10:06:22.924112+00	\N	{"main": {"size": 410, "width": 64, "format": "webp", "frames": 1, "height": 48}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	\N	\N	2026-12-30 10:04:52.217397+00	2026-12-30 10:04:52.924113+00	2026-12-30 10:04:52.953826+00	\N
01a2c668-e606-740a-b479-05746c5a2593	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e605-7310-aec7-85e84a0e79ec	public/4335eba7-0c3e-4e15-9525-47744b825ff8/62d9a24fe71f861ea0b3180f74cca4b4	894	{"main": {"fit": "inside", "width": 24, "format": "webp", "height": null, "rotate": 90, "quality": 80}, "keep_source": false}	done	1	1	1	\N	2026-12-30 10:06:23.153064+00	\N	{"main": {"size": 290, "width": 24, "format": "webp", "frames": 1, "height": 32}, "placeholder": "DggGBQDXZ3uEtgcoqIW5SAAAAAAA"}	\N	\N	2026-12-30 10:04:53.123922+00	2026-12-30 10:04:53.153065+00	2026-12-30 10:04:53.182524+00	\N
01a2c668-f79b-72ac-8b63-1ceba8ea1cca	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-f799-72c7-95f0-5aa352b4fb6d	public/4335eba7-0c3e-4e15-9525-47744b825ff8/5b614ed203c485e48881af1144b059e0	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	delayed	3	0	1	2026-12-30 11:05:03.044947+00	2026-12-30 10:06:27.846459+00	2026-12-30 10:04:58.044947+00	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	\N	\N	2026-12-30 10:04:57.62439+00	2026-12-30 10:04:57.84646+00	\N	storage_unavailable
01a2c668-fb27-755f-838a-b83d6eba465b	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-fb25-74f0-bd95-5d093c99d3b5	private/4335eba7-0c3e-4e15-9525-47744b825ff8/a74ff95436158036bd03c42a2c0da744	894	{"main": {"fit": "inside", "width": null, "format": "jpeg", "height": null, "quality": 80}, "keep_source": false}	delayed	3	0	1	2026-12-30 10:05:03.826675+00	\N	2026-12-30 10:04:58.826675+00	\N	\N	\N	2026-12-30 10:04:58.532697+00	2026-12-30 10:04:58.76135+00	\N	storage_unavailable
01a2c668-fc78-7097-8c03-02a54dea073c	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-fc76-73a5-bc82-e9badf49ce3b	private/4335eba7-0c3e-4e15-9525-47744b825ff8/8f195c6496a78dd797135394a6a95968	894	{"main": {"fit": "inside", "width": 150, "format": "webp", "height": 150, "quality": 75}, "keep_source": false}	processing	3	1	1	2026-12-30 10:06:28.909383+00	\N	\N	\N	\N	\N	2026-12-30 10:04:58.869997+00	2026-12-30 10:04:58.909384+00	\N	\N
01a2c668-fcbc-722d-8a9f-d4d74f3b4366	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-fcbb-70b8-947b-5a66ce5dedb5	private/4335eba7-0c3e-4e15-9525-47744b825ff8/982a9627808e847f93a32e40c666f0b7	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	pending	4	0	0	\N	\N	\N	\N	\N	\N	2026-12-30 10:04:58.938514+00	\N	\N	\N
01a2c668-fce1-7721-a124-455d6e9df36a	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-fcdf-7119-b807-1321df2b56c3	public/4335eba7-0c3e-4e15-9525-47744b825ff8/31cc1798588281788ca83b3adb40f59c	894	{"main": {"fit": "inside", "width": 24, "format": "webp", "height": null, "quality": 80}, "keep_source": false}	pending	4611686018427387905	0	0	\N	\N	\N	\N	\N	\N	2026-12-30 10:04:58.975155+00	\N	\N	\N
01a2c668-f981-7700-a431-5910f28f38de	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-f97f-74e0-b9ed-91a7806cc73e	public/4335eba7-0c3e-4e15-9525-47744b825ff8/1ceb916656ce83ef9d811d87a8345e56	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	delayed	3	0	1	2026-12-30 11:05:03.449159+00	2026-12-30 10:06:28.294145+00	2026-12-30 10:04:58.449159+00	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	\N	\N	2026-12-30 10:04:58.111181+00	2026-12-30 10:04:58.294146+00	\N	storage_unavailable
01a2c668-e675-77cb-9906-184cbae481fe	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e673-73fc-8171-3f46e132b022	public/4335eba7-0c3e-4e15-9525-47744b825ff8/db3294599aa28f659f7d6e1899f45bb1	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	failed	1	3	1	\N	2026-12-30 10:04:53.929244+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.	attempts_exhausted	2026-12-30 10:04:53.234146+00	2026-12-30 10:04:53.43042+00	2026-12-30 10:04:53.962253+00	worker_died
01a2c668-e9cb-7588-8696-3d5a0afa53e2	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e9c9-73bf-8338-3b297619fc63	public/4335eba7-0c3e-4e15-9525-47744b825ff8/68bdbc43f6968fc38279e0378590b23e	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	failed	1	3	1	\N	2026-12-30 10:04:54.534315+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.	attempts_exhausted	2026-12-30 10:04:54.089066+00	2026-12-30 10:04:54.297948+00	2026-12-30 10:04:54.567482+00	worker_died
01a2c668-ec2c-7387-ac02-0d9dba363bdf	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-ec2b-7385-a6ea-b1a08ca1ebb1	public/4335eba7-0c3e-4e15-9525-47744b825ff8/465134af85a48751a349fa86e5ae3ba4	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	failed	1	3	1	2026-12-30 11:06:25.231287+00	2026-12-30 10:04:55.196497+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.	attempts_exhausted	2026-12-30 10:04:54.698349+00	2026-12-30 10:04:54.913132+00	2026-12-30 10:04:55.231287+00	worker_died
01a2c668-ee91-744e-8194-d4edf03aaff8	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-ee8f-76a2-b963-33fbdd17ae92	public/4335eba7-0c3e-4e15-9525-47744b825ff8/65031f43f6ba868893b34cc80807a41f	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	failed	1	3	1	2026-12-30 11:06:25.741719+00	2026-12-30 10:04:55.71071+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.	attempts_exhausted	2026-12-30 10:04:55.310302+00	2026-12-30 10:04:55.5222+00	2026-12-30 10:04:55.741719+00	worker_died
01a2c668-f088-711b-a21b-e3505964c9e1	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-f086-76eb-8cb9-cb8622814aea	public/4335eba7-0c3e-4e15-9525-47744b825ff8/47a44d173edb86fdac4159a0ad150cca	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	settling	1	3	1	2026-12-30 12:04:56.17873+00	2026-12-30 10:04:56.212584+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.	attempts_exhausted	2026-12-30 10:04:55.813617+00	2026-12-30 10:04:56.017413+00	\N	worker_died
01a2c668-f255-7737-8059-09cae5f00191	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-f252-76c2-9d4f-37a34e51b125	public/4335eba7-0c3e-4e15-9525-47744b825ff8/2e886d93a6788b13b43822b063451762	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	settling	1	3	1	2026-12-30 12:04:56.637825+00	2026-12-30 10:04:56.672081+00	\N	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.	attempts_exhausted	2026-12-30 10:04:56.273567+00	2026-12-30 10:04:56.458029+00	\N	worker_died
01a2c668-f424-729b-99fa-bf58c6085100	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-f422-708c-8198-f11d61003525	public/4335eba7-0c3e-4e15-9525-47744b825ff8/d5316b72876b8ce18ac442766e9877bb	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	processing	1	1	1	2026-12-30 11:05:02.115946+00	2026-12-30 10:06:26.958119+00	2026-12-30 10:04:57.115946+00	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	\N	\N	2026-12-30 10:04:56.737788+00	2026-12-30 10:04:56.958121+00	\N	storage_unavailable
01a2c668-f5fa-758a-9577-426ffb2f3a5d	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-f5f8-7391-ac22-688af4a8c472	public/4335eba7-0c3e-4e15-9525-47744b825ff8/7afcda2eb3618bb19813a36db161e02d	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": "auto"}, "variants": {"a": {"fit": "cover", "width": 16, "format": "avif", "height": 16, "quality": 80}, "b": {"fit": "inside", "width": null, "format": "png", "height": null, "quality": 80}}, "keep_source": true}	processing	2	1	1	2026-12-30 11:05:02.523114+00	2026-12-30 10:06:27.427859+00	2026-12-30 10:04:57.523114+00	{"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}	\N	\N	2026-12-30 10:04:57.207157+00	2026-12-30 10:04:57.42786+00	\N	storage_unavailable
\.


--
-- Data for Name: login_failures; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.login_failures (account, address, failures, failed_at) FROM stdin;
\.


--
-- Data for Name: orphaned_objects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.orphaned_objects (object_key, due_at, late_until, tries, url_expires_at, user_id) FROM stdin;
incoming/4335eba7-0c3e-4e15-9525-47744b825ff8/01a2c668-e22b-75d2-8c1b-4b99dc264f96	2026-12-30 11:04:52+00	2026-12-30 12:04:52+00	1	2026-12-30 11:04:52+00	01a2c668-df07-7632-a5b5-492661d9e5aa
incoming/4335eba7-0c3e-4e15-9525-47744b825ff8/01a2c668-fd4e-7147-8da5-48a2d94f35f3	2026-12-31 11:04:59+00	2026-12-31 11:04:59+00	0	\N	01a2c668-df07-7632-a5b5-492661d9e5aa
\.


--
-- Data for Name: plans; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.plans (project_id, name, id, max_file_size, allowed_mimes, storage_limit, created_at) FROM stdin;
4335eba7-0c3e-4e15-9525-47744b825ff8	default	c1b5f937-6d2f-4280-b898-119951ee6647	\N	\N	10737418240	2026-12-30 10:04:51.040513+00
4335eba7-0c3e-4e15-9525-47744b825ff8	free	7f2e3576-62cf-4949-bafb-db915c213543	\N	{image/*,text/*}	1000000	2026-12-30 10:04:51.262901+00
\.


--
-- Data for Name: presets; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.presets (project_id, name, id, options, created_at) FROM stdin;
4335eba7-0c3e-4e15-9525-47744b825ff8	avatar	e8f547db-4f35-44e1-ad89-88d3f35afa84	{"width": 24, "visibility": "public"}	2026-12-30 10:04:51.293878+00
\.


--
-- Data for Name: projects; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.projects (id, name, max_inflight, created_at, low_lane_passes) FROM stdin;
4335eba7-0c3e-4e15-9525-47744b825ff8	my-app	\N	2026-12-30 10:04:51.040513+00	0
\.


--
-- Data for Name: schema_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.schema_migrations (name, applied_at) FROM stdin;
0001_tenants	2026-12-30 10:04:50.722649+00
0002_files	2026-12-30 10:04:50.722649+00
0003_jobs	2026-12-30 10:04:50.722649+00
0004_error_causes	2026-12-30 10:04:50.722649+00
0005_isolation	2026-12-30 10:04:50.722649+00
0006_job_states	2026-12-30 10:04:50.722649+00
0007_presets_and_erasures	2026-12-30 10:04:50.722649+00
0008_files_by_project	2026-12-30 10:04:50.793687+00
0009_orphans_by_user	2026-12-30 10:04:50.803164+00
0010_priority	2026-12-30 10:04:50.803644+00
\.


--
-- Data for Name: spaces; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.spaces (id, project_id, user_id, name, login, password_hash, storage_limit, storage_used, created_at, deleted_at, record_bytes) FROM stdin;
01a2c668-df38-72b4-b247-77979113de78	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	Team	team	$argon2id$v=19$m=19456,t=2,p=1$L/uHGsviYgk/7gi61TKXAQ$sfVxEB8W6sZ4W2rIpDyX7TGl+ED7FyRu94qHEYfaqZE	\N	2411	2026-12-30 10:04:51.383758+00	\N	1664
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.tokens (id, project_id, user_id, space_id, api_key_id, integration_id, scopes, created_at, expires_at, presets) FROM stdin;
01a2c668-df15-7005-bb8c-23b29aa217a7	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-dde3-7462-acdc-486ec8b4a467	\N	{files:read,files:write,files:delete,users:read,spaces:read,spaces:write,tokens:write}	2026-12-30 10:04:51.350232+00	2026-12-30 11:04:51+00	\N
\.


--
-- Data for Name: uploads; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.uploads (id, project_id, user_id, space_id, file_id, job_id, size, work, state, refusal, created_at, expires_at, url_expires_at, completed_by, limited_preset, priority) FROM stdin;
01a2c668-e22b-75d2-8c1b-4b99dc264f96	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-e22a-7655-81d0-c0ec25c0250a	01a2c668-e27f-72af-bc94-d784034fa800	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": 80}, "keep_source": false}	completed	\N	2026-12-30 10:04:52.137644+00	2026-12-31 10:04:52+00	2026-12-30 11:04:52+00	01a2c668-df15-7005-bb8c-23b29aa217a7	\N	normal
01a2c668-fd4e-7147-8da5-48a2d94f35f3	4335eba7-0c3e-4e15-9525-47744b825ff8	01a2c668-df07-7632-a5b5-492661d9e5aa	\N	01a2c668-fd4c-753b-84a4-abb1aa600670	\N	894	{"main": {"fit": "inside", "width": null, "format": "webp", "height": null, "quality": 80}, "keep_source": false}	open	\N	2026-12-30 10:04:59.084119+00	2026-12-31 10:04:59+00	2026-12-30 11:04:59+00	\N	\N	normal
\.


--
-- Data for Name: usage; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.usage (project_id, day, counter, window_start, window_requests, requests, jobs_done, jobs_failed, bytes_in, bytes_out) FROM stdin;
4335eba7-0c3e-4e15-9525-47744b825ff8	2026-12-30	01a2c668-fcfa-74a2-9cd3-5936ed5a4f3e	2026-12-30 10:04:59.033719+00	1	1	0	0	0	0
4335eba7-0c3e-4e15-9525-47744b825ff8	2026-12-30	01a2c668-df07-7632-a5b5-492661d9e5aa	2026-12-30 10:04:51.362579+00	26	26	4	6	3576	1092
4335eba7-0c3e-4e15-9525-47744b825ff8	2026-12-30	01a2c668-dde3-7462-acdc-486ec8b4a467	2026-12-30 10:04:51.256315+00	19	19	0	0	0	0
\.


--
-- Data for Name: users; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.users (id, project_id, external_id, plan, password_hash, storage_used, created_at, deleted_at, record_bytes) FROM stdin;
01a2c668-fcfa-74a2-9cd3-5936ed5a4f3e	4335eba7-0c3e-4e15-9525-47744b825ff8	leaver	default	\N	14	2026-12-30 10:04:59.003033+00	2026-12-30 10:04:59.067091+00	1012
01a2c668-df07-7632-a5b5-492661d9e5aa	4335eba7-0c3e-4e15-9525-47744b825ff8	ada/1	free	$argon2id$v=19$m=19456,t=2,p=1$ypRQGPdJ5j7JtnaphEX4NQ$zVqZd8o/rtc9/SCn0ecu8wk8YZqcy3kaNeZqUkUWyGM	28131	2026-12-30 10:04:51.335583+00	\N	31386
\.


--
-- Data for Name: webhook_events; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhook_events (id, project_id, job, status, attempts, sending, due_at, last_attempt_at, response_status, error, created_at) FROM stdin;
2ab71f8d-395e-4791-8013-a7865adf68a9	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e190-726d-aa6a-345a501fa71c", "file": {"tags": ["beach", "ü"], "folder": "trips/2026", "filename": "ü.png", "metadata": {"album": "summer", "stars": 4.5}, "classifier": "photo", "visibility": "private"}, "error": null, "state": "done", "result": {"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}, "file_id": "01a2c668-e189-754b-9f96-03b1b88dc652", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 1, "space_id": null, "created_at": "2026-12-30T10:04:51.976199+00:00", "error_code": null, "object_key": "private/4335eba7-0c3e-4e15-9525-47744b825ff8/3a3ffc06215a80b5aa3793f74bb5ae8d", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:52.625273+00:00", "error_cause": null, "external_id": "ada/1", "finished_at": "2026-12-30T10:04:52.74577+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:52.74577+00	\N	\N	\N	2026-12-30 10:04:52.74577+00
1d9f7095-9b87-4c36-9bd6-fbe735d8ebef	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e1c0-73c6-a20a-db39b2235356", "file": {"tags": ["beach", "ü"], "folder": "trips/2026", "filename": "ü.png", "metadata": {"album": "summer", "stars": 4.5}, "classifier": "photo", "visibility": "public"}, "error": null, "state": "done", "result": {"main": {"size": 196, "width": 64, "format": "webp", "frames": 1, "height": 48, "quality": 1, "quality_score": 87.44}, "source": {"size": 894, "mime_type": "image/png"}, "variants": {"a": {"size": 427, "width": 16, "format": "avif", "frames": 1, "height": 16}, "b": {"size": 894, "width": 64, "format": "png", "frames": 1, "height": 48}}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}, "file_id": "01a2c668-e1bd-73f7-bbba-ef7f12bd51ec", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 1, "space_id": "01a2c668-df38-72b4-b247-77979113de78", "created_at": "2026-12-30T10:04:52.028391+00:00", "error_code": null, "object_key": "public/4335eba7-0c3e-4e15-9525-47744b825ff8/897699fb15f58a2d950d046b661b6d08", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:52.768221+00:00", "error_cause": null, "external_id": "ada/1", "finished_at": "2026-12-30T10:04:52.856204+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:52.856204+00	\N	\N	\N	2026-12-30 10:04:52.856204+00
4e9a69ab-275c-4571-8090-01df67e7e2e0	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e1ea-720b-8a6b-799f0b2ed244", "file": {"tags": [], "folder": null, "filename": "ü.png", "metadata": {}, "classifier": null, "visibility": "private"}, "error": "The PNG file ends before its picture does. Upload the whole file again.", "state": "failed", "result": null, "file_id": "01a2c668-e1e8-74c9-8b9e-8be7e220a1cc", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 1, "space_id": null, "created_at": "2026-12-30T10:04:52.071432+00:00", "error_code": "undecodable", "object_key": "private/4335eba7-0c3e-4e15-9525-47744b825ff8/9ce78021f507813b96ed8ccda68405bd", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:52.86803+00:00", "error_cause": null, "external_id": "ada/1", "finished_at": "2026-12-30T10:04:52.880225+00:00", "original_size": 40}	pending	0	f	2026-12-30 10:04:52.880225+00	\N	\N	\N	2026-12-30 10:04:52.880225+00
d110f2a8-f144-4c14-bfb5-6a65e82c6aba	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e20f-70fb-9927-93957874e409", "file": {"tags": [], "folder": null, "filename": "ü.png", "metadata": {}, "classifier": null, "visibility": "public"}, "error": "The PNG file ends before its picture does. Upload the whole file again.", "state": "failed", "result": null, "file_id": "01a2c668-e20e-767c-a217-c3745518ce92", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 1, "space_id": null, "created_at": "2026-12-30T10:04:52.109116+00:00", "error_code": "undecodable", "object_key": "public/4335eba7-0c3e-4e15-9525-47744b825ff8/d49868e2395784438a458bf15fd76ebf", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:52.896523+00:00", "error_cause": null, "external_id": "ada/1", "finished_at": "2026-12-30T10:04:52.913297+00:00", "original_size": 50}	pending	0	f	2026-12-30 10:04:52.913297+00	\N	\N	\N	2026-12-30 10:04:52.913297+00
975a044a-c5ab-49e4-b82e-602810291748	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e27f-72af-bc94-d784034fa800", "file": {"tags": [], "folder": null, "filename": "direct.png", "metadata": {}, "classifier": null, "visibility": "private"}, "error": null, "state": "done", "result": {"main": {"size": 410, "width": 64, "format": "webp", "frames": 1, "height": 48}, "placeholder": "DggGBYC7Ukt3h3hNoHmIdgAAAAAA"}, "file_id": "01a2c668-e22a-7655-81d0-c0ec25c0250a", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 1, "space_id": null, "created_at": "2026-12-30T10:04:52.217397+00:00", "error_code": null, "object_key": "private/4335eba7-0c3e-4e15-9525-47744b825ff8/dad93c1ec03c87b4993ef5362fc8d224", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:52.924113+00:00", "error_cause": null, "external_id": "ada/1", "finished_at": "2026-12-30T10:04:52.953826+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:52.953826+00	\N	\N	\N	2026-12-30 10:04:52.953826+00
dfdc1eb0-e7dc-461f-a81f-ce004dec39e2	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e606-740a-b479-05746c5a2593", "file": {"tags": ["beach", "ü"], "folder": "trips/2026", "filename": "ü.png", "metadata": {"album": "summer", "stars": 4.5}, "classifier": "photo", "visibility": "public"}, "error": null, "state": "done", "result": {"main": {"size": 290, "width": 24, "format": "webp", "frames": 1, "height": 32}, "placeholder": "DggGBQDXZ3uEtgcoqIW5SAAAAAAA"}, "file_id": "01a2c668-e605-7310-aec7-85e84a0e79ec", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 1, "space_id": null, "created_at": "2026-12-30T10:04:53.123922+00:00", "error_code": null, "object_key": "public/4335eba7-0c3e-4e15-9525-47744b825ff8/62d9a24fe71f861ea0b3180f74cca4b4", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:53.153065+00:00", "error_cause": null, "external_id": "ada/1", "finished_at": "2026-12-30T10:04:53.182524+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:53.182524+00	\N	\N	\N	2026-12-30 10:04:53.182524+00
fe66d412-f763-4635-b619-eebc8a894400	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "00000000-0000-0000-0000-000000000000", "type": "user.erased", "state": "done", "user_id": "01a2c668-dfb5-7333-b606-10d105cd7dc6", "version": 2, "erased_at": "2026-12-30T10:04:53.895972+00:00", "external_id": "erased"}	pending	0	f	2026-12-30 10:04:53.895972+00	\N	\N	\N	2026-12-30 10:04:53.895972+00
5cc26052-aaaf-410d-92d0-e7bfa3fb3133	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e675-77cb-9906-184cbae481fe", "file": {"tags": ["beach", "ü"], "folder": "trips/2026", "filename": "ü.png", "metadata": {"album": "summer", "stars": 4.5}, "classifier": "photo", "visibility": "public"}, "error": "The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.", "state": "failed", "result": null, "file_id": "01a2c668-e673-73fc-8171-3f46e132b022", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 3, "space_id": null, "created_at": "2026-12-30T10:04:53.234146+00:00", "error_code": "attempts_exhausted", "object_key": "public/4335eba7-0c3e-4e15-9525-47744b825ff8/db3294599aa28f659f7d6e1899f45bb1", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:53.43042+00:00", "error_cause": "worker_died", "external_id": "ada/1", "finished_at": "2026-12-30T10:04:53.962253+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:53.962253+00	\N	\N	\N	2026-12-30 10:04:53.962253+00
7e3d92a5-6ae1-4ec1-997c-a48f26cdf6b2	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-e9cb-7588-8696-3d5a0afa53e2", "file": {"tags": ["beach", "ü"], "folder": "trips/2026", "filename": "ü.png", "metadata": {"album": "summer", "stars": 4.5}, "classifier": "photo", "visibility": "public"}, "error": "The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.", "state": "failed", "result": null, "file_id": "01a2c668-e9c9-73bf-8338-3b297619fc63", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 3, "space_id": null, "created_at": "2026-12-30T10:04:54.089066+00:00", "error_code": "attempts_exhausted", "object_key": "public/4335eba7-0c3e-4e15-9525-47744b825ff8/68bdbc43f6968fc38279e0378590b23e", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:54.297948+00:00", "error_cause": "worker_died", "external_id": "ada/1", "finished_at": "2026-12-30T10:04:54.567482+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:54.567482+00	\N	\N	\N	2026-12-30 10:04:54.567482+00
51b67344-8167-4d81-9089-4cbd21402987	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-ec2c-7387-ac02-0d9dba363bdf", "file": {"tags": ["beach", "ü"], "folder": "trips/2026", "filename": "ü.png", "metadata": {"album": "summer", "stars": 4.5}, "classifier": "photo", "visibility": "public"}, "error": "The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.", "state": "failed", "result": null, "file_id": "01a2c668-ec2b-7385-a6ea-b1a08ca1ebb1", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 3, "space_id": null, "created_at": "2026-12-30T10:04:54.698349+00:00", "error_code": "attempts_exhausted", "object_key": "public/4335eba7-0c3e-4e15-9525-47744b825ff8/465134af85a48751a349fa86e5ae3ba4", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:54.913132+00:00", "error_cause": "worker_died", "external_id": "ada/1", "finished_at": "2026-12-30T10:04:55.231287+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:55.231287+00	\N	\N	\N	2026-12-30 10:04:55.231287+00
fc6d195b-0b6f-40f6-a6db-8b72054f8bd8	4335eba7-0c3e-4e15-9525-47744b825ff8	{"id": "01a2c668-ee91-744e-8194-d4edf03aaff8", "file": {"tags": ["beach", "ü"], "folder": "trips/2026", "filename": "ü.png", "metadata": {"album": "summer", "stars": 4.5}, "classifier": "photo", "visibility": "public"}, "error": "The worker stopped unexpectedly, and compression was given up after 3 attempts. The original is unchanged; upload it again, or a smaller version of it.", "state": "failed", "result": null, "file_id": "01a2c668-ee8f-76a2-b963-33fbdd17ae92", "user_id": "01a2c668-df07-7632-a5b5-492661d9e5aa", "version": 1, "attempts": 3, "space_id": null, "created_at": "2026-12-30T10:04:55.310302+00:00", "error_code": "attempts_exhausted", "object_key": "public/4335eba7-0c3e-4e15-9525-47744b825ff8/65031f43f6ba868893b34cc80807a41f", "project_id": "4335eba7-0c3e-4e15-9525-47744b825ff8", "started_at": "2026-12-30T10:04:55.5222+00:00", "error_cause": "worker_died", "external_id": "ada/1", "finished_at": "2026-12-30T10:04:55.741719+00:00", "original_size": 894}	pending	0	f	2026-12-30 10:04:55.741719+00	\N	\N	\N	2026-12-30 10:04:55.741719+00
\.


--
-- Data for Name: webhooks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhooks (project_id, url, secret, previous_secret, previous_secret_until, includes_urls, events) FROM stdin;
4335eba7-0c3e-4e15-9525-47744b825ff8	https://receiver.invalid/events	\\xa01fe1fc33770f398cf3ef920fa0484f2e0ab0691ee5577d9956c03f4f26c4c5	\N	\N	t	{job.done,job.failed,user.erased}
\.


--
-- Name: api_keys api_keys_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_hash_key UNIQUE (hash);


--
-- Name: api_keys api_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);


--
-- Name: daily_usage daily_usage_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.daily_usage
    ADD CONSTRAINT daily_usage_pkey PRIMARY KEY (project_id, day);


--
-- Name: erasures erasures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (user_id);


--
-- Name: file_tags file_tags_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.file_tags
    ADD CONSTRAINT file_tags_pkey PRIMARY KEY (user_id, tag, created_at, id);


--
-- Name: files files_object_key_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_object_key_key UNIQUE (object_key);


--
-- Name: files files_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_pkey PRIMARY KEY (id);


--
-- Name: idempotency_keys idempotency_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (subject_id, key);


--
-- Name: integrations integrations_hash_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.integrations
    ADD CONSTRAINT integrations_hash_key UNIQUE (hash);


--
-- Name: integrations integrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.integrations
    ADD CONSTRAINT integrations_pkey PRIMARY KEY (id);


--
-- Name: jobs jobs_file_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_file_id_key UNIQUE (file_id);


--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);


--
-- Name: login_failures login_failures_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.login_failures
    ADD CONSTRAINT login_failures_pkey PRIMARY KEY (account, address);


--
-- Name: orphaned_objects orphaned_objects_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.orphaned_objects
    ADD CONSTRAINT orphaned_objects_pkey PRIMARY KEY (object_key);


--
-- Name: plans plans_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_pkey PRIMARY KEY (project_id, name);


--
-- Name: presets presets_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.presets
    ADD CONSTRAINT presets_pkey PRIMARY KEY (project_id, name);


--
-- Name: projects projects_name_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_name_key UNIQUE (name);


--
-- Name: projects projects_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (id);


--
-- Name: schema_migrations schema_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (name);


--
-- Name: spaces spaces_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_pkey PRIMARY KEY (id);


--
-- Name: tokens tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);


--
-- Name: uploads uploads_file_id_key; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.uploads
    ADD CONSTRAINT uploads_file_id_key UNIQUE (file_id);


--
-- Name: uploads uploads_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (id);


--
-- Name: usage usage_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (day, project_id, counter);


--
-- Name: users users_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (id);


--
-- Name: webhook_events webhook_events_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhook_events
    ADD CONSTRAINT webhook_events_pkey PRIMARY KEY (id);


--
-- Name: webhooks webhooks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_pkey PRIMARY KEY (project_id);


--
-- Name: files_by_classifier; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX files_by_classifier ON public.files USING btree (user_id, classifier, created_at, id) WHERE (classifier IS NOT NULL);


--
-- Name: files_by_folder; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX files_by_folder ON public.files USING btree (user_id, folder, created_at, id) WHERE (folder IS NOT NULL);


--
-- Name: files_by_project; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX files_by_project ON public.files USING btree (project_id, created_at, id);


--
-- Name: files_by_space; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX files_by_space ON public.files USING btree (space_id, created_at, id) WHERE (space_id IS NOT NULL);


--
-- Name: files_listing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX files_listing ON public.files USING btree (user_id, created_at, id);


--
-- Name: idempotency_keys_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_keys_age ON public.idempotency_keys USING btree (created_at);


--
-- Name: idempotency_keys_upload; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_keys_upload ON public.idempotency_keys USING btree (upload_id) WHERE (upload_id IS NOT NULL);


--
-- Name: jobs_by_space; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_space ON public.jobs USING btree (space_id, created_at, id) WHERE (space_id IS NOT NULL);


--
-- Name: jobs_by_user; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_by_user ON public.jobs USING btree (user_id, created_at, id);


--
-- Name: jobs_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_due ON public.jobs USING btree (due_at) WHERE (due_at IS NOT NULL);


--
-- Name: jobs_failed; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_failed ON public.jobs USING btree (project_id, created_at, id) WHERE (state = 'failed'::text);


--
-- Name: jobs_listing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_listing ON public.jobs USING btree (project_id, created_at, id);


--
-- Name: jobs_pending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_pending ON public.jobs USING btree (project_id, turn, id) WHERE (state = 'pending'::text);


--
-- Name: jobs_pending_by_user; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_pending_by_user ON public.jobs USING btree (user_id, turn) WHERE (state = 'pending'::text);


--
-- Name: jobs_processing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX jobs_processing ON public.jobs USING btree (project_id) WHERE (state = 'processing'::text);


--
-- Name: login_failures_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX login_failures_age ON public.login_failures USING btree (failed_at);


--
-- Name: orphaned_objects_by_user; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orphaned_objects_by_user ON public.orphaned_objects USING btree (user_id);


--
-- Name: orphaned_objects_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orphaned_objects_due ON public.orphaned_objects USING btree (due_at);


--
-- Name: spaces_deleted; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX spaces_deleted ON public.spaces USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);


--
-- Name: spaces_listing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX spaces_listing ON public.spaces USING btree (user_id, created_at, id);


--
-- Name: spaces_login; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX spaces_login ON public.spaces USING btree (project_id, lower(login)) WHERE (deleted_at IS NULL);


--
-- Name: tokens_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tokens_expiry ON public.tokens USING btree (expires_at);


--
-- Name: tokens_space; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tokens_space ON public.tokens USING btree (space_id) WHERE (space_id IS NOT NULL);


--
-- Name: tokens_user; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX tokens_user ON public.tokens USING btree (user_id);


--
-- Name: uploads_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX uploads_age ON public.uploads USING btree (created_at);


--
-- Name: uploads_by_url_expiry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX uploads_by_url_expiry ON public.uploads USING btree (user_id, url_expires_at);


--
-- Name: uploads_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX uploads_open ON public.uploads USING btree (expires_at) WHERE (state = 'open'::text);


--
-- Name: uploads_open_by_user; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX uploads_open_by_user ON public.uploads USING btree (user_id) WHERE (state = 'open'::text);


--
-- Name: uploads_unfinished; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX uploads_unfinished ON public.uploads USING btree (user_id, expires_at) WHERE (state <> 'completed'::text);


--
-- Name: users_deleted; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX users_deleted ON public.users USING btree (deleted_at) WHERE (deleted_at IS NOT NULL);


--
-- Name: users_external_id; Type: INDEX; Schema: public; Owner: -
--

CREATE UNIQUE INDEX users_external_id ON public.users USING btree (project_id, external_id) WHERE (deleted_at IS NULL);


--
-- Name: users_listing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX users_listing ON public.users USING btree (project_id, created_at, id) WHERE (deleted_at IS NULL);


--
-- Name: webhook_events_age; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhook_events_age ON public.webhook_events USING btree (created_at);


--
-- Name: webhook_events_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhook_events_due ON public.webhook_events USING btree (project_id, due_at) WHERE (status = 'pending'::text);


--
-- Name: webhook_events_listing; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhook_events_listing ON public.webhook_events USING btree (project_id, created_at, id);


--
-- Name: webhook_events_sending; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhook_events_sending ON public.webhook_events USING btree (project_id) WHERE sending;


--
-- Name: webhook_events describe_job_event; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER describe_job_event BEFORE INSERT ON public.webhook_events FOR EACH ROW WHEN (((new.job -> 'type'::text) IS NULL)) EXECUTE FUNCTION public.describe_job_event();


--
-- Name: files index_file_tags; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER index_file_tags AFTER INSERT OR DELETE OR UPDATE OF tags, created_at ON public.files FOR EACH ROW EXECUTE FUNCTION public.index_file_tags();


--
-- Name: files uncount_records; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER uncount_records AFTER DELETE ON public.files REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION public.uncount_records();


--
-- Name: api_keys api_keys_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: files files_space_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_space_id_fkey FOREIGN KEY (space_id) REFERENCES public.spaces(id);


--
-- Name: files files_user_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.files
    ADD CONSTRAINT files_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);


--
-- Name: integrations integrations_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.integrations
    ADD CONSTRAINT integrations_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: jobs jobs_file_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_file_id_fkey FOREIGN KEY (file_id) REFERENCES public.files(id);


--
-- Name: plans plans_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.plans
    ADD CONSTRAINT plans_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: presets presets_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.presets
    ADD CONSTRAINT presets_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: spaces spaces_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: spaces spaces_user_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.spaces
    ADD CONSTRAINT spaces_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);


--
-- Name: tokens tokens_space_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_space_id_fkey FOREIGN KEY (space_id) REFERENCES public.spaces(id);


--
-- Name: tokens tokens_user_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_user_id_fkey FOREIGN KEY (user_id) REFERENCES public.users(id);


--
-- Name: users users_plan; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_plan FOREIGN KEY (project_id, plan) REFERENCES public.plans(project_id, name);


--
-- Name: users users_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.users
    ADD CONSTRAINT users_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- Name: webhooks webhooks_project_id_fkey; Type: FK CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhooks
    ADD CONSTRAINT webhooks_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);


--
-- PostgreSQL database dump complete
--

\unrestrict nZpoWKPc2v38m0LS3x4i3pItnRKG1SBXaf7W3U0KyfdT5Yx0d6E8ZmTMWGi6JHs

