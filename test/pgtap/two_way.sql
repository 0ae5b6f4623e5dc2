-- Two nodes that subscribe to each other with origin = none.
SELECT least(major('pub'), major('sub')) < 16 AS too_old \gset
\if :too_old
\echo '1..0 # SKIP origin = none needs PostgreSQL 16'
\quit
\endif
SELECT plan(5);

SELECT run(node,
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$) FROM unnest('{pub,sub}'::text[]) node;
SELECT subscribe($$ddl = 'all', origin = none, copy_data = false$$);
SELECT subscribe($$ddl = 'all', origin = none, copy_data = false$$, 'pub', 'back', 'sub', 'pub');

SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int)', 'INSERT INTO t VALUES (1, 1)',
           'ALTER TABLE t ALTER v TYPE bigint USING v * 10');
SELECT converges('DDL goes one way');
SELECT sub('INSERT INTO t VALUES (2, 2)');
SELECT converges('rows of a table that came from the other node go back', 'sub', 'pub');
SELECT sub('ALTER TABLE t ADD r float8 DEFAULT random()', 'CREATE TABLE u AS TABLE t');
SELECT converges('and so does DDL', 'sub', 'pub');
SELECT pub('INSERT INTO u VALUES (3, 3, 3)', 'DROP TABLE t');
SELECT converges('both nodes end the same');
SELECT catch_up('sub', 'pub');
SELECT is(vals('pub', $$SELECT outcome FROM ddl_sync.history WHERE message_type = 'Q'$$),
          '{applied,applied}', 'no statement comes back to its origin');

SELECT * FROM finish();
