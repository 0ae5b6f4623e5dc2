\echo Use "ALTER EXTENSION ddl_sync UPDATE TO '1.1'" to load this file. \quit

-- CREATE EXTENSION runs ddl_sync--1.0.sql, which is released and never changes,
-- and then this script.  The library is installed before either runs, so it must
-- also work while the objects that are declared below do not exist yet.

-- The queue ------------------------------------------------------------------

-- 1.0 did not guard the queue, so a script for all tables may have disarmed it.
DO $$
BEGIN
    IF EXISTS (SELECT FROM pg_catalog.pg_trigger t JOIN pg_catalog.pg_class c ON c.oid = t.tgrelid
               WHERE c.oid = 'ddl_sync.pg_publication_sync'::pg_catalog.regclass
                 AND t.tgname IN ('receive', 'guard')
                 AND (t.tgenabled <> 'A' OR c.relpersistence <> 'p')) THEN
        ALTER TABLE ddl_sync.pg_publication_sync
            SET LOGGED, ENABLE ALWAYS TRIGGER receive, ENABLE ALWAYS TRIGGER guard;
        RAISE WARNING 'ddl_sync''s queue was unlogged, or its triggers were off; it works again'
            USING DETAIL = 'Statements may have been lost meanwhile.',
                  HINT = 'Run ddl_sync.diff() and ddl_sync.verify() on each subscriber.';
    END IF;
END $$;

-- Options --------------------------------------------------------------------

CREATE FUNCTION ddl_sync.option_values(catalog regclass, object oid) RETURNS jsonb
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_option_values';

CREATE OR REPLACE VIEW ddl_sync.publications AS
    SELECT p.pubname::text AS publication, o.*
    FROM pg_catalog.pg_publication p,
         pg_catalog.jsonb_to_record(ddl_sync.option_values('pg_catalog.pg_publication', p.oid))
             o (ddl text, ddl_dependencies bool, auto_replica_identity bool);
COMMENT ON VIEW ddl_sync.publications IS 'the options of each publication';

CREATE OR REPLACE VIEW ddl_sync.subscriptions AS
    SELECT s.subname::text AS subscription, o.*
    FROM pg_catalog.pg_subscription s
    JOIN pg_catalog.pg_database d ON d.oid = s.subdbid,
         pg_catalog.jsonb_to_record(ddl_sync.option_values('pg_catalog.pg_subscription', s.oid))
             o (ddl text, role_map jsonb, missing_roles text, on_leave text, on_drop text,
                on_drift text)
    WHERE d.datname = pg_catalog.current_database();
COMMENT ON VIEW ddl_sync.subscriptions IS 'the options of each subscription';

-- Replacing a failed statement -----------------------------------------------

CREATE FUNCTION ddl_sync.replace(subscription text, sql text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_replace';
COMMENT ON FUNCTION ddl_sync.replace IS
    'runs other DDL in the place of the failing statement, and returns that statement';

-- Watching a subscription -----------------------------------------------------

-- Like history_store, and for the same reasons, a materialized view that only the library writes.
CREATE MATERIALIZED VIEW ddl_sync.drift_store AS
    SELECT NULL::oid AS subid, NULL::"char" AS state, NULL::timestamptz AS noted_at,
           NULL::text AS noted_by, NULL::text AS object, NULL::text AS publisher,
           NULL::text AS subscriber, NULL::text[] AS names, NULL::int AS major,
           NULL::oid AS classid, NULL::oid AS objid, NULL::int AS objsubid
    WHERE false;
REVOKE ALL ON ddl_sync.drift_store FROM PUBLIC;

CREATE VIEW ddl_sync.accepted_drift WITH (security_barrier) AS
    SELECT s.subname::text AS subscription, d.object, d.publisher, d.subscriber,
           d.noted_at AS accepted_at, d.noted_by AS accepted_by
    FROM ddl_sync.drift_store d JOIN pg_catalog.pg_subscription s ON s.oid = d.subid
    WHERE d.state IN ('a', 'e')
      AND (pg_catalog.pg_has_role(s.subowner, 'USAGE')
           OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));
COMMENT ON VIEW ddl_sync.accepted_drift IS 'the deliberate differences from the publisher';
GRANT SELECT ON ddl_sync.accepted_drift TO PUBLIC;

CREATE FUNCTION ddl_sync.accept_drift(subscription text, object text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_accept_drift';
COMMENT ON FUNCTION ddl_sync.accept_drift IS
    'marks a difference from the publisher as deliberate, until the object changes again';

CREATE FUNCTION ddl_sync.unaccept_drift(subscription text, object text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_unaccept_drift';
COMMENT ON FUNCTION ddl_sync.unaccept_drift IS 'takes back accept_drift()';

CREATE FUNCTION ddl_sync.open_drift(subid oid) RETURNS text[]
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_open_drift';

-- A subscriber calls this over its subscription's connection.
CREATE FUNCTION ddl_sync.describe_foundations(publications text[])
    RETURNS TABLE (kind text, type text, schema text, name text, detail text, definition text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_describe_foundations';

CREATE FUNCTION ddl_sync.health(subid oid, OUT failed_statement text, OUT error text,
                                OUT hint text, OUT failed_at timestamptz, OUT awaited oid[],
                                OUT failing_since timestamptz, OUT worker_is_sound bool)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_trouble';

-- This connects to the publisher.  Being stable, it is not called by a query
-- that does not ask for its column.
CREATE FUNCTION ddl_sync.behind_bytes(subid oid) RETURNS bigint
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_behind_bytes';

CREATE OR REPLACE VIEW ddl_sync.status WITH (security_barrier) AS
    SELECT s.subname::text AS subscription,
           CASE WHEN NOT s.subenabled THEN 'disabled'
                WHEN blockers.pids <> '{}' OR waiting.what IS NOT NULL THEN 'blocked'
                WHEN t.error IS NOT NULL THEN 'failed'
                WHEN workers.pids = '{}' THEN 'down'
                WHEN copying.tables <> '{}' THEN 'copying'
                WHEN NOT t.worker_is_sound THEN 'starting'
                ELSE 'streaming' END AS state,
           last.statement AS last_statement,
           last.handled_at AS last_applied_at,
           last.handled_at - last.published_at AS lag,
           copying.tables AS tables_copying,
           blockers.pids AS blocked_by,
           ARRAY(SELECT DISTINCT x.gid
                 FROM pg_catalog.pg_prepared_xacts x
                      JOIN pg_catalog.pg_locks own ON own.transactionid = x.transaction
                      JOIN pg_catalog.pg_locks l USING (virtualtransaction)
                 WHERE 0 = ANY (blockers.pids) AND l.pid IS NULL AND l.database = s.subdbid
                   AND l.relation = ANY (awaited.tables)) AS blocked_by_prepared,
           t.failed_statement, t.error, t.hint, t.failed_at, t.failing_since,
           ddl_sync.behind_bytes(s.oid) AS behind_bytes,
           waiting.what AS waiting_for,
           ddl_sync.open_drift(s.oid) AS drift
    FROM pg_catalog.pg_subscription s
         JOIN pg_catalog.pg_database d ON d.oid = s.subdbid
         CROSS JOIN ddl_sync.health(s.oid) t
         LEFT JOIN LATERAL (
             SELECT h.statement, h.handled_at, h.published_at FROM ddl_sync.history_store h
             WHERE h.subid = s.oid AND h.outcome = 'a' AND h.message_type = 'Q'
             ORDER BY h.handled_at DESC LIMIT 1) last ON true,
         LATERAL (SELECT ARRAY(
             SELECT w.pid FROM pg_catalog.pg_stat_subscription w
             WHERE w.subid = s.oid AND w.relid IS NULL AND w.pid IS NOT NULL)) workers (pids),
         LATERAL (SELECT pg_catalog.min(pg_catalog.substring(a.query, '^ddl_sync: waiting for (.*)'))
                  FROM pg_catalog.unnest(workers.pids) w (pid),
                       pg_catalog.pg_stat_get_activity(w.pid) a) waiting (what),
         LATERAL (SELECT ARRAY(
             SELECT r.srrelid::regclass FROM pg_catalog.pg_subscription_rel r
             WHERE r.srsubid = s.oid AND r.srsubstate <> 'r' ORDER BY 1)) copying (tables),
         LATERAL (SELECT t.awaited || ARRAY(
             SELECT l.relation FROM pg_catalog.pg_locks l
             WHERE l.pid = ANY (workers.pids) AND NOT l.granted)) awaited (tables),
         -- Between two tries nothing waits, so look at who holds the tables that timed out.
         LATERAL (SELECT ARRAY(
             SELECT pg_catalog.unnest(pg_catalog.pg_blocking_pids(w.pid))
             FROM pg_catalog.unnest(workers.pids) w (pid)
             UNION
             SELECT coalesce(l.pid, 0) FROM pg_catalog.pg_locks l
             WHERE l.granted AND l.database = s.subdbid AND l.relation = ANY (t.awaited)
             EXCEPT
             SELECT pg_catalog.unnest(workers.pids) ORDER BY 1)) blockers (pids)
    WHERE d.datname = pg_catalog.current_database()
      AND (pg_catalog.pg_has_role(s.subowner, 'USAGE')
           OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));

CREATE OR REPLACE VIEW ddl_sync.history WITH (security_barrier) AS
    SELECT s.subname::text AS subscription,
           CASE h.outcome WHEN 'a' THEN 'applied' WHEN 'f' THEN 'filtered'
                          WHEN 's' THEN 'skipped' WHEN 'd' THEN 'duplicate'
                          WHEN 'x' THEN 'drift' WHEN 'r' THEN 'replaced'
                          WHEN 'p' THEN 'replacement' WHEN 'c' THEN 'role created'
                          WHEN 't' THEN 'retired' WHEN 'l' THEN 'dropped'
                          WHEN 'b' THEN 'rebuilt' WHEN 'o' THEN 'adopted' END AS outcome,
           h.handled_at, h.published_at, h.lsn, h.message_type, h.role, h.target_table,
           h.statement
    FROM ddl_sync.history_store h JOIN pg_catalog.pg_subscription s ON s.oid = h.subid
    WHERE pg_catalog.pg_has_role(s.subowner, 'USAGE')
       OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');

CREATE FUNCTION ddl_sync.wait(subscription text, timeout interval DEFAULT '1 min') RETURNS bool
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_wait';
COMMENT ON FUNCTION ddl_sync.wait IS
    'waits until a subscription has all that the publisher has now, and returns whether it has';

CREATE FUNCTION ddl_sync.preflight_publisher(publication text DEFAULT NULL)
    RETURNS TABLE (problem text, object text, detail text, fix text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_preflight_publisher';
COMMENT ON FUNCTION ddl_sync.preflight_publisher IS
    'lists what would go wrong on a publisher, before anything is published';

-- Comparing rows --------------------------------------------------------------

CREATE FUNCTION ddl_sync.verify(subscription text, tables regclass[] DEFAULT NULL)
    RETURNS TABLE (table_name text, publisher_rows bigint, subscriber_rows bigint,
                   differing_rows bigint, examples text[])
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify';
COMMENT ON FUNCTION ddl_sync.verify IS 'lists the tables whose rows differ from the publisher''s';

-- A subscriber calls these over its subscription's connection.
CREATE FUNCTION ddl_sync.verify_tables(publications text[])
    RETURNS TABLE (table_schema text, table_name text, relkind text, gets_changes text,
                   gets_deletes text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_tables';
CREATE FUNCTION ddl_sync.verify_begin(publications text[], table_schema text, table_name text)
    RETURNS TABLE (column_name text, type_oid text, is_key text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_begin';
CREATE FUNCTION ddl_sync.verify_position() RETURNS pg_lsn
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_position';
CREATE FUNCTION ddl_sync.verify_sums(binary_columns text[], buckets int) RETURNS bytea
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_sums';
CREATE FUNCTION ddl_sync.verify_rows(wanted_buckets bytea) RETURNS SETOF bytea
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_rows';
CREATE FUNCTION ddl_sync.verify_key(row_hash bytea) RETURNS text
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_key';

-- Cutover --------------------------------------------------------------------

CREATE PROCEDURE ddl_sync.cutover(subscription text, reverse text DEFAULT NULL,
                                  timeout interval DEFAULT '30 s')
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_cutover';
COMMENT ON PROCEDURE ddl_sync.cutover IS
    'moves the writes from the publisher to this database, and ends the subscription';

CREATE PROCEDURE ddl_sync.promote(subscription text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_promote';
COMMENT ON PROCEDURE ddl_sync.promote IS
    'ends a subscription whose publisher is gone, and moves the sequences past its rows';

CREATE FUNCTION ddl_sync.reopen() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_reopen';
COMMENT ON FUNCTION ddl_sync.reopen IS 'lets a database that a cutover has closed take writes again';

CREATE VIEW ddl_sync.fence AS
    SELECT state ? 'closed_for' AS closed, state ->> 'closed_for' AS closed_for,
           (state ->> 'reverse_start')::pg_lsn AS reverse_start,
           (state ->> 'paused_jobs')::bigint[] AS paused_jobs
    FROM (SELECT pg_catalog.substring(item, '^ddl_sync\.fence=(.*)')::jsonb
          FROM pg_catalog.pg_db_role_setting JOIN pg_catalog.pg_database d ON d.oid = setdatabase,
               pg_catalog.unnest(setconfig) item
          WHERE setrole = 0 AND datname = pg_catalog.current_database()) settings (state)
    WHERE state IS NOT NULL;
GRANT SELECT ON ddl_sync.fence TO PUBLIC;
COMMENT ON VIEW ddl_sync.fence IS 'has a row once a cutover from this database has begun';

-- cutover() calls these on the old server.
CREATE FUNCTION ddl_sync.fence_arm() RETURNS TABLE (unguarded text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_arm';
CREATE FUNCTION ddl_sync.fence_table(relation oid) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_table';
CREATE FUNCTION ddl_sync.fence_pause(armed_at text) RETURNS int
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_pause';
CREATE FUNCTION ddl_sync.fence_close(closed_for text, reverse_start text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_close';
CREATE FUNCTION ddl_sync.sequence_values()
    RETURNS TABLE (sequence_schema text, sequence_name text, last_value text, is_called text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_sequence_values';
CREATE FUNCTION ddl_sync.reaches_slot(conninfo text, slot text) RETURNS bool
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_reaches_slot';
CREATE FUNCTION ddl_sync.start_subscription_at(subscription text, start pg_lsn) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_start_subscription_at';

CREATE FUNCTION ddl_sync.fence_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_fence_trigger';
CREATE FUNCTION ddl_sync.copy_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_copy_trigger';

REVOKE ALL ON FUNCTION ddl_sync.fence_arm, ddl_sync.fence_table, ddl_sync.fence_pause,
    ddl_sync.fence_close, ddl_sync.sequence_values, ddl_sync.reaches_slot,
    ddl_sync.start_subscription_at, ddl_sync.fence_trigger, ddl_sync.copy_trigger FROM PUBLIC;

-- Row chunks -----------------------------------------------------------------

-- The library compresses those chunks for which that pays.
ALTER TABLE ddl_sync.pg_publication_sync ALTER message_data SET STORAGE EXTERNAL;

-- Statements beside live traffic ---------------------------------------------

CREATE FUNCTION ddl_sync.truncate_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_truncate_trigger';
REVOKE ALL ON FUNCTION ddl_sync.truncate_trigger FROM PUBLIC;

-- Version 1.0 added no such triggers, and gave subscriptions a long wal_sender_timeout for good.
CREATE FUNCTION ddl_sync.add_truncate_triggers() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_add_truncate_triggers';
CREATE FUNCTION ddl_sync.amend_connections() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_amend_connections';
SELECT ddl_sync.add_truncate_triggers(), ddl_sync.amend_connections();
DROP FUNCTION ddl_sync.add_truncate_triggers, ddl_sync.amend_connections;
