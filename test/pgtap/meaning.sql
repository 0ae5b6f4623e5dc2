-- Two definitions match if they mean the same, though a copy prints them differently.
SELECT plan(15);

CREATE FUNCTION pg_temp.differing(target text DEFAULT 'sub') RETURNS text[] LANGUAGE sql
    RETURN vals(target, $$SELECT object FROM ddl_sync.diff('sub')$$);

SELECT run(node, 'CREATE ROLE app') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE TABLE p (id int, state varchar(9), CONSTRAINT known CHECK (state IN ('a', 'b'))) PARTITION BY RANGE (id)$$,
           $$CREATE TABLE copied (state varchar(9), id int, CONSTRAINT known CHECK (state IN ('a', 'b')))$$,
           $$CREATE TABLE base (n int, CONSTRAINT small CHECK (n BETWEEN 1 AND 5 AND n <> 2))$$,
           $$CREATE TABLE heir (CONSTRAINT odd CHECK (n BETWEEN 1 AND 3 AND n <> 2)) INHERITS (base)$$,
           $$CREATE TABLE flags (v varchar, g bool GENERATED ALWAYS AS (v IN ('a', 'b')) STORED) PARTITION BY LIST (v)$$,
           $$CREATE TABLE mother (open bool DEFAULT (current_user::varchar IN ('a', 'b')))$$,
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);

-- The check of this domain tells who has read a literal of its array.
SELECT pub($$CREATE FUNCTION tell(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
             AS 'BEGIN RAISE LOG ''read by %'', current_user; RETURN true; END'$$,
           'CREATE DOMAIN told AS int CHECK (tell(VALUE))',
           'CREATE SCHEMA own AUTHORIZATION app', 'CREATE SCHEMA closed',
           'CREATE FUNCTION closed.one() RETURNS int IMMUTABLE RETURN 1', 'GRANT USAGE ON SCHEMA closed TO app',
           $$CREATE TABLE own.t (a told[], v varchar, CHECK (v IN ('a', 'b') AND closed.one() > 0 AND a <> '{1}'))$$,
           'ALTER TABLE own.t OWNER TO app');
SELECT subscribe($$ddl = 'all', copy_schema = true$$);
SELECT catch_up();

SELECT log_size('sub') AS start \gset
SELECT is(pg_temp.differing(), '{}', 'a copy has no drift');
SELECT is(ARRAY(SELECT DISTINCT (regexp_matches(server_log('sub', :start), 'read by (\w+)', 'g'))[1]), '{app}',
          'the texts are parsed as the object''s owner');
SELECT is(val('sub', $$BEGIN READ ONLY; SELECT count(*) FROM ddl_sync.diff('sub')$$), '0', 'which writes nothing');
SELECT sub('ROLLBACK', 'BEGIN', 'REVOKE USAGE ON SCHEMA closed FROM app');
SELECT is(pg_temp.differing(), '{"privileges on schema closed","table constraint t_check on own.t"}',
          'and with no right that the owner lacks');
SELECT sub('ROLLBACK', 'BEGIN', 'ALTER TABLE own.t DROP CONSTRAINT t_check, ADD CONSTRAINT t_check CHECK (v IS NULL)');
SELECT log_size('sub') AS start \gset
SELECT is(pg_temp.differing(), '{"table constraint t_check on own.t"}', 'another meaning is drift');
SELECT doesnt_match(server_log('sub', :start), 'read by', 'and runs no code that only the publisher''s text names');
SELECT sub('ROLLBACK');

SELECT lives_ok(format('SELECT pub(%L); SELECT catch_up()', statement), description) FROM (VALUES
    ($$CREATE TABLE p1 (state varchar(9), id int, CONSTRAINT known CHECK (state IN ('a', 'b')));
       ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (1) TO (2)$$, 'a new table is attached to a copied one'),
    ($$CREATE TABLE q (id int, state varchar(9), CONSTRAINT known CHECK (state IN ('a', 'b'))) PARTITION BY RANGE (id);
       ALTER TABLE q ATTACH PARTITION copied DEFAULT$$, 'and a copied table to a new one'),
    ($$CREATE TABLE late (n int, CONSTRAINT small CHECK (n BETWEEN 1 AND 5 AND n <> 2)); ALTER TABLE late INHERIT base$$,
     'a new table inherits from a copied one'),
    ($$CREATE TABLE again (n int CONSTRAINT small CHECK (n BETWEEN 1 AND 5 AND n <> 2)) INHERITS (base)$$,
     'a new child repeats its parent''s check'),
    ($$CREATE TABLE flag (v varchar, g bool GENERATED ALWAYS AS (v IN ('a', 'b')) STORED);
       ALTER TABLE flags ATTACH PARTITION flag DEFAULT$$, 'a new partition has a copied table''s generated column'),
    ($$CREATE TABLE father (open bool DEFAULT (current_user::varchar IN ('a', 'b')));
       CREATE TABLE child () INHERITS (mother, father)$$, 'two parents have the same default'),
    ($$ALTER TABLE base ADD CONSTRAINT odd CHECK (n BETWEEN 1 AND 3 AND n <> 2)$$, 'a parent gets the check of its child')
) merges (statement, description);
SELECT is(pg_temp.differing(), '{}', 'none of which is drift');

SELECT sub($$CREATE INDEX ahead ON p1 (id) WHERE state::text = ANY (ARRAY['a'::varchar::text, 'b'::varchar::text])$$);
SELECT pub($$CREATE INDEX ahead ON p1 (id) WHERE state IN ('a', 'b')$$);
SELECT catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.history WHERE outcome = 'adopted'$$), '1',
          'an index that was built ahead from a dump is adopted');

SELECT * FROM finish();
