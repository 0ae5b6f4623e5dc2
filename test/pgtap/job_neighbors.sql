-- Jobs beside the subscriber's own writers, the next node of a chain, and prepared transactions.
-- nodes: pub sub third
SELECT plan(15);
SELECT replicate();
SELECT sub($$CREATE PUBLICATION relay FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all'$$, 'relay', 'sub', 'sub', 'third');
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int)', 'INSERT INTO t SELECT g, g FROM generate_series(1, 40000) g',
           'CREATE TABLE tiny (id int PRIMARY KEY, v int)', 'CREATE TABLE other (id int PRIMARY KEY)'), catch_up(), catch_up('sub', 'third');

CREATE FUNCTION pg_temp.settle(node text) RETURNS void LANGUAGE sql RETURN wait_for(node, $$SELECT ddl_sync.wait('sub', '1 s')$$);
CREATE FUNCTION pg_temp.await_failure(pattern text) RETURNS void LANGUAGE sql
    RETURN wait_for('sub', format($$SELECT state = 'failed' AND error ~ %L FROM ddl_sync.status$$, pattern));
CREATE FUNCTION pg_temp.reaches_third(description text) RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.settle('sub'), pg_temp.settle('third');
    SELECT converges(description, 'sub', 'third')
$$;

-- A writer of the subscriber's own

SELECT run('sub:writer', 'BEGIN', 'UPDATE t SET v = -v WHERE id = 2', 'DELETE FROM tiny');
SELECT pub('CREATE INDEX CONCURRENTLY first ON t (v)', 'CREATE INDEX CONCURRENTLY ON tiny (v)', 'INSERT INTO t VALUES (0, 0)');
SELECT eventually('sub', 'SELECT count(*) = 1 FROM t WHERE id = 0', 'rows pass a build whose table has an open writer, large or small');
SELECT is(error_of('sub', $$SET LOCAL lock_timeout = '1s'; UPDATE t SET v = v WHERE id = 3$$), NULL, 'and so do other writers');
SELECT is(val('sub', 'SELECT cardinality(running) FROM ddl_sync.status'), '2', 'status has both builds');
SELECT run('sub:writer', 'UPDATE t SET v = -v WHERE id = 2', 'COMMIT'), pg_temp.settle('sub');
SELECT converges('they end after the writer');
SELECT is(val('sub', 'SELECT apply_error_count FROM pg_stat_subscription_stats'), '0', 'with no replay having timed out');
SELECT run('sub:writer', 'BEGIN', 'DELETE FROM tiny');
SELECT pub('CREATE INDEX CONCURRENTLY second ON tiny (v)', $$COMMENT ON INDEX second IS 'late'$$);
SELECT wait_for('sub', $$SELECT state = 'blocked' FROM ddl_sync.status$$);
SELECT is(error_of('sub', $$SET LOCAL lock_timeout = '1s'; DELETE FROM tiny$$), NULL, 'no writer queues behind a statement that waits for such a build');
SELECT run('sub:writer', 'COMMIT'), pg_temp.settle('sub');
SELECT converges('which takes its turn, though it names only the index');

-- A chain

SELECT pub('ALTER TABLE t ADD CONSTRAINT sane CHECK (id >= 0) NOT VALID', 'ALTER TABLE t VALIDATE CONSTRAINT sane',
           'CREATE INDEX CONCURRENTLY ON t (v, id)');
SELECT pg_temp.reaches_third('the next node gets the statements of jobs');
SELECT is(vals('third', $$SELECT message_id FROM ddl_sync.history_store WHERE statement ~ 'CONCURRENTLY|VALIDATE' ORDER BY 1$$),
          vals('pub', $$SELECT id FROM ddl_sync.pg_publication_sync WHERE message_data ~ 'CONCURRENTLY|VALIDATE' ORDER BY 1$$),
          'as they were written, and each once');
SELECT is(val('sub', $$SELECT bool_and(message_extra::jsonb ->> 'relayed' = 'true') FROM ddl_sync.pg_publication_sync
                       WHERE message_data ~ 'CONCURRENTLY|VALIDATE'$$), 't', 'and as relayed');
SELECT sub('INSERT INTO t VALUES (50000, 7)'), pub('CREATE UNIQUE INDEX CONCURRENTLY third ON t (v)'), pg_temp.await_failure('third');
SELECT sub($$SELECT ddl_sync.replace('sub', 'CREATE INDEX third ON t (v)')$$);
SELECT pg_temp.reaches_third('it gets what has replaced a job');
SELECT pub('CREATE UNIQUE INDEX CONCURRENTLY fourth ON t (v)'), pg_temp.await_failure('fourth'), sub($$SELECT ddl_sync.skip('sub')$$);
SELECT pub('ALTER TABLE t ADD CONSTRAINT small CHECK (id < 50000) NOT VALID', 'ALTER TABLE t VALIDATE CONSTRAINT small');
SELECT pg_temp.await_failure('"small"'), sub($$SELECT ddl_sync.skip('sub')$$);
SELECT pg_temp.reaches_third('and nothing of one that was skipped');
SELECT run('third', 'DROP SUBSCRIPTION sub'), sub('DROP PUBLICATION relay');

-- Prepared transactions

SELECT sub('DROP SUBSCRIPTION sub'), subscribe($$ddl = 'all', two_phase, copy_data = false$$);
SELECT wait_for('pub', 'SELECT bool_and(two_phase) FROM pg_replication_slots'), sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT pub('CREATE INDEX CONCURRENTLY fifth ON t (v)', 'BEGIN', 'INSERT INTO t VALUES (40001, -1)', $$PREPARE TRANSACTION 'open'$$,
           $$COMMENT ON TABLE t IS 'written'$$, $$COMMIT PREPARED 'open'$$), sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT eventually('sub', 'SELECT count(*) = 1 FROM t WHERE id = 40001', 'under two_phase, no build waits for a commit that is behind it');
SELECT sub('DROP SUBSCRIPTION sub'), subscribe($$ddl = 'all', copy_data = false$$), run('sub:writer', 'BEGIN', 'DELETE FROM tiny');
SELECT pub('CREATE INDEX CONCURRENTLY sixth ON tiny (v)'), wait_for('sub', 'SELECT count(*) = 1 FROM ddl_sync.job_store');
SELECT refuses('sub', format($$CREATE SUBSCRIPTION late CONNECTION %L PUBLICATION pub WITH (two_phase, copy_data = false)$$, conninfo('pub')),
               '^55006: cannot enable two_phase', 'nor can the option come while there is a job');
SELECT is(val('pub', 'SELECT count(*) FROM pg_replication_slots'), '1', 'which leaves no slot');
SELECT * FROM finish();
