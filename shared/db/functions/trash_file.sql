-- Moves a live file to the trash, and refunds it. True if there is an event to send. The caller has locked the user.
CREATE OR REPLACE FUNCTION trash_file(p_file uuid, p_cause text, p_key uuid) RETURNS boolean LANGUAGE plpgsql AS $$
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
