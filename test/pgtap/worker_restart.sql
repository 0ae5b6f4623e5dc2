-- An apply worker that ddl_sync restarts begins past the rows that it has left to a copy.
-- Otherwise it could let that copy end before them.
SELECT plan(6);
SELECT replicate();
SELECT pub('CREATE TABLE copied (id int PRIMARY KEY)', 'CREATE TABLE other (id int PRIMARY KEY)');
SELECT catch_up();

-- The copy of this table fails until the constraint is dropped.
SELECT pub('INSERT INTO copied VALUES (1)'), catch_up();
SELECT sub('ALTER TABLE copied ADD CONSTRAINT own CHECK (id > 1) NOT VALID', 'DELETE FROM copied',
           'ALTER TABLE copied VALIDATE CONSTRAINT own', $$SELECT ddl_sync.resync('sub', 'copied')$$);

-- Returns a position within a transaction that the worker has passed over, and that the slot has confirmed.
CREATE FUNCTION pg_temp.passed_over(id int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    lsn text := val('pub', format('INSERT INTO copied VALUES (%s) RETURNING pg_current_wal_insert_lsn()', id));
BEGIN
    PERFORM wait_for('pub', format($q$SELECT confirmed_flush_lsn > %L FROM pg_replication_slots
                                      WHERE slot_name = 'sub'$q$, lsn));
    RETURN lsn;
END $$;
CREATE FUNCTION pg_temp.starts_past(lsn text, description text) RETURNS text LANGUAGE sql AS $$
    SELECT is(val('sub', format($q$SELECT pg_replication_origin_progress('pg_' || oid, false) > %L
                                   FROM pg_subscription$q$, lsn)), 't', description)
$$;

SELECT pg_temp.passed_over(2) AS lsn \gset
SELECT sub($$SELECT ddl_sync.resync('sub', 'other')$$);
SELECT pg_temp.starts_past(:'lsn', 'after a resync of another table');

SELECT wait_for('sub', $$SELECT srsubstate = 'r' FROM pg_subscription_rel WHERE srrelid = 'other'::regclass$$);
SELECT pg_temp.passed_over(3) AS lsn \gset
SELECT sub('CREATE TABLE taken (own int)'), pub('CREATE TABLE taken (id int)');
SELECT stalls('"taken" already exists', 'a replay fails');
SELECT pg_temp.starts_past(:'lsn', 'and after that too');

SELECT sub('DROP TABLE taken');
SELECT wait_for('sub', $$SELECT to_regclass('taken') IS NOT NULL$$);
SELECT pg_temp.passed_over(4) AS lsn \gset
SELECT pg_temp.starts_past(:'lsn', 'a worker that has the library loaded may end at any time');

-- The worker that follows a restart has had no message, and only the copy can give it the library.
SELECT restart('sub');
SELECT wait_for('sub', $$SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = x'DD4'::int)$$);
SELECT pg_temp.passed_over(5) AS lsn \gset
SELECT sub('ALTER SUBSCRIPTION sub DISABLE', 'CREATE TABLE flushes ()'), restart('sub', 'immediate');
SELECT pg_temp.starts_past(:'lsn', 'and so may its server, by a crash');
SELECT sub('DROP TABLE flushes', 'ALTER SUBSCRIPTION sub ENABLE');

SELECT sub('ALTER TABLE copied DROP CONSTRAINT own');
SELECT converges('the copy has all the rows');

SELECT * FROM finish();
