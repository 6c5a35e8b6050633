-- Takes a file off its user's and its space's counts, of bytes and of records. The caller has locked the user.
CREATE OR REPLACE FUNCTION uncharge_file(p_file uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    f record;
BEGIN
    PERFORM set_charge(p_file, 0, p_enforce => false);
    SELECT user_id, space_id, record_bytes INTO STRICT f FROM files WHERE id = p_file;
    UPDATE users SET record_bytes = record_bytes - f.record_bytes WHERE id = f.user_id;
    UPDATE spaces SET record_bytes = record_bytes - f.record_bytes WHERE id = f.space_id;
    UPDATE files SET record_bytes = 0 WHERE id = p_file;
END $$;
