-- verify(): one row for each table whose rows differ, and none where they do not.
SELECT plan(22);

-- Each table that differs, as "name publisher_rows/subscriber_rows/differing_rows".
CREATE FUNCTION pg_temp.differing(tables text DEFAULT NULL) RETURNS text[] LANGUAGE sql
    RETURN vals('sub', format($$SELECT format('%%s %%s/%%s/%%s', table_name, publisher_rows,
        subscriber_rows, differing_rows) FROM ddl_sync.verify('sub', %L)$$, tables));

-- The same while a change on the subscriber is in effect.
CREATE FUNCTION pg_temp.after(change text, tables text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql AS $$
DECLARE
    found text[];
BEGIN
    PERFORM sub('BEGIN', change);
    found := pg_temp.differing(tables);
    PERFORM sub('ROLLBACK');
    RETURN found;
END $$;

SELECT run(node, 'CREATE ROLE clerk', 'CREATE ROLE keeper SUPERUSER')
FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate();
SELECT pub('CREATE TABLE orders (id int PRIMARY KEY, note text, doc json, at timestamptz, span interval, ratio float8, raw bytea, twice int GENERATED ALWAYS AS (id * 2) STORED)',
           $$INSERT INTO orders SELECT g, g, '{"a": 1}', now(), '1 day', g / 3.0, '\x00ff' FROM generate_series(1, 5000) g$$,
           $$UPDATE orders SET note = (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 500) g) WHERE id = 1$$,
           'CREATE TABLE keyless (v point)', $$INSERT INTO keyless VALUES ('1,1'), ('1,1'), (NULL)$$,
           'CREATE TABLE tree (id int PRIMARY KEY) PARTITION BY HASH (id)',
           'CREATE TABLE leaf_0 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 0)',
           'CREATE TABLE leaf_1 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 1)',
           'INSERT INTO tree SELECT generate_series(1, 10)',
           'CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM tree',
           $$ALTER DATABASE postgres SET TimeZone = 'Asia/Tokyo'$$,
           $$ALTER DATABASE postgres SET bytea_output = 'escape'$$);
SELECT is(pg_temp.differing(), '{}', 'equal tables are not listed, and need no wait beforehand');
SELECT is(pg_temp.after($$SET LOCAL IntervalStyle = 'iso_8601'; SET LOCAL extra_float_digits = -3;
                          ALTER TABLE orders ADD own int DEFAULT 1, ALTER note TYPE varchar COLLATE "C";
                          ALTER TABLE keyless RENAME TO old; CREATE TABLE keyless AS TABLE old$$),
          '{}', 'settings, collations, like types and own columns make no difference');

SELECT sub('UPDATE orders SET note = NULL WHERE id = 7', 'DELETE FROM orders WHERE id = 8',
           'INSERT INTO orders (id) VALUES (-1)');
SELECT is(pg_temp.differing(), '{"public.orders 5000/5000/3"}', 'a changed, a missing and an extra row');
SELECT set_eq($$SELECT unnest(vals('sub', $q$SELECT unnest(examples) FROM ddl_sync.verify('sub')$q$))$$,
              ARRAY['(id)=(7)', '(id)=(8)', '(id)=(-1)'], 'are named by their keys');
SELECT is(pg_temp.differing('{keyless, tree}'), '{}', 'only the tables asked for are compared');
SELECT sub($$SELECT ddl_sync.resync('sub', 'orders')$$);
SELECT is(pg_temp.differing(), '{}', 'resync mends them, and verify waits for its copy');

SELECT is(pg_temp.after($$INSERT INTO keyless VALUES ('1,1'), ('1,1')$$), '{"public.keyless 3/5/2"}',
          'duplicates count in a table with no key and no equality');
SELECT is(pg_temp.after('ALTER TABLE orders DROP raw'), '{"public.orders 5000/5000/5000"}',
          'a missing column makes every row differ');
SELECT is(pg_temp.after('DROP TABLE keyless'), '{"public.keyless 3//3"}', 'as does a missing table');
SELECT matches(pg_temp.after('DELETE FROM tree WHERE id = 1', '{tree}')::text, '^\{"public.leaf_. \d+/\d+/1"\}$',
               'a partitioned table stands for its partitions');
SELECT sub('DELETE FROM tree WHERE id = 1', 'REFRESH MATERIALIZED VIEW total', 'INSERT INTO tree VALUES (1)');
SELECT is(pg_temp.differing(), '{"public.total 1/1/2"}', 'materialized views are compared');
SELECT matches(psql('sub', $$SELECT FROM ddl_sync.verify('sub')$$), 'NOTICE:  verifying .* table 1 of 5',
               'progress is reported');

SELECT refuses('sub', $$SELECT ddl_sync.verify('sub', '{pg_class}')$$, '^22023.*"pg_class" is not published',
               'a table that is not published is an error');
SELECT refuses('sub', $$SET ROLE clerk; SELECT ddl_sync.verify('sub')$$, '^42501', 'only the owner may verify');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE', 'ALTER SUBSCRIPTION sub OWNER TO keeper', 'ALTER ROLE keeper NOSUPERUSER');
SELECT wait_for('pub', 'SELECT NOT bool_or(active) FROM pg_replication_slots');
SELECT refuses('sub', $$SET ROLE keeper; SELECT ddl_sync.verify('sub', '{orders}')$$, '^(42501|2F003)',
               'and only what it may read, which it learns before any wait for the subscription');
SELECT sub('ALTER SUBSCRIPTION sub OWNER TO postgres');
SELECT refuses('pub', $$SET ROLE clerk; SELECT ddl_sync.verify_begin('{pub}', 'public', 'orders')$$, '^42501',
               'the publisher tells an ordinary role nothing');
SELECT pub('ALTER ROLE clerk REPLICATION');
SELECT refuses('pub', $$SET ROLE clerk; SELECT ddl_sync.verify_begin('{pub}', 'public', 'orders')$$,
               '^42501.*may not read all rows', 'nor a replication role without SELECT');

SELECT pub('DELETE FROM orders WHERE id = 2');
SELECT refuses('sub', $$SELECT ddl_sync.verify('sub', '{orders}')$$, '^55000.*disabled',
               'rows that may be on their way are no difference');

SELECT sub('DROP SUBSCRIPTION sub', 'DROP TABLE orders, tree CASCADE',
           'CREATE TABLE orders (note text, id bigint PRIMARY KEY)', 'CREATE TABLE tree (id int PRIMARY KEY)');
SELECT pub('CREATE PUBLICATION low FOR TABLE orders (id, note) WHERE (id < 10), tree WHERE (id > 5) WITH (publish_via_partition_root)',
           'CREATE PUBLICATION high FOR TABLE orders (id, note) WHERE (id > 4990)');
SELECT subscribe('', 'low, high');
SELECT is(pg_temp.differing(), '{}', 'row filters, column lists and flat copies are kept to');
SELECT is(pg_temp.after('DELETE FROM orders WHERE id = 5000; DELETE FROM tree WHERE id = 6'),
          '{"public.orders 18/17/1","public.tree 5/4/1"}', 'and a difference within them is found');
SELECT pub($$ALTER PUBLICATION low SET (publish = 'insert, update')$$, 'DELETE FROM tree WHERE id = 7');
SELECT is(pg_temp.differing(), '{}', 'extra rows are expected where deletes are not published');
SELECT pub($$ALTER PUBLICATION low SET (publish = 'insert')$$);
SELECT matches(psql('sub', $$SELECT FROM ddl_sync.verify('sub')$$), 'WARNING:  "public.tree" is not verified',
               'a table whose updates are not published is left out, with a warning');

SELECT * FROM finish();
