-- Clusters whose roles have different names.
SELECT plan(7);

SELECT pub('CREATE ROLE "Prod App" SUPERUSER', 'CREATE ROLE prod_reader', 'CREATE ROLE a_team',
           'CREATE ROLE unmapped SUPERUSER');
SELECT sub('CREATE ROLE app SUPERUSER', 'CREATE ROLE a_reader', 'CREATE ROLE "Z team"');
SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all', role_map = '{"Prod App": "app", "prod_reader": "a_reader", "a_team": "Z team"}'$$);

SELECT pub('SET ROLE "Prod App"',
           'CREATE TABLE t (id int PRIMARY KEY, prod_reader text DEFAULT $$ROLE prod_reader$$)',
           'GRANT SELECT ON t TO prod_reader, a_team',
           'CREATE POLICY p ON t TO prod_reader, a_team USING (true)',
           'ALTER DEFAULT PRIVILEGES FOR ROLE a_team GRANT SELECT ON TABLES TO prod_reader',
           'CREATE SCHEMA AUTHORIZATION a_team', 'CREATE TABLE given ()',
           'ALTER TABLE given OWNER TO a_team', 'RESET ROLE');
SELECT catch_up();
SELECT is(val('sub', $$SELECT tableowner FROM pg_tables WHERE tablename = 't'$$), 'app',
          'the author is mapped');
SELECT is(val('sub',
          $$SELECT has_table_privilege('a_reader', 't', 'SELECT') AND tableowner = 'Z team' FROM pg_tables WHERE tablename = 'given'$$),
          't', 'so are the roles that a statement names');
SELECT is(vals('sub', $$SELECT d::text FROM ddl_sync.diff('sub') d$$), '{}',
          'diff sees through the map');
SELECT is(vals('sub',
               $$SELECT p::text FROM ddl_sync.preflight('sub') p WHERE problem = 'missing role'$$),
          '{}', 'and so does preflight');

SELECT pub('SET ROLE unmapped', 'CREATE VIEW v AS SELECT 1', 'RESET ROLE');
SELECT stalls('(?s)"unmapped".*HINT', 'a missing role stops the subscription, and is named');
SELECT refuses('sub', $$SELECT ddl_sync.set_role_map('sub', '{"unmapped": 1}')$$, '^22023',
               'a map takes names only');
SELECT sub($$SELECT ddl_sync.set_role_map('sub', role_map || '{"unmapped": "app"}') FROM ddl_sync.subscriptions$$);
SELECT eventually('sub', $$SELECT viewowner = 'app' FROM pg_views WHERE viewname = 'v'$$,
                  'mapping it lets the subscription go on');

SELECT * FROM finish();
