-- Names that are key words in only one of the two nodes' majors keep their meaning.
SELECT plan(19);
SELECT major('sub') < major('pub') AS downgrade \gset

-- The words come from the servers, so a new major's are tested too.  Both nodes take "system_user".
CREATE TABLE words AS
SELECT word, word = ANY (vals('pub', $$SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'$$)) AS reserved
FROM (SELECT unnest(vals('sub', $$SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'$$))
      EXCEPT SELECT unnest(vals('pub', $$SELECT word FROM pg_get_keywords() WHERE catcode <> 'U'$$))
      UNION SELECT 'system_user') listed (word);

-- Create objects that use each word, with no more quotes than the publisher asks for.
CREATE FUNCTION use_words(schema text) RETURNS void LANGUAGE sql AS $use$
    SELECT pub(format('CREATE SCHEMA %s', schema));
    SELECT pub(format($$
                        SET search_path = %1$s;
                        CREATE FUNCTION %2$s(%2$s int, text) RETURNS text IMMUTABLE RETURN 'own' || %2$s;
                        CREATE TABLE "t %3$s" (id int PRIMARY KEY, %2$s text CHECK (%2$s <> ''),
                                               called text DEFAULT %2$s(1, '$'));
                        CREATE POLICY own ON "t %3$s" USING (%2$s = current_user);
                        RESET search_path$$,
                      schema, CASE WHEN reserved THEN '"' || word || '"' ELSE word END, word))
    FROM words
$use$;

-- Count the tables whose policy and check read their column, and whose default calls their function.
CREATE FUNCTION kept_meanings(schema text) RETURNS int LANGUAGE sql AS $kept$
    SELECT val('sub', format($$
        SELECT count(*) FROM pg_class c WHERE relnamespace = %L::regnamespace AND relkind = 'r'
           AND 2 = (SELECT count(DISTINCT classid) FROM pg_depend WHERE refobjid = c.oid AND refobjsubid = 2)
           AND EXISTS (SELECT FROM pg_attrdef a JOIN pg_depend ON objid = a.oid
                       WHERE adrelid = c.oid AND refclassid = 'pg_proc'::regclass)$$, schema))::int
$kept$;

SELECT use_words('dumped');
SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
\if :downgrade
-- PostgreSQL's own tablesync would send a column's name to the later major without quotes.
SELECT subscribe($$ddl = 'all', copy_schema = true, copy_data = false$$);
\else
SELECT subscribe($$ddl = 'all', copy_schema = true$$);
\endif
SELECT is(kept_meanings('dumped'), count(*)::int, 'through a copy of the whole schema') FROM words;

SELECT use_words('streamed');
SELECT catch_up();
SELECT is(kept_meanings('streamed'), count(*)::int, 'in the author''s own text') FROM words;

SELECT pub('SET ' || old_strings('pub'),
           format($$CREATE TABLE texts (a text DEFAULT %s'it\'s system_user', /* json */ b json)$$, CASE WHEN major('pub') >= 19 THEN 'E' END),
           'RESET standard_conforming_strings');
SELECT catch_up();
SELECT is(val('sub', 'INSERT INTO texts DEFAULT VALUES RETURNING a'), 'it''s system_user',
          'a word in a string stays as it is');

-- A body is stored as text, so it cannot be respelled.
SELECT pub('CREATE FUNCTION who() RETURNS text LANGUAGE sql AS $$SELECT system_user FROM streamed."t system_user"$$');
SELECT CASE WHEN major('pub') < 16 AND major('sub') >= 16
            THEN stalls('body of routine "who" would mean something else', 'a body with such a name stops')
            ELSE lives_ok('SELECT catch_up()', 'a body arrives') END;
SELECT sub($$SELECT ddl_sync.skip('sub') FROM ddl_sync.status WHERE failed_statement IS NOT NULL$$);
SELECT pub('CREATE OR REPLACE FUNCTION who() RETURNS text LANGUAGE sql
            AS $$SELECT "system_user" || t.system_user AS system_user FROM streamed."t system_user" t$$');
SELECT lives_ok('SELECT catch_up()', 'with quotes, or where it can only be a name, it arrives');

-- From 18 on, old and new in a RETURNING list are the changed row.
SELECT pub('CREATE FUNCTION harmless() RETURNS trigger LANGUAGE plpgsql AS $$DECLARE n ALIAS FOR new; BEGIN
                INSERT INTO texts VALUES (new.a) RETURNING n.a AS old INTO new.a; RETURN new; END$$',
           'CREATE FUNCTION aliased(old texts) RETURNS text LANGUAGE sql AS $$UPDATE texts old SET a = a RETURNING old.a$$');
SELECT lives_ok('SELECT catch_up()', 'old and new arrive where they keep their meaning');
CREATE FUNCTION stops_across_18(routine text, definition text) RETURNS text LANGUAGE plpgsql AS $stops$
DECLARE
    result text;
BEGIN
    PERFORM pub(format('CREATE FUNCTION %s%s', routine, definition));
    IF (major('pub') < 18) = (major('sub') < 18) THEN
        RETURN lives_ok('SELECT catch_up()', routine || ' arrives');
    END IF;
    result := stalls(format('body of routine "%s" would mean something else', routine), routine || ' stops');
    PERFORM sub($$SELECT ddl_sync.skip('sub')$$), catch_up();
    RETURN result;
END
$stops$;
SELECT stops_across_18('parameter', '(old texts) RETURNS text BEGIN ATOMIC UPDATE texts SET a = a RETURNING old.a; END');
SELECT stops_across_18('fired', '() RETURNS trigger LANGUAGE plpgsql
                                 AS $$BEGIN DELETE FROM texts RETURNING lower(NEW.a) INTO new.a; RETURN new; END$$');
SELECT stops_across_18('old', '(a text) RETURNS text LANGUAGE sql AS $$UPDATE texts SET a = texts.a RETURNING old.a$$');
SELECT stops_across_18('labelled', '() RETURNS text LANGUAGE plpgsql
                                    AS $$<<old>> DECLARE a text; BEGIN DELETE FROM texts RETURNING old.a INTO a; RETURN a; END$$');
SELECT pub('DROP FUNCTION IF EXISTS harmless, aliased, parameter, fired, old, labelled');
SELECT catch_up();

SELECT pub('CREATE POLICY login ON streamed."t system_user" USING (system_user IS NOT NULL)');
SELECT CASE WHEN major('pub') >= 16 AND major('sub') < 16
            THEN stalls('does not have the key word system_user', 'a key word does not become a name')
            ELSE lives_ok('SELECT catch_up()', 'the word means the same on both nodes') END;
SELECT sub('DROP SUBSCRIPTION sub');

SELECT major('sub') < 16 AND major('pub') >= 16 AS cannot_copy \gset
\if :cannot_copy
SELECT * FROM skip('PostgreSQL''s tablesync cannot copy a column "system_user" from 16 or later to 15', 8);
SELECT * FROM finish();
\quit
\endif

SELECT use_words('defined');
SELECT use_words('joined');
SELECT pub($$CREATE PUBLICATION few FOR TABLES IN SCHEMA defined WITH (ddl = 'table', ddl_dependencies = true)$$);
SELECT subscribe($$ddl = 'table', copy_schema = true$$, 'few');
SELECT is(kept_meanings('defined'), count(*)::int, 'through generated definitions') FROM words;

SELECT pub('ALTER PUBLICATION few ADD TABLES IN SCHEMA joined');
SELECT catch_up();
SELECT is(kept_meanings('joined'), count(*)::int, 'in tables that join, and in what they need') FROM words;
SELECT is(val('pub', $$SELECT message_data FROM ddl_sync.pg_publication_sync
                       WHERE message_data ~ 'FUNCTION "joined"."system_user"'$$) ~ '\("system_user" integer',
          true, 'generated SQL leaves the publisher with its names in quotes');

SELECT pub('CREATE SCHEMA "system_user"', $$CREATE TYPE "system_user".path AS ENUM ('a')$$,
           'CREATE TABLE joined.orders (id int PRIMARY KEY, p "system_user".path)',
           $$ALTER TYPE "system_user".path ADD VALUE 'b'$$, $$INSERT INTO joined.orders VALUES (1, 'b')$$);
SELECT catch_up();
SELECT is(val('sub', 'SELECT p FROM joined.orders'), 'b', 'a needed object is found by such a name');
SELECT is(vals('pub', $$SELECT DISTINCT target_table FROM ddl_sync.pg_publication_sync WHERE target_table ~ 'orders'$$),
          '{joined.orders}', 'target_table has no needless quotes');

SELECT sub('DROP SUBSCRIPTION sub', 'DROP SCHEMA dumped, streamed, defined, joined, "system_user" CASCADE',
           'DROP TABLE texts', 'DROP FUNCTION who');
SELECT pub('DROP SCHEMA dumped, streamed, defined, joined CASCADE',
           'CREATE MATERIALIZED VIEW logins AS SELECT text ''joe'' AS "system_user"',
           'CREATE OR REPLACE FUNCTION who() RETURNS text LANGUAGE plpgsql
            AS $$DECLARE system_user text; BEGIN RETURN system_user; END$$');
SELECT CASE WHEN major('pub') < 16 AND major('sub') >= 16
            THEN throws_like($$SELECT subscribe('ddl = ''all'', copy_schema = true')$$, '%routine "who"%',
                             'copy_schema names a routine whose body would change')
            ELSE skip('both nodes read the body alike') END;
SELECT pub('DROP FUNCTION who');
SELECT subscribe($$ddl = 'all', copy_schema = true$$);
SELECT is(val('sub', 'SELECT "system_user" FROM logins'), 'joe', 'a query on the publisher reads the column');

SELECT pub('CREATE TABLE plain (value double precision, zone time(3) with time zone, day interval day to second, name varchar(9))',
           $$CREATE PUBLICATION quoting FOR TABLE plain WITH (ddl = 'table')$$);
SELECT is(val('pub', $$SELECT step[6] FROM ddl_sync.table_definitions('{quoting}') WHERE step[6] ~ '^CREATE TABLE'$$),
          'CREATE TABLE "public"."plain" ("value" double precision, "zone" time(3) with time zone, '
          '"day" interval day to second, "name" character varying(9))', 'a name that spells an unreserved key word has quotes too');
SELECT * FROM finish();
