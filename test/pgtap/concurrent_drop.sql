-- Whatever lists objects without locking them must survive one of them being dropped meanwhile.
SELECT plan(8);
SELECT run(node, 'CREATE TABLE anchor (id int PRIMARY KEY)', 'CREATE SCHEMA s') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table', 'FOR TABLE anchor');
SELECT pub($$CREATE PUBLICATION whole FOR ALL TABLES WITH (ddl = 'all')$$);

-- Runs the query so that it lists objects, and then waits for a transaction that drops one.
-- Returns the query's value.
CREATE FUNCTION pg_temp.beside_a_drop(blocker text, query text, dropper text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    PERFORM run('pub:dropper', 'BEGIN', blocker);
    PERFORM run_in_background('pub:lister', query);
    PERFORM wait_for('pub', 'SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event_type = ''Lock''');
    PERFORM run('pub:dropper', dropper, 'COMMIT');
    SELECT v INTO result FROM dblink_get_result('pub:lister') AS t (v text);
    PERFORM await('pub:lister');
    RETURN result;
END $$;

SELECT pub('CREATE TABLE a ()', 'CREATE TABLE b (id serial)', 'CREATE UNLOGGED TABLE c ()', 'CREATE SEQUENCE d');
SELECT is(pg_temp.beside_a_drop('LOCK a', $$SELECT array_agg(DISTINCT table_name) FROM ddl_sync.table_definitions('{whole}')$$,
                                'DROP TABLE b, c; DROP SEQUENCE d'),
          '{a,anchor,NULL}', 'table_definitions leaves out what was dropped while it waited');

SELECT pub('CREATE SEQUENCE e', 'CREATE SEQUENCE f', 'CREATE SEQUENCE g');
SELECT is(pg_temp.beside_a_drop('DROP SEQUENCE e', $$SELECT ddl_sync.sync_sequences('whole')$$, 'DROP SEQUENCE f'),
          '1', 'sync_sequences sends the sequences that are left');

SELECT pub('CREATE TABLE gone (id serial PRIMARY KEY)', 'CREATE TABLE kept (id serial PRIMARY KEY)', 'ALTER PUBLICATION pub ADD TABLE gone, kept');
SELECT is(pg_temp.beside_a_drop('LOCK gone', $$SELECT ddl_sync.sync_sequences('pub')$$, 'DROP TABLE gone'),
          '1', 'also when they go with their table');

SELECT pub('CREATE TABLE s.gone (id int PRIMARY KEY)', 'CREATE TABLE s.kept (id int PRIMARY KEY)', 'INSERT INTO s.kept VALUES (1)');
SELECT is(pg_temp.beside_a_drop('DROP TABLE s.gone', 'ALTER PUBLICATION pub ADD TABLES IN SCHEMA s', 'SELECT 1'),
          'ALTER PUBLICATION', 'a schema joins while one of its tables is dropped');
SELECT catch_up();
SELECT is(vals('sub', $$SELECT tablename FROM pg_tables WHERE schemaname = 's'$$) || vals('sub', 'TABLE s.kept'),
          '{kept,1}', 'and its other table arrives');

SELECT pub('CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id)', 'CREATE TABLE leaf_1 PARTITION OF root FOR VALUES IN (1)',
           'CREATE TABLE leaf_2 PARTITION OF root FOR VALUES IN (2)', 'INSERT INTO root VALUES (1), (2)');
SELECT is(pg_temp.beside_a_drop('DROP TABLE leaf_1', 'ALTER PUBLICATION pub ADD TABLE root', 'SELECT 1'),
          'ALTER PUBLICATION', 'a table joins while one of its partitions is dropped');
SELECT catch_up();
SELECT is(vals('sub', 'TABLE root'), '{2}', 'and its other partition arrives');
SELECT eventually('sub', $$SELECT state = 'streaming' FROM ddl_sync.status$$, 'the subscription goes on');

SELECT * FROM finish();
