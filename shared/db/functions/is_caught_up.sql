-- False if the database has been restored from a backup and not yet repaired, or loaded from a dump and not yet checked.
CREATE OR REPLACE FUNCTION is_caught_up() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT NOT is_behind AND checked_table = tableoid FROM journal_position);
END $$;
