-- The trigger that takes deleted files off the counts of `count_record`.
CREATE OR REPLACE FUNCTION uncount_records() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE users SET record_bytes = record_bytes - bytes
    FROM (SELECT user_id, sum(record_bytes) AS bytes FROM deleted GROUP BY user_id) sums WHERE id = sums.user_id;
    UPDATE spaces SET record_bytes = record_bytes - bytes
    FROM (SELECT space_id, sum(record_bytes) AS bytes FROM deleted GROUP BY space_id) sums WHERE id = sums.space_id;
    RETURN NULL;
END $$;
