-- Options and replication survive pg_upgrade of either node.
SELECT plan(4);

-- The new cluster is of the same major, which pg_upgrade treats like any other.
CREATE FUNCTION pg_temp.upgrade(node text) RETURNS void LANGUAGE sql AS $$
    SELECT stop(node);
    SELECT shell(node, $sh$set -e
        bin=$(dirname "$(command -v pg_ctl)")
        mv data old
        initdb -N -U postgres -A trust -E UTF8 --no-locale data
        cp old/postgresql.conf data
        pg_upgrade --no-sync --link -b "$bin" -B "$bin" -d old -D data$sh$);
    SELECT start(node);
$$;

SELECT run(node, 'CREATE TABLE t (id int PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table, index', 'FOR TABLE t');
SELECT pub('ALTER TABLE t ADD v int', 'INSERT INTO t VALUES (1, 1)');
SELECT catch_up();

SELECT pg_temp.upgrade('sub');
SELECT is(val('sub', 'SELECT ddl FROM ddl_sync.subscriptions'), 'table,index',
          'a subscription keeps its option');
SELECT pub('ALTER TABLE t ADD meanwhile int');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE',
           'ALTER SUBSCRIPTION sub REFRESH PUBLICATION WITH (copy_data = false)');
SELECT pub('INSERT INTO t VALUES (2, 2, 2)');
SELECT converges('and carries on');

SELECT sub('DROP SUBSCRIPTION sub');
SELECT pg_temp.upgrade('pub');
SELECT is(val('pub', 'SELECT ddl FROM ddl_sync.publications'), 'table,index',
          'a publication keeps its option');
SELECT subscribe($$ddl = 'table, index', copy_data = false$$);
SELECT pub('CREATE INDEX ON t (v)', 'INSERT INTO t VALUES (3)');
SELECT converges('and sends DDL as before');

SELECT * FROM finish();
