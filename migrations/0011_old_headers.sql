-- What the running release can live with, ahead of the migration that stops it.

CREATE TABLE schema_version (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    installed integer NOT NULL,
    minimum   integer NOT NULL
);
COMMENT ON COLUMN schema_version.installed IS 'The last migration that has been finished, in the bucket too.';
COMMENT ON COLUMN schema_version.minimum IS 'The migration that a program must know to use this database.';
INSERT INTO schema_version (installed, minimum) VALUES (0, 0);

-- The first release named objects with version 4 UUIDs. It let browsers keep a private one for a year, and stored a
-- public image with its uploader's file name.
CREATE VIEW first_release_objects AS
SELECT key AS object_key, CASE WHEN jobs.id IS NULL THEN files.created_at ELSE coalesce(finished_at, now()) END AS written_at
FROM files LEFT JOIN jobs ON jobs.file_id = files.id, LATERAL (
    SELECT files.object_key
    UNION ALL SELECT files.object_key || '.' || jsonb_object_keys(work -> 'variants')
    UNION ALL SELECT regexp_replace(files.object_key, '^public/', 'private/') || '.source' WHERE work -> 'keep_source' = 'true'
) objects (key)
WHERE substr(split_part(files.object_key, '/', 3), 13, 1) = '4';

CREATE TABLE objects_with_old_headers (object_key text COLLATE "C" PRIMARY KEY);
COMMENT ON TABLE objects_with_old_headers IS 'Work for an upgrade, which leaves it empty.';
INSERT INTO objects_with_old_headers SELECT object_key FROM first_release_objects;
