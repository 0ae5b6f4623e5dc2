-- Under a way back, a table with REPLICA IDENTITY FULL and a generated column can be updated on
-- whichever server takes the writes, although 18 refuses that for other publications.
SELECT plan(13);

CREATE FUNCTION pg_temp.cutover(node text, more text DEFAULT '') RETURNS text LANGUAGE sql
    RETURN psql(node, format($$CALL ddl_sync.cutover('sub', %L%s)$$, conninfo(node), more));
CREATE FUNCTION pg_temp.rows(node text) RETURNS text[] LANGUAGE sql RETURN vals(node, $$
    SELECT t::text FROM early t UNION ALL SELECT t::text FROM late t UNION ALL SELECT t::text FROM tree t ORDER BY 1$$);
CREATE FUNCTION pg_temp.actions(node text) RETURNS text LANGUAGE sql
    RETURN val(node, $$SELECT concat(pubupdate, pubdelete) FROM pg_publication WHERE pubname = 'pub'$$);
\set twice 'twice int GENERATED ALWAYS AS (n * 2) STORED'

SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all', auto_replica_identity = true)$$);
SELECT subscribe($$ddl = 'all'$$);
SELECT pub('CREATE TABLE early (n int)', 'INSERT INTO early VALUES (1), (2)', 'CREATE UNLOGGED TABLE cache (id int)');
SELECT pub('ALTER TABLE early ADD ' || :'twice') WHERE major('pub') < 18;
SELECT catch_up(), val('sub:unaware', 'SELECT pg_backend_pid()') AS unaware \gset

SELECT CASE WHEN major('pub') < 18 AND major('sub') >= 18
            THEN matches(pg_temp.cutover('sub', ', dry_run => true'), 'not be able to update table "public.early".*\m' || :unaware || '\M',
                         'a session that will lack the library is named')
            ELSE skip('the subscriber publishes whatever the publisher does') END;

-- The way back's publication exists before the pause, while updates still arrive.
SELECT run('sub:gate', 'BEGIN', 'LOCK cache IN ACCESS SHARE MODE');
SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', %L, '1 min')$$, conninfo('sub')));
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'cache'::regclass AND NOT granted$$);
SELECT pub('UPDATE early SET n = 3 WHERE n = 2');
SELECT eventually('sub', 'SELECT max(n) = 3 FROM early', 'the way out applies updates while the way back is made');
SELECT run('sub:gate', 'ROLLBACK');
SELECT lives_ok($$SELECT await('sub:call')$$, 'such a table does not bar the cutover');
SELECT disconnect('pub');

SELECT is(psql('sub', format($$
    UPDATE early SET n = 4 WHERE n = 3; DELETE FROM early WHERE n = 1;
    CREATE TABLE late (n int, %1$s); INSERT INTO late VALUES (10), (10), (11);
    UPDATE late SET n = 12 WHERE ctid = '(0,1)'; WITH gone AS (DELETE FROM late WHERE n = 11) SELECT WHERE false;
    MERGE INTO late USING (VALUES (12)) v (n) ON late.n = v.n WHEN MATCHED THEN UPDATE SET n = 13;
    CREATE TABLE tree (k int UNIQUE, n int, %1$s) PARTITION BY LIST (k); CREATE TABLE leaf PARTITION OF tree DEFAULT;
    INSERT INTO tree VALUES (1, 20); ANALYZE leaf;
    INSERT INTO tree VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET n = 21; ANALYZE leaf;
    WITH upsert AS (INSERT INTO tree VALUES (1, 0) ON CONFLICT (k) DO UPDATE SET n = tree.n + 1) SELECT WHERE false$$, :'twice')),
    '', 'every kind of update works on the new server, also on tables that are created later');

-- The first row invalidates the partition's cache entry before the executor has checked it.
SELECT sub($$CREATE FUNCTION invalidate() RETURNS int LANGUAGE plpgsql AS 'BEGIN GRANT SELECT ON leaf TO PUBLIC; RETURN 1; END'$$);
SELECT is(error_of('sub', 'INSERT INTO tree VALUES (invalidate(), 0) ON CONFLICT (k) DO UPDATE SET n = tree.n + 1'), NULL,
          'also if the table is invalidated meanwhile');
SELECT catch_up('sub', 'pub');
SELECT is(pg_temp.rows('pub'), pg_temp.rows('sub'), 'the old server follows');
SELECT is(vals('pub', 'SELECT twice FROM late UNION ALL SELECT twice FROM tree ORDER BY 1'), '{20,26,46}', 'and computes the column');

SELECT sub('CREATE PUBLICATION other FOR TABLE late');
SELECT CASE WHEN major('sub') >= 18
            THEN refuses('sub', 'DELETE FROM late', '^42P10', 'for another publication, PostgreSQL''s rule stands')
            ELSE skip('the new server has no such rule') END;
SELECT sub('DROP PUBLICATION other');

SELECT matches(pg_temp.cutover('pub', ', dry_run => true'), 'found nothing in the way', 'a dry run of going back');
SELECT sub('UPDATE late SET n = n + 1'), catch_up('sub', 'pub');
SELECT matches(pg_temp.cutover('pub'), 'done; the other server now follows', 'going back works');
SELECT is(psql('pub', 'UPDATE late SET n = n + 1; DELETE FROM early'), '', 'the first server updates them');
SELECT disconnect('pub'), disconnect('sub'), catch_up();
SELECT is(pg_temp.rows('sub'), pg_temp.rows('pub'), 'and the second follows, with the publication that it has kept');
SELECT sub('DROP SUBSCRIPTION sub', 'SELECT ddl_sync.reopen()');
SELECT is(pg_temp.actions('sub'), 'tt', 'which publishes everything once it is reopened');

SELECT * FROM finish();
