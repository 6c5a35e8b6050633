-- Queues keys for deletion. With `p_late_until`, they are deleted once more after that time. `p_copied_from`, if it is
-- given, holds for each key the one from which a worker may still copy to it.
--
-- A key may be listed already, and the reaper may have deleted it just before it was written again. Moving `late_until`
-- to the present stops that sweep from forgetting it.
CREATE OR REPLACE FUNCTION queue_orphans(p_keys text[], p_user uuid, p_late_until timestamptz DEFAULT NULL,
                                         p_copied_from text[] DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO orphans AS o (object_key, user_id, due_at, late_until, copied_from)
    SELECT key, p_user, now(), p_late_until, origin FROM unnest(p_keys, p_copied_from) queued (key, origin)
    WHERE key IS NOT NULL ORDER BY key
    ON CONFLICT (object_key) DO UPDATE
    SET due_at = now(), tries = least(o.tries, 1), user_id = coalesce(o.user_id, p_user),
        late_until = greatest(o.late_until, p_late_until, clock_timestamp()),
        copied_from = coalesce(o.copied_from, excluded.copied_from);
END $$;
