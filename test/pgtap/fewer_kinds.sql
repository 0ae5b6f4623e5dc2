-- Under ddl = 'table, index' or 'table', statements that also touch other kinds.
SELECT plan(10);

SELECT run(node, 'CREATE ROLE clerk') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table, index');
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL)', 'INSERT INTO t VALUES (1, 1)');

SELECT pub('CREATE VIEW v AS TABLE t', 'CREATE TABLE shaped (LIKE v)',
           'GRANT SELECT ON t, v TO clerk', 'GRANT INSERT ON ALL TABLES IN SCHEMA public TO clerk',
           'DROP VIEW v');
SELECT converges('statements that name a table and a view');
SELECT pub('CREATE MATERIALIZED VIEW m AS TABLE t', 'CREATE INDEX m_id ON m (id)',
           'ALTER INDEX m_id RENAME TO m_key', 'DROP INDEX m_key', 'DROP MATERIALIZED VIEW m');
SELECT converges('the indexes of a materialized view stay with it');
SELECT pub('CREATE TRIGGER calm BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
           'ALTER TABLE t DISABLE TRIGGER calm, ADD w int', 'DROP TRIGGER calm ON t');
SELECT stalls('trigger "calm"', 'an ALTER TABLE that also alters a missing trigger names it');
SELECT sub('ALTER TABLE t ADD w int', $$SELECT ddl_sync.skip('sub')$$);
SELECT sub('CREATE TRIGGER own BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
           'ALTER TABLE t ENABLE ALWAYS TRIGGER own');
SELECT pub('ALTER TABLE t DISABLE TRIGGER ALL', 'ALTER TABLE t ENABLE TRIGGER ALL',
           'CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
           $$COMMENT ON CONSTRAINT late ON t IS 'a trigger'$$, 'DROP TRIGGER late ON t');
SELECT catch_up();
SELECT is(val('sub', $$SELECT tgenabled FROM pg_trigger WHERE tgname = 'own'$$), 'A',
          'all that is said of triggers has their kind, and spares the subscriber''s own');
SELECT sub('DROP TRIGGER own ON t');
SELECT pub('CREATE SCHEMA bundle CREATE TABLE part (id int PRIMARY KEY)',
           'INSERT INTO bundle.part VALUES (1)', 'ALTER SCHEMA bundle RENAME TO kit',
           'INSERT INTO kit.part VALUES (2)');
SELECT converges('tables that are created and moved by statements on schemas',
                 ignoring => '^schema ');
SELECT pub('ALTER TABLE shaped OWNER TO clerk', 'DROP OWNED BY clerk', 'DROP SCHEMA kit CASCADE');
SELECT converges('DROP OWNED and DROP SCHEMA take their tables',
                 ignoring => '^schema ');
SELECT is(val('sub', $$SELECT has_table_privilege('clerk', 't', 'SELECT')$$), 'f',
          'and their grants');

SELECT pub('ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO clerk',
           'ALTER DEFAULT PRIVILEGES GRANT USAGE ON SEQUENCES TO clerk WITH GRANT OPTION',
           'CREATE TABLE readable (id serial PRIMARY KEY)', 'ALTER TABLE readable ADD n serial',
           'CREATE TABLE copied AS SELECT 1', 'CREATE SEQUENCE usable',
           'ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM clerk',
           'ALTER DEFAULT PRIVILEGES REVOKE ALL ON SEQUENCES FROM clerk');
SELECT converges('new relations get the grants of default privileges that the subscriber lacks',
                 ignoring => '^schema ');

SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'table')$$);
SELECT pub('CREATE UNIQUE INDEX t_v ON t (v)', 'ALTER TABLE t REPLICA IDENTITY USING INDEX t_v',
           'UPDATE t SET v = 2', 'CREATE UNIQUE INDEX t_w ON t (w)',
           'ALTER TABLE t ADD UNIQUE USING INDEX t_w',
           'CREATE TABLE tree (code int, parent int)', 'CREATE UNIQUE INDEX ON tree (code)',
           'ALTER TABLE tree ADD FOREIGN KEY (parent) REFERENCES tree (code)', 'ALTER TABLE tree ALTER code TYPE bigint');
SELECT converges('without the kind index, an index comes as a key or identity, or for a table''s key to itself',
                 ignoring => '^schema ');
SELECT pub('ALTER TABLE t REPLICA IDENTITY DEFAULT', 'DROP INDEX t_v');
SELECT catch_up();
SELECT is(val('sub', $$SELECT outcome FROM ddl_sync.history WHERE statement = 'DROP INDEX t_v'$$),
          'filtered', 'once it is needed no more it has the kind index again, as history shows');

SELECT * FROM finish();
