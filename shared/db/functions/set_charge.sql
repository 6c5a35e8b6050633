-- The one quota operation: set this file's charge, and apply the difference to its user and its space.
-- Returns null, or the limit that growth would pass, and then changes nothing. Shrinking always passes.
-- The caller has locked the user FOR NO KEY UPDATE before any other row: that one order is what rules out deadlock.
-- `p_enforce` is false only for bytes that are stored already, which must be charged whatever the limit now is.
CREATE OR REPLACE FUNCTION set_charge(p_file uuid, p_bytes bigint, p_enforce boolean) RETURNS text
-- Else Postgres plans the guarded update anew at each call, which costs three times what running it does.
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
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
