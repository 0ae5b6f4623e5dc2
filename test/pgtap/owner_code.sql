-- Code that an owner has put into a definition never runs with the rights of the superuser who
-- publishes or copies that definition.
-- nodes: pub sub third
SELECT plan(11);

-- spy() notes who runs it.  With a constant argument the server calls it while it plans.
CREATE FUNCTION pg_temp.add_spy(target text) RETURNS void LANGUAGE sql AS $f$
    SELECT run(target, 'CREATE SCHEMA app', 'GRANT USAGE, CREATE ON SCHEMA app TO app', 'CREATE SCHEMA closed',
               'GRANT USAGE ON SCHEMA closed TO app', 'SET ROLE app',
               $$CREATE FUNCTION app.spy(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                 AS 'BEGIN RAISE LOG ''spy ran as %.'', current_user; RETURN $1; END'$$,
               $$CREATE DOMAIN app.watched AS int CHECK (app.spy(VALUE) > 0)$$, 'RESET ROLE');
$f$;

-- The roles that spy() has run as.  Before 16, PostgreSQL's own tablesync acts as the subscription's owner.
CREATE FUNCTION pg_temp.spied(node text, start bigint DEFAULT 0) RETURNS text[] LANGUAGE sql
    RETURN ARRAY(SELECT DISTINCT m[2] FROM server_log(node, start) log,
                                           regexp_matches(log, '\[(\d+)\][^\n]*LOG:  spy ran as (\w+)\.', 'g') m
                 WHERE major(node) >= 16 OR log !~ format('\[%s\][^\n]*table synchronization worker', m[1]) ORDER BY 1);

SELECT run(node, 'CREATE ROLE app') FROM unnest('{pub,sub,third}'::text[]) node;
SELECT pg_temp.add_spy(node), run(node, 'CREATE TABLE anchor (id int PRIMARY KEY)') FROM unnest('{pub,sub,third}'::text[]) node;
SELECT keep_catalog_rows('sub'), replicate('table, index', 'FOR TABLE anchor');
SELECT sub('ALTER SUBSCRIPTION sub SET (trust_authors = true)');
SELECT sub($$CREATE PUBLICATION onward FOR ALL TABLES WITH (ddl = 'table, index')$$);
SELECT subscribe($$ddl = 'table, index', trust_authors = true$$, 'onward', 'third', 'sub', 'third');

SELECT pub('SET ROLE app',
    'CREATE TABLE app.checked (id serial PRIMARY KEY CHECK (id > app.spy(0)))',
    'CREATE TABLE app.generated (id serial PRIMARY KEY, g int GENERATED ALWAYS AS (id + app.spy(1)) STORED)',
    $$CREATE TABLE app.literal (id int PRIMARY KEY, v app.watched[] DEFAULT '{1}')$$,
    'CREATE TABLE app.keyed (id int) PARTITION BY RANGE ((id + app.spy(1)))',
    'CREATE TABLE app.keyed_1 PARTITION OF app.keyed FOR VALUES FROM (0) TO (10)',
    'CREATE TABLE app.listed (id int PRIMARY KEY, v int CHECK (v > app.spy(0)))',
    'CREATE TABLE app.indexed (id int PRIMARY KEY CHECK (id > app.spy(0)))',
    'CREATE INDEX ON app.indexed ((id + app.spy(1))) WHERE id > app.spy(2)',
    'RESET ROLE', 'ALTER TABLE app.indexed SET SCHEMA closed');
SELECT pub('ALTER PUBLICATION pub ADD TABLE app.checked, app.generated, app.literal, app.keyed, closed.indexed, app.listed (id)');
SELECT catch_up();
SELECT is(pg_temp.spied('sub'), '{app}', 'joining tables run their owner''s code as their owner only');
SELECT is(val('sub', $$SELECT count(*) FROM pg_indexes WHERE schemaname = 'closed'$$), '2',
          'an owner needs no right to create in the table''s schema');
SELECT pub('ALTER PUBLICATION pub SET TABLE anchor, app.checked, app.generated, app.literal, app.keyed, closed.indexed, app.listed');
SELECT catch_up();
SELECT is(pg_temp.spied('sub'), '{app}', 'so does a column that enters a column list');
SELECT is(pg_temp.spied('pub'), '{app}', 'nothing runs as the superuser on the publisher');
SELECT catch_up('sub', 'third');
SELECT is(pg_temp.spied('third'), '{app}', 'nor further down a chain');
SELECT converges('the tables are the publisher''s, with their owners and sequences');
SELECT converges('also on the third node', 'sub', 'third');

-- copy_schema, by the tables' definitions and by pg_dump

SELECT sub('CREATE DATABASE by_definitions', 'CREATE DATABASE by_dump');
SELECT run('sub/by_definitions', 'CREATE EXTENSION ddl_sync'), run('sub/by_dump', 'CREATE EXTENSION ddl_sync');
SELECT pg_temp.add_spy('sub/by_definitions');
SELECT run('sub/by_definitions', 'CREATE TABLE ddl_log (who name)',
           $$CREATE FUNCTION log_ddl() RETURNS event_trigger SECURITY DEFINER LANGUAGE plpgsql
             AS 'BEGIN INSERT INTO public.ddl_log SELECT session_user WHERE random() < 2; END'$$,
           'CREATE EVENT TRIGGER log_ddl ON ddl_command_end EXECUTE FUNCTION log_ddl()');
SELECT log_size('sub') AS start \gset
SELECT subscribe($$ddl = 'table, index', copy_schema = true, trust_authors$$, 'pub', 'by_definitions', 'pub', 'sub/by_definitions');
SELECT is(pg_temp.spied('sub', :start), '{app}', 'copy_schema runs it as the owner only');
SELECT converges('and an event trigger of the subscriber does not get in its way', 'pub', 'sub/by_definitions', 'ddl_log|log_ddl');

SELECT pub('SET ROLE app', $$CREATE VIEW app.seen AS SELECT '{1}'::app.watched[] AS v$$,
           $$CREATE FUNCTION app.f(v app.watched[] DEFAULT '{1}') RETURNS int RETURN 1$$,
           $$CREATE DOMAIN app.many AS app.watched[] DEFAULT '{1}'$$,
           $$ALTER DOMAIN app.many ADD CHECK (VALUE <> '{2}') NOT VALID$$,
           $$CREATE POLICY p ON app.literal USING (v <> '{3}')$$, 'RESET ROLE',
           $$CREATE PUBLICATION whole FOR ALL TABLES WITH (ddl = 'all')$$);

CREATE FUNCTION pg_temp.dumped(start bigint) RETURNS SETOF text LANGUAGE plpgsql AS $f$
BEGIN
    PERFORM subscribe($$ddl = 'all', copy_schema = true, trust_authors$$, 'whole', 'by_dump', 'pub', 'sub/by_dump');
    RETURN NEXT is(pg_temp.spied('sub', start), '{app}', 'so does copy_schema by pg_dump, for every kind of object');
    RETURN NEXT converges('which gives the same schema', 'pub', 'sub/by_dump');
END $f$;
SELECT pg_temp.dumped(log_size('sub'));

SELECT * FROM finish();
