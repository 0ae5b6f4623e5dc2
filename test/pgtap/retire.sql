-- on_leave, on_drop, and tables that leave and are dropped in one transaction.
SELECT plan(20);

-- The rows of the retired tables whose names begin so, oldest table first.
CREATE FUNCTION pg_temp.retired(name text) RETURNS text[] LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT ARRAY(SELECT val('sub', format('SELECT string_agg(t::text, '' '' ORDER BY t::text) FROM %s t', t))
                 FROM unnest(vals('sub', format($q$SELECT oid::regclass::text AS name FROM pg_class
                                                   WHERE relnamespace::regnamespace::text = 'ddl_sync_retired'
                                                     AND relkind IN ('r', 'p') AND relname ~ '^%s_\d+$' ORDER BY oid$q$,
                                                name))) t);
$$;
CREATE FUNCTION pg_temp.has(name text) RETURNS bool LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT val('sub', format('SELECT to_regclass(%L) IS NOT NULL', name))::bool;
$$;

SELECT pub('CREATE SCHEMA app', 'CREATE SCHEMA attic',
           'CREATE PUBLICATION pub FOR TABLES IN SCHEMA app WITH (ddl, ddl_dependencies)');
SELECT subscribe('ddl');
SELECT pub('CREATE TABLE app.event (id int PRIMARY KEY) PARTITION BY RANGE (id)',
           'CREATE TABLE attic.event_a PARTITION OF app.event FOR VALUES FROM (0) TO (10)',
           'CREATE TABLE attic.event_b PARTITION OF app.event FOR VALUES FROM (10) TO (20)',
           'CREATE TABLE attic.event_c PARTITION OF app.event FOR VALUES FROM (20) TO (30)',
           'INSERT INTO app.event VALUES (1), (11), (21)',
           $$ALTER TABLE app.event DETACH PARTITION attic.event_a; ALTER TABLE attic.event_a RENAME TO doomed;
             DROP TABLE attic.doomed$$);
SELECT ok(NOT pg_temp.has('attic.event_a'), 'a partition that is detached and dropped at once is dropped');
SELECT pub($$BEGIN; ALTER TABLE app.event DETACH PARTITION attic.event_b; SAVEPOINT s; DROP TABLE attic.event_b;
             ROLLBACK TO s; COMMIT$$, 'DROP TABLE attic.event_b');
SELECT ok(pg_temp.has('attic.event_b'), 'one that is dropped in a later transaction is kept');
SELECT sub('DROP TABLE attic.event_b');

SELECT pub('CREATE TABLE app.swap (id int PRIMARY KEY)', 'INSERT INTO app.swap VALUES (1)',
           $$ALTER TABLE app.swap SET SCHEMA attic; CREATE TABLE app.swap (id int PRIMARY KEY, v int);
             INSERT INTO app.swap SELECT id, 2 FROM attic.swap; DROP TABLE attic.swap$$);
SELECT converges('a table swap leaves only the new table');
SELECT is(pg_temp.retired('swap'), '{}', 'and retires nothing');

SELECT sub($$ALTER SUBSCRIPTION sub SET (on_leave = 'retire')$$);
SELECT pub($$CREATE TYPE app.mood AS ENUM ('calm')$$, 'CREATE DOMAIN app.count AS int',
           $$CREATE FUNCTION app.twice(int) RETURNS int IMMUTABLE RETURN 2 * $1$$,
           'CREATE TABLE app.maker (id serial PRIMARY KEY)',
           $$CREATE TABLE app.item (id serial PRIMARY KEY, maker int REFERENCES app.maker, mood app.mood DEFAULT 'calm',
                                    n app.count CHECK (app.twice(n) > 0),
                                    double int GENERATED ALWAYS AS (app.twice(id)) STORED)$$,
           'CREATE INDEX ON app.item (app.twice(maker))',
           'INSERT INTO app.maker DEFAULT VALUES', 'INSERT INTO app.item (maker, n) VALUES (1, 3)',
           'ALTER TABLE app.item SET SCHEMA attic');
SELECT is(pg_temp.retired('item'), '{"(1,1,calm,3,2)"}', 'a table that leaves is retired with its rows');
SELECT pub('ALTER TABLE attic.item DROP maker, DROP mood, DROP n, DROP double', 'DROP FUNCTION app.twice',
           'DROP TYPE app.mood', 'DROP DOMAIN app.count', 'DROP TABLE app.maker', 'ALTER TABLE attic.item SET SCHEMA app');
SELECT converges('it blocks no later statement, and joins again afresh', ignoring => 'ddl_sync_retired');
SELECT pub('ALTER TABLE app.item SET SCHEMA attic');
SELECT is(pg_temp.retired('item'), '{"(1,1,calm,3,2)",(1)}', 'two retired namesakes do not clash');
SELECT matches(val('sub', $$SELECT min(statement) FROM ddl_sync.history WHERE outcome = 'retired' AND statement ~ 'item'$$),
               '^table app.item is now ddl_sync_retired.item_\d+$', 'history says where they went');

SELECT pub('ALTER PUBLICATION pub SET (publish_via_partition_root)');
SELECT is(pg_temp.retired('event_c'), '{}', 'a partition whose rows only change their name has not left');
SELECT pub('ALTER TABLE app.event DETACH PARTITION attic.event_c');
SELECT is(pg_temp.retired('event_c'), '{(21)}', 'one that is detached has');
SELECT pub('CREATE TABLE attic.event_d PARTITION OF app.event FOR VALUES FROM (30) TO (40)',
           'INSERT INTO app.event VALUES (31)', 'ALTER PUBLICATION pub SET (publish_via_partition_root = false)',
           'ALTER TABLE app.event SET SCHEMA attic');
SELECT is(pg_temp.retired('event'), '{(31)}', 'a partitioned table retires with its partitions');

SELECT sub('DROP SUBSCRIPTION sub');
SELECT run(node, 'DROP SCHEMA app, attic CASCADE', 'CREATE ROLE tenant') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('DROP PUBLICATION pub');
SELECT replicate();
SELECT sub($$ALTER SUBSCRIPTION sub SET (on_drop = 'retire')$$);
SELECT pub('CREATE SCHEMA shop', $$CREATE TYPE shop.size AS ENUM ('s')$$,
           'CREATE TABLE shop.stock (id int PRIMARY KEY, sizes shop.size[])',
           'CREATE TABLE sale (stock int REFERENCES shop.stock)', 'CREATE VIEW shown AS TABLE shop.stock',
           'CREATE TABLE plain (id int)', 'CREATE TABLE heir () INHERITS (plain)',
           'CREATE TABLE owned (id int)', 'ALTER TABLE owned OWNER TO tenant',
           $$INSERT INTO shop.stock VALUES (1, '{s}')$$, 'INSERT INTO heir VALUES (2)', 'INSERT INTO owned VALUES (3)',
           'DROP SCHEMA shop CASCADE', 'DROP TABLE plain CASCADE', 'DROP OWNED BY tenant', 'DROP OWNED BY tenant');
SELECT is(pg_temp.retired('(stock|heir|owned)'), '{"(1,{s})",(2),(3)}',
          'dropped tables are retired, also those of a cascade and of DROP OWNED');
SELECT converges('all else goes as on the publisher', ignoring => 'ddl_sync_retired');

SELECT pub($$CREATE TYPE colour AS ENUM ('red')$$, 'CREATE TABLE paint (id int PRIMARY KEY, colour colour)',
           $$INSERT INTO paint VALUES (1, 'red')$$);
SELECT catch_up();
SELECT sub('CREATE VIEW palette AS TABLE paint');
SELECT pub('DROP TABLE paint', 'DROP TYPE colour CASCADE');
SELECT stalls('would drop column colour of table ddl_sync_retired.paint',
              'a cascade does not take a column from a retired table, whose type a view has kept');
SELECT sub('DROP VIEW palette');
SELECT sub(val('sub', $$SELECT format('ALTER TABLE ddl_sync_retired.%I ALTER colour TYPE text', tablename)
                        FROM pg_tables WHERE tablename ~ '^paint'$$));
SELECT is(pg_temp.retired('paint'), '{"(1,red)"}', 'it goes on once the column is retyped');

SELECT sub($$ALTER SUBSCRIPTION sub SET (on_drop = 'stop')$$);
SELECT pub('CREATE DOMAIN amount AS int', 'CREATE TABLE bill (id int PRIMARY KEY, total amount)',
           'DROP DOMAIN amount CASCADE');
SELECT stalls('would drop column total of table bill', 'stop covers a column that a cascade takes');
SELECT sub($$SELECT ddl_sync.replace('sub', 'DROP DOMAIN amount CASCADE')$$);
SELECT converges('replace() lets it through', ignoring => 'ddl_sync_retired');
SELECT pub('DROP TABLE bill');
SELECT stalls('would drop table bill', 'a dropped table stops the subscription');
SELECT sub($$SELECT ddl_sync.skip('sub')$$);
SELECT ok(pg_temp.has('bill'), 'skip() keeps it');
SELECT is(val('sub', $$SELECT count(*) FROM pg_subscription_rel r JOIN pg_class c ON c.oid = r.srrelid
                       WHERE relname = 'bill' OR relnamespace = 'ddl_sync_retired'::regnamespace$$), '0',
          'none of these tables is subscribed any more');

SELECT * FROM finish();
