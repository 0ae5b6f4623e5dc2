-- resync() while the apply worker changes which tables the subscription has.  No table has a key,
-- so nothing but the comparison would notice rows that arrive twice.
-- set sub: ddl_sync.lock_timeout = 1min
SELECT plan(12);

SELECT pub('CREATE TABLE tree (k int) PARTITION BY LIST (k)', 'CREATE TABLE leaf PARTITION OF tree DEFAULT',
           'CREATE TABLE plain (k int)', $$CREATE PUBLICATION pub WITH (ddl = 'table')$$);
SELECT subscribe($$ddl = 'table'$$);
SELECT pub('INSERT INTO tree VALUES (1), (2)', 'INSERT INTO plain VALUES (1)',
           'ALTER PUBLICATION pub ADD TABLE tree, plain');
SELECT catch_up();

CREATE FUNCTION pg_temp.via_root(setting bool) RETURNS void LANGUAGE sql
    AS $$ SELECT pub(format('ALTER PUBLICATION pub SET (publish_via_partition_root = %s)', setting::text)) $$;
CREATE FUNCTION pg_temp.await_listed(name text, listed bool) RETURNS void LANGUAGE sql AS $$
    SELECT wait_for('sub', format('SELECT count(*) = %s FROM pg_subscription_rel WHERE srrelid = %s',
                                  listed::int, val('sub', format('SELECT %L::regclass::oid', name))))
$$;
CREATE FUNCTION pg_temp.begin_resync(name text) RETURNS void LANGUAGE sql
    AS $$ SELECT run('sub:dba', 'BEGIN', format('SELECT ddl_sync.resync(''sub'', %L)', name)) $$;

SELECT pg_temp.begin_resync('leaf'), pg_temp.via_root(true), pg_temp.await_listed('leaf', false);
SELECT refuses('sub:dba', 'COMMIT', '(?s)^40001.*"public.leaf".*HINT',
               'a partition is not copied once its root has taken its place');
SELECT pub('INSERT INTO tree VALUES (3)');
SELECT converges('and it keeps its rows');

SELECT pg_temp.begin_resync('tree'), pg_temp.via_root(false), pg_temp.await_listed('tree', false);
SELECT refuses('sub:dba', 'COMMIT', '^40001.*"public.tree"', 'nor is a root once its partitions have');
SELECT pub('INSERT INTO tree VALUES (4)');
SELECT converges('and they keep theirs');

SELECT pg_temp.begin_resync('plain'), pub('ALTER PUBLICATION pub DROP TABLE plain'),
       pg_temp.await_listed('plain', false);
SELECT refuses('sub:dba', 'COMMIT', '^40001.*"public.plain"', 'a table that has left does not come back');

-- The subscriber is behind: it has the root, and the publisher lists the partition already.
SELECT pg_temp.via_root(true), catch_up(), sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT wait_for('sub', 'SELECT count(pid) = 0 FROM pg_stat_subscription');
SELECT pub('INSERT INTO tree VALUES (5)'), pg_temp.via_root(false);
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', 'leaf')$$, 'name the root',
               'a partition is not added beside its root');
SELECT sub($$SELECT ddl_sync.resync('sub', 'tree')$$, 'ALTER SUBSCRIPTION sub ENABLE');
SELECT converges('the root is copied again instead');

-- A table that is about to join, and does so while resync() waits for a reader.
SELECT pub('CREATE TABLE late (k int)'), sub('CREATE TABLE late (k int)', 'ALTER SUBSCRIPTION sub DISABLE');
SELECT wait_for('sub', 'SELECT count(pid) = 0 FROM pg_stat_subscription');
SELECT pub('ALTER PUBLICATION pub ADD TABLE late; INSERT INTO late VALUES (1)');
SELECT run('sub:reader', 'BEGIN', 'LOCK late'), run('sub:dba', 'BEGIN');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT wait_for('sub', $$SELECT count(*) = 1 FROM pg_locks WHERE relation = 'late'::regclass AND NOT granted$$);
SELECT run_in_background('sub:dba', $$SELECT ddl_sync.resync('sub', 'late')$$);
SELECT wait_for('sub', $$SELECT count(*) = 2 FROM pg_locks WHERE relation = 'late'::regclass AND NOT granted$$);
SELECT run('sub:reader', 'COMMIT'), await('sub:dba'), pg_temp.await_listed('late', true);
SELECT refuses('sub:dba', 'COMMIT', '^40001.*"public.late" has joined', 'a table that joins meanwhile is not emptied');
SELECT converges('and has its row once');

SELECT pg_temp.begin_resync('tree'), run('sub:dba', $$SELECT ddl_sync.resync('sub', 'leaf')$$, 'COMMIT');
SELECT converges('one transaction may ask twice');

-- The worker has added a table, so it holds a lock on pg_subscription_rel as it waits for the caller.
SELECT pg_temp.begin_resync('late');
SELECT pub('CREATE TABLE fresh PARTITION OF tree FOR VALUES IN (9); INSERT INTO late VALUES (2)');
SELECT wait_for('sub', $$SELECT count(*) = 1 FROM pg_locks WHERE relation = 'late'::regclass AND NOT granted$$);
SELECT run('sub:dba', $$SET LOCAL deadlock_timeout = '1ms'$$);
SELECT is(error_of('sub:dba', 'COMMIT'), NULL, 'a worker that waits for the table does not deadlock the commit');
SELECT converges('and its transaction is applied afterwards');

SELECT * FROM finish();
