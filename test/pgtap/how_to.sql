-- The SQL blocks of the guide's how-tos, run as they stand.  test_guide.py runs the upgrade.
SELECT plan(12);

\set guide `cat :'top'/docs/guide.md`
-- A block of any other section gets a null how_to, is never run, and so fails the last test.
CREATE TEMP TABLE blocks AS
    SELECT substring(lower(split_part(section, E'\n', 1)) FROM 'reporting|stopped') AS how_to,
           number, block[1] AS sql
    FROM string_to_table(:'guide', E'\n## ') section,
         regexp_matches(section, '```sql\n([^`]*)```', 'g') WITH ORDINALITY found (block, number)
    WHERE section !~ '^Upgrade';

-- Runs a how-to's next block on the node that its first line names, and returns its rows.
CREATE FUNCTION pg_temp.next_block(wanted text, db text) RETURNS text LANGUAGE sql AS $$
    WITH taken AS (DELETE FROM blocks WHERE how_to = wanted AND number = (SELECT min(number) FROM blocks WHERE how_to = wanted)
                   RETURNING sql)
    SELECT psql(substring(sql FROM '^-- on the (pub|sub)') || '/' || db,
                E'\\set ON_ERROR_STOP on\nSET client_min_messages = error;\n' ||
                replace(sql, 'host=primary dbname=shop', conninfo('pub/' || db)))
    FROM taken;
$$;

SELECT run(node, 'CREATE DATABASE shop') FROM unnest('{pub,sub}'::text[]) node;
SELECT run('pub/shop', 'CREATE TABLE customers (id serial PRIMARY KEY, name text, card text)',
           'CREATE TABLE audit_log (entry text)',
           'CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers)',
           'CREATE TABLE products (id int PRIMARY KEY)',
           $$INSERT INTO customers (name, card) VALUES ('a', '1')$$,
           'INSERT INTO orders (customer) VALUES (1)', 'INSERT INTO products VALUES (1)');

SELECT pg_temp.next_block('reporting', 'shop') FROM generate_series(1, 4);
SELECT converges('the replica has the published tables and follows a migration', 'pub/shop',
                 'sub/shop', 'audit_log|card|rows public.customers|^table customers |orders_per_customer');
SELECT is(val('sub/shop', 'SELECT customers::text FROM customers'), '(1,a)',
          'without the column that is left out');
SELECT wait_for('sub/shop', $$SELECT state <> 'starting' FROM ddl_sync.status$$);
SELECT matches(pg_temp.next_block('reporting', 'shop'), '^streaming\|[^\n]*$',
               'it is streaming, with no difference');
SELECT is(pg_temp.next_block('reporting', 'shop'), 'rebuilt|view public.orders_per_customer',
          'history lists what the replica did by itself');
SELECT matches(pg_temp.next_block('reporting', 'shop'), '^\d+$', 'the queue is pruned');
SELECT run('sub/shop', $$ALTER SUBSCRIPTION reporting SET (missing_roles = 'stop')$$,
           'DROP VIEW orders_per_customer');

SELECT run('pub/shop', 'CREATE ROLE migrator', 'GRANT SELECT ON orders TO migrator');
SELECT wait_for('sub/shop', $$SELECT state = 'failed' FROM ddl_sync.status$$);
SELECT matches(pg_temp.next_block('stopped', 'shop'),
               '^failed\|GRANT.*role "migrator" does not exist', 'the cause of a stop is shown');
SELECT pg_temp.next_block('stopped', 'shop'), catch_up('pub/shop', 'sub/shop');
SELECT run(target,
           'ALTER TABLE orders ADD note text') FROM unnest('{sub/shop,pub/shop}'::text[]) target;
SELECT wait_for('sub/shop', $$SELECT failed_statement ~ 'note' FROM ddl_sync.status$$);
SELECT is(pg_temp.next_block('stopped', 'shop'), 'ALTER TABLE orders ADD note text',
          'a statement is skipped');
SELECT catch_up('pub/shop', 'sub/shop'), run('sub/shop', 'DELETE FROM orders');
SELECT is(pg_temp.next_block('stopped', 'shop'), '', 'no difference is left');
SELECT pg_temp.next_block('stopped', 'shop');
SELECT converges('a table is copied again', 'pub/shop', 'sub/shop',
                 'audit_log|card|rows public.customers|^table customers ');
SELECT run('sub/shop', 'DELETE FROM products');
SELECT pg_temp.next_block('stopped', 'shop');
SELECT is(val('sub/shop', 'SELECT count(*) FROM products'), '1', 'a repair brings back a row');

SELECT run('sub/shop', 'ALTER TABLE products ADD price int');
SELECT run('pub/shop', $$ALTER TABLE products ADD price int, ADD unit text;
                         INSERT INTO products VALUES (2, 5, 'kg')$$);
SELECT wait_for('sub/shop', $$SELECT failed_statement ~ 'price' FROM ddl_sync.status$$);
SELECT pg_temp.next_block('stopped', 'shop');
SELECT eventually('sub/shop', $$SELECT products::text = '(2,5,kg)' FROM products WHERE id = 2$$,
                  'a statement is replaced');

SELECT is_empty('TABLE blocks', 'every block has been run');

SELECT * FROM finish();
