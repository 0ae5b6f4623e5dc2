-- Chains, fans and diamonds: each statement is applied once on each node.
-- nodes: pub sub third
SELECT plan(8);

SELECT replicate();
SELECT sub($$CREATE PUBLICATION onward FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all'$$, 'onward', 'chain', 'sub', 'third');
SELECT run('third', 'CREATE DATABASE fan');
SELECT run('third/fan', 'CREATE EXTENSION ddl_sync');
SELECT subscribe($$ddl = 'all'$$, 'pub', 'fan', 'pub', 'third/fan');

SELECT pub('CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t DEFAULT VALUES',
           'ALTER TABLE t ADD r float8 DEFAULT random()',
           'ALTER TABLE t ADD at timestamptz DEFAULT now()',
           'ALTER TABLE t ALTER id TYPE bigint USING id * 10', 'CREATE INDEX CONCURRENTLY ON t (r)',
           'CREATE TABLE snap AS TABLE t', 'CREATE MATERIALIZED VIEW m AS SELECT random()',
           'CREATE EXTENSION citext', 'CREATE UNLOGGED TABLE staged (id int PRIMARY KEY)',
           'INSERT INTO staged VALUES (1)', 'ALTER TABLE staged SET LOGGED',
           $$SELECT ddl_sync.pg_sync_ddl('CREATE VIEW by_hand AS SELECT 1', run_locally => true)$$,
           $$SELECT ddl_sync.sync_sequences('pub')$$);
SELECT converges('the middle of a chain');
SELECT catch_up('sub', 'third');
SELECT is(snapshot('third') @> snapshot('pub') AND snapshot('pub') @> snapshot('third'), true,
          'its end is the same as its start');
SELECT is(val('third', $$SELECT nextval('t_id_seq')$$), '2',
          'sequence values travel down the chain');
SELECT converges('a second subscriber of the same publisher', 'pub', 'third/fan');
SELECT sub($$SELECT ddl_sync.resync('sub', 'snap')$$);
SELECT catch_up();
SELECT converges('a resync in the middle doubles no rows at the end', 'sub', 'third');

SELECT run('third', 'CREATE DATABASE hub');
SELECT run('third/hub', 'CREATE EXTENSION ddl_sync');
SELECT pub($$CREATE PUBLICATION low WITH (ddl = 'table', publish = 'insert')$$,
           $$CREATE PUBLICATION high WITH (ddl = 'table', publish = 'insert')$$);
SELECT sub($$CREATE PUBLICATION branch WITH (ddl = 'table')$$);
SELECT subscribe($$ddl = 'table'$$, name, name, node, 'third/hub') FROM (VALUES ('low', 'pub'),
    ('high', 'pub'), ('branch', 'sub')) s (name, node);
SELECT sub('CREATE TABLE local_sales (id int PRIMARY KEY)',
           'ALTER PUBLICATION branch ADD TABLE local_sales',
           'ALTER TABLE local_sales ADD v int DEFAULT 3', 'INSERT INTO local_sales VALUES (1)');
SELECT pub('CREATE TABLE split (id int PRIMARY KEY, v int)',
           'ALTER PUBLICATION low ADD TABLE split WHERE (id < 10)',
           'ALTER PUBLICATION high ADD TABLE split WHERE (id >= 10)',
           'INSERT INTO split VALUES (1, 1), (11, 1)');
SELECT catch_up('pub', 'third/hub'), catch_up('sub', 'third/hub');
SELECT is(val('third/hub', 'SELECT sum(split.v + local_sales.v) FROM split, local_sales'), '8',
          'several publishers feed one database');
SELECT is(vals('third/hub',
               $$SELECT d::text FROM unnest('{low,high,branch}'::text[]) s, ddl_sync.diff(s) d$$),
          '{}', 'and diff keeps them apart');
SELECT pub('ALTER TABLE split ALTER v TYPE bigint USING v * 10',
           'ALTER TABLE split ADD r float8 DEFAULT random()',
           'INSERT INTO split VALUES (2, 2), (12, 2)');
SELECT catch_up('pub', 'third/hub');
SELECT is(vals('third/hub', 'SELECT split::text FROM split ORDER BY id'),
          vals('pub', 'SELECT split::text FROM split ORDER BY id'),
          'a statement that comes through two subscriptions is applied once');

SELECT * FROM finish();
