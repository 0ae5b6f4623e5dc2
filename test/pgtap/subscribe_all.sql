-- ddl_sync.subscribe_all(): a whole cluster follows another.
-- nodes: pub sub third
-- set sub: max_worker_processes = 12
-- set sub: max_logical_replication_workers = 6
-- set third: max_replication_slots = 1
-- set third: max_wal_senders = 2
SELECT plan(48);

SELECT major('sub') < major('pub') AS downgrade \gset
CREATE FUNCTION pg_temp.call(databases text DEFAULT NULL, old text DEFAULT conninfo('pub')) RETURNS text
LANGUAGE sql RETURN format('CALL ddl_sync.subscribe_all(%L, %L)', old, databases);

SELECT refuses('sub', 'CALL ddl_sync.subscribe_all(NULL)', '^22004', 'the connection is required');
SELECT refuses('sub', pg_temp.call('{}'), '^22023.*empty', 'an empty list is refused');
SELECT refuses('sub', pg_temp.call('{postgres,nowhere}'), '^3D000.*"nowhere"', 'so is an unknown database');
SELECT refuses('sub', pg_temp.call('{template1}'), '^3D000.*no template', 'and a template');
SELECT refuses('sub', pg_temp.call(old => conninfo('sub')), '^22023.*this server', 'and the server itself');
SELECT refuses('sub', 'SELECT 1; ' || pg_temp.call(), '^25001', 'it needs transactions of its own');
SELECT run(node, 'CREATE ROLE visitor LOGIN REPLICATION') FROM unnest('{pub,sub}'::text[]) node;
SELECT run('sub:visitor', 'SET ROLE visitor');
SELECT refuses('sub:visitor', pg_temp.call(), '^42501', 'it is for superusers');
SELECT refuses('sub', pg_temp.call(old => conninfo('pub') || ' user=visitor'), '^42501.*log in as a superuser',
               'on both servers');
SELECT refuses('sub', pg_temp.call(old => conninfo('third')), 'too low: max_replication_slots.*too low: max_wal_senders',
               'it checks the old server''s slots and senders');
SELECT run('third', 'CREATE ROLE admin LOGIN SUPERUSER');
SELECT refuses('sub', pg_temp.call(old => format('host=%s port=5432 user=admin', node_directory('third'))), 'too low: max_replication_slots',
               'with no dbname it asks the database "postgres", and not one that is named after the login');

-- The check of the last database is held up.
SELECT pub('CREATE DATABASE zoo'), run('pub/zoo', 'BEGIN', 'LOCK pg_publication'), run_in_background('sub:caller', pg_temp.call());
SELECT wait_for('pub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
SELECT eventually('pub', $$SELECT array_agg(datname) = '{zoo}' FROM pg_stat_activity WHERE backend_type = 'walsender'$$,
                  'it checks one database at a time, with one connection');
SELECT sub($$SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE query ~ '^CALL ddl_sync.subscribe_all' AND state = 'active'$$);
SELECT disconnect('sub:caller'), disconnect('pub/zoo'), pub('DROP DATABASE zoo WITH (FORCE)');

\if :downgrade
SELECT refuses('sub', pg_temp.call(), 'later major', 'an older server cannot copy a later one');
SELECT * FROM skip('the subscriber is the older server', 36);
\else
SELECT pub('DROP EXTENSION ddl_sync', 'CREATE ROLE staff',
           $$CREATE ROLE shop LOGIN PASSWORD 'first' IN ROLE staff CONNECTION LIMIT 9$$,
           'CREATE ROLE "bücher" LOGIN', 'CREATE ROLE leaver LOGIN', 'CREATE ROLE old_name LOGIN',
           $$ALTER ROLE shop SET search_path = public, "Other"$$, $$ALTER ROLE postgres PASSWORD 'theirs'$$,
           'GRANT SET ON PARAMETER log_statement TO shop, leaver', 'CREATE DATABASE shop OWNER shop', 'REVOKE CONNECT ON DATABASE shop FROM PUBLIC',
           'GRANT CREATE ON DATABASE shop TO staff',
           $$CREATE DATABASE legacy TEMPLATE template0 ENCODING 'LATIN1'$$,
           $$CREATE DATABASE "Café 'x'" TEMPLATE template0 ENCODING 'LATIN1'$$,
           'CREATE DATABASE sealed ALLOW_CONNECTIONS false', 'CREATE DATABASE model IS_TEMPLATE true');
SELECT run(target, 'CREATE TABLE t (id serial, note text)', $$INSERT INTO t (note) VALUES ('é')$$)
FROM unnest('{pub/shop,pub/legacy}'::text[]) target;
SELECT run('pub/shop', 'ALTER TABLE t OWNER TO shop');
SELECT sub($$ALTER ROLE postgres PASSWORD 'ours'$$, 'CREATE ROLE monitor LOGIN');
SELECT val('sub', $$SELECT rolpassword FROM pg_authid WHERE rolname = 'postgres'$$) AS own_password \gset

-- The checks

SELECT shell(node, 'mkdir fast') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub(format('CREATE TABLESPACE fast LOCATION %L', node_directory('pub') || '/fast'),
           'CREATE DATABASE extra1', 'CREATE DATABASE extra2');
SELECT run('pub/shop', 'CREATE INDEX ON t (id) TABLESPACE fast', 'CREATE EXTENSION dblink',
           $$UPDATE pg_extension SET extname = 'unpackaged' WHERE extname = 'dblink'$$);
SELECT sub('CREATE DATABASE legacy'), run('pub/shop', 'ALTER TABLE t REPLICA IDENTITY NOTHING', 'CREATE PUBLICATION feed FOR ALL TABLES');
SELECT error_of('sub', pg_temp.call()) AS refusal \gset
SELECT matches(:'refusal'::text, '^55000.*missing package: unpackaged.*It is used in shop', 'it checks packages');
SELECT matches(:'refusal'::text, 'no replica identity: public.t in shop', 'and tables that the application could no longer update');
SELECT is(:'refusal'::text ~ 'publication of all tables: feed in shop', major('pub') < 19, 'and publications that would get the queue');
SELECT matches(:'refusal'::text, 'CREATE TABLESPACE fast', 'and tablespaces');
SELECT matches(:'refusal'::text, 'max_logical_replication_workers = 7.*max_worker_processes = 13', 'and workers');
SELECT matches(:'refusal'::text, 'other locale: legacy.*LATIN1', 'and a database that is there already');
SELECT is(val('sub', $$SELECT count(*) FROM pg_roles WHERE rolname = 'shop'$$) ||
          val('pub/shop', $$SELECT count(*) FROM pg_extension WHERE extname = 'ddl_sync'$$), '00',
          'all before it changes either server');
SELECT sub(format('CREATE TABLESPACE fast LOCATION %L', node_directory('sub') || '/fast'), 'DROP DATABASE legacy');
SELECT pub('DROP DATABASE extra1', 'DROP DATABASE extra2');
SELECT run('pub/shop', 'ALTER TABLE t REPLICA IDENTITY DEFAULT', 'DROP PUBLICATION feed', $$UPDATE pg_extension SET extname = 'dblink' WHERE extname = 'unpackaged'$$);

-- Failures

SELECT sub('CREATE DATABASE shop', 'ALTER DATABASE shop SET default_transaction_read_only = on');
SELECT run('sub/shop', 'SET default_transaction_read_only = off', 'CREATE TABLE t (own int)');
SELECT refuses('sub', pg_temp.call(), '^42P07.*"t" already exists.*again to finish', 'an error in one database reaches the caller');
SELECT run('sub/shop', 'DROP TABLE t', 'ALTER DATABASE shop RESET ALL');

SELECT run('pub/shop:author', 'BEGIN', 'CREATE TABLE open (id int)');
SELECT val('sub:caller', 'SELECT pg_backend_pid()') AS caller \gset
SELECT run_in_background('sub:caller', pg_temp.call());
SELECT wait_for('pub', $$SELECT count(*) = 1 FROM pg_replication_slots WHERE temporary$$);
SELECT sub(format('SELECT pg_cancel_backend(%s)', :caller));
SELECT eventually('sub', $$SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'ddl_sync worker'$$,
                  'a cancel ends its workers');
SELECT disconnect('sub:caller'), run('pub/shop:author', 'COMMIT');

-- As after a crash just before the subscription's commit.
SELECT run('pub/shop', format($$SELECT pg_create_logical_replication_slot(%L, 'pgoutput')::text$$,
                              val('sub', $$SELECT label FROM pg_shseclabel WHERE provider = 'ddl_sync_slot'$$)));

-- No connection is needed from the new server to itself.
SELECT shell('sub', $$printf 'local postgres all trust\n' >data/pg_hba.conf && pg_ctl reload$$);
SELECT matches(psql('sub', pg_temp.call()), 'copy_schema: done.*database "shop" follows',
               'the same call finishes, whatever pg_hba.conf says, and passes on notices');
SELECT shell('sub', $$printf 'local all all trust\n' >data/pg_hba.conf && pg_ctl reload$$);

-- The result

CREATE FUNCTION pg_temp.cluster(node text) RETURNS text[] LANGUAGE sql RETURN vals(node, $$
    SELECT (to_jsonb(r) - 'oid')::text FROM pg_authid r WHERE rolname !~ '^(pg_|postgres$|monitor$)'
    UNION SELECT format('%s in %s', member::regrole, roleid::regrole) FROM pg_auth_members WHERE member >= 16384
    UNION SELECT format('%s has %s', setrole::regrole, setconfig) FROM pg_db_role_setting WHERE setdatabase = 0
    UNION SELECT format('%s %s', parname, item) FROM pg_parameter_acl, unnest(paracl) item
    UNION SELECT ROW(datname, datdba::regrole, encoding, datcollate, datctype)::text FROM pg_database
          WHERE datallowconn AND NOT datistemplate
    ORDER BY 1$$);
SELECT is(pg_temp.cluster('sub'), pg_temp.cluster('pub'), 'the new server has the roles and the databases');
SELECT is(val('sub', $$SELECT count(*) FROM pg_database WHERE datname IN ('sealed', 'model')$$), '0',
          'but no template, nor one that takes no connections');
SELECT is(val('sub', $$SELECT rolpassword FROM pg_authid WHERE rolname = 'postgres'$$), :'own_password',
          'the caller keeps its own password');
SELECT is(val('sub', $$SELECT has_database_privilege('leaver', 'shop', 'CONNECT')$$), 'f',
          'a database is no more open than the old one');
SELECT run('pub/shop', 'SET ROLE staff', 'CREATE SCHEMA reports', 'RESET ROLE', $$UPDATE t SET note = 'keyless'$$);
SELECT converges('a database follows', 'pub/shop', 'sub/shop');
SELECT converges('and one of another encoding', 'pub/legacy', 'sub/legacy');
SELECT eventually('pub', 'SELECT count(*) = 4 AND bool_and(active) FROM pg_replication_slots',
                  'each has one slot, and the failed calls have left none');

-- What changes afterwards

SELECT pub($$CREATE ROLE late LOGIN PASSWORD 'second' IN ROLE shop$$);
SELECT run('pub/shop', 'SET ROLE late', 'ALTER TABLE t ADD price int', 'RESET ROLE',
           'CREATE ROLE brief; GRANT SELECT ON t TO brief; REVOKE ALL ON t FROM brief; DROP ROLE brief');
SELECT converges('a later role does not stop it, even one that needs its membership', 'pub/shop', 'sub/shop');
SELECT sub('DROP ROLE brief');

SELECT run('pub/shop', 'GRANT SELECT ON t TO old_name');
SELECT catch_up('pub/shop', 'sub/shop');
SELECT bool_and(major(node) >= 15 AND val(node, $$SELECT count(*) FROM pg_collation WHERE collname = 'de-x-icu'$$) = '1') AS has_icu
FROM unnest('{pub,sub}'::text[]) node \gset
SELECT pub('CREATE DATABASE later OWNER late' ||
           CASE WHEN :'has_icu' THEN $$ TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'de'$$ ELSE '' END,
           'REVOKE ALL ON PARAMETER log_statement FROM leaver', 'DROP ROLE leaver',
           'ALTER ROLE old_name RENAME TO new_name', 'CREATE ROLE old_name',
           $$ALTER ROLE shop PASSWORD 'third'$$, 'REVOKE staff FROM shop', 'ALTER ROLE shop RESET ALL');
SELECT run('pub/later', 'CREATE TABLE u AS SELECT 1 AS id');

-- The publication needs a lock on this table, which has no key.
SELECT run('pub/later:reader', 'BEGIN', 'TABLE u'), run_in_background('sub:caller', pg_temp.call('{later}'));
SELECT wait_for('pub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
SELECT run('pub/later', format('SET statement_timeout = %L', '30 s'));
SELECT is(error_of('pub/later', 'INSERT INTO u VALUES (2)'), NULL, 'while it waits for a lock, it lets the application go on');
SELECT run('pub/later:reader', 'COMMIT');
SELECT lives_ok($$SELECT await('sub:caller')$$, 'and tries again');
SELECT converges('another call takes in a new database', 'pub/later', 'sub/later');
SELECT is(val('sub/later', $$SELECT 'a' < 'B'$$), :'has_icu', 'with its locale');
SELECT is(pg_temp.cluster('sub'), pg_temp.cluster('pub'), 'and follows what has become of the roles');
SELECT converges('a renamed role keeps its privileges, also if another has taken its name', 'pub/shop', 'sub/shop');
SELECT is(val('sub', $$SELECT rolcanlogin FROM pg_roles WHERE rolname = 'monitor'$$), 't',
          'a role of the new server''s own stays');

SELECT pub('CREATE ROLE blue', 'CREATE ROLE green', 'CREATE ROLE live', 'CREATE ROLE next'), sub(pg_temp.call());
SELECT val('sub', $$SELECT '{green,blue,next}'::regrole[]::oid[]$$) AS role_oids \gset
SELECT pub('ALTER ROLE blue RENAME TO spare; ALTER ROLE green RENAME TO blue; ALTER ROLE spare RENAME TO green',
           'DROP ROLE live; ALTER ROLE next RENAME TO live'), sub(pg_temp.call());
SELECT is(val('sub', $$SELECT '{blue,green,live}'::regrole[]::oid[]$$), :'role_oids',
          'roles can swap their names, or take that of a dropped one');
SELECT is(pg_temp.cluster('sub'), pg_temp.cluster('pub'), 'and no other is left over');

SELECT major('sub') >= 16 AS applies_as_owner \gset
\if :applies_as_owner
SELECT run('pub/later', 'CREATE TABLE guarded AS SELECT 1 AS id', 'ALTER TABLE guarded OWNER TO shop'), catch_up('pub/later', 'sub/later');
SELECT run('pub/later', 'ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY'), catch_up('pub/later', 'sub/later');
SELECT psql('sub', pg_temp.call()) AS warning \gset
SELECT matches(:'warning'::text, 'WARNING:  row security: public.guarded in later', 'it warns of a table whose rows cannot be applied');
SELECT run('sub/later', $$SELECT ddl_sync.resync('ddl_sync_cluster', 'guarded')$$);
SELECT wait_for('sub/later', $$SELECT state = 'failed' FROM ddl_sync.status$$);
SELECT refuses('sub/later', $$CALL ddl_sync.cutover('ddl_sync_cluster', timeout => '3 s')$$,
               '^55000.*cannot catch up: the copy of table "public.guarded" has failed', 'a cutover says that its copy fails');
SELECT run('sub/later', substring(:'warning' FROM 'HINT:  (ALTER SUBSCRIPTION[^\n]*)'));
SELECT eventually('sub/later', 'SELECT count(*) = 1 FROM guarded', 'the warning''s fix works');
SELECT unalike(psql('sub', pg_temp.call()), '%row security%', 'and ends it');
\else
SELECT skip('rows are applied as a superuser', 4);
\endif

SELECT sub('GRANT CONNECT ON DATABASE template1 TO "bücher"');
SELECT pub('DROP ROLE "bücher"');
SELECT matches(psql('sub', pg_temp.call()), 'WARNING:  role "bücher" is gone', 'a dropped role that is needed is named');
SELECT is(val('sub', $$SELECT rolcanlogin FROM pg_roles WHERE rolname = 'bücher'$$), 'f', 'and cannot log in');

SELECT sub('CREATE ROLE keeper SUPERUSER LOGIN'), pub('CREATE ROLE keeper LOGIN');
SELECT matches(psql('sub', E'\\connect - keeper\n' || pg_temp.call()), 'ERROR:  role "keeper" would lose its rights',
               'the caller does not shut itself out');
SELECT refuses('sub', pg_temp.call(old => conninfo('third')), 'other server: legacy', 'a second old server is refused');
SELECT unalike(shell('sub', 'pg_dumpall --globals-only'), '%SECURITY LABEL%', 'a dump of the roles has nothing of the extension''s');
SELECT unalike(server_log('sub'), '%SCRAM-SHA-256$%', 'no password''s hash is in the log');
\endif

SELECT * FROM finish();
