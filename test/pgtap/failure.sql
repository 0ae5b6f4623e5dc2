-- A replay that fails: the error, status, history and skip().
SELECT plan(23);
SELECT replicate();

SELECT pub('CREATE TABLE t (id int PRIMARY KEY)');
SELECT catch_up();
SELECT wait_for('sub', $$SELECT state <> 'starting' FROM ddl_sync.status$$);
SELECT is(val('sub',
          $$SELECT concat_ws('|', state, last_statement, lag IS NOT NULL, error) FROM ddl_sync.status$$),
          'streaming|CREATE TABLE t (id int PRIMARY KEY)|t', 'status shows the last statement');
SELECT refuses('sub', $$SELECT ddl_sync.skip('sub')$$, '^55000',
               'there is nothing to skip while all is well');

SELECT sub('ALTER TABLE t ADD a int, ADD b int');
SELECT pub('INSERT INTO t VALUES (1); ALTER TABLE t ALTER id SET DEFAULT 0; ALTER TABLE t ADD a int; ALTER TABLE t ADD b int; INSERT INTO t (id, a, b) VALUES (2, 2, 2)');
SELECT stalls('(?s)^(?=.*"a".*already exists)(?=.*"sub")(?=.*ALTER TABLE t ADD a int)(?=.*"postgres")(?=.*HINT:.*skip)',
              'the error names the cause, subscription, statement, role and next step');
SELECT is(val('sub',
          $$SELECT concat_ws('|', state, failed_statement, error ~ 'already exists') FROM ddl_sync.status$$),
          'failed|ALTER TABLE t ADD a int|t', 'status shows the failure');
SELECT is(val('sub', 'SELECT count(*) FROM t'), '0', 'nothing of the transaction is applied');

SELECT is(val('sub', $$SELECT ddl_sync.skip('sub')$$), 'ALTER TABLE t ADD a int',
          'skip returns the statement');
SELECT eventually('sub', $$SELECT failed_statement ~ 'ADD b' FROM ddl_sync.status$$,
                  'and passes over that one alone');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE', $$SELECT ddl_sync.skip('sub')$$);
SELECT restart('sub', 'immediate');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT converges('skips last through a crash, and keep the rest of the transaction');
SELECT is(vals('sub',
               $$SELECT outcome FROM ddl_sync.history WHERE statement ~ '^ALTER' ORDER BY lsn$$),
          '{applied,skipped,skipped}', 'history tells what became of each');
SELECT eventually('sub', $$SELECT concat_ws('|', state, failed_statement, error) = 'streaming' FROM ddl_sync.status$$,
                  'status is clear again');

SELECT pub('ALTER TABLE t DROP a', 'ALTER TABLE t ADD a int', 'UPDATE t SET a = 5');
SELECT converges('the same text is applied the next time');

SELECT sub('CREATE TABLE mine (id int PRIMARY KEY)');
SELECT pub('CREATE TABLE mine (id int PRIMARY KEY); INSERT INTO mine VALUES (1)');
SELECT stalls('"mine" already exists', 'a table that is there already stops the subscription');
SELECT sub($$SELECT ddl_sync.skip('sub')$$);
SELECT converges('once its creation is skipped, it replicates');

SELECT sub('CREATE INDEX t_a_idx ON t (b)');
SELECT pub('CREATE INDEX ON t (a)');
SELECT stalls('t_a_idx', 'a name that the server picked is never replaced by another');
SELECT sub('DROP INDEX t_a_idx');
SELECT converges('removing the cause is enough');

SELECT sub('CREATE INDEX taken ON t (b DESC)', 'INSERT INTO t (id) VALUES (3)');
SELECT pub('CREATE INDEX taken ON t (b); INSERT INTO t (id) VALUES (3)');
SELECT stalls('"taken" already exists', 'a statement fails ahead of a row that would');
SELECT sub('DROP INDEX taken');
SELECT stalls('t_pkey', 'once it is mended, the row fails');
SELECT eventually('sub', $$SELECT failed_statement IS NULL AND error ~ 't_pkey' FROM ddl_sync.status$$,
                  'and status blames the row, not the statement');
SELECT refuses('sub', $$SELECT ddl_sync.skip('sub')$$, '^55000', 'nor can it be skipped');
SELECT sub('DELETE FROM t WHERE id = 3');
SELECT converges('so it is applied with its transaction');

SELECT sub('CREATE TABLE alike (id text)');
SELECT pub('CREATE TABLE IF NOT EXISTS alike (id int, v int)');
SELECT stalls('alike', 'IF NOT EXISTS does not pass over a different table in silence');
SELECT sub('DROP TABLE alike', $$ALTER SUBSCRIPTION sub SET (ddl = 'table')$$);
SELECT pub($$CREATE TYPE size AS ENUM ('s')$$, 'ALTER TABLE t ADD s size');
SELECT stalls('"(public\.)?size"',
              'what the subscription does not take is named when it is missed');
SELECT sub($$CREATE TYPE size AS ENUM ('s')$$);
SELECT converges('and can be provided by hand');

SELECT * FROM finish();
