-- A copy builds its table's indexes once, after the rows, and ddl_sync.copies tells how far it is.
-- set sub: max_worker_processes = 16
-- set sub: log_min_messages = notice
-- set sub: autovacuum = off
-- set sub: wal_writer_delay = 10s
-- set pub: autovacuum = off
SELECT plan(46);

-- On a node where the gate is shut, gate() keeps its caller busy from the second row on.  Gate 1 is in
-- a check, and so holds up the COPY.  Gate 2 is in an index, and holds up its build.
SELECT run(node, 'CREATE ROLE alice', $$
    CREATE FUNCTION gate(key int, id int) RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql AS '
    BEGIN
        IF current_user <> ''alice'' AND key = 2 AND current_setting(''session_replication_role'') = ''replica''
           AND id > 1 THEN
            RAISE ''the code of alice runs as %'', current_user;
        END IF;
        WHILE id > 1 AND NOT pg_try_advisory_lock_shared(key) LOOP PERFORM pg_sleep(0.02); END LOOP;
        IF id > 1 THEN PERFORM pg_advisory_unlock_shared(key); END IF;
        RETURN id;
    END'$$) FROM unnest('{pub, sub}'::text[]) node;
SELECT pub($$
    CREATE TABLE t (id int PRIMARY KEY CHECK (gate(1, id) > 0), code int UNIQUE DEFERRABLE, span int4range,
                    tags int[], EXCLUDE USING gist (span WITH &&)) WITH (parallel_workers = 1);
    CREATE INDEX t_gated ON t (gate(2, id));
    CREATE INDEX ON t USING gin (tags);
    CREATE INDEX ON t USING brin (code);
    CREATE INDEX ON t USING hash (code) WHERE code % 2 = 0;
    ALTER TABLE t OWNER TO alice;
    INSERT INTO t SELECT g, g, int4range(g, g + 1), ARRAY[g] FROM generate_series(1, 3000) g;
    CREATE TABLE beat (id int PRIMARY KEY);
    CREATE PUBLICATION pub FOR TABLE t, beat WITH (ddl = 'table, index', publish_via_partition_root)$$,
    'ANALYZE t');

CREATE FUNCTION shut(gate int) RETURNS void LANGUAGE sql AS $$
    SELECT run('sub:gate', format('SELECT pg_advisory_lock(%s)', gate)) $$;
CREATE FUNCTION open_gates() RETURNS void LANGUAGE sql AS $$
    SELECT run('sub:gate', 'SELECT pg_advisory_unlock_all()') $$;

-- Returns the process ID of the worker that is at t_gated, once there is another than the given one.
CREATE FUNCTION builder(other text DEFAULT '0') RETURNS text LANGUAGE sql AS $$
    SELECT wait_for('sub', $q$SELECT count(*) > 0 FROM pg_stat_progress_create_index
                              WHERE index_relid::regclass::text = 't_gated' AND pid <> $q$ || other);
    SELECT val('sub', 'SELECT pid FROM pg_stat_progress_create_index');
$$;
CREATE FUNCTION resync_until_build() RETURNS text LANGUAGE sql AS $$
    SELECT shut(2), sub($q$SELECT ddl_sync.resync('sub', 't')$q$);
    SELECT builder();
$$;

-- Says how many rows each of the indexes of t finds, and whether all can be used.
CREATE FUNCTION found() RETURNS text LANGUAGE sql AS $$
    SELECT run('sub:finder', 'SET enable_seqscan = off');
    SELECT val('sub:finder', $q$SELECT concat_ws(' ',
        (SELECT count(*) FROM t WHERE id > 0), (SELECT count(*) FROM t WHERE gate(2, id) > 0),
        (SELECT count(*) FROM t WHERE span && '[0,)'), (SELECT count(*) FROM t WHERE tags @> '{7}'),
        (SELECT bool_and(indisvalid AND indisready AND NOT indcheckxmin) FROM pg_index
         WHERE indrelid = 't'::regclass))$q$);
$$;
CREATE FUNCTION files(tab text) RETURNS text[] LANGUAGE sql AS $$
    SELECT vals('sub', format('SELECT pg_relation_filenode(indexrelid) FROM pg_index
                               WHERE indrelid = %L::regclass ORDER BY 1', tab)) $$;

-- The phases of a first copy.
SELECT pub($$ALTER SYSTEM SET idle_in_transaction_session_timeout = '5s'$$, 'SELECT pg_reload_conf()');
SELECT subscribe($$ddl = 'table, index', copy_schema = true, enabled = false$$);
SELECT is(vals('sub', $$SELECT (subscription, table_name, phase, rows_done, rows_estimated, since <= now())::text
                        FROM ddl_sync.copies WHERE table_name = 't'::regclass$$),
          '{"(sub,t,waiting,0,3000,t)"}', 'a table that has no worker is waiting');
SELECT sub('ALTER TABLE t OWNER TO alice', 'CREATE INDEX own ON t (code DESC)', 'CREATE ROLE nobody');
SELECT is(val('sub', 'SET LOCAL ROLE nobody; SELECT count(*) FROM ddl_sync.copies'), '0', 'which not everyone is told');
CREATE TEMP TABLE first_files AS SELECT files('t');
SELECT shut(2), sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT builder();
SELECT is(vals('sub', $$SELECT (phase, rows_done, since <= now())::text FROM ddl_sync.copies WHERE table_name = 't'::regclass$$),
          '{"(indexing,3000,t)"}', 'it is indexed once it has all rows');
SELECT eventually('sub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_type = 'parallel worker'$$,
                  'with a parallel worker');
SELECT is(val('sub', $$SET LOCAL lock_timeout = '10s'; SELECT count(*) FROM t WHERE id = 1$$), '0',
          'a reader does not wait for the build');
SELECT pub('UPDATE t SET code = -1 WHERE id = 2', 'INSERT INTO beat VALUES (1)');
SELECT eventually('sub', 'SELECT count(*) = 1 FROM beat', 'nor does the stream, though it has a change of that table');
SELECT is(error_of('pub', 'BEGIN; LOCK t NOWAIT; COMMIT'), NULL, 'the publisher''s table is free by then');
SELECT is(error_of('sub', $$SET LOCAL lock_timeout = '10s'; ALTER SUBSCRIPTION sub SET (synchronous_commit = off)$$), NULL,
          'and so is the subscription');
SELECT val('sub', 'SELECT stalled_since FROM ddl_sync.status');
SELECT run_in_background('sub:waiter', $$SELECT ddl_sync.wait('sub', '5 min')$$);
SELECT wait_for('sub', format($$SELECT pg_read_file(%L) ~ 'that is not ready'$$, node_directory('sub') || '/log'));
SELECT matches(server_log('sub'), 'NOTICE: .* "sub" has 1 table that is not ready\n.*DETAIL: .*public.t: indexing, 3000 rows',
               'wait tells how far the copies are');
SELECT is(val('sub', 'SELECT (state, stalled_since) FROM ddl_sync.status'), '(copying,)', 'a long build is no stall');

-- The old files go at the commit, which therefore waits for their readers.
SELECT run('sub:reader', 'BEGIN', 'SELECT count(*) FROM t WHERE id = 1'), open_gates();
SELECT eventually('sub', format('SELECT blocked_by = ARRAY[%s] FROM ddl_sync.copies', val('sub:reader', 'SELECT pg_backend_pid()')),
                  'a copy names the reader that it waits for');
SELECT eventually('sub', 'SELECT stalled_since IS NOT NULL FROM ddl_sync.status', 'and that is a stall');
SELECT is(val('sub', $$SET LOCAL lock_timeout = '10s'; SELECT count(*) FROM t WHERE id = 1$$), '0', 'other readers pass');
SELECT run('sub:reader', 'COMMIT'), await('sub:waiter');
SELECT pub('ALTER SYSTEM RESET idle_in_transaction_session_timeout', 'SELECT pg_reload_conf()');
SELECT is(val('sub', format('SELECT sync%s_error_count FROM pg_stat_subscription_stats', CASE WHEN major('sub') >= 19 THEN '_table' END)), '0',
          'the copy has outlasted the timeouts of both nodes, and run the owner''s code as the owner');
SELECT ok(NOT files('t') && files, 'each index has been built anew, the subscriber''s own too') FROM first_files;
SELECT is(found(), '3000 3000 3000 1 t', 'they have all rows');
SELECT is(val('sub', $$SELECT count(*) FROM pg_stats WHERE tablename IN ('t', 't_gated')$$), '5', 'the table has statistics');
SELECT is(val('sub', $$SELECT (SELECT count(*) FROM ddl_sync.copies) + (SELECT count(*) FROM pg_ls_dir('pg_stat_tmp') f WHERE f ~ '\.copy_\d')
                              + (SELECT count(*) FROM pg_trigger WHERE tgname ~ 'copy_trigger')$$), '0', 'and nothing is left of the copy');
SELECT sub('DROP INDEX own');
SELECT converges('the nodes are equal');

-- A writer on the subscriber waits, and then meets the keys.
SELECT shut(1), sub($$SELECT ddl_sync.resync('sub', 't')$$);
SELECT eventually('sub', $$SELECT phase = 'copying' AND wait_event = 'PgSleep'
                           FROM ddl_sync.copies, pg_stat_progress_copy JOIN pg_stat_activity USING (pid)$$, 'a table is being copied');
SELECT pub($$COMMENT ON TABLE t IS 'large'$$);
SELECT eventually('sub', $$SELECT obj_description('t'::regclass) = 'large'$$, 'a comment does not wait for that');
SELECT run_in_background('sub:writer', 'INSERT INTO t (id) VALUES (1)');
SELECT wait_for('sub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted'), open_gates();
SELECT throws_matching($$SELECT await('sub:writer')$$, 'duplicate key', 'a row that is written meanwhile cannot double a key');
SELECT await('sub:writer'), catch_up();

-- One that has read the table first cannot wait, since the copy waits for it.
SELECT log_size('sub') AS start, resync_until_build() \gset
SELECT run('sub:writer', 'BEGIN', $$SET LOCAL deadlock_timeout = '1h'$$, 'SELECT count(*) FROM t WHERE id = 1');
SELECT run_in_background('sub:writer', 'INSERT INTO t (id) VALUES (1)');
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'relation' AND NOT granted$$);
SELECT open_gates(), await('sub:writer'), run('sub:writer', 'ROLLBACK'), catch_up();
SELECT matches(server_log('sub', :start), 'the copy gives way to a transaction that has read its table',
               'so the copy gives way, and begins again');

-- Whatever ends a build, the next copy does it all again.
SELECT resync_until_build() AS pid \gset
SELECT sub('SELECT pg_cancel_backend(' || :pid || ')');
SELECT isnt(builder(:'pid'), :'pid', 'after a cancel the indexes are deferred again');
SELECT restart('sub', 'immediate'), catch_up();
SELECT is(found(), '3000 3000 3000 1 t', 'and after a crash they are whole');
SELECT restart('sub', 'immediate');
SELECT is(found(), '3000 3000 3000 1 t', 'as they are after recovery from their WAL');
SELECT is(val('sub', $$SELECT count(*) FROM pg_subscription_rel WHERE srsubstate = 'f'$$), '0',
          'that crash has not undone the end of the copy, whose slot is gone');

-- A copy that has lost its slot is named even while it has a worker.  This one waits for the apply worker.
SELECT resync_until_build(), run('sub:holder', 'BEGIN', 'LOCK beat'), pub('INSERT INTO beat VALUES (2)');
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'beat'::regclass AND NOT granted$$), open_gates();
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_subscription_rel WHERE srsubstate = 'f'$$);
SELECT is(val('sub', 'SELECT error FROM ddl_sync.status'), NULL, 'a copy that waits to catch up has not failed');
SELECT pub($$SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name ~ '_sync_'$$);
SELECT matches(val('sub', 'SELECT error FROM ddl_sync.status'), '"public.t" has lost its slot', 'without its slot it has, at the first look');
SELECT run('sub:holder', 'COMMIT'), sub($$SELECT ddl_sync.resync('sub', 't')$$), catch_up();

SELECT resync_until_build() AS pid \gset
SELECT pub('ALTER TABLE t ADD extra int DEFAULT 7; CREATE INDEX ON t (extra)');
SELECT isnt(builder(:'pid'), :'pid', 'DDL in the middle makes the copy begin anew');
SELECT open_gates();
SELECT converges('and it arrives with all indexes');

-- A unique index of the subscriber's own is checked.
SELECT sub('BEGIN', $$SELECT ddl_sync.resync('sub', 't')$$, 'CREATE UNIQUE INDEX own ON t (extra)', 'COMMIT');
SELECT stalls('could not create unique index "own"', 'a unique index that the rows break stops the copy');
SELECT sub('DROP INDEX own; ALTER TABLE t ADD CONSTRAINT own EXCLUDE (extra WITH =)');
SELECT stalls('could not create exclusion constraint "own"', 'and so does an exclusion constraint');
SELECT sub('ALTER TABLE t DROP CONSTRAINT own');
SELECT converges('it goes on without them');

-- Tables that join: a root, and three whose indexes cannot be deferred.
SELECT run(node, $$
    SET LOCAL ddl_sync.capture = off;
    CREATE TABLE root (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF root FOR VALUES FROM (0) TO (100000);
    CREATE TABLE high PARTITION OF root FOR VALUES FROM (100000) TO (200000);
    CREATE TABLE unused PARTITION OF root DEFAULT;
    ALTER TABLE high OWNER TO alice;
    CREATE TABLE kept (id int PRIMARY KEY);
    CREATE TABLE watched (id int PRIMARY KEY);
    CREATE TABLE shared (id int PRIMARY KEY)$$) FROM unnest('{pub, sub}'::text[]) node;
SELECT pub('INSERT INTO root SELECT generate_series(90001, 110000)', 'INSERT INTO kept SELECT generate_series(1, 10)',
           'INSERT INTO watched SELECT generate_series(1, 10)', 'INSERT INTO shared SELECT generate_series(1, 10)',
           $$CREATE PUBLICATION second FOR TABLE root, kept, watched, shared WITH (ddl = 'table', publish_via_partition_root)$$,
           'CREATE PUBLICATION third FOR TABLE shared WHERE (id > 10)');
SELECT sub('INSERT INTO kept VALUES (0)',
           $$CREATE FUNCTION mirror() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN INSERT INTO public.watched VALUES (0) ON CONFLICT (id) DO NOTHING; RETURN NULL; END'$$,
           'CREATE TRIGGER mirror AFTER INSERT ON watched FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION mirror()',
           'ALTER TABLE watched ENABLE REPLICA TRIGGER mirror');
CREATE TEMP TABLE earlier AS SELECT name, files(name) FROM unnest('{low, high, unused, kept, watched, shared}'::text[]) name;
SELECT subscribe('copy_data = false', 'third', 'third'), subscribe($$ddl = 'table'$$, 'second', 'second'), catch_up();
SELECT is(array_agg(name ORDER BY name), '{high,low}', 'partitions that get rows through their root are indexed afterwards')
FROM earlier WHERE files <> files(name);
SELECT is(val('sub:finder', $$SELECT ((SELECT count(*) FROM root WHERE id > 0), (SELECT count(*) FROM kept WHERE id >= 0),
                                      (SELECT count(*) FROM watched WHERE id >= 0), (SELECT count(*) FROM shared WHERE id > 0))$$),
          '(20000,11,11,10)', 'a table with rows, a trigger or another subscription keeps its indexes up as it goes');
SELECT is(vals('sub', $$SELECT tablename FROM pg_stats WHERE schemaname = 'public' AND tablename !~ '^t' ORDER BY 1$$),
          '{high,kept,low,root,shared,watched}', 'all that have got rows are analyzed');
SELECT sub('DROP SUBSCRIPTION second', 'DROP SUBSCRIPTION third');

-- The largest tables begin first.
SELECT pub(format('CREATE TABLE size_%s AS SELECT generate_series(1, %s) id', n, n * 20000)) FROM unnest('{2, 1, 4, 3}'::int[]) n;
SELECT pub('CREATE INDEX ON size_1 (id); CREATE INDEX ON size_2 (id)', 'ANALYZE size_3, size_4');

-- No worker starts until all tables wait.  One that ended meanwhile would leave its place to any of them.
CREATE FUNCTION allow_workers(number int) RETURNS void LANGUAGE sql
    RETURN sub('ALTER SYSTEM SET max_sync_workers_per_subscription = ' || number, 'SELECT pg_reload_conf()');
CREATE FUNCTION first_started(target text) RETURNS text LANGUAGE plpgsql AS $f$
DECLARE
    since bigint := log_size('sub');
BEGIN
    PERFORM wait_for(target, $$SELECT count(*) = 4 FROM pg_subscription_rel WHERE srrelid::regclass::text ~ '^size_'$$);
    -- An apply worker that is just starting would miss the reload.
    PERFORM wait_for('sub', 'SELECT bool_and(received_lsn IS NOT NULL) FROM pg_stat_subscription');
    PERFORM allow_workers(1), catch_up('pub', target);
    RETURN substring(server_log('sub', since) FROM 'table "(size_\d)" has started');
END $f$;
SELECT allow_workers(0), restart('sub');
SELECT pub('ALTER PUBLICATION pub ADD TABLE size_1, size_2, size_3, size_4');
SELECT is(first_started('sub'), 'size_4', 'of the tables that join, the largest is copied first');
SELECT allow_workers(0), sub('CREATE DATABASE other'), run('sub/other', 'CREATE EXTENSION ddl_sync');
SELECT pub($$CREATE PUBLICATION sizes FOR TABLE size_1, size_2, size_3, size_4 WITH (ddl = 'table')$$);
SELECT subscribe($$ddl = 'table', copy_schema = true$$, 'sizes', 'sizes', 'pub', 'sub/other');
SELECT is(first_started('sub/other'), 'size_4', 'and so it is of those of a new subscription');

-- An old snapshot finds the rows that it can see.
SELECT sub('ALTER SUBSCRIPTION sub DISABLE', $$SELECT ddl_sync.resync('sub', 'size_1')$$, 'INSERT INTO size_1 VALUES (0)');
SELECT run('sub:old', 'SET enable_seqscan = off', 'BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT 1');
SELECT sub('DELETE FROM size_1', 'ALTER SUBSCRIPTION sub ENABLE'), catch_up();
SELECT is(vals('sub:old', 'SELECT id FROM size_1 WHERE id >= 0'), '{0}', 'a deleted row stays in the index for those who see it');
SELECT run('sub:old', 'COMMIT');

-- VACUUM holds the lock that parallel workers need, and waits for the copy.
SELECT shut(1), sub($$SELECT ddl_sync.resync('sub', 't')$$);
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_stat_progress_copy JOIN pg_stat_activity USING (pid) WHERE wait_event = 'PgSleep'$$);
SELECT log_size('sub') AS start \gset
SELECT run_in_background('sub:vacuum', 'VACUUM t');
SELECT wait_for('sub', 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted'), open_gates(), await('sub:vacuum'), catch_up();
SELECT is(found(), '3000 3000 3000 1 t', 'a copy gets past a VACUUM that waits for it');
SELECT doesnt_match(server_log('sub', :start), 'deadlock|gives way', 'with no deadlock');

-- On 15 the subscription's owner always stores the rows.
SELECT sub('ALTER SUBSCRIPTION sub SET (run_as_owner = true)') WHERE major('sub') >= 16;
SELECT log_size('sub') AS start, resync_until_build() \gset
SELECT open_gates(), catch_up();
SELECT doesnt_match(server_log('sub', :start), 'code of alice', 'the table''s owner builds the indexes, whoever stores the rows');

-- A subscription is dropped during a build.
SELECT resync_until_build();
SELECT is(error_of('sub', 'DROP SUBSCRIPTION sub'), NULL, 'a subscription can be dropped during a build');
SELECT open_gates(), sub($$INSERT INTO t VALUES (7, 7, '[7,8)', '{7}')$$);
SELECT is(found(), '1 1 1 1 t', 'the table has its indexes');
SELECT refuses('sub', 'INSERT INTO t (id) VALUES (7)', '^23505', 'and its keys');
SELECT * FROM finish();
