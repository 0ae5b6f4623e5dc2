-- Transactions that overlap on the publisher commit in the order in which they took effect.
-- set pub: deadlock_timeout = 200ms
-- set pub: lock_timeout = 1min
SELECT plan(62);

CREATE FUNCTION is_waiting(target text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    since timestamptz := clock_timestamp();
BEGIN
    WHILE dblink_is_busy(target) = 1 AND keep_waiting(since) LOOP
        IF val('pub', format($q$SELECT count(*) > 0 FROM pg_stat_activity
                                WHERE application_name = %L AND wait_event_type = 'Lock'$q$, target))::bool THEN
            RETURN true;
        END IF;
    END LOOP;
    RETURN false;
END $$;

-- Runs "second" while "first" is open, and tells whether it had to wait for it.
CREATE FUNCTION waits(first text, second text) RETURNS bool LANGUAGE plpgsql AS $$
DECLARE
    waited bool;
BEGIN
    PERFORM run('pub:one', 'BEGIN', first), run_in_background('pub:two', second);
    waited := is_waiting('pub:two');
    PERFORM run('pub:one', 'COMMIT'), await('pub:two');
    RETURN waited;
END $$;

SELECT run('pub:' || name, format('SET application_name = %L', 'pub:' || name))
FROM unnest('{one, two}'::text[]) name;
SELECT run(node, 'CREATE ROLE app', 'CREATE ROLE leaver') FROM unnest('{pub, sub}'::text[]) node;
SELECT replicate();
SELECT pub($$
    CREATE SCHEMA live; CREATE SCHEMA staged;
    CREATE TABLE live.t (id int PRIMARY KEY); CREATE TABLE staged.t (id int PRIMARY KEY);
    CREATE TYPE mood AS ENUM ('old'); CREATE TYPE pair AS (a int); CREATE DOMAIN amount int DEFAULT 1;
    CREATE FUNCTION gross(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 + 1;
    CREATE TABLE t (id int PRIMARY KEY, v int, moods mood[], p pair);
    CREATE TABLE u (id int PRIMARY KEY, g int GENERATED ALWAYS AS (gross(id)) STORED);
    CREATE TABLE root (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE p0 PARTITION OF root FOR VALUES FROM (0) TO (10);
    CREATE TEXT SEARCH DICTIONARY plain (TEMPLATE = simple);
    CREATE TEXT SEARCH CONFIGURATION words (COPY = english);
    ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR uint WITH plain;
    CREATE DOMAIN score int; CREATE SCHEMA near; CREATE SCHEMA far;
    CREATE FUNCTION bonus(bigint) RETURNS int IMMUTABLE LANGUAGE sql RETURN 1;
    CREATE TABLE doc (id int PRIMARY KEY, s score, body text,
                      v tsvector GENERATED ALWAYS AS (to_tsvector('public.words', body)) STORED);
    CREATE TYPE grade AS ENUM ('a'); CREATE CAST (varchar AS grade) WITH INOUT AS ASSIGNMENT;
    CREATE TABLE exam (id int PRIMARY KEY, n int, g varchar); CREATE UNIQUE INDEX exam_n ON exam (n);
    GRANT SELECT ON exam TO app WITH GRANT OPTION;
    CREATE TABLE ware (id int PRIMARY KEY); CREATE TABLE cart (id int PRIMARY KEY, wares ware[]);
    CREATE SEQUENCE serial_no; CREATE FUNCTION tax() RETURNS int RETURN 1;
    INSERT INTO t VALUES (1, 1)$$);

SELECT is(waits(first, second), expected, description) FROM (VALUES
    ('INSERT INTO live.t VALUES (1)',
     'ALTER SCHEMA live RENAME TO old; ALTER SCHEMA staged RENAME TO live',
     true, 'a schema is renamed after its writers'),
    ($$INSERT INTO t VALUES (2, 2, '{old}')$$, $$ALTER TYPE mood RENAME VALUE 'old' TO 'new'$$,
     true, 'a label is renamed after the writers of arrays of its enum'),
    ($$INSERT INTO t (id, p) VALUES (3, '(3)')$$, 'ALTER TYPE pair ADD ATTRIBUTE b int',
     true, 'a composite type grows after its writers'),
    ($$INSERT INTO cart VALUES (1, '{(1)}')$$, 'ALTER TABLE ware ADD amount int',
     true, 'and a table after the writers of arrays of its rows'),
    ('INSERT INTO u VALUES (1)',
     'CREATE OR REPLACE FUNCTION gross(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 + 2',
     true, 'a function is replaced after the writers of a column that it generates'),
    ('ALTER TABLE t ALTER v TYPE bigint USING gross(v)',
     'CREATE OR REPLACE FUNCTION gross(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1 + 3',
     true, 'and after a USING that has called it'),
    ($$INSERT INTO doc VALUES (1, 1, 'running')$$,
     'ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH simple',
     true, 'a text search configuration changes after the writers of a column that it generates'),
    ($$INSERT INTO doc VALUES (2, 1, '7')$$, 'ALTER TEXT SEARCH DICTIONARY plain (ACCEPT = false)',
     true, 'and so does its dictionary'),
    ('INSERT INTO doc VALUES (3, -1)', 'ALTER DOMAIN score ADD CHECK (VALUE > 0) NOT VALID',
     true, 'a domain gets an unchecked constraint after its writers'),
    ('ALTER TABLE t ALTER v TYPE int USING bonus(id)',
     'CREATE FUNCTION bonus(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN 2',
     true, 'a function gets an overload after a USING that has called it'),
    ('SET LOCAL search_path = near, public; CREATE TABLE public.scored (s score[])', 'CREATE DOMAIN near.score text',
     true, 'a type is shadowed after a table that has found it through the search path'),
    ('CREATE TABLE scored_too (s score)', 'CREATE DOMAIN far.score text',
     false, 'a namesake outside that path does not wait'),
    ('CREATE TABLE like_doc (LIKE doc INCLUDING ALL)', 'CREATE INDEX ON doc (body)',
     true, 'a table gets an index after a LIKE has copied it'),
    ('CREATE TABLE like_doc_too (LIKE doc INCLUDING ALL)', $$COMMENT ON COLUMN doc.body IS 'text'$$,
     true, 'and a comment'),
    ('CREATE TABLE like_one (LIKE doc INCLUDING ALL)', 'CREATE TABLE like_two (LIKE doc INCLUDING ALL)',
     false, 'two that copy it do not wait for each other'),
    ('CREATE TEXT SEARCH CONFIGURATION more_words (COPY = words)',
     'ALTER TEXT SEARCH CONFIGURATION words DROP MAPPING FOR email',
     true, 'a text search configuration changes after its copy is made'),
    ('ALTER TABLE exam ALTER g TYPE grade', 'DROP CAST (varchar AS grade)',
     true, 'a cast is dropped after DDL that has used its type'),
    ('CREATE FUNCTION doubled(exam.n%TYPE) RETURNS int RETURN 2', 'ALTER TABLE exam ALTER n TYPE bigint',
     true, 'a column is retyped after a %TYPE has read it'),
    ('SET LOCAL ROLE app; GRANT SELECT (n) ON exam TO PUBLIC', 'REVOKE SELECT ON exam FROM app CASCADE',
     true, 'a privilege on a table is revoked after DDL that needed it'),
    ($$COMMENT ON CONSTRAINT exam_pkey ON exam IS 'key'$$, 'ALTER INDEX exam_pkey RENAME TO exam_key',
     true, 'an index is renamed after DDL on its table'),
    ('CREATE TABLE answer (n bigint REFERENCES exam (n))', 'ALTER INDEX exam_n RENAME TO exam_number',
     true, 'and after a foreign key that rests on it'),
    ('DROP OWNED BY leaver', 'GRANT SELECT ON exam TO leaver', true, 'a role gets a privilege after its DROP OWNED'),
    ('DROP OWNED BY leaver', 'ALTER TABLE answer OWNER TO leaver', true, 'and a table'),
    ('CREATE TABLE given (); ALTER TABLE given OWNER TO leaver; REASSIGN OWNED BY leaver TO app', 'REASSIGN OWNED BY leaver TO app',
     true, 'two that reassign all of a role''s objects take turns'),
    ($$ALTER TABLE exam ALTER id SET DEFAULT nextval('serial_no')$$, 'ALTER SEQUENCE serial_no RENAME TO exam_no',
     true, 'a sequence is renamed after a default that names it'),
    ('CREATE TABLE taxed (v int DEFAULT tax())', 'ALTER FUNCTION tax RENAME TO duty', true, 'and so is a function'),
    ('ALTER TABLE t ADD a amount', 'ALTER DOMAIN amount SET DEFAULT 2',
     true, 'a domain''s default changes after it has filled a column'),
    ('CREATE TABLE before_grant ()', 'ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO app',
     true, 'default privileges change after a table has taken them'),
    ('ALTER DEFAULT PRIVILEGES IN SCHEMA old REVOKE USAGE ON SEQUENCES FROM app',
     'ALTER DEFAULT PRIVILEGES IN SCHEMA old GRANT USAGE ON SEQUENCES TO app',
     true, 'and after a REVOKE that found nothing to take'),
    ('INSERT INTO root VALUES (1)', 'ALTER PUBLICATION pub SET (publish_via_partition_root)',
     true, 'rows get another published name after their writers'),
    ('CREATE TABLE p1 PARTITION OF root FOR VALUES FROM (10) TO (20)',
     'ALTER PUBLICATION pub SET (publish_via_partition_root = false)',
     true, 'and after a new partition'),
    ('ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM app', 'CREATE TABLE during_revoke ()',
     false, 'a statement does not wait for a change that it cannot see yet'),
    ('ALTER SCHEMA old RENAME TO older', 'INSERT INTO old.t VALUES (2)',
     false, 'and neither does a writer'),
    ('CREATE TABLE one (m mood); CREATE INDEX ON t (v); CREATE FUNCTION f1() RETURNS int RETURN 1',
     $$CREATE TABLE two (m mood); CREATE INDEX ON t (id); ALTER TYPE mood ADD VALUE 'more';
       ALTER DEFAULT PRIVILEGES IN SCHEMA live GRANT SELECT ON TABLES TO app;
       ALTER FUNCTION gross RENAME TO net$$,
     false, 'migrations that change nothing of each other''s do not wait')
) pairs (first, second, expected, description);
SELECT pub('INSERT INTO root VALUES (11)');
SELECT converges('all of these arrive');

-- What a waiting transaction does to others.
SELECT run('pub:one', 'BEGIN', 'INSERT INTO live.t VALUES (5)');
SELECT refuses('pub:two', $$SET LOCAL lock_timeout = '10ms'; ALTER SCHEMA live RENAME TO x$$,
               '^55P03: canceling statement due to lock timeout\nDETAIL: To keep its place',
               'lock_timeout ends the wait');
SELECT pub('CREATE TABLE live.other (id int)');
SELECT run_in_background('pub:two', 'ALTER SCHEMA live RENAME TO x'), is_waiting('pub:two');
SELECT is(error_of('pub', $$SET LOCAL lock_timeout = '5s';
                            INSERT INTO live.other VALUES (1); INSERT INTO live.t VALUES (6)$$), NULL,
          'other writers do not queue behind it');
SELECT run('pub:one', 'INSERT INTO live.other VALUES (2)', 'COMMIT'), await('pub:two');

SELECT run('pub:one', 'BEGIN', 'ALTER TABLE u ADD x int', 'ALTER TYPE mood RENAME TO humour');
SELECT run('pub:two', 'BEGIN', 'CREATE TABLE three (m mood)');
SELECT run_in_background('pub:two', 'ALTER TABLE u ADD y int'), is_waiting('pub:two');
SELECT refuses('pub:one', 'COMMIT', '^40001: could not put this transaction''s DDL in order',
               'where no order of commits would do, the one that changed the object is refused');
SELECT await('pub:two'), run('pub:two', 'COMMIT');

SELECT pub('CREATE TYPE doomed AS ENUM ()');
SELECT run('pub:one', 'BEGIN', 'CREATE TABLE four (d doomed)');
SELECT run_in_background('pub:two', 'DROP TYPE doomed'), is_waiting('pub:two');
SELECT run('pub:one', 'COMMIT');
-- Recent minor releases see to this themselves.
SELECT throws_matching($$SELECT await('pub:two')$$, 'has made column d of table four depend|cannot drop type',
                       'a DROP that has missed a dependent object is refused');
SELECT await('pub:two');

-- A reader with an old snapshot keeps the build going while its function is renamed.
SELECT run('pub:one', 'BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT 1');
SELECT run_in_background('pub:two', 'CREATE UNIQUE INDEX CONCURRENTLY i ON x.other (net(id))'), is_waiting('pub:two');
SELECT pub('ALTER FUNCTION net RENAME TO taxed');
SELECT run('pub:writer', 'BEGIN', 'INSERT INTO x.other VALUES (3)');
SELECT run('pub:one', 'COMMIT');
SELECT lives_ok($$SELECT await('pub:two')$$, 'CREATE INDEX CONCURRENTLY does not wait for a writer that knows the index');
SELECT run('pub:writer', 'COMMIT');
SELECT converges('and arrives under the new name of its function');

SELECT run('pub:one', 'BEGIN', 'SELECT count(*) FROM x.other');
SELECT run_in_background('pub:two', 'DROP INDEX CONCURRENTLY x.i'), is_waiting('pub:two');
SELECT eventually('sub', $$SELECT to_regclass('x.i') IS NULL$$,
                  'DROP INDEX CONCURRENTLY arrives before the index lets in a duplicate');
SELECT run('pub:one', 'COMMIT'), await('pub:two');

-- No worker of a parallel restore is refused for what the others do.
SELECT pub('CREATE DATABASE source');
SELECT run('pub/source', $$
    CREATE SCHEMA restored;
    CREATE TYPE restored.state AS ENUM ('on');
    CREATE FUNCTION restored.twice(int) RETURNS int IMMUTABLE RETURN $1 * 2;
    REVOKE EXECUTE ON FUNCTION restored.twice FROM PUBLIC;
    ALTER DEFAULT PRIVILEGES IN SCHEMA restored GRANT SELECT ON TABLES TO app$$);
SELECT run('pub/source', format($$
    CREATE TABLE restored.t%1$s (id serial PRIMARY KEY REFERENCES restored.t1, state restored.state);
    CREATE INDEX ON restored.t%1$s (restored.twice(id));
    INSERT INTO restored.t%1$s (state) VALUES ('on')$$, n)) FROM generate_series(1, 12) n;
SELECT shell('pub', 'pg_dump -Fc -f dump source && pg_restore --exit-on-error --jobs 4 -d postgres dump');
SELECT converges('a parallel pg_restore arrives');

-- Tables that join.
SELECT sub('DROP SUBSCRIPTION sub'), pub('DROP PUBLICATION pub');
SELECT pub('CREATE PUBLICATION pub', 'CREATE SCHEMA s', 'CREATE TABLE j (id int PRIMARY KEY)',
           'GRANT SELECT ON j TO app');
SELECT ok(waits('COMMENT ON TABLE j IS ''unsent''', $$ALTER PUBLICATION pub SET (ddl = 'table')$$),
          'the option is switched on after open DDL');
SELECT subscribe($$ddl = 'table'$$);
SELECT ok(waits('REVOKE SELECT ON j FROM app', 'ALTER PUBLICATION pub ADD TABLE j'),
          'a table joins after a REVOKE on it');
SELECT pub('CREATE TABLE s.a (id int)', 'CREATE TABLE s.b (id int)');
SELECT run('pub:one', 'BEGIN', 'CREATE INDEX ON s.b (id)');
SELECT run_in_background('pub:two', 'ALTER PUBLICATION pub ADD TABLES IN SCHEMA s'), is_waiting('pub:two');
SELECT is(error_of('pub:one', 'ALTER TABLE s.a ADD v int; CREATE TABLE s.c AS SELECT 1 AS id; COMMIT'), NULL,
          'a schema that waits to join holds none of its tables');
SELECT await('pub:two'), catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM s.c'), '1', 'a table that was created meanwhile arrives');
SELECT is(val('sub', $$SELECT has_table_privilege('app', 'j', 'SELECT')$$), 'f', 'and so does the REVOKE');
SELECT pub('CREATE TABLE allowed (id int PRIMARY KEY)');
SELECT ok(waits('CREATE POLICY listed ON j USING (id IN (TABLE allowed))', 'ALTER PUBLICATION pub ADD TABLE allowed'),
          'a table joins after a policy that reads it');
SELECT catch_up();
SELECT is(val('sub', 'SELECT polname FROM pg_policy'), 'listed', 'which then comes with it');

-- Two statements on one publication: the second goes by what the first has committed.
CREATE FUNCTION converges_on(tables text, description text) RETURNS text LANGUAGE sql
    RETURN (SELECT is(val('sub', query), val('pub', query), description)
            FROM catch_up(), format('SELECT array_agg(t::text ORDER BY t::text) FROM %s t', tables) query);
SELECT pub('CREATE TABLE tree (id int) PARTITION BY LIST (id)', 'CREATE TABLE leaf PARTITION OF tree FOR VALUES IN (1)',
           'ALTER PUBLICATION pub ADD TABLE tree');
SELECT run('pub:one', 'BEGIN', 'ALTER PUBLICATION pub SET (publish_via_partition_root = true)'), run('pub:two', 'BEGIN');
SELECT run_in_background('pub:two', 'ALTER PUBLICATION pub SET (publish_via_partition_root = false)'), is_waiting('pub:two');
SELECT run('pub:one', 'COMMIT'), await('pub:two');
SELECT run_in_background('pub:one', 'CREATE TABLE twig PARTITION OF tree FOR VALUES IN (2)');
SELECT ok(is_waiting('pub:one'), 'a setting that became a change while it waited holds back DDL');
SELECT run('pub:two', 'COMMIT'), await('pub:one'), pub('INSERT INTO tree VALUES (2)');
SELECT converges_on('tree', 'and the new partition gets its rows');

SELECT pub('ALTER PUBLICATION pub DROP TABLES IN SCHEMA s', 'CREATE SCHEMA added', 'CREATE TABLE added.t (id int)');
SELECT ok(waits('ALTER PUBLICATION pub ADD TABLES IN SCHEMA added', 'ALTER PUBLICATION pub SET TABLE j, tree'),
          'SET TABLE waits for tables that are joining');
SELECT catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM pg_subscription_rel WHERE srrelid = 'added.t'::regclass$$), '0',
          'and takes them out on the subscriber too');
SELECT ok(waits('GRANT SELECT ON leaf TO app', 'ALTER PUBLICATION pub SET TABLE j'),
          'a table that SET TABLE does not name leaves after a GRANT on it');
SELECT pub('CREATE SCHEMA moved', 'CREATE TABLE moved.whole (id int) PARTITION BY LIST (id)',
           'CREATE TABLE part PARTITION OF moved.whole DEFAULT', 'ALTER PUBLICATION pub ADD TABLES IN SCHEMA moved');
SELECT ok(waits('GRANT SELECT ON part TO app', 'ALTER TABLE moved.whole SET SCHEMA public'),
          'and so does a partition whose root moves out of a published schema');
SELECT pub('ALTER PUBLICATION pub DROP TABLES IN SCHEMA moved');

SELECT pub($$ALTER PUBLICATION pub SET (ddl = '')$$, 'CREATE TABLE early (id int)', 'INSERT INTO early VALUES (1)');
SELECT ok(waits($$ALTER PUBLICATION pub SET (ddl = 'table')$$, 'ALTER PUBLICATION pub ADD TABLE early'),
          'a table joins after the option that is being switched on');
SELECT accept_gap();
SELECT catch_up();
SELECT isnt(val('sub', $$SELECT to_regclass('early')$$), NULL, 'and so arrives');

SELECT pub('CREATE TABLE wide (id int PRIMARY KEY, v int)', 'ALTER PUBLICATION pub ADD TABLE wide (id)'), catch_up();
SELECT ok(waits('INSERT INTO wide VALUES (1, 1)', 'ALTER PUBLICATION pub SET TABLE wide (id, v)'),
          'a column enters a list after the writers of its table');
SELECT converges_on('wide', 'with their values');

SELECT major('pub') >= 18 AS sends_generated \gset
\if :sends_generated
SELECT pub('CREATE TABLE calc (id int, g int GENERATED ALWAYS AS (id * 2) STORED)',
           'ALTER PUBLICATION pub ADD TABLE calc'), catch_up();
SELECT ok(waits('INSERT INTO calc VALUES (1)', 'ALTER PUBLICATION pub SET (publish_generated_columns = stored)'),
          'and so does a generated column that begins to be sent');
SELECT converges_on('calc', 'which the subscriber computes until then');
\else
SELECT skip('publish_generated_columns needs 18', 2);
\endif
SELECT * FROM finish();
