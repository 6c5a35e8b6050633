-- A job's priority moves from the high bits of its turn to a column.

UPDATE schema_version SET minimum = 13;

ALTER TABLE jobs ADD COLUMN priority text NOT NULL DEFAULT 'normal' CHECK (priority IN ('normal', 'low'));
DROP INDEX jobs_pending, jobs_pending_by_user;
-- Nothing reads the place that an ended job had in the queue, and an import can have left millions of those.
UPDATE jobs SET priority = 'low', turn = turn - first_turn('low')
WHERE job_priority(turn) = 'low' AND state IN ('pending', 'delayed');
CREATE INDEX jobs_pending ON jobs (project_id, priority, turn, id) WHERE state = 'pending';
CREATE INDEX jobs_pending_by_user ON jobs (user_id, priority, turn) WHERE state = 'pending';

DROP FUNCTION last_turn, first_turn, job_priority;
