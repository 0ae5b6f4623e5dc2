-- The way back of a cutover: its options, its accepted drift, and what bars it.
SELECT plan(25);
SELECT major('sub') >= 17 AS has_maintain \gset

CREATE FUNCTION pg_temp.cutover(node text) RETURNS text LANGUAGE sql
    RETURN error_of(node, format($$CALL ddl_sync.cutover('sub', %L)$$, conninfo(node)));

-- The options that both majors have, with the role map left to a test of its own.
CREATE FUNCTION pg_temp.options(node text) RETURNS jsonb LANGUAGE sql RETURN val(node, format($$
    SELECT to_jsonb(o) - 'role_map' || jsonb_build_object('streams', substream::text !~ '^f')
           || (SELECT jsonb_object_agg(key, value) FROM jsonb_each(to_jsonb(s)) WHERE key = ANY (%L))
    FROM pg_subscription s, ddl_sync.subscriptions o$$,
    '{subbinary,subsynccommit,subdisableonerr,subpublications}'::text[]
    || CASE WHEN least(major('pub'), major('sub')) >= 17 THEN '{suborigin,subrunasowner,subfailover}'::text[] END))::jsonb;
CREATE FUNCTION pg_temp.publications(node text) RETURNS text[] LANGUAGE sql RETURN vals(node, $$
    SELECT concat_ws(' ', o, puballtables, pubviaroot, pubdelete)
    FROM pg_publication JOIN ddl_sync.publications o ON publication = pubname ORDER BY 1$$);

SELECT pub('CREATE ROLE alice'), sub('CREATE ROLE anna');
SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES
             WITH (ddl = 'all', auto_replica_identity = true, publish_via_partition_root = true)$$,
           $$CREATE PUBLICATION extra WITH (publish = 'insert')$$);
SELECT subscribe($$ddl = 'all', on_drift = 'report', on_drop = 'retire', on_leave = 'retire', missing_roles = 'create',
                   role_map = '{"alice": "anna"}', streaming = on, synchronous_commit = local, disable_on_error = true$$
                 || CASE WHEN least(major('pub'), major('sub')) >= 17
                         THEN ', origin = none, run_as_owner = true, failover = true' ELSE '' END, 'pub, extra');
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, price numeric(9, 2), note text)',
           'CREATE TABLE coded (code int NOT NULL UNIQUE)',
           'CREATE TABLE post (title text, slug text GENERATED ALWAYS AS (lower(title)) STORED, id int PRIMARY KEY)',
           'CREATE VIEW v AS SELECT id FROM t', 'GRANT SELECT ON v TO alice', $$INSERT INTO t VALUES (1, 1.5, 'a')$$),
       catch_up();
SELECT sub('ALTER SUBSCRIPTION sub SET (binary = true)'), catch_up();

-- What bars it
SELECT sub('ALTER TABLE t ADD own int', $$SELECT ddl_sync.accept_drift('sub', object) FROM ddl_sync.diff('sub')$$);
SELECT matches(pg_temp.cutover('sub'), 'no way back: public.t.*no plain column own',
               'a column that the publisher lacks bars it');
SELECT sub('ALTER TABLE t DROP own', 'ALTER TABLE t ALTER price TYPE numeric(12, 4)',
           $$SELECT ddl_sync.accept_drift('sub', object) FROM ddl_sync.preflight('sub') WHERE severity <> 'info'$$);
SELECT matches(pg_temp.cutover('sub'), 'no way back: public.t.price.*would round', 'so does one that it would round, even if accepted');
SELECT run('sub:local', 'SET ddl_sync.capture = off', 'ALTER TABLE t ALTER price TYPE numeric(9, 2)'),
       sub($$SELECT ddl_sync.unaccept_drift('sub', object) FROM ddl_sync.accepted_drift$$);
SELECT pub('CREATE UNLOGGED TABLE scratch (id int)', 'INSERT INTO scratch VALUES (1)'), catch_up();
SELECT run('sub:local', 'SET ddl_sync.capture = off', 'ALTER TABLE post REPLICA IDENTITY NOTHING',
           $$SELECT ddl_sync.accept_drift('sub', object) FROM ddl_sync.diff('sub')$$);
SELECT matches(pg_temp.cutover('sub'), 'no way back: public.post.*replica identity only on the publisher',
               'so does a table that has lost its identity');
SELECT sub('ALTER TABLE post REPLICA IDENTITY DEFAULT', $$CREATE PUBLICATION extra WITH (publish = 'update')$$);
SELECT matches(pg_temp.cutover('sub'), 'publication "extra" of this server cannot serve',
               'and so does a publication in its place');
SELECT is(vals('sub', 'SELECT pubname FROM pg_publication'), '{extra}', 'which the failed call leaves, unlike its own');
SELECT sub('DROP PUBLICATION extra');

-- Drift that is harmless, drift that would stop the rows of the way back, and two findings.
SELECT sub('CREATE INDEX own ON t (note)', 'REVOKE SELECT ON v FROM anna', 'ALTER TABLE t ALTER price TYPE numeric(12, 2)',
           'CREATE ROLE both_have CREATEDB'),
       pub('CREATE ROLE both_have', $$SELECT pg_create_logical_replication_slot('feed', 'pgoutput')$$);
SELECT sub($$SELECT ddl_sync.accept_drift('sub', object) FROM ddl_sync.preflight('sub') WHERE severity = 'error'$$);
SELECT sub('ALTER SUBSCRIPTION sub SET (password_required = false, run_as_owner = true, origin = none, streaming = parallel)'),
       catch_up() WHERE major('sub') >= 16;
SELECT $$SELECT jsonb_object_agg(key, value) FROM pg_subscription s, jsonb_each(to_jsonb(s))
         WHERE key IN ('subpasswordrequired', 'subrunasowner', 'suborigin', 'substream')$$ AS later \gset
SELECT pg_temp.options('sub') AS options, val('sub', :'later') AS later_options \gset

SELECT is(pg_temp.cutover('sub'), NULL, 'the cutover goes through');
SELECT disconnect('pub');
SELECT is(pg_temp.options('pub'), :'options', 'the way back has the options of the subscription');
SELECT is(val('pub', 'SELECT role_map FROM ddl_sync.subscriptions'), '{"anna": "alice"}', 'its role map the other way round');
SELECT is(pg_temp.publications('sub'), pg_temp.publications('pub'), 'and its publications');
SELECT is(val('sub', $$SELECT coalesce(to_jsonb(s) ->> 'failover', 'false') FROM pg_replication_slots s$$)::bool,
          least(major('pub'), major('sub')) >= 17, 'its slot survives a failover if the first one did');
SELECT is(vals('pub', $$SELECT problem || ': ' || object FROM ddl_sync.preflight('sub') WHERE severity = 'error'$$), '{}',
          'what was accepted on the way out is accepted on the way back');
SELECT is(vals('pub', $$SELECT problem || ': ' || object FROM ddl_sync.accepted_drift WHERE problem IS NOT NULL$$),
          '{"role attributes: both_have"}', 'but for the loss of a consumer');

SELECT sub('CREATE TABLE version (v int)', 'INSERT INTO version VALUES (0)', 'UPDATE version SET v = 1',
           'ALTER TABLE coded ALTER code DROP NOT NULL', $$INSERT INTO post (id, title) VALUES (1, 'A')$$,
           $$UPDATE post SET title = 'B'$$, 'UPDATE t SET price = 2'), catch_up('sub', 'pub');
SELECT is(val('pub', $$SELECT concat_ws(' ', v, slug, price) FROM version, post, t$$), '1 b 2.00',
          'statements work as they did, and their rows arrive in spite of the drift');

SELECT is(val('pub', $$SELECT count(*) FROM ddl_sync.history WHERE outcome = 'drift'$$), '0',
          'the identity that each node gives a new table is no drift');
SELECT sub('INSERT INTO scratch VALUES (2)', 'ALTER TABLE scratch SET LOGGED'), catch_up('sub', 'pub');
SELECT is(val('pub', 'SELECT count(*) FROM scratch'), '2', 'an unlogged table that becomes logged replaces the old rows');

\if :has_maintain
SELECT sub('GRANT MAINTAIN ON t TO anna', 'GRANT MAINTAIN, UPDATE ON coded TO anna WITH GRANT OPTION',
           'REVOKE MAINTAIN ON coded FROM anna', 'ALTER DEFAULT PRIVILEGES GRANT MAINTAIN ON TABLES TO anna',
           'CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM version', 'CREATE UNIQUE INDEX ON total (count)',
           'SET ROLE anna', 'REFRESH MATERIALIZED VIEW total', 'RESET ROLE', 'INSERT INTO version VALUES (5)',
           'SET ROLE anna', 'REFRESH MATERIALIZED VIEW CONCURRENTLY total', 'RESET ROLE'), catch_up('sub', 'pub');
SELECT is(val('pub', $$SELECT concat(has_table_privilege('alice', 't', 'UPDATE'), has_table_privilege('alice', 'coded', 'UPDATE'), count)
                       FROM total$$), 'ft2', 'MAINTAIN does not stop an older major, and grants nothing else');
\else
SELECT skip('the new server has no privilege MAINTAIN', 1);
\endif

-- Upkeep of the closed database
SELECT sub('CREATE ROLE newcomer LOGIN');
SELECT is(psql('pub', val('pub', $$SELECT fix FROM ddl_sync.preflight('sub') WHERE object = 'newcomer'$$)), '',
          'a fix works on the closed database');
SELECT run('pub:local', 'SET ddl_sync.write_when_closed = on', 'SET default_transaction_read_only = off',
           'CREATE INDEX old_only ON t (price)', 'CREATE TYPE clash AS ()', 'DELETE FROM post');
SELECT is(error_of('pub', $$SELECT ddl_sync.accept_drift('sub', 'index public.old_only')$$), NULL,
          'accept_drift works on the closed database');
SELECT pub('ALTER SUBSCRIPTION sub SET (disable_on_error = false)'), catch_up('sub', 'pub');
SELECT sub('CREATE TYPE clash AS ()');
SELECT wait_for('pub', $$SELECT failed_statement ~ 'clash' FROM ddl_sync.status$$);
SELECT is(error_of('pub', $$SELECT ddl_sync.skip('sub')$$), NULL, 'so does skip');
SELECT catch_up('sub', 'pub');
SELECT is(error_of('pub', $$CALL ddl_sync.repair('sub')$$), NULL, 'and repair');
SELECT is(val('pub', 'SELECT slug FROM post'), 'b', 'which brings the rows');
SELECT refuses('pub', 'INSERT INTO version VALUES (2)', '^25006', 'while it stays closed');

SELECT is(pg_temp.cutover('pub'), NULL, 'going back works');
SELECT is(val('sub', 'SELECT on_drop FROM ddl_sync.subscriptions') || vals('sub', $$SELECT object FROM ddl_sync.diff('sub')$$),
          '{retire}', 'and sets up the way out again, with the options and the drift');
SELECT is(val('sub', :'later'), :'later_options', 'also those options that the other major lacks');

SELECT * FROM finish();
