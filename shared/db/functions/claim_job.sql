-- Runs `claim_next_job`, and waits for the disk only after letting go of the project's lock. One project's claims would
-- otherwise take a whole commit each, one after another. `project_id` is null if no project has a job that can start.
CREATE OR REPLACE PROCEDURE claim_job(
    p_from uuid, p_default_cap integer, p_highest_cap integer, p_lease interval, p_version integer,
    INOUT project_id uuid = NULL, INOUT id uuid = NULL, INOUT user_id uuid = NULL, INOUT source_key text = NULL,
    INOUT original_size bigint = NULL, INOUT attempts integer = NULL, INOUT work jsonb = NULL, INOUT output_key text = NULL,
    INOUT error_cause text = NULL, INOUT claim integer = NULL)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    SELECT c.project, (job).id, (job).user_id, c.source_key, (job).original_size, (job).attempts,
           (job).work, (job).output_key, (job).error_cause, (job).claim
    INTO project_id, id, user_id, source_key, original_size, attempts, work, output_key, error_cause, claim
    FROM claim_next_job(p_from, p_default_cap, p_highest_cap, p_lease, p_version) c;
    COMMIT;
    -- A claim that a crash undid would be given out again under the same number, so no worker may hear of one before it is
    -- durable. Locking a row writes to the log, and this second commit then waits for all that came before.
    PERFORM FROM jobs WHERE jobs.id = claim_job.id FOR KEY SHARE;
END $$;
