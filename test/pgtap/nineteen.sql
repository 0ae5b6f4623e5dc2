-- What PostgreSQL 19 adds, but for EXCEPT.
-- nodes: pub sub sub2
-- set pub: wal_level = replica
SELECT least(major('pub'), major('sub')) < 19 AS too_old \gset
\if :too_old
\echo '1..0 # SKIP this needs PostgreSQL 19'
\quit
\endif
SELECT plan(24);

CREATE FUNCTION pg_temp.drift(node text DEFAULT 'sub') RETURNS text[] LANGUAGE sql
    RETURN vals(node, $$SELECT object FROM ddl_sync.subscriptions, ddl_sync.diff(subscription)$$);

SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES, ALL SEQUENCES WITH (ddl = 'all')$$);
SELECT is(val('pub', $$SELECT count(*) FROM ddl_sync.preflight_publisher() WHERE problem = 'wal_level'$$), '0', 'wal_level = replica will do');

-- A foreign server stands for the connection string throughout.
SELECT run(node, 'CREATE ROLE clerk', 'CREATE ROLE follower LOGIN REPLICATION IN ROLE pg_read_all_data') FROM unnest('{pub,sub,sub2}'::text[]) node;
SELECT run(node, 'CREATE EXTENSION postgres_fdw',
           format('CREATE SERVER origin FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, dbname ''postgres'')', node_directory('pub')),
           $$CREATE USER MAPPING FOR postgres SERVER origin OPTIONS (user 'postgres')$$) FROM unnest('{sub,sub2}'::text[]) node;
SELECT sub($$CREATE SUBSCRIPTION sub SERVER origin PUBLICATION pub WITH (ddl = 'all', on_drift = 'stop')$$);
SELECT sub($$SELECT ddl_sync.accept_drift('sub', object) FROM ddl_sync.diff('sub')$$);
\set own '''postgres_fdw|SERVER origin'''

-- Partitions

SELECT pub('CREATE TABLE p (id int PRIMARY KEY, note text) PARTITION BY RANGE (id)', 'CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (0) TO (20)',
           'CREATE INDEX ON p (length(note))', 'ALTER TABLE p ALTER note SET STORAGE EXTERNAL', $$INSERT INTO p VALUES (1, repeat('x', 9000)), (11, 'b')$$,
           'ALTER TABLE p SPLIT PARTITION p0 INTO (PARTITION p0 FOR VALUES FROM (0) TO (10), PARTITION p1 FOR VALUES FROM (10) TO (20));
            INSERT INTO p VALUES (2), (12)');
SELECT converges('a split partition''s rows arrive once', ignoring => :own);
SELECT is(val('pub', 'SELECT count(*) FROM pg_class WHERE relrewrite <> 0'), '0', 'and no table is left marked');
SELECT pub('ALTER TABLE p MERGE PARTITIONS (p0, p1) INTO whole', 'DELETE FROM p WHERE id = 2');
SELECT converges('so do merged ones', ignoring => :own);
SELECT refuses('pub', 'CREATE UNLOGGED TABLE loose PARTITION OF p FOR VALUES FROM (20) TO (30); ALTER TABLE p MERGE PARTITIONS (whole, loose) INTO wider',
               'unlogged partition "public.loose"', 'an unlogged partition, whose rows subscribers lack, is not merged');

SELECT run('pub:open', 'BEGIN', 'SELECT pg_current_xact_id()'), sub($$SELECT ddl_sync.resync('sub', 'whole')$$);
SELECT pub('ALTER TABLE p SPLIT PARTITION whole INTO (PARTITION low FOR VALUES FROM (0) TO (10), PARTITION high FOR VALUES FROM (10) TO (20))');
SELECT wait_for('sub', $$SELECT to_regclass('low') IS NOT NULL$$), run('pub:open', 'COMMIT');
SELECT converges('a partition that is split before its copy has ended loses no row', ignoring => :own);

SELECT pub('CREATE SCHEMA open', 'ALTER TABLE low SET SCHEMA open', $$CREATE PUBLICATION root FOR TABLE p WITH (ddl = 'table', publish_via_partition_root)$$,
           $$CREATE PUBLICATION leaves FOR TABLES IN SCHEMA open WITH (ddl = 'table')$$);
SELECT run('sub2', 'CREATE DATABASE ' || name), run('sub2/' || name, 'CREATE EXTENSION ddl_sync') FROM unnest('{root,flat,leaves}'::text[]) name;
SELECT run('sub2/flat', 'CREATE TABLE p (id int PRIMARY KEY, note text)');
SELECT subscribe($$ddl = 'table', copy_schema = true$$, 'root', 'root', subscriber => 'sub2/root'),
       subscribe($$ddl = 'table', on_drift = 'report'$$, 'root', 'flat', subscriber => 'sub2/flat'),
       subscribe($$ddl = 'table', copy_schema = true$$, 'leaves', 'leaves', subscriber => 'sub2/leaves');
SELECT catch_up('pub', 'sub2/' || name) FROM unnest('{root,flat,leaves}'::text[]) name;
SELECT pub('INSERT INTO p VALUES (7)', 'ALTER TABLE p SPLIT PARTITION open.low INTO
            (PARTITION open.first FOR VALUES FROM (0) TO (5), PARTITION public.second FOR VALUES FROM (5) TO (10))', 'INSERT INTO p VALUES (3)');
SELECT catch_up('pub', 'sub2/' || name) FROM unnest('{root,flat,leaves}'::text[]) name;
SELECT is(vals('sub2/root', 'SELECT tableoid::regclass || id::text FROM p WHERE id < 10 ORDER BY id'), '{open.first1,open.first3,second7}', 'a split comes through a root');
SELECT is(vals('sub2/flat', 'SELECT id FROM p ORDER BY id'), '{1,3,7,11,12}', 'leaves a flat copy alone');
SELECT is(vals('sub2/leaves', $$SELECT id || coalesce(to_regclass('open.low')::text, to_regclass('second')::text, '') FROM open.first ORDER BY id$$),
          '{1,3}', 'and replaces a partition that is published without its parent');
SELECT run('sub2/' || name, 'DROP SUBSCRIPTION ' || name) FROM unnest('{root,flat,leaves}'::text[]) name;
SELECT pub('DROP PUBLICATION root, leaves');

-- REPACK, new forms of old statements, and property graphs

SELECT pub('REPACK (CONCURRENTLY) high', 'REPACK p', 'DELETE FROM p WHERE id = 11',
           'CREATE SCHEMA kit CREATE DOMAIN small int CREATE FUNCTION one() RETURNS int RETURN 1 CREATE TABLE t (n small CONSTRAINT positive CHECK (n > 0))',
           'ALTER TABLE kit.t ALTER CONSTRAINT positive NOT ENFORCED', 'INSERT INTO kit.t VALUES (-1)',
           'GRANT USAGE ON SCHEMA kit TO clerk', 'GRANT SELECT ON kit.t TO clerk WITH GRANT OPTION', 'GRANT SELECT ON kit.t TO follower GRANTED BY clerk');
SELECT converges('REPACK changes nothing, and new forms of statements arrive', ignoring => :own);
SELECT pub('CREATE TABLE person (id serial PRIMARY KEY, name text)', 'CREATE TABLE knows (a int REFERENCES person, b int REFERENCES person, PRIMARY KEY (a, b))',
           'CREATE PROPERTY GRAPH people VERTEX TABLES (person)',
           'ALTER PROPERTY GRAPH people ADD EDGE TABLES (knows SOURCE KEY (a) REFERENCES person (id) DESTINATION KEY (b) REFERENCES person (id))',
           'GRANT SELECT ON PROPERTY GRAPH people TO clerk', $$COMMENT ON PROPERTY GRAPH people IS 'who knows whom'$$, 'ALTER PROPERTY GRAPH people RENAME TO folk',
           'CREATE VIEW names AS SELECT * FROM GRAPH_TABLE (folk MATCH (p IS person) COLUMNS (p.name))',
           'CREATE PROPERTY GRAPH spare', 'ALTER PROPERTY GRAPH spare OWNER TO clerk', 'ALTER PROPERTY GRAPH spare SET SCHEMA kit',
           'CREATE TEMP PROPERTY GRAPH fleeting', 'CREATE PROPERTY GRAPH gone', 'DROP PROPERTY GRAPH gone', 'ALTER PROPERTY GRAPH IF EXISTS gone SET SCHEMA kit');
SELECT converges('property graphs arrive', ignoring => :own);
SELECT is(pg_temp.drift(), '{}', 'with no drift');
SELECT is(val('pub', $$SELECT DISTINCT ddl_type FROM ddl_sync.pg_publication_sync WHERE message_data ~ 'PROPERTY GRAPH'$$), '{view}', 'under the kind view');
SELECT sub('SET ddl_sync.capture = off', 'ALTER PROPERTY GRAPH folk DROP EDGE TABLES (knows)', 'DROP PROPERTY GRAPH kit.spare', 'REVOKE SELECT ON PROPERTY GRAPH folk FROM clerk');
SELECT is(pg_temp.drift(), '{privileges on property graph public.folk, property graph kit.spare, property graph public.folk}', 'diff compares them');
SELECT sub($$CALL ddl_sync.repair('sub')$$);
SELECT converges('and repair mends them', ignoring => :own);
SELECT run('sub2', $$CREATE SUBSCRIPTION copied SERVER origin PUBLICATION pub WITH (ddl = 'all', copy_schema = true)$$);
SELECT converges('copy_schema brings them', 'pub', 'sub2', ignoring => :own);

-- Sequences

SELECT pub('INSERT INTO person DEFAULT VALUES', 'INSERT INTO person DEFAULT VALUES'), sub('ALTER SUBSCRIPTION sub REFRESH SEQUENCES');
SELECT eventually('sub', 'SELECT last_value = 2 FROM person_id_seq', 'REFRESH SEQUENCES covers one that the stream has created');
SELECT pub('CREATE SEQUENCE ticket', $$SELECT setval('ticket', 50)$$), catch_up(), sub('ALTER SUBSCRIPTION sub REFRESH PUBLICATION');
SELECT eventually('sub', 'SELECT last_value = 50 FROM ticket', 'so does REFRESH PUBLICATION');
SELECT pub('DROP SEQUENCE ticket');
SELECT is(val('sub', $$SELECT concat_ws(' ', ddl_sync.wait('sub'), (SELECT count(*) FROM ddl_sync.verify('sub')), (SELECT count(*) FROM ddl_sync.copies))$$),
          't 0 0', 'they are no tables to wait, verify and copies');

-- The foreign server

SELECT pub('ALTER TABLE person ENABLE ROW LEVEL SECURITY', 'CREATE POLICY one ON person USING (id = 1)'), catch_up('pub', 'sub2');
SELECT run('sub2', 'ALTER SUBSCRIPTION copied DISABLE'), wait_for('sub2', 'SELECT count(pid) = 0 FROM pg_stat_subscription');
SELECT run('sub2', $$SELECT ddl_sync.resync('copied', 'person')$$, $$ALTER USER MAPPING FOR postgres SERVER origin OPTIONS (SET user 'follower')$$,
           'ALTER SUBSCRIPTION copied ENABLE');
SELECT stalls('may lack rows', 'a copy fails rather than leave out the rows that a policy hides', 'sub2');
SELECT run('sub2', 'DROP USER MAPPING FOR postgres SERVER origin');
SELECT eventually('sub2', $$SELECT state <> 'streaming' FROM ddl_sync.status$$, 'status answers when the server gives no connection string');
SELECT run('sub2', $$CREATE USER MAPPING FOR postgres SERVER origin OPTIONS (user 'postgres')$$, 'DROP SUBSCRIPTION copied');

SELECT sub('ALTER SYSTEM SET wal_level = logical'), pub('ALTER SYSTEM SET track_commit_timestamp = on');
SELECT sub($$ALTER SUBSCRIPTION sub SET (wal_receiver_timeout = '47s', max_retention_duration = 5000)$$, 'ALTER SUBSCRIPTION sub DISABLE');
SELECT wait_for('sub', 'SELECT count(pid) = 0 FROM pg_stat_subscription');
SELECT sub('ALTER SUBSCRIPTION sub SET (retain_dead_tuples)', 'ALTER SUBSCRIPTION sub ENABLE'), catch_up();
SELECT sub(format($$CALL ddl_sync.cutover('sub', reverse => %L)$$, conninfo('sub')));
SELECT is(val('pub', 'SELECT concat_ws('' '', subretaindeadtuples, submaxretention, subwalrcvtimeout) FROM pg_subscription'), 't 5000 47s',
          'the way back has the new options');
SELECT is(val('sub', $$SELECT puballtables AND puballsequences FROM pg_publication$$), 't', 'and the publication its form');
SELECT sub('INSERT INTO person DEFAULT VALUES');
SELECT eventually('pub', 'SELECT max(id) = 3 FROM person', 'and works');
SELECT * FROM finish();
