-- ddl_sync.repair()
SELECT plan(28);

CREATE FUNCTION pg_temp.repair(tables text DEFAULT 'NULL') RETURNS text LANGUAGE sql
    RETURN psql('sub', format($$CALL ddl_sync.repair('sub', %s)$$, tables));
CREATE FUNCTION pg_temp.differing() RETURNS text[] LANGUAGE sql
    RETURN vals('sub', $$SELECT table_name FROM ddl_sync.verify('sub')$$);

SELECT run(node, 'CREATE ROLE app', 'CREATE ROLE stranger', 'GRANT CREATE ON SCHEMA public TO app') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate();
SELECT pub('CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE, body text)',
           'CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent)',
           'CREATE TABLE keyless (v int, doc json)',
           'CREATE TABLE tree (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)',
           'CREATE TABLE low PARTITION OF tree FOR VALUES FROM (0) TO (10)', 'CREATE TABLE high PARTITION OF tree DEFAULT',
           $$INSERT INTO parent SELECT g, g, repeat('x', g) FROM generate_series(1, 3000) g$$,
           'INSERT INTO child SELECT g, g FROM generate_series(1, 10) g',
           $$INSERT INTO keyless VALUES (1, '{}'), (1, '{}'), (2, NULL)$$, 'INSERT INTO tree VALUES (1, 1), (11, 11)',
           'CREATE MATERIALIZED VIEW drawn AS SELECT random() AS r');
SELECT catch_up();

-- Rows

SELECT sub('ALTER TABLE parent ADD own text', $$UPDATE parent SET own = 'mine' WHERE id = 1$$, 'CREATE INDEX own_index ON parent (own)',
           'SET session_replication_role = replica',
           'UPDATE parent SET code = -id WHERE id <= 2', 'UPDATE parent SET code = 3 - id WHERE id <= 2',
           'DELETE FROM parent WHERE id BETWEEN 5 AND 2500', 'INSERT INTO parent VALUES (9000, 7)', 'DELETE FROM child WHERE id = 6',
           $$DELETE FROM keyless WHERE ctid = '(0,1)'$$, 'INSERT INTO keyless VALUES (2, NULL)', 'DELETE FROM tree',
           'REFRESH MATERIALIZED VIEW drawn', 'RESET session_replication_role');
SELECT val('sub', 'SELECT xmin FROM parent WHERE id = 3') AS untouched \gset
SELECT matches(pg_temp.repair($$'{child}'$$), 'rows of public.child: 0 changed, 1 added, 0 removed', 'it says what it does');
SELECT is(pg_temp.differing(), '{public.drawn,public.high,public.keyless,public.low,public.parent}', 'and keeps to the tables that are named');
SELECT run('sub:reader', 'BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT count(*) FROM parent');
SELECT matches(pg_temp.repair(), 'index public.own_index stays', 'it names the subscriber''s own objects');
SELECT is(val('sub:reader', 'SELECT count(*) FROM parent'), '505', 'a reader is not in its way, and keeps its snapshot');
SELECT run('sub:reader', 'COMMIT');
SELECT is(pg_temp.differing(), '{}', 'swapped unique values, duplicates, partitions and a materialized view are mended');
SELECT is(val('sub', 'SELECT xmin FROM parent WHERE id = 3'), :'untouched', 'a right row is not written');
SELECT is(val('sub', 'SELECT own FROM parent WHERE id = 1'), 'mine', 'a changed row keeps its own columns');
SELECT is(vals('sub', format('SELECT id FROM %s ORDER BY 1', val('sub', $$SELECT substring(statement FROM 'now in (.*)') FROM ddl_sync.history
                                                               WHERE outcome = 'retired' AND target_table = 'public.parent'$$))),
          '{1,2,9000}', 'a row that was changed or removed is in the retired table that history names');
SELECT sub('ALTER TABLE parent DROP own');
SELECT pub('UPDATE parent SET code = -code WHERE id < 5', 'ALTER TABLE child ADD later int');
SELECT converges('the stream goes on');

-- While the application writes

SELECT sub('UPDATE parent SET body = NULL WHERE id % 100 = 0', 'DELETE FROM child');
SELECT run('sub:locker', 'BEGIN', 'LOCK child IN SHARE MODE');
SELECT run_in_background('sub:repair', $$CALL ddl_sync.repair('sub')$$);
SELECT wait_for('sub', $$SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND relation = 'child'::regclass$$);
SELECT refuses('sub', $$CALL ddl_sync.repair('sub')$$, '^55006', 'only one runs at a time');
SELECT pub('INSERT INTO keyless VALUES (3)', 'UPDATE parent SET code = code + 5000 WHERE id = 100',
           'ALTER TABLE parent ALTER code TYPE bigint USING code * 2');
SELECT run('sub:locker', 'COMMIT'), await('sub:repair');
SELECT converges('writes and a rewrite during a repair arrive once');

SELECT sub('DELETE FROM child', 'DELETE FROM tree');
SELECT run('sub:locker', 'BEGIN', 'LOCK low IN SHARE MODE');
SELECT run_in_background('sub:repair', $$CALL ddl_sync.repair('sub')$$);
SELECT wait_for('sub', $$SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND relation = 'low'::regclass$$);
SELECT sub('SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted');
SELECT matches(dblink_error_message('sub:repair'), '(?s)canceling statement.*another call goes on', 'it can be cancelled')
FROM (SELECT count(*) FROM dblink_get_result('sub:repair', false) AS t (v text)) ended;
SELECT run('sub:locker', 'COMMIT'), catch_up();
SELECT is(pg_temp.differing(), '{public.low}', 'the subscription then runs again, and what was mended stays so');
SELECT pg_temp.repair() \gset
SELECT converges('the next call does the rest');

-- A stopped subscription, and a lost slot

SELECT sub('INSERT INTO tree VALUES (2, 0)'), pub('INSERT INTO tree VALUES (2, 2)');
SELECT matches(pg_temp.repair(), 'will skip ahead', 'a subscription that a row has stopped skips ahead');
SELECT converges('and is equal');

SELECT sub('ALTER SUBSCRIPTION sub DISABLE'), wait_for('pub', 'SELECT NOT bool_or(active) FROM pg_replication_slots');
SELECT pub($$SELECT pg_drop_replication_slot('sub')$$, $$CREATE TYPE mood AS ENUM ('calm')$$,
           'CREATE VIEW z AS SELECT id FROM tree', 'CREATE VIEW a AS TABLE z',
           $$ALTER TABLE child ADD token uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(), ADD m mood DEFAULT 'calm'$$,
           'ALTER TABLE tree ALTER v TYPE numeric(5, 1) USING v / 4.0', 'GRANT SELECT ON tree TO stranger',
           'SET ROLE app', 'CREATE TABLE fresh (id serial PRIMARY KEY)', 'INSERT INTO fresh DEFAULT VALUES', 'RESET ROLE',
           'ALTER TABLE fresh ADD FOREIGN KEY (id) REFERENCES parent');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT eventually('sub', $$SELECT hint ~ 'repair' FROM ddl_sync.status$$, 'the hint for a lost slot names repair');
SELECT doesnt_match(pg_temp.repair(), 'WARNING|ERROR', 'which makes a new one, and mends all of a missed migration');
SELECT pub('INSERT INTO fresh DEFAULT VALUES', 'ALTER TABLE fresh ADD v int');
SELECT converges('and the stream goes on, with the new table');
SELECT eventually('pub', $$SELECT array_agg(slot_name) = '{sub}' FROM pg_replication_slots$$, 'no other slot is left');

SELECT pub('ALTER TABLE fresh ADD old int NOT NULL DEFAULT 1', 'ALTER TABLE fresh ALTER old DROP DEFAULT', 'CREATE TABLE gone AS SELECT 1 AS id');
SELECT catch_up();
SELECT pub($$ALTER PUBLICATION pub SET (ddl = 'none')$$, 'ALTER TABLE fresh DROP old', 'DROP TABLE gone', 'INSERT INTO fresh DEFAULT VALUES',
           $$ALTER PUBLICATION pub SET (ddl = 'all')$$);
SELECT pg_temp.repair() \gset
SELECT is(val('sub', 'SELECT (count(*), count(old), (TABLE gone)) FROM fresh'), '(3,2,1)', 'it drops no table or column');

SELECT pub('CREATE MATERIALIZED VIEW emptied AS SELECT 1 AS id'), catch_up();
SELECT pub($$ALTER PUBLICATION pub SET (ddl = 'none')$$, 'REFRESH MATERIALIZED VIEW emptied WITH NO DATA',
           $$ALTER PUBLICATION pub SET (ddl = 'all')$$);
SELECT pg_temp.repair() \gset
SELECT refuses('sub', 'TABLE emptied', 'has not been populated', 'a materialized view that has no data gets none');

-- What it cannot mend

SELECT sub('DELETE FROM fresh WHERE id = 1', 'ALTER TABLE fresh ADD CONSTRAINT own_check CHECK (id > 1)');
SELECT matches(pg_temp.repair(), '(?s)WARNING.*"public.fresh".*own_check.*ERROR:  could not mend the rows of public.fresh',
               'is named, and fails the call');
SELECT sub('ALTER TABLE fresh DROP CONSTRAINT own_check');

-- Rights

SELECT pub($$ALTER PUBLICATION pub SET (ddl = 'none')$$, 'SET ROLE app',
           $$CREATE FUNCTION mine(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
             AS 'BEGIN ASSERT current_user = ''app''; RETURN true; END'$$,
           'ALTER TABLE fresh ADD CONSTRAINT checked CHECK (mine(id))', 'RESET ROLE', $$ALTER PUBLICATION pub SET (ddl = 'all')$$);
SELECT doesnt_match(pg_temp.repair(), 'WARNING|ERROR', 'an owner''s code runs as that owner, in a fix and for a row');
SELECT is(val('sub', $$SELECT count(*) FROM fresh, pg_constraint WHERE conname = 'checked'$$), '3', 'and both are done');
SELECT run('sub:stranger', 'SET ROLE stranger');
SELECT refuses('sub:stranger', $$SELECT ddl_sync.verify_values('x')$$, '^55000', 'the publisher''s part gives no rows by itself');
SELECT refuses('sub:stranger', $$CALL ddl_sync.repair('sub')$$, '^42501', 'it is for the subscription''s owner');
SELECT refuses('sub', $$SELECT 1; CALL ddl_sync.repair('sub')$$, '^25001', 'and cannot run in a transaction block');

SELECT * FROM finish();
