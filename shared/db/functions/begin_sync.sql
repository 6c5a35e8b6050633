-- Says what S3 has yet to learn about `p_id`, and reserves a journal entry for it under `p_name`. The entry is the file as
-- it is now or, if there is no such file, an empty tombstone. No row: there is nothing to do.
CREATE OR REPLACE FUNCTION begin_sync(p_id uuid, p_name text)
RETURNS TABLE (user_id uuid, changed_at timestamptz, started_at timestamptz, checks_objects boolean, entry_key text, entry text)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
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
