-- How far the copy of each table has got.

-- This connects to the publisher for the estimates, if any table is not ready.
CREATE OR REPLACE FUNCTION ddl_sync.copy_states(subid oid)
    RETURNS TABLE (relid oid, phase text, rows_done bigint, rows_estimated bigint,
                   since timestamptz, pid int)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_copy_states';

CREATE OR REPLACE VIEW ddl_sync.copies AS
    SELECT s.subname::text AS subscription, c.relid::pg_catalog.regclass AS table_name, c.phase,
           c.rows_done, c.rows_estimated, c.since,
           coalesce(pg_catalog.pg_blocking_pids(c.pid), '{}') AS blocked_by
    FROM pg_catalog.pg_subscription s CROSS JOIN ddl_sync.copy_states(s.oid) c;
COMMENT ON VIEW ddl_sync.copies IS 'how far the copy of each table that is not ready has got';
GRANT SELECT ON ddl_sync.copies TO PUBLIC;
