-- `authenticate_key` for a token, limited or not. Its minter's policy applies as it stands now, not as it stood at the login.
CREATE OR REPLACE FUNCTION authenticate_any_token(p_token uuid, p_version integer DEFAULT 0)
RETURNS TABLE (project_id uuid, user_id uuid, space_id uuid, external_id text, scopes text[], presets text[],
               fields jsonb, expired boolean, retry_after integer)
LANGUAGE plpgsql AS $$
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
