-- Stops the job of a file that is leaving `live`. A running one keeps its slot until its worker has let go.
CREATE OR REPLACE FUNCTION pause_job(p_file uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE jobs
    SET is_cancelled = state = 'processing',
        due_at = CASE state WHEN 'processing' THEN due_at END,
        state = CASE state WHEN 'processing' THEN state ELSE 'paused' END
    WHERE file_id = p_file AND state IN ('pending', 'delayed', 'processing');
END $$;
