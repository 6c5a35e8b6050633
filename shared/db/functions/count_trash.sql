-- The trigger that keeps the sums of what counts against the limit on each user's trash. A file that was blocked there does
-- not, since it cannot be purged to make room.
CREATE OR REPLACE FUNCTION count_trash() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    counts integer := (NEW.state = 'trashed' AND NOT NEW.is_spared)::integer;
    counted integer := (OLD.state = 'trashed' AND NOT OLD.is_spared)::integer;
    bytes bigint := coalesce(counts * NEW.trashed_bytes, 0) - counted * OLD.trashed_bytes;
    records bigint := coalesce(counts * NEW.trashed_record_bytes, 0) - counted * OLD.trashed_record_bytes;
BEGIN
    IF bytes <> 0 OR records <> 0 THEN
        UPDATE users SET trash_bytes = trash_bytes + bytes, trash_record_bytes = trash_record_bytes + records
        WHERE id = OLD.user_id;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER count_trash AFTER DELETE OR UPDATE OF state, trashed_bytes, trashed_record_bytes ON files
FOR EACH ROW EXECUTE FUNCTION count_trash();
