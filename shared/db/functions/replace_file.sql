-- Gives a file that has just been finished the external id that it was uploaded to take over. Of the file and the id's
-- holder, the earlier upload goes to the trash. No row: nothing was replaced. The caller has locked the user.
--
-- It returns the keys of the file that went, for a worker, whose role cannot read them.
CREATE OR REPLACE FUNCTION replace_file(p_file uuid) RETURNS TABLE (replaced uuid, keys text[], has_event boolean)
LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
    f files;
    holder files;
BEGIN
    SELECT * INTO f FROM files WHERE id = p_file AND replaces IS NOT NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT * INTO holder FROM files WHERE user_id = f.user_id AND external_id = f.replaces AND deleted_at IS NULL;
    IF holder.state = 'blocked' THEN
        -- It stays as evidence. Since it has expired, lifting the block sends it to the trash.
        UPDATE files SET external_id = NULL, expires_at = least(expires_at, now()) WHERE id = holder.id;
    ELSIF (holder.created_at, holder.id) > (f.created_at, f.id)
          AND NOT EXISTS (SELECT FROM jobs WHERE file_id = holder.id AND state = 'failed') THEN
        replaced := f.id;
    ELSE
        replaced := holder.id;
    END IF;
    IF replaced IS NOT NULL THEN
        has_event := trash_file(replaced, 'replacement', NULL);
    END IF;
    UPDATE files SET external_id = replaces, replaces = NULL WHERE id = p_file;
    RETURN QUERY
    SELECT replaced, array_remove(ARRAY[object_key, source_key], NULL)
                     || ARRAY(SELECT object_key || '.' || name FROM jsonb_object_keys(result -> 'variants') name), has_event
    FROM files LEFT JOIN jobs ON jobs.file_id = files.id WHERE files.id = replaced;
END $$;
