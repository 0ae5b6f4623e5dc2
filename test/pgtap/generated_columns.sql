-- A generated column whose values a publication of 18 sends is a plain column on the subscriber.
SELECT plan(6);

SELECT least(major('pub'), major('sub')) < 18 AS too_old \gset
\if :too_old
SELECT * FROM skip('only PostgreSQL 18 publishes and copies generated columns', 6);
\else
CREATE FUNCTION pg_temp.rows(name text) RETURNS text[] LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT vals('sub', format('SELECT t::text FROM %s t ORDER BY 1', name));
$$;

SELECT pub('CREATE TABLE early (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)',
           'INSERT INTO early VALUES (1)',
           'CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl, publish_generated_columns = stored)');
SELECT subscribe(CASE WHEN major('sub') < 18 THEN $$ddl = 'table'$$ ELSE 'ddl' END || ', copy_schema');
SELECT is(pg_temp.rows('early'), '{"(1,2)"}', 'copy_schema makes it plain, so its first copy arrives');

SELECT pub('CREATE TABLE log (id int, twice int GENERATED ALWAYS AS (id * 2) STORED) PARTITION BY LIST (id)',
           'CREATE TABLE log_all PARTITION OF log DEFAULT', 'INSERT INTO log VALUES (1)',
           'ALTER TABLE log ADD thrice int GENERATED ALWAYS AS (id * 3) STORED', 'INSERT INTO log VALUES (2)');
SELECT is(pg_temp.rows('log'), '{"(1,2,3)","(2,4,6)"}', 'so do a new table, its partition and a new column');

SELECT pub('ALTER TABLE log_all REPLICA IDENTITY FULL', 'ALTER TABLE log ADD luck int DEFAULT random() * 0');
SELECT is(pg_temp.rows('log'), '{"(1,2,3,0)","(2,4,6,0)"}', 'rows that are sent whole have its values');

SELECT refuses('pub', 'ALTER TABLE early ALTER twice SET EXPRESSION AS (id * 4)', '^0A000.*"twice"',
               'a new expression is refused');
SELECT refuses('pub', 'ALTER PUBLICATION pub SET (publish_generated_columns = none)', '^0A000.*"twice"',
               'and so is leaving the subscriber without the values');
SELECT pub('ALTER TABLE early ALTER twice DROP EXPRESSION', 'INSERT INTO early VALUES (2, 7)');
SELECT is(pg_temp.rows('early'), '{"(1,2)","(2,7)"}', 'DROP EXPRESSION finds nothing left to do');
\endif

SELECT * FROM finish();
