-- The CONCURRENTLY forms, and what they leave behind when they fail.
SELECT plan(16);
SELECT replicate();

SELECT pub('CREATE TABLE t (id int NOT NULL, v int)', 'INSERT INTO t VALUES (1, 0), (2, 0)',
           'CREATE UNIQUE INDEX CONCURRENTLY t_id ON t (id)',
           'ALTER TABLE t ADD PRIMARY KEY USING INDEX t_id',
           'create index /* concurrently */ concurrently on t (v)',
           'CREATE INDEX CONCURRENTLY IF NOT EXISTS t_v_idx ON t (id)',
           'CREATE INDEX CONCURRENTLY "concurrently" ON t (v)',
           'DROP INDEX CONCURRENTLY IF EXISTS "concurrently"', 'REINDEX INDEX CONCURRENTLY t_v_idx',
           'REINDEX (CONCURRENTLY) TABLE t', 'UPDATE t SET id = -id');
SELECT converges('indexes are created, rebuilt and dropped');

SELECT refuses('pub', 'CREATE UNIQUE INDEX CONCURRENTLY t_once ON t (v)', '^23505',
               'a build fails');
SELECT pub($$COMMENT ON INDEX t_once IS 'broken'$$, 'ALTER INDEX t_once RENAME TO t_broken',
           'DROP INDEX CONCURRENTLY t_broken');
SELECT converges('what is done to its invalid index does not stop the subscriber');

SELECT refuses('pub', 'CREATE UNIQUE INDEX CONCURRENTLY ON t (v)', '^23505', 'another build fails');
SELECT pub('CREATE INDEX ON t (v)');
SELECT converges('the next index has the publisher''s name', ignoring => 't_v_idx1');
SELECT is(vals('sub', $$SELECT d::text FROM ddl_sync.diff('sub') d$$), '{}',
          'diff passes over the invalid one');
SELECT pub($$LOAD 'ddl_sync'$$, 'UPDATE t SET v = id', 'REINDEX INDEX CONCURRENTLY t_v_idx1');
SELECT converges('which arrives when REINDEX mends it');

SELECT pub('CREATE TABLE log (id int PRIMARY KEY) PARTITION BY RANGE (id)',
           'CREATE TABLE log_a PARTITION OF log FOR VALUES FROM (0) TO (9)',
           'CREATE TABLE log_b PARTITION OF log FOR VALUES FROM (9) TO (19)',
           'INSERT INTO log VALUES (1), (11)', 'CREATE INDEX log_down ON ONLY log (id DESC)',
           'CREATE INDEX CONCURRENTLY log_a_down ON log_a (id DESC)',
           'ALTER INDEX log_down ATTACH PARTITION log_a_down');
SELECT converges('a partitioned index is built a partition at a time');
SELECT pub('DROP INDEX log_down', 'ALTER TABLE log DETACH PARTITION log_a CONCURRENTLY',
           'INSERT INTO log_a VALUES (2)');
SELECT converges('a partition is detached, with the constraint that this form may add');

SELECT run('pub:reader', 'BEGIN', 'SELECT count(*) FROM log');
SELECT run_in_background('pub:detacher', 'ALTER TABLE log DETACH PARTITION log_b CONCURRENTLY');
SELECT wait_for('pub',
                $$SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'virtualxid'$$);
SELECT wait_for('pub',
                $$SELECT count(*) = 0 FROM pg_stat_activity WHERE wait_event = 'virtualxid'$$);
SELECT run('pub:reader', 'COMMIT');
SELECT pub('INSERT INTO log_b VALUES (12)', 'ALTER TABLE log DETACH PARTITION log_b FINALIZE',
           'INSERT INTO log_b VALUES (13)');
SELECT converges('an interrupted detach is finalized');

SELECT pub($$ALTER PUBLICATION pub SET (ddl = 'none')$$);
SELECT run('pub:reader', 'BEGIN', 'INSERT INTO log_b VALUES (14)');
SELECT run_in_background('pub:builder', 'CREATE INDEX CONCURRENTLY early ON log_b (id DESC)');
SELECT wait_for('pub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'virtualxid'$$);
SELECT pub($$ALTER PUBLICATION pub SET (ddl = 'all')$$), run('pub:reader', 'COMMIT'), await('pub:builder'), accept_gap();
SELECT converges('a build that began before the option was set is sent as it ends');

-- Rows that come under the root's name must find the partition there.
SELECT pub('ALTER PUBLICATION pub SET (publish_via_partition_root)', 'CREATE TABLE log_c PARTITION OF log FOR VALUES FROM (20) TO (29)');
SELECT run('pub:writer', 'BEGIN', 'INSERT INTO log VALUES (20)');
SELECT run_in_background('pub:builder', 'ALTER TABLE log DETACH PARTITION log_c CONCURRENTLY');
SELECT wait_for('pub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'virtualxid'$$);
SELECT run('pub:writer', 'COMMIT'), await('pub:builder');
SELECT converges('a partition is detached after its writers, if it is published through its root');

-- The subscriber holds the locks of a prepared transaction until the commit arrives.
SELECT catch_up(), sub('DROP SUBSCRIPTION sub');
SELECT subscribe($$ddl = 'all', two_phase, copy_data = false$$), pub('CREATE INDEX doomed ON t (v)'), catch_up();
SELECT wait_for('pub', 'SELECT bool_and(two_phase) FROM pg_replication_slots');
SELECT run('pub:writer', $$LOAD 'ddl_sync'$$, 'BEGIN', 'INSERT INTO t VALUES (7, 7)', $$PREPARE TRANSACTION 'open'$$);
SELECT run_in_background('pub:builder', 'DROP INDEX CONCURRENTLY doomed');
SELECT eventually('pub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event IN ('virtualxid', 'transactionid')$$,
                  'under two_phase, a statement waits for a prepared transaction');
SELECT is(error_of('pub', $$SET LOCAL lock_timeout = '5s'; INSERT INTO t VALUES (8, 8)$$), NULL, 'while writers go on');
SELECT eventually('sub', $$SELECT count(*) = 1 FROM t WHERE id = 8$$, 'and their rows arrive');
SELECT pub($$COMMIT PREPARED 'open'$$), await('pub:builder');
SELECT converges('it follows the commit');

SELECT * FROM finish();
