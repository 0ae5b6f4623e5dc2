-- Replays in and beside parallel apply workers.
-- set pub: logical_decoding_work_mem = 64kB
SELECT plan(9);
SELECT least(major('pub'), major('sub')) < 16 AS too_old \gset
\if :too_old
SELECT * FROM skip('parallel apply needs PostgreSQL 16', 9);
\else

SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all', streaming = parallel, disable_on_error$$), catch_up();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', 'CREATE TABLE bulk (id int PRIMARY KEY)'), catch_up();
SELECT sub($$DO 'BEGIN FOR i IN 1..500 LOOP EXECUTE format(''CREATE VIEW v%s AS TABLE t'', i); END LOOP; END'$$);

-- The rows make the transaction large enough to be streamed, and each view gets a warning.
SELECT log_size('sub') AS start \gset
SELECT pub('INSERT INTO bulk SELECT generate_series(1, 2000); DROP TABLE t CASCADE');
SELECT converges('its warnings do not hold up the commit');
SELECT matches(server_log('sub', :start), 'parallel[a-z ]* worker: WARNING: [^\n]* own view public.v500', 'and are in the log');

-- A statement that blocks no writer on the publisher commits while a worker holds its table.
CREATE FUNCTION passes_open_writer(statement text, start int, description text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM run('pub:gate', 'BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT 1');
    PERFORM run_in_background('pub:author', statement);
    PERFORM wait_for('pub', $q$SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'virtualxid'$q$);
    PERFORM run('pub:writer', 'BEGIN', format('INSERT INTO bulk SELECT generate_series(%s, %1$s + 1999)', start));
    PERFORM pub('INSERT INTO beat DEFAULT VALUES');
    PERFORM wait_for('sub', $q$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'bulk'::regclass$q$);
    PERFORM run('pub:gate', 'COMMIT'), await('pub:author'), catch_up(), run('pub:writer', 'COMMIT');
    RETURN converges(description);
END $$;
SELECT pub('CREATE TABLE beat (id serial PRIMARY KEY)');
SELECT passes_open_writer('CREATE INDEX CONCURRENTLY down ON bulk (id DESC)', 10000, 'an index is built beside an open transaction');
SELECT is(val('sub', 'SELECT subskiplsn FROM pg_subscription')::pg_lsn, '0/0', 'and parallel workers may be used again');

-- These two are sent at their first commit, and only then wait for the writer.
CREATE FUNCTION precedes_open_writer(statement text, writes text, arrived text) RETURNS text LANGUAGE sql AS $$
    SELECT run('pub:writer', 'BEGIN', writes), pub('INSERT INTO beat DEFAULT VALUES');
    SELECT wait_for('sub', $q$SELECT count(*) > 0 FROM pg_locks l JOIN pg_stat_activity a USING (pid)
                              WHERE a.backend_type ~ 'parallel' AND l.mode = 'RowExclusiveLock'$q$);
    SELECT run_in_background('pub:author', statement);
    SELECT eventually('sub', arrived, statement || ' arrives before an open transaction on its table')
$$;
SELECT precedes_open_writer('DROP INDEX CONCURRENTLY down', 'INSERT INTO bulk SELECT generate_series(20000, 22000)',
                            $$SELECT to_regclass('down') IS NULL$$);
SELECT run('pub:writer', 'COMMIT'), await('pub:author');
SELECT converges('whose rows follow');
SELECT pub('CREATE TABLE log (id int PRIMARY KEY) PARTITION BY RANGE (id)', 'CREATE TABLE old PARTITION OF log FOR VALUES FROM (0) TO (9999)'),
       catch_up();
SELECT precedes_open_writer('ALTER TABLE log DETACH PARTITION old CONCURRENTLY', 'INSERT INTO log SELECT generate_series(1, 2000)',
                            $$SELECT NOT relispartition FROM pg_class WHERE relname = 'old'$$);
SELECT run('pub:writer', 'COMMIT'), await('pub:author');
SELECT converges('and so do those of a detached partition');
SELECT is(val('sub', 'SELECT apply_error_count FROM pg_stat_subscription_stats'), '0', 'none of this counts as an error');
\endif

SELECT * FROM finish();
