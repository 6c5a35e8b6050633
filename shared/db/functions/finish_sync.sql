-- Records that the sync which `begin_sync` described is done. False if what it synced has changed meanwhile.
CREATE OR REPLACE FUNCTION finish_sync(p_id uuid, p_user uuid, p_changed_at timestamptz, p_started_at timestamptz, p_entry_key text)
RETURNS boolean LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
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
