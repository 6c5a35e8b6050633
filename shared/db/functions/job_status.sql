-- The four statuses that clients see.
CREATE OR REPLACE FUNCTION job_status(state text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN state IN ('delayed', 'paused') THEN 'pending' ELSE state END;
