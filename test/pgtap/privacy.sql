-- A FOR TABLE publication sends no text about other objects.  Everything private has "secret" in its name.
SELECT plan(15);

CREATE FUNCTION pg_temp.on_the_wire(word text,
                                    publication text DEFAULT 'pub') RETURNS bool LANGUAGE sql
    RETURN val('pub',
               format($$SELECT bool_or(position(%L IN data) > 0) FROM pg_logical_slot_peek_binary_changes(
                                   'wire', NULL, NULL, 'proto_version', '1', 'publication_names', %L)$$,
                      word, publication))::bool;

SELECT run(node, 'CREATE ROLE analyst', 'CREATE TABLE staff (id int PRIMARY KEY, name text)',
           'CREATE TABLE region (id int PRIMARY KEY)',
           'CREATE TABLE shop (id int PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('CREATE TABLE secret_a (id int PRIMARY KEY)',
           'CREATE TABLE secret_b (id int PRIMARY KEY)', 'INSERT INTO secret_a VALUES (1)',
           $$CREATE PUBLICATION inner_circle FOR TABLE secret_a, shop WITH (ddl = 'table, index')$$);
SELECT replicate('table, index', 'FOR TABLE staff (id, name), region WHERE (id < 10), shop');
SELECT pub($$SELECT slot_name FROM pg_create_logical_replication_slot('wire', 'pgoutput')$$,
           $$INSERT INTO staff VALUES (1, 'a')$$, 'INSERT INTO region VALUES (1), (11)',
           'INSERT INTO shop VALUES (1)');

SELECT pub('ALTER TABLE secret_a ADD v int', 'CREATE INDEX ON secret_a (v)',
           'CREATE VIEW secret_view AS SELECT * FROM shop', 'CREATE SEQUENCE secret_counter',
           'ALTER TABLE shop ADD visible int');
SELECT ok(pg_temp.on_the_wire('visible'), 'DDL on a published table is sent');
SELECT ok(NOT pg_temp.on_the_wire('secret'),
          'DDL on others is not, even if another publication has them');

SELECT matches(psql('pub',
                    'ALTER TABLE staff ADD secret_pay int DEFAULT 1, ALTER name SET NOT NULL'),
               'NOTICE', 'the author is told when a statement is cut');
SELECT pub('CREATE INDEX by_pay ON staff (secret_pay)',
           'CREATE INDEX by_name ON staff (name) WHERE secret_pay > 0',
           'ALTER TABLE staff ADD CHECK (secret_pay > 0), ADD UNIQUE (name, secret_pay)',
           $$COMMENT ON COLUMN staff.secret_pay IS 'x'$$,
           'GRANT SELECT (name, secret_pay) ON staff TO analyst',
           'ALTER TABLE staff RENAME secret_pay TO secret_wage',
           'ALTER TABLE staff ALTER secret_wage TYPE bigint',
           'CREATE POLICY rich ON staff USING (secret_wage > 9)',
           'ALTER TABLE staff ADD secret_serial serial',
           'ALTER SEQUENCE staff_secret_serial_seq INCREMENT 2',
           'ALTER INDEX by_pay RENAME TO secret_index', 'DROP INDEX by_name',
           'ALTER TABLE staff DROP secret_serial');
SELECT ok(NOT pg_temp.on_the_wire('secret'), 'nothing is sent of columns outside a column list');
SELECT catch_up();
SELECT is(val('sub', 'SELECT staff::text FROM staff'), '(1,a)',
          'and the subscriber has none of them');

SELECT pub('ALTER TABLE shop ADD owner int REFERENCES secret_a, ADD region int REFERENCES region',
           'ALTER TABLE shop ADD FOREIGN KEY (visible) REFERENCES secret_b NOT VALID',
           'ALTER TABLE shop VALIDATE CONSTRAINT shop_visible_fkey',
           'ALTER TABLE shop RENAME CONSTRAINT shop_owner_fkey TO secret_key',
           'ALTER TABLE shop DROP CONSTRAINT shop_visible_fkey',
           'UPDATE shop SET owner = 1, region = 11',
           'ALTER TABLE region ADD token uuid DEFAULT gen_random_uuid()');
SELECT catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM pg_constraint WHERE contype = 'f'$$), '0',
          'keys to private and filtered tables are cut');
SELECT is(val('sub', 'SELECT owner + region FROM shop'), '12', 'and their columns stay');
SELECT is(vals('sub', 'SELECT region::text FROM region'),
          vals('pub', 'SELECT region::text FROM region WHERE id < 10'),
          'the publisher''s values keep within the row filter');

SELECT pub('GRANT SELECT ON secret_a, shop TO analyst',
           'GRANT INSERT ON ALL TABLES IN SCHEMA public TO analyst',
           'CREATE INDEX shop_owner ON shop (owner)', 'DROP INDEX secret_a_v_idx, shop_owner',
           'CREATE TABLE joined (id int PRIMARY KEY, secret_column int, FOREIGN KEY (id) REFERENCES secret_a)',
           'CREATE INDEX ON joined (secret_column)', 'ALTER PUBLICATION pub ADD TABLE joined (id)',
           'ALTER TABLE joined INHERIT secret_b', 'ALTER TABLE secret_b ALTER id SET DEFAULT 7',
           '/* secret remark */ DROP TABLE secret_b, joined');
SELECT catch_up();
SELECT is(val('sub', $$SELECT has_table_privilege('analyst', 'shop', 'SELECT') AND has_table_privilege('analyst', 'region', 'INSERT')
                          AND coalesce(to_regclass('shop_owner'), to_regclass('joined')) IS NULL$$),
          't', 'the published part of a mixed statement arrives');
SELECT ok(NOT pg_temp.on_the_wire('secret'), 'and the rest does not');

SELECT pub($$CREATE TYPE secret_type AS ENUM ('a')$$);
SELECT sub($$CREATE DOMAIN grade AS int$$);
SELECT pub('CREATE DOMAIN grade AS int', 'ALTER TABLE shop ADD grade grade',
           'DROP DOMAIN grade CASCADE');
SELECT catch_up();
SELECT is(val('sub', $$SELECT to_jsonb(shop) ? 'grade' FROM shop$$), 'f',
          'a cascade from a private object reaches a published column');
SELECT is(vals('sub', $$SELECT d::text FROM ddl_sync.diff('sub') d$$), '{}',
          'diff sees no difference in what is hidden');
SELECT is(vals('pub',
               $$SELECT d::text FROM ddl_sync.describe('{pub}') d WHERE d::text ~ 'secret'$$), '{}',
          'nor does it fetch it');

SELECT pub('ALTER PUBLICATION pub SET TABLE staff (id, name, secret_wage), region WHERE (id < 10), shop',
           'INSERT INTO staff VALUES (2, $$b$$, 2)');
SELECT catch_up();
SELECT is(vals('sub', 'SELECT staff::text FROM staff ORDER BY id'),
          vals('pub', 'SELECT staff::text FROM staff ORDER BY id'),
          'a column that joins the list is created and filled');

SELECT sub('DROP SUBSCRIPTION sub');
SELECT pub('ALTER PUBLICATION pub SET TABLE shop', 'ALTER PUBLICATION pub RENAME TO renamed',
           $$SELECT pg_drop_replication_slot('wire')$$,
           $$SELECT slot_name FROM pg_create_logical_replication_slot('wire', 'pgoutput')$$,
           'ALTER TABLE secret_a ADD w int', 'ALTER TABLE shop ADD afterwards int');
SELECT ok(pg_temp.on_the_wire('afterwards', 'renamed') AND NOT pg_temp.on_the_wire('secret',
          'renamed'), 'the filter holds through SET TABLE and a rename');

SELECT * FROM finish();
