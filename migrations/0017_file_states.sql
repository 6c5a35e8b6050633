-- The trash, drafts, external ids, blocks, and the journal from which a restored database catches up.

-- The running release would list a file that is in the trash, and leave old versions in the bucket.
LOCK schema_version; UPDATE schema_version SET minimum = 17;

ALTER TABLE files
    ADD COLUMN state text NOT NULL DEFAULT 'live',
    ADD COLUMN external_id text,
    ADD COLUMN replaces text,
    ADD COLUMN expires_at timestamptz,
    ADD COLUMN sha256 bytea,
    ADD COLUMN deleted_at timestamptz,
    ADD COLUMN deleted_cause text,
    ADD COLUMN deleted_by uuid,
    ADD COLUMN trashed_bytes bigint NOT NULL DEFAULT 0,
    ADD COLUMN trashed_record_bytes integer NOT NULL DEFAULT 0,
    ADD COLUMN is_spared boolean NOT NULL DEFAULT false,
    ADD COLUMN blocked jsonb,
    ADD CONSTRAINT files_state CHECK (
        state = CASE WHEN blocked IS NOT NULL THEN 'blocked' WHEN deleted_at IS NOT NULL THEN 'trashed' ELSE 'live' END);
COMMENT ON COLUMN files.replaces IS 'The external id that it takes over once it is finished.';
COMMENT ON COLUMN files.trashed_bytes IS 'What it was charged before it was deleted. So too trashed_record_bytes.';
COMMENT ON COLUMN files.is_spared IS 'A repair put it in the trash. It is outside the limit on that, which the backup may have too low.';

DROP INDEX files_listing, files_by_project;
CREATE INDEX files_by_user ON files (user_id, state, created_at, id);
CREATE INDEX files_by_project ON files (project_id, state, created_at, id);
CREATE INDEX files_by_visibility ON files (user_id, visibility, created_at, id);
CREATE INDEX files_by_project_visibility ON files (project_id, visibility, created_at, id);
CREATE INDEX files_by_project_classifier ON files (project_id, classifier, created_at, id) WHERE classifier IS NOT NULL;
CREATE UNIQUE INDEX files_external_id ON files (user_id, external_id) WHERE external_id IS NOT NULL AND deleted_at IS NULL;
CREATE INDEX files_by_external_id ON files (project_id, external_id, created_at, id) WHERE external_id IS NOT NULL;
CREATE INDEX files_by_sha256 ON files (project_id, sha256, created_at, id, user_id) WHERE sha256 IS NOT NULL;
CREATE INDEX files_expiring ON files (expires_at) WHERE state = 'live' AND expires_at IS NOT NULL;
CREATE INDEX files_trashed ON files (deleted_at) WHERE state = 'trashed';
CREATE INDEX files_trashed_by_user ON files (user_id, deleted_at) WHERE state = 'trashed';

ALTER TABLE file_tags ADD COLUMN project_id uuid;
UPDATE file_tags SET project_id = users.project_id FROM users WHERE users.id = user_id;
ALTER TABLE file_tags ALTER COLUMN project_id SET NOT NULL;
CREATE INDEX file_tags_by_project ON file_tags (project_id, tag, created_at, id);

ALTER TABLE users
    ADD COLUMN trash_bytes bigint NOT NULL DEFAULT 0,
    ADD COLUMN trash_record_bytes bigint NOT NULL DEFAULT 0;
CREATE INDEX users_by_storage ON users (project_id, storage_used, id) WHERE deleted_at IS NULL;

ALTER TABLE jobs
    ADD COLUMN is_cancelled boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT jobs_state,
    ADD CONSTRAINT jobs_state CHECK (state IN ('pending', 'delayed', 'paused', 'processing', 'done', 'failed'));
COMMENT ON COLUMN jobs.is_cancelled IS 'Its file has been trashed or blocked under a running worker, whose slot it still holds.';

UPDATE api_keys SET scopes = scopes || '{files:moderate}' WHERE 'project:admin' = ANY (scopes);

ALTER TABLE tokens ADD COLUMN fields jsonb NOT NULL DEFAULT '{}';
DROP FUNCTION IF EXISTS authenticate_any_token, count_record, finish_job;

-- Nothing says which kind of credential sent an earlier key, so a retry by either kind must find it.
ALTER TABLE idempotency_keys
    ADD COLUMN is_from_token boolean NOT NULL DEFAULT false,
    ADD COLUMN user_id uuid,
    DROP CONSTRAINT idempotency_keys_pkey,
    ADD PRIMARY KEY (subject_id, is_from_token, key);
UPDATE idempotency_keys SET user_id = owners.user_id
FROM (SELECT file_id, coalesce(spaces.user_id, users.id) AS user_id FROM idempotency_keys
      LEFT JOIN users ON users.id = subject_id LEFT JOIN spaces ON spaces.id = subject_id
      WHERE coalesce(spaces.id, users.id) IS NOT NULL) owners
WHERE owners.file_id = idempotency_keys.file_id;
DELETE FROM idempotency_keys WHERE user_id IS NULL;
INSERT INTO idempotency_keys (subject_id, is_from_token, key, request, user_id, file_id, job_id, upload_id, created_at)
SELECT subject_id, true, key, request, user_id, file_id, job_id, upload_id, created_at FROM idempotency_keys;
ALTER TABLE idempotency_keys ALTER COLUMN user_id SET NOT NULL, ALTER COLUMN is_from_token DROP DEFAULT;
CREATE INDEX idempotency_keys_by_user ON idempotency_keys (user_id);
CREATE INDEX webhook_events_by_user ON webhook_events (user_id);

ALTER TABLE uploads ADD COLUMN external_id text;
COMMENT ON COLUMN uploads.external_id IS 'Its file takes this only at completion, so that an abandoned upload holds no name.';
DROP INDEX uploads_open_by_user, uploads_unfinished;
CREATE INDEX uploads_open_by_user ON uploads (user_id, created_at, id) WHERE state = 'open';

CREATE TABLE perceptual_hashes (
    file_id    uuid PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    project_id uuid NOT NULL,
    bits       varbit NOT NULL,
    index_keys integer[] NOT NULL
);
-- A search would have to read the whole list of pending entries that fastupdate keeps, once for each of its keys.
CREATE INDEX perceptual_hashes_by_key ON perceptual_hashes USING gin (index_keys) WITH (fastupdate = off);

CREATE TABLE blocked_hashes (
    file_id    uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    project_id uuid NOT NULL,
    sha256     bytea,
    size       bigint,
    bits       varbit
);
COMMENT ON TABLE blocked_hashes IS 'What new uploads are compared with. A row has either bits, or a sha256 and a size.';
CREATE INDEX blocked_hashes_by_file ON blocked_hashes (file_id);
CREATE INDEX blocked_hashes_by_size ON blocked_hashes (project_id, size);

CREATE TABLE unhashed_files (
    file_id uuid PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    due_at  timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE unhashed_files IS 'Blocked files whose objects a worker has yet to add to blocked_hashes.';

CREATE TABLE unsynced (
    id                uuid PRIMARY KEY,
    user_id           uuid NOT NULL,
    changed_at        timestamptz NOT NULL,
    unwritten_since   timestamptz,
    due_at            timestamptz NOT NULL,
    check_objects_at  timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
COMMENT ON TABLE unsynced IS 'The files, and the deleted users and spaces, whose last change has yet to reach S3.';
COMMENT ON COLUMN unsynced.unwritten_since IS 'When the first change that the journal lacks was made.';
COMMENT ON COLUMN unsynced.check_objects_at IS 'Until then, each sync also brings the objects to the state of their file.';
CREATE INDEX unsynced_due ON unsynced (due_at);
CREATE INDEX unsynced_by_user ON unsynced (user_id, unwritten_since);

CREATE TABLE journal_entries (
    object_key text COLLATE "C" PRIMARY KEY,
    user_id    uuid,
    file_id    uuid,
    is_written boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
COMMENT ON TABLE journal_entries IS 'The entries in S3 that this database knows of. A tombstone has no user and no file.';
CREATE INDEX journal_entries_by_owner ON journal_entries (user_id, file_id);
CREATE INDEX journal_entries_age ON journal_entries (created_at);

CREATE TABLE displaced_names (
    file_id     uuid PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    external_id text NOT NULL
);
COMMENT ON TABLE displaced_names IS 'External ids that two files had at once during a repair. Each goes back if it is free in the end.';

CREATE TABLE journal_position (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    checked_up_to text COLLATE "C" NOT NULL,
    checked_table oid NOT NULL,
    is_behind     boolean NOT NULL
);
COMMENT ON COLUMN journal_position.checked_up_to IS 'This database knows every entry whose key comes before this.';
COMMENT ON COLUMN journal_position.checked_table IS 'The oid that this table had at the last check. Loading a dump changes it.';
INSERT INTO journal_position VALUES (true, 'journal/', 'journal_position'::regclass, false);
