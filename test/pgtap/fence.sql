-- The fence's one rule: every session has the library, and after the close no transaction
-- commits that has changed anything, unless it is upkeep and nothing else.
SELECT plan(29);

SELECT run(node, 'CREATE ROLE app LOGIN', 'CREATE ROLE own_list LOGIN',
           'ALTER ROLE own_list SET session_preload_libraries = plpgsql')
FROM unnest('{pub,sub}'::text[]) node;

-- These sessions begin before the database has any reason to load the library.
SELECT pub('SELECT 1'), run('pub:early', 'SELECT 1');
SELECT dblink_connect('pub:replication', conninfo('pub') || ' replication=database');
SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', 'CREATE SEQUENCE ticket',
           'CREATE TABLE root (id int PRIMARY KEY) PARTITION BY RANGE (id)',
           'CREATE UNLOGGED TABLE leaf PARTITION OF root DEFAULT',
           'CREATE TABLE log (id serial PRIMARY KEY)',
           $$CREATE FUNCTION note() RETURNS int LANGUAGE plpgsql AS $f$ BEGIN
             IF current_setting('app.note', true) = 'on' THEN INSERT INTO public.log VALUES (0); END IF; RETURN 0; END $f$ $$,
           $$CREATE FUNCTION sly(id int) RETURNS int IMMUTABLE LANGUAGE sql RETURN id + public.note()$$,
           'CREATE INDEX ON t (sly(id))', 'INSERT INTO t VALUES (0)',
           'ALTER TABLE t OWNER TO app', 'GRANT ALL ON log TO app', $$SELECT lo_from_bytea(1001, 'old')$$,
           'GRANT ALL ON LARGE OBJECT 1001 TO own_list, app');
SELECT catch_up();

-- Sends statements as a driver sends a batch, with no BEGIN and one Sync, and returns the output.
CREATE FUNCTION pg_temp.batch(VARIADIC statements text[]) RETURNS text LANGUAGE sql
    RETURN shell('pub', format(E'cat >batch <<\'END\'\n\\startpipeline\n%s;\n\\endpipeline\nEND\n'
                               'PGOPTIONS=-cdefault_transaction_read_only=off pgbench -n -t 1 -M extended -U app -f batch || true',
                               array_to_string(statements, E';\n')));
CREATE FUNCTION pg_temp.outcome(target text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM await(target);
    RETURN 'success';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE || ': ' || SQLERRM;
END $$;

SELECT matches(psql('sub', $$CALL ddl_sync.cutover('sub', dry_run => true)$$),
               'it would end [^\n]*\m' || val('pub:early', 'SELECT pg_backend_pid()') || '\M',
               'a dry run names a session that lacks the library');

-- A transaction that wrote before the call is waited for.  Those that begin later are open at the close.
SELECT run('pub:before', 'BEGIN', 'INSERT INTO t VALUES (1)');
SELECT run('sub:gate', 'BEGIN', 'LOCK leaf IN ACCESS SHARE MODE');
SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', %L, '2 min')$$, conninfo('sub')));
SELECT wait_for('pub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE query ~ '^SELECT min.*open_transactions'$$);
SELECT is(val('pub', $$SELECT count(*) FROM pg_trigger WHERE tgname ~ 'fence'$$), '0', 'an armed fence has no triggers');
SELECT run('pub:before', 'COMMIT');
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'leaf'::regclass AND NOT granted$$);
SELECT run('sub:second_gate', 'BEGIN', 'ALTER SEQUENCE ticket CACHE 1'), run('sub:gate', 'ROLLBACK');
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'ticket'::regclass AND NOT granted$$);

SELECT run('pub:partition', 'BEGIN', 'INSERT INTO root VALUES (1)');
SELECT run('pub:object', 'BEGIN', $$SELECT lo_from_bytea(0, 'first')$$);
SELECT run('pub:then_upkeep', 'BEGIN', 'INSERT INTO log VALUES (1)');
SELECT run('pub:prepare', 'BEGIN', 'INSERT INTO log VALUES (2)');
SELECT run('pub:reader', 'BEGIN', 'SELECT count(*) FROM t');
SELECT pub($$SELECT nextval('ticket')$$, 'SELECT pg_advisory_lock(1)');
SELECT run('pub:drawn', 'BEGIN', $$SELECT nextval('ticket')$$);
SELECT run_in_background('pub:drawing', $$SELECT nextval('ticket') FROM pg_advisory_xact_lock(1)$$);
SELECT wait_for('pub', $$SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted$$);

-- In the pause, a session begins that loads no library, as a background worker does.
SELECT run('sub:gate', 'BEGIN', 'LOCK leaf IN ACCESS SHARE MODE'), pub('INSERT INTO root VALUES (0)'), run('sub:second_gate', 'ROLLBACK');
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'leaf'::regclass AND NOT granted$$);
SELECT dblink_connect('pub:late', format('%s options=''-csession_preload_libraries=plpgsql %s''', conninfo('pub'),
                                         CASE WHEN major('pub') >= 17 THEN '-cevent_triggers=off' END));
SELECT run('pub:late', 'INSERT INTO t VALUES (2)');
SELECT run('sub:gate', 'ROLLBACK'), await('sub:call'), pub('SELECT pg_advisory_unlock(1)');

SELECT is(val('sub', 'SELECT count(*) FROM t'), '3', 'all that has committed has arrived');
SELECT refuses('pub:late', 'SELECT 1', 'connection|terminating', 'the session from the pause was ended');
SELECT refuses('pub:early', 'SELECT 1', 'connection|terminating', 'the session without the library was ended');
SELECT refuses('pub:replication', 'SELECT 1', 'connection|terminating', 'and so was an idle replication connection');
SELECT is(val('pub:reader', 'SELECT count(*) FROM t') || coalesce(error_of('pub:reader', 'COMMIT'), ''), '3',
          'one with it goes on reading');
SELECT refuses('pub:partition', 'COMMIT', '^25006', 'a write to an unlogged partition does not commit');
SELECT refuses('pub:object', 'COMMIT', '^25006', 'nor a first large object');
SELECT refuses('pub:then_upkeep', 'ANALYZE log; COMMIT', '^25006', 'nor a write that upkeep follows');
SELECT refuses('pub:prepare', $$PREPARE TRANSACTION 'late'$$, '^25006', 'nor can one be prepared');
SELECT refuses('pub:drawn', $$SELECT nextval('ticket')$$, '^25006', 'an open transaction draws no more numbers');
SELECT run('pub:drawn', 'ROLLBACK');
SELECT matches(pg_temp.outcome('pub:drawing'), '^25006', 'nor does a statement that was running');
SELECT is(val('sub', $$SELECT nextval('ticket')$$), '3', 'and the numbers from before are not given again');

SELECT matches(pg_temp.batch(upkeep, write), 'read-only', format('a batch of %s and %s', upkeep, write))
FROM unnest('{ANALYZE t,DISCARD PLANS}'::text[]) upkeep,
     unnest(ARRAY['INSERT INTO t VALUES (9)', $$SELECT lo_put(1001, 0, 'new')$$]) write;
SELECT matches(psql('pub', 'SET app.note = on; ANALYZE t'), 'read-only', 'code that upkeep runs cannot write');
SELECT matches(shell('pub', $$psql -X -U own_list -c "BEGIN READ WRITE; SELECT lo_put(1001, 0, 'new'); COMMIT" || true$$),
               'read-only', 'nor can a role with its own list of libraries');
SELECT is(val('sub', $$SELECT count(*) FROM pg_db_role_setting WHERE setrole <> 0 AND setdatabase <> 0$$), '0',
          'whose setting for that does not travel');
SELECT matches(psql('pub', $$SET default_transaction_read_only = off;
                             CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION feed WITH (connect = false)$$),
               'ERROR[^\n]*read-only', 'nor can a new subscription be made, whose worker would write');

SELECT sub('CREATE TABLE later (id int PRIMARY KEY)'), wait_for('pub', $$SELECT to_regclass('later') IS NOT NULL$$);
SELECT refuses('pub:before', 'INSERT INTO later VALUES (1)', '^25006', 'a table that arrives later is closed too');

SELECT sub('INSERT INTO later SELECT generate_series(1, 40000)', 'CREATE INDEX CONCURRENTLY built ON later (id)');
SELECT eventually('pub', $$SELECT ddl_sync.wait('sub', '1 s') AND (SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('built'))$$,
                  'the way back can build an index beside its stream');

SELECT is(psql('pub', 'VACUUM FULL log; BEGIN; ANALYZE t; REINDEX TABLE t; COMMIT; REINDEX TABLE CONCURRENTLY log; DISCARD ALL;
                       ALTER SUBSCRIPTION sub DISABLE; ALTER SUBSCRIPTION sub ENABLE; ALTER SUBSCRIPTION sub REFRESH PUBLICATION'),
          '', 'upkeep alone commits');
SELECT pub('SET ddl_sync.write_when_closed = on', 'SET ddl_sync.capture = off', 'CREATE INDEX own ON later (id)', 'RESET ALL');
SELECT matches(psql('pub', $$SELECT ddl_sync.accept_drift('sub', 'index public.own'), lo_put(1001, 0, 'new')$$),
               'read-only', 'accept_drift() takes no other write along');
SELECT is(psql('pub', $$SELECT ddl_sync.accept_drift('sub', 'index public.own'); SELECT count(*) FROM ddl_sync.diff('sub')$$),
          E'\n0', 'and is upkeep by itself');
SELECT is(val('pub', $$SELECT concat_ws(' ', (SELECT count(*) FROM t), (SELECT count(*) FROM log), (SELECT count(*) FROM root),
                                        (SELECT string_agg(encode(data, 'escape'), '') FROM pg_largeobject))$$),
          '3 0 1 old', 'the closed database has kept its rows');

SELECT is(psql('pub', 'DROP SUBSCRIPTION sub; DROP PUBLICATION pub; SELECT ddl_sync.reopen();
                       SELECT count(*) FROM pg_db_role_setting WHERE setdatabase <> 0') ~ E'slot[^\n]*\n\n0$', true,
          'reopening leaves none of the fence''s settings');

SELECT * FROM finish();
