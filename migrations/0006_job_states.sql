-- Names for a job's states, and a webhook event that no longer depends on the columns of `jobs`.
--
-- From this migration on, jobs are completed by the statement in shared/db/src/transitions.rs. The function
-- `complete_job` stays for the previous release, which calls it during an upgrade and after a rollback.

COMMENT ON COLUMN jobs.due_at IS
    'When the reaper next acts on the job. job_state(state, due_at) decides what it does. Null if it has nothing to do.';

-- The job's state, under its name in docs/architecture.md. A `rechecking` job has failed, and the reaper will check
-- its object once more. It is stored as `failed` with a `due_at`, since the previous release knows no such state.
CREATE FUNCTION job_state(state text, due_at timestamptz) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN state = 'failed' AND due_at IS NOT NULL THEN 'rechecking' ELSE state END;

-- Whether a worker or the reaper will still act on the job, which is so in every state but `done` and `failed`.
-- It is written this way so that the partial indexes `jobs_pending` and `jobs_due` can serve it.
CREATE FUNCTION job_is_active(state text, due_at timestamptz) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN state = 'pending' OR due_at IS NOT NULL;

COMMENT ON COLUMN webhook_events.job IS
    'The event''s record: JobEvent in shared/db/src/events.rs. With no "version", it is the whole row of the job.';

-- Adds a job that has just ended to the day's statistics, and stores its webhook event, in the caller's transaction.
-- Returns true if the project has a webhook, so that there is an event to send.
--
-- The record holds the object's key and no URL, since a presigned URL would expire between attempts to deliver it.
-- Its fields have the names of the columns, because the previous release reads it as a row of `jobs`.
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

    INSERT INTO webhook_events (project_id, job)
    SELECT project_id, jsonb_build_object(
        'version', 1,
        'id', j.id, 'project_id', j.project_id, 'user_id', j.user_id, 'space_id', j.space_id, 'file_id', j.file_id,
        'state', j.state, 'attempts', j.attempts,
        'object_key', j.object_key, 'original_size', j.original_size,
        'result', CASE WHEN j.state = 'done' THEN j.result END,
        'error', j.error, 'error_code', j.error_code, 'error_cause', j.error_cause,
        'created_at', j.created_at, 'started_at', j.started_at, 'finished_at', j.finished_at)
    FROM webhooks WHERE project_id = j.project_id;
    RETURN FOUND;
END $$;
