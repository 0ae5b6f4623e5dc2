-- A refresh does no harm, however far the subscription is behind.
SELECT plan(21);

CREATE FUNCTION pg_temp.subscribed() RETURNS text[] LANGUAGE sql
    RETURN vals('sub', $$SELECT srrelid::regclass::text COLLATE "C" FROM pg_subscription_rel
                         WHERE srrelid::regclass::text !~ '^ddl_sync' ORDER BY 1$$);

-- Stops the subscription at a statement, until release().
CREATE FUNCTION pg_temp.hold() RETURNS void LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT sub('CREATE INDEX obstacle ON anchor (id DESC)');
    SELECT pub('CREATE INDEX obstacle ON anchor (id); DROP INDEX obstacle');
    SELECT wait_for('sub', 'SELECT error IS NOT NULL FROM ddl_sync.status');
$$;
CREATE FUNCTION pg_temp.release() RETURNS void LANGUAGE sql RETURN sub('DROP INDEX obstacle');
CREATE FUNCTION pg_temp.alter_sub(clause text DEFAULT 'REFRESH PUBLICATION') RETURNS text
    LANGUAGE sql RETURN psql('sub', 'ALTER SUBSCRIPTION sub ' || clause);

SELECT run(node, 'CREATE TABLE anchor (id int)', 'CREATE TABLE r (k int) PARTITION BY LIST (k)',
           'CREATE TABLE leaving PARTITION OF r FOR VALUES IN (1)', 'CREATE TABLE coming (k int)',
           'CREATE TABLE dropped (id int)', 'CREATE TABLE old_name (id int)',
           'CREATE TABLE added (id int)', 'CREATE TABLE extra (id int)',
           'CREATE TABLE quiet (id int)') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR TABLE anchor, r, coming, dropped, old_name
             WITH (ddl = 'table, index', publish_via_partition_root = true)$$,
           $$CREATE PUBLICATION more FOR TABLE extra WITH (ddl = 'table')$$,
           'CREATE PUBLICATION native');
SELECT subscribe($$ddl = 'table, index'$$, 'pub, native');
SELECT pub('INSERT INTO r VALUES (1), (1)');

SELECT pg_temp.hold();
SELECT is(pg_temp.alter_sub(), '', 'with no table on the move, a refresh has nothing to say');
SELECT pub('INSERT INTO coming VALUES (2)', 'ALTER TABLE r ATTACH PARTITION coming DEFAULT',
           'ALTER PUBLICATION pub ADD TABLE leaving', 'ALTER TABLE r DETACH PARTITION leaving',
           'INSERT INTO dropped VALUES (1)', 'ALTER PUBLICATION pub DROP TABLE dropped',
           'INSERT INTO old_name VALUES (1)', 'ALTER TABLE old_name RENAME TO new_name',
           'INSERT INTO added VALUES (1)', 'ALTER PUBLICATION pub ADD TABLE added');
SELECT matches(pg_temp.alter_sub(), '(?s)^WARNING:.*leaves \d tables.*public\.dropped.*HINT:.*again',
               'a refresh that is ahead of the stream says what it leaves');
SELECT pg_temp.alter_sub('REFRESH PUBLICATION WITH (copy_data = false)');
SELECT is(pg_temp.subscribed(), '{anchor,coming,dropped,old_name,r}', 'and changes none of that');
SELECT pg_temp.release();
SELECT converges('tables that were attached, detached, added, dropped or renamed have each row once');
SELECT is(pg_temp.subscribed(), '{added,anchor,leaving,new_name,r}', 'the stream has moved them');

SELECT pg_temp.hold();
SELECT pub('INSERT INTO added VALUES (2)', 'ALTER PUBLICATION pub DROP TABLE added',
           'INSERT INTO extra VALUES (1)', 'INSERT INTO quiet VALUES (1)',
           'ALTER PUBLICATION native ADD TABLE quiet');
SELECT pg_temp.alter_sub();
SELECT ok('quiet' = ANY (pg_temp.subscribed()),
          'a table that no message announces is added, even behind the stream');
SELECT pg_temp.alter_sub('ADD PUBLICATION more');
SELECT is(pg_temp.subscribed(), '{added,anchor,extra,leaving,new_name,quiet,r}',
          'ADD PUBLICATION adds its tables, and removes none early');
SELECT pg_temp.release();
SELECT converges('they are copied');

SELECT pg_temp.hold();
SELECT pub('INSERT INTO new_name VALUES (2)', 'ALTER PUBLICATION pub DROP TABLE new_name');
SELECT pg_temp.alter_sub('DROP PUBLICATION more');
SELECT is(pg_temp.subscribed(), '{anchor,leaving,new_name,quiet,r}',
          'DROP PUBLICATION removes its tables, and no other');
SELECT pg_temp.alter_sub('SET PUBLICATION pub, more WITH (copy_data = false)');
SELECT is(pg_temp.subscribed(), '{anchor,extra,leaving,new_name,r}', 'SET PUBLICATION does both');
SELECT pg_temp.release();
SELECT converges('and no row is lost');

-- The worker is only slow: it waits for a lock.
SELECT run('sub:reader', 'BEGIN', 'LOCK anchor');
SELECT pub('INSERT INTO anchor VALUES (1)', 'INSERT INTO leaving VALUES (1)',
           'ALTER PUBLICATION pub DROP TABLE leaving');
SELECT run('pub:local', 'SET ddl_sync.capture = off', 'ALTER PUBLICATION pub ADD TABLE quiet',
           'ALTER PUBLICATION more DROP TABLE extra');
SELECT sub('TRUNCATE quiet');
SELECT run_in_background('sub:refresh', 'ALTER SUBSCRIPTION sub REFRESH PUBLICATION');
SELECT eventually('sub', $$SELECT count(*) = 1 FROM pg_stat_activity
                           WHERE query ~ '^ALTER SUBSCRIPTION' AND wait_event_type IN ('IPC', 'Client')$$,
                  'a refresh waits for a subscription that is running');
SELECT run('sub:reader', 'COMMIT');
SELECT await('sub:refresh');
SELECT is(pg_temp.subscribed(), '{anchor,quiet,r}', 'and then does what the stream has not');
SELECT converges('in the right order');

SELECT run('pub:local', 'CREATE TABLE unknown ()', 'ALTER PUBLICATION pub ADD TABLE unknown');
SELECT refuses('sub', 'ALTER SUBSCRIPTION sub REFRESH PUBLICATION', '^42P01.*unknown',
               'a table that nothing will create is an error, as ever');
SELECT run('pub:local', 'DROP TABLE unknown');
SELECT refuses('sub', 'SELECT 1; ALTER SUBSCRIPTION sub REFRESH PUBLICATION', '^25001',
               'so is a transaction block');
SELECT refuses('sub', 'ALTER SUBSCRIPTION sub REFRESH PUBLICATION WITH (refresh = true)', '^42601',
               'an option that does not belong');
SELECT sub('CREATE ROLE guest', 'SET ROLE guest');
SELECT refuses('sub', 'ALTER SUBSCRIPTION sub REFRESH PUBLICATION', '^42501', 'a stranger');
SELECT sub('RESET ROLE', 'ALTER SUBSCRIPTION sub DISABLE');
SELECT refuses('sub', 'ALTER SUBSCRIPTION sub REFRESH PUBLICATION', 'disabled',
               'and a disabled subscription');

SELECT pub('CREATE ROLE sender LOGIN REPLICATION');
SELECT sub(format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub') || ' user=sender'),
           'ALTER SUBSCRIPTION sub ENABLE');
SELECT run('pub:local', 'ALTER PUBLICATION more ADD TABLE extra');
SELECT is(pg_temp.alter_sub('REFRESH PUBLICATION WITH (copy_data = false)'), '',
          'the subscription''s role needs no right on the queue');
SELECT is(pg_temp.subscribed(), '{anchor,extra,quiet,r}', 'to add a table');

SELECT * FROM finish();
