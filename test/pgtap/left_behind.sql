-- What would stay behind bars a cutover until it is accepted, and what the cutover brings is exact.
SELECT plan(31);

CREATE FUNCTION pg_temp.errors() RETURNS text[] LANGUAGE sql RETURN vals('sub', $$
    SELECT problem || ': ' || object FROM ddl_sync.preflight('sub') WHERE severity = 'error' ORDER BY 1$$);
CREATE FUNCTION pg_temp.accept(object text) RETURNS void LANGUAGE sql
    AS $$ SELECT sub(format('SELECT ddl_sync.accept_drift(''sub'', %L)', object)) $$;
CREATE FUNCTION pg_temp.large_objects(node text) RETURNS text[] LANGUAGE sql RETURN vals(node, $$
    SELECT concat_ws(' ', oid, lomowner::regrole, lomacl, length(lo_get(oid)), md5(lo_get(oid)),
                     ARRAY(SELECT refobjid::regrole::text FROM pg_shdepend WHERE objid = m.oid ORDER BY 1))
    FROM pg_largeobject_metadata m WHERE oid < 2000 ORDER BY 1$$);

SELECT run(node, 'CREATE ROLE app', 'CREATE ROLE "dele""gate"', 'CREATE ROLE reader', 'CREATE ROLE staff')
FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int, secret text)', 'CREATE TABLE log (line text)', 'CREATE SCHEMA shop',
           $$INSERT INTO log VALUES ('once')$$, 'CREATE SEQUENCE ahead', 'CREATE SEQUENCE down INCREMENT -1',
           'CREATE SEQUENCE wheel MAXVALUE 9 CYCLE'), catch_up();
SELECT is(pg_temp.errors(), '{}', 'nothing is in the way at first');

SELECT pub($$CREATE SUBSCRIPTION feed CONNECTION '' PUBLICATION feed WITH (connect = false, slot_name = NONE)$$);
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, 'subscription of its own, "feed"', 'a subscription of the publisher''s is');
SELECT pub('DROP SUBSCRIPTION feed');

-- Roles
SELECT run(node, 'CREATE ROLE manager CREATEROLE') FROM unnest('{pub,sub}'::text[]) node;
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.preflight('sub') WHERE problem = 'createrole'$$)::int,
          (major('pub') < 16 AND major('sub') >= 16)::int, 'a role is named whose CREATEROLE will mean less');
SELECT pub('ALTER ROLE manager SET force_parallel_mode = off') WHERE major('pub') < 16;
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.preflight('sub') WHERE problem = 'unknown setting'$$)::int,
          (major('pub') < 16 AND major('sub') >= 16)::int, 'and a setting that the subscriber lacks');
SELECT pub($$ALTER ROLE manager IN DATABASE postgres SET session_preload_libraries = plpgsql, not_installed$$);
SELECT is(ARRAY(SELECT e FROM unnest(pg_temp.errors()) e WHERE e ~ 'library'), '{missing library: not_installed}', 'a library that sessions would fail to load is an error');
SELECT $$FROM ddl_sync.preflight('sub') WHERE problem IN ('createrole', 'unknown setting', 'missing library')$$ AS these \gset
SELECT sub(fix) FROM unnest(vals('sub', 'SELECT fix ' || :'these')) fix;
SELECT is(val('sub', 'SELECT count(*) ' || :'these'), '0', 'the fixes of those work as they are printed');
SELECT sub($$SELECT ddl_sync.unaccept_drift('sub', object) FROM ddl_sync.accepted_drift GROUP BY object$$);
SELECT run(node, 'DROP ROLE manager') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('GRANT staff TO app', $$ALTER ROLE app SET search_path = shop, "a, b"$$, $$ALTER ROLE ALL SET app.mode = 'on'$$,
           'CREATE ROLE unused', 'CREATE ROLE late LOGIN'),
       sub('ALTER ROLE reader BYPASSRLS', 'GRANT pg_read_all_data TO staff', $$ALTER ROLE staff SET work_mem = '1MB'$$,
           'CREATE ROLE own LOGIN IN ROLE app');
SELECT is(pg_temp.errors(), '{missing role: late, role attributes: reader, role membership: app, role membership: staff,
                              role setting: ALL, role setting: app, role setting: staff}',
          'roles differ either way, but not by one that is unused or the subscriber''s own');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, '^55000: cutover: missing role: late, role attributes: reader, ',
               'a cutover names all errors at once');
SELECT pg_temp.accept('reader');
SELECT is(vals('sub', $$SELECT problem || ': ' || object FROM ddl_sync.accepted_drift$$), '{role attributes: reader}',
          'one can be accepted');
SELECT ok('role attributes: reader' <> ALL (pg_temp.errors()), 'and is then no longer found');
SELECT sub('ALTER ROLE reader SUPERUSER');
SELECT ok('role attributes: reader' = ANY (pg_temp.errors()), 'until it changes');
SELECT pg_temp.accept('reader'), sub($$SELECT ddl_sync.unaccept_drift('sub', 'reader')$$);
SELECT ok('role attributes: reader' = ANY (pg_temp.errors()), 'or the acceptance is taken back');
SELECT refuses('sub', $$SELECT ddl_sync.accept_drift('sub', 'unused')$$, '^42704', 'what is not found cannot be accepted');
SELECT sub(VARIADIC vals('sub', $$SELECT fix FROM ddl_sync.preflight('sub') WHERE severity = 'error'$$));

-- Consumers, transaction IDs, kinds, and the subscriber's own
SELECT pub($$SELECT pg_create_logical_replication_slot('feed', 'pgoutput')$$,
           $$SELECT pg_create_physical_replication_slot('standby')$$, 'CREATE DOMAIN stamp AS xid8',
           'CREATE TABLE event (id int PRIMARY KEY, a stamp[], b bigint DEFAULT txid_current(), c bigint)',
           $$SELECT lo_from_bytea(1001, 'theirs')$$, 'CREATE PUBLICATION search FOR TABLE t (id, v) WHERE (id > 1)',
           $$CREATE PUBLICATION schemas FOR TABLES IN SCHEMA shop WITH (ddl = 'table', publish = 'insert')$$,
           $$CREATE PUBLICATION plain FOR ALL TABLES WITH (ddl = 'none', publish = 'insert')$$,
           'ALTER PUBLICATION search OWNER TO app'), catch_up();
SELECT sub($$SELECT lo_from_bytea(id, 'ours') FROM unnest('{1001,2001}'::oid[]) id$$, 'CREATE PUBLICATION search',
           $$ALTER SUBSCRIPTION sub SET (ddl = 'table, index')$$), catch_up();
SELECT pub('CREATE VIEW v AS TABLE t'), catch_up();
SELECT is(pg_temp.errors(), '{kind not taken: view public.v, other consumer: feed, own large objects: large objects,
                              publication: search, stored transaction IDs: public.event.a,
                              stored transaction IDs: public.event.b}', 'each of the other errors is found');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, 'own large objects', 'and bars the cutover');
SELECT is(val('sub', $$SELECT convert_from(lo_get(1001), 'UTF8')$$), 'ours', 'which has overwritten nothing');
SELECT sub('SELECT lo_unlink(1001)', 'CREATE VIEW v AS TABLE t',
           $$SELECT ddl_sync.accept_drift('sub', object) FROM ddl_sync.preflight('sub') WHERE severity = 'error'$$);
SELECT is(pg_temp.errors(), '{}', 'until all are mended or accepted');

-- Rows
SELECT sub($$INSERT INTO log VALUES ('once')$$, 'INSERT INTO t VALUES (7)');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, '^55000: cutover: rows differ: rows of public.log\n',
               'the rows of tables with no key are compared');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', dry_run => true)$$,
               'rows of public.log, rows differ: rows of public.t\n', 'and in a dry run all rows');
SELECT pg_temp.accept('rows of public.log');

-- A call that fails after it has copied the large objects.
SELECT pub($$SELECT lo_from_bytea(id, 'head') FROM generate_series(1002, 1005) id$$,
           $$SELECT lo_truncate(lo_open(1002, x'60000'::int), 65536)$$,
           $$SELECT lo_truncate(lo_open(1003, x'60000'::int), 4096)$$, $$SELECT lo_put(1003, 9000, 'tail')$$,
           'ALTER LARGE OBJECT 1002 OWNER TO app', 'GRANT SELECT ON LARGE OBJECT 1002 TO "dele""gate" WITH GRANT OPTION',
           'SET ROLE "dele""gate"', 'GRANT SELECT ON LARGE OBJECT 1002 TO reader, PUBLIC', 'RESET ROLE',
           'REVOKE ALL ON LARGE OBJECT 1004 FROM CURRENT_USER',
           $$BEGIN; INSERT INTO t VALUES (2); PREPARE TRANSACTION 'undecided'$$);
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', timeout => '1 s')$$, 'undecided', 'a later failure');
SELECT is(val('sub', 'SELECT count(*) FROM pg_largeobject_metadata'), '6', 'leaves its copies');
SELECT is(pg_temp.errors(), '{}', 'which are not taken for the subscriber''s own');

SELECT disconnect('pub');
SELECT pub($$COMMIT PREPARED 'undecided'$$, 'SELECT lo_unlink(1005)', $$SELECT setval('ahead', 5)$$,
           $$SELECT setval('down', -5)$$, $$SELECT setval('wheel', 2)$$,
           'GRANT TEMP ON DATABASE postgres TO staff WITH GRANT OPTION', 'SET ROLE staff',
           'GRANT TEMP ON DATABASE postgres TO reader', 'RESET ROLE',
           'ALTER DATABASE postgres SET a_rather_long_name_of_an_application.and_an_equally_long_name_of_its_setting = 5');
SELECT sub($$SELECT setval('ahead', 50)$$, $$SELECT setval('down', -50, false)$$, $$SELECT setval('wheel', 8)$$);
SELECT major('sub') >= 18 AS has_defaults \gset
\if :has_defaults
SELECT sub('ALTER DEFAULT PRIVILEGES GRANT SELECT ON LARGE OBJECTS TO staff',
           $$SELECT ddl_sync.accept_drift('sub', object) FROM ddl_sync.preflight('sub') WHERE severity = 'error'$$);
\endif
SELECT is(error_of('sub', $$CALL ddl_sync.cutover('sub')$$), NULL, 'the next call goes through');

SELECT disconnect('pub');
SELECT is(pg_temp.large_objects('sub'), pg_temp.large_objects('pub'),
          'large objects keep their length, privileges and grantors');
SELECT is(val('sub', $$SELECT convert_from(lo_get(2001), 'UTF8')$$), 'ours', 'and the subscriber keeps its own');
SELECT is(val('sub', $$SELECT concat_ws(' ', nextval('ahead'), nextval('down'), nextval('wheel'))$$), '51 -50 3',
          'no sequence goes backwards, unless it cycles');
SELECT is(vals('sub', $$SELECT concat_ws(' ', pubname, pubowner::regrole, ddl, puballtables, pubupdate,
                            (SELECT attnames || rowfilter::name FROM pg_publication_tables t
                             WHERE t.pubname = p.pubname AND t.pubname = 'search'),
                            (SELECT pnnspid::regnamespace FROM pg_publication_namespace WHERE pnpubid = p.oid))
                        FROM pg_publication p JOIN ddl_sync.publications ON publication = pubname ORDER BY 1$$),
          ARRAY['plain postgres none t f', 'schemas postgres table f f shop', 'search app none f t {id,v,"(id > 1)"}'],
          'the other publications have come');
SELECT ok('reader=T/staff' = ANY (vals('sub', $$SELECT unnest(datacl) FROM pg_database WHERE datname = 'postgres'$$)),
          'a grant on the database has kept its grantor');
SELECT is(psql('sub', 'SHOW a_rather_long_name_of_an_application.and_an_equally_long_name_of_its_setting'), '5',
          'and a setting has kept its long name');

-- The locale
SELECT pub('SELECT ddl_sync.reopen()'), disconnect('pub');
SELECT pub($$CREATE DATABASE shop TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'$$),
       sub($$CREATE DATABASE shop TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'$$);
SELECT run(node, 'CREATE EXTENSION ddl_sync') FROM unnest('{pub/shop,sub/shop}'::text[]) node;
SELECT run('pub/shop', $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all'$$, name => 'shop', publisher => 'pub/shop', subscriber => 'sub/shop');
SELECT refuses('sub/shop', $$CALL ddl_sync.cutover('shop')$$, 'encoding or locale.*UTF8.*LATIN1', 'another encoding is an error');
SELECT run('sub/shop', val('sub/shop', $$SELECT fix FROM ddl_sync.preflight('shop') WHERE object = 'locale'$$));
SELECT is(error_of('sub/shop', $$CALL ddl_sync.cutover('shop')$$), NULL, 'until it is accepted');

SELECT * FROM finish();
