-- Extensions whose scripts create and fill tables.
-- library: test/seeded_extension
SELECT plan(8);
SELECT replicate();

SELECT pub($$BEGIN; CREATE EXTENSION seeded; INSERT INTO unit VALUES ('yard', 0.9144); COMMIT$$);
SELECT converges('seeded rows exist once, and later ones replicate');
SELECT is(val('pub',
              $$SELECT count(*) FROM ddl_sync.pg_publication_sync WHERE message_type = 'Q'$$), '1',
          'the statements of the script are not sent');
SELECT pub($$ALTER EXTENSION seeded UPDATE TO '2'$$, $$INSERT INTO prefix VALUES ('mega')$$,
           $$UPDATE unit SET symbol = 'm' WHERE metres = 1$$);
SELECT converges('the same holds for an update script');
SELECT pub('CREATE SCHEMA lib', 'ALTER EXTENSION seeded SET SCHEMA lib',
           $$INSERT INTO lib.unit_log VALUES ('moved')$$);
SELECT converges('its tables replicate on in another schema');
SELECT pub('DROP EXTENSION seeded', 'CREATE EXTENSION earthdistance SCHEMA lib CASCADE');
SELECT converges('a drop takes them along, and CASCADE brings what an extension needs');

SELECT run(node, 'CREATE ROLE builder',
           'GRANT CREATE ON DATABASE postgres TO builder') FROM unnest('{sub,pub}'::text[]) node;
SELECT pub('GRANT CREATE ON SCHEMA public TO builder', 'SET ROLE builder', 'CREATE EXTENSION ltree',
           'RESET ROLE');
SELECT converges('an ordinary user installs a trusted extension');

SELECT pub('CREATE DATABASE remote');
SELECT run('pub/remote', 'CREATE TABLE far (id int NOT NULL, v text)');
SELECT pub('CREATE EXTENSION postgres_fdw',
           format($$CREATE SERVER next_door FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, dbname 'remote')$$,
                  node_directory('pub')), 'CREATE USER MAPPING FOR postgres SERVER next_door',
           'IMPORT FOREIGN SCHEMA public FROM SERVER next_door INTO lib');
SELECT converges('IMPORT FOREIGN SCHEMA arrives as its result, with no user mapping');
SELECT is(vals('sub', $$SELECT d::text FROM ddl_sync.diff('sub') d$$), '{}',
          'the foreign table has its options');

SELECT * FROM finish();
