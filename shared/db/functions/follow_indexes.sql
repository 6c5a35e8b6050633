-- Until the transaction ends, rows are read in an index's order. The planner takes project, user and folder to be
-- unrelated, so it expects a handful of rows, and would sort all of a user's files for each page.
CREATE OR REPLACE FUNCTION follow_indexes() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config(setting, 'off', true) FROM unnest(ARRAY['enable_sort', 'enable_material', 'jit']) setting;
END $$;
