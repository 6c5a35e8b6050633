-- A second lane in each project's queue, for jobs of low priority.
--
-- A job's turn says which lane it is in: the low lane's turns begin far above any that the normal lane can reach. So the
-- queue's indexes serve both lanes as they are, and the previous release's workers take normal jobs first too.

CREATE FUNCTION job_priority(turn bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN turn >= 1::bigint << 62 THEN 'low' ELSE 'normal' END;

CREATE FUNCTION first_turn(priority text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE priority WHEN 'low' THEN 1::bigint << 62 ELSE 0 END;

CREATE FUNCTION last_turn(priority text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN first_turn(priority) + ((1::bigint << 62) - 1);

ALTER TABLE uploads ADD COLUMN priority text NOT NULL DEFAULT 'normal';
-- The normal jobs that have started in a row while a low one was waiting.
ALTER TABLE projects ADD COLUMN low_lane_passes integer NOT NULL DEFAULT 0;

-- The turn of a job whose cost is 1; a costlier job goes that many turns further back. A user's next job goes behind
-- that user's others in the lane. A newcomer's starts from the turn that the lane is serving, so a cheap job passes a
-- costly one that waits. That turn only moves forward, so the costly job is reached however many cheap ones arrive.
CREATE FUNCTION next_turn(p_project uuid, p_user uuid, p_priority text) RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
DECLARE
    lowest bigint := first_turn(p_priority);
    highest bigint := last_turn(p_priority);
    front bigint;
BEGIN
    SELECT turn INTO front FROM jobs
    WHERE state = 'pending' AND project_id = p_project AND turn BETWEEN lowest AND highest ORDER BY turn LIMIT 1;
    RETURN 1 + coalesce(
        (SELECT turn FROM jobs WHERE state = 'pending' AND user_id = p_user AND turn BETWEEN lowest AND highest
         ORDER BY turn DESC LIMIT 1),
        least(front, (SELECT max(turn) FROM jobs
                      WHERE state = 'processing' AND project_id = p_project AND turn BETWEEN lowest AND highest)),
        lowest);
END $$;

-- The previous release calls this one, and would otherwise put a job behind its user's low ones.
CREATE OR REPLACE FUNCTION next_turn(p_project uuid, p_user uuid) RETURNS bigint LANGUAGE sql STABLE
RETURN next_turn(p_project, p_user, 'normal');

-- Claims one job, from the first project at or after `p_from` that has work and a free slot, wrapping once.
-- No row: an empty lap. A row without a job: that project filled up meanwhile, so call again from the next.
-- The plans are pinned, since a queue's statistics are always stale.
--
-- `claim_job` stays for the previous release, whose workers' role may not use `low_lane_passes`.
CREATE FUNCTION claim_next_job(p_from uuid, p_default_cap integer, p_lease interval)
RETURNS TABLE (project uuid, job jobs)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off AS $$
DECLARE
    wrapped boolean := false;
    cap integer;
    passes integer;
    low_is_waiting boolean;
    from_turn bigint;
BEGIN
    SELECT project_id INTO project FROM jobs
    WHERE state = 'pending' AND project_id >= p_from ORDER BY project_id, turn, id LIMIT 1;
    LOOP
        IF project IS NULL AND NOT wrapped THEN
            wrapped := true;
            SELECT project_id INTO project FROM jobs WHERE state = 'pending' ORDER BY project_id, turn, id LIMIT 1;
        END IF;
        IF project IS NULL OR (wrapped AND project >= p_from) THEN
            RETURN;
        END IF;
        EXIT WHEN (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project)
                < (SELECT coalesce(max_inflight, p_default_cap) FROM projects WHERE id = project);
        SELECT project_id INTO project FROM jobs
        WHERE state = 'pending' AND project_id > project ORDER BY project_id, turn, id LIMIT 1;
    END LOOP;

    -- Wait for the lock: skipping would strand work. FOR UPDATE would wait on foreign keys' share locks too.
    SELECT coalesce(max_inflight, p_default_cap), low_lane_passes INTO cap, passes
    FROM projects WHERE id = project FOR NO KEY UPDATE;
    -- A statement of its own, so that its snapshot sees the claim of whoever held the lock before.
    IF (SELECT count(*) FROM jobs WHERE state = 'processing' AND project_id = project) < cap THEN
        PERFORM FROM jobs WHERE state = 'pending' AND project_id = project AND turn >= first_turn('low')
        ORDER BY turn, id LIMIT 1;
        low_is_waiting := FOUND;
        -- The twentieth claim goes to the low lane, so that a busy project's import ends.
        from_turn := first_turn(CASE WHEN low_is_waiting AND passes >= 19 THEN 'low' ELSE 'normal' END);
        UPDATE jobs
        SET state = 'processing', attempts = attempts + 1, claim = claim + 1,
            started_at = clock_timestamp(), due_at = clock_timestamp() + p_lease
        WHERE id = (SELECT id FROM jobs WHERE state = 'pending' AND project_id = project AND turn >= from_turn
                    ORDER BY turn, id LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING * INTO job;
        -- The count also starts again if every low job was locked, so that the normal lane does not wait for them.
        IF low_is_waiting AND job_priority(job.turn) = 'normal' AND job.id IS NOT NULL THEN
            UPDATE projects SET low_lane_passes = passes + 1 WHERE id = project;
        ELSIF passes > 0 THEN
            UPDATE projects SET low_lane_passes = 0 WHERE id = project;
        END IF;
    END IF;
    RETURN NEXT;
END $$;
