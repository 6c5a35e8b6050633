-- The functions that run as their owner, so that `compress` can do through them what its role may not do itself. This
-- script comes after theirs, since replacing a function clears its settings.
DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['block_file', 'mark_unsynced', 'record_event', 'replace_file'] LOOP
        EXECUTE format('REVOKE ALL ON FUNCTION %I FROM PUBLIC', name);
        -- With `pg_temp` last, a caller's temporary table cannot stand in for one of ours.
        EXECUTE format('ALTER FUNCTION %I SET search_path = %I, pg_temp', name, current_schema());
    END LOOP;
END $$;
