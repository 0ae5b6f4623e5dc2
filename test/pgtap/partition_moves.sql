-- Rows that pass between a partition's name and its root's, while a copy is due or old rows remain.
SELECT plan(14);

CREATE FUNCTION pg_temp.tree(name text) RETURNS void LANGUAGE sql AS $$
    SELECT pub(format('CREATE TABLE %s (k int) PARTITION BY RANGE (k)', name),
               format('CREATE TABLE %1$s_1 PARTITION OF %1$s FOR VALUES FROM (0) TO (50)', name),
               format('CREATE TABLE %1$s_2 PARTITION OF %1$s FOR VALUES FROM (50) TO (100)', name),
               format('INSERT INTO %s SELECT generate_series(1, 99)', name));
$$;

SELECT pub('CREATE SCHEMA staging', $$CREATE PUBLICATION pub WITH (ddl = 'table')$$);
SELECT sub('CREATE SCHEMA staging');
SELECT subscribe($$ddl = 'table'$$);

SELECT pg_temp.tree('up');
SELECT pub('ALTER PUBLICATION pub ADD TABLE up; ALTER PUBLICATION pub SET (publish_via_partition_root = true)');
SELECT converges('a root takes over from partitions that were never copied');
SELECT pg_temp.tree('down');
SELECT pub('ALTER PUBLICATION pub ADD TABLE down; ALTER PUBLICATION pub SET (publish_via_partition_root = false)');
SELECT converges('and partitions from a root');
SELECT pub('ALTER PUBLICATION pub SET (publish_via_partition_root = true)');

SELECT pub('CREATE TABLE up_3 (k int)', 'INSERT INTO up_3 VALUES (100)',
           'ALTER PUBLICATION pub ADD TABLE up_3; ALTER TABLE up ATTACH PARTITION up_3 DEFAULT');
SELECT converges('a table is attached before it has been copied');
SELECT pg_temp.tree('split');
SELECT pub('ALTER PUBLICATION pub ADD TABLE split, split_1; ALTER TABLE split DETACH PARTITION split_1');
SELECT converges('one is detached before its root has been');
SELECT pub('CREATE TABLE late_3 (k int)', 'INSERT INTO late_3 VALUES (100)', 'ALTER PUBLICATION pub ADD TABLE late_3');
SELECT catch_up();
SELECT pg_temp.tree('late');
SELECT pub('ALTER PUBLICATION pub ADD TABLE late; ALTER TABLE late ATTACH PARTITION late_3 DEFAULT');
SELECT converges('one that has its rows is attached to a root that is yet to be copied');

-- The state of a table whose copy has ended, until the apply worker gets to that position.
SELECT pub('CREATE TABLE near_3 (k int)', 'INSERT INTO near_3 VALUES (100)', 'ALTER PUBLICATION pub ADD TABLE near_3');
SELECT catch_up(), pg_temp.tree('near');
SELECT sub($$UPDATE pg_subscription_rel SET srsubstate = 's', srsublsn = 'FFFFFFFF/0' WHERE srrelid = 'near_3'::regclass$$);
SELECT pub('ALTER PUBLICATION pub ADD TABLE near; ALTER TABLE near ATTACH PARTITION near_3 DEFAULT');
SELECT converges('and so is one whose copy has yet to catch up');

-- Only the first partition's message lists the others, whose rows must not pass for the subscriber's own.
SELECT pg_temp.tree('half'), pub('ALTER PUBLICATION pub SET (publish_via_partition_root = false)', 'ALTER PUBLICATION pub ADD TABLE half'), catch_up();
SELECT sub($$UPDATE pg_subscription_rel SET srsubstate = 's', srsublsn = 'FFFFFFFF/0' WHERE srrelid = 'half_2'::regclass$$);
SELECT pub('ALTER PUBLICATION pub SET (publish_via_partition_root = true)');
SELECT converges('a root takes over while its second partition has yet to catch up');

SELECT pub('ALTER TABLE up DETACH PARTITION up_1', 'ALTER TABLE up ATTACH PARTITION up_1 FOR VALUES FROM (-9) TO (50)');
SELECT stalls('(?s)"public.up_1" joins the subscription, but has rows.*resync',
              'a partition with no key that is attached again does not double its rows');
SELECT sub($$SELECT ddl_sync.resync('sub', 'up_1')$$);
SELECT converges('resync of the partition is a remedy');
SELECT pub('ALTER TABLE up DETACH PARTITION up_1', 'ALTER TABLE up ATTACH PARTITION up_1 FOR VALUES FROM (0) TO (50)');
SELECT wait_for('sub', $$SELECT state = 'failed' FROM ddl_sync.status$$);
SELECT sub($$SELECT ddl_sync.resync('sub', 'up')$$);
SELECT stalls('"public.up_1" must be copied again, which would lose rows', 'a new copy of the root does not take its old rows');
SELECT sub($$SELECT ddl_sync.resync('sub', 'up_1')$$);
SELECT converges('until the partition is named too');
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', 'up_1')$$, 'name the root',
               'at other times the root has to be named');

SELECT pub('CREATE UNLOGGED TABLE down_3 PARTITION OF down DEFAULT', 'INSERT INTO down VALUES (100)',
           'ALTER TABLE down_3 SET LOGGED');
SELECT converges('a partition joins its root by becoming logged');

SELECT pub('CREATE TABLE lax (k int)', 'ALTER TABLE lax ADD CHECK (k > 0) NOT VALID', 'INSERT INTO lax VALUES (1)',
           'ALTER PUBLICATION pub ADD TABLE lax', 'ALTER PUBLICATION pub DROP TABLE lax',
           'ALTER PUBLICATION pub ADD TABLE lax');
SELECT stalls('"public.lax" joins the subscription, but has rows',
              'rows that come in the stream do not double those of a table that joins again');

SELECT * FROM finish();
