-- How a subscription is doing, and what to call when it has stopped.

CREATE OR REPLACE VIEW ddl_sync.history WITH (security_barrier) AS
    SELECT s.subname::text AS subscription,
           CASE h.outcome WHEN 'a' THEN 'applied' WHEN 'f' THEN 'filtered'
                          WHEN 's' THEN 'skipped' WHEN 'd' THEN 'duplicate'
                          WHEN 'x' THEN 'drift' WHEN 'r' THEN 'replaced'
                          WHEN 'p' THEN 'replacement' WHEN 'c' THEN 'role created'
                          WHEN 't' THEN 'retired' WHEN 'l' THEN 'dropped'
                          WHEN 'b' THEN 'rebuilt' WHEN 'o' THEN 'adopted'
                          WHEN 'k' THEN 'kept' WHEN 'm' THEN 'repaired'
                          WHEN 'e' THEN 'ended' END AS outcome,
           h.handled_at, h.published_at, h.lsn, h.message_type, h.role, h.target_table,
           -- A statement may hold a secret, such as the key in a USING clause.
           CASE WHEN pg_catalog.pg_has_role(s.subowner, 'USAGE') THEN h.statement END AS statement
    FROM ddl_sync.history_store h JOIN pg_catalog.pg_subscription s ON s.oid = h.subid
    WHERE h.outcome <> 'n' AND (pg_catalog.pg_has_role(s.subowner, 'USAGE')
                                OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));
COMMENT ON VIEW ddl_sync.history IS 'what each subscription applied, filtered out or skipped';

CREATE OR REPLACE FUNCTION ddl_sync.health(
        subid oid, OUT failed_statement text, OUT error text, OUT hint text,
        OUT failed_at timestamptz, OUT awaited oid[], OUT failing_since timestamptz,
        OUT worker_is_sound bool)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_trouble';

-- This connects to the publisher.  Being stable, it is not called by a query
-- that does not ask for its column.
CREATE OR REPLACE FUNCTION ddl_sync.behind_bytes(subid oid) RETURNS bigint
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_behind_bytes';

CREATE OR REPLACE FUNCTION ddl_sync.open_drift(subid oid) RETURNS text[]
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_open_drift';

CREATE OR REPLACE FUNCTION ddl_sync.job_statements(subid oid) RETURNS text[]
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_job_statements';

CREATE OR REPLACE VIEW ddl_sync.status WITH (security_barrier) AS
    SELECT s.subname::text AS subscription,
           CASE WHEN NOT s.subenabled THEN 'disabled'
                WHEN blockers.pids <> '{}' OR waiting.what IS NOT NULL THEN 'blocked'
                WHEN t.error IS NOT NULL THEN 'failed'
                WHEN workers.pids = '{}' THEN 'down'
                WHEN copying.tables <> '{}' THEN 'copying'
                WHEN NOT t.worker_is_sound THEN 'starting'
                ELSE 'streaming' END AS state,
           CASE WHEN pg_catalog.pg_has_role(s.subowner, 'USAGE')
                THEN last.statement END AS last_statement,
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
           ddl_sync.open_drift(s.oid) AS drift,
           -- The apply worker may be finishing a job, which is then listed once.
           CASE WHEN pg_catalog.pg_has_role(s.subowner, 'USAGE') THEN
               ddl_sync.job_statements(s.oid) || ARRAY(
                   SELECT a.query FROM pg_catalog.unnest(workers.pids) w (pid),
                                       pg_catalog.pg_stat_get_activity(w.pid) a
                   WHERE a.state = 'active' AND a.query <> '' AND a.query !~ '^ddl_sync: waiting'
                     AND a.query <> ALL (ddl_sync.job_statements(s.oid))) END AS running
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
COMMENT ON VIEW ddl_sync.status IS 'how each subscription is doing, and why it stopped';

CREATE OR REPLACE FUNCTION ddl_sync.wait(subscription text, timeout interval DEFAULT '1 min')
    RETURNS bool
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_wait';
COMMENT ON FUNCTION ddl_sync.wait IS
    'waits until a subscription has all that the publisher has now, and returns whether it has';

CREATE OR REPLACE FUNCTION ddl_sync.skip(subscription text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_skip';
COMMENT ON FUNCTION ddl_sync.skip IS 'passes over the failing statement, and returns it';

CREATE OR REPLACE FUNCTION ddl_sync.replace(subscription text, sql text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_replace';
COMMENT ON FUNCTION ddl_sync.replace IS
    'runs other DDL in the place of the failing statement, and returns that statement';

CREATE OR REPLACE FUNCTION ddl_sync.resync(subscription text, "table" regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_resync';
COMMENT ON FUNCTION ddl_sync.resync IS 'empties a table and copies it again';
