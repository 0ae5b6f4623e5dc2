\echo Use "CREATE EXTENSION ddl_sync" to load this file. \quit

GRANT USAGE ON SCHEMA ddl_sync TO PUBLIC;

-- The queue ------------------------------------------------------------------

-- It has no replica identity on purpose: PostgreSQL then has no way to publish
-- the deletions of pruning, which are no business of a subscriber.
CREATE TABLE ddl_sync.pg_publication_sync (
    lsn           pg_lsn,
    "timestamp"   timestamptz,
    message_type  "char",
    message_data  text,
    namespace     text,
    publication   text[],
    ddl_type      text[],
    target_table  text,
    message_extra json,
    id            uuid DEFAULT pg_catalog.gen_random_uuid()
);
REVOKE ALL ON ddl_sync.pg_publication_sync FROM PUBLIC;
COMMENT ON TABLE ddl_sync.pg_publication_sync IS
    'messages for subscribers, published with the rows';

CREATE FUNCTION ddl_sync.receive_message() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_receive_message';
CREATE FUNCTION ddl_sync.guard_queue() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_guard_queue';
REVOKE ALL ON FUNCTION ddl_sync.receive_message, ddl_sync.guard_queue FROM PUBLIC;

CREATE TRIGGER receive BEFORE INSERT ON ddl_sync.pg_publication_sync
    FOR EACH ROW EXECUTE FUNCTION ddl_sync.receive_message();
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE
    ON ddl_sync.pg_publication_sync
    FOR EACH STATEMENT EXECUTE FUNCTION ddl_sync.guard_queue();
ALTER TABLE ddl_sync.pg_publication_sync
    ENABLE ALWAYS TRIGGER receive, ENABLE ALWAYS TRIGGER guard;

-- Options --------------------------------------------------------------------

CREATE FUNCTION ddl_sync.set_publication_ddl(publication text, ddl text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_set_publication_ddl';
COMMENT ON FUNCTION ddl_sync.set_publication_ddl IS
    'sets the kinds of DDL that a publication sends';

CREATE FUNCTION ddl_sync.set_subscription_ddl(subscription text, ddl text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_set_subscription_ddl';
COMMENT ON FUNCTION ddl_sync.set_subscription_ddl IS
    'sets the kinds of DDL that a subscription applies';

CREATE FUNCTION ddl_sync.set_role_map(subscription text, role_map jsonb) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_set_role_map';
COMMENT ON FUNCTION ddl_sync.set_role_map IS
    'sets which local role stands for which role of the publisher';

CREATE FUNCTION ddl_sync.stored_options(catalog regclass, object oid,
                                        OUT ddl text, OUT role_map jsonb)
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_stored_options';

CREATE VIEW ddl_sync.publications AS
    SELECT p.pubname::text AS publication, o.ddl
    FROM pg_catalog.pg_publication p,
         ddl_sync.stored_options('pg_catalog.pg_publication', p.oid) o;
COMMENT ON VIEW ddl_sync.publications IS 'the ddl option of each publication';

CREATE VIEW ddl_sync.subscriptions AS
    SELECT s.subname::text AS subscription, o.ddl, o.role_map
    FROM pg_catalog.pg_subscription s
         JOIN pg_catalog.pg_database d ON d.oid = s.subdbid,
         ddl_sync.stored_options('pg_catalog.pg_subscription', s.oid) o
    WHERE d.datname = pg_catalog.current_database();
COMMENT ON VIEW ddl_sync.subscriptions IS 'the ddl option and role map of each subscription';

-- The publisher --------------------------------------------------------------

CREATE FUNCTION ddl_sync.pg_sync_ddl(ddl text, publications text[] DEFAULT NULL,
                                     run_locally bool DEFAULT false) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_pg_sync_ddl';
COMMENT ON FUNCTION ddl_sync.pg_sync_ddl IS 'sends DDL by hand';

CREATE FUNCTION ddl_sync.sync_sequences(publication text) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_sync_sequences';
COMMENT ON FUNCTION ddl_sync.sync_sequences IS
    'sends the values of a publication''s sequences, and returns their number';

CREATE FUNCTION ddl_sync.pg_publication_sync_prune() RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_prune';
REVOKE ALL ON FUNCTION ddl_sync.pg_publication_sync_prune FROM PUBLIC;
COMMENT ON FUNCTION ddl_sync.pg_publication_sync_prune IS
    'deletes confirmed messages and old history, and returns the number of messages';

-- A subscriber calls these three over its subscription's connection.
CREATE FUNCTION ddl_sync.hold_ddl() RETURNS pg_lsn
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_hold_ddl';
CREATE FUNCTION ddl_sync.table_definitions(publications text[])
    RETURNS TABLE (table_schema text, table_name text, step text[])
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_table_definitions';
CREATE FUNCTION ddl_sync.describe(publications text[])
    RETURNS TABLE (kind text, parent text, object text, definition text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_describe';

-- The subscriber -------------------------------------------------------------

-- A materialized view is the one relation that is crash-safe, that FOR ALL
-- TABLES does not publish, and that no SQL can write.  The library writes it.
CREATE MATERIALIZED VIEW ddl_sync.history_store AS
    SELECT NULL::uuid AS message_id, NULL::oid AS subid, NULL::"char" AS outcome,
           NULL::timestamptz AS handled_at, NULL::timestamptz AS published_at,
           NULL::pg_lsn AS lsn, NULL::"char" AS message_type, NULL::text AS role,
           NULL::text AS target_table, NULL::text AS statement
    WHERE false;
CREATE INDEX history_store_message_id ON ddl_sync.history_store (message_id);
REVOKE ALL ON ddl_sync.history_store FROM PUBLIC;

CREATE VIEW ddl_sync.history WITH (security_barrier) AS
    SELECT s.subname::text AS subscription,
           CASE h.outcome WHEN 'a' THEN 'applied' WHEN 'f' THEN 'filtered'
                          WHEN 's' THEN 'skipped' WHEN 'd' THEN 'duplicate' END AS outcome,
           h.handled_at, h.published_at, h.lsn, h.message_type, h.role, h.target_table,
           h.statement
    FROM ddl_sync.history_store h JOIN pg_catalog.pg_subscription s ON s.oid = h.subid
    WHERE pg_catalog.pg_has_role(s.subowner, 'USAGE')
       OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE');
COMMENT ON VIEW ddl_sync.history IS 'what each subscription applied, filtered out or skipped';

CREATE FUNCTION ddl_sync.trouble(subid oid, OUT failed_statement text, OUT error text,
                                 OUT hint text, OUT failed_at timestamptz, OUT awaited oid[])
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_trouble';

CREATE VIEW ddl_sync.status WITH (security_barrier) AS
    SELECT s.subname::text AS subscription,
           CASE WHEN NOT s.subenabled THEN 'disabled'
                WHEN blockers.pids <> '{}' THEN 'blocked'
                WHEN t.error IS NOT NULL THEN 'failed'
                WHEN workers.pids = '{}' THEN 'down'
                WHEN copying.tables <> '{}' THEN 'copying'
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
           t.failed_statement, t.error, t.hint, t.failed_at
    FROM pg_catalog.pg_subscription s
         JOIN pg_catalog.pg_database d ON d.oid = s.subdbid
         CROSS JOIN ddl_sync.trouble(s.oid) t
         LEFT JOIN LATERAL (
             SELECT h.statement, h.handled_at, h.published_at FROM ddl_sync.history_store h
             WHERE h.subid = s.oid AND h.outcome = 'a' AND h.message_type = 'Q'
             ORDER BY h.handled_at DESC LIMIT 1) last ON true,
         LATERAL (SELECT ARRAY(
             SELECT w.pid FROM pg_catalog.pg_stat_subscription w
             WHERE w.subid = s.oid AND w.relid IS NULL AND w.pid IS NOT NULL)) workers (pids),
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

CREATE FUNCTION ddl_sync.skip(subscription text) RETURNS text
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_skip';
COMMENT ON FUNCTION ddl_sync.skip IS 'passes over the failing statement, and returns it';

CREATE FUNCTION ddl_sync.resync(subscription text, "table" regclass) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_resync';
COMMENT ON FUNCTION ddl_sync.resync IS 'empties a table and copies it again';

CREATE FUNCTION ddl_sync.diff(subscription text)
    RETURNS TABLE (object text, publisher text, subscriber text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_diff';
COMMENT ON FUNCTION ddl_sync.diff IS 'lists where the schema differs from the publisher''s';

CREATE FUNCTION ddl_sync.preflight(subscription text)
    RETURNS TABLE (problem text, object text, detail text, fix text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_preflight';
COMMENT ON FUNCTION ddl_sync.preflight IS
    'lists what would stop a subscription or spoil a cutover';

CREATE FUNCTION ddl_sync.list_dialects() RETURNS TABLE (dialect text, adapter text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_list_dialects';
CREATE VIEW ddl_sync.dialects AS SELECT * FROM ddl_sync.list_dialects();
COMMENT ON VIEW ddl_sync.dialects IS 'the adapter that replays each dialect';

GRANT SELECT ON ddl_sync.publications, ddl_sync.subscriptions, ddl_sync.history,
                ddl_sync.status, ddl_sync.dialects TO PUBLIC;

-- Capture --------------------------------------------------------------------

CREATE FUNCTION ddl_sync.capture() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_capture';

-- Event triggers fire in name order.  These must come first, so that what
-- another trigger does is queued after the statement that caused it.
CREATE EVENT TRIGGER "!ddl_sync_start" ON ddl_command_start EXECUTE FUNCTION ddl_sync.capture();
CREATE EVENT TRIGGER "!ddl_sync_drop" ON sql_drop EXECUTE FUNCTION ddl_sync.capture();
CREATE EVENT TRIGGER "!ddl_sync_end" ON ddl_command_end EXECUTE FUNCTION ddl_sync.capture();
ALTER EVENT TRIGGER "!ddl_sync_start" ENABLE ALWAYS;
ALTER EVENT TRIGGER "!ddl_sync_drop" ENABLE ALWAYS;
ALTER EVENT TRIGGER "!ddl_sync_end" ENABLE ALWAYS;

CREATE FUNCTION ddl_sync.check_installation() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_check_installation';
SELECT ddl_sync.check_installation();
DROP FUNCTION ddl_sync.check_installation();
