-- Counts a request. Returns null, or the seconds to wait if it is past the rate.
CREATE OR REPLACE FUNCTION count_request(p_project uuid, p_counter uuid, p_rate integer) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    counted usage;
BEGIN
    -- A count is not worth waiting for the disk. The setting ends with the transaction, so poolers are safe.
    PERFORM set_config('synchronous_commit', 'off', true);
    INSERT INTO usage AS u (project_id, counter, window_start, window_requests, requests)
    VALUES (p_project, p_counter, now(), 1, 1)
    ON CONFLICT (day, project_id, counter) DO UPDATE SET
        requests = u.requests + 1,
        window_requests = CASE WHEN u.window_start > now() - interval '1 minute' THEN u.window_requests + 1 ELSE 1 END,
        window_start = CASE WHEN u.window_start > now() - interval '1 minute' THEN u.window_start ELSE now() END
    RETURNING * INTO counted;
    IF counted.window_requests > p_rate THEN
        RETURN least(60, ceil(extract(epoch FROM counted.window_start + interval '1 minute' - now())));
    END IF;
    RETURN NULL;
END $$;
