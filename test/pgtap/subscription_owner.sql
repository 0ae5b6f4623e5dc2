-- A subscription whose owner is no superuser.
SELECT plan(7);

SELECT run(node, 'CREATE ROLE dev',
           'CREATE SCHEMA work AUTHORIZATION dev') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT sub('CREATE ROLE keeper LOGIN SUPERUSER IN ROLE dev',
           'GRANT CREATE ON DATABASE postgres TO keeper', 'SET ROLE keeper');
SELECT subscribe(CASE WHEN major('sub') >= 16 THEN 'enabled = false, run_as_owner = true, password_required = false' ELSE 'enabled = false' END);
SELECT sub('RESET ROLE', 'ALTER ROLE keeper NOSUPERUSER');

SELECT refuses('sub', $$ALTER SUBSCRIPTION sub SET (ddl = 'all')$$, '(?s)^42501.*keeper.*HINT',
               'the option says what the owner lacks');
SELECT sub('GRANT INSERT ON ddl_sync.pg_publication_sync TO keeper',
           $$ALTER SUBSCRIPTION sub SET (ddl = 'all')$$, 'ALTER SUBSCRIPTION sub ENABLE');
SELECT pub('SET ROLE dev', 'CREATE TABLE work.t (id int PRIMARY KEY)',
           'INSERT INTO work.t VALUES (1)', 'RESET ROLE');
SELECT converges('it replays for a role that it may become');
SELECT run('sub:keeper', 'SET SESSION AUTHORIZATION keeper');
SELECT refuses('sub:keeper',
               $$INSERT INTO ddl_sync.pg_publication_sync (message_type) VALUES ('Q')$$, '^42501',
               'its grant serves the worker alone');

SELECT pub('CREATE VIEW privileged AS SELECT 1');
SELECT stalls('(?s)keeper.*postgres|postgres.*keeper',
              'it does not replay for a role that it may not become');
SELECT matches(val('sub:keeper', $$SELECT ddl_sync.skip('sub')$$), 'privileged',
               'it may skip that statement');
SELECT pub('INSERT INTO work.t VALUES (2)');
SELECT converges('and goes on', ignoring => 'privileged');
SELECT is(vals('sub:keeper', $$SELECT object FROM ddl_sync.diff('sub')$$),
          '{"view public.privileged"}', 'it may call diff');

SELECT * FROM finish();
