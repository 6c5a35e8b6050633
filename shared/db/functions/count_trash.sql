-- The trigger that keeps the sums of what is in each user's trash.
CREATE OR REPLACE FUNCTION count_trash() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    bytes bigint := coalesce(NEW.trashed_bytes, 0) - OLD.trashed_bytes;
    records bigint := coalesce(NEW.trashed_record_bytes, 0) - OLD.trashed_record_bytes;
BEGIN
    IF bytes <> 0 OR records <> 0 THEN
        UPDATE users SET trash_bytes = trash_bytes + bytes, trash_record_bytes = trash_record_bytes + records
        WHERE id = OLD.user_id;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER count_trash AFTER DELETE OR UPDATE OF trashed_bytes, trashed_record_bytes ON files
FOR EACH ROW EXECUTE FUNCTION count_trash();
