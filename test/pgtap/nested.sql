-- DDL that other code runs: blocks, routines, triggers and event triggers.
SELECT plan(8);
SELECT replicate();

SELECT pub($$DO $do$ BEGIN
    CREATE TABLE t (id int PRIMARY KEY);
    INSERT INTO t VALUES (1);
    FOR i IN 1..3 LOOP
        EXECUTE format('ALTER TABLE t ADD c%1$s int; UPDATE t SET c%1$s = %1$s; CREATE INDEX ON t (c%1$s)', i);
        CREATE INDEX ON t (id);
    END LOOP;
    BEGIN
        ALTER TABLE t ADD undone int;
        CREATE TABLE t ();
    EXCEPTION WHEN duplicate_table THEN
        ALTER TABLE t ADD handled int;
    END;
END $do$ $$);
SELECT converges('a block with loops, EXECUTE and a caught error');

SELECT pub($$CREATE FUNCTION widen() RETURNS void LANGUAGE sql AS 'ALTER TABLE t ADD a int; SELECT 1; ALTER TABLE t ADD b int'$$,
           $$CREATE FUNCTION outer_call() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM widen(); ALTER TABLE t DROP a; END'$$);
SELECT run('pub:new', 'SELECT outer_call()');
SELECT converges('functions within functions, as a session''s first statement');

SELECT pub($$CREATE PROCEDURE steps() LANGUAGE plpgsql AS 'BEGIN
                 CREATE TABLE first_step (id int); COMMIT; CREATE TABLE second_step (id int); ROLLBACK;
                 INSERT INTO first_step VALUES (1); END'$$, 'CALL steps()');
SELECT converges('a procedure that commits and rolls back');

SELECT pub('CREATE TABLE tenant (name text PRIMARY KEY)',
           $$CREATE FUNCTION provision() RETURNS trigger LANGUAGE plpgsql AS $f$ BEGIN
                 EXECUTE format('CREATE TABLE %I (id int PRIMARY KEY); INSERT INTO %1$I VALUES (1)', NEW.name); RETURN NEW; END $f$ $$,
           'CREATE CONSTRAINT TRIGGER provision AFTER INSERT ON tenant INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION provision()',
           $$INSERT INTO tenant VALUES ('north'), ('south')$$);
SELECT converges('a trigger that runs at commit');

SELECT pub($$CREATE FUNCTION index_it() RETURNS event_trigger LANGUAGE plpgsql AS $f$ BEGIN
                 EXECUTE (SELECT format('CREATE INDEX ON %s (id)', object_identity) FROM pg_event_trigger_ddl_commands() LIMIT 1); END $f$ $$,
           $$CREATE FUNCTION note_it() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO first_step VALUES (2); END'$$,
           $$CREATE EVENT TRIGGER "Aa" ON ddl_command_end WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS') EXECUTE FUNCTION index_it()$$,
           'CREATE EVENT TRIGGER "Ab" ON sql_drop EXECUTE FUNCTION note_it()',
           'CREATE TABLE indexed (id int)', 'CREATE TABLE indexed_too AS SELECT 1 AS id',
           'DROP TABLE north', 'DROP EVENT TRIGGER "Aa", "Ab"');
SELECT converges('what other event triggers do comes after its cause');

SELECT pub($$CREATE FUNCTION stamp(n int) RETURNS int LANGUAGE plpgsql AS $f$ BEGIN
                 EXECUTE format('CREATE TABLE side_%s (id int)', n); RETURN n; END $f$ $$,
           'CREATE TABLE main AS SELECT stamp(n) FROM generate_series(1, 2) n');
SELECT converges('DDL within the query of other DDL');

-- Before 19, an element may come ahead of one that it needs.
SELECT pub(format('CREATE SCHEMA bundle %s CREATE INDEX ON parts (id) GRANT SELECT ON parts TO PUBLIC',
                  format(CASE WHEN major('pub') < 19 THEN '%2$s %1$s' ELSE '%s %s' END,
                         'CREATE TABLE parts (id serial PRIMARY KEY)', 'CREATE VIEW v AS SELECT * FROM parts')),
           'INSERT INTO bundle.parts DEFAULT VALUES');
SELECT converges('the elements of CREATE SCHEMA');

SELECT pub('CREATE TABLE IF NOT EXISTS t (other int)',
           'CREATE INDEX IF NOT EXISTS t_id_idx ON t (b)', 'DROP TABLE IF EXISTS absent, south',
           'ALTER TABLE IF EXISTS absent ADD v int',
           'ALTER TABLE t ADD IF NOT EXISTS b float8 DEFAULT random(), DROP IF EXISTS absent',
           'DROP FUNCTION IF EXISTS absent.f(absent.t)', 'CREATE SCHEMA IF NOT EXISTS bundle',
           'CREATE EXTENSION IF NOT EXISTS ddl_sync');
SELECT converges('statements that find nothing to do');

SELECT * FROM finish();
