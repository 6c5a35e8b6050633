-- Blocks a file. `p_key` is null for an upload that is the same as a blocked file. True if there is an event to send.
-- The caller has locked the user.
CREATE OR REPLACE FUNCTION block_file(p_file uuid, p_reason text, p_key uuid) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER AS $$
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
