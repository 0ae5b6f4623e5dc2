-- Statements that meet a table's copy, and the waits that copies cause on the subscriber.
-- set pub: lock_timeout = 1min
SELECT plan(11);

CREATE FUNCTION allow_copies(workers int) RETURNS void LANGUAGE sql AS $$
    SELECT sub('ALTER SYSTEM SET max_sync_workers_per_subscription = ' || workers, 'SELECT pg_reload_conf()');
    SELECT wait_for('sub', $q$SELECT current_setting('max_sync_workers_per_subscription')::int = $q$ || workers);

    -- A worker that was forked just before the reload has discarded the signal.
    SELECT wait_for('sub', 'SELECT count(pid) > 0 FROM pg_stat_subscription'), sub('SELECT pg_reload_conf()');
$$;

-- A table joins while CREATE SUBSCRIPTION waits for its slot.
SELECT run(node, $$
    CREATE TABLE orders (id int PRIMARY KEY);
    CREATE TABLE line (id int PRIMARY KEY, order_id int REFERENCES orders);
    CREATE TABLE late (id int PRIMARY KEY);
    CREATE TABLE root (id int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF root FOR VALUES FROM (0) TO (10)$$) FROM unnest('{pub, sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR TABLE orders, line, root WITH (ddl = 'table', publish_via_partition_root)$$);

CREATE FUNCTION subscribe_during(statement text) RETURNS void LANGUAGE sql AS $$
    SELECT run('pub:writer', 'BEGIN', 'INSERT INTO root VALUES (0)');
    SELECT run_in_background('sub:creator', format(
        $q$CREATE SUBSCRIPTION sub CONNECTION %L PUBLICATION pub WITH (ddl = 'table')$q$, conninfo('pub')));
    SELECT wait_for('pub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
    SELECT pub(statement), run('pub:writer', 'COMMIT');
$$;
SELECT subscribe_during('CREATE TABLE unknown (); ALTER PUBLICATION pub ADD TABLE unknown');
SELECT throws_matching($$SELECT await('sub:creator')$$, 'relation "public.unknown" does not exist',
                       'a table that is published while the slot is made must exist');
SELECT await('sub:creator');
SELECT is(val('pub', 'SELECT count(*) FROM pg_replication_slots'), '0', 'no slot is left behind');
SELECT pub('DROP TABLE unknown', 'INSERT INTO late VALUES (1)',
           'INSERT INTO orders VALUES (1)', 'INSERT INTO line VALUES (1, 1)');
SELECT subscribe_during('ALTER PUBLICATION pub ADD TABLE late');
SELECT await('sub:creator');
SELECT converges('if it does, it arrives');

-- Foreign keys.
SELECT allow_copies(0);
SELECT sub($$SELECT ddl_sync.resync('sub', 'orders')$$);
SELECT pub('ALTER TABLE orders ALTER id TYPE bigint', 'ALTER TABLE line ALTER order_id TYPE bigint');
SELECT eventually('sub', $$SELECT atttypid = 'int8'::regtype FROM pg_attribute WHERE attname = 'order_id'$$,
                  'both ends of a key are retyped while the referenced table awaits its copy');
SELECT allow_copies(2), catch_up(), allow_copies(0);
SELECT sub($$SELECT ddl_sync.resync('sub', 'line')$$);
-- This session has not loaded the library.
SELECT run('pub:fresh', 'TRUNCATE orders CASCADE', 'INSERT INTO orders VALUES (2), (3)', 'INSERT INTO line VALUES (2, 2)');
SELECT allow_copies(2);
SELECT converges('TRUNCATE CASCADE arrives while the referencing table awaits its copy');

-- A root that has no key is copied again.
SELECT allow_copies(0);
SELECT pub('CREATE TABLE high (id int)', 'INSERT INTO high VALUES (11)', 'ALTER PUBLICATION pub ADD TABLE high',
           'ALTER TABLE root ATTACH PARTITION high FOR VALUES FROM (10) TO (20); INSERT INTO root VALUES (1)',
           'INSERT INTO root VALUES (2)', 'INSERT INTO late VALUES (2)');
SELECT wait_for('sub', 'SELECT count(*) = 2 FROM late'), allow_copies(2);
SELECT converges('a root that is copied again gets each row once');

-- resync
SELECT run('sub:reader', 'BEGIN', 'SELECT count(*) FROM late');
SELECT refuses('sub', $$SET LOCAL ddl_sync.lock_timeout = '20ms'; SELECT ddl_sync.resync('sub', 'late')$$,
               '^55P03', 'resync gives up behind a reader');
SELECT run('sub:reader', 'COMMIT');
SELECT run('sub:operator', 'BEGIN', $$SELECT ddl_sync.resync('sub', 'late')$$);
SELECT is(error_of('sub', $$SET LOCAL lock_timeout = '10s'; SELECT state FROM ddl_sync.status$$), NULL,
          'status answers while the transaction of a resync is open');
SELECT run('sub:operator', 'COMMIT'), catch_up();

-- A copy is held up by a trigger, and a migration has to wait for it.
SELECT sub($$CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END'$$,
           'CREATE TRIGGER pause BEFORE INSERT ON late FOR EACH ROW EXECUTE FUNCTION pause()',
           'ALTER TABLE late ENABLE ALWAYS TRIGGER pause', 'SELECT pg_advisory_lock(1)',
           $$SELECT ddl_sync.resync('sub', 'late')$$);
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted$$);
SELECT pub('ALTER TABLE orders ADD v int; ALTER TABLE line RENAME TO lines');
SELECT eventually('sub', $$SELECT (state, waiting_for) = ('blocked', 'the copy of public.late to end')
                           FROM ddl_sync.status$$,
                  'a replay that waits for a copy says so');
SELECT is(error_of('sub', 'BEGIN; LOCK orders NOWAIT; COMMIT'), NULL, 'and holds no lock meanwhile');
SELECT sub('SELECT pg_advisory_unlock(1)'), catch_up(), sub('DROP FUNCTION pause CASCADE');
SELECT converges('it goes on once the copy has ended');
SELECT * FROM finish();
