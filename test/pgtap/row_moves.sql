-- Rows that enter or leave a publication while their table stays in it.
SELECT plan(21);

CREATE FUNCTION pg_temp.ids(relation text) RETURNS text[] LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT vals('sub', format('SELECT id FROM %s ORDER BY 1', relation));
$$;
CREATE FUNCTION pg_temp.last_retired() RETURNS text[] LANGUAGE sql
    RETURN pg_temp.ids(val('sub', $$SELECT substring(statement FROM 'now in (.*)') FROM ddl_sync.history
                                    WHERE outcome = 'retired' ORDER BY handled_at DESC LIMIT 1$$));

SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v text)', $$INSERT INTO t SELECT g, 'old' FROM generate_series(1, 6) g$$,
           $$CREATE PUBLICATION pub FOR TABLE t WHERE (id <= 2) WITH (ddl = 'table')$$,
           $$CREATE PUBLICATION other FOR TABLE t WHERE (id = 3) WITH (ddl = 'table')$$);
SELECT subscribe($$ddl = 'table', copy_schema = true$$, 'pub, other'), catch_up();
SELECT pub('ALTER PUBLICATION pub SET TABLE t WHERE (id <= 5)');
SELECT is(pg_temp.ids('t'), '{1,2,3,4,5}', 'a wider filter brings its rows, each once');
SELECT pub('ALTER PUBLICATION pub SET TABLE t WHERE (id = 1)', $$UPDATE t SET v = 'new'$$, 'DELETE FROM t WHERE id = 5');
SELECT is(pg_temp.ids('t'), '{1,2,3,4,5}', 'under on_leave = keep, those that a narrower one leaves out stay');
SELECT matches(val('sub', $$SELECT string_agg(statement, ' ') FROM ddl_sync.history WHERE outcome = 'kept'$$),
               '^rows of table public.t have left the publication, and stay as they are: (?!.*have left)', 'and history says so');
SELECT pub('ALTER PUBLICATION pub SET TABLE t');
SELECT is(pg_temp.ids($$t WHERE v = 'new'$$) || pg_temp.ids($$t WHERE v = 'old'$$), '{1,2,3,4,6}',
          'when they enter again, they are the publisher''s');
SELECT is(pg_temp.last_retired(), '{2,4,5}', 'and the old ones are retired');
SELECT sub($$ALTER SUBSCRIPTION sub SET (on_leave = 'retire')$$), pub('ALTER PUBLICATION pub SET TABLE t WHERE (id > 4)');
SELECT is(pg_temp.ids('t'), '{3,6}', 'under retire they go, but for those of another publication');
SELECT is(pg_temp.last_retired(), '{1,2,4}', 'to a retired table');
SELECT pub('ALTER PUBLICATION pub DROP TABLE t');
SELECT is(pg_temp.ids('t'), '{3}', 'a table that leaves one of two publications keeps the other''s rows');
SELECT pub('ALTER PUBLICATION pub ADD TABLE t WHERE (id < 5)');
SELECT is(pg_temp.ids('t'), '{1,2,3,4}', 'and gets each row once when it joins again');
SELECT sub('DROP SUBSCRIPTION sub'), pub('DROP PUBLICATION pub, other');

-- A flat copy

SELECT pub('CREATE TABLE p (id int) PARTITION BY RANGE (id)', 'CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10)',
           'CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20)', 'CREATE TABLE p3 (id int)', 'INSERT INTO p VALUES (1), (11)',
           'INSERT INTO p3 VALUES (21)', $$CREATE PUBLICATION pub FOR TABLE p, p3 WITH (ddl = 'table', publish_via_partition_root)$$);
SELECT sub('CREATE TABLE p (id int)', 'CREATE TABLE p3 (id int)');
SELECT subscribe($$ddl = 'table'$$), catch_up();
SELECT pub('ALTER TABLE p ATTACH PARTITION p3 DEFAULT');
SELECT is(pg_temp.ids('p'), '{1,11,21}', 'a table that was published by itself brings its rows when it is attached');
SELECT pub('ALTER TABLE p DETACH PARTITION p1', 'INSERT INTO p1 VALUES (2)');
SELECT is(pg_temp.ids('p'), '{1,11,21}', 'under keep, a detached partition''s rows stay');
SELECT pub('ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (0) TO (10)');
SELECT is(pg_temp.ids('p'), '{1,2,11,21}', 'and are not doubled when it comes back');
SELECT sub($$ALTER SUBSCRIPTION sub SET (on_leave = 'retire')$$), pub('ALTER TABLE p DETACH PARTITION p1');
SELECT is(pg_temp.ids('p'), '{11,21}', 'under retire they go');
SELECT pub('DROP TABLE p2');
SELECT is(pg_temp.ids('p') || pg_temp.last_retired(), '{21,11}', 'as do those of a partition that is dropped');
SELECT pub('CREATE SCHEMA aside', 'CREATE TABLE aside.p4 PARTITION OF p FOR VALUES FROM (30) TO (40)', 'INSERT INTO p VALUES (31)', 'TRUNCATE p3');
SELECT is(pg_temp.ids('p'), '{31}', 'a TRUNCATE of one partition removes its rows');
SELECT pub('INSERT INTO p VALUES (22)', 'DROP SCHEMA aside CASCADE');
SELECT is(pg_temp.ids('p'), '{22}', 'and so does a cascade to one');
SELECT pub('CREATE TABLE tree (id int) PARTITION BY HASH (id)', 'CREATE TABLE tree0 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 0)',
           'CREATE TABLE tree1 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 1)', 'INSERT INTO tree SELECT generate_series(1, 9)',
           'ALTER PUBLICATION pub ADD TABLE tree'), catch_up(), pub('TRUNCATE tree0');
SELECT is(pg_temp.ids('tree'), vals('pub', 'SELECT id FROM tree ORDER BY 1'), 'a partitioned copy follows that TRUNCATE too');
SELECT sub('DROP SUBSCRIPTION sub'), pub('DROP PUBLICATION pub');

SELECT pub('CREATE TABLE author (id int PRIMARY KEY)', 'CREATE TABLE book (id int PRIMARY KEY REFERENCES author)',
           'INSERT INTO author VALUES (1), (2)', 'INSERT INTO book VALUES (1), (2)',
           $$CREATE PUBLICATION pub FOR TABLE book, author WHERE (id = 1) WITH (ddl = 'table')$$);
SELECT subscribe($$ddl = 'table', copy_schema = true$$), catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM pg_constraint WHERE confrelid = 'author'::regclass$$), '0', 'a filter hides a foreign key');
SELECT pub('ALTER PUBLICATION pub SET TABLE book, author'), catch_up();
SELECT is(val('sub', $$SELECT convalidated FROM pg_constraint WHERE confrelid = 'author'::regclass$$), 't', 'which arrives when it is gone');
SELECT sub('DROP SUBSCRIPTION sub'), pub('DROP PUBLICATION pub');

-- A swap of schemas through two subscriptions

SELECT run(node, 'CREATE SCHEMA live CREATE TABLE t (id int PRIMARY KEY)', 'CREATE SCHEMA staging CREATE TABLE t (id int PRIMARY KEY)')
FROM unnest('{pub,sub}'::text[]) node;
SELECT pub(format($$CREATE PUBLICATION %1$s FOR TABLE live.t WHERE (%2$s), staging.t WHERE (%2$s) WITH (ddl = 'table')$$, name, filter)),
       subscribe($$ddl = 'table', streaming = off$$, name, name)
FROM (VALUES ('low', 'id < 10'), ('high', 'id >= 10')) halves (name, filter);
SELECT catch_up(), pub('INSERT INTO live.t VALUES (1), (11)');
SELECT pub('ALTER SCHEMA live RENAME TO old; ALTER SCHEMA staging RENAME TO live', 'INSERT INTO live.t VALUES (2), (12)');
SELECT is(pg_temp.ids('old.t'), '{1,11}', 'each rename is applied once');
SELECT is(pg_temp.ids('live.t'), '{2,12}', 'and each row is in its table');

SELECT * FROM finish();
