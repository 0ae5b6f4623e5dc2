-- Options and replication survive pg_upgrade of either node.
SELECT plan(4);

-- To the newer of the two nodes' majors.  If that is its own, pg_upgrade treats it like any other.
-- A build that keeps pg_attver among its columns' options cannot be upgraded to one that does not.
CREATE FUNCTION pg_temp.target_programs(node text) RETURNS text LANGUAGE sql AS $$
    SELECT shell(CASE WHEN val(node, $q$SELECT bool_or(attoptions::text ~ 'pg_attver') FROM pg_attribute$q$)::bool THEN node
                      WHEN major('pub') > major('sub') THEN 'pub' ELSE 'sub' END,
                 'dirname "$(command -v pg_ctl)"');
$$;
CREATE FUNCTION pg_temp.upgrade(node text, programs text) RETURNS void LANGUAGE sql AS $$
    SELECT stop(node);
    SELECT shell(node, format($sh$set -e
        old=$(dirname "$(command -v pg_ctl)") new=%L
        mv data old
        "$new/initdb" -N -U postgres -A trust -E UTF8 --no-locale --data-checksums data
        "$old/pg_controldata" old | grep -q 'checksum version: *1' || "$new/pg_checksums" --disable --no-sync data
        cp old/postgresql.conf data
        "$new/pg_upgrade" --no-sync --link -b "$old" -B "$new" -d old -D data
        sed -i "s|$old|$new|" start environment$sh$, programs));
    SELECT start(node);
$$;

SELECT run(node, 'CREATE TABLE t (id int PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table, index', 'FOR TABLE t');
SELECT pub('ALTER TABLE t ADD v int', 'INSERT INTO t VALUES (1, 1)');
SELECT catch_up();

SELECT pg_temp.upgrade('sub', pg_temp.target_programs('sub'));
SELECT is(val('sub', 'SELECT ddl FROM ddl_sync.subscriptions'), 'table,index',
          'a subscription keeps its option');
SELECT pub('ALTER TABLE t ADD meanwhile int');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE',
           'ALTER SUBSCRIPTION sub REFRESH PUBLICATION WITH (copy_data = false)');
SELECT pub('INSERT INTO t VALUES (2, 2, 2)');
SELECT converges('and carries on');

SELECT sub('DROP SUBSCRIPTION sub');
SELECT pg_temp.upgrade('pub', pg_temp.target_programs('pub'));
SELECT is(val('pub', 'SELECT ddl FROM ddl_sync.publications'), 'table,index',
          'a publication keeps its option');
SELECT subscribe($$ddl = 'table, index', copy_data = false$$);
SELECT pub('CREATE INDEX ON t (v)', 'INSERT INTO t VALUES (3)');
SELECT converges('and sends DDL as before');

SELECT * FROM finish();
