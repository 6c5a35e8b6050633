-- Notes that S3 has yet to learn of a change. With `p_objects`, the file's objects may have to be hidden or shown too.
-- They are checked again two minutes later, when no request that saw the earlier state can still be running.
CREATE OR REPLACE FUNCTION mark_unsynced(p_id uuid, p_user uuid, p_objects boolean) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
    INSERT INTO unsynced AS u (id, user_id, changed_at, unwritten_since, due_at, check_objects_at)
    VALUES (p_id, p_user, clock_timestamp(), now(), now(), CASE WHEN p_objects THEN now() + interval '2 minutes' END)
    ON CONFLICT (id) DO UPDATE
    SET changed_at = excluded.changed_at, unwritten_since = least(u.unwritten_since, now()), due_at = now(),
        check_objects_at = greatest(u.check_objects_at, excluded.check_objects_at);
END $$;
