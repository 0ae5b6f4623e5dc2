-- Temporary objects stay local, also where they hide or feed permanent ones.
SELECT plan(8);
SELECT replicate();

SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', 'CREATE TABLE other (id int)',
           'CREATE INDEX other_id ON other (id)');
SELECT val('pub', 'SELECT count(*) FROM ddl_sync.pg_publication_sync') AS queued \gset
SELECT run('pub:temp',
           'CREATE TEMP TABLE t (id serial PRIMARY KEY, v text DEFAULT $$d$$ CHECK (v <> $$$$))',
           'CREATE INDEX t_v ON t (v)', 'ALTER TABLE t ADD w int', 'ALTER TABLE t RENAME w TO x',
           'ALTER INDEX t_v RENAME TO t_w', 'ALTER SEQUENCE t_id_seq RESTART',
           'CREATE VIEW implied AS SELECT * FROM t', $$COMMENT ON COLUMN t.v IS 'c'$$,
           'GRANT ALL ON t TO PUBLIC', 'CREATE POLICY p ON t USING (true)',
           'CREATE RULE r AS ON DELETE TO t DO NOTHING',
           'CREATE TRIGGER g BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
           'DROP TRIGGER g ON t', 'CREATE STATISTICS pg_temp.s ON id, v FROM t',
           'CREATE FUNCTION pg_temp.f() RETURNS int RETURN 1', 'ALTER FUNCTION pg_temp.f STABLE',
           $$CREATE TYPE pg_temp.e AS ENUM ('a')$$, $$ALTER TYPE e ADD VALUE 'b'$$,
           'CREATE TEMP SEQUENCE q', 'SELECT 1 AS n INTO TEMP chosen',
           'SET search_path = pg_temp, public', 'CREATE TABLE by_path (id int)',
           'CREATE TABLE by_path_too AS SELECT 1', 'RESET search_path', 'DROP VIEW implied');
SELECT is(val('pub', 'SELECT count(*) FROM ddl_sync.pg_publication_sync'), :'queued',
          'no statement on a temporary object is queued');

SELECT run('pub:temp', 'INSERT INTO t DEFAULT VALUES',
           'CREATE TABLE fed AS SELECT *, pg_temp.f() FROM t',
           'CREATE TABLE shaped (extra int, LIKE chosen INCLUDING ALL)',
           'INSERT INTO public.t VALUES (1)',
           'ALTER TABLE public.t ALTER id TYPE bigint USING id + pg_temp.f()');
SELECT converges('permanent tables are made from temporary objects', ignoring => '^policy pg_temp');
SELECT run('pub:temp', 'GRANT SELECT ON chosen, other TO PUBLIC', 'DROP INDEX t_w, other_id',
           'DROP TABLE by_path, shaped');
SELECT converges('a statement on both is cut down to the permanent ones',
                 ignoring => '^policy pg_temp');

SELECT refuses('pub:temp', statement, '(?s)^0A000.*HINT', statement || ' is refused')
FROM unnest(ARRAY['CREATE TABLE typed (v e)', 'ALTER TABLE other ADD n int DEFAULT pg_temp.f()',
                  $$ALTER TABLE other ALTER id SET DEFAULT nextval('q')$$,
                  'CREATE FUNCTION takes(t) RETURNS int RETURN 1']) statement;
SELECT run('pub:temp', 'DISCARD TEMP');
SELECT converges('the end of the temporary objects changes nothing');

SELECT * FROM finish();
