-- A call on the publisher ends when the publisher hangs, goes on while it is merely slow, and is
-- cancelled there when its caller is.
-- set sub: wal_receiver_timeout = 2s
SELECT plan(18);

-- The sessions that the subscriber's calls have on the publisher.
\set calls 'FROM pg_stat_activity WHERE application_name ~ ''^ddl_sync for'''

CREATE FUNCTION pg_temp.signal(signal text, pid text) RETURNS text LANGUAGE sql
    RETURN shell('pub', format('kill -%s %s', signal, pid));

-- Returns the error of a call on the subscriber while a process of the publisher is stopped.
CREATE FUNCTION pg_temp.error_while_stopped(pid text, call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    error text;
BEGIN
    PERFORM pg_temp.signal('STOP', pid);
    error := error_of('sub', 'SET LOCAL statement_timeout = ''20s''; ' || call);
    PERFORM pg_temp.signal('CONT', pid);
    RETURN error;
END $$;

-- Returns the error of the call that a session runs in the background.
CREATE FUNCTION pg_temp.outcome(target text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM await(target);
    RETURN 'success';
EXCEPTION WHEN OTHERS OR query_canceled THEN
    PERFORM await(target);
    RETURN SQLSTATE || ': ' || SQLERRM;
END $$;

SELECT run(node, 'CREATE TABLE t (id int PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table');
SELECT pub('INSERT INTO t VALUES (1)'), catch_up();
SELECT shell('pub', 'head -1 data/postmaster.pid') AS postmaster \gset

-- A publisher that hangs

SELECT matches(pg_temp.error_while_stopped(:'postmaster', call), '^08006: could not connect to the publisher: it does not answer',
               call || ' gives up on a publisher that accepts no connection')
FROM unnest(ARRAY[$$SELECT ddl_sync.diff('sub')$$, $$SELECT ddl_sync.resync('sub', 't')$$]) call;
SELECT is(pg_temp.error_while_stopped(:'postmaster', $$SELECT 1 / (NOT ddl_sync.wait('sub', '0'))::int$$), NULL, 'wait answers false');
SELECT is(pg_temp.error_while_stopped(:'postmaster', $$SELECT 1 / (behind_bytes IS NULL)::int FROM ddl_sync.status$$), NULL, 'and status null');

-- verify() waits for a lock there, which stands for any long query.
SELECT run('pub:holder', 'BEGIN', 'LOCK t');
SELECT run_in_background('sub:caller', $$SELECT count(*) FROM ddl_sync.verify('sub')$$);
SELECT wait_for('pub', $$SELECT count(*) = 1 $$ || :'calls' || $$ AND wait_event_type = 'Lock' AND query_start < now() - interval '3 s'$$);
SELECT run('pub:holder', 'ROLLBACK');
SELECT is(pg_temp.outcome('sub:caller'), 'success', 'a query may take longer than the timeout while the publisher responds');

SELECT run('pub:holder', 'BEGIN', 'LOCK t');
SELECT run_in_background('sub:caller', $$SET LOCAL statement_timeout = '20s'; SELECT count(*) FROM ddl_sync.verify('sub')$$);
SELECT wait_for('pub', $$SELECT count(*) = 1 $$ || :'calls' || $$ AND wait_event_type = 'Lock'$$);
SELECT pg_temp.signal('STOP', :'postmaster');
SELECT pg_temp.outcome('sub:caller') AS outcome \gset
SELECT pg_temp.signal('CONT', :'postmaster');
SELECT is(:'outcome', '08006: query on the publisher failed: it does not answer'::text, 'but not once it hangs');
SELECT eventually('pub', 'SELECT count(*) = 0 ' || :'calls', 'and the query that was given up ends there');
SELECT run('pub:holder', 'ROLLBACK');

-- Only the session hangs.  verify() waits for the subscriber's table between two queries.
SELECT run('sub:holder', 'BEGIN', 'LOCK t');
SELECT run_in_background('sub:caller', $$SET LOCAL statement_timeout = '20s'; SELECT count(*) FROM ddl_sync.verify('sub')$$);
SELECT wait_for('sub', $$SELECT count(*) = 1 FROM pg_locks WHERE NOT granted$$);
SELECT wait_for('pub', 'SELECT count(*) = 1 ' || :'calls' || $$ AND wait_event = 'ClientRead'$$);
SELECT val('pub', 'SELECT pid ' || :'calls') AS session \gset
SELECT pg_temp.signal('STOP', :'session'), run('sub:holder', 'ROLLBACK');
SELECT pg_temp.outcome('sub:caller') AS outcome \gset
SELECT pg_temp.signal('CONT', :'session');
SELECT is(:'outcome', '08006: query on the publisher failed: it does not answer'::text, 'a session that takes no query is given up too');

-- Stopping the apply worker locks the origins of all subscriptions while it asks the publisher.  With no
-- timeout, only its own deadline ends that.  A table that cannot be copied makes it ask.
SELECT sub('ALTER SYSTEM SET wal_receiver_timeout = 0', 'ALTER SYSTEM SET max_sync_workers_per_subscription = 0', 'SELECT pg_reload_conf()');
SELECT pub('CREATE TABLE uncopied (id int PRIMARY KEY)'), catch_up();
SELECT sub($$SELECT ddl_sync.resync('sub', 'uncopied')$$);
SELECT wait_for('sub', $$SELECT count(received_lsn) = 1 FROM pg_stat_subscription$$);
SELECT wait_for('pub', 'SELECT count(*) = 0 ' || :'calls');
SELECT run('sub:holder', 'BEGIN', 'LOCK pg_replication_origin IN ACCESS SHARE MODE');
SELECT run_in_background('sub:caller', $$SET LOCAL statement_timeout = '30s'; SELECT ddl_sync.resync('sub', 't')$$);
SELECT wait_for('sub', $$SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND mode = 'AccessExclusiveLock'$$);
SELECT wait_for('pub', 'SELECT count(*) = 1 ' || :'calls');
SELECT val('pub', 'SELECT pid ' || :'calls') AS session \gset
SELECT pg_temp.signal('STOP', :'session'), run('sub:holder', 'ROLLBACK');
SELECT pg_temp.outcome('sub:caller') AS outcome \gset
SELECT pg_temp.signal('CONT', :'session');
SELECT is(:'outcome', '08006: query on the publisher failed: it does not answer'::text, 'resync does not keep the origins locked');
SELECT sub('ALTER SYSTEM RESET ALL', 'SELECT pg_reload_conf()');
SELECT pub('INSERT INTO t VALUES (2)');
SELECT converges('and the subscription goes on');

-- A caller that is cancelled

SELECT sub('CREATE DATABASE copied');
SELECT run('sub/copied', 'CREATE EXTENSION ddl_sync');
SELECT format($$CREATE SUBSCRIPTION copied CONNECTION %L PUBLICATION pub WITH (ddl = 'table', copy_schema = true$$, conninfo('pub')) AS creation,
       $$SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE datname = 'copied' AND state = 'active' AND query ~ '^CREATE SUB'$$ AS cancel \gset

-- First it waits for its slot, and then, with a slot of the user's, for the hold on DDL.
SELECT pub($$SELECT pg_create_logical_replication_slot('copied_slot', 'pgoutput')$$);
SELECT run('pub:holder', 'BEGIN', 'CREATE TABLE open_ddl (id int)');
SELECT run_in_background('sub/copied', :'creation' || ')');
SELECT wait_for('pub', 'SELECT count(*) = 1 ' || :'calls' || $$ AND wait_event_type = 'Lock'$$);
SELECT sub(:'cancel');
SELECT matches(pg_temp.outcome('sub/copied'), '^57014', 'copy_schema is cancelled while it waits for its slot');
SELECT eventually('pub', 'SELECT count(*) = 0 ' || :'calls', 'and leaves no session on the publisher');
SELECT is(vals('pub', 'SELECT slot_name FROM pg_replication_slots ORDER BY 1'), '{copied_slot,sub}', 'nor a slot');

SELECT run_in_background('sub/copied', :'creation' || $$, create_slot = false, slot_name = copied_slot)$$);
SELECT wait_for('pub', 'SELECT count(*) = 1 ' || :'calls' || $$ AND state = 'active' AND query ~ 'hold_ddl'$$);
SELECT sub(:'cancel');
SELECT matches(pg_temp.outcome('sub/copied'), '^57014', 'copy_schema is cancelled while it waits for open DDL');
SELECT eventually('pub', 'SELECT count(*) = 0 ' || :'calls', 'and leaves no session ahead of later DDL');
SELECT run('pub:holder', 'COMMIT');

-- A lock on a catalog keeps pg_dump at work until the session that holds back DDL hangs.
SELECT major('sub') < major('pub') AS too_old \gset
\if :too_old
SELECT skip('copy_schema runs no pg_dump for a later major', 2);
\else
SELECT pub($$CREATE PUBLICATION whole FOR ALL TABLES WITH (ddl = 'all')$$);
-- A new session rebuilds the cache file that this has removed, which would wait for the lock.
SELECT psql('pub', 'SELECT');
SELECT run('pub:holder', 'BEGIN', 'LOCK pg_ts_parser');
SELECT run_in_background('sub/copied', format($$CREATE SUBSCRIPTION copied CONNECTION %L PUBLICATION whole
    WITH (ddl = 'all', copy_schema = true, create_slot = false, slot_name = copied_slot)$$, conninfo('pub')));
SELECT wait_for('pub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = 'pg_dump' AND wait_event_type = 'Lock'$$);
SELECT wait_for('pub', 'SELECT count(*) = 1 ' || :'calls' || $$ AND query = 'SELECT 1' AND wait_event = 'ClientRead'$$);
SELECT val('pub', 'SELECT pid ' || :'calls') AS session \gset
SELECT pg_temp.signal('STOP', :'session');
SELECT pg_temp.outcome('sub/copied') AS outcome \gset
SELECT pg_temp.signal('CONT', :'session');
SELECT is(:'outcome', '08006: query on the publisher failed: it does not answer'::text, 'copy_schema gives up while pg_dump runs');
SELECT eventually('pub', $$SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pg_dump'$$, 'and ends that too');
SELECT run('pub:holder', 'ROLLBACK');
\endif
SELECT converges('the first subscription has not suffered');

SELECT * FROM finish();
