-- How the key of a journal entry from that moment begins. The keys sort by time.
CREATE OR REPLACE FUNCTION journal_prefix(moment timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN 'journal/' || to_char(moment AT TIME ZONE 'UTC', 'YYYYMMDD"T"HH24MISSUS');
