-- What a database gets while one of its publications carries DDL, and no longer.
SELECT plan(15);

CREATE FUNCTION pg_temp.lists_queue() RETURNS bool LANGUAGE sql
    RETURN val('pub', $$SELECT count(*) > 0 FROM pg_publication_tables WHERE pubname = 'plain' AND schemaname = 'ddl_sync'$$)::bool;
CREATE FUNCTION pg_temp.is_loaded(target text DEFAULT 'pub') RETURNS bool LANGUAGE sql
    RETURN psql(target, $$SELECT count(*) > 0 FROM pg_settings WHERE name = 'ddl_sync.capture'$$)::bool;

SELECT run(node, 'CREATE ROLE leaver', 'CREATE ROLE heir', 'CREATE TABLE t (id int PRIMARY KEY)', 'ALTER TABLE t OWNER TO leaver')
FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('CREATE PUBLICATION plain FOR ALL TABLES', 'CREATE DATABASE other', 'ALTER DATABASE postgres SET session_preload_libraries = plpgsql');
SELECT ok(NOT pg_temp.lists_queue() AND NOT pg_temp.is_loaded(), 'the extension alone puts nothing in a publication or a session');
SELECT refuses('pub', $$CREATE PUBLICATION pub FOR TABLE t WITH (ddl = 'table')$$, $$(?s)^55000.*"plain".*HINT.*ddl = 'none'$$,
               'the option is refused beside a FOR ALL TABLES publication that has not consented')
WHERE major('pub') < 19;
SELECT skip('19 excepts the queue from such a publication') WHERE major('pub') >= 19;
SELECT pub($$ALTER PUBLICATION plain SET (ddl = 'none')$$);
SELECT ok(NOT pg_temp.lists_queue(), 'consent alone changes nothing');
SELECT replicate('table', 'FOR TABLE t');
SELECT ok(pg_temp.lists_queue() AND pg_temp.is_loaded(), 'with the option, the queue is published and new sessions have the library');
SELECT ok(NOT pg_temp.is_loaded('pub/other'), 'in this database alone');
SELECT refuses('pub', 'CREATE PUBLICATION late FOR ALL TABLES', '^55000.*"late"', 'a new FOR ALL TABLES publication needs consent too')
WHERE major('pub') < 19;
SELECT skip('19 excepts the queue from such a publication') WHERE major('pub') >= 19;
SELECT psql('pub', 'REASSIGN OWNED BY leaver TO heir'), catch_up();
SELECT is(val('sub', $$SELECT tableowner FROM pg_tables WHERE tablename = 't'$$), 'heir',
          'a statement that fires no event arrives from a new session');

SELECT pub('CREATE ROLE picky', 'ALTER ROLE picky SET session_preload_libraries = plpgsql');
SELECT is(vals('pub', $$SELECT object FROM ddl_sync.preflight_publisher('pub')$$),
          CASE WHEN major('pub') < 17 THEN '{picky}' ELSE '{}' END::text[], 'before 17, a role with its own list of libraries is named');
SELECT pub(fix) FROM unnest(vals('pub', $$SELECT fix FROM ddl_sync.preflight_publisher('pub')$$)) fix;
SELECT is(vals('pub', $$SELECT object FROM ddl_sync.preflight_publisher('pub')$$), '{}', 'with a fix');

SELECT shell('pub', 'pg_dump | psql -Xq -v ON_ERROR_STOP=1 other') \gset
SELECT is(vals('pub/other', $$SELECT pubname FROM pg_publication_tables WHERE schemaname = 'ddl_sync' ORDER BY 1$$), '{plain,pub}',
          'a restore goes through');
SELECT ok(pg_temp.is_loaded('pub/other'), 'and gets the library');

SELECT sub('CREATE PUBLICATION feed FOR ALL TABLES');
SELECT is(val('sub', $$SELECT count(*) FROM pg_publication_tables WHERE schemaname = 'ddl_sync'$$), '0',
          'a node that only subscribes lists no queue');
SELECT restart('sub', 'immediate'), pub('ALTER TABLE t ADD v int');
SELECT converges('and replays with that queue, also after a crash');

SELECT pub('DROP PUBLICATION pub');
SELECT ok(NOT pg_temp.lists_queue() AND NOT pg_temp.is_loaded(), 'it all ends with the last such publication');
SELECT is(psql('pub', 'SHOW session_preload_libraries'), 'plpgsql', 'and the database has its own setting back');

SELECT * FROM finish();
