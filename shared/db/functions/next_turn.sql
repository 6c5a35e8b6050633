-- The turn of a job whose cost is 1; a costlier job goes that many turns further back. A user's next job goes behind
-- that user's others in the lane. A newcomer's starts from the turn that the lane is serving, so a cheap job passes a
-- costly one that waits. That turn only moves forward, so the costly job is reached however many cheap ones arrive.
CREATE OR REPLACE FUNCTION next_turn(p_project uuid, p_user uuid, p_priority text) RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
DECLARE
    front bigint;
BEGIN
    SELECT turn INTO front FROM jobs
    WHERE state = 'pending' AND project_id = p_project AND priority = p_priority ORDER BY turn LIMIT 1;
    RETURN 1 + coalesce(
        (SELECT turn FROM jobs WHERE state = 'pending' AND user_id = p_user AND priority = p_priority
         ORDER BY turn DESC LIMIT 1),
        least(front, (SELECT max(turn) FROM jobs
                      WHERE state = 'processing' AND project_id = p_project AND priority = p_priority)),
        0);
END $$;
