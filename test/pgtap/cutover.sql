-- cutover(): what stops it, what it brings, how it closes the old database, and the way back.
SELECT plan(39);

SELECT run(node, 'CREATE ROLE owner', 'CREATE ROLE app LOGIN', 'CREATE ROLE staff')
FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate();
SELECT pub('CREATE TABLE orders (id serial PRIMARY KEY, note text)',
           'INSERT INTO orders SELECT FROM generate_series(1, 5)',
           'CREATE SEQUENCE unused', $$SELECT setval('unused', 70, false)$$,
           'CREATE UNLOGGED TABLE cache (k serial PRIMARY KEY, gone int, v float8, twice int GENERATED ALWAYS AS (k * 2) STORED)',
           'ALTER TABLE cache DROP gone', 'INSERT INTO cache (v) VALUES (0.1::float8 + 0.2), (NULL)',
           'CREATE TABLE audit (tag text PRIMARY KEY)',
           $$CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO public.audit VALUES (tg_tag); END'$$,
           $$CREATE EVENT TRIGGER audit ON ddl_command_end WHEN TAG IN ('CREATE VIEW', 'DROP SUBSCRIPTION')
             EXECUTE FUNCTION audit()$$,
           'GRANT ALL ON orders, cache, orders_id_seq TO app',
           'ALTER DATABASE postgres OWNER TO owner', 'REVOKE TEMP ON DATABASE postgres FROM PUBLIC',
           'GRANT CREATE ON DATABASE postgres TO staff WITH GRANT OPTION',
           $$ALTER DATABASE postgres SET search_path = "$user", public, "a, b"$$,
           $$COMMENT ON DATABASE postgres IS 'the shop''s'$$,
           $$ALTER DATABASE postgres SET app.motto = 'it''s = so'$$,
           $$ALTER ROLE app IN DATABASE postgres SET work_mem = '9MB'$$,
           'CREATE FOREIGN DATA WRAPPER w', 'CREATE SERVER s FOREIGN DATA WRAPPER w',
           $$CREATE USER MAPPING FOR app SERVER s OPTIONS (password 'secret')$$,
           'GRANT staff TO app', 'ALTER ROLE staff BYPASSRLS',
           $$SELECT lo_from_bytea(1001, 'picture')$$, $$SELECT lo_put(1001, 100000, 'end')$$,
           $$SELECT lo_from_bytea(1002, 'soon gone')$$, $$COMMENT ON LARGE OBJECT 1001 IS 'logo'$$,
           'ALTER LARGE OBJECT 1001 OWNER TO staff');
SELECT sub($$ALTER DATABASE postgres SET app.own = 'kept'$$, $$SELECT lo_from_bytea(2001, 'own')$$);
SELECT catch_up();

-- All that a cutover must bring, as text.
CREATE FUNCTION pg_temp.unreplicated(node text) RETURNS text LANGUAGE sql AS $f$
    SELECT psql(node, $$
        SELECT datdba::regrole, ARRAY(SELECT unnest(datacl)::text ORDER BY 1), shobj_description(oid, 'pg_database')
        FROM pg_database WHERE datname = 'postgres';
        SELECT setrole::regrole, item FROM pg_db_role_setting, unnest(setconfig) item
        WHERE item !~ '^(app.own|ddl_sync|session_preload|default_transaction)' ORDER BY 2;
        SELECT evtname, evtevent, evtenabled, evttags, evtfoid::regproc FROM pg_event_trigger WHERE evtevent <> 'login' ORDER BY 1;
        SELECT oid, lomowner::regrole, lomacl, md5(lo_get(oid)), obj_description(oid, 'pg_largeobject')
        FROM pg_largeobject_metadata WHERE oid < 2000 ORDER BY 1;
        SELECT * FROM cache ORDER BY k;
        SELECT last_value, is_called FROM unused UNION ALL SELECT last_value, is_called FROM orders_id_seq;$$);
$f$;
CREATE FUNCTION pg_temp.traces(node text) RETURNS text LANGUAGE sql AS $f$
    SELECT val(node, $$SELECT concat_ws(' ', (SELECT 'fence' FROM ddl_sync.fence),
        -- Before 17, a database that publishes DDL has the library in its settings anyway.
        (SELECT 'settings' FROM pg_db_role_setting WHERE setconfig::text ~ 'read_only' OR setconfig::text ~ 'preload' AND (
             current_setting('server_version_num')::int >= 170000
             OR NOT EXISTS (SELECT FROM ddl_sync.publications WHERE ddl <> 'none'))),
        (SELECT DISTINCT 'slot' FROM pg_replication_slots WHERE slot_name ~ '^ddl_sync_'))$$);
$f$;

SELECT $$SELECT count(*) > 0 FROM pg_stat_activity WHERE query ~ '^SELECT min.*open_transactions'$$ AS awaits_writers \gset

-- preflight
SELECT is(vals('sub', $$SELECT DISTINCT problem FROM ddl_sync.preflight('sub') WHERE problem NOT IN ('lag', 'author rights') ORDER BY 1$$),
          '{database grant,database owner,database setting,event trigger,large objects,role attributes,
            role membership,sequence behind,unlogged table,user mapping}',
          'preflight names all that would stay behind');
SELECT is(val('sub', $$SELECT fix FROM ddl_sync.preflight('sub') WHERE problem = 'user mapping'$$),
          $$CREATE USER MAPPING FOR app SERVER s OPTIONS (password '...')$$, 'with no password');
SELECT sub(VARIADIC vals('sub', $$SELECT fix FROM ddl_sync.preflight('sub') WHERE problem ~ '^role '$$));
SELECT is(vals('sub', $$SELECT object FROM ddl_sync.preflight('sub') WHERE problem ~ '^role '$$), '{}',
          'the fixes of roles work');

-- What stops it
SELECT refuses('sub', $$CALL ddl_sync.cutover(NULL)$$, '^22004', 'a null subscription');
SELECT refuses('sub', $$CALL ddl_sync.cutover('none')$$, '^42704', 'an unknown subscription');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', timeout => '-1 s')$$, '^22023', 'a negative timeout');
SELECT refuses('sub', $$SELECT 1; CALL ddl_sync.cutover('sub')$$, '^25001', 'a transaction block');
SELECT run('sub:app', 'SET ROLE app');
SELECT refuses('sub:app', $$CALL ddl_sync.cutover('sub')$$, '^42501', 'a caller who is no superuser');
SELECT refuses('sub', format($$CALL ddl_sync.cutover('sub', %L)$$, conninfo('pub')),
               'does not lead to this database.*publisher still takes', 'a way back to the wrong server');

SELECT pub('CREATE ROLE weak LOGIN REPLICATION');
SELECT sub(format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub') || ' user=weak'));
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, '^42501.*"weak" is not a superuser',
               'a login that cannot close the old database');
SELECT sub(format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub')));

SELECT sub('ALTER TABLE orders ALTER note SET DEFAULT 1');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, 'schema drift.*note', 'drift');
SELECT sub('ALTER TABLE orders ALTER note DROP DEFAULT', 'ALTER SUBSCRIPTION sub DISABLE');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, 'has stopped: it is disabled', 'a disabled subscription');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE'), catch_up();

SELECT pub($$BEGIN; INSERT INTO orders (note) VALUES ('prepared'); PREPARE TRANSACTION 'undecided'$$);
SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', %L, '1 h')$$, conninfo('sub')));
SELECT wait_for('pub', :'awaits_writers');
SELECT sub($$SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^CALL'$$);
SET client_min_messages = warning;
SELECT count(*) FROM dblink_get_result('sub:call', false) AS t (v text) \gset
SELECT matches(dblink_error_message('sub:call'), 'user request', 'it waits for a prepared transaction, and can be cancelled');
SELECT disconnect('sub:call');
SELECT is(pg_temp.traces('pub') || pg_temp.traces('sub') || val('sub', 'SELECT count(*) FROM pg_publication'), '0',
          'and then takes back what it set up');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', timeout => '2 s')$$,
               '(prepared transaction ''undecided''|did not catch up).*publisher still takes', 'or times out');
SELECT is(val('sub', 'SELECT count(*) FROM pg_event_trigger WHERE evtname = ''audit'''), '0',
          'a failed cutover brings no definition');

-- The cutover, with things changing after its first copy, and sessions that are open.
SELECT dblink_connect(name, conninfo('pub') || ' user=' || role)
FROM (VALUES ('pub:plain', 'weak'), ('pub:open', 'weak')) sessions (name, role);
SELECT pub('GRANT ALL ON orders, cache, orders_id_seq, cache_k_seq TO weak', 'GRANT CREATE ON SCHEMA public TO weak'),
       sub('CREATE ROLE weak LOGIN REPLICATION'), catch_up();
SELECT run('pub:open', 'BEGIN', 'SELECT count(*) FROM orders');
SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', %L, '2 min')$$, conninfo('sub')));
SELECT wait_for('pub', :'awaits_writers');
SELECT pub('SELECT lo_unlink(1002)', $$SELECT lo_put(1001, 2, 'X')$$, $$SELECT lo_from_bytea(1003, 'late')$$,
           'UPDATE cache SET v = 2 WHERE k = 2');
SELECT pub($$COMMIT PREPARED 'undecided'$$), disconnect('pub'), await('sub:call');

SELECT is(pg_temp.unreplicated('sub'), pg_temp.unreplicated('pub'), 'the cutover brings all that the stream does not');
SELECT is(val('sub', $$SELECT count(*) FROM orders WHERE note = 'prepared'$$), '1', 'and the prepared row');
SELECT is(psql('sub', 'SHOW app.own; SELECT convert_from(lo_get(2001), ''UTF8''); TABLE audit'), E'kept\nown',
          'it leaves the new server''s own things, and fires no event trigger');
SELECT is(val('sub', 'SELECT count(*) FROM pg_subscription') || val('pub', 'SELECT count(*) FROM pg_replication_slots'),
          '00', 'the subscription and its slot are gone');

SELECT refuses('pub:plain', 'INSERT INTO orders DEFAULT VALUES', '^25006', 'an open session cannot write');
SELECT refuses('pub:plain', $$SELECT nextval('orders_id_seq')$$, '^25006', 'nor draw a number');
SELECT is(val('pub:plain', 'SELECT count(*) FROM orders'), '6', 'but can read');
SELECT refuses('pub:open', 'DELETE FROM cache', '^25006', 'nor can an open transaction write, to an unlogged table');
SELECT run('pub:open', 'ROLLBACK');
SELECT matches(psql('pub', 'BEGIN READ WRITE; UPDATE orders SET note = 1; COMMIT'), 'read-only',
               'a new session cannot override it');
SELECT matches(psql('pub', $$SET default_transaction_read_only = off; SELECT lo_put(1001, 0, 'x')$$), 'read-only',
               'nor write a large object');
SELECT matches(psql('pub', 'SET default_transaction_read_only = off; CREATE TABLE x ()'), 'read-only', 'nor run DDL');
SELECT is(psql('pub', 'VACUUM ANALYZE orders; SHOW default_transaction_read_only'), 'on',
          'upkeep goes on, and clients can tell that it is read-only');
SELECT restart('pub', 'immediate');
SELECT refuses('pub', 'BEGIN READ WRITE; TRUNCATE orders', '^25006', 'it stays closed after a crash');
SELECT pub('ROLLBACK');
SELECT refuses('pub', 'SELECT ddl_sync.reopen()', 'Both servers would take writes', 'and while it follows the new one');

-- The way back
SELECT sub('ALTER TABLE orders ADD total int', 'INSERT INTO orders (total) VALUES (7)', 'CREATE TABLE later (id serial PRIMARY KEY)',
           'INSERT INTO later DEFAULT VALUES', $$SELECT ddl_sync.sync_sequences('pub')$$,
           'SELECT lo_unlink(1003)', 'DELETE FROM cache WHERE k = 1', 'DROP EVENT TRIGGER audit',
           'ALTER DATABASE postgres RESET app.motto', 'REVOKE CREATE ON DATABASE postgres FROM staff');
SELECT converges('the old server follows the new one, with no row twice', 'sub', 'pub', 'cache|audit|USER MAPPING|password');

-- The last step cannot drop the subscription while this lock is held.
SELECT run('pub:holder', 'SET ddl_sync.write_when_closed = on', 'BEGIN', $$COMMENT ON SUBSCRIPTION sub IS 'held'$$);
SELECT disconnect('sub'), run_in_background('pub:call', $$CALL ddl_sync.cutover('sub', timeout => '2 min')$$);
SELECT wait_for('pub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
SELECT restart('pub', 'immediate');
SELECT is(val('pub', 'SELECT count(*) FROM ddl_sync.fence') || val('sub', 'SELECT closed FROM ddl_sync.fence'), '0t',
          'a crash in the last step leaves one writer');
SELECT refuses('pub', format($$CALL ddl_sync.cutover('sub', %L)$$, conninfo('pub')), 'too late',
               'a way back cannot be added afterwards');
SELECT psql('pub', $$CALL ddl_sync.cutover('sub')$$) AS told \gset
SELECT ok(:'told' ~ 'earlier call.*done' AND :'told' !~ 'WARNING|(old|new) (server|database)',
          'the same call finishes it, in words that hold on the way back');
SELECT is(pg_temp.unreplicated('pub'), pg_temp.unreplicated('sub'),
          'going back also removes what was dropped meanwhile, and brings the rows that the crash lost');
SELECT is(pg_temp.traces('pub'), '', 'the fence is gone');
SELECT is(val('pub', 'INSERT INTO later DEFAULT VALUES RETURNING id'), '2',
          'a session from the closed time writes again');
SELECT refuses('sub', 'INSERT INTO later DEFAULT VALUES', '^25006', 'and the other server does not');
SELECT sub('SELECT ddl_sync.reopen()');
SELECT is(pg_temp.traces('sub') || val('sub', 'INSERT INTO later DEFAULT VALUES RETURNING id'), '2',
          'until it is reopened');

SELECT * FROM finish();
