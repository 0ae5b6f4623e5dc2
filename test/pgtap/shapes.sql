-- No row goes into a table that would change it, or show it to others.
SELECT plan(39);

CREATE FUNCTION pg_temp.stops(object text, description text) RETURNS text LANGUAGE sql
    RETURN eventually('sub', format($$SELECT state = 'failed' AND error ~ %L AND hint ~ 'accept_drift' FROM ddl_sync.status$$, object),
                      description);
CREATE FUNCTION pg_temp.mend() RETURNS void LANGUAGE sql AS $$
    SELECT sub(fix) FROM unnest(vals('sub', $q$SELECT fix FROM ddl_sync.diff('sub') WHERE publisher IS NOT NULL$q$)) fix WHERE fix IS NOT NULL;
    SELECT catch_up();
$$;

SELECT run(node, 'CREATE DOMAIN amount AS numeric(10, 4)', $$CREATE FUNCTION gross(numeric) RETURNS numeric IMMUTABLE RETURN $1 * 2$$)
FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, price numeric(10, 4), wide int)', 'INSERT INTO t VALUES (1, 1.2345)',
           $$CREATE PUBLICATION pub FOR TABLE t WITH (ddl = 'table')$$);
SELECT sub('CREATE TABLE t (id int PRIMARY KEY, price numeric(10, 2), wide bigint)');
SELECT subscribe($$ddl = 'table', on_drift = 'report'$$);
SELECT pg_temp.stops('public.t.price differs', 'a narrower column stops the first copy');
SELECT is(val('sub', 'SELECT drift FROM ddl_sync.status'), '{"table column public.t.price"}', 'a wider one is no cause');
SELECT pg_temp.mend();
SELECT is(val('sub', 'SELECT price FROM t'), '1.2345', 'once it is mended, the rows come');

SELECT sub('CREATE TABLE u (id int PRIMARY KEY, at date)');
SELECT pub('CREATE TABLE u (id int PRIMARY KEY, at timestamp)', $$INSERT INTO u VALUES (1, '2020-01-01 12:30')$$,
           'ALTER PUBLICATION pub ADD TABLE u');
SELECT pg_temp.stops('public.u.at differs', 'so does one of a table that joins');
SELECT sub($$SELECT ddl_sync.accept_drift('sub', 'table column public.u.at')$$), catch_up();
SELECT is(val('sub', 'SELECT at FROM u'), '2020-01-01', 'unless it is accepted');

SELECT sub('ALTER TABLE t ADD own numeric GENERATED ALWAYS AS (price) STORED');
SELECT pub('ALTER TABLE t ALTER price TYPE numeric(12, 6)', 'INSERT INTO t VALUES (2, 1.234567)');
SELECT wait_for('sub', $$SELECT failed_statement ~ '^ALTER' FROM ddl_sync.status$$), sub($$SELECT ddl_sync.skip('sub')$$);
SELECT pg_temp.stops('public.t.price differs.*takes no rows', 'a skip does not turn a stop into rounding');
SELECT sub('ALTER TABLE t DROP own'), pg_temp.mend();
SELECT is(val('sub', 'SELECT price FROM t WHERE id = 2'), '1.234567', 'and the row waits for the fix');

SELECT pub('CREATE SCHEMA shop', 'ALTER PUBLICATION pub ADD TABLES IN SCHEMA shop'), catch_up();
SELECT sub('CREATE SCHEMA IF NOT EXISTS shop', 'CREATE TABLE shop.fees (id int PRIMARY KEY, fee numeric(9, 1))');
SELECT pub('CREATE TABLE shop.fees (id int PRIMARY KEY, fee numeric(9, 3))', 'INSERT INTO shop.fees VALUES (1, 1.234)');
SELECT wait_for('sub', $$SELECT failed_statement ~ '^CREATE' FROM ddl_sync.status$$), sub($$SELECT ddl_sync.skip('sub')$$);
SELECT pg_temp.stops('shop.fees.fee differs.*takes no rows', 'nor does the skip of a CREATE TABLE whose namesake is narrower');
SELECT pg_temp.mend();
SELECT is(val('sub', 'SELECT fee FROM shop.fees'), '1.234', 'whose rows wait for the fix too');
SELECT sub('CREATE TABLE shop.base (fee numeric(9, 1))', 'CREATE TABLE shop.root (fee numeric(9, 1), day int) PARTITION BY LIST (day)');
SELECT pub('CREATE TABLE shop.base (fee numeric(9, 3))', 'CREATE TABLE shop.root (fee numeric(9, 3), day int) PARTITION BY LIST (day)',
           'CREATE TABLE shop.heir () INHERITS (shop.base)', 'CREATE TABLE shop.leaf PARTITION OF shop.root DEFAULT',
           'INSERT INTO shop.heir VALUES (1.234)', 'INSERT INTO shop.root VALUES (2.345)');
SELECT wait_for('sub', format('SELECT failed_statement ~ %L FROM ddl_sync.status', name)), sub($$SELECT ddl_sync.skip('sub')$$)
FROM unnest('{base,root}'::text[]) name;
SELECT pg_temp.stops('shop.base.fee differs.*shop.heir', 'a new child takes no rows by a column that it has from such a table');
SELECT sub('ALTER TABLE shop.base ALTER fee TYPE numeric(9, 3)');
SELECT pg_temp.stops('shop.root.fee differs.*shop.leaf', 'nor does a new partition');
SELECT pg_temp.mend();
SELECT is(vals('sub', 'SELECT fee FROM shop.base UNION ALL SELECT fee FROM shop.root'), '{1.234,2.345}', 'until that is mended');
SELECT pub('DROP TABLE shop.fees, shop.base, shop.root CASCADE', 'ALTER PUBLICATION pub DROP TABLES IN SCHEMA shop');

-- What a column rests on

SELECT pub('DROP DOMAIN amount', 'CREATE DOMAIN amount AS numeric(12, 6)', 'ALTER TABLE t ADD total amount');
SELECT pg_temp.stops('type public.amount differs', 'a domain that was not sent is compared');
SELECT sub('DROP DOMAIN amount', 'CREATE DOMAIN amount AS numeric(12, 6)'), catch_up();
SELECT pub('ALTER TABLE t ADD twice numeric GENERATED ALWAYS AS (gross(price)) STORED'), catch_up();
SELECT pub($$CREATE OR REPLACE FUNCTION gross(numeric) RETURNS numeric IMMUTABLE RETURN $1 * 3$$, 'INSERT INTO t VALUES (3, 1)');
SELECT pg_temp.stops('function public.gross', 'so is a function behind a generated column, when it changes');
SELECT pg_temp.mend();
SELECT is(val('sub', 'SELECT twice::int FROM t WHERE id = 3'), '3', 'and no row gets the old one''s value');
SELECT pub('CREATE FUNCTION rate(int) RETURNS int IMMUTABLE RETURN 7'), sub('CREATE FUNCTION rate(int) RETURNS int IMMUTABLE RETURN 8');
SELECT pub('ALTER TABLE t ALTER wide TYPE bigint USING rate(id)'), catch_up();
SELECT is(vals('sub', 'SELECT DISTINCT wide FROM t'), '{7}', 'the values of a USING that calls a user''s function are the publisher''s');

-- A statement on the subscriber

SELECT pub('ALTER TABLE t ENABLE ROW LEVEL SECURITY', 'CREATE POLICY few ON t USING (id < 2)', 'ALTER TABLE t ADD a text, ADD b date');
SELECT catch_up();
SELECT refuses('sub', statement, '(?s)^55000.*would differ.*capture = off', statement || ' is refused')
FROM unnest(ARRAY['ALTER TABLE t ALTER total TYPE numeric(10, 2)', 'ALTER TABLE t ALTER twice DROP EXPRESSION',
                  'ALTER TABLE t DISABLE ROW LEVEL SECURITY', 'ALTER POLICY few ON t USING (true)', 'DROP POLICY few ON t',
                  'ALTER TABLE t DROP a, ADD a varchar(2)', 'ALTER TABLE t DROP b; ALTER TABLE t RENAME wide TO b',
                  'ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (price)',
                  'CREATE OR REPLACE FUNCTION gross(numeric) RETURNS numeric IMMUTABLE RETURN 0']) statement;
SELECT is(error_of('sub', 'BEGIN; ' || statement || '; ROLLBACK'), NULL, statement || ' is not')
FROM unnest(ARRAY['ALTER TABLE t ALTER total TYPE numeric', 'ALTER TABLE t ADD own int', 'ALTER TABLE t ALTER a SET DEFAULT 1',
                  'SET LOCAL ddl_sync.capture = off; ALTER TABLE t DISABLE ROW LEVEL SECURITY']) statement;
SELECT pub('CREATE TABLE log (v int)', 'ALTER PUBLICATION pub ADD TABLE log'), catch_up();
SELECT is(substring(error_of('sub', 'CREATE INDEX CONCURRENTLY ON log (v)') FROM '^0A000.*has no key') IS NOT NULL, major('sub') >= 16,
          'from 16 on, a table with no key gets no index concurrently');
SELECT sub('DROP SUBSCRIPTION sub', 'CREATE DATABASE whole'), pub('CREATE DATABASE whole');

-- Triggers and row types

SELECT run(node, 'CREATE EXTENSION ddl_sync') FROM unnest('{pub/whole,sub/whole}'::text[]) node;
SELECT run('pub/whole', 'CREATE TABLE party (id int PRIMARY KEY)', 'CREATE TABLE person (nick text) INHERITS (party)',
           'ALTER TABLE party ADD mail text', 'CREATE TABLE change (id int PRIMARY KEY, was person, cents int)',
           $$INSERT INTO change VALUES (1, (1, 'nick', 'mail'))$$, $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all', copy_schema = true, on_drift = 'report'$$, 'pub', 'sub', 'pub/whole', 'sub/whole');
SELECT converges('copy_schema keeps the order of a child''s columns', 'pub/whole', 'sub/whole');
SELECT is(val('sub/whole', 'SELECT (was).mail FROM change'), 'mail', 'and so the fields of its row type');
SELECT run('pub/whole', $$CREATE FUNCTION to_cents() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.cents = NEW.cents * 100; RETURN NEW; END'$$,
           'CREATE TRIGGER cents BEFORE INSERT ON change FOR EACH ROW EXECUTE FUNCTION to_cents()',
           'ALTER TABLE change ENABLE ALWAYS TRIGGER cents', 'INSERT INTO change VALUES (2, NULL, 5)');
SELECT stalls('trigger cents on public.change fires for replicated rows', 'a replicated ENABLE ALWAYS trigger does not fire twice');
SELECT run('sub/whole', 'ALTER TABLE change DISABLE TRIGGER cents'), catch_up('pub/whole', 'sub/whole');
SELECT is(val('sub/whole', 'SELECT cents FROM change WHERE id = 2'), '500', 'and the row comes once it is disabled');
SELECT run('sub/whole', 'ALTER TABLE person ADD surname text');
SELECT run('pub/whole', 'ALTER TABLE person ADD forename text', 'ALTER TABLE person ADD IF NOT EXISTS surname text');
SELECT stalls('row type of table public.person differs', 'a row type whose columns are in another order stops it');
SELECT run('sub/whole', 'DROP SUBSCRIPTION sub');

-- Locales

SELECT pub($$CREATE DATABASE shop TEMPLATE template0 LOCALE 'C.utf8' ENCODING 'UTF8'$$);
SELECT sub($$CREATE DATABASE shop TEMPLATE template0 LOCALE 'C' ENCODING 'UTF8'$$);
SELECT run(node, 'CREATE EXTENSION ddl_sync') FROM unnest('{pub/shop,sub/shop}'::text[]) node;
SELECT run('pub/shop', $$CREATE TABLE town (name text PRIMARY KEY, slug text GENERATED ALWAYS AS (lower(name)) STORED,
                                           label text GENERATED ALWAYS AS (name || '!') STORED)$$,
           $$INSERT INTO town VALUES ('Rome')$$, $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT throws_matching($$SELECT subscribe('ddl = ''all'', copy_schema = true', 'pub', 'sub', 'pub/shop', 'sub/shop')$$,
                       '^locale of table column public.town.slug differs', 'copy_schema refuses a value that rests on another locale');
SELECT subscribe($$ddl = 'all', copy_schema = true, enabled = false$$, 'pub', 'sub', 'pub/shop', 'sub/shop');
SELECT is(val('sub/shop', 'SELECT drift FROM ddl_sync.status'), '{"locale of table column public.town.slug"}', 'but not one that does not');
SELECT run('sub/shop', $$SELECT ddl_sync.accept_drift('sub', 'locale of table column public.town.slug')$$, 'ALTER SUBSCRIPTION sub ENABLE');
SELECT converges('and the hint''s way works', 'pub/shop', 'sub/shop');
SELECT is(val('sub/shop', $$SELECT count(*) FROM pg_trigger WHERE tgname ~ 'ddl_sync'$$), '0', 'which leaves no hidden trigger');

SELECT * FROM finish();
