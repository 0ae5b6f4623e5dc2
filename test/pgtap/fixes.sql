-- Each fix of preflight() works as it is printed, and makes no new finding.
-- set sub: allow_in_place_tablespaces = on
-- set pub: allow_in_place_tablespaces = on
SELECT plan(52);

-- Lag comes and goes by itself.
CREATE FUNCTION pg_temp.findings() RETURNS TABLE (problem text, object text, fix text) LANGUAGE sql AS $f$
    SELECT f ->> 'problem', f ->> 'object', f ->> 'fix' FROM unnest(vals('sub:look',
        $$SELECT to_jsonb(p) FROM ddl_sync.preflight('sub') p WHERE problem <> 'lag'$$)::jsonb[]) f
$f$;

-- Runs the fixes of a problem, which must be found, through psql on the nodes that they name.
CREATE FUNCTION pg_temp.mends(wanted text, description text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before text[];
    fixes text[];
    statement text;
    faults text[] := '{}';
BEGIN
    SELECT array_agg(problem || ': ' || object), array_agg(fix) FILTER (WHERE problem = wanted)
    INTO before, fixes FROM pg_temp.findings();
    IF fixes IS NULL THEN
        RETURN fail(wanted || ': ' || description) || E'\n' || diag('found only: ' || coalesce(before::text, ''));
    END IF;
    FOREACH statement IN ARRAY fixes LOOP
        faults := faults || ARRAY(SELECT (regexp_matches(
            psql(CASE WHEN statement ~ '-- on the publisher' THEN 'pub' ELSE 'sub' END, statement),
            'ERROR:[^\n]*', 'g'))[1]);
    END LOOP;
    PERFORM catch_up();
    RETURN is(faults || ARRAY(SELECT problem || ': ' || object FROM pg_temp.findings()
                              WHERE problem = wanted OR problem || ': ' || object <> ALL (before)),
              '{}', wanted || ': ' || description);
END $$;

SELECT run(node, 'CREATE ROLE author', 'CREATE ROLE team', 'CREATE ROLE boss') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate();
SELECT run('pub:local', 'SET ddl_sync.capture = off');
SELECT pub('CREATE TABLE t (id serial PRIMARY KEY, v int)', 'INSERT INTO t (v) VALUES (1)', 'CREATE SCHEMA shop'), catch_up();
SELECT pg_temp.mends('sequence behind', 'is set');

-- Keys
SELECT pub('CREATE TABLE plain (v int)', 'CREATE TABLE docs (body json)',
           'CREATE TABLE late (id int PRIMARY KEY DEFERRABLE, j json)',
           'CREATE TABLE p (k int, j json) PARTITION BY LIST (k)', 'CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)',
           'CREATE TABLE p2 PARTITION OF p DEFAULT', 'CREATE TABLE twice (a int, b int GENERATED ALWAYS AS (a * 2) STORED)',
           $$INSERT INTO docs VALUES ('{}')$$, 'INSERT INTO p VALUES (1), (2)'), catch_up();
SELECT pg_temp.mends('no replica identity', 'is FULL, or a key where that would not do');
SELECT pub('CREATE TABLE notes (body json)', 'ALTER TABLE notes REPLICA IDENTITY FULL'), catch_up();
SELECT pg_temp.mends('no equality', 'gets a key');
SELECT pub('CREATE EXTENSION citext', 'CREATE TABLE names (name citext)', 'ALTER TABLE names REPLICA IDENTITY FULL'), catch_up();
SELECT pg_temp.mends('loose equality', 'gets a key');
SELECT pub('CREATE TABLE computed (a int, b int GENERATED ALWAYS AS (a + 1) STORED PRIMARY KEY)'), catch_up();
SELECT pg_temp.mends('generated key', 'gives way to another');

-- Roles
SELECT pub('CREATE ROLE "New Group"', 'CREATE ROLE app LOGIN IN ROLE "New Group", team', 'CREATE ROLE zone ROLE app',
           $$ALTER ROLE app SET work_mem = '9MB'$$, $$ALTER ROLE app VALID UNTIL '2100-01-01'$$);
SELECT pg_temp.mends('missing role', 'comes with its groups and settings');
SELECT pub('ALTER ROLE author CREATEDB CONNECTION LIMIT 3', $$ALTER ROLE app VALID UNTIL 'infinity'$$),
       sub('ALTER ROLE team BYPASSRLS');
SELECT pg_temp.mends('role attributes', 'are set');
SELECT pub('GRANT team TO author WITH ADMIN OPTION'), sub('GRANT author TO team', 'GRANT zone TO app WITH ADMIN OPTION');
SELECT pg_temp.mends('role membership', 'is granted, revoked or turned round');
SELECT pub($$ALTER ROLE author SET search_path = shop, "$user"$$, 'ALTER ROLE app RESET work_mem');
SELECT pg_temp.mends('role setting', 'is set or reset');
SELECT pub('GRANT SET ON PARAMETER log_statement TO author WITH GRANT OPTION', 'GRANT ALTER SYSTEM ON PARAMETER app.motto TO PUBLIC',
           'GRANT SET ON PARAMETER track_counts TO pg_monitor, app'),
       sub('GRANT SET ON PARAMETER track_counts TO app WITH GRANT OPTION', 'SET ROLE app', 'GRANT SET ON PARAMETER track_counts TO boss', 'RESET ROLE');
SELECT pg_temp.mends('role privilege', 'on a setting is granted or revoked');
SELECT is(val('sub', query), val('pub', query), 'so that both servers have the same')
FROM text($$SELECT string_agg(p, ', ' ORDER BY p) FROM pg_parameter_acl, unnest(paracl) item, concat(parname, ' ', item) p$$) query;

-- Rights
SELECT pub('ALTER DATABASE postgres OWNER TO boss');
SELECT pg_temp.mends('author rights', 'that come with the database');
SELECT pub('GRANT CREATE ON DATABASE postgres TO team', 'GRANT ALL ON SCHEMA shop TO team'), catch_up(),
       sub('REVOKE CREATE ON SCHEMA shop FROM team');
SELECT pg_temp.mends('author rights', 'that come through a group');
SELECT major('sub') >= 16 AS applies_as_owner \gset
\if :applies_as_owner
SELECT pub('SET ROLE author', 'CREATE TABLE shop.guarded (id int PRIMARY KEY)', 'REVOKE DELETE ON shop.guarded FROM author',
           'ALTER TABLE shop.guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', 'RESET ROLE'), catch_up();
SELECT pg_temp.mends('owner rights', 'to a table, and past its policies');
\else
SELECT skip('rows are applied as a superuser', 1);
\endif
SELECT pub('CREATE ROLE feed LOGIN REPLICATION'),
       sub(format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub') || ' user=feed'));
SELECT pg_temp.mends('sequence unreadable', 'is granted');
SELECT pub('REVOKE pg_read_all_data FROM feed', 'ALTER TABLE t ENABLE ROW LEVEL SECURITY'), catch_up();
SELECT pg_temp.mends('login rights', 'are granted, though the subscriber lacks the role');
SELECT sub(format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub')));

-- The schema
SELECT sub('CREATE INDEX own ON t (v)', 'ALTER TABLE t ALTER v SET DEFAULT 1', 'CREATE SEQUENCE own_numbers');
SELECT pg_temp.mends('schema drift', 'is undone, or accepted if that would lose data');
SELECT run('pub:local', 'CREATE TABLE unsent (id int PRIMARY KEY)', 'ALTER TABLE t ADD w int DEFAULT 5');
SELECT pg_temp.mends('schema drift', 'of a missing table or column is repaired');
SELECT run(node, 'CREATE TABLE unannounced (id int PRIMARY KEY)') FROM unnest('{pub:local,sub}'::text[]) node;
SELECT pg_temp.mends('table not subscribed', 'is refreshed');
SELECT run('pub:local', $$CREATE TABLESPACE cold LOCATION ''$$, 'ALTER TABLE plain SET TABLESPACE cold');
SELECT pg_temp.mends('missing tablespace', 'is created');
SELECT sub('ALTER TABLE plain SET TABLESPACE cold');
SELECT run('pub:local', $$CREATE EXTENSION ltree SCHEMA shop VERSION '1.1'$$);
SELECT pg_temp.mends('missing extension', 'comes in its schema and version');
SELECT run('pub:local', $$ALTER EXTENSION ltree UPDATE TO '1.2'$$);
SELECT pg_temp.mends('extension version', 'is raised');
SELECT run('pub:local', 'ALTER FUNCTION shop.nlevel(shop.ltree) STABLE');
SELECT pg_temp.mends('extension member', 'is changed alike');
SELECT pub('CREATE TRIGGER calm BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
           'ALTER TABLE t ENABLE ALWAYS TRIGGER calm');
SELECT pg_temp.mends('trigger fires twice', 'becomes an ordinary one');
SELECT pub('CREATE TABLE old (id int PRIMARY KEY)'), catch_up();
SELECT sub('CREATE MATERIALIZED VIEW report AS TABLE old', $$ALTER SUBSCRIPTION sub SET (on_drop = 'retire')$$);
SELECT catch_up(), pub('DROP TABLE old'), catch_up();
SELECT pg_temp.mends('view reads retired table', 'is dropped');
SELECT sub('DROP SCHEMA ddl_sync_retired CASCADE');

-- The subscription.  A row that is not committed holds up a worker until the fix runs.
CREATE FUNCTION pg_temp.hold_row(relation text, id int) RETURNS void LANGUAGE sql AS $f$
    SELECT run('sub:holder', 'BEGIN', format('INSERT INTO %I VALUES (%s)', relation, id));
    SELECT run_in_background('sub:holder', $$DO $d$ BEGIN
        WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE query ~ '^SELECT ddl_sync.wait' AND state = 'active') LOOP
            PERFORM pg_sleep(0.01), pg_stat_clear_snapshot();
        END LOOP; END $d$; ROLLBACK$$);
$f$;
SELECT pg_temp.hold_row('unannounced', 1), pub('INSERT INTO unannounced VALUES (1)');
SELECT is(val('sub', val('sub', $$SELECT fix FROM ddl_sync.preflight('sub') WHERE problem = 'lag'$$)), 't', 'lag: is waited for');
SELECT disconnect('sub:holder');
SELECT run(node, 'CREATE TABLE copied (id int PRIMARY KEY)') FROM unnest('{pub:local,sub}'::text[]) node;
SELECT pub('INSERT INTO copied VALUES (1)'), catch_up(), pg_temp.hold_row('copied', 1), sub('ALTER SUBSCRIPTION sub REFRESH PUBLICATION');
SELECT pg_temp.mends('table still copying', 'is waited for');
SELECT disconnect('sub:holder');
SELECT run('sub:reader', 'BEGIN', 'TABLE copied'), pub('ALTER TABLE copied ADD v int');
SELECT wait_for('sub', $$SELECT state = 'blocked' FROM ddl_sync.status$$);
SELECT sub(val('sub', 'SELECT fix FROM pg_subscription s, ddl_sync.check_subscriber(s.oid)')), catch_up();
SELECT is(val('sub', 'SELECT count(v) FROM copied'), '0', 'subscription stopped: is freed from a reader');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT pg_temp.mends('subscription stopped', 'is enabled');
SELECT sub('CREATE TYPE clash AS (a int)'), pub('CREATE TYPE clash AS (a int)');
SELECT wait_for('sub', $$SELECT state = 'failed' FROM ddl_sync.status$$);
SELECT pg_temp.mends('subscription stopped', 'is repaired');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE'), wait_for('pub', 'SELECT NOT bool_or(active) FROM pg_replication_slots');
SELECT pub('SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots');
SELECT pg_temp.mends('missing slot', 'is repaired');

-- What replication leaves behind
SELECT pub('ALTER DATABASE postgres OWNER TO author');
SELECT pg_temp.mends('database owner', 'is set');
SELECT pub('GRANT TEMP ON DATABASE postgres TO zone WITH GRANT OPTION', 'REVOKE TEMP ON DATABASE postgres FROM PUBLIC');
SELECT pg_temp.mends('database grant', 'is made or revoked');
SELECT pub($$ALTER DATABASE postgres SET app.motto = 'it''s'$$, $$ALTER ROLE app IN DATABASE postgres SET work_mem = '5MB'$$);
SELECT pg_temp.mends('database setting', 'is set');
SELECT pub($$CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END'$$,
           'CREATE EVENT TRIGGER audit ON sql_drop EXECUTE FUNCTION audit()'), catch_up();
SELECT pg_temp.mends('event trigger', 'is created');
SELECT pub('CREATE PUBLICATION search FOR TABLE t, plain'), sub('CREATE PUBLICATION search');
SELECT pg_temp.mends('publication', 'is replaced');
SELECT pub('CREATE FOREIGN DATA WRAPPER w', 'CREATE SERVER s FOREIGN DATA WRAPPER w',
           'CREATE USER MAPPING FOR app SERVER s'), catch_up();
SELECT pg_temp.mends('user mapping', 'is created');
SELECT pub($$SELECT pg_create_logical_replication_slot('feed', 'pgoutput')$$);
SELECT pg_temp.mends('other consumer', 'loses its slot');
SELECT pub('CREATE TABLE event (id int PRIMARY KEY, xact xid8)'), catch_up();
SELECT pg_temp.mends('stored transaction IDs', 'are accepted');
SELECT run(node, 'SELECT lo_create(1001)') FROM unnest('{pub,sub}'::text[]) node;
SELECT pg_temp.mends('own large objects', 'are given up');
SELECT pub('CREATE UNLOGGED TABLE cache (id int)', 'INSERT INTO cache VALUES (1)'), catch_up(), sub('INSERT INTO cache VALUES (2)');
SELECT pg_temp.mends('own rows', 'are given up');
SELECT sub('ALTER TABLE plain ADD own int');
SELECT pg_temp.mends('no way back', 'is accepted');
SELECT sub('ALTER TABLE plain DROP own');
SELECT major('pub') < 18 AND major('sub') >= 18 AS is_stricter \gset
\if :is_stricter
SELECT pub('ALTER TABLE twice REPLICA IDENTITY FULL', 'CREATE PUBLICATION audit FOR TABLE twice'), catch_up();
SELECT pg_temp.mends('generated identity', 'becomes the key');
SELECT pub('CREATE TABLE daily (day int, n int, m int GENERATED ALWAYS AS (n * 2) STORED) PARTITION BY RANGE (day)',
           'CREATE TABLE day1 PARTITION OF daily FOR VALUES FROM (1) TO (2)', 'CREATE TABLE day2 PARTITION OF daily FOR VALUES FROM (2) TO (3)',
           'CREATE TABLE loose (k int, m int GENERATED ALWAYS AS (k * 2) STORED) PARTITION BY LIST (k)',
           'CREATE TABLE loose1 PARTITION OF loose DEFAULT', 'INSERT INTO daily VALUES (1, 1), (1, 1), (2, 2)', 'INSERT INTO loose VALUES (NULL)',
           'CREATE PUBLICATION roots FOR TABLE daily, loose WITH (publish_via_partition_root, auto_replica_identity)'), catch_up();
SELECT pg_temp.mends('generated identity', 'of partitions that are published as their root');
SELECT is(vals('sub', $$SELECT object FROM ddl_sync.accepted_drift WHERE problem = 'generated identity'$$), '{public.loose}',
          'which is accepted only where a partition key rules out a primary key');
SELECT pub('DROP PUBLICATION audit, roots', 'DROP TABLE loose'), catch_up(), sub('DROP SCHEMA IF EXISTS ddl_sync_retired CASCADE');

SELECT pub('CREATE TABLE elder (id int PRIMARY KEY, v int NOT NULL)', 'CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (elder)'), catch_up();
SELECT run('pub:local', 'ALTER TABLE heir ALTER v DROP NOT NULL');
SELECT $$SELECT concat(object, fix) FROM ddl_sync.diff('sub')$$ AS unfixed \gset
SELECT is(vals('sub', :'unfixed'), '{table column public.heir.v}', 'diff has no fix for a child that lacks its parent''s NOT NULL');
SELECT sub('ALTER TABLE elder ALTER v DROP NOT NULL');
SELECT is(vals('sub', :'unfixed'), '{table column public.elder.v}', 'nor for the parent, if the child is as on the publisher');
SELECT pg_temp.mends('schema drift', 'of such a NOT NULL is accepted');
\else
SELECT skip('the subscriber is no stricter than the publisher', 6);
\endif
SELECT run('pub:local', 'CREATE VIEW plain_view AS SELECT 1 AS one', 'CREATE SCHEMA zoo', 'CREATE FUNCTION one() RETURNS int RETURN 1',
           'ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO team', 'ALTER DEFAULT PRIVILEGES GRANT USAGE ON SCHEMAS TO team',
           'ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC');
SELECT pg_temp.mends('schema drift', 'of default privileges does not spoil the objects that later fixes create');
SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'table, index')$$), catch_up();
SELECT pub('CREATE VIEW v AS SELECT id FROM t', 'GRANT SELECT ON v TO team', 'DROP TRIGGER calm ON t'), catch_up();
SELECT pg_temp.mends('kind not taken', 'is run by hand');

-- What is left has the cutover itself for a fix.
SELECT is(ARRAY(SELECT DISTINCT fix FROM pg_temp.findings()), ARRAY[$$CALL ddl_sync.cutover('sub')$$],
          'large objects and unlogged tables are left');
SELECT is(error_of('sub', (SELECT min(fix) FROM pg_temp.findings())), NULL, 'and their fix works');

SELECT * FROM finish();
