-- A replay that has to wait for a lock lets readers pass, and status says who is in its way.
-- set sub: ddl_sync.lock_timeout = 100ms
SELECT plan(6);
SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY)');
SELECT catch_up();

SELECT val('sub:report', 'SELECT pg_backend_pid()') AS report \gset
SELECT run('sub:report', 'BEGIN', 'SELECT count(*) FROM t');
SELECT pub('INSERT INTO t VALUES (1); ALTER TABLE t ADD v int');
SELECT stalls('lock timeout', 'the replay gives up');
SELECT eventually('sub',
                  format($$SELECT state = 'blocked' AND blocked_by = '{%s}' FROM ddl_sync.status$$,
                         :report), 'status shows who blocks it');
SELECT is(val('sub', $$SET lock_timeout = '60s'; SELECT count(*) FROM t$$), '0',
          'a new reader gets through');
SELECT run('sub:report', 'COMMIT');
SELECT converges('the replay is tried again');

SELECT sub('BEGIN', 'LOCK t IN ROW EXCLUSIVE MODE', $$PREPARE TRANSACTION 'forgotten'$$);
SELECT pub('CREATE INDEX ON t (v)');
SELECT eventually('sub', $$SELECT blocked_by_prepared = '{forgotten}' FROM ddl_sync.status$$,
                  'status names a prepared transaction that blocks it');
SELECT sub($$ROLLBACK PREPARED 'forgotten'$$);
SELECT converges('until that ends');

SELECT * FROM finish();
