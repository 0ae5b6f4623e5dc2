-- cutover_all(): the databases of a cluster move in one pause, all or none, and back.
-- set pub: max_worker_processes = 12
-- set sub: max_worker_processes = 12
SELECT plan(22);

SELECT refuses('sub', 'CALL ddl_sync.cutover_all()', '^42704.*subscribe_all', 'it needs subscribe_all() first');
SELECT sub('CREATE ROLE visitor'), run('sub:visitor', 'SET ROLE visitor');
SELECT refuses('sub:visitor', 'CALL ddl_sync.cutover_all()', '^42501', 'and a superuser');
SELECT refuses('sub', $$CALL ddl_sync.cutover_stage(0, 0, 'sub', NULL, 1, false)$$, '^0A000', 'its stages are not for clients');

SELECT major('sub') < major('pub') AS too_old \gset
\if :too_old
SELECT skip('subscribe_all refuses a server of a later major', 19);
\else
SELECT pub($$CREATE ROLE shop LOGIN PASSWORD 'first'$$, 'CREATE DATABASE shop OWNER shop',
           $$CREATE DATABASE "Café" TEMPLATE template0 ENCODING 'LATIN1'$$);
SELECT dblink_connect('pub/cafe', conninfo('pub') || ' dbname=Café');
SELECT run(target, 'CREATE TABLE t (id serial PRIMARY KEY)', 'INSERT INTO t DEFAULT VALUES',
           'CREATE UNLOGGED TABLE cache (id int)', 'INSERT INTO cache VALUES (1)')
FROM unnest('{pub,pub/shop,pub/cafe}'::text[]) target;
SELECT sub(format('CALL ddl_sync.subscribe_all(%L)', conninfo('pub')));

-- A session that loads the library is not ended.
SELECT run('pub/cafe', $$LOAD 'ddl_sync'$$), disconnect('pub/shop');

-- Runs a statement in a new session in each database of a node, and returns the results in one line.
CREATE FUNCTION pg_temp.everywhere(node text, query text) RETURNS text LANGUAGE sql AS $f$
    SELECT string_agg(shell(node, format('psql -XAtq -v VERBOSITY=sqlstate -d %s -c "%s" || true', name, query)), ' ')
    FROM unnest('{Café,postgres,shop}'::text[]) name
$f$;
\set write '''INSERT INTO t DEFAULT VALUES RETURNING id'''
\set refused '''ERROR:  25006 ERROR:  25006 ERROR:  25006'''
SELECT pg_temp.everywhere('sub', $$SELECT ddl_sync.wait('ddl_sync_cluster')$$);

-- The dry run
SELECT pub($$ALTER ROLE shop PASSWORD 'second'$$, 'CREATE ROLE late LOGIN IN ROLE shop',
           'GRANT CREATE ON DATABASE shop TO late', 'CREATE DATABASE newcomer');
SELECT format('CALL ddl_sync.cutover_all(%L, dry_run => true)', conninfo('sub')) AS dry_run,
       format($$CALL ddl_sync.cutover_all(%L, '1 min')$$, conninfo('sub')) AS call \gset
SELECT matches(psql('sub', :'dry_run'), 'WARNING[^\n]*"newcomer" stays on the publisher.*found nothing in the way$',
               'a dry run names a database that would stay, and takes roles that differ');
SELECT is(val('sub', $$SELECT concat(to_regrole('late'), (SELECT count(*) FROM pg_replication_slots))$$) ||
          pg_temp.everywhere('sub', 'SELECT count(*) FROM pg_publication'), '00 0 0', 'and changes nothing');
SELECT pub('DROP DATABASE newcomer'), sub('DELETE FROM t'), run('sub/shop', 'INSERT INTO cache VALUES (2)');
SELECT matches(psql('sub', :'dry_run'), 'database "postgres": .*rows of public.t.*database "shop": .*own rows',
               'it reports the findings of all databases at once');
SELECT sub('INSERT INTO t VALUES (1)');
SELECT refuses('sub', :'call', 'database "shop": .*own rows.*publisher still takes', 'a finding in one database bars all');
SELECT is(pg_temp.everywhere('pub', :write) || ' ' || pg_temp.everywhere('sub', 'SELECT count(*) FROM pg_publication'),
          '2 2 2 0 0 0', 'and all go on as they were');
SELECT run('sub/shop', 'TRUNCATE cache');

-- Open DDL holds up the check of each database.  Note which ones try, until there were three tries.
SELECT run('pub:watcher', 'CREATE TEMP TABLE tries (pid int, datid oid)', 'CREATE TEMP TABLE start AS SELECT now()');
SELECT run(target, 'BEGIN', 'CREATE TABLE open (id int)') FROM unnest('{pub:author,pub/shop:author,pub/cafe}'::text[]) target;
SELECT run_in_background('sub:call', :'call');
SELECT wait_for('pub:watcher', $$
    WITH noted AS (INSERT INTO tries SELECT pid, datid FROM pg_stat_activity
                   WHERE query ~ '^SELECT ddl_sync.hold_ddl' AND backend_start > (TABLE start))
    SELECT count(DISTINCT pid) >= 3 FROM tries$$);
SELECT is(val('pub:watcher', 'SELECT count(DISTINCT datid) FROM tries'), '1', 'the databases are checked one at a time');
SELECT sub($$SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^CALL ddl_sync.cutover_all' AND state = 'active'$$);
SELECT wait_for('sub', $$SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'ddl_sync worker'$$), disconnect('sub:call');
SELECT run(target, 'ROLLBACK') FROM unnest('{pub:author,pub/shop:author,pub/cafe}'::text[]) target;

-- Starts a call, and returns once it is held up in the pause by the database "shop".
CREATE FUNCTION pg_temp.reach_pause(call text) RETURNS void LANGUAGE plpgsql AS $f$
DECLARE
    waits text := 'SELECT count(*) > 0 FROM pg_locks WHERE relation = %L::regclass AND NOT granted';
BEGIN
    PERFORM run('sub/shop:gate', 'BEGIN', 'LOCK cache IN ACCESS SHARE MODE'), run_in_background('sub:call', call);
    PERFORM wait_for('sub/shop', format(waits, 'cache'));
    PERFORM run('sub/shop:second', 'BEGIN', 'ALTER SEQUENCE t_id_seq CACHE 1'), run('sub/shop:gate', 'ROLLBACK');
    PERFORM wait_for('sub/shop', format(waits, 't_id_seq'));
    PERFORM run('sub/shop:gate', 'BEGIN', 'LOCK cache IN ACCESS SHARE MODE'), run('pub/shop', 'UPDATE cache SET id = 1');
    PERFORM run('sub/shop:second', 'ROLLBACK'), wait_for('sub/shop', format(waits, 'cache'));
END $f$;

SELECT pg_temp.reach_pause(:'call');
SELECT run_in_background(target, 'INSERT INTO t DEFAULT VALUES') FROM unnest('{pub:writer,pub/shop:writer,pub/cafe}'::text[]) target;
SELECT eventually('pub', 'SELECT count(DISTINCT database) = 3 FROM pg_locks WHERE NOT granted', 'one pause holds the commits of all');
SELECT refuses('sub', $$CALL ddl_sync.cutover_all(timeout => '0.1 s')$$, '^55006', 'a second call waits its turn');
SELECT restart('sub', 'immediate');
SELECT lives_ok($$SELECT await(target) FROM unnest('{pub:writer,pub/shop:writer,pub/cafe}'::text[]) target$$,
                'a crash of the subscriber ends the pause in all');
SELECT is(pg_temp.everywhere('pub', :write), '4 4 4', 'and closes none');

-- The last step cannot end one of the subscriptions while this lock is held.
SELECT pg_temp.reach_pause(:'call');
SELECT run('sub/shop:second', 'BEGIN', $$COMMENT ON SUBSCRIPTION ddl_sync_cluster IS 'held'$$), run('sub/shop:gate', 'ROLLBACK');
SELECT wait_for('sub', 'SELECT count(*) = 1 FROM pg_subscription');
SELECT is(pg_temp.everywhere('pub', :write), :refused, 'the same call then closes all');
SELECT restart('sub', 'immediate');
SELECT matches(psql('sub', :'call'), 'earlier call.*done; the other server now follows', 'and finishes after another crash');
SELECT is(pg_temp.everywhere('sub', :write), '5 5 5', 'every database has its rows and its sequence');
SELECT is(val('sub/shop', 'TABLE cache'), '1', 'the unlogged rows are back');

SELECT $$SELECT string_agg(concat_ws(' ', rolname, rolpassword, pg_has_role(oid, 'shop', 'MEMBER'),
                                     has_database_privilege(oid, 'shop', 'CREATE')), ', ' ORDER BY rolname)
         FROM pg_authid WHERE rolname IN ('shop', 'late', 'later')$$ AS roles \gset
SELECT is(val('sub', :'roles'), val('pub', :'roles'), 'the roles are up to date');

-- The way back
SELECT sub('CREATE ROLE later', $$ALTER ROLE shop PASSWORD 'third'$$), run('sub/shop', 'CREATE TABLE more AS SELECT 7 AS id');
SELECT matches(psql('pub', format('CALL ddl_sync.cutover_all(%L)', conninfo('pub'))), 'done; the other server now follows',
               'the same call on the other server goes back');
SELECT is(pg_temp.everywhere('sub', :write), :refused, 'which closes all');
SELECT is(pg_temp.everywhere('pub', :write) || ' ' || val('pub/shop', 'TABLE more'), '6 6 6 7', 'and brings all rows');
SELECT is(val('pub', :'roles'), val('sub', :'roles'), 'and roles');
\endif

SELECT * FROM finish();
