-- Makes a file and its job what a journal entry says, and charges for it. The caller has locked the user.
CREATE OR REPLACE FUNCTION replay_entry(p_entry jsonb) RETURNS void LANGUAGE plpgsql AS $$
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
