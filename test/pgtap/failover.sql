-- Each node fails over to its standby in the middle of a migration.
-- nodes: pub sub pub_standby sub_standby
SELECT plan(16);
SELECT least(major('pub'), major('sub')) >= 17 AS has_failover_slots \gset

-- stop() would first end the test's sessions, and so let go of what they hold up.
CREATE FUNCTION pg_temp.crash(node text) RETURNS text LANGUAGE sql RETURN shell(node, 'pg_ctl stop --silent --mode immediate');
CREATE FUNCTION pg_temp.await_standby(node text) RETURNS void LANGUAGE sql AS $$
    SELECT wait_for(node || '_standby', format('SELECT pg_last_wal_replay_lsn() >= %L', val(node,
        'SELECT CASE WHEN pg_current_xact_id() IS NOT NULL THEN pg_current_wal_insert_lsn() END')));
$$;

-- Returns what preflight() and preflight_publisher() say of a failover.
CREATE FUNCTION pg_temp.findings() RETURNS text[] LANGUAGE sql
    RETURN vals('sub', $$SELECT problem || ': ' || object FROM ddl_sync.preflight('sub') WHERE problem ~ 'failover|standby'$$) ||
           vals('pub', $$SELECT problem || ': ' || object FROM ddl_sync.preflight_publisher() WHERE problem ~ 'failover|standby'$$);
CREATE FUNCTION pg_temp.fix(problem text) RETURNS text LANGUAGE sql
    RETURN val('sub', format($$SELECT fix FROM ddl_sync.preflight('sub') WHERE problem = %L$$, problem));

SELECT replicate();
SELECT pub($$CREATE FUNCTION gated(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
             'BEGIN IF i = 1 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN i; END'$$,
           'CREATE TABLE big (id int PRIMARY KEY)', 'INSERT INTO big SELECT generate_series(1, 40000)',
           'CREATE TABLE t (id int PRIMARY KEY, v int)', 'INSERT INTO t VALUES (1, 1)'), catch_up();

-- The publisher's slot

SELECT is(pg_temp.findings(), '{}', 'without a standby there is no failover to speak of');
SELECT make_standby('pub', '-C -S standby');
SELECT is(pg_temp.findings(), '{slot lost in failover: sub, slot lost in failover: sub}', 'with one, both preflights name the slot');
SELECT psql('sub', pg_temp.fix('slot lost in failover')) AS printed \gset
\if :has_failover_slots
SELECT is(pg_temp.findings(), '{standby not awaited: sub, standby not awaited: sub}', 'the fix makes it a failover slot, which must wait for the standby');
SELECT pub(pg_temp.fix('standby not awaited'), 'SELECT pg_reload_conf()');
SELECT wait_for('pub', $$SELECT current_setting('synchronized_standby_slots') <> ''$$);
SELECT is(pg_temp.findings(), '{}', 'and then all is well');
SELECT run('pub_standby', 'ALTER SYSTEM SET hot_standby_feedback = on', 'ALTER SYSTEM SET sync_replication_slots = on', 'SELECT pg_reload_conf()');
\else
SELECT is(pg_temp.findings(), '{slot lost in failover: sub}', 'before 17 the subscriber can only accept that');
SELECT skip('failover slots need PostgreSQL 17');
\endif

-- The subscriber fails with an unfinished job, and half of a transaction replayed.

SELECT make_standby('sub');
SELECT run('sub:gate', 'SELECT pg_advisory_lock(1)');
SELECT pub('ALTER TABLE t ALTER v TYPE bigint USING v * 10', 'CREATE INDEX CONCURRENTLY unfinished ON big (gated(id))');
SELECT wait_for('sub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'advisory'$$);
SELECT pub('ALTER TABLE t ALTER v TYPE bigint USING v + 1; INSERT INTO t VALUES (2, 2); CREATE INDEX halfway ON t (gated(id))');
SELECT wait_for('sub', $$SELECT count(*) = 2 FROM pg_stat_activity WHERE wait_event = 'advisory'$$);
SELECT pg_temp.await_standby('sub');
SELECT is(val('sub_standby', $$SELECT concat_ws('|', state, stalled_since, error) FROM ddl_sync.status$$), 'standby',
          'a standby of the subscriber is neither down nor stalled');
SELECT pg_temp.crash('sub'), pub('ALTER TABLE t ADD while_down int DEFAULT 5');
SELECT is(val('sub_standby', $$SELECT indisvalid FROM pg_index WHERE indexrelid = 'unfinished'::regclass$$), 'f', 'it has the job''s index, unbuilt');
SELECT run('sub_standby', 'SELECT pg_promote()');
SELECT eventually('sub_standby', $$SELECT error ~ 'promoted' AND stalled_since IS NOT NULL FROM ddl_sync.status$$, 'once promoted, it stops at a gap');
SELECT is(val('sub_standby', $$SELECT count(*) FROM t$$), '1', 'it has nothing of the open transaction');
SELECT accept_gap('sub_standby');
SELECT eventually('sub_standby', $$SELECT ddl_sync.wait('sub', '1 s')$$, 'skip lets it go on');
SELECT is(val('sub_standby', $$SELECT indisvalid FROM pg_index WHERE indexrelid = 'unfinished'::regclass$$), 't', 'the job has outlasted the failover');
SELECT converges('and each statement has run once', 'pub', 'sub_standby');

-- The publisher fails with one step of a migration replayed, one yet to be sent, and one open.

\if :has_failover_slots
-- A slot lasts on the standby only once the publisher's has caught up with it, which takes WAL.
CREATE FUNCTION pg_temp.await_slot() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    since timestamptz := clock_timestamp();
BEGIN
    WHILE val('pub_standby', 'SELECT count(*) FROM pg_replication_slots WHERE synced AND NOT temporary') = '0' LOOP
        PERFORM pub('SELECT pg_log_standby_snapshot()'), catch_up('pub', 'sub_standby');
        PERFORM run('pub_standby', 'SELECT pg_reload_conf()');
        IF NOT keep_waiting(since) THEN
            RAISE 'the slot is not synchronized' USING DETAIL = log_tail('pub_standby');
        END IF;
    END LOOP;
END $$;
SELECT pg_temp.await_slot();
\endif
SELECT pub('ALTER TABLE t ALTER v TYPE bigint USING v * 10'), catch_up('pub', 'sub_standby');
SELECT run('sub_standby', 'ALTER SUBSCRIPTION sub DISABLE');
SELECT wait_for('pub', $$SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'sub'$$);
SELECT pub('ALTER TABLE t ADD unsent uuid DEFAULT gen_random_uuid(); INSERT INTO t VALUES (3, 3)');
SELECT run('pub:open', 'BEGIN', 'ALTER TABLE t ADD last int', 'INSERT INTO t VALUES (4, 4)');
SELECT pg_temp.await_standby('pub'), pg_temp.crash('pub');
SELECT run('pub_standby', 'SELECT pg_promote()');
SELECT run('sub_standby', format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub_standby')), 'ALTER SUBSCRIPTION sub ENABLE');
\if :has_failover_slots
SELECT eventually('sub_standby', 'SELECT count(*) = 3 FROM t', 'the slot has outlasted the failover');
\else
SELECT eventually('sub_standby', $$SELECT error ~ 'slot "sub" does not exist' AND hint ~ 'repair' FROM ddl_sync.status$$,
                  'the slot is lost, and status says what to do');
SELECT run('sub_standby', $$CALL ddl_sync.repair('sub')$$);
\endif
SELECT converges('the subscriber has what the new publisher has', 'pub_standby', 'sub_standby');
SELECT run('pub_standby', 'ALTER TABLE t ADD last int; INSERT INTO t VALUES (4, 4)', 'DROP INDEX unfinished');
SELECT converges('and follows the rest of the migration there', 'pub_standby', 'sub_standby');
SELECT eventually('sub_standby', $$SELECT state = 'streaming' AND stalled_since IS NULL FROM ddl_sync.status$$, 'with no stall');
SELECT is(vals('sub_standby', $$SELECT object FROM ddl_sync.diff('sub')$$), '{}', 'and no drift');

SELECT * FROM finish();
