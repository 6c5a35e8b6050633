-- Adds a job that has just ended to the day's statistics, and records its event. True if there is an event to send.
CREATE OR REPLACE FUNCTION announce_job(j jobs) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    done integer := (j.state = 'done')::integer;
BEGIN
    INSERT INTO usage AS u (project_id, counter, jobs_done, jobs_failed, bytes_in, bytes_out)
    VALUES (j.project_id, j.user_id, done, 1 - done, done * j.original_size,
            done * coalesce((j.result #>> '{main,size}')::bigint, 0))
    ON CONFLICT (day, project_id, counter) DO UPDATE SET
        jobs_done = u.jobs_done + excluded.jobs_done, jobs_failed = u.jobs_failed + excluded.jobs_failed,
        bytes_in = u.bytes_in + excluded.bytes_in, bytes_out = u.bytes_out + excluded.bytes_out;
    RETURN record_event('job.' || j.state, j.project_id, j.user_id, j.file_id);
END $$;
