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

-- Returns what each worker of a subscription is doing, for inspect/stall.c.
--
-- "stuck_since" is when it began what it is still at, in microseconds since 1970, if that is known.
-- "is_busy" says that its silence is no stall.  "counts" changes as a copy makes progress.
CREATE OR REPLACE FUNCTION ddl_sync.worker_states(subid oid)
    RETURNS TABLE (pid int, is_copy bool, stuck_since int8, is_busy bool, counts text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT w.pid, w.relid IS NOT NULL,
           (1000000 * extract(epoch FROM CASE
               WHEN a.state = 'active' AND a.query <> '' THEN a.query_start
               -- A leader and its parallel apply workers wait for each other by locks.
               WHEN a.wait_event_type = 'Lock' AND a.wait_event <> 'applytransaction'
               THEN (SELECT min(waitstart) FROM pg_locks l WHERE l.pid = w.pid)
               -- A copy that has had no row yet waits for its slot, or for the publisher's table.
               WHEN w.relid IS NOT NULL
               THEN CASE WHEN c.bytes_processed = 0 OR (c.pid IS NULL AND r.srsubstate IN ('i', 'd')
                                                        AND a.wait_event_type = 'Client')
                         THEN a.backend_start END
               WHEN has_message AND NOT is_streamed THEN w.last_msg_receipt_time END))::int8,
           -- The counts of an index build stand still while it sorts.
           coalesce(CASE WHEN w.relid IS NOT NULL
                         THEN a.wait_event = 'LogicalSyncStateChange'
                              OR (a.wait_event_type IS DISTINCT FROM 'Lock' AND w.pid IN (
                                      SELECT pid FROM pg_stat_progress_create_index
                                      UNION ALL SELECT pid FROM pg_stat_progress_analyze))
                         ELSE has_message AND is_streamed END, false),
           concat_ws(' ', nullif(c.bytes_processed, 0), nullif(c.tuples_processed, 0),
                     extract(epoch FROM w.last_msg_receipt_time))
    FROM pg_stat_get_subscription(NULL) w
         CROSS JOIN pg_stat_get_activity(w.pid) a
         LEFT JOIN pg_stat_progress_copy c ON c.pid = w.pid
         LEFT JOIN pg_subscription_rel r ON (r.srsubid, r.srrelid) = (w.subid, w.relid),
         -- The changes of a streamed transaction come from a file or from the leader, and the
         -- worker keeps no time for them.  It has then become active after its last message.
         LATERAL (SELECT (a.state = 'active' OR w.last_msg_receipt_time IS NULL)
                         AND coalesce(a.wait_event, '') !~ '^Logical(Parallel)?Apply|^applytransaction',
                         coalesce(a.state_change >= w.last_msg_receipt_time, true))
             doing (has_message, is_streamed)
    WHERE w.subid = worker_states.subid
$$;

-- Like behind_bytes(), this may connect to the publisher.
CREATE OR REPLACE FUNCTION ddl_sync.stalled_since(subid oid, failing_since timestamptz) RETURNS timestamptz
    STABLE LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_stalled_since';

CREATE OR REPLACE FUNCTION ddl_sync.resume_orphans() RETURNS bool
    STABLE LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_resume_orphans';

CREATE OR REPLACE VIEW ddl_sync.status WITH (security_barrier) AS
    SELECT s.subname::text AS subscription,
           CASE WHEN NOT s.subenabled THEN 'disabled'
                WHEN pg_catalog.pg_is_in_recovery() THEN 'standby'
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
           -- The apply worker may be finishing a job, which is then listed once, and in full.
           CASE WHEN pg_catalog.pg_has_role(s.subowner, 'USAGE') THEN
               ddl_sync.job_statements(s.oid) || ARRAY(
                   SELECT a.query FROM pg_catalog.unnest(workers.pids) w (pid),
                                       pg_catalog.pg_stat_get_activity(w.pid) a
                   WHERE a.state = 'active' AND a.query <> '' AND a.query !~ '^ddl_sync: waiting'
                     AND NOT EXISTS (SELECT FROM pg_catalog.unnest(ddl_sync.job_statements(s.oid)) job
                                     WHERE pg_catalog.starts_with(job, a.query))) END AS running,
           ddl_sync.stalled_since(s.oid, t.failing_since) AS stalled_since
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
    WHERE ddl_sync.resume_orphans() AND d.datname = pg_catalog.current_database()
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
