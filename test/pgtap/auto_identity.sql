-- auto_replica_identity: a published table gets a replica identity for as long as it has no primary key.
SELECT plan(16);

CREATE FUNCTION pg_temp.identity(VARIADIC tables text[]) RETURNS text LANGUAGE sql
    RETURN val('pub', format($$SELECT string_agg(relreplident::text, '' ORDER BY n)
                               FROM unnest(%L::regclass[]) WITH ORDINALITY t (oid, n) JOIN pg_class USING (oid)$$,
                             tables));

SELECT pub('CREATE SCHEMA app', 'CREATE TABLE app.old (v int)', 'CREATE TABLE private (v int)',
           'CREATE TABLE app.silent (v int)', 'ALTER TABLE app.silent REPLICA IDENTITY NOTHING',
           'CREATE PUBLICATION pub FOR TABLES IN SCHEMA app WITH (auto_replica_identity, publish_via_partition_root)',
           'CREATE TABLE app.early (v int)');
SELECT is(pg_temp.identity('app.old', 'app.early', 'private', 'app.silent'), 'ffdn',
          'published tables get FULL, even with no ddl option; others, and the owner''s NOTHING, stay');
SELECT pub('ALTER PUBLICATION pub SET (ddl)');
SELECT subscribe('ddl, copy_schema');

SELECT pub($$CREATE TABLE app.t (id int, v int); INSERT INTO app.t VALUES (1, 1), (2, 2);
             UPDATE app.t SET v = 3; ALTER TABLE app.t ADD PRIMARY KEY (id)$$);
SELECT is(pg_temp.identity('app.t'), 'd', 'a primary key ends it');
SELECT pub($$ALTER TABLE app.t DROP CONSTRAINT t_pkey; DELETE FROM app.t WHERE id = 1;
             ALTER TABLE app.t ADD PRIMARY KEY (v); UPDATE app.t SET id = 5;
             ALTER TABLE app.t DROP v; UPDATE app.t SET id = 6$$,
           'CREATE TABLE app.made AS SELECT 1 AS v; UPDATE app.made SET v = 2');
SELECT converges('rows can be changed in the middle of a migration', ignoring => 'private');

SELECT pub('ALTER TABLE app.t REPLICA IDENTITY FULL', 'ALTER TABLE app.t ADD PRIMARY KEY (id)');
SELECT is(pg_temp.identity('app.t'), 'f', 'FULL that the owner has chosen outlasts a new key');
SELECT pub('ALTER TABLE app.old REPLICA IDENTITY DEFAULT');
SELECT is(pg_temp.identity('app.old'), 'f', 'DEFAULT with no key is no identity');

SELECT pub('ALTER TABLE app.made ALTER v SET NOT NULL', 'CREATE UNIQUE INDEX made_v ON app.made (v)',
           'ALTER TABLE app.made REPLICA IDENTITY USING INDEX made_v');
SELECT is(pg_temp.identity('app.made'), 'i', 'an index that the owner has chosen stays');
SELECT pub('DROP INDEX app.made_v', 'UPDATE app.made SET v = 3');
SELECT is(pg_temp.identity('app.made'), 'f', 'until it is dropped');

SELECT pub('CREATE TABLE app.log (day int, v int) PARTITION BY RANGE (day)',
           'CREATE TABLE app.log_1 PARTITION OF app.log FOR VALUES FROM (0) TO (10)',
           'CREATE TABLE log_2 (day int PRIMARY KEY, v int)',
           'ALTER TABLE app.log ATTACH PARTITION log_2 FOR VALUES FROM (10) TO (20)',
           'INSERT INTO app.log VALUES (1, 1), (11, 1)', 'UPDATE app.log SET v = 2',
           'ALTER TABLE private SET SCHEMA app', 'INSERT INTO app.private VALUES (1)', 'DELETE FROM app.private');
SELECT is(pg_temp.identity('app.log', 'app.log_1', 'log_2', 'app.private'), 'ffff',
          'a root with no key passes FULL on to its partitions, and a table gets it as it joins');

SELECT pub('CREATE TABLE app.setting (loose int UNIQUE, name text NOT NULL UNIQUE, value json)',
           $$INSERT INTO app.setting VALUES (1, 'theme', '{}')$$, $$UPDATE app.setting SET value = '[]'$$);
SELECT is(pg_temp.identity('app.setting'), 'i', 'a unique index on NOT NULL columns is preferred to FULL');
SELECT pub('ALTER TABLE app.setting DROP value', 'ALTER TABLE app.setting ALTER name DROP NOT NULL', 'UPDATE app.setting SET name = NULL');
SELECT is(pg_temp.identity('app.setting'), 'f', 'and is not in the way of DROP NOT NULL');
SELECT pub('ALTER TABLE app.setting ALTER loose SET NOT NULL', 'UPDATE app.setting SET loose = 2');
SELECT is(pg_temp.identity('app.setting'), 'i', 'FULL ends when there is such an index');
SELECT converges('the subscriber has the same identities and rows');

SELECT pub('CREATE TABLE filtered (id int PRIMARY KEY, region int)',
           'CREATE PUBLICATION regional FOR TABLE filtered WHERE (region = 1) WITH (auto_replica_identity)');
SELECT is(pg_temp.identity('filtered'), 'f', 'a key that does not cover the row filter is not usable');

SELECT pub('SET ddl_sync.local_schemas = scratch', 'CREATE SCHEMA scratch', 'CREATE TABLE scratch.log (v int)', 'CREATE TABLE shared (v int)',
           $$CREATE PUBLICATION plain FOR TABLE scratch.log, shared WITH (ddl = 'table')$$);
SELECT is(pg_temp.identity('scratch.log', 'shared'), 'fd',
          'a table of one node''s own needs no option, even if it is older than the publication');

SELECT matches(psql('pub', 'CREATE TABLE app.documents (body json)'), 'WARNING.*"body" cannot be compared',
               'a column with no equality gets a warning');
SELECT refuses('pub', $$ALTER PUBLICATION pub SET (auto_replica_identity = 'often')$$,
               '^22023.*"auto_replica_identity": "often"', 'a bad value is named');

SELECT * FROM finish();
