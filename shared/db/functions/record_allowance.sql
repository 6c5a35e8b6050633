-- The room that files' rows may take in Postgres: twice the storage limit and at least 10 MB, or null for no limit.
CREATE OR REPLACE FUNCTION record_allowance(storage_limit bigint) RETURNS numeric LANGUAGE sql IMMUTABLE STRICT
RETURN greatest(2.0 * storage_limit, 10000000);
