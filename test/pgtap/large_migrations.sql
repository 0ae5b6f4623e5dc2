-- Transactions with thousands of objects are ordered only against those that share one.
-- set pub: deadlock_timeout = 200ms
-- set pub: max_locks_per_transaction = 256
-- set sub: max_locks_per_transaction = 256
SELECT plan(14);
SELECT run(node, 'CREATE ROLE migrator', 'CREATE ROLE app') FROM unnest('{pub, sub}'::text[]) node;
SELECT replicate();
SELECT run('pub:' || name, format('SET application_name = %L', 'pub:' || name)) FROM unnest('{one, two}'::text[]) name;

CREATE FUNCTION many(template text, count int DEFAULT 1100) RETURNS text LANGUAGE sql
    RETURN format('DO %L', format('BEGIN FOR i IN 1..%s LOOP EXECUTE format(%L, i); END LOOP; END', count, template));
CREATE FUNCTION both_commit(first text, second text, description text) RETURNS text LANGUAGE sql AS $$
    SELECT run('pub:one', 'BEGIN', first), run('pub:two', 'BEGIN', $q$SET LOCAL lock_timeout = '5s'$q$, second);
    SELECT is(concat(error_of('pub:two', 'COMMIT'), error_of('pub:one', 'COMMIT')), '', description)
$$;
CREATE FUNCTION has_to_wait(description text) RETURNS text LANGUAGE sql
    RETURN eventually('pub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE application_name = 'pub:two' AND wait_event_type = 'Lock'$$,
                      description);

SELECT pub('CREATE SCHEMA a', 'CREATE SCHEMA b', 'GRANT ALL ON SCHEMA a, b TO migrator, app');
SELECT both_commit(many('CREATE DOMAIN a.d%s int'), many('CREATE DOMAIN b.d%s int'), 'two that each create many objects');
SELECT both_commit(many('ALTER DOMAIN a.d%s SET DEFAULT 1'), many('COMMENT ON DOMAIN b.d%s IS NULL'),
                   'one that changes many, and one that uses many others');

SELECT run('pub:one', 'BEGIN', many('COMMENT ON DOMAIN a.d%s IS NULL'));
SELECT cmp_ok(val('pub', $$SELECT count(*) FROM pg_locks WHERE locktype = 'object' AND objsubid > 0$$)::int, '<', 1010,
              'the locks of ddl_sync stay few');
SELECT run_in_background('pub:two', 'ALTER DOMAIN a.d1100 RENAME TO last');
SELECT has_to_wait('yet a change waits for the user of an object that has no lock');
SELECT run('pub:one', 'COMMIT'), await('pub:two');

SELECT run('pub:two', 'BEGIN', many('ALTER DOMAIN b.d%s SET DEFAULT 2'));
SELECT run('pub:one', 'BEGIN', 'CREATE TABLE a.t (id int PRIMARY KEY)', 'INSERT INTO a.t VALUES (1)', 'ALTER TABLE a.t ADD v b.d1100');
SELECT run_in_background('pub:two', 'COMMIT');
SELECT has_to_wait('and a change of many objects waits for the user of one');
SELECT is(error_of('pub:one', 'CREATE TABLE a.u (v b.d1099); COMMIT'), NULL, 'who can go on meanwhile');
SELECT await('pub:two');
SELECT converges('all of these arrive');

SELECT pub(many('CREATE TABLE a.t%s (id serial)', 260), many('CREATE TABLE b.t%s (id serial)', 260), 'DROP TABLE a.t, a.u');
SELECT both_commit('DROP SCHEMA a CASCADE', 'DROP SCHEMA b CASCADE', 'two large schemas are dropped');
SELECT is(val('pub', $$SELECT count(*) FROM pg_ls_dir('pg_stat_tmp') f WHERE f ~ 'uses$'$$), '0', 'no file is left');

-- Each migration has given the role an object before either reassigns.
SELECT pub('GRANT CREATE ON SCHEMA public TO migrator, app');
SELECT run('pub:' || name, 'BEGIN', 'SET LOCAL ROLE migrator', format('CREATE TABLE %I ()', name), 'RESET ROLE')
FROM unnest('{one, two}'::text[]) name;
SELECT run('pub:one', 'REASSIGN OWNED BY migrator TO app');
SELECT run_in_background('pub:two', 'REASSIGN OWNED BY migrator TO app');
SELECT has_to_wait('the second REASSIGN OWNED waits');
SELECT is(error_of('pub:one', 'COMMIT'), NULL, 'and the first commits');
SELECT await('pub:two'), run('pub:two', 'COMMIT');

SELECT run('pub:' || name, 'BEGIN', format('CREATE FUNCTION %I() RETURNS int RETURN 1', name)) FROM unnest('{one, two}'::text[]) name;
SELECT run('pub:one', 'GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO app');
SELECT run_in_background('pub:two', 'GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO migrator');
SELECT has_to_wait('so does a second GRANT ON ALL FUNCTIONS');
SELECT is(error_of('pub:one', 'COMMIT'), NULL, 'after a first that commits');
SELECT await('pub:two'), run('pub:two', 'COMMIT');
SELECT converges('and all arrives');
SELECT * FROM finish();
