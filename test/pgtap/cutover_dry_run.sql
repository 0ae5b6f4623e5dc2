-- A dry run reports all that is in the way and changes nothing.  Nor does a call that fails
-- touch the subscriber's own rows.
SELECT plan(16);

SELECT replicate();
SELECT pub('CREATE TABLE t (id serial PRIMARY KEY, v int)', 'INSERT INTO t (v) VALUES (1), (2)',
           'CREATE UNLOGGED TABLE cache (id int)', 'INSERT INTO cache VALUES (1)',
           'CREATE UNLOGGED TABLE shared (note text)', $$INSERT INTO shared VALUES ('theirs')$$,
           -- The rows that stay in this one are the publisher's, and no finding.
           'CREATE TABLE was_logged (id int PRIMARY KEY, at timestamptz DEFAULT now())',
           'INSERT INTO was_logged VALUES (1)', 'ALTER TABLE was_logged SET UNLOGGED',
           $$SELECT lo_from_bytea(1001, 'picture')$$, $$ALTER DATABASE postgres SET app.motto = 'hello'$$,
           $$CREATE FUNCTION fragile(id int) RETURNS int IMMUTABLE LANGUAGE sql
             RETURN id / (current_query() !~ 'cutover')::int$$,
           'CREATE TABLE brittle (id int PRIMARY KEY)', 'CREATE INDEX ON brittle (fragile(id))',
           'INSERT INTO brittle VALUES (1)');
SELECT catch_up();

CREATE FUNCTION pg_temp.everything() RETURNS text LANGUAGE sql AS $f$
    SELECT string_agg(array_to_string(snapshot(node), E'\n') || psql(node, $$
        SELECT setconfig FROM pg_db_role_setting; SELECT slot_name FROM pg_replication_slots ORDER BY 1;
        SELECT pubname FROM pg_publication; SELECT subname FROM pg_subscription; SELECT count(*) FROM pg_largeobject;
        SELECT last_value, is_called FROM t_id_seq; TABLE cache; TABLE shared; SELECT count(*) FROM pg_seclabel;
        SELECT relpersistence FROM pg_class WHERE relname = 'pg_publication_sync'$$), E'\n')
    FROM unnest('{pub,sub}'::text[]) node
$f$;
SELECT format($$CALL ddl_sync.cutover('sub', %L, dry_run => true)$$, conninfo('sub')) AS dry_run,
       pg_temp.everything() AS before \gset

SELECT refuses('sub', $$CALL ddl_sync.cutover('sub', dry_run => NULL)$$, '^22004', 'a null is no answer');
SELECT matches(psql('sub', :'dry_run'), 'found nothing in the way$', 'a dry run of a sound pair');
SELECT is(pg_temp.everything(), :'before', 'changes nothing on either server');

SELECT sub('UPDATE t SET v = 0 WHERE id = 1', 'ALTER TABLE t ALTER v SET DEFAULT 1', $$INSERT INTO shared VALUES ('ours')$$);
SELECT pub($$SELECT pg_create_logical_replication_slot('feed', 'pgoutput')$$);
SELECT pg_temp.everything() AS before \gset
SELECT error_of('sub', format($$CALL ddl_sync.cutover('sub', %L, dry_run => true)$$, conninfo('pub'))) AS error \gset
SELECT matches(split_part(:'error', E'\n', 1), pattern, 'one error names ' || what)
FROM (VALUES ('schema drift', 'drift'), ('feed', 'another consumer'), ('own rows: public.shared', 'own rows'),
             ('rows of public.t\M', 'rows that differ in a table with a key'),
             ('does not lead to this database', 'a wrong route')) findings (pattern, what);
SELECT is(pg_temp.everything(), :'before', 'and that changes nothing either');
SELECT sub('UPDATE t SET v = 1 WHERE id = 1', 'ALTER TABLE t ALTER v DROP DEFAULT'), pub($$SELECT pg_drop_replication_slot('feed')$$);

-- The second call below is held up after it has copied the unlogged tables.
SELECT $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 't_id_seq'::regclass AND NOT granted$$ AS held \gset
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, 'own rows: public.shared', 'own rows bar the real call');
SELECT sub($$SELECT ddl_sync.accept_drift('sub', 'public.shared')$$);
SELECT run('sub:first_gate', 'BEGIN', 'LOCK cache IN ACCESS SHARE MODE');
SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', %L)$$, conninfo('sub')));
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE relation = 'cache'::regclass AND NOT granted$$);
SELECT run('sub:gate', 'BEGIN', 'ALTER SEQUENCE t_id_seq CACHE 1'), run('sub:first_gate', 'ROLLBACK');
SELECT wait_for('sub', :'held');
SELECT is(psql('sub', 'TABLE shared; TABLE cache'), E'ours\n1', 'once accepted, they still stay until the close');

-- A caller that is killed cannot take back its copies.
SELECT sub($$SELECT pg_terminate_backend(pid, 10000) FROM pg_locks WHERE NOT granted$$), disconnect('sub:call'), run('sub:gate', 'ROLLBACK');
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.preflight('sub') WHERE severity = 'error'$$) || val('sub', 'TABLE cache'), '01',
          'the copies that a call has left are not taken for own rows');
CREATE FUNCTION pg_temp.traces() RETURNS text LANGUAGE sql
    RETURN concat(val('pub', 'SELECT count(*) FROM ddl_sync.fence'), val('sub', 'SELECT count(*) FROM pg_replication_slots'),
                  val('sub', 'SELECT count(*) FROM pg_publication'));
SELECT pg_temp.traces() AS left_behind \gset
SELECT sub($$CALL ddl_sync.cutover('sub', dry_run => true)$$);
SELECT is(:'left_behind' || ' ' || pg_temp.traces(), '111 000', 'a dry run removes its fence and its way back');
SELECT matches(psql('sub', $$CALL ddl_sync.cutover('sub')$$), 'WARNING.*could not analyze table "public.brittle": division by zero.*done$',
               'an ANALYZE that fails is a warning');
SELECT is(val('sub', $$SELECT count(*) FROM pg_stats WHERE tablename = 't'$$), '2', 'and other tables get their statistics');
SELECT is(psql('sub', $$TABLE shared; TABLE cache; SELECT count(*) FROM pg_seclabel WHERE objsubid IN (20, 21)$$), E'theirs\n1\n0',
          'the call that succeeds brings all rows, and leaves no marks');

SELECT * FROM finish();
