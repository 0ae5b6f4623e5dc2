-- ddl_sync.max_replay_delay ends the sessions that hold up a replay.
-- set sub: ddl_sync.lock_timeout = 100ms
SELECT plan(10);
SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', 'CREATE TABLE u (id int PRIMARY KEY)', 'INSERT INTO t VALUES (1)'), catch_up();
SELECT sub('CREATE ROLE analyst', 'GRANT pg_read_all_data TO analyst');

CREATE FUNCTION read_and_forget(target text, tables text) RETURNS void LANGUAGE sql
    RETURN run(target, format('SET application_name = %L', target), 'BEGIN', format('LOCK %s IN ACCESS SHARE MODE', tables));
CREATE FUNCTION sessions() RETURNS text[] LANGUAGE sql
    RETURN vals('sub', $$SELECT application_name FROM pg_stat_activity WHERE application_name ~ '^sub:' ORDER BY 1$$);
CREATE FUNCTION set_delay(delay text) RETURNS void LANGUAGE sql AS $$
    SELECT sub($q$LOAD 'ddl_sync'$q$, format('ALTER SYSTEM SET ddl_sync.max_replay_delay = %L', delay), 'SELECT pg_reload_conf()');
    SELECT wait_for('sub', format($q$SELECT current_setting('ddl_sync.max_replay_delay') = %L$q$, delay))
$$;

SELECT read_and_forget('sub:report', 't'), read_and_forget('sub:bystander', 'u');
SELECT pub('ALTER TABLE t ADD a int');
SELECT stalls('lock timeout', 'by default a reader holds up the replay');
SELECT is(sessions(), '{sub:bystander,sub:report}', 'and is left alone');

SELECT set_delay('300ms');
SELECT converges('with the setting, the replay gets through, though each try is shorter than the delay');
SELECT eventually('sub', $$SELECT array_agg(application_name) = '{sub:bystander}' FROM pg_stat_activity WHERE application_name ~ '^sub:'$$,
                  'only the session in its way has been ended');
SELECT eventually('sub', $$SELECT role = 'postgres' AND target_table = 'public.t' AND statement ~ '^ended process \d+ of application "sub:report"'
                                  AND handled_at - published_at >= '300 ms'
                           FROM ddl_sync.history WHERE outcome = 'ended'$$,
                  'history says which, and that it had its time');

SELECT read_and_forget('sub:second', 't');
SELECT pub('TRUNCATE t, u');
SELECT converges('a TRUNCATE gets through too, past a reader of each of its tables');

SELECT run('sub:writer', 'BEGIN', 'INSERT INTO u VALUES (1)');
SELECT pub('INSERT INTO u VALUES (1)');
SELECT converges('and so does a row that waits for a forgotten writer');

SELECT pub('INSERT INTO t SELECT generate_series(1, 40000)'), catch_up();
SELECT run('pub:open', 'BEGIN', 'SELECT pg_current_xact_id()'), sub($$SELECT ddl_sync.resync('sub', 't')$$);
SELECT run('sub:third', 'BEGIN', 'SELECT count(*) FROM t WHERE id = 1'), run('pub:open', 'ROLLBACK');
SELECT converges('a copy commits though a forgotten transaction has read its table');

SELECT set_delay('-1');
SELECT eventually('sub', $$SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'ddl_sync watcher'$$,
                  'without the setting, no worker stays');
SELECT refuses('sub', $$SET ddl_sync.max_replay_delay = 0$$, '^55P02', 'a session cannot set it');
SELECT * FROM finish();
