-- Moving the writes from the publisher to the subscriber.

CREATE OR REPLACE PROCEDURE ddl_sync.cutover(
        subscription text, reverse text DEFAULT NULL, timeout interval DEFAULT '30 s')
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_cutover';
COMMENT ON PROCEDURE ddl_sync.cutover IS
    'moves the writes from the publisher to this database, and ends the subscription';

CREATE OR REPLACE FUNCTION ddl_sync.reopen() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_reopen';
COMMENT ON FUNCTION ddl_sync.reopen IS 'lets a database that a cutover has closed take writes again';

CREATE OR REPLACE VIEW ddl_sync.fence AS
    SELECT state ? 'closed_for' AS closed, state ->> 'closed_for' AS closed_for,
           (state ->> 'reverse_start')::pg_lsn AS reverse_start,
           (state ->> 'paused_jobs')::bigint[] AS paused_jobs
    FROM (SELECT pg_catalog.substring(item, '^ddl_sync\.fence=(.*)')::jsonb
          FROM pg_catalog.pg_db_role_setting JOIN pg_catalog.pg_database d ON d.oid = setdatabase,
               pg_catalog.unnest(setconfig) item
          WHERE setrole = 0 AND datname = pg_catalog.current_database()) settings (state)
    WHERE state IS NOT NULL;
COMMENT ON VIEW ddl_sync.fence IS 'has a row once a cutover from this database has begun';

-- cutover() calls these on the old server.
CREATE OR REPLACE FUNCTION ddl_sync.fence_arm() RETURNS TABLE (unguarded text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_arm';

CREATE OR REPLACE FUNCTION ddl_sync.fence_table(relation oid) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_table';

CREATE OR REPLACE FUNCTION ddl_sync.fence_pause(armed_at text) RETURNS int
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_pause';

CREATE OR REPLACE FUNCTION ddl_sync.fence_close(closed_for text, reverse_start text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_close';

CREATE OR REPLACE FUNCTION ddl_sync.sequence_values()
    RETURNS TABLE (sequence_schema text, sequence_name text, last_value text, is_called text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_sequence_values';

CREATE OR REPLACE FUNCTION ddl_sync.count_old_rows(relation oid, horizon text) RETURNS bigint
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_count_old_rows';

CREATE OR REPLACE FUNCTION ddl_sync.reaches_slot(conninfo text, slot text) RETURNS bool
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_reaches_slot';

CREATE OR REPLACE FUNCTION ddl_sync.start_subscription_at(subscription text, start pg_lsn)
    RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_start_subscription_at';
