-- The timeout of a cutover bounds every wait and the whole pause, whichever server hangs, and the
-- same call finishes the job after any failure.
-- nodes: pub sub third
SELECT plan(23);

CREATE FUNCTION pg_temp.signal(signal text, pid text) RETURNS text LANGUAGE sql
    RETURN shell('pub', format('kill -%s %s', signal, pid));

-- Returns the error of the call that runs in the background, with its hint.
CREATE FUNCTION pg_temp.outcome(target text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    since timestamptz := clock_timestamp();
    hint text;
BEGIN
    WHILE dblink_is_busy(target) = 1 LOOP
        IF NOT keep_waiting(since) THEN
            RETURN 'it still waits';
        END IF;
    END LOOP;
    PERFORM await(target);
    RETURN 'success';
EXCEPTION WHEN OTHERS OR query_canceled THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    PERFORM disconnect(target);
    RETURN concat_ws(' ', SQLSTATE || ':', SQLERRM, hint);
END $$;

-- A row of "cache" with a negative key stands for a copy that takes for ever, with no wait for a lock.
SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', 'CREATE SEQUENCE ticket',
           $$CREATE FUNCTION costly(id int) RETURNS bool IMMUTABLE LANGUAGE sql RETURN (SELECT true FROM pg_sleep(
             CASE WHEN id < 0 AND current_setting('session_replication_role') = 'replica' THEN 600 END))$$,
           'CREATE UNLOGGED TABLE cache (id int CHECK (costly(id)))', 'INSERT INTO cache VALUES (1)');
SELECT catch_up();

-- Starts a call, changes "cache" after its first copy, and returns once it copies that in the pause.
CREATE FUNCTION pg_temp.reach_pause(timeout text) RETURNS void LANGUAGE sql AS $f$
    SELECT pub('DELETE FROM cache WHERE id < 0'), run('sub:gate', 'BEGIN', 'ALTER SEQUENCE ticket CACHE 1');
    SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', timeout => %L)$$, timeout));
    SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'ticket'::regclass AND NOT granted$$);
    SELECT pub('INSERT INTO cache VALUES (-1)'), run('sub:gate', 'ROLLBACK');
    SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'$$);
$f$;

SELECT pg_temp.reach_pause('3 s');
SELECT run_in_background('pub:writer', 'INSERT INTO t VALUES (1)');
SELECT wait_for('pub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
SELECT matches(pg_temp.outcome('sub:call'), '^57014: cutover timed out copying the unlogged.*publisher still takes',
               'a copy in the pause ends at the timeout');
SELECT is(pg_temp.outcome('pub:writer'), 'success', 'and the paused commit goes through');
SELECT is(val('sub', 'SELECT count(*) FROM cache'), '0', 'the failed call takes its copies back');

SELECT val('sub:call', 'SELECT pg_backend_pid()') AS caller \gset
SELECT pg_temp.reach_pause('3 s'), pg_temp.signal('STOP', :'caller');
SELECT run_in_background('pub:writer', 'INSERT INTO t VALUES (2); CREATE TABLE more (id int PRIMARY KEY)');
SELECT is(pg_temp.outcome('pub:writer'), 'success', 'if the subscriber hangs, the publisher ends the pause by itself');
SELECT pg_temp.signal('CONT', :'caller');
SELECT matches(pg_temp.outcome('sub:call'), '^57014.*publisher still takes', 'and the call closes nothing when it wakes');
SELECT pub('DELETE FROM cache WHERE id < 0');

-- The session that hangs is one that waits for a lock, and so seems to be at work.
SELECT run('pub:author', 'BEGIN', 'CREATE TABLE other (id int PRIMARY KEY)');
SELECT run_in_background('sub:call', $$CALL ddl_sync.cutover('sub', timeout => '2 s')$$);
SELECT run('pub:watcher', $$CREATE TEMP VIEW waiting AS SELECT pid FROM pg_stat_activity WHERE query ~ '^SELECT ddl_sync.hold_ddl' AND state = 'active'$$);
SELECT wait_for('pub:watcher', $$SELECT set_config('my.pid', pid::text, false) <> '' FROM waiting LIMIT 1$$);
SELECT val('pub:watcher', 'SHOW my.pid') AS session \gset
SELECT shell('pub', format('kill -STOP %s || true', :'session'));
SELECT matches(pg_temp.outcome('sub:call'), 'cutover timed out.*publisher still takes', 'a session that hangs on the publisher');
SELECT shell('pub', format('kill -CONT %s || true', :'session')), run('pub:author', 'ROLLBACK');

SELECT shell('third', 'head -1 data/postmaster.pid') AS silent, shell('pub', 'head -1 data/postmaster.pid') AS publisher \gset
SELECT pg_temp.signal('STOP', :'publisher'), run_in_background('sub:call', $$CALL ddl_sync.cutover('sub', timeout => '1 s')$$);
SELECT matches(pg_temp.outcome('sub:call'), '^57014: cutover timed out asking', 'a publisher that accepts no connection');
SELECT pg_temp.signal('CONT', :'publisher'), pg_temp.signal('STOP', :'silent');
SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', %L, '2 s')$$, conninfo('third')));
SELECT matches(pg_temp.outcome('sub:call'), '^57014: .*to reach this server by "reverse"', 'a silent route for the way back');
SELECT pg_temp.signal('CONT', :'silent');
SELECT eventually('pub', $$SELECT count(*) = 0 FROM pg_stat_activity WHERE query ~ '^SELECT 1 WHERE ddl_sync.reaches'$$,
                  'whose session on the publisher ends too');

-- The publisher hangs while the call waits for this lock, with the fence armed.
SELECT log_size('sub') AS log_start \gset
SELECT run('sub:gate', 'BEGIN', 'LOCK cache IN ACCESS SHARE MODE');
SELECT run_in_background('sub:call', $$CALL ddl_sync.cutover('sub', timeout => '2.5 s')$$);
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'cache'::regclass AND NOT granted$$);
SELECT pg_temp.signal('STOP', :'publisher'), pg_temp.outcome('sub:call'), pg_temp.signal('CONT', :'publisher'), run('sub:gate', 'ROLLBACK');
SELECT CASE WHEN log !~ 'could not tidy' THEN skip('the call had ended before the publisher hung')
            ELSE matches(log, 'could not tidy the publisher.*up to 2500 ms', 'the clean-up waits no longer than the timeout') END
FROM server_log('sub', :log_start) log;

-- An index that is built beside the stream must be there before the writes move.
SELECT pub($$CREATE FUNCTION gated(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
             'BEGIN IF i = 1 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN i; END'$$,
           'INSERT INTO more SELECT generate_series(1, 40000)'), run('sub:gate', 'SELECT pg_advisory_lock(1)');
SELECT pub('CREATE INDEX CONCURRENTLY ON more (gated(id))');
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_type = 'ddl_sync job' AND wait_event = 'advisory'$$);
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', timeout => '1 s')$$, 'did not catch up.*publisher still takes',
               'an index build that does not end');
SELECT run('sub:gate', 'SELECT pg_advisory_unlock_all()'), wait_for('sub', $$SELECT ddl_sync.wait('sub', '1 s')$$);

-- The subscriber's own standby must have all rows before the close.
SELECT shell('sub', 'mkdir wal; pg_receivewal --synchronous --no-loop -D wal -d application_name=standby >wal.log 2>&1 &');
SELECT sub('ALTER SYSTEM SET synchronous_standby_names = standby', 'SELECT pg_reload_conf()');
SELECT wait_for('sub', $$SELECT bool_or(sync_state = 'sync') FROM pg_stat_replication$$);
SELECT val('sub', 'SELECT pid FROM pg_stat_replication') AS sender \gset
SELECT pg_temp.signal('STOP', :'sender');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', timeout => '3 s')$$, 'timed out waiting for this server''s synchronous standby',
               'a standby of the subscriber that hangs');
SELECT pg_temp.signal('CONT', :'sender'), sub('ALTER SYSTEM RESET ALL', 'SELECT pg_reload_conf()');
SELECT sub(format('SELECT pg_terminate_backend(%s, 10000)', :sender));

-- A commit that has passed the fence before the call, and waits for the subscription as its standby.
SELECT pub('ALTER SYSTEM SET synchronous_standby_names = sub', 'SELECT pg_reload_conf()');
SELECT wait_for('pub', $$SELECT bool_or(sync_state = 'sync') FROM pg_stat_replication$$);
SELECT matches(psql('sub', $$CALL ddl_sync.cutover('sub', dry_run => true)$$), 'WARNING[^\n]*synchronous standby: sub',
               'it warns that it will end the publisher''s standby');
SELECT val('sub', 'SELECT pid FROM pg_stat_subscription') AS worker \gset
SELECT pg_temp.signal('STOP', :'worker'), run_in_background('pub:writer', 'INSERT INTO t VALUES (3)');
SELECT wait_for('pub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'$$);
SELECT is(val('pub', $$SELECT count(*) FROM pg_locks WHERE relation = 'pg_db_role_setting'::regclass AND database <> 0$$), '1',
          'a commit that stalls before any call holds the lock that a pause needs');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', timeout => '1 s')$$, 'did not catch up.*publisher still takes',
               'a subscription that hangs');
SELECT pg_temp.signal('CONT', :'worker'), await('pub:writer');

-- The subscription is the synchronous standby from here on.  The first call crashes after the close.
SELECT format($$CALL ddl_sync.cutover('sub', %L, '1 min')$$, conninfo('sub')) AS call \gset
SELECT pub($$ALTER DATABASE postgres SET app.motto = 'new'$$), sub($$ALTER DATABASE postgres SET default_transaction_read_only = on$$);
SELECT run('pub:writer', 'BEGIN', 'INSERT INTO t VALUES (4)'), run_in_background('sub:call', :'call');
SELECT wait_for('pub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE query ~ '^SELECT min.*open_transactions'$$);
SELECT run('sub:gate', 'BEGIN', $$ALTER DATABASE postgres SET app.gate = 'shut'$$), run('pub:writer', 'COMMIT');
SELECT wait_for('pub', 'SELECT closed FROM ddl_sync.fence'), wait_for('sub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
SELECT restart('sub', 'immediate');
SELECT is(val('sub', 'SELECT count(*) FROM cache') || val('sub', 'SELECT count(*) FROM t'), '04',
          'a crash after the close loses the unlogged rows, and no others');

-- The second one is cancelled as it takes over, and the third as it ends the subscription.
SELECT $$SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted$$ AS cancel \gset
SELECT run('sub:gate', 'BEGIN READ WRITE', $$ALTER DATABASE postgres SET app.gate = 'shut'$$), run_in_background('sub:call', :'call');
SELECT wait_for('sub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
SELECT val('sub', 'SELECT waitstart FROM pg_locks WHERE NOT granted') AS first_wait \gset
SELECT sub(:'cancel'), wait_for('sub', format('SELECT waitstart > %L FROM pg_locks WHERE NOT granted', :'first_wait'));
SELECT run('sub:gate', 'ROLLBACK');
SELECT matches(pg_temp.outcome('sub:call'), 'user request.*This server takes the writes', 'a call that is cancelled after the close');
SELECT is(psql('sub', 'SHOW app.motto; INSERT INTO t VALUES (5); TABLE cache'), E'new\n1', 'still takes over, with the unlogged rows');

SELECT psql('sub', $$ALTER DATABASE postgres SET app.motto = 'newer'$$);
SELECT run('sub:gate', 'BEGIN READ WRITE', $$COMMENT ON SUBSCRIPTION sub IS 'held'$$), run_in_background('sub:call', :'call');
SELECT wait_for('sub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted'), sub(:'cancel');
SELECT matches(pg_temp.outcome('sub:call'), 'user request.*This server takes the writes', 'so does one in its last step');
SELECT restart('sub', 'immediate'), psql('sub', 'INSERT INTO cache VALUES (7)');
SELECT matches(psql('sub', :'call'), 'WARNING.*"public.cache" has none of the rows.*done; the other server now follows',
               'the same call finishes, and warns of a table that was written after a crash');
SELECT is(psql('sub', 'SHOW app.motto; TABLE cache'), E'newer\n7', 'it overwrites nothing that came after the takeover');
SELECT eventually('pub', 'SELECT count(*) = 5 FROM t', 'the way back has all rows since the close');

-- Going back does not wait for the standby that is gone.  Both servers crash in its last step.
SELECT run('pub:gate', 'SET ddl_sync.write_when_closed = on', 'BEGIN', $$COMMENT ON SUBSCRIPTION sub IS 'held'$$);
SELECT run_in_background('pub:call', $$CALL ddl_sync.cutover('sub', timeout => '1 min')$$);
SELECT wait_for('pub', 'SELECT count(*) = 0 FROM ddl_sync.fence'), restart('pub', 'immediate'), restart('sub', 'immediate');
SELECT matches(psql('pub', $$CALL ddl_sync.cutover('sub')$$), 'WARNING[^\n]*"public.cache" is empty, as both servers have crashed.*done$',
               'unlogged rows that both servers have lost get a warning');

SELECT * FROM finish();
