-- A subscriber with a life of its own: its views, indexes and roles, a flat copy, and replace().
SELECT plan(29);

CREATE FUNCTION pg_temp.history(outcome text) RETURNS text[] LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT vals('sub', format('SELECT statement FROM ddl_sync.history WHERE outcome = %L ORDER BY handled_at', outcome));
$$;
CREATE FUNCTION pg_temp.own_objects() RETURNS text LANGUAGE sql
    RETURN shell('sub', $$pg_dump -s | grep -v '^\\\|^ *v '$$);

SELECT run(node, 'CREATE ROLE analyst', 'CREATE ROLE reader', 'CREATE ROLE migrator')
FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int, w int)', 'INSERT INTO t VALUES (1, 1, 1)',
           'GRANT SELECT ON t TO analyst', 'CREATE VIEW published AS SELECT w FROM t');
SELECT catch_up();
SELECT sub('CREATE VIEW report WITH (security_barrier) AS SELECT id, v FROM t',
           'CREATE VIEW summary AS SELECT max(v) FROM report', 'ALTER VIEW report OWNER TO analyst',
           'CREATE MATERIALIZED VIEW kept AS TABLE report', 'CREATE INDEX ON kept (id)',
           'CREATE STATISTICS together ON id, v FROM kept', 'ALTER STATISTICS together SET STATISTICS 7',
           'ALTER TABLE kept CLUSTER ON kept_id_idx, ALTER id SET STATISTICS 9',
           $$CREATE FUNCTION rows_of() RETURNS SETOF report LANGUAGE sql AS 'TABLE report'$$,
           'CREATE FUNCTION has_values() RETURNS bool RETURN EXISTS (SELECT v FROM t)',
           'ALTER FUNCTION rows_of OWNER TO analyst', 'REVOKE ALL ON FUNCTION rows_of FROM PUBLIC',
           'GRANT ALL ON FUNCTION rows_of TO reader', $$COMMENT ON FUNCTION rows_of IS 'all'$$,
           'CREATE VIEW counted AS SELECT count(*) FROM rows_of()',
           'GRANT SELECT ON summary TO reader WITH GRANT OPTION', 'GRANT SELECT (id) ON report TO reader',
           $$COMMENT ON VIEW summary IS 'daily'$$,
           $$CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END'$$,
           'CREATE TRIGGER instead INSTEAD OF INSERT ON report FOR EACH ROW EXECUTE FUNCTION pass()',
           'CREATE TRIGGER audit AFTER UPDATE OF v ON t FOR EACH ROW EXECUTE FUNCTION pass()',
           'ALTER TABLE t ENABLE REPLICA TRIGGER audit', 'CREATE POLICY positive ON t USING (v > 0)',
           'ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO migrator');
SELECT pg_temp.own_objects() AS before \gset
SELECT pub('ALTER TABLE t ALTER v TYPE bigint USING v + 5000000000 + (random() * 0)::int');
SELECT catch_up();
SELECT is(pg_temp.own_objects(), :'before', 'views, triggers, functions and a policy survive a change of type as they were');
SELECT is(val('sub', 'SELECT (max, v)::text FROM summary, kept'), '(5000000001,5000000001)', 'and show the new values');

SELECT pub('ALTER TABLE t ALTER v TYPE jsonb USING to_jsonb(v)');
SELECT stalls('does not exist', 'one that does not fit the new type stops the subscription');
SELECT is(pg_temp.own_objects(), :'before', 'and nothing is lost');
SELECT sub('ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM migrator');
SELECT sub('DROP VIEW summary', 'DROP POLICY positive ON t', 'CREATE VIEW narrow AS SELECT w FROM t WHERE w > 7');

SELECT pub('ALTER TABLE t DROP w CASCADE');
SELECT matches(array_to_string(pg_temp.history('dropped'), '|'),
               '^view public.narrow: CREATE VIEW public.narrow AS[^|]*w > 7\)$',
               'history has the definition of an own view that CASCADE took, and not of a published one');
SELECT matches(server_log('sub'), 'dropped the subscriber''s own view public.narrow: CREATE VIEW', 'so has the log');
SELECT sub('DROP VIEW report CASCADE', 'DROP FUNCTION pass, has_values CASCADE');

SELECT pub($$CREATE TYPE phase AS ENUM ('open', 'it''s', 'gone')$$, $$CREATE TYPE fewer AS ENUM ('open', 'it''s')$$,
           'CREATE TABLE task (id int PRIMARY KEY, state text)', 'CREATE TABLE step (id int PRIMARY KEY, state phase)',
           $$INSERT INTO task VALUES (1, 'open'), (2, 'it''s')$$, $$INSERT INTO step VALUES (1, 'open')$$);
SELECT catch_up();
SELECT sub($$CREATE VIEW open_tasks AS SELECT task.id, 'open' AS state FROM task, step
             WHERE task.state IN ('open', 'it''s') AND task.state IS DISTINCT FROM 'it''s'
                 AND step.state = 'open' AND step.state NOT IN ('it''s', 'it''s')$$);
SELECT pub('ALTER TABLE task ALTER state TYPE phase USING state::phase');
SELECT catch_up();
SELECT is(vals('sub', 'SELECT open_tasks::text FROM open_tasks'), '{"(1,open)"}', 'a view''s labels follow text into an enum');
SELECT pub('ALTER TABLE task ALTER state TYPE fewer USING state::text::fewer',
           'ALTER TABLE step ALTER state TYPE fewer USING state::text::fewer', 'DROP TYPE phase');
SELECT catch_up();
SELECT is(vals('sub', 'SELECT open_tasks::text FROM open_tasks'), '{"(1,open)"}', 'and into another, a table at a time');
SELECT pub('ALTER TABLE task ALTER state TYPE text');
SELECT catch_up();
SELECT is(vals('sub', 'SELECT open_tasks::text FROM open_tasks'), '{"(1,open)"}', 'and out again');
SELECT sub('DROP VIEW open_tasks');

SELECT pub('CREATE TABLE sale (id int PRIMARY KEY, total int)', 'ALTER TABLE sale OWNER TO migrator',
           'GRANT SELECT ON sale TO analyst', 'INSERT INTO sale VALUES (1, 2)');
SELECT catch_up();
SELECT sub('CREATE SCHEMA shut', 'CREATE SCHEMA shut_too',
           'CREATE VIEW shut.base AS TABLE sale', 'GRANT SELECT ON shut.base TO analyst',
           'CREATE MATERIALIZED VIEW shut_too.copy AS TABLE shut.base', 'ALTER TABLE shut_too.copy OWNER TO analyst',
           'GRANT SELECT ON shut_too.copy TO reader', 'CREATE INDEX ON shut_too.copy (id)',
           $$CREATE FUNCTION shut.audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END'$$,
           'REVOKE EXECUTE ON FUNCTION shut.audit FROM PUBLIC',
           'CREATE TRIGGER audit AFTER UPDATE OF total ON sale FOR EACH ROW EXECUTE FUNCTION shut.audit()');
\set shut 'shell(''sub'', $$pg_dump -s -n ''shut*'' | grep -v ''^\\\\''$$)'
SELECT :shut AS before \gset
SELECT pub('ALTER TABLE sale ALTER total TYPE bigint');
SELECT stalls('permission denied for schema shut\M', 'an owner is lent no other schema that its view names');
SELECT sub('GRANT USAGE ON SCHEMA shut TO analyst');
SELECT catch_up();
SELECT sub('REVOKE USAGE ON SCHEMA shut FROM analyst');
SELECT is(val('sub', $$SELECT (pg_typeof(total), tgname)::text FROM shut_too.copy, pg_trigger
                       WHERE tgrelid = 'sale'::regclass AND NOT tgisinternal$$), '(bigint,audit)',
          'objects are rebuilt whose owners may not use their schemas or functions');
SELECT is(:shut, :'before', 'and the owners are left with no more rights than they had');
SELECT sub('DROP SCHEMA shut, shut_too CASCADE');

SELECT sub('CREATE INDEX ON t (v)', 'CREATE INDEX other ON t (id)');
SELECT pub('CREATE INDEX ON t (v)', 'CREATE INDEX other ON t (id DESC)');
SELECT stalls('"other" already exists', 'an index with the same name but another definition stops it');
SELECT sub('DROP INDEX other');
SELECT is(pg_temp.history('adopted'), '{"CREATE INDEX ON t (v)"}', 'one with the same definition is adopted');

SELECT sub($$ALTER SUBSCRIPTION sub SET (missing_roles = 'create')$$);
SELECT pub($$CREATE ROLE "new hire" LOGIN CREATEDB$$, 'CREATE ROLE newcomer', 'GRANT CREATE ON SCHEMA public TO PUBLIC',
           'GRANT SELECT ON t TO "new hire"', 'SET ROLE newcomer', 'CREATE TABLE theirs (id int)', 'RESET ROLE');
SELECT converges('a missing grantee and a missing author are created');
SELECT is(val('sub', $$SELECT rolcanlogin OR rolcreatedb FROM pg_roles WHERE rolname = 'new hire'$$), 'f',
          'with no login and no attribute');
SELECT is(pg_temp.history('role created'), '{"new hire",newcomer}', 'and recorded');

SELECT refuses('sub', $$SELECT ddl_sync.replace('sub', 'DROP TABLE t')$$, '^55000', 'replace() needs a failed statement');
SELECT sub('CREATE TABLE job (id int PRIMARY KEY)', 'ALTER TABLE job OWNER TO migrator');
SELECT pub('SET ROLE migrator',
           'CREATE TABLE job (id int PRIMARY KEY, a int, b int); INSERT INTO job VALUES (1, 2, 3)', 'RESET ROLE');
SELECT stalls('"job" already exists', 'a table of the subscriber''s own is in the way');
SELECT refuses('sub', $$SELECT ddl_sync.replace('sub', 'DELETE FROM t')$$, 'DELETE is not DDL', 'it takes only DDL');
SELECT refuses('sub', $$SET LOCAL ROLE reader; SELECT ddl_sync.replace('sub', 'DROP TABLE t')$$, '^42501',
               'only from the subscription''s owner');
SELECT sub($$SELECT ddl_sync.replace('sub', 'DROP TABLE t')$$);
SELECT stalls('must be owner of table t', 'the replacement has the rights of the statement''s author');
SELECT sub($$SELECT ddl_sync.replace('sub', 'ALTER TABLE job ADD a int; ALTER TABLE job ADD b int')$$);
SELECT converges('the latest replacement runs, ahead of the rows of its transaction');
SELECT is(pg_temp.history('replaced') || (pg_temp.history('applied'))[cardinality(pg_temp.history('applied')) - 1],
          ARRAY['CREATE TABLE job (id int PRIMARY KEY, a int, b int)',
                'ALTER TABLE job ADD a int; ALTER TABLE job ADD b int'], 'history has both');

SELECT sub('DROP SUBSCRIPTION sub', 'CREATE TABLE event (id int PRIMARY KEY, v int)');
SELECT pub('DROP PUBLICATION pub', 'CREATE TABLE event (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)',
           'CREATE SCHEMA empty', 'CREATE SCHEMA tenant AUTHORIZATION migrator',
           'CREATE PUBLICATION pub FOR TABLE event, TABLES IN SCHEMA empty WITH (ddl, publish_via_partition_root)');
SELECT subscribe('ddl, copy_schema');
SELECT is(val('sub', $$SELECT to_regnamespace('empty') IS NOT NULL$$), 't', 'copy_schema creates an empty published schema');
SELECT pub('ALTER PUBLICATION pub ADD TABLES IN SCHEMA tenant', 'SET ROLE migrator',
           'CREATE TABLE tenant.first (id int)', 'RESET ROLE');
SELECT eventually('sub', $$SELECT nspowner = 'migrator'::regrole FROM pg_namespace, pg_class c
                           WHERE c.oid = to_regclass('tenant.first') AND nspname = 'tenant'$$,
                  'a new table brings its schema, though its author may not create one');

SELECT pub('CREATE TABLE event_a PARTITION OF event FOR VALUES FROM (0) TO (10)',
           'CREATE TABLE event_b (LIKE event)', 'INSERT INTO event_b VALUES (11, 1)',
           'ALTER TABLE event ATTACH PARTITION event_b FOR VALUES FROM (10) TO (20)',
           'INSERT INTO event VALUES (1, 1)', 'CREATE INDEX event_a_v ON event_a (v)',
           'ALTER INDEX event_a_v RENAME TO renamed', 'DROP INDEX renamed',
           'GRANT SELECT ON event_a TO reader', 'ALTER TABLE event_a ADD CHECK (v > 0)',
           'ALTER TABLE event_a RENAME TO event_z', 'ALTER TABLE event ADD note text',
           'CREATE INDEX ON event (v)',
           'CREATE TABLE event_c PARTITION OF event FOR VALUES FROM (20) TO (30)', 'DROP TABLE event_c',
           'CREATE TABLE event_d PARTITION OF event FOR VALUES FROM (20) TO (30)',
           'ALTER TABLE event DETACH PARTITION event_d; DROP TABLE event_d', $$UPDATE event SET note = 'x'$$);
SELECT catch_up();
SELECT is(vals('sub', 'SELECT e::text FROM event e ORDER BY id'), '{"(1,1,x)","(11,1,x)"}',
          'a flat copy gets the rows, and the statements about the root');
SELECT is(vals('sub', $$SELECT tablename::text FROM pg_tables WHERE tablename ~ '^event'$$), '{event}',
          'and passes over those about partitions');
SELECT pub('GRANT SELECT ON event_z, event TO reader', 'GRANT INSERT ON event, event_z TO reader',
           'CREATE INDEX of_part ON event_z (v)', 'CREATE INDEX of_root ON event (note)', 'DROP INDEX of_part, of_root');
SELECT catch_up();
SELECT is(val('sub', $$SELECT (has_table_privilege('reader', 'event', 'SELECT'),
                               has_table_privilege('reader', 'event', 'INSERT'), to_regclass('of_root'))::text$$),
          '(t,t,)', 'of a statement about both, it takes the root''s share');

SELECT * FROM finish();
