-- preflight(): each problem is reported with its fix, and goes once it is fixed.
SELECT plan(14);

CREATE FUNCTION pg_temp.problems(pattern text DEFAULT '') RETURNS text[] LANGUAGE sql
    RETURN vals('sub', format($$SELECT problem || ': ' || object FROM ddl_sync.preflight('sub')
                                WHERE problem ~ %L AND detail <> '' AND fix <> ''$$, pattern));

SELECT replicate();
SELECT pub('CREATE TABLE t (id serial PRIMARY KEY)', 'CREATE SEQUENCE down INCREMENT -1',
           'CREATE SEQUENCE unused');
SELECT is(pg_temp.problems(), '{}', 'a subscription in step has no problem');

SELECT pub('INSERT INTO t SELECT FROM generate_series(1, 3)', $$SELECT nextval('down')$$);
SELECT is(pg_temp.problems(), '{"sequence behind: public.down","sequence behind: public.t_id_seq"}',
          'sequences that are behind');
SELECT pub($$SELECT ddl_sync.sync_sequences('pub')$$);
SELECT sub($$SELECT setval('unused', 5)$$);
SELECT is(pg_temp.problems(), '{}', 'are mended by sync_sequences');

SELECT pub('CREATE TABLE keyless (id int) PARTITION BY LIST (id)',
           'CREATE TABLE keyless_1 PARTITION OF keyless DEFAULT',
           'CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE)');
SELECT is(pg_temp.problems(),
          '{"no replica identity: public.deferred","no replica identity: public.keyless_1"}',
          'tables with no replica identity');
SELECT pub('ALTER TABLE keyless_1 REPLICA IDENTITY FULL', 'DROP TABLE deferred');

SELECT run(node, 'SET ddl_sync.capture = off',
           'CREATE TABLE unannounced (id int PRIMARY KEY)') FROM unnest('{pub:local,sub:local}'::text[]) node;
SELECT pub('INSERT INTO unannounced VALUES (1)');
SELECT is(pg_temp.problems(), '{"table not subscribed: public.unannounced"}',
          'a published table that the subscription ignores');
SELECT sub('INSERT INTO unannounced VALUES (1)', 'ALTER SUBSCRIPTION sub REFRESH PUBLICATION');
SELECT is(pg_temp.problems('copying'), '{"table still copying: public.unannounced"}',
          'a table that is still being copied');
SELECT sub('DELETE FROM unannounced');
SELECT catch_up();

SELECT run('pub:local', 'CREATE ROLE "Far Away"', 'GRANT SELECT ON t TO "Far Away"',
           'SET allow_in_place_tablespaces = on', $$CREATE TABLESPACE cold LOCATION ''$$,
           'ALTER TABLE t SET TABLESPACE cold', 'CREATE EXTENSION ltree',
           $$CREATE EXTENSION citext VERSION '1.4'$$);
SELECT sub($$CREATE EXTENSION citext VERSION '1.5'$$);
SELECT is(pg_temp.problems(),
          ARRAY['missing role: Far Away', 'missing tablespace: cold', 'extension version: citext',
                'missing extension: ltree', 'schema drift: extension ltree',
                'schema drift: privileges on table public.t', 'schema drift: table public.t'],
          'missing roles, tablespaces and extensions, other versions, and drift');
SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'table')$$);
SELECT is(pg_temp.problems('extension'), '{}',
          'a subscription of tables does not need every extension');
SELECT run('pub:local', 'ALTER TABLE t ADD path ltree');
SELECT is(pg_temp.problems('extension'), '{"missing extension: ltree"}',
          'only those that its tables use');

SELECT is(vals('sub', $$SELECT DISTINCT problem || ': ' || severity FROM ddl_sync.preflight('sub')
                        WHERE problem ~ '^missing|drift' ORDER BY 1$$),
          ARRAY['missing extension: error', 'missing role: error', 'missing tablespace: warning',
                'schema drift: error'],
          'the severity says which findings bar a cutover');

SELECT pub('CREATE TABLE old (id int PRIMARY KEY)'), catch_up();
SELECT sub('CREATE VIEW report AS TABLE old', $$ALTER SUBSCRIPTION sub SET (on_drop = 'retire')$$);
SELECT catch_up(), pub('DROP TABLE old'), catch_up();
SELECT is(pg_temp.problems('retired'), '{"view reads retired table: public.report"}',
          'a view of the subscriber''s that reads a retired table');
SELECT sub('DROP VIEW report');
SELECT is(pg_temp.problems('retired'), '{}', 'until it is dropped');

SELECT sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT wait_for('pub', 'SELECT NOT bool_or(active) FROM pg_replication_slots');
SELECT pub('INSERT INTO unannounced VALUES (2)');
SELECT is(pg_temp.problems('lag|stopped'), '{"lag: sub","subscription stopped: sub"}',
          'a subscription that is stopped and lags');
SELECT pub($$SELECT pg_drop_replication_slot('sub')$$);
SELECT is(pg_temp.problems('slot'), '{"missing slot: sub"}', 'a slot that is gone');

SELECT * FROM finish();
