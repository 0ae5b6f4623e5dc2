-- A concurrent index build and a validation run beside the stream.
SELECT plan(31);
SELECT replicate();

-- While a session on the subscriber has the advisory lock, a scan that calls this stays at row 1.
SELECT pub($$CREATE FUNCTION gated(i int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
             'BEGIN IF i = 1 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN i; END'$$,
           'CREATE TABLE t (id int PRIMARY KEY, v int)', 'INSERT INTO t SELECT g, g FROM generate_series(1, 40000) g',
           'CREATE TABLE other (id int PRIMARY KEY)'), catch_up();
SELECT sub('CREATE EXTENSION amcheck');

CREATE FUNCTION pg_temp.settles(description text) RETURNS text LANGUAGE sql AS $$
    SELECT wait_for('sub', $q$SELECT ddl_sync.wait('sub', '1 s')$q$);
    SELECT sub($q$SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid = 't'::regclass$q$);
    SELECT converges(description, ignoring => 'amcheck|bt_index|verify_heapam|gin_index')
$$;
CREATE FUNCTION pg_temp.fails(pattern text, description text) RETURNS text LANGUAGE sql
    RETURN eventually('sub', format($$SELECT state = 'failed' AND error ~ %L AND NOT EXISTS (SELECT FROM pg_index WHERE NOT indisvalid)
                                      FROM ddl_sync.status$$, pattern), description);

-- Beside the stream

SELECT run('sub:reader', 'BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT count(*) FROM other');
SELECT start_gated('CREATE UNIQUE INDEX CONCURRENTLY ON t (gated(v))');
SELECT pub('INSERT INTO t VALUES (0, 0)', 'UPDATE t SET v = -v WHERE id BETWEEN 100 AND 200', 'DELETE FROM t WHERE id = 300',
           'CREATE TABLE unrelated (id int)', 'CREATE VIEW over_t AS TABLE t', 'INSERT INTO other VALUES (1)');
SELECT eventually('sub', 'SELECT count(*) = 1 FROM other', 'rows and other statements pass a build');
SELECT is(val('sub', 'SELECT (state, running) FROM ddl_sync.status'),
          '(streaming,"{""CREATE UNIQUE INDEX CONCURRENTLY ON t (gated(v))""}")', 'status names it');
SELECT is(val('sub', $$SELECT ddl_sync.wait('sub', '0.2 s')$$), 'f', 'wait waits for it');
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.diff('sub') WHERE object ~ 'gated'$$), '0', 'diff does not take it for drift');
SELECT open_gate();
SELECT pg_temp.settles('it ends with the rows that came meanwhile, whatever old snapshot there is');
SELECT run('sub:reader', 'SET LOCAL enable_seqscan = off');
SELECT is(val('sub:reader', 'SELECT id FROM t WHERE gated(v) = 300'), '300', 'and that snapshot still finds its rows');
SELECT run('sub:reader', 'COMMIT');

SELECT pub('ALTER TABLE t ADD CONSTRAINT sane CHECK (gated(id) >= 0) NOT VALID');
SELECT start_gated('ALTER TABLE t VALIDATE CONSTRAINT sane'), pub('INSERT INTO other VALUES (2)', 'DELETE FROM t WHERE id = 301');
SELECT eventually('sub', $$SELECT count(*) = 2 AND NOT bool_or(convalidated) FROM other, pg_constraint WHERE conname = 'sane'$$,
                  'rows pass a validation, and the constraint is not valid before it ends');
SELECT open_gate();
SELECT pg_temp.settles('it then is');
SELECT pub('ALTER TABLE t DROP CONSTRAINT sane', 'DROP INDEX t_gated_idx');

-- Later statements

SELECT start_gated('CREATE INDEX CONCURRENTLY second ON t (gated(id))');
SELECT pub('INSERT INTO t VALUES (-1, -1); ALTER TABLE t CLUSTER ON second; INSERT INTO other VALUES (3)');
SELECT eventually('sub', $$SELECT waiting_for ~ 'earlier statement on public.t' FROM ddl_sync.status$$,
                  'a statement on the table takes its turn');
SELECT open_gate();
SELECT pg_temp.settles('also in a transaction that has written the table');
SELECT pub('CREATE UNIQUE INDEX CONCURRENTLY key ON t (v)', 'CREATE TABLE child (v int REFERENCES t (v))',
           'INSERT INTO child SELECT v FROM t', 'ALTER TABLE child ADD CONSTRAINT late FOREIGN KEY (v) REFERENCES t (v) NOT VALID',
           'ALTER TABLE child VALIDATE CONSTRAINT late', 'ALTER TABLE t RENAME v TO w', 'ALTER TABLE t RENAME w TO v');
SELECT pg_temp.settles('so does a foreign key to the table, and a change of what a key refers to');
SELECT pub('DROP TABLE child', 'DROP INDEX second, key');
SELECT start_gated('CREATE INDEX CONCURRENTLY third ON t (gated(id))');
SELECT pub('DELETE FROM t WHERE id = 5; TRUNCATE t; INSERT INTO t SELECT g, g FROM generate_series(1, 40000) g');
SELECT wait_for('sub', $$SELECT blocked_by <> '{}' FROM ddl_sync.status$$), open_gate();
SELECT pg_temp.settles('and TRUNCATE');
SELECT is(val('sub', 'SELECT apply_error_count FROM pg_stat_subscription_stats'), '0', 'none of which has failed once');
SELECT pub('DROP INDEX third');

SELECT start_gated('CREATE INDEX CONCURRENTLY guarded ON t (gated(id))'), pub('REVOKE ALL ON FUNCTION gated FROM PUBLIC');
SELECT eventually('sub', $$SELECT waiting_for ~ 'earlier statement' FROM ddl_sync.status$$, 'a REVOKE waits too');
SELECT open_gate(), pub('DROP INDEX guarded', 'GRANT ALL ON FUNCTION gated TO PUBLIC');
SELECT pub($$CREATE FUNCTION listed(int) RETURNS bool STABLE RETURN $1 > 1 OR EXISTS (SELECT FROM other)$$,
           'ALTER TABLE t ADD CONSTRAINT looks CHECK (listed(id)) NOT VALID', 'ALTER TABLE t VALIDATE CONSTRAINT looks; DELETE FROM other');
SELECT pg_temp.settles('a check that reads a table is validated against the rows of its moment');
SELECT pub('ALTER TABLE t DROP CONSTRAINT looks');

-- Interruptions

SELECT start_gated('CREATE INDEX CONCURRENTLY fourth ON t (gated(id))');
SELECT sub('CHECKPOINT'), restart('sub', 'immediate');
SELECT pg_temp.settles('a build outlasts a crash');
SELECT pub('DROP INDEX fourth');
SELECT start_gated('CREATE INDEX CONCURRENTLY fifth ON t (gated(id))');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE', $$SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE backend_type = 'ddl_sync job'$$);
SELECT open_gate(), sub('ALTER SUBSCRIPTION sub ENABLE'), pub('DROP TABLE unrelated');
SELECT eventually('sub', $$SELECT indisvalid FROM pg_index WHERE indexrelid = 'fifth'::regclass$$, 'the next message resumes one');
SELECT pub('DROP INDEX fifth');

-- Failures

SELECT sub('INSERT INTO t VALUES (50000, 7)'), pub('CREATE UNIQUE INDEX CONCURRENTLY sixth ON t (v)');
SELECT pg_temp.fails('could not create unique index', 'a build that fails shows, and leaves no invalid index');
SELECT sub('DELETE FROM t WHERE id = 50000');
SELECT pg_temp.settles('it goes on once the cause is removed');
SELECT pub('DROP INDEX sixth'), catch_up(), sub('INSERT INTO t VALUES (50000, 7)'), pub('CREATE UNIQUE INDEX CONCURRENTLY seventh ON t (v)');
SELECT pg_temp.fails('seventh', 'another fails');
SELECT is(val('sub', $$SELECT ddl_sync.replace('sub', 'CREATE INDEX seventh ON t (v)')$$),
          'CREATE UNIQUE INDEX CONCURRENTLY seventh ON t (v)', 'and is replaced');
SELECT eventually('sub', $$SELECT ddl_sync.wait('sub', '1 s') AND to_regclass('seventh') IS NOT NULL$$, 'which lets the subscription go on');
SELECT pub('DROP INDEX seventh', 'ALTER TABLE t ADD CONSTRAINT small CHECK (id < 50000) NOT VALID', 'ALTER TABLE t VALIDATE CONSTRAINT small');
SELECT pg_temp.fails('"small"', 'a validation fails');
SELECT sub($$SELECT ddl_sync.skip('sub')$$), pub('INSERT INTO other VALUES (4)');
SELECT eventually('sub', $$SELECT ddl_sync.wait('sub', '1 s') AND state = 'streaming' FROM ddl_sync.status$$, 'and is skipped');
SELECT pub('CREATE UNIQUE INDEX CONCURRENTLY eighth ON t (v)');
SELECT pg_temp.fails('eighth', 'a third build fails');
SELECT sub($$CALL ddl_sync.repair('sub')$$);
SELECT pg_temp.settles('a repair mends the rows, and then makes up for both');

-- In line

SELECT pub('CREATE TABLE tiny AS SELECT 1 AS id'), catch_up(), run('sub:gate', 'SELECT pg_advisory_lock(1)');
SELECT pub('CREATE INDEX CONCURRENTLY ON tiny (gated(id))');
SELECT eventually('sub', $$SELECT running::text ~ 'ON tiny' AND NOT EXISTS (SELECT FROM ddl_sync.job_store) FROM ddl_sync.status$$,
                  'a small table is done in line, which status shows too');
SELECT open_gate();

-- Rights, chains, and the end of a subscription

SELECT run(node, 'CREATE ROLE app') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('GRANT CREATE ON SCHEMA public TO app', 'ALTER TABLE t OWNER TO app',
           $$CREATE FUNCTION who(i int) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN current_user = ''app''; END'$$,
           'SET ROLE app', 'ALTER TABLE t ADD CONSTRAINT mine CHECK (who(id)) NOT VALID', 'ALTER TABLE t VALIDATE CONSTRAINT mine', 'RESET ROLE');
SELECT pg_temp.settles('a job runs as its author');
SELECT pub('ALTER TABLE t DROP CONSTRAINT mine', 'ALTER TABLE t OWNER TO CURRENT_USER'), catch_up();
SELECT sub($$CREATE PUBLICATION relay FOR TABLE t WITH (ddl = 'table, index')$$, $$SELECT pg_create_logical_replication_slot('relay', 'pgoutput')::text$$);
SELECT pub('ALTER TABLE t ADD CONSTRAINT passed CHECK (id > 0) NOT VALID', 'ALTER TABLE t VALIDATE CONSTRAINT passed');
SELECT start_gated('CREATE INDEX CONCURRENTLY ninth ON t (gated(id))');
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.pg_publication_sync WHERE message_data ~ 'CONCURRENTLY ninth|VALIDATE'$$), '1',
          'a node in a chain passes a statement on as its job ends');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE', 'DROP SUBSCRIPTION sub'), open_gate();
SELECT eventually('sub', $$SELECT indisvalid FROM pg_index WHERE indexrelid = 'ninth'::regclass$$, 'a job outlives its subscription');
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.pg_publication_sync WHERE message_data ~ 'ninth|VALIDATE'$$), '2', 'and is passed on all the same');

SELECT * FROM finish();
