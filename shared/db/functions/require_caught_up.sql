-- Stops a statement that would change a file whose row may be out of date. Returns true, so that it can stand in a WHERE.
CREATE OR REPLACE FUNCTION require_caught_up() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF NOT is_caught_up() THEN
        RAISE 'it has been restored, so run `imgpress admin audit --repair`' USING ERRCODE = '57S02';
    END IF;
    RETURN true;
END $$;
