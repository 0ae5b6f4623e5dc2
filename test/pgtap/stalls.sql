-- The manual's query to alert on finds each sort of stall, and no healthy subscription.
-- set pub: logical_decoding_work_mem = 64kB
SELECT plan(35);

-- The query as it stands, but for its patience.
\set manual `cat :'top'/docs/operations.md`
SELECT sub('CREATE ROLE monitor IN ROLE pg_monitor',
           'CREATE SCHEMA watch', 'GRANT USAGE ON SCHEMA watch TO monitor',
           'CREATE VIEW watch.alert WITH (security_invoker) AS ' || replace(substring(
               split_part(:'manual', '### One query to alert on', 2) FROM '```sql\n([^`]*)```'), '1 min', '0 s'),
           'GRANT SELECT ON watch.alert TO monitor');
SELECT run('sub:monitor', 'SET ROLE monitor');

CREATE FUNCTION pg_temp.alerts(condition text, description text) RETURNS text LANGUAGE sql
    RETURN eventually('sub:monitor', format('SELECT bool_or(%s) FROM watch.alert', condition), description);

-- A loaded machine can stall any subscription for a moment, so this waits for one look that finds all well.
CREATE FUNCTION pg_temp.is_quiet(while_so text, description text) RETURNS text LANGUAGE sql
    RETURN eventually('sub:monitor', format('SELECT (%s) AND NOT EXISTS (TABLE watch.alert)
                                             AND (SELECT stalled_since IS NULL FROM ddl_sync.status)', while_so), description);
CREATE FUNCTION pg_temp.recover() RETURNS void LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT wait_for('sub:monitor', 'SELECT stalled_since IS NULL FROM ddl_sync.status');
$$;

-- Returns a query that is true once this many workers have been in a transaction for longer than a pause may last.
CREATE FUNCTION pg_temp.long_at_work(workers int, type text DEFAULT '^logical') RETURNS text LANGUAGE sql
    RETURN format($$SELECT count(*) = %s FROM pg_stat_activity WHERE backend_type ~ %L AND xact_start < now() - interval '2.5 s'$$,
                  workers, type);

-- Lets a worker wait for that long, with no look at the status meanwhile.  The first look must then
-- know that the stall began after one time, and before the worker was seen in it.
CREATE FUNCTION pg_temp.first_look(began timestamptz, worker text, condition text, description text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    seen timestamptz;
BEGIN
    PERFORM wait_for('sub', 'SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_type ~ ''^logical'' AND ' || worker);
    seen := clock_timestamp();
    PERFORM wait_for('sub', format($q$SELECT now() > %L::timestamptz + '2.1 s'$q$, seen));
    RETURN is(val('sub:monitor', format('SELECT stalled_since BETWEEN %L AND %L AND %s FROM watch.alert', began, seen, condition)),
              't', description);
END $$;

-- While a session has advisory lock 1, slow(1) does not return, though it waits for no lock.  Row -1
-- then hangs too.  While it has lock 2, each row takes a moment.
SELECT run(node, $$CREATE FUNCTION slow(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
                   'BEGIN WHILE i = 1 AND NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.02); END LOOP; RETURN i; END'$$,
           'CREATE TABLE t (id int PRIMARY KEY)', 'CREATE TABLE copied (id int PRIMARY KEY)', 'CREATE TABLE big (id int PRIMARY KEY)')
FROM unnest('{pub,sub}'::text[]) node;
SELECT sub($$CREATE FUNCTION crawl() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN IF NOT pg_try_advisory_xact_lock_shared(2) THEN PERFORM pg_sleep(0.1); END IF;
                    PERFORM public.slow(-NEW.id); RETURN NEW; END'$$,
           'CREATE TRIGGER crawl BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION crawl()',
           'CREATE TRIGGER crawl BEFORE INSERT ON copied FOR EACH ROW EXECUTE FUNCTION crawl()',
           'ALTER TABLE t ENABLE ALWAYS TRIGGER crawl', 'ALTER TABLE copied ENABLE ALWAYS TRIGGER crawl');
SELECT pub('CREATE TABLE private (id int)', 'INSERT INTO copied SELECT generate_series(2, 1000)',
           'INSERT INTO big SELECT generate_series(1, 40000)', $$CREATE PUBLICATION pub FOR TABLE t, big WITH (ddl = 'table, index')$$);
SELECT subscribe($$ddl = 'table, index', streaming = on$$), catch_up();
\set close 'SELECT pg_advisory_lock(1)'
\set open 'SELECT pg_advisory_unlock_all()'

-- Healthy

SELECT pub('INSERT INTO private VALUES (1)');
SELECT pg_temp.is_quiet($$SELECT last_msg_receipt_time < now() - interval '2.1 s' FROM pg_stat_subscription$$, 'an idle subscription is not stalled');
SELECT pub('INSERT INTO private VALUES (1)');
SELECT pg_temp.is_quiet('true', 'nor is one whose publisher writes other tables');
SELECT run('sub:gate', 'SELECT pg_advisory_lock(2)'), pub('ALTER PUBLICATION pub ADD TABLE copied');
SELECT wait_for('sub', 'SELECT count(*) > 0 FROM pg_stat_progress_copy');
SELECT pub('INSERT INTO t SELECT generate_series(2, 400)');
SELECT pg_temp.is_quiet(pg_temp.long_at_work(2), 'nor one that is busy with a long transaction and a long copy');
SELECT run('sub:gate', :'open'), catch_up();
SELECT run('sub:gate', 'SELECT pg_advisory_lock(2)'), pub('INSERT INTO t SELECT generate_series(401, 3000)');
SELECT pg_temp.is_quiet(pg_temp.long_at_work(1), 'nor one that applies a streamed transaction');
SELECT run('sub:gate', :'open'), catch_up();
SELECT least(major('pub'), major('sub')) >= 16 AS has_parallel_apply \gset
\if :has_parallel_apply
SELECT val('sub', 'SELECT pid FROM pg_stat_subscription WHERE relid IS NULL') AS leader \gset
SELECT sub('ALTER SUBSCRIPTION sub SET (streaming = parallel)');
SELECT wait_for('sub', format('SELECT bool_and(pid <> %s) FROM pg_stat_subscription', :leader));
SELECT run('sub:gate', 'SELECT pg_advisory_lock(2)'), pub('INSERT INTO t SELECT generate_series(3001, 6000)');
SELECT pg_temp.is_quiet(pg_temp.long_at_work(1, 'parallel'), 'or has a parallel worker do so');
SELECT run('sub:gate', :'open'), catch_up(), sub('ALTER SUBSCRIPTION sub SET (streaming = on)');
SELECT wait_for('sub', $$SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type ~ 'parallel'$$);
\else
SELECT skip('parallel apply needs PostgreSQL 16');
\endif
SELECT pub('TRUNCATE t; INSERT INTO t VALUES (1)'), catch_up();

-- The apply worker is held up

SELECT clock_timestamp() AS began \gset
SELECT run('sub:gate', :'close'), pub('CREATE INDEX slow ON t (slow(id))');
SELECT pg_temp.first_look(:'began', $$wait_event = 'PgSleep'$$, 'true', 'a long replay is, from its start');
SELECT is(val('sub', 'SELECT running FROM ddl_sync.status'), '{"CREATE INDEX slow ON t (slow(id))"}', 'and its owner sees the statement');
SELECT is(val('sub:monitor', 'SELECT running FROM ddl_sync.status'), NULL, 'but no monitor does');
SELECT run('sub:gate', :'open'), catch_up(), run('sub:gate', :'close');
SELECT pub('ALTER TABLE t ADD v float8 DEFAULT random()'), wait_for('sub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'$$);
SELECT matches(val('sub', 'SELECT running FROM ddl_sync.status'), 'ADD v', 'a statement is running while the values that follow it are stored');
SELECT run('sub:gate', :'open'), pub('DROP INDEX slow'), pg_temp.recover();

SELECT clock_timestamp() AS began \gset
SELECT run('sub:gate', :'close'), pub('INSERT INTO t VALUES (-1)');
SELECT pg_temp.first_look(:'began', $$wait_event = 'PgSleep'$$, 'true', 'a slow row');
SELECT run('sub:gate', :'open'), catch_up();

SELECT clock_timestamp() AS began \gset
SELECT run('sub:gate', 'BEGIN', 'LOCK t'), pub('INSERT INTO t VALUES (2)');
SELECT pg_temp.first_look(:'began', $$wait_event_type = 'Lock'$$, $$blocked_by <> '{}'$$, 'a row that waits for a lock');
SELECT run('sub:gate', 'COMMIT'), pg_temp.recover();

SELECT sub($$ALTER SYSTEM SET ddl_sync.lock_timeout = '300ms'$$, 'SELECT pg_reload_conf()');
SELECT run('sub:gate', 'BEGIN', 'SELECT count(*) FROM t');
SELECT clock_timestamp() AS began \gset
SELECT pub('ALTER TABLE t DROP v');
SELECT pg_temp.first_look(:'began', $$wait_event_type = 'Lock'$$, 'true', 'a replay that does, over all of its tries');
SELECT run('sub:gate', 'COMMIT'), sub('ALTER SYSTEM RESET ALL', 'SELECT pg_reload_conf()'), pg_temp.recover();

SELECT run('sub:gate', :'close'), pub('CREATE INDEX CONCURRENTLY job ON big (slow(id))');
SELECT pg_temp.is_quiet(pg_temp.long_at_work(1, 'job'), 'a job that holds up nothing is no stall');
SELECT clock_timestamp() AS began \gset
SELECT pub('DROP INDEX job');
SELECT pg_temp.first_look(:'began', $$query ~ 'waiting for'$$, $$waiting_for ~ 'earlier statement'$$, 'a wait for it is');
SELECT run('sub:gate', :'open'), pg_temp.recover();

-- Copies

SELECT pub('INSERT INTO copied VALUES (-1)'), catch_up();
SELECT run('pub:open', 'BEGIN', 'INSERT INTO private VALUES (2)');
SELECT clock_timestamp() AS began \gset
SELECT sub($$SELECT ddl_sync.resync('sub', 'copied')$$);
SELECT wait_for('pub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'$$);
SELECT pg_temp.first_look(:'began', 'true', $$error IS NULL$$, 'a copy that waits for its slot');
SELECT run('sub:gate', :'close'), run('pub:open', 'COMMIT');
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'PgSleep'$$);
SELECT pg_temp.alerts($$state = 'copying'$$, 'a copy that hangs among its rows');
SELECT pub('ALTER TABLE t RENAME id TO key');
SELECT pg_temp.alerts($$waiting_for ~ 'copy of public.copied'$$, 'and a replay that waits for it');
SELECT run('sub:gate', :'open'), pub('ALTER TABLE t RENAME key TO id'), pg_temp.recover();

-- Failures

SELECT sub('ALTER TABLE t ADD w int');
SELECT clock_timestamp() AS began \gset
SELECT pub('ALTER TABLE t ADD w int');
SELECT stalls('already exists', 'a replay fails');
SELECT is(val('sub:monitor', format('SELECT stalled_since BETWEEN %L AND %L FROM watch.alert', :'began', clock_timestamp())), 't',
          'which is a stall from its first try');
SELECT sub('ALTER TABLE t DROP w'), pg_temp.recover();
SELECT sub('INSERT INTO t VALUES (3)'), pub('INSERT INTO t VALUES (3)');
SELECT pg_temp.alerts($$state = 'failed'$$, 'a row that fails');
SELECT sub('DELETE FROM t WHERE id = 3'), pg_temp.recover();

SELECT sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT wait_for('pub', 'SELECT NOT bool_or(active) FROM pg_replication_slots');
SELECT pg_temp.alerts($$state = 'disabled'$$, 'a disabled subscription');
SELECT val('sub', 'SELECT stalled_since FROM ddl_sync.status') AS since \gset
SELECT is(val('sub', format('SELECT stalled_since <= %L FROM ddl_sync.status', :'since')), 't', 'whose stall keeps its start');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE'), pg_temp.recover();

-- The publisher

-- Stops the sender while it waits.  One that is stopped as it decodes passes for busy, until the worker's timeout.
CREATE FUNCTION pg_temp.stop_sender() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    sender int := val('pub', $q$SELECT active_pid FROM pg_replication_slots WHERE slot_name = 'sub'$q$);
    is_waiting text := $q$SELECT wait_event_type IN ('Client', 'Activity') FROM pg_stat_activity WHERE pid = $q$ || sender;
BEGIN
    LOOP
        PERFORM wait_for('pub', is_waiting), shell('pub', 'kill -STOP ' || sender);
        EXIT WHEN val('pub', is_waiting)::bool;
        PERFORM shell('pub', 'kill -CONT ' || sender);
    END LOOP;
    RETURN sender;
END $$;
SELECT pub('INSERT INTO t VALUES (4)'), catch_up(), wait_for('sub', $$SELECT state = 'streaming' FROM ddl_sync.status$$);
SELECT pg_temp.stop_sender() AS sender \gset
SELECT pub('INSERT INTO t VALUES (5)');
SELECT pg_temp.alerts($$state = 'streaming'$$, 'a sender that hangs');
SELECT shell('pub', 'kill -STOP $(head -1 data/postmaster.pid)');
SELECT pg_temp.alerts('behind_bytes IS NULL', 'a publisher that does');
SELECT shell('pub', 'kill -CONT $(head -1 data/postmaster.pid) ' || :sender), pg_temp.recover();
SELECT stop('pub');
SELECT pg_temp.alerts($$error ~ 'could not connect'$$, 'and one that is gone');
SELECT start('pub'), pg_temp.recover();

-- Something is missing for a worker

CREATE FUNCTION pg_temp.restart_with(node text, setting text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM run(node, 'ALTER SYSTEM RESET ALL', coalesce('ALTER SYSTEM SET ' || setting, 'SELECT 1')), stop('sub');
    PERFORM restart(node) WHERE node = 'pub';
    PERFORM start('sub'), run('sub:monitor', 'SET ROLE monitor');
END $$;
CREATE FUNCTION pg_temp.lacks(who text, node text, setting text, value int) RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.restart_with(node, setting || ' = ' || value);
    SELECT pg_temp.alerts(format('error ~ %L AND hint ~ %L', '^the ' || who || '.* cannot start', format('^Raise %s on the %s', setting, node)),
                          format('the %s is short of %s on %s', who, setting, node));
$$;

SELECT pg_temp.lacks('apply worker', 'pub', 'max_wal_senders', 0);
SELECT pg_temp.lacks('apply worker', 'sub', 'max_logical_replication_workers', 0);
SELECT pg_temp.restart_with('pub', 'max_replication_slots = 1'), sub($$SELECT ddl_sync.resync('sub', 'copied')$$);
SELECT pg_temp.lacks('copy', 'sub', 'max_sync_workers_per_subscription', 0);
SELECT pg_temp.lacks('copy', 'sub', 'max_logical_replication_workers', 1);
SELECT pg_temp.lacks('copy', 'sub', 'max_worker_processes', 2);
SELECT pg_temp.lacks('copy', 'sub', CASE WHEN major('sub') < 18 THEN 'max_replication_slots' ELSE 'max_active_replication_origins' END, 1);
SELECT pg_temp.restart_with('sub', NULL);
SELECT pg_temp.lacks('copy', 'pub', 'max_replication_slots', 1);
SELECT pg_temp.lacks('copy', 'pub', 'max_wal_senders', 1);
SELECT pg_temp.restart_with('pub', NULL), catch_up();
SELECT run('sub:gate', :'close'), pub('CREATE INDEX CONCURRENTLY job ON big (slow(id))'), catch_up();
SELECT sub('ALTER SYSTEM SET max_worker_processes = 2', 'ALTER SUBSCRIPTION sub DISABLE'), restart('sub');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE'), wait_for('sub', 'SELECT count(pid) = 1 FROM pg_stat_subscription');
SELECT run('sub:monitor', 'SET ROLE monitor');
SELECT pg_temp.alerts($$error ~ '^the job' AND hint ~ 'max_worker_processes'$$, 'a job is short of a worker');
SELECT pg_temp.restart_with('sub', NULL), wait_for('sub', $$SELECT ddl_sync.wait('sub', '1 s')$$);
SELECT pg_temp.is_quiet('true', 'in the end all is well');

SELECT * FROM finish();
