-- A table that someone puts in the place of a subscribed one does not lose its rows in silence.
SELECT plan(10);
SELECT replicate();
SELECT pub('CREATE SCHEMA s', 'CREATE TABLE s.t (id int PRIMARY KEY)', 'CREATE TABLE a (id int PRIMARY KEY)',
           'CREATE TABLE b (id int PRIMARY KEY)', 'INSERT INTO a VALUES (1)', 'INSERT INTO s.t VALUES (1)'), catch_up();
CREATE FUNCTION pg_temp.stops(description text) RETURNS text LANGUAGE sql
    RETURN eventually('sub', $$SELECT state = 'failed' AND error ~ 'Another table has taken the place' FROM ddl_sync.status$$,
                      description);

SELECT sub('ALTER TABLE a RENAME TO away', 'ALTER TABLE away RENAME TO a'), pub('ALTER TABLE a ADD v int');
SELECT converges('a table that gets its name back is no stand-in');

SELECT sub('DROP TABLE a', 'CREATE TABLE a (id int PRIMARY KEY, v int)');
SELECT pg_temp.stops('a table is dropped and created again');
SELECT pub('INSERT INTO a VALUES (2)'), sub('ALTER SUBSCRIPTION sub REFRESH PUBLICATION');
SELECT converges('subscribing to it closes the gap');

SELECT sub('CREATE SCHEMA next', 'CREATE TABLE next.t (id int PRIMARY KEY)', 'INSERT INTO next.t TABLE s.t',
           'ALTER SCHEMA s RENAME TO old; ALTER SCHEMA next RENAME TO s');
SELECT pg_temp.stops('two schemas are swapped');
SELECT sub('DROP SCHEMA old CASCADE', $$CALL ddl_sync.repair('sub')$$), pub('INSERT INTO s.t VALUES (2)');
SELECT converges('a repair closes the gap too');

SELECT sub('ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a; ALTER TABLE c RENAME TO b');
SELECT pg_temp.stops('two subscribed tables swap their names');
SELECT sub('ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a; ALTER TABLE c RENAME TO b',
           $$CALL ddl_sync.repair('sub')$$);
SELECT converges('and swap them back');

SELECT run('pub:alone', 'SET ddl_sync.capture = off', 'DROP TABLE b'), sub('DROP TABLE b', 'CREATE TABLE b (own int)');
SELECT pub('ALTER TABLE a DROP v'), catch_up();
SELECT is(val('sub', 'SELECT state FROM ddl_sync.status'), 'streaming', 'a name that is no longer published is free');
SELECT sub('DROP TABLE b', 'DROP TABLE a'), pub('DROP TABLE IF EXISTS a', 'CREATE TABLE a (id int)', 'INSERT INTO a VALUES (3)');
SELECT converges('a replay may fill the place');

SELECT pub('CREATE TABLE p (id int, v int) PARTITION BY LIST (id)', 'CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)'), catch_up();
SELECT sub('CREATE TABLE computing (id int, v int GENERATED ALWAYS AS (id) STORED)');
SELECT refuses('sub', 'ALTER TABLE p ATTACH PARTITION computing DEFAULT', 'would not store the values from subscription',
               'a partition that would compute a published column is refused');

SELECT * FROM finish();
