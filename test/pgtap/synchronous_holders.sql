-- What holds a lock that the apply worker needs cannot wait for a commit that waits for that worker.
-- Each case begins with no watcher, and no replay times out, so each has to call for its own.
-- set sub: ddl_sync.lock_timeout = 0
SELECT plan(12);
SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', 'INSERT INTO t VALUES (1)', 'CREATE TABLE u (id int PRIMARY KEY)',
           $$CREATE PUBLICATION pub FOR TABLE t, u WITH (ddl = 'table')$$);

CREATE FUNCTION pg_temp.end_watcher() RETURNS void LANGUAGE sql AS $$
    SELECT wait_for('sub', $q$SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity WHERE backend_type = 'ddl_sync watcher'$q$)
$$;
CREATE FUNCTION pg_temp.set_standby(name text) RETURNS void LANGUAGE sql AS $$
    SELECT pub(format('ALTER SYSTEM SET synchronous_standby_names = %L', name), 'SELECT pg_reload_conf()');
    SELECT wait_for('pub', format($q$SELECT coalesce(bool_or(sync_state = 'sync'), false) = %L FROM pg_stat_replication$q$, name <> ''))
$$;
CREATE FUNCTION pg_temp.is_committed(description text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wait_for('pub', $q$SELECT state = 'idle' FROM pg_stat_activity WHERE application_name = 'author'$q$), await('pub:author');
    RETURN pass(description);
END $$;
CREATE FUNCTION pg_temp.copy_waits() RETURNS void LANGUAGE sql
    RETURN wait_for('pub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_type = 'walsender' AND wait_event_type = 'Lock'$$);
SELECT run('pub:author', 'SET application_name = author');

-- A copy

SELECT sub('CREATE TABLE t (id int PRIMARY KEY)', 'CREATE TABLE u (id int PRIMARY KEY)'), pub($$SELECT pg_create_logical_replication_slot('sub', 'pgoutput')::text$$);
SELECT pub('INSERT INTO t SELECT generate_series(2, 40000)');
SELECT subscribe($$ddl = 'table', synchronous_commit = local, create_slot = false, enabled = false$$), pg_temp.end_watcher();
SELECT run('pub:author', 'BEGIN', 'TRUNCATE t'), sub('ALTER SUBSCRIPTION sub ENABLE'), pg_temp.copy_waits(), pg_temp.set_standby('sub');
SELECT run_in_background('pub:author', 'INSERT INTO t SELECT generate_series(1, 40000); COMMIT');
SELECT pg_temp.is_committed('a TRUNCATE commits while the first copy of its table waits for it');
SELECT converges('and that copy is made anew');

-- A resync

SELECT pg_temp.end_watcher(), run('pub:author', 'BEGIN', 'SELECT pg_current_xact_id()'), sub($$SELECT ddl_sync.resync('sub', 't')$$), pg_temp.copy_waits();
SELECT run_in_background('pub:author', 'TRUNCATE t; INSERT INTO t VALUES (1); COMMIT');
SELECT pg_temp.is_committed('the same during a resync');
SELECT converges('which ends too');

-- A restart, which no watcher outlasts

CREATE FUNCTION pg_temp.restart_during_copy() RETURNS void LANGUAGE sql AS $$
    SELECT pub('INSERT INTO t SELECT generate_series(2, 40000)'), catch_up();
    SELECT run('pub:author', 'BEGIN', 'SELECT pg_current_xact_id()'), sub($q$SELECT ddl_sync.resync('sub', 't')$q$), stop('sub');
    SELECT wait_for('pub', $q$SELECT count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity WHERE backend_type = 'walsender'$q$);
    SELECT start('sub'), pg_temp.copy_waits();
$$;
SELECT pg_temp.restart_during_copy(), run_in_background('pub:author', $$LOAD 'ddl_sync'; TRUNCATE t; COMMIT$$);
SELECT pg_temp.is_committed('after a restart, a TRUNCATE from a session that has the library calls for one'), catch_up();
SELECT pg_temp.restart_during_copy(), run_in_background('pub:author', 'SET LOCAL ddl_sync.capture = off; TRUNCATE t; COMMIT');
SELECT wait_for('sub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted'), sub('SELECT state FROM ddl_sync.status');
SELECT pg_temp.is_committed('and so does a look at status'), catch_up();

-- A session

CREATE FUNCTION pg_temp.hold_up(statement text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_temp.end_watcher(), run('sub:holder', 'BEGIN', 'LOCK u IN ACCESS SHARE MODE'), run_in_background('pub:author', statement);
    SELECT wait_for('sub', $q$SELECT count(*) = 1 FROM pg_locks WHERE relation = 'u'::regclass AND NOT granted$q$)
$$;
SELECT run('sub:holder', format('SET statement_timeout = %L', current_setting('tap.timeout')));
SELECT pg_temp.hold_up('ALTER TABLE u ADD a int');
SELECT refuses('sub:holder', $$SELECT ddl_sync.wait('sub', '1 h')$$, '^57014: .*user request', 'wait is canceled in a session that the replay waits for');
SELECT pg_temp.is_committed('and the commit returns'), run('sub:holder', 'ROLLBACK');
SELECT pg_temp.hold_up('TRUNCATE u');
SELECT refuses('sub:holder', $$SELECT count(*) FROM ddl_sync.verify('sub')$$, '^57014: .*user request', 'so is verify, which a TRUNCATE waits for');
SELECT pg_temp.is_committed('and that commit returns'), run('sub:holder', 'ROLLBACK');

-- A session behind a session

SELECT run('sub:far', format('SET statement_timeout = %L', current_setting('tap.timeout')), 'BEGIN', 'SELECT pg_advisory_xact_lock(1)');
SELECT pg_temp.hold_up('ALTER TABLE u ADD b int'), run_in_background('sub:holder', 'SELECT pg_advisory_xact_lock(1); COMMIT');
SELECT refuses('sub:far', $$SELECT ddl_sync.wait('sub', '1 h')$$, '^57014: .*user request', 'and one that holds up the holder');
SELECT pg_temp.is_committed('which then lets the commit return');
SELECT * FROM finish();
