-- resync(): one table is emptied and copied again.
SELECT plan(10);
SELECT replicate();

SELECT pub('CREATE TABLE parent (id int PRIMARY KEY, v int)',
           'CREATE TABLE child (id int PRIMARY KEY REFERENCES parent ON DELETE CASCADE)',
           'INSERT INTO parent SELECT n, n FROM generate_series(1, 500) n',
           'INSERT INTO child VALUES (1)',
           'CREATE TABLE tree (id int PRIMARY KEY) PARTITION BY LIST (id)',
           'CREATE TABLE leaf PARTITION OF tree DEFAULT', 'INSERT INTO tree VALUES (1)',
           'CREATE TABLE heir () INHERITS (parent)', 'ALTER TABLE heir REPLICA IDENTITY FULL',
           'INSERT INTO heir VALUES (0, 0)', 'CREATE SEQUENCE halt');
SELECT catch_up();

SELECT sub('UPDATE ONLY parent SET v = -1', 'INSERT INTO parent VALUES (999, 0)', 'BEGIN',
           $$SELECT ddl_sync.resync('sub', 'parent')$$, 'ROLLBACK');
SELECT is(val('sub', 'SELECT count(*) FROM ONLY parent WHERE v <= 0'), '501',
          'a rolled-back resync changes nothing');
SELECT sub($$SELECT ddl_sync.resync('sub', 'parent')$$);
SELECT converges('a table is copied again, and those that reference or inherit it keep their rows');
SELECT sub('DELETE FROM tree', $$SELECT ddl_sync.resync('sub', 'tree')$$);
SELECT converges('a partitioned table stands for its partitions');

-- The state of a table whose copy has just ended, until the apply worker gets to that position.
SELECT sub($$UPDATE pg_subscription_rel SET srsubstate = 's', srsublsn = 'FFFFFFFF/0'
             WHERE srrelid = 'child'::regclass$$);
SELECT val('sub', 'SELECT pid FROM pg_stat_subscription WHERE relid IS NULL AND pid IS NOT NULL
                   ORDER BY received_lsn NULLS LAST LIMIT 1') AS worker \gset
SELECT sub($$SELECT ddl_sync.resync('sub', 'child')$$);
SELECT eventually('sub', format('SELECT count(*) = 0 FROM pg_stat_subscription WHERE pid = %s', :worker),
                  'a worker that was about to call the table ready is stopped');
SELECT converges('and that table is copied again too');

SELECT run_in_background('pub:writer', $$DO $do$ BEGIN FOR i IN 1..1000 LOOP
    UPDATE parent SET v = v + 1 WHERE id % 50 = i % 50;
    INSERT INTO parent VALUES (1000 + i, 0);
    IF i % 10 = 0 THEN EXECUTE format('ALTER TABLE parent ALTER v TYPE int USING v + 1, ADD c%s int', i); END IF;
    COMMIT;
    EXIT WHEN (SELECT is_called FROM halt);
    PERFORM pg_sleep(0.02);
END LOOP; END $do$ $$);
SELECT sub($$SELECT ddl_sync.resync('sub', 'parent')$$,
           $$SELECT ddl_sync.resync('sub', 'parent')$$), catch_up() FROM generate_series(1, 2);
SELECT pub($$SELECT nextval('halt')$$), await('pub:writer');
SELECT converges('it is safe while rows and DDL flow');

SELECT sub('CREATE TABLE own (id int)', 'INSERT INTO own VALUES (1)');
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', 'own')$$, '(?s)own.*HINT',
               'a table of no subscription is refused');
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', 'ddl_sync.pg_publication_sync')$$, '^42809',
               'and so is the queue');
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', NULL)$$, '^(22004|42809)', 'and null');
SELECT eventually('pub', 'SELECT count(*) = 1 FROM pg_replication_slots', 'no slot is left behind');

SELECT * FROM finish();
