-- A job is seen to its end through a repair, a restart, and the end of its subscription.
SELECT plan(14);
SELECT replicate();

-- While a session on the subscriber has the advisory lock, a scan that calls this stays at row 1.
SELECT pub($$CREATE FUNCTION gated(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
             'BEGIN IF i = 1 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN i; END'$$,
           'CREATE TABLE t (id int PRIMARY KEY, v int)', 'INSERT INTO t SELECT g, g FROM generate_series(1, 40000) g'), catch_up();

CREATE FUNCTION pg_temp.awaits_job(call text) RETURNS void LANGUAGE sql AS $$
    SELECT run_in_background('sub:caller', call);
    SELECT wait_for('sub', $q$SELECT count(*) = 1 FROM pg_stat_activity WHERE query ~ '^ddl_sync: waiting for an earlier'$q$)
$$;
CREATE FUNCTION pg_temp.is_built(index text) RETURNS text LANGUAGE sql
    RETURN format('SELECT bool_or(indisvalid) FROM pg_index WHERE indexrelid = to_regclass(%L)', index);

-- Has a build fail while a reader keeps its index from being dropped.
CREATE FUNCTION pg_temp.fail_beside_reader(index text) RETURNS void LANGUAGE sql AS $$
    SELECT sub('INSERT INTO t VALUES (50000, 7)'), run('sub:reader', 'BEGIN', 'LOCK t IN ACCESS SHARE MODE');
    SELECT pub(format('CREATE UNIQUE INDEX CONCURRENTLY %I ON t (v)', index));
    SELECT wait_for('sub', 'SELECT count(error) = 1 FROM ddl_sync.job_store');
$$;
-- The reader would go before the server does, and so let the job's worker drop the index.
CREATE FUNCTION pg_temp.restart_beside_reader() RETURNS void LANGUAGE sql AS $$
    SELECT wait_for('sub', $q$SELECT count(pg_terminate_backend(pid, 5000)) > 0 FROM pg_stat_activity WHERE backend_type = 'ddl_sync job'$q$);
    SELECT restart('sub');
$$;
CREATE FUNCTION pg_temp.subscribe_again() RETURNS void LANGUAGE sql AS $$
    SELECT wait_for('pub', 'SELECT count(*) = 0 FROM pg_replication_slots WHERE active');
    SELECT pub('SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots');
    SELECT subscribe($q$ddl = 'all', copy_data = false$q$);
$$;

-- A repair

SELECT sub('INSERT INTO t VALUES (50000, 7)'), start_gated('CREATE UNIQUE INDEX CONCURRENTLY first ON t (gated(v))');
SELECT pg_temp.awaits_job($$CALL ddl_sync.repair('sub')$$), open_gate(), await('sub:caller');
SELECT converges('a repair makes up for a job that fails while it waits');
SELECT pub('DROP INDEX first'), catch_up();

-- A worker that is ended in the middle of its replay

SELECT pub('CREATE TABLE tiny (id int PRIMARY KEY)', 'INSERT INTO tiny VALUES (1)'), catch_up();
SELECT run('sub:gate', 'SELECT pg_advisory_lock(1)'), run('sub:writer', 'BEGIN', 'LOCK tiny IN ROW EXCLUSIVE MODE');
SELECT pub('CREATE INDEX CONCURRENTLY small ON tiny (gated(id))'), catch_up(), run('sub:writer', 'COMMIT');
SELECT wait_for('sub', $$SELECT count(pg_terminate_backend(pid, 5000)) > 0 FROM pg_stat_activity
                         WHERE backend_type = 'ddl_sync job' AND wait_event = 'advisory'$$);
SELECT open_gate(), wait_for('sub', $$SELECT ddl_sync.wait('sub', '1 s')$$);
SELECT converges('a job whose worker is ended in the middle of its replay begins again');

-- A restart

SELECT pg_temp.fail_beside_reader('second'), pg_temp.restart_beside_reader();
SELECT eventually('sub', $$SELECT state IN ('failed', 'blocked') FROM ddl_sync.status$$, 'a failure outlasts a restart');
SELECT eventually('sub', $$SELECT to_regclass('second') IS NULL FROM ddl_sync.status$$, 'and its invalid index is still dropped');
SELECT sub('DELETE FROM t WHERE id = 50000'), wait_for('sub', pg_temp.is_built('second')), pub('DROP INDEX second'), catch_up();

-- A restart with no subscription

SELECT start_gated('CREATE INDEX CONCURRENTLY third ON t (gated(v))'), sub('DROP SUBSCRIPTION sub'), restart('sub');
SELECT sub('SELECT count(*) FROM ddl_sync.status');
SELECT eventually('sub', pg_temp.is_built('third'), 'status resumes a job whose subscription has gone');
SELECT pg_temp.subscribe_again(), start_gated('CREATE INDEX CONCURRENTLY fourth ON t (gated(v))'), sub('DROP SUBSCRIPTION sub'), restart('sub');
SELECT sub('UPDATE t SET v = v WHERE id = 2');
SELECT eventually('sub', pg_temp.is_built('fourth'), 'so does a write to its table');
SELECT pg_temp.subscribe_again(), pg_temp.fail_beside_reader('fifth');
SELECT matches(psql('sub', 'DROP SUBSCRIPTION sub'), 'WARNING: .* has failed.*fifth', 'a drop names the job that has failed');
SELECT pg_temp.restart_beside_reader();
SELECT eventually('sub', $$SELECT to_regclass('fifth') IS NULL AND NOT EXISTS (SELECT FROM ddl_sync.job_store)
                                  AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 't'::regclass)
                           FROM (SELECT count(*) FROM ddl_sync.status) look (n) WHERE n = 0$$, 'of which nothing stays');
SELECT sub('DELETE FROM t WHERE id = 50000'), pub('DROP INDEX fifth'), pg_temp.subscribe_again();

-- A promotion

SELECT start_gated('CREATE UNIQUE INDEX CONCURRENTLY sixth ON t (gated(v))');
SELECT pg_temp.awaits_job($$CALL ddl_sync.promote('sub')$$), open_gate(), await('sub:caller');
SELECT is(val('sub', pg_temp.is_built('sixth')), 't', 'promote waits for a unique index');
SELECT run(node, 'DROP INDEX sixth') FROM unnest('{pub,sub}'::text[]) node;
SELECT pg_temp.subscribe_again(), start_gated('CREATE UNIQUE INDEX CONCURRENTLY seventh ON t (gated(v))'), restart('sub');
SELECT sub($$CALL ddl_sync.promote('sub')$$);
SELECT is(val('sub', pg_temp.is_built('seventh')), 't', 'and builds one that has no worker');
SELECT run(node, 'DROP INDEX seventh') FROM unnest('{pub,sub}'::text[]) node;

SELECT pg_temp.subscribe_again(), pg_temp.fail_beside_reader('eighth'), run('sub:reader', 'COMMIT');
SELECT refuses('sub', $$CALL ddl_sync.promote('sub')$$, '^55000: cannot safely.*lacks a unique index.*could not create unique index "eighth"',
               'it refuses if the index cannot be built');
SELECT is(val('sub', 'SELECT count(*) FROM ddl_sync.status'), '1', 'and leaves the subscription');
SELECT matches(psql('sub', $$CALL ddl_sync.promote('sub', force => true)$$), 'WARNING: +promote: table "public.t" lacks a unique index',
               'with force it says what is missing');
SELECT eventually('sub', $$SELECT to_regclass('eighth') IS NULL AND NOT EXISTS (SELECT FROM ddl_sync.job_store)$$, 'and leaves nothing of it');
SELECT * FROM finish();
