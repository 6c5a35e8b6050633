-- Stops the statement unless a program whose last migration is `p_version` can work with this database. Returns true,
-- so that it can stand in a WHERE. Its read lock makes a migration that raises `minimum` wait for the transaction.
CREATE OR REPLACE FUNCTION require_schema(p_version integer) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    v schema_version;
BEGIN
    SELECT * INTO STRICT v FROM schema_version;
    IF p_version < v.minimum THEN
        RAISE 'it needs a program that knows migration %, so deploy the newer release', v.minimum USING ERRCODE = '57S01';
    ELSIF p_version > v.installed THEN
        RAISE 'its upgrade to migration % is not finished', p_version USING ERRCODE = '57S01';
    END IF;
    RETURN true;
END $$;
