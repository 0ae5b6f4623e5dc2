-- A subscription stops where a part of the stream is missing, and nowhere else.
SELECT plan(22);

CREATE FUNCTION pg_temp.stops(cause text, description text) RETURNS text LANGUAGE sql
    RETURN eventually('sub', format($$SELECT state = 'failed' AND error ~ %L AND hint ~ 'repair.*skip'
                                        AND failed_statement ~ '^a gap' FROM ddl_sync.status$$, cause), description);
CREATE FUNCTION pg_temp.switch(node text, ddl text) RETURNS void LANGUAGE sql
    RETURN run(node, format('ALTER %s SET (ddl = %L)', CASE node WHEN 'pub' THEN 'PUBLICATION pub' ELSE 'SUBSCRIPTION sub' END, ddl));

SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int)', 'INSERT INTO t VALUES (1, 1)'), catch_up();

-- No false alarm

SELECT run('pub:slow', 'BEGIN', 'CREATE TABLE slow (id int)');
SELECT run('pub:undone', 'BEGIN', 'CREATE TABLE undone (id int)');
SELECT pub('BEGIN', 'CREATE TABLE prepared (id int)', $$PREPARE TRANSACTION 'p'$$, 'CREATE TABLE quick (id int)');
SELECT run('pub:undone', 'ROLLBACK'), run('pub:slow', 'ALTER TABLE slow ADD v int', 'COMMIT');
SELECT pub('ALTER TABLE quick ADD v int', $$COMMIT PREPARED 'p'$$, 'DROP TABLE quick');
SELECT converges('transactions that commit out of order leave no gap');
SELECT sub('SET ddl_sync.history_retention = 0', 'SELECT ddl_sync.pg_publication_sync_prune()');
SELECT pub('SELECT ddl_sync.pg_publication_sync_prune()', 'DROP TABLE slow');
SELECT converges('nor does pruning, on either node');
SELECT pg_temp.switch('pub', 'none'), pub('INSERT INTO t VALUES (2, 2)', 'CREATE TEMP TABLE scratch ()'), pg_temp.switch('pub', 'all');
SELECT pg_temp.switch('sub', 'none'), pub('INSERT INTO t VALUES (3, 3)'), pg_temp.switch('sub', 'all');
SELECT pub('DROP TABLE prepared');
SELECT converges('nor does an option that is off while no DDL runs');
SELECT pub($$DROP PUBLICATION pub; CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$, 'ALTER TABLE t ADD w int');
SELECT converges('nor a publication that is made again in one transaction');

-- Gaps

SELECT pg_temp.switch('pub', 'none'), pub('ALTER TABLE t ALTER v TYPE int USING v * 10'), pg_temp.switch('pub', 'all');
SELECT pg_temp.stops('Publication "pub" has had its ddl option off', 'a publication''s option was off while DDL ran');
SELECT sub($$CALL ddl_sync.repair('sub')$$);
SELECT converges('a repair closes that gap');

SELECT pg_temp.switch('sub', 'none'), pub('ALTER TABLE t ALTER v TYPE int USING v + 0'), catch_up(), pg_temp.switch('sub', 'all');
SELECT pg_temp.stops('subscription''s ddl option has been off', 'so was a subscription''s');
SELECT sub($$SELECT ddl_sync.skip('sub')$$), pub('ALTER TABLE t DROP w');
SELECT converges('skip accepts a gap');

SELECT pub('DROP PUBLICATION pub', $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT pg_temp.stops('dropped and created again', 'a publication is made again in a later transaction');
SELECT accept_gap(), catch_up();

SELECT pg_temp.switch('pub', 'index'), pub('ALTER TABLE t ALTER v TYPE int USING v + 0'), pg_temp.switch('pub', 'all');
SELECT pg_temp.stops('off, or without tables', 'an option that lacked tables while DDL ran counts as off');
SELECT accept_gap(), catch_up();

SELECT pub($$CREATE PUBLICATION heir FOR ALL TABLES WITH (ddl = 'all')$$, 'DROP PUBLICATION pub', 'ALTER PUBLICATION heir RENAME TO pub');
SELECT pg_temp.stops('or renamed', 'another publication takes the name');
SELECT accept_gap(), catch_up();

SELECT shell('sub', format('pg_basebackup -d "%s" -D backup -N -c fast', conninfo('sub')));
SELECT pub('INSERT INTO t VALUES (5, 5)'), catch_up();
SELECT stop('sub'), shell('sub', 'rm -r data && mv backup data'), start('sub');
SELECT pg_temp.stops('promoted or restored', 'a base backup stops it, though only rows may be missing');
SELECT sub($$CALL ddl_sync.repair('sub')$$);

-- The subscription's publication is now among others, some of which have another last message.
SELECT pub($$CREATE PUBLICATION a FOR ALL TABLES WITH (ddl = 'all')$$, $$CREATE PUBLICATION z FOR ALL TABLES WITH (ddl = 'all')$$,
           $$SELECT ddl_sync.pg_sync_ddl('CREATE INDEX ON t (v)', '{a}')$$, 'COMMENT ON TABLE t IS ''one''',
           $$SELECT ddl_sync.pg_sync_ddl('CREATE INDEX ON t (v)', '{z}')$$, 'COMMENT ON TABLE t IS ''two''');
SELECT converges('the messages of other publications are no gap');
SELECT stop('sub'), shell('sub', 'cp -a data backup'), start('sub');
SELECT pub('ALTER TABLE t ALTER v TYPE int USING v * 10'), catch_up();
SELECT wait_for('pub', format('SELECT confirmed_flush_lsn >= %L FROM pg_replication_slots', val('pub', 'SELECT pg_current_wal_flush_lsn()')));
SELECT pub('SELECT ddl_sync.pg_publication_sync_prune()');
SELECT stop('sub'), shell('sub', 'rm -r data && mv backup data'), start('sub');
SELECT pub('CREATE TABLE later (id int)');
SELECT pg_temp.stops('never been applied', 'the subscriber goes back to a backup, and the queue has been pruned');
SELECT is(val('sub', $$SELECT to_regclass('later')$$), NULL, 'nothing after the gap is applied');
SELECT sub($$SELECT ddl_sync.skip('sub')$$), catch_up();
SELECT is(val('sub', $$SELECT to_regclass('later')$$), 'later', 'skip passes over the gap, and not over the statement that showed it');

-- Another publication takes over

SELECT sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT wait_for('pub', 'SELECT NOT bool_or(active) FROM pg_replication_slots');
SELECT pub('INSERT INTO t VALUES (4, 4)', $$CREATE PUBLICATION next FOR TABLE t WITH (ddl = 'table')$$);
SELECT refuses('sub', 'ALTER SUBSCRIPTION sub SET PUBLICATION next WITH (refresh = false)', '(?s)^55000.*caught up.*HINT',
               'a subscription that is behind keeps its publication');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE', 'ALTER SUBSCRIPTION sub SET PUBLICATION next');
SELECT pub('ALTER TABLE t ADD x int DEFAULT 5'), catch_up();
SELECT is(val('sub', 'SELECT x FROM t WHERE id = 4'), '5', 'and one that runs is waited for');
SELECT pub($$CREATE PUBLICATION few FOR TABLE t WHERE (id < 3) WITH (ddl = 'table')$$), catch_up();
SELECT sub('ALTER SUBSCRIPTION sub SET PUBLICATION few', 'ALTER SUBSCRIPTION sub SET PUBLICATION next');
SELECT pg_temp.stops('other rows or columns', 'a publication with more rows is a gap');

SELECT pub('CREATE ROLE stranger');
SELECT refuses('pub:stranger', format('SET ROLE stranger; SELECT ddl_sync.%s(''{pub}'')', name), '^42501', name || ' is for a subscription''s login')
FROM unnest('{probe,queue_token}'::text[]) name;
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.history WHERE outcome IS NULL$$), '0', 'history has a word for each outcome that it shows');

SELECT * FROM finish();
