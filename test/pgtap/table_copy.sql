-- DDL on a table whose first copy has not finished.
SELECT plan(8);

-- While session sub:gate holds an advisory lock, a copy stops at its first row.
SELECT sub($$CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS
             'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END'$$);
CREATE FUNCTION pg_temp.while_copying(name text, VARIADIC statements text[]) RETURNS void LANGUAGE sql AS $$
    SELECT run(node, format('CREATE TABLE %I (id int PRIMARY KEY, v int)', name)) FROM unnest('{pub,sub}'::text[]) node;
    SELECT sub(format('CREATE TRIGGER gate BEFORE INSERT ON %1$I FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION gate();
                       ALTER TABLE %1$I ENABLE ALWAYS TRIGGER gate', name));
    SELECT run('sub:gate', 'SELECT pg_advisory_lock(1)');
    SELECT pub(format('INSERT INTO %I VALUES (1, 1), (2, 2)', name), format('ALTER PUBLICATION pub ADD TABLE %I', name));
    SELECT wait_for('sub', $q$SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted$q$);
    SELECT pub(VARIADIC statements), pub(format('INSERT INTO mark VALUES (%L)', name));
    SELECT wait_for('sub', format('SELECT true FROM mark WHERE name = %L', name));
    SELECT run('sub:gate', 'SELECT pg_advisory_unlock(1)');
$$;

SELECT run(node, 'CREATE TABLE mark (name text PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table, index', 'FOR TABLE mark');

SELECT pg_temp.while_copying('scaled', 'ALTER TABLE scaled ALTER v TYPE bigint USING v * 100', 'INSERT INTO scaled VALUES (3, 3)');
SELECT converges('a rewrite is applied once', ignoring => 'gate');
SELECT pg_temp.while_copying('renamed', 'ALTER TABLE renamed RENAME v TO w', 'ALTER TABLE renamed RENAME TO called', 'UPDATE called SET w = 0');
SELECT converges('renames do not strand the copy', ignoring => 'gate');
SELECT pg_temp.while_copying('filled', 'ALTER TABLE filled ADD r float8 DEFAULT random()', 'CREATE UNIQUE INDEX ON filled (r)');
SELECT converges('invented values are the publisher''s', ignoring => 'gate');
SELECT pg_temp.while_copying('dropped', 'DROP TABLE dropped');
SELECT converges('a drop ends the copy', ignoring => 'gate');
SELECT pg_temp.while_copying('recalled', 'ALTER PUBLICATION pub DROP TABLE recalled');
SELECT converges('and so does leaving the publication', ignoring => 'gate|rows public.recalled');

SELECT sub('ALTER SUBSCRIPTION sub DISABLE');
SELECT pub('CREATE TABLE brief (id int PRIMARY KEY, v int)', 'INSERT INTO brief VALUES (1, 1)', 'ALTER PUBLICATION pub ADD TABLE brief',
           'INSERT INTO mark SELECT generate_series(1, 20000)', 'DROP TABLE brief', 'CREATE TABLE brief (code text PRIMARY KEY)',
           $$INSERT INTO brief VALUES ('x')$$, 'ALTER PUBLICATION pub ADD TABLE brief', $$ALTER TABLE brief ALTER code TYPE varchar USING code || '!'$$);
SELECT sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT converges('a lagging subscriber copies a table that has since been replaced', ignoring => 'gate|rows public.recalled');

SELECT eventually('pub', 'SELECT count(*) = 1 FROM pg_replication_slots', 'no copy leaves a slot');
SELECT eventually('sub', 'SELECT count(*) = 1 FROM pg_replication_origin', 'or an origin');

SELECT * FROM finish();
