-- Tables join and leave by what pg_sync_ddl() sends without running it, or it refuses.
SELECT plan(21);

CREATE FUNCTION pg_temp.sending(ddl text, rest text DEFAULT '') RETURNS text LANGUAGE sql
    RETURN format('SELECT ddl_sync.pg_sync_ddl(%L%s)', ddl, rest);

-- Runs it, writes, and only then sends it.
CREATE FUNCTION pg_temp.by_hand(ddl text, meanwhile text DEFAULT 'SELECT 1') RETURNS void
    LANGUAGE sql RETURN pub(ddl, meanwhile, pg_temp.sending(ddl));
CREATE FUNCTION pg_temp.subscribed() RETURNS text[] LANGUAGE sql
    RETURN vals('sub', $$SELECT srrelid::regclass::text COLLATE "C" FROM pg_subscription_rel
                         WHERE srrelid::regclass::text !~ '^ddl_sync' ORDER BY 1$$);

SELECT run(node, 'CREATE TABLE r (k int) PARTITION BY RANGE (k)',
           'CREATE TABLE r1 PARTITION OF r FOR VALUES FROM (0) TO (100)',
           'CREATE UNLOGGED TABLE u (k int PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES
             WITH (ddl = 'manual', publish_via_partition_root = true)$$);
SELECT subscribe($$ddl = 'manual'$$);
SELECT catch_up();

SELECT pg_temp.by_hand('CREATE SCHEMA s CREATE TABLE t (id int PRIMARY KEY)');
SELECT pub('INSERT INTO s.t VALUES (1)');
SELECT converges('a table inside CREATE SCHEMA joins');
SELECT pub(pg_temp.sending('CREATE SCHEMA AUTHORIZATION postgres CREATE TABLE later (id int)'),
           'CREATE SCHEMA AUTHORIZATION postgres CREATE TABLE later (id int)',
           'INSERT INTO later VALUES (1)');
SELECT converges('also if it is sent first, and the schema is named for its owner');
SELECT pub(pg_temp.sending('DROP TABLE later'), 'DROP TABLE later');
SELECT is(vals('pub', $$SELECT message_type FROM ddl_sync.pg_publication_sync
                        WHERE target_table = 'postgres.later' ORDER BY lsn$$), '{A,D,Q}',
          'it leaves before it is dropped');
SELECT pg_temp.by_hand('DROP SCHEMA postgres');

SELECT pub('INSERT INTO r VALUES (1), (2)', 'INSERT INTO u VALUES (1)');
SELECT refuses('pub', pg_temp.sending(statement), '(?s)^0A000.*not run here.*HINT:.*run_locally',
               'too early: ' || statement)
FROM unnest(ARRAY['ALTER TABLE r DETACH PARTITION r1', 'ALTER TABLE u SET LOGGED',
                  'ALTER TABLE s.t SET UNLOGGED',
                  'ALTER TABLE r ATTACH PARTITION s.t DEFAULT']) statement;

SELECT pg_temp.by_hand('ALTER TABLE r DETACH PARTITION r1', 'INSERT INTO r1 VALUES (3)');
SELECT pg_temp.by_hand('ALTER TABLE u SET LOGGED', 'INSERT INTO u VALUES (2)');
SELECT pub('INSERT INTO r1 VALUES (4)', 'INSERT INTO u VALUES (3)');
SELECT converges('DETACH and SET LOGGED bring each row once, also those from before the call');
SELECT is(pg_temp.subscribed(), '{r,r1,s.t,u}', 'their tables have joined');

SELECT pg_temp.by_hand('ALTER TABLE r ATTACH PARTITION r1 DEFAULT');
SELECT pg_temp.by_hand('ALTER TABLE u SET UNLOGGED');
SELECT pub('INSERT INTO r VALUES (5)');
SELECT converges('ATTACH and SET UNLOGGED replicate');
SELECT is(pg_temp.subscribed(), '{r,s.t}', 'their tables have left');

SELECT refuses('pub', pg_temp.sending('CREATE TABLE twice AS SELECT 1'), '(?s)^0A000.*HINT:.*run_locally',
               'CREATE TABLE AS would give its rows twice');
SELECT matches(psql('pub', 'BEGIN; ' || pg_temp.sending('CREATE EXTENSION ltree') || '; ROLLBACK'),
               '(?s)WARNING.*will not join.*HINT:.*run_locally', 'an extension that is not here may have tables');
SELECT pg_temp.by_hand('CREATE EXTENSION ltree');
SELECT converges('one that is here, and has none, is sent');
SELECT pub('ALTER EXTENSION ltree ADD TABLE s.t');
SELECT refuses('pub', pg_temp.sending('ALTER EXTENSION ltree UPDATE'), '^0A000',
               'one that has tables is not');
SELECT is(error_of('pub', pg_temp.sending('CREATE EXTENSION IF NOT EXISTS ltree',
                                          ', run_locally => true')), NULL,
          'though it is no error to find it installed');

SELECT pub($$CREATE PUBLICATION leaves FOR ALL TABLES WITH (ddl = 'manual')$$,
           $$CREATE PUBLICATION listed FOR TABLE r WITH (ddl = 'manual')$$,
           $$CREATE PUBLICATION by_schema FOR TABLES IN SCHEMA s WITH (ddl = 'manual')$$);
SELECT is(error_of('pub', pg_temp.sending('ALTER TABLE r DETACH PARTITION r1', $$, '{leaves}'$$)),
          NULL, 'a partition that is published under its own name does not move');
SELECT refuses('pub', pg_temp.sending('ALTER TABLE r DETACH PARTITION r1', $$, '{listed}'$$),
               '(?s)^0A000.*HINT:.*run_locally', 'one that is published by its root''s name does');
SELECT refuses('pub', pg_temp.sending('ALTER TABLE s.t SET SCHEMA public', $$, '{by_schema}'$$),
               '(?s)^0A000.*HINT:.*run_locally', 'so does a table that leaves a published schema');
SELECT pub('ALTER TABLE r SET SCHEMA s');
SELECT refuses('pub', pg_temp.sending('ALTER TABLE r SET SCHEMA s', $$, '{by_schema}'$$),
               '(?s)^0A000.*HINT:.*run_locally', 'or has entered one');
SELECT is(error_of('pub', pg_temp.sending('ALTER TABLE r SET SCHEMA s', $$, '{listed}'$$)), NULL,
          'but not one that is listed by name');

SELECT * FROM finish();
