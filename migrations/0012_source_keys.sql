-- An upload and its result no longer share a key, so `done` and `failed` are final.

-- The running release takes these tables in several orders. Each try gives up long before Postgres would call it a
-- deadlock, and holds up requests for no longer than that.
DO $$ BEGIN
    SET LOCAL lock_timeout = '100ms';
    FOR try IN 1..100 LOOP
        BEGIN
            LOCK users, spaces, files, jobs, orphaned_objects;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.1);
        END;
    END LOOP;
    SET LOCAL lock_timeout = '3s';
END $$;
LOCK schema_version, users, spaces, files, jobs, orphaned_objects;
UPDATE schema_version SET minimum = 12;

-- Earlier releases do not look at `minimum`. Without these functions they cannot authenticate, claim or complete, and
-- without this table's name they cannot upload, delete or sweep.
DROP FUNCTION authenticate_key, authenticate_token, authenticate_any_token, claim_job, claim_next_job, complete_job,
              next_turn(uuid, uuid), job_state, job_is_active;
ALTER TABLE orphaned_objects RENAME TO orphans;
ALTER INDEX orphaned_objects_pkey RENAME TO orphans_pkey;
ALTER INDEX orphaned_objects_due RENAME TO orphans_due;
ALTER INDEX orphaned_objects_by_user RENAME TO orphans_by_user;

-- The first release may have gone on writing since its objects were listed.
INSERT INTO objects_with_old_headers
SELECT object_key FROM first_release_objects
WHERE written_at > (SELECT applied_at - interval '1 hour' FROM schema_migrations WHERE name = '0011_old_headers')
ON CONFLICT DO NOTHING;
DROP VIEW first_release_objects;

ALTER TABLE orphans ADD COLUMN copied_from text COLLATE "C";
COMMENT ON COLUMN orphans.copied_from IS 'A key from which a worker may still copy to this one.';
COMMENT ON COLUMN orphans.user_id IS 'Whose bytes these are. Null if that is not known.';

ALTER TABLE files ADD COLUMN source_key text COLLATE "C" CHECK (source_key LIKE 'private/%');
COMMENT ON COLUMN files.object_key IS
    'Its address, which is empty until its job is done. Null while a direct upload only reserves its quota.';
COMMENT ON COLUMN files.source_key IS 'The upload that its job compresses. Null once that is done, unless it is kept.';

-- An original's new key is not that of a kept source, which an interrupted attempt may have written or queued for
-- deletion. It is not random, so that a database restored from before this migration finds the moved bytes again.
UPDATE files
SET source_key = CASE state WHEN 'done' THEN regexp_replace(files.object_key, '^public/', 'private/')
                            ELSE 'private/' || files.project_id || '/' || md5(files.object_key) END || '.source'
FROM jobs WHERE jobs.file_id = files.id AND (state <> 'done' OR result -> 'source' IS NOT NULL);
CREATE UNIQUE INDEX files_by_source ON files (source_key) WHERE source_key IS NOT NULL;

-- Only the bucket can tell whether such a job's object is its original or its result.
CREATE TABLE unmoved_originals (
    job_id          uuid PRIMARY KEY,
    recorded_result jsonb,
    is_unannounced  boolean NOT NULL,
    not_before      timestamptz NOT NULL
);
COMMENT ON TABLE unmoved_originals IS 'Work for an upgrade, which leaves it empty.';
CREATE INDEX unmoved_originals_due ON unmoved_originals (not_before);

DELETE FROM jobs WHERE file_id IS NULL;
INSERT INTO unmoved_originals
SELECT id, result, state = 'settling', greatest(now(), write_until, CASE state WHEN 'processing' THEN due_at END)
FROM jobs WHERE state <> 'done';

SELECT set_charge(files.id, original_size, p_enforce => false)
FROM files JOIN jobs ON jobs.file_id = files.id WHERE state <> 'done' AND charged_bytes <> original_size;

-- A running job is interrupted by this migration, so its attempt is not counted.
UPDATE jobs
SET state = CASE state WHEN 'processing' THEN 'pending' WHEN 'settling' THEN 'failed' ELSE state END,
    attempts = attempts - (state = 'processing')::integer,
    due_at = CASE state WHEN 'delayed' THEN due_at END,
    finished_at = CASE state WHEN 'settling' THEN now() ELSE finished_at END,
    result = NULL
WHERE state <> 'done' AND (due_at IS NOT NULL OR result IS NOT NULL);

ALTER TABLE jobs
    DROP COLUMN object_key,
    DROP COLUMN write_until,
    ADD COLUMN output_key text COLLATE "C",
    DROP CONSTRAINT jobs_state_check,
    DROP CONSTRAINT jobs_check,
    DROP CONSTRAINT jobs_check1,
    DROP CONSTRAINT jobs_check2,
    ADD CONSTRAINT jobs_state CHECK (state IN ('pending', 'delayed', 'processing', 'done', 'failed')),
    ADD CONSTRAINT jobs_due_at CHECK ((state IN ('delayed', 'processing')) = (due_at IS NOT NULL)),
    ADD CONSTRAINT jobs_result CHECK ((state = 'done') = (result IS NOT NULL)),
    ADD CONSTRAINT jobs_error CHECK (state <> 'failed' OR error_code IS NOT NULL),
    ADD CONSTRAINT jobs_output_key CHECK (output_key IS NULL OR state NOT IN ('done', 'failed'));
COMMENT ON COLUMN jobs.due_at IS 'The end of its lease, or of its delay.';
COMMENT ON COLUMN jobs.claim IS 'The fence. Unlike attempts, it is never refunded.';
COMMENT ON COLUMN jobs.file_id IS 'Null once the file is deleted under a running worker, whose slot the row then holds.';
COMMENT ON COLUMN jobs.output_key IS 'The private key under which its latest attempt writes its outputs.';
CREATE INDEX jobs_by_output ON jobs (output_key) WHERE output_key IS NOT NULL;
