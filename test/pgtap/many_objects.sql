-- Thousands of tables and sequences need no larger lock table, and small tables take no round trips of their own.
-- set pub: max_locks_per_transaction = 10
-- set sub: max_locks_per_transaction = 10
-- set pub: max_connections = 12
-- set sub: max_connections = 12
SELECT plan(13);

CREATE FUNCTION pg_temp.each(template text, count int) RETURNS text LANGUAGE sql AS $f$
    SELECT format('DO $$BEGIN FOR n IN 1..%s LOOP EXECUTE format(%L, n); IF n %% 20 = 0 THEN COMMIT; END IF; END LOOP; END$$', count, template)
$f$;
CREATE FUNCTION pg_temp.queries_since(start bigint) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(*) FROM regexp_matches(server_log('pub', start), 'LOG:  statement', 'g')
$$;

SELECT run(node, pg_temp.each('CREATE TABLE t%1$s (id int PRIMARY KEY, v date); INSERT INTO t%1$s VALUES (%1$s)', 210),
           pg_temp.each('CREATE UNLOGGED TABLE u%s (id int)', 40))
FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$), subscribe($$ddl = 'all', copy_data = false$$);
SELECT pub(pg_temp.each('INSERT INTO u%1$s VALUES (%1$s)', 40), 'INSERT INTO u1 SELECT generate_series(2, 1000)');

SELECT pub($$ALTER DATABASE postgres SET log_statement = 'all'$$), sub($$ALTER TABLE t2 ALTER id TYPE bigint$$);
SELECT $$SELECT table_name FROM ddl_sync.verify('sub')$$ AS differing, log_size('pub') AS start \gset
SELECT is(vals('sub', :'differing'), '{}', 'verify finds 210 tables equal, one with a wider type');
SELECT cmp_ok(pg_temp.queries_since(:start), '<', 12::bigint, 'in a few queries');

-- The last by name is in the second batch.
SELECT sub('ALTER TABLE t2 ALTER id TYPE int', $$UPDATE t1 SET v = 'epoch'$$, 'DELETE FROM t99');
SELECT is(vals('sub', :'differing'), '{public.t1,public.t99}', 'and those that differ among them');
SELECT log_size('pub') AS start \gset
SELECT sub($$CALL ddl_sync.repair('sub')$$);
SELECT cmp_ok(pg_temp.queries_since(:start), '<', 80::bigint, 'repair spends its queries on those');
SELECT is(vals('sub', :'differing'), '{}', 'and mends them');

SELECT pub(pg_temp.each($$CREATE TABLE k%1$s (id serial); SELECT setval('k%1$s_id_seq', %1$s)$$, 4000)), catch_up();
SELECT refuses('sub', $$SELECT count(setval(seqrelid, 1)) FROM pg_sequence$$, '^53200',
               'one transaction cannot lock all the sequences');
SELECT $$SELECT last_value FROM k1_id_seq UNION ALL SELECT last_value FROM k4000_id_seq$$ AS ends \gset
SELECT is(val('pub', $$SELECT ddl_sync.sync_sequences('pub')$$), '4000', 'sync_sequences reads them all');
SELECT catch_up();
SELECT is(vals('sub', :'ends'), '{1,4000}', 'and the subscriber sets them');
SELECT pub(pg_temp.each($$SELECT nextval('k%s_id_seq')$$, 4000));
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.preflight('sub') WHERE problem = 'sequence behind'$$), '4000',
          'preflight compares them');
SELECT sub('INSERT INTO k1 VALUES (1)', $$CALL ddl_sync.repair('sub')$$);
SELECT is(val('sub', 'SELECT count(*) FROM k1'), '0', 'repair works beside as many tables');

SELECT log_size('pub') AS start \gset
SELECT sub($$CALL ddl_sync.cutover('sub')$$);
SELECT is(vals('sub', :'ends'), '{2,4001}', 'a cutover brings the sequences');
SELECT is(vals('sub', 'SELECT count(*) FROM u1 UNION ALL SELECT id FROM u40'), '{1000,40}', 'and the unlogged tables');
SELECT cmp_ok(count(*), '<', 20::bigint, 'with no query for each of them in the pause')
FROM regexp_matches(substring(server_log('pub', :start) FROM 'fence_pause.*fence_close'), 'LOG:  statement', 'g')
HAVING count(*) > 0;

SELECT * FROM finish();
