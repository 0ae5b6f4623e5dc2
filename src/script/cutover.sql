-- Moving the writes from the publisher to the subscriber.

CREATE OR REPLACE PROCEDURE ddl_sync.cutover(
        subscription text, reverse text DEFAULT NULL, timeout interval DEFAULT '30 s',
        dry_run bool DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_cutover';
COMMENT ON PROCEDURE ddl_sync.cutover IS
    'moves the writes from the publisher to this database, and ends the subscription';

CREATE OR REPLACE PROCEDURE ddl_sync.cutover_all(
        reverse text DEFAULT NULL, timeout interval DEFAULT '30 s', dry_run bool DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_cutover_all';
COMMENT ON PROCEDURE ddl_sync.cutover_all IS
    'moves the writes of all databases that subscribe_all() has subscribed, in one pause';

-- cutover_all() calls this in each database of the subscriber.
CREATE OR REPLACE PROCEDURE ddl_sync.cutover_stage(
        stage int, deadline bigint, subscription text, reverse bytea, timeout_ms int, dry_run bool)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_cutover_stage';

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

-- The rows of the subscriber's own that a cutover would overwrite.

CREATE OR REPLACE FUNCTION ddl_sync.unlogged_facts() RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_agg(jsonb_build_object('nspname', nspname, 'relname', relname))
    FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind = 'r' AND relpersistence = 'u' AND nspname <> 'ddl_sync'
$$;

CREATE OR REPLACE FUNCTION ddl_sync.has_own_rows(relation oid) RETURNS bool
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_has_own_rows';

-- A closed database has nothing of its own, only what it had when the writes moved away.
CREATE OR REPLACE FUNCTION ddl_sync.check_own_rows(subscription text, facts jsonb)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH namesakes AS MATERIALIZED (
        SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
             JOIN jsonb_to_recordset(facts) f (nspname name, relname name) USING (nspname, relname)
        WHERE NOT EXISTS (SELECT FROM ddl_sync.fence WHERE closed))
    SELECT 'own rows', oid::regclass::text,
           'It has rows here, which a cutover would replace with those of the publisher''s unlogged table.',
           format('SELECT ddl_sync.accept_drift(%L, %L)', subscription, oid::regclass), 'error'
    FROM namesakes WHERE NOT ddl_sync.is_node_local(oid) AND ddl_sync.has_own_rows(oid)
    ORDER BY 2
$$;

-- A cutover calls the rest on the publisher.

CREATE OR REPLACE FUNCTION ddl_sync.open_transactions(databases oid[])
    RETURNS TABLE (who text, since timestamptz, has_written bool)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('process %s (%s)', pid, backend_type), xact_start, backend_xid IS NOT NULL
    FROM pg_stat_activity
    WHERE datid = ANY (databases) AND xact_start IS NOT NULL AND backend_type <> 'autovacuum worker'
      AND pid <> pg_backend_pid() AND backend_type <> 'ddl_sync worker'
      AND query !~* '^\s*CALL\s+ddl_sync\.cutover'
    UNION ALL
    SELECT format('prepared transaction %L', gid), prepared, true
    FROM pg_prepared_xacts JOIN pg_database d ON datname = database WHERE d.oid = ANY (databases)
$$;

CREATE OR REPLACE FUNCTION ddl_sync.has_library(pid int, backend_start timestamptz) RETURNS bool
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_has_library';

-- Returns the processes that could write past a database's fence.  Those that are left out write
-- no rows of the application's, except for the workers of the way back, which are meant to.
CREATE OR REPLACE FUNCTION ddl_sync.unfenced_sessions(database oid) RETURNS SETOF int
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pid FROM pg_stat_activity
    WHERE datid = database AND NOT ddl_sync.has_library(pid, backend_start)
      AND backend_type NOT IN ('autovacuum worker', 'parallel worker', 'pg_cron launcher')
      AND backend_type NOT LIKE 'logical replication %'
      AND NOT (backend_type = 'walsender' AND EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = pid))
$$;

CREATE OR REPLACE FUNCTION ddl_sync.fence_arm(way_back text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_arm';

CREATE OR REPLACE FUNCTION ddl_sync.fence_limit(milliseconds int) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_limit';

CREATE OR REPLACE FUNCTION ddl_sync.fence_pause(databases oid[]) RETURNS int
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_pause';

CREATE OR REPLACE FUNCTION ddl_sync.fence_seal(databases oid[]) RETURNS pg_lsn
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_seal';

CREATE OR REPLACE FUNCTION ddl_sync.fence_close(database oid, closed_for text, reverse_start pg_lsn)
    RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_close';

CREATE OR REPLACE FUNCTION ddl_sync.fence_stop_jobs() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_stop_jobs';

CREATE OR REPLACE FUNCTION ddl_sync.fence_disarm() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_disarm';

REVOKE ALL ON FUNCTION ddl_sync.has_library, ddl_sync.fence_arm, ddl_sync.fence_limit,
    ddl_sync.fence_pause, ddl_sync.fence_seal, ddl_sync.fence_close, ddl_sync.fence_stop_jobs,
    ddl_sync.fence_disarm FROM PUBLIC;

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

CREATE OR REPLACE FUNCTION ddl_sync.prepare_way_back(subscription text, later_options text) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_prepare_way_back';
