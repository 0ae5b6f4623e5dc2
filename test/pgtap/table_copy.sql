-- DDL on a table whose first copy has not finished.
SELECT plan(10);

-- Adds a table, and has its copy take a snapshot after the statements while the apply worker
-- still stands before them.  An open transaction delays the snapshot, and a lock the apply worker.
CREATE FUNCTION pg_temp.while_copying(name text,
                                      VARIADIC statements text[]) RETURNS void LANGUAGE sql AS $$
    SELECT run('pub:open', 'BEGIN', 'SELECT pg_current_xact_id()'), run('sub:gate', 'BEGIN', 'LOCK mark IN SHARE MODE');
    SELECT pub(format('CREATE TABLE %I (id int PRIMARY KEY, v int)', name), format('INSERT INTO %I VALUES (1, 1), (2, 2)', name),
               format('ALTER PUBLICATION pub ADD TABLE %I', name));
    SELECT wait_for('pub', $q$SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'transactionid'$q$);
    SELECT pub(format('INSERT INTO mark VALUES (%L)', name)), pub(VARIADIC statements), run('pub:open', 'COMMIT');
    SELECT wait_for('sub', $q$SELECT NOT EXISTS (SELECT FROM pg_stat_subscription JOIN pg_subscription_rel ON srrelid = relid
                                                 WHERE srsubstate IN ('i', 'd'))$q$);
    SELECT run('sub:gate', 'COMMIT');
$$;

SELECT run(node, 'CREATE TABLE mark (name text PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table, index', 'FOR TABLE mark');

SELECT pg_temp.while_copying('scaled', 'ALTER TABLE scaled ALTER v TYPE bigint USING v * 100',
                             'INSERT INTO scaled VALUES (3, 3)');
SELECT converges('a rewrite is applied once');
SELECT pg_temp.while_copying('renamed', 'ALTER TABLE renamed RENAME v TO w',
                             'ALTER TABLE renamed RENAME TO called', 'UPDATE called SET w = 0');
SELECT converges('renames do not strand the copy');
SELECT pg_temp.while_copying('filled', 'ALTER TABLE filled ADD r float8 DEFAULT random()',
                             'CREATE UNIQUE INDEX ON filled (r)');
SELECT converges('invented values are the publisher''s');
SELECT pg_temp.while_copying('bystander', 'UPDATE scaled SET v = 1', 'ALTER TABLE scaled DROP v',
                             'UPDATE bystander SET v = 0');
SELECT converges('DDL on another table does not disturb the copy');
SELECT pg_temp.while_copying('dropped', 'DROP TABLE dropped');
SELECT converges('a drop ends the copy');
SELECT pg_temp.while_copying('recalled', 'ALTER PUBLICATION pub DROP TABLE recalled');
SELECT converges('and so does leaving the publication', ignoring => 'rows public.recalled');

-- The copy has its snapshot, and waits for a lock, when its table is rewritten.  Its slot waits
-- for two generations of transactions, and so not for the third, which takes that lock.
CREATE FUNCTION pg_temp.wait_for_copy_behind(target text) RETURNS void LANGUAGE sql AS $$
    SELECT wait_for('pub', format($q$SELECT count(*) > 0 FROM pg_stat_activity
                                     WHERE backend_type = 'walsender' AND %s = ANY (pg_blocking_pids(pid))$q$,
                                  val(target, 'SELECT pg_backend_pid()')));
$$;
SELECT pub('CREATE TABLE rewritten (id int PRIMARY KEY, v int)', 'INSERT INTO rewritten VALUES (1, 1)');
SELECT run('pub:first', 'BEGIN', 'SELECT pg_current_xact_id()'), pub('ALTER PUBLICATION pub ADD TABLE rewritten');
SELECT pg_temp.wait_for_copy_behind('pub:first');
SELECT run('pub:second', 'BEGIN', 'SELECT pg_current_xact_id()'), run('pub:first', 'COMMIT');
SELECT pg_temp.wait_for_copy_behind('pub:second');
SELECT run('pub:third', 'BEGIN', 'LOCK rewritten'), run('pub:second', 'COMMIT');
SELECT pg_temp.wait_for_copy_behind('pub:third');
-- The apply worker ends the copy between these transactions, before it gets to the statement.
SELECT run('sub:gate', 'BEGIN', 'LOCK mark IN SHARE MODE');
SELECT pub(format('INSERT INTO mark VALUES (%L)', 'before ' || n)) FROM generate_series(1, 3) n;
SELECT run('pub:third', 'ALTER TABLE rewritten ALTER v TYPE bigint', 'COMMIT');
SELECT wait_for('sub', $$SELECT count(*) = 0 FROM pg_subscription_rel WHERE srsubstate IN ('i', 'd')$$);
SELECT run('sub:gate', 'COMMIT');
SELECT converges('a copy that found a rewritten table empty is made again', ignoring => 'rows public.recalled');

SELECT sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT pub('CREATE TABLE brief (id int PRIMARY KEY, v int)', 'INSERT INTO brief VALUES (1, 1)',
           'ALTER PUBLICATION pub ADD TABLE brief',
           'INSERT INTO mark SELECT generate_series(1, 20000)', 'DROP TABLE brief',
           'CREATE TABLE brief (code text PRIMARY KEY)', $$INSERT INTO brief VALUES ('x')$$,
           'ALTER PUBLICATION pub ADD TABLE brief',
           $$ALTER TABLE brief ALTER code TYPE varchar USING code || '!'$$);
SELECT sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT converges('a lagging subscriber copies a table that has since been replaced',
                 ignoring => 'rows public.recalled');

SELECT eventually('pub', 'SELECT count(*) = 1 FROM pg_replication_slots', 'no copy leaves a slot');
SELECT eventually('sub', 'SELECT count(*) = 1 FROM pg_replication_origin', 'or an origin');

SELECT * FROM finish();
