-- What production databases hold: extensions with rows and working state, and NOT VALID checks.
-- library: test/seeded_extension
SELECT no_plan();

SELECT run(node, $$ALTER DATABASE postgres SET ddl_sync.local_schemas = scratch$$)
FROM unnest('{pub,sub}'::text[]) node;
SELECT disconnect(node) FROM unnest('{pub,sub}'::text[]) node;

-- copy_schema
SELECT pub('CREATE EXTENSION seeded',
           'CREATE DOMAIN positive AS int',
           'CREATE TABLE note (id int PRIMARY KEY, author text, n positive)',
           $$INSERT INTO note VALUES (1, NULL, -1)$$,
           'CREATE TABLE other (n positive[] PRIMARY KEY)', 'INSERT INTO other VALUES (ARRAY[-3])',
           'ALTER TABLE note ADD CONSTRAINT has_author CHECK (author IS NOT NULL) NOT VALID',
           'CREATE TABLE event (id int PRIMARY KEY) PARTITION BY RANGE (id)',
           'CREATE TABLE event_all PARTITION OF event DEFAULT', 'INSERT INTO event VALUES (0)',
           'ALTER TABLE event_all ADD CHECK (id > 0) NOT VALID',
           'CREATE SCHEMA scratch', 'CREATE TABLE scratch.early (id int PRIMARY KEY)', 'INSERT INTO scratch.early VALUES (1)');
SELECT pub('ALTER DOMAIN positive ADD CHECK (VALUE > 0) NOT VALID');
SELECT pub('ALTER TABLE note ADD NOT NULL author NOT VALID') WHERE least(major('pub'), major('sub')) >= 18;
SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all', publish_via_partition_root)$$);
SELECT subscribe($$ddl = 'all', copy_schema$$);
SELECT converges('seeded rows exist once, and rows older than NOT VALID constraints are copied', ignoring => 'rows scratch');
SELECT sub($$SELECT ddl_sync.resync('sub', 'note')$$, $$SELECT ddl_sync.resync('sub', 'event')$$);
SELECT converges('also by resync', ignoring => 'rows scratch');
SELECT refuses('sub', 'INSERT INTO event VALUES (-1)', '^23514', 'a table''s constraint is in force afterwards');
SELECT refuses('sub', 'INSERT INTO other VALUES (ARRAY[-1])', '^23514', 'and a domain''s');
SELECT is(val('sub', $$SELECT count(*) FROM pg_trigger WHERE tgname ~ '^ddl_sync'$$), '0', 'no trigger is left');

-- A schema whose rows each node keeps for itself
SELECT sub('INSERT INTO scratch.early VALUES (2)');
SELECT pub('CREATE TABLE scratch.late AS SELECT 1 AS id', 'INSERT INTO scratch.early VALUES (2)',
           'UPDATE scratch.late SET id = 3', 'TRUNCATE scratch.early');
SELECT catch_up(), sub('ALTER SUBSCRIPTION sub REFRESH PUBLICATION'), catch_up();
SELECT is(val('sub', $$SELECT ROW(ARRAY(TABLE scratch.early), ARRAY(TABLE scratch.late))$$), '({2},{})',
          'a local schema''s tables arrive, and their rows do not');
SELECT is(vals('sub', $$SELECT object FROM ddl_sync.preflight('sub') WHERE object ~ 'scratch\.'
                        UNION ALL SELECT table_name::text FROM ddl_sync.verify('sub')$$), '{}',
          'which neither preflight nor verify minds');
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', 'scratch.early')$$, 'keeps its own rows', 'and resync does not empty');
SELECT refuses('sub', $$SET ddl_sync.local_schemas = 'a,,b'$$, '^22023', 'a malformed list is refused');

SELECT * FROM finish();
