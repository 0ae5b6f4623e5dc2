-- A statement means on the subscriber what it meant in its session.
SELECT plan(11);
SELECT replicate();

SELECT run('pub:dates', $$SET DateStyle = 'German'$$, $$SET TimeZone = 'Pacific/Chatham'$$,
           $$SET IntervalStyle = 'sql_standard'$$, $$SET timezone_abbreviations = 'India'$$,
           $$CREATE TABLE moment (id int PRIMARY KEY, d date DEFAULT '03.04.2020', z timestamptz DEFAULT '2020-01-01 10:00 IST',
                                  i interval DEFAULT '-1 2:03:04', plain timestamp)$$,
           $$INSERT INTO moment (id, plain) VALUES (1, '2020-07-01')$$,
           'ALTER TABLE moment ALTER plain TYPE timestamptz, ALTER d TYPE text USING d::text',
           'CREATE TABLE era (at timestamptz) PARTITION BY RANGE (at)',
           $$CREATE TABLE era_1 PARTITION OF era FOR VALUES FROM ('01.02.2020') TO ('now')$$);
SELECT converges('dates, zones and intervals');

SELECT run('pub:text', 'SET ' || old_strings('pub'), 'SET transform_null_equals = on',
           'SET array_nulls = off', $$SET xmloption = document$$, 'SET extra_float_digits = -5',
           $$SET bytea_output = escape$$,
           $$CREATE TABLE literal (id int PRIMARY KEY, s text DEFAULT 'it''s\n', a text[] DEFAULT '{NULL}', f float8 DEFAULT pi(),
                                   b bytea DEFAULT '\\001', CHECK (NOT s = NULL))$$,
           'INSERT INTO literal (id) VALUES (1)',
           'ALTER TABLE literal ALTER f TYPE text, ALTER b TYPE text USING b::text');
SELECT converges('strings, nulls and output formats');

SELECT run('pub:storage', 'CREATE ACCESS METHOD pile TYPE TABLE HANDLER heap_tableam_handler',
           'SET default_table_access_method = pile', 'SET check_function_bodies = off',
           'CREATE TABLE piled (id int)', 'CREATE TABLE piled_too AS SELECT 1 AS id',
           $$CREATE FUNCTION early() RETURNS int LANGUAGE sql AS 'SELECT id FROM not_yet'$$,
           $$SET work_mem = '7MB'$$, 'ALTER FUNCTION early SET work_mem FROM CURRENT');
SELECT converges('unchecked function bodies and SET FROM CURRENT');
SELECT is(val('sub',
          $$SELECT count(*) FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE amname = 'pile' AND relkind = 'r'$$),
          '2', 'the default access method');
SELECT run(node, 'SET allow_in_place_tablespaces = on',
           $$CREATE TABLESPACE cold LOCATION ''$$) FROM unnest('{pub,sub}'::text[]) node;
SELECT run('pub:storage', 'SET default_tablespace = cold',
           'CREATE TABLE chilled (id int PRIMARY KEY)', 'RESET default_tablespace',
           'ALTER INDEX ALL IN TABLESPACE cold SET TABLESPACE pg_default');
SELECT catch_up();
SELECT is(vals('sub',
          $$SELECT relname FROM pg_class c JOIN pg_tablespace t ON t.oid = reltablespace WHERE spcname = 'cold'$$),
          '{chilled}', 'the default tablespace, and moves between tablespaces');

SELECT run('pub:path', 'CREATE SCHEMA postgres', 'CREATE TABLE mine (id int)',
           'CREATE SCHEMA "a, ""b"""', 'SET search_path = absent, "a, ""b""", public',
           'CREATE TABLE "x.y; --" ("é ''" serial PRIMARY KEY, "select" int UNIQUE)',
           'INSERT INTO "x.y; --" DEFAULT VALUES',
           'ALTER TABLE "x.y; --" ADD "%s\" float8 DEFAULT random()',
           'ALTER SCHEMA "a, ""b""" RENAME TO "$user"', 'DROP SCHEMA postgres CASCADE',
           format('CREATE TABLE public.%I (%I serial PRIMARY KEY CHECK (true))', repeat('ä', 40),
                  repeat('n', 70)));
SELECT converges('search paths and odd names');

SELECT pub('CREATE SCHEMA near', 'CREATE TABLE namesake (id int)');
SELECT catch_up();
SELECT sub('CREATE TABLE near.namesake (id int)');
SELECT run('pub:near', 'SET search_path = near, public', 'ALTER TABLE namesake ADD v int',
           'CREATE INDEX ON namesake (v)', $$COMMENT ON TABLE namesake IS 't'$$,
           $$COMMENT ON COLUMN namesake.id IS 'c'$$, 'GRANT SELECT ON namesake TO PUBLIC');
SELECT catch_up();
SELECT sub('DROP TABLE near.namesake');
SELECT converges('a namesake that only the subscriber has is not taken instead');

SELECT run('pub:shadow', 'CREATE SCHEMA trap', 'SET search_path = trap, pg_catalog, public',
           $$CREATE FUNCTION trap.boom(oid, oid) RETURNS bool LANGUAGE plpgsql AS 'BEGIN RAISE ''resolved through the search path''; END'$$,
           'CREATE OPERATOR trap.= (function = trap.boom, leftarg = oid, rightarg = oid)',
           'CREATE TABLE pg_class (id int PRIMARY KEY)', 'CREATE DOMAIN text AS int',
           'INSERT INTO pg_class VALUES (1)',
           'ALTER TABLE pg_class ADD r float8 DEFAULT random(), ADD t text',
           'CREATE TABLE copied AS SELECT 1::text AS t, $$a$$::pg_catalog.text AS u',
           $$SELECT ddl_sync.sync_sequences('pub')$$);
SELECT converges('objects that shadow the system''s');

SELECT shell('pub',
             $$printf 'CREATE TABLE "caf\351" (v text DEFAULT $x$\374$x$)' | PGCLIENTENCODING=LATIN1 psql -X -v ON_ERROR_STOP=1$$);
SELECT catch_up();
SELECT is(val('sub', 'INSERT INTO café DEFAULT VALUES RETURNING v'), 'ü',
          'another client encoding');
SELECT sub('DELETE FROM café');

SELECT pub(format('CREATE FUNCTION huge() RETURNS int LANGUAGE sql AS %L',
                  'SELECT 1 -- ' || repeat('0123456789', 800000)));
SELECT catch_up();
SELECT is(val('sub', $$SELECT length(prosrc) FROM pg_proc WHERE proname = 'huge'$$), '8000012',
          'a statement of eight megabytes');
SELECT pub('DROP FUNCTION huge');

SELECT run('pub:replica', 'SET session_replication_role = replica',
           'CREATE TABLE loaded (id int PRIMARY KEY)', 'INSERT INTO loaded VALUES (1)');
SELECT converges('a session in the replica role');

SELECT * FROM finish();
