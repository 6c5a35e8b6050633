-- Authentication, revocation, rate limit and counting for an API key. No row: no such live key.
-- A caller that names no schema version is too old, and is told so.
CREATE OR REPLACE FUNCTION authenticate_key(p_hash bytea, p_version integer DEFAULT 0)
RETURNS TABLE (key_id uuid, project_id uuid, scopes text[], retry_after integer)
LANGUAGE plpgsql AS $$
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
