-- The trigger that keeps `file_tags`, an index on `files.tags` that has the listing's order, which GIN cannot.
CREATE OR REPLACE FUNCTION index_file_tags() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.tags <> '{}' THEN
        DELETE FROM file_tags
        WHERE user_id = OLD.user_id AND tag = ANY (OLD.tags) AND created_at = OLD.created_at AND id = OLD.id;
    END IF;
    IF NEW.tags <> '{}' THEN
        INSERT INTO file_tags SELECT NEW.user_id, unnest(NEW.tags), NEW.created_at, NEW.id, NEW.project_id;
    END IF;
    RETURN NULL;
END $$;
