-- Marks a job done, if its worker still holds it with those outputs. It sets the file's keys, size, type and charge, queues
-- the objects that the file no longer needs, and announces the job. Returns null if it changed nothing, and otherwise
-- whether there is an event to send.
CREATE OR REPLACE FUNCTION finish_job(p_job uuid, p_claim integer, p_user uuid, p_output_key text, p_address text,
                                      p_kept_source text, p_result jsonb, p_mime_type text, p_stored_bytes bigint,
                                      p_orphans text[], p_version integer)
RETURNS boolean LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    j jobs;
BEGIN
    PERFORM require_schema(p_version);
    PERFORM FROM users WHERE id = p_user AND deleted_at IS NULL FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE jobs
    SET state = 'done', result = p_result, output_key = NULL, due_at = NULL, finished_at = now(),
        error_cause = NULL, delayed_since = NULL
    WHERE id = p_job AND state = 'processing' AND claim = p_claim AND file_id IS NOT NULL AND output_key = p_output_key
      AND NOT EXISTS (SELECT FROM spaces WHERE id = jobs.space_id AND deleted_at IS NOT NULL)
    RETURNING * INTO j;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    UPDATE files
    SET object_key = p_address, source_key = p_kept_source, size = (p_result #>> '{main,size}')::bigint,
        mime_type = p_mime_type
    WHERE id = j.file_id;
    PERFORM set_charge(j.file_id, p_stored_bytes, p_enforce => false);
    PERFORM queue_orphans(p_orphans, p_user);
    RETURN announce_job(j);
END $$;
