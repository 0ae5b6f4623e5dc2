-- Statements whose expression fails on the subscriber, though it did not on the publisher.
-- nodes: pub sub third
SELECT plan(17);
SELECT keep_catalog_rows('sub'), replicate();
SELECT sub($$CREATE PUBLICATION onward FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all'$$, 'onward', 'chain', 'sub', 'third');

SELECT pub('CREATE TABLE t (id int PRIMARY KEY, gone int, v int, doc text)',
           $$INSERT INTO t SELECT n, n, n FROM generate_series(1, 30) n$$,
           $$UPDATE t SET doc = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 3000) n) WHERE id = 1$$,
           'ALTER TABLE t ADD old int DEFAULT 7, DROP gone',
           $$CREATE FUNCTION tenant() RETURNS text LANGUAGE plpgsql AS $f$ BEGIN RETURN current_setting('app.tenant'); END $f$ $$,
           $$SET app.tenant = 'blue'$$);
SELECT pub('ALTER TABLE t ADD tenant text NOT NULL DEFAULT tenant()');
SELECT converges('a volatile function that reads a setting of its author');
SELECT pub($$ALTER TABLE t ALTER v TYPE text USING tenant() || v, ALTER old TYPE bigint, ADD k int NOT NULL DEFAULT 1,
                           ADD at timestamptz DEFAULT now(), ADD g int GENERATED ALWAYS AS (id * 2) STORED, ADD UNIQUE (v);
             UPDATE t SET k = 2 WHERE id = 3$$);
SELECT converges('the same in USING, beside other changes and before rows');
SELECT pub('CREATE SEQUENCE ticket', $$SELECT setval('ticket', 5000)$$,
           $$ALTER TABLE t ADD ticket int DEFAULT nextval('ticket') CHECK (ticket > 5000)$$);
SELECT converges('values that pass a check only on the publisher');
SELECT pub('CREATE TABLE tree (id int PRIMARY KEY) PARTITION BY LIST (id)',
           'CREATE TABLE leaf PARTITION OF tree FOR VALUES IN (1, 2)',
           'CREATE TABLE rest PARTITION OF tree DEFAULT', 'INSERT INTO tree VALUES (1), (2), (3)',
           'ALTER TABLE tree ADD tenant text DEFAULT tenant()', 'INSERT INTO tree VALUES (4)');
SELECT converges('through partitions');
SELECT converges('and down a chain', 'sub', 'third');

-- The end of the chain has its rows in another order, so its own serial values are others.
SELECT pub('CREATE TABLE shuffled (id int PRIMARY KEY)', 'INSERT INTO shuffled SELECT generate_series(30, 1, -1)',
           'CLUSTER shuffled USING shuffled_pkey', 'ALTER TABLE shuffled SET WITHOUT CLUSTER',
           'ALTER TABLE shuffled ADD n serial UNIQUE', 'DELETE FROM shuffled WHERE id = 5');
SELECT catch_up();
SELECT converges('new values do not clash with a unique column at the end of a chain', 'sub', 'third');
SELECT sub('INSERT INTO shuffled VALUES (99, 99)');
SELECT pub('ALTER TABLE shuffled ADD r float8 DEFAULT random()');
SELECT catch_up();
SELECT is(val('sub', 'SELECT r IS NOT NULL FROM shuffled WHERE id = 99'), 't',
          'a row that only the subscriber has gets a value of its own');
SELECT converges('which travels down the chain', 'sub', 'third');

SELECT pub('ALTER TABLE shuffled ADD tenant text DEFAULT tenant()');
SELECT stalls('(?s)app\.tenant.*do not reach 1 of the rows of table "public.shuffled"',
              'such a row stops the subscription if no value can be computed for it');
SELECT is(val('sub', 'SELECT failed_statement FROM ddl_sync.status'),
          'ALTER TABLE shuffled ADD tenant text DEFAULT tenant()', 'status names the statement');
SELECT sub('DELETE FROM shuffled WHERE id = 99');
SELECT converges('until it is gone');

SELECT sub($$ALTER TABLE t ADD note text$$, $$UPDATE t SET note = 'n' || id$$);
SELECT pub('ALTER TABLE t ADD again text DEFAULT tenant()');
SELECT catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM t WHERE note = 'n' || id AND again = 'blue'$$), '30',
          'a column that only the subscriber has is kept');
SELECT sub('ALTER TABLE t DROP note');

SELECT pub('BEGIN', 'INSERT INTO tree SELECT generate_series(10, 3000)', 'SAVEPOINT s',
           'ALTER TABLE tree ADD undone text DEFAULT tenant()', 'ROLLBACK TO s', 'DELETE FROM tree WHERE id > 20', 'COMMIT');
SELECT converges('a statement that is rolled back leaves its table subscribed');

SELECT sub('DROP FUNCTION tenant CASCADE');
SELECT pub('CREATE TABLE heap (v int)', 'INSERT INTO heap VALUES (1), (2)',
           'ALTER TABLE heap ADD tenant text DEFAULT tenant(); INSERT INTO shuffled (id, tenant) VALUES (100, NULL)');
SELECT stalls('function tenant\(\) does not exist', 'a statement that cannot run at all stops');
SELECT sub($$SELECT ddl_sync.skip('sub')$$);
SELECT catch_up();
SELECT is(val('sub', 'SELECT (SELECT sum(v) FROM heap) || $$ $$ || max(id) FROM shuffled'), '3 100',
          'skipping it passes over its values, and leaves the table its rows');

SELECT sub('ALTER TABLE t ADD by_hand float8');
SELECT pub('ALTER TABLE t ADD by_hand float8 DEFAULT random()');
SELECT stalls('"by_hand".*already exists', 'a column that was added by hand stops it too');
SELECT sub($$SELECT ddl_sync.skip('sub')$$);
SELECT catch_up();
SELECT is(vals('sub', 'SELECT by_hand FROM t ORDER BY id'), vals('pub', 'SELECT by_hand FROM t ORDER BY id'),
          'and gets its values when the statement is skipped');

SELECT * FROM finish();
