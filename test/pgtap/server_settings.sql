-- The settings of a server or session must not change what arrives.
SELECT plan(10);

SELECT pub($$CREATE TABLE path (id int PRIMARY KEY, p text DEFAULT 'a\b' CHECK (p !~ '\s'))$$,
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$,
           'ALTER DATABASE postgres SET ' || old_strings('pub'),
           'ALTER DATABASE postgres SET idle_in_transaction_session_timeout = 1');

SELECT subscribe($$ddl = 'all', copy_schema = true$$);
SELECT pub('ALTER DATABASE postgres RESET ALL');
SELECT converges('copy_schema reads a publisher that has other string syntax and an idle timeout');

SELECT pub('SET ' || old_strings('pub'), 'CREATE TABLE dir (p text) PARTITION BY LIST (p)',
           $$CREATE TABLE dir_1 PARTITION OF dir FOR VALUES IN (lower(E'A\\B'))$$, 'RESET ALL',
           $$INSERT INTO dir VALUES ('a\b')$$);
SELECT converges('a computed bound is spelled in its author''s string syntax');

SELECT error_of('pub', $$SET lc_monetary = 'de_DE.UTF-8'$$) IS NULL AS has_german \gset
\if :has_german
SELECT run(node, $$ALTER SYSTEM SET lc_monetary = 'de_DE.UTF-8'$$) FROM unnest('{pub,sub}'::text[]) node;
SELECT restart(node) FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE TABLE fee AS SELECT 1 AS id$$, $$ALTER TABLE fee ADD flat money DEFAULT '1,50'$$,
           'ALTER TABLE fee ADD each money DEFAULT (random() * 9)::numeric::money',
           'ALTER TABLE fee ADD once money DEFAULT length(current_user)::money',
           'CREATE TABLE fee_copy (LIKE fee INCLUDING DEFAULTS)',
           $$CREATE SCHEMA shop CREATE TABLE price (amount money DEFAULT '2,25')$$,
           $$CREATE TEMP TABLE draft (amount money DEFAULT '3,75')$$, 'CREATE TABLE kept (LIKE draft INCLUDING DEFAULTS)');
SELECT converges('money keeps its value in generated text and in sent rows');
\else
SELECT skip('this machine lacks the locale de_DE.UTF-8');
\endif

SELECT sub('ALTER SYSTEM SET default_transaction_read_only = on');
SELECT restart('sub');
SELECT pub('ALTER TABLE path ADD token uuid DEFAULT gen_random_uuid()', 'INSERT INTO path VALUES (1)',
           'CREATE TABLE late AS SELECT 1 AS id');
SELECT converges('a subscriber that is read-only by default replays DDL');
SELECT sub('ALTER SYSTEM RESET default_transaction_read_only');
SELECT restart('sub');

SELECT pub('PREPARE making AS SELECT 2 AS id INTO made', 'EXPLAIN EXECUTE making');
SELECT is(val('pub', $$SELECT count(*) FROM ddl_sync.pg_publication_sync WHERE target_table = 'public.made'$$), '0',
          'a prepared statement that is only explained is not sent');
SELECT pub('EXPLAIN ANALYZE EXECUTE making');
SELECT converges('one that EXPLAIN ANALYZE runs is');

SELECT CASE WHEN major('pub') < 17 THEN skip('event_triggers is new in 17') ELSE
    pub('SET event_triggers = off', 'CREATE TABLE unseen (id int PRIMARY KEY)', 'INSERT INTO unseen VALUES (1)',
        'DO $$ BEGIN ALTER TABLE unseen ADD v serial; END $$', 'CREATE SCHEMA s CREATE TABLE t (id int)',
        'DROP TABLE late', 'RESET ALL')::text
    || converges('with the library loaded, event_triggers = off loses nothing') END;

SELECT pub('CREATE MATERIALIZED VIEW m AS SELECT 1 AS x', 'CREATE INDEX m_x ON m (x)', 'CREATE DOMAIN d AS int');
SELECT pub($$SELECT ddl_sync.pg_sync_ddl('CREATE INDEX by_hand ON m (x); DROP INDEX m_x; COMMENT ON TYPE d IS ''by hand''')$$);
SELECT is(vals('pub', $$SELECT ddl_type::text FROM ddl_sync.pg_publication_sync WHERE message_extra -> 'manual' IS NOT NULL ORDER BY lsn$$),
          '{"{view}","{view}","{domain}"}', 'a statement that is only sent has the kind of its object');

SELECT pub('ALTER TABLE path ADD CHECK (id > 0) NOT VALID',
           $$SELECT ddl_sync.pg_sync_ddl('CREATE TABLE IF NOT EXISTS path (id int)', run_locally => true)$$);
SELECT catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM path'), '1', 'one that finds its table sends no rows again');

SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'table')$$, 'CREATE SCHEMA before');
SELECT pub('CREATE SCHEMA before', 'CREATE SEQUENCE before.free', 'CREATE UNLOGGED TABLE before.scratch (id serial)',
           'ALTER SCHEMA before RENAME TO after');
SELECT catch_up();
SELECT is(vals('sub', $$SELECT relname FROM pg_class WHERE relnamespace = 'after'::regnamespace ORDER BY 1$$),
          '{free,scratch,scratch_id_seq}', 'all of kind "table" follows a schema to its new name');

SELECT * FROM finish();
