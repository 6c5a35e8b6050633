-- Counts a file that has just been inserted or relabelled. Returns null, or the allowance that its growth has passed,
-- in which case the caller rolls back. The caller has locked the user.
CREATE OR REPLACE FUNCTION count_record(p_file uuid, p_enforce boolean DEFAULT true) RETURNS text
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    f record;
    is_over boolean;
BEGIN
    -- 1 kB stands for the row, its job and their indexes, and 300 bytes for a tag's row in `file_tags`.
    SELECT user_id, space_id,
           1000 + octet_length(concat(filename, folder, classifier, tags, metadata)) + 300 * cardinality(tags)
               - record_bytes AS growth
    INTO STRICT f FROM files WHERE id = p_file;
    UPDATE files SET record_bytes = record_bytes + f.growth WHERE id = p_file;

    UPDATE users u SET record_bytes = record_bytes + f.growth WHERE id = f.user_id
    RETURNING record_bytes > record_allowance(
        (SELECT storage_limit FROM plans p WHERE p.project_id = u.project_id AND p.name = u.plan))
    INTO is_over;
    IF p_enforce AND is_over AND f.growth > 0 THEN
        RETURN 'user';
    END IF;

    IF f.space_id IS NOT NULL THEN
        UPDATE spaces SET record_bytes = record_bytes + f.growth WHERE id = f.space_id
        RETURNING record_bytes > record_allowance(storage_limit) INTO is_over;
        IF p_enforce AND is_over AND f.growth > 0 THEN
            RETURN 'space';
        END IF;
    END IF;
    RETURN NULL;
END $$;
