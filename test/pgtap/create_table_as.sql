-- Statements that create a relation and fill it.
SELECT plan(10);
SELECT replicate();

SELECT pub('CREATE TABLE drawn AS SELECT n, random() AS r, clock_timestamp() AS at FROM generate_series(1, 50) n',
           $$SELECT 'x'::varchar(3) COLLATE "C" AS c, 1.5::numeric(4, 2) AS d, '{1}'::int[] AS a INTO chosen$$,
           'CREATE TABLE titled (a, b) WITH (fillfactor = 50) AS VALUES (1, 2)',
           'CREATE TABLE hollow AS TABLE drawn WITH NO DATA', 'CREATE TABLE bare AS SELECT',
           'CREATE TABLE IF NOT EXISTS drawn AS SELECT 1',
           'CREATE UNLOGGED TABLE fleeting AS SELECT 1 AS n', 'INSERT INTO hollow (n) VALUES (1)');
SELECT converges('each form gives the same table with the same rows');

SELECT pub('CREATE TABLE inbox (id int PRIMARY KEY)', 'INSERT INTO inbox VALUES (1), (2)',
           'CREATE TABLE archive AS WITH taken AS (DELETE FROM inbox RETURNING id) SELECT * FROM taken',
           'WITH given AS (INSERT INTO inbox VALUES (3) RETURNING id) SELECT * INTO receipt FROM given');
SELECT converges('a query that writes does so once');

SELECT pub('PREPARE pick(int) AS SELECT $1 AS n', 'CREATE TABLE picked AS EXECUTE pick(4)',
           $$DO $do$ DECLARE word text := 'w'; BEGIN CREATE TABLE spoken AS SELECT word;
                 EXECUTE 'CREATE TABLE bound AS SELECT $1 AS n' USING 5; END $do$ $$,
           'SELECT 1 AS n INTO merged UNION SELECT 2');
SELECT converges('prepared statements, variables and parameters');

SELECT pub('BEGIN', 'CREATE TABLE swap AS SELECT n FROM drawn',
           'ALTER TABLE swap ADD PRIMARY KEY (n)', 'DELETE FROM swap WHERE n > 5',
           'DROP TABLE drawn', 'ALTER TABLE swap RENAME TO drawn', 'COMMIT');
SELECT converges('a table is rebuilt and swapped in one transaction');
SELECT refuses('pub', 'CREATE TABLE broken AS SELECT 1 / (3 - n) FROM generate_series(1, 3) n',
               '^22012', 'a query may fail half-way');
SELECT converges('and leaves nothing');

SELECT pub($$LOAD 'ddl_sync'$$, 'EXPLAIN ANALYZE CREATE TABLE timed AS SELECT random() AS r',
           'EXPLAIN CREATE TABLE planned AS SELECT 1',
           'EXPLAIN (ANALYZE, COSTS false) SELECT 1 AS n INTO timed_too',
           'EXPLAIN ANALYZE CREATE MATERIALIZED VIEW timed_view AS SELECT random()');
SELECT converges('EXPLAIN ANALYZE, once the library is loaded');

SELECT pub('CREATE MATERIALIZED VIEW luck AS SELECT n, random() AS r FROM drawn',
           'CREATE UNIQUE INDEX ON luck (n)',
           'CREATE MATERIALIZED VIEW unfilled AS SELECT now() WITH NO DATA');
SELECT converges('a materialized view has the publisher''s rows');
SELECT pub('DELETE FROM drawn WHERE n = 1', 'REFRESH MATERIALIZED VIEW CONCURRENTLY luck',
           'REFRESH MATERIALIZED VIEW unfilled',
           'REFRESH MATERIALIZED VIEW timed_view WITH NO DATA');
SELECT converges('also after each form of REFRESH');
SELECT is(val('sub:index', 'SET enable_seqscan = off; SELECT count(*) FROM luck WHERE n > 0'), '4',
          'and its index finds them');

SELECT * FROM finish();
