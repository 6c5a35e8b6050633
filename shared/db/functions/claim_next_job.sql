-- Claims one job, from the first project at or after `p_from` that has work and a free slot, wrapping once.
-- No row: an empty lap. A row without a job: that project filled up meanwhile, so call again from the next.
-- The plans are pinned, since a queue's statistics are always stale.
CREATE OR REPLACE FUNCTION claim_next_job(
    p_from uuid, p_default_cap integer, p_highest_cap integer, p_lease interval, p_version integer)
RETURNS TABLE (project uuid, job jobs, source_key text)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    wrapped boolean := false;
    cap integer;
    passes integer;
    low_is_waiting boolean;
    lanes text[];
    lane text;
BEGIN
    PERFORM require_schema(p_version);
    IF NOT is_caught_up() THEN
        RETURN;
    END IF;
    SELECT project_id INTO project FROM jobs
    WHERE state = 'pending' AND project_id >= p_from ORDER BY project_id, priority, turn, id LIMIT 1;
    LOOP
        IF project IS NULL AND NOT wrapped THEN
            wrapped := true;
            SELECT project_id INTO project FROM jobs
            WHERE state = 'pending' ORDER BY project_id, priority, turn, id LIMIT 1;
        END IF;
        IF project IS NULL OR (wrapped AND project >= p_from) THEN
            RETURN;
        END IF;
        EXIT WHEN (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project)
                < (SELECT least(coalesce(max_inflight, p_default_cap), p_highest_cap) FROM projects WHERE id = project);
        SELECT project_id INTO project FROM jobs
        WHERE state = 'pending' AND project_id > project ORDER BY project_id, priority, turn, id LIMIT 1;
    END LOOP;

    -- Wait for the lock: skipping would strand work. FOR UPDATE would wait on foreign keys' share locks too.
    SELECT least(coalesce(max_inflight, p_default_cap), p_highest_cap), low_lane_passes INTO cap, passes
    FROM projects WHERE id = project FOR NO KEY UPDATE;
    -- A statement of its own, so that its snapshot sees the claim of whoever held the lock before.
    IF (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project) < cap THEN
        PERFORM FROM jobs WHERE state = 'pending' AND project_id = project AND priority = 'low' ORDER BY turn, id LIMIT 1;
        low_is_waiting := FOUND;
        -- The twentieth claim goes to the low lane, so that a busy project's import ends.
        lanes := CASE WHEN NOT low_is_waiting THEN '{normal}' WHEN passes < 19 THEN '{normal,low}' ELSE '{low}' END;
        FOREACH lane IN ARRAY lanes LOOP
            UPDATE jobs
            SET state = 'processing', attempts = attempts + 1, claim = claim + 1,
                started_at = clock_timestamp(), due_at = clock_timestamp() + p_lease
            WHERE id = (SELECT id FROM jobs WHERE state = 'pending' AND project_id = project AND priority = lane
                        ORDER BY turn, id LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING * INTO job;
            EXIT WHEN FOUND;
        END LOOP;
        -- The count also starts again if every low job was locked, so that the normal lane does not wait for them.
        IF low_is_waiting AND job.priority = 'normal' THEN
            UPDATE projects SET low_lane_passes = passes + 1 WHERE id = project;
        ELSIF passes > 0 THEN
            UPDATE projects SET low_lane_passes = 0 WHERE id = project;
        END IF;
        SELECT files.source_key INTO source_key FROM files WHERE id = job.file_id;
    END IF;
    RETURN NEXT;
END $$;
