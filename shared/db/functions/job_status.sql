-- The four statuses that clients see.
CREATE OR REPLACE FUNCTION job_status(state text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE state WHEN 'delayed' THEN 'pending' ELSE state END;
