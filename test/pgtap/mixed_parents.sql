-- A child that has no parent on the subscriber gets what it inherits as changes of its own.
SELECT plan(20);
SELECT run(node, 'CREATE SCHEMA s') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('table', 'FOR TABLES IN SCHEMA s');

CREATE FUNCTION same_child(description text) RETURNS text LANGUAGE sql AS $same$
    SELECT catch_up();
    SELECT is(vals('sub', query) || vals('sub', $$SELECT object FROM ddl_sync.diff('sub')$$),
              vals('pub', query), description)
    FROM text($$SELECT concat_ws(' ', attname, format_type(atttypid, atttypmod), attnotnull, atthasdef)
                FROM pg_attribute WHERE attrelid = 's.child'::regclass AND attnum > 0 AND NOT attisdropped
                UNION ALL SELECT conname FROM pg_constraint WHERE conrelid = 's.child'::regclass AND contype = 'c'
                UNION ALL SELECT c::text FROM s.child c ORDER BY 1$$) query
$same$;
CREATE FUNCTION parents() RETURNS text[] LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT vals('sub', 'SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = ''s.child''::regclass')
$$;

SELECT pub('CREATE TABLE s.shown (id int, weight numeric(5, 1), CONSTRAINT positive CHECK (id > 0))',
           'CREATE TABLE priced (price numeric(10, 2))', 'CREATE TABLE s.child () INHERITS (priced, s.shown)',
           'ALTER TABLE s.child REPLICA IDENTITY FULL');
SELECT pub('ALTER TABLE priced ALTER price TYPE numeric(10, 4), ADD note text', 'ALTER TABLE priced RENAME note TO remark',
           $$INSERT INTO s.child VALUES (1.2345, 1, 1, 'a')$$);
SELECT same_child('the private parent is changed');

SELECT pub('ALTER TABLE s.shown ALTER weight TYPE numeric(8, 3), ADD extra int DEFAULT 7, DROP CONSTRAINT positive',
           'ALTER TABLE s.shown RENAME extra TO more', 'ALTER TABLE s.shown ALTER id SET NOT NULL, ADD CHECK (more > 0)',
           $$INSERT INTO s.child VALUES (1, -2, 1.234, 'b')$$);
SELECT same_child('the published parent is changed');
SELECT pub('ALTER TABLE s.shown ADD token float8 DEFAULT random()');
SELECT same_child('it gets a column whose values are sent');
SELECT pub('ALTER TABLE s.shown DROP more');
SELECT same_child('it loses a column');

SELECT pub('ALTER TABLE s.child NO INHERIT priced');
SELECT is(parents(), '{s.shown}', 'without the private parent, the child is put under the other');
SELECT pub('ALTER TABLE s.shown ALTER weight TYPE numeric(9, 4)');
SELECT same_child('and then inherits on the subscriber too');
SELECT pub('ALTER TABLE s.child INHERIT priced', 'ALTER TABLE s.child NO INHERIT s.shown',
           'ALTER TABLE s.child INHERIT s.shown');
SELECT is(parents(), '{}', 'with it, the child stands alone again');
SELECT same_child('and nothing else has changed');

SELECT pub('ALTER TABLE priced SET SCHEMA s');
SELECT is(cardinality(parents()), 2, 'the private parent joins');
SELECT pub('ALTER TABLE s.priced SET SCHEMA public', 'ALTER TABLE priced ALTER price TYPE numeric(12, 6)',
           'ALTER TABLE s.shown ADD late int');
SELECT catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM s.child WHERE late IS NULL'), '2', 'a change is not made twice after it has left');
SELECT same_child('a parent that has left is widened');

SELECT pub('CREATE TABLE s.other () INHERITS (s.shown, priced)', 'DROP TABLE s.shown CASCADE');
SELECT catch_up();
SELECT is(val('sub', $$SELECT to_regclass('s.other')$$), NULL, 'the child is dropped with its published parent');

SELECT pub('CREATE FOREIGN DATA WRAPPER wrapper', 'CREATE SERVER elsewhere FOREIGN DATA WRAPPER wrapper',
           'CREATE FOREIGN TABLE far (price numeric(10, 2)) SERVER elsewhere', 'CREATE TABLE s.child () INHERITS (far)',
           'ALTER TABLE far ALTER price TYPE numeric(10, 4), ADD n int DEFAULT 3',
           'INSERT INTO s.child VALUES (1.2345)');
SELECT same_child('the private parent is a foreign table');

SELECT pub('DROP TABLE s.child',
           'CREATE TABLE base (id int, "N, n" int, own int, k int NOT NULL CONSTRAINT small CHECK (k < 9), CONSTRAINT kept CHECK (id > 0))',
           'CREATE TABLE s.child (own int, CONSTRAINT kept CHECK (id > 0)) INHERITS (base)', 'ALTER TABLE base SET SCHEMA s',
           'ALTER TABLE s.base DROP "N, n", DROP own, DROP CONSTRAINT small, DROP CONSTRAINT kept, ALTER k DROP NOT NULL');
SELECT same_child('a parent that has joined later drops what the child has not declared itself');
SELECT pub('CREATE TABLE extra ()', 'ALTER TABLE s.child INHERIT extra', 'ALTER TABLE s.child NO INHERIT extra',
           'ALTER TABLE s.base DROP k');
SELECT same_child('also after the child has had a private parent');
SELECT pub('ALTER TABLE s.base SET UNLOGGED', 'ALTER TABLE s.base SET LOGGED');
SELECT is(parents(), '{s.base}', 'a parent that leaves and joins again gets its child back');
SELECT pub('ALTER TABLE s.base SET SCHEMA public', 'ALTER TABLE s.child SET SCHEMA public',
           'ALTER TABLE base SET SCHEMA s', 'ALTER TABLE child SET SCHEMA s');
SELECT is(parents(), '{s.base}', 'also if the child has been away too');

SELECT pub('CREATE PUBLICATION second FOR TABLE s.base WITH (ddl)');
SELECT sub('ALTER SUBSCRIPTION sub ADD PUBLICATION second');
SELECT catch_up();
SELECT pub('ALTER PUBLICATION second DROP TABLE ONLY s.base', 'ALTER PUBLICATION second DROP TABLE s.child',
           'ALTER TABLE s.base ADD last int');
SELECT same_child('both leave one of two publications');

-- One subscription that hears of a child through several publications
SELECT run(node, 'CREATE DATABASE several') FROM unnest('{pub,sub}'::text[]) node;
SELECT run(node, 'CREATE EXTENSION ddl_sync') FROM unnest('{pub/several,sub/several}'::text[]) node;
SELECT run('pub/several', 'CREATE TABLE hidden (id int PRIMARY KEY, n int)', 'CREATE TABLE twice (PRIMARY KEY (id)) INHERITS (hidden)',
           'CREATE TABLE shown (id int PRIMARY KEY, n int)', 'CREATE TABLE linked (PRIMARY KEY (id)) INHERITS (shown)',
           'CREATE TABLE apart (PRIMARY KEY (id)) INHERITS (shown)', 'INSERT INTO twice VALUES (1, 1)',
           'INSERT INTO linked VALUES (2, 2)', 'INSERT INTO apart VALUES (3, 3)',
           'CREATE PUBLICATION one FOR TABLE twice, ONLY shown, linked WITH (ddl)',
           'CREATE PUBLICATION two FOR TABLE twice, linked, apart WITH (ddl)');
SELECT subscribe('ddl, copy_schema', 'one, two', 'several', 'pub/several', 'sub/several'), catch_up('pub/several', 'sub/several');
SELECT is(vals('sub/several', $$SELECT object FROM ddl_sync.diff('several')$$), '{}', 'a child in another publication than its parent is no drift');
SELECT run('pub/several', format('ALTER TABLE %s ALTER n TYPE bigint USING n * 100', parent), format('ALTER TABLE %s ADD s serial', parent),
           format('ALTER TABLE %s RENAME n TO m', parent)) FROM unnest('{hidden,shown}'::text[]) parent;
SELECT catch_up('pub/several', 'sub/several');
SELECT is(vals('sub/several', query), vals('pub/several', query), 'each child gets each change of its parent once')
FROM text('SELECT (id, m, s)::text FROM (TABLE twice UNION ALL TABLE linked UNION ALL TABLE apart) r ORDER BY 1') query;
SELECT * FROM finish();
