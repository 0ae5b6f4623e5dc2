-- A replay never waits for something that needs the commit which is waiting for that replay.
-- set sub: ddl_sync.lock_timeout = 0
SELECT plan(9);
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, a int)', $$CREATE PUBLICATION pub FOR TABLE t WITH (ddl = 'table, index')$$);
SELECT subscribe($$ddl = 'table, index', copy_schema = true, synchronous_commit = local$$), catch_up();
SELECT pub($$ALTER SYSTEM SET synchronous_standby_names = 'sub'$$, 'SELECT pg_reload_conf()');
SELECT wait_for('pub', $$SELECT bool_or(sync_state = 'sync') FROM pg_stat_replication$$);

CREATE FUNCTION slot_waits_for(target text) RETURNS void LANGUAGE sql AS $$
    SELECT wait_for('pub', format($q$SELECT count(*) > 0 FROM pg_stat_activity s, pg_stat_activity b
                                     WHERE s.backend_type = 'walsender' AND b.pid = ANY (pg_blocking_pids(s.pid))
                                       AND b.application_name = %L$q$, target))
$$;
SELECT run('pub:' || name, format('SET application_name = %L', 'pub:' || name)) FROM unnest('{one, two, author}'::text[]) name;

-- Has a table join, and leaves its copy waiting for a transaction of pub:one.
CREATE FUNCTION join_and_stall(name text) RETURNS void LANGUAGE sql AS $$
    SELECT pub(format('CREATE TABLE %I (id int PRIMARY KEY); INSERT INTO %1$I VALUES (1)', name));
    SELECT run('pub:one', 'BEGIN', 'SELECT pg_current_xact_id()');
    SELECT pub(format('ALTER PUBLICATION pub ADD TABLE %I', name)), slot_waits_for('pub:one')
$$;

-- Runs a statement as the author, and tells whether its commit has returned.
CREATE FUNCTION commits(statement text, description text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    since timestamptz := clock_timestamp();
BEGIN
    PERFORM run_in_background('pub:author', statement);
    WHILE dblink_is_busy('pub:author') = 1 AND keep_waiting(since) LOOP
    END LOOP;
    IF dblink_is_busy('pub:author') = 1 THEN
        RAISE 'the commit hangs: %', description;
    END IF;
    PERFORM await('pub:author');
    RETURN ok(val('pub', $q$SELECT bool_or(sync_state = 'sync') FROM pg_stat_replication$q$)::bool, description);
END $$;

-- A new slot waits for two rounds of open transactions.  The author's begins after both, so the
-- copy gets its snapshot, and then needs the author's lock.
SELECT join_and_stall('j');
SELECT run('pub:two', 'BEGIN', 'SELECT pg_current_xact_id()'), run('pub:one', 'ROLLBACK'), slot_waits_for('pub:two');
SELECT run('pub:author', 'BEGIN', 'ALTER TABLE t ADD c int'), run('pub:two', 'ROLLBACK');
SELECT wait_for('sub', $$SELECT count(*) = 0 FROM pg_subscription_rel WHERE srsubstate <> 'r'$$)
WHERE major('pub') < 16;
SELECT slot_waits_for('pub:author') WHERE least(major('pub'), major('sub')) BETWEEN 16 AND 18;
SELECT commits('ALTER TABLE t RENAME a TO b; COMMIT', 'a rename commits while the copy of another table waits for its lock');
SELECT converges('and that copy is made anew');

SELECT join_and_stall('k');
SELECT commits('ALTER TABLE t ADD FOREIGN KEY (b) REFERENCES k', 'a foreign key is added to a table whose copy waits for the publisher');
SELECT run('pub:one', 'ROLLBACK');
SELECT converges('and both arrive');

SELECT join_and_stall('l');
SELECT commits('DROP TABLE l', 'such a table is dropped');
SELECT is(val('pub', 'SELECT count(*) FROM pg_replication_slots'), '1', 'and the slot of its copy too');
SELECT run('pub:one', 'ROLLBACK');

-- verify() holds the subscriber's table while it waits for the publisher's.
SELECT run('pub:author', 'BEGIN', 'ALTER TABLE t ADD d int');
SELECT run('sub:verifier', 'BEGIN', 'LOCK TABLE t IN ACCESS SHARE MODE');
SELECT run_in_background('sub:verifier', $$SELECT count(*) FROM ddl_sync.verify('sub')$$), slot_waits_for('pub:author');
SELECT commits('COMMIT', 'a commit returns though a session on the subscriber waits for its lock');
SELECT eventually('sub', $$SELECT count(*) = 1 FROM pg_stat_activity WHERE state = 'idle in transaction (aborted)'$$,
                  'whose statement is canceled');
SELECT eventually('sub', $$SELECT count(*) > 0 FROM ddl_sync.history
                           WHERE outcome = 'ended' AND statement ~ '^canceled' AND target_table = 'public.t'$$,
                  'as history records');
SELECT * FROM finish();
