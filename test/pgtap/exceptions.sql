-- FOR ALL TABLES EXCEPT hides its tables and all that rests on them.  All of that is named "secret".
-- nodes: pub sub sub2
SELECT least(major('pub'), major('sub')) < 19 AS too_old \gset
\if :too_old
\echo '1..0 # SKIP EXCEPT needs PostgreSQL 19'
\quit
\endif
SELECT plan(41);

CREATE FUNCTION pg_temp.secrets(node text) RETURNS text[] LANGUAGE sql
    RETURN ARRAY(SELECT line FROM unnest(dump(node)) line WHERE line ~ 'secret');
CREATE FUNCTION pg_temp.drift(node text DEFAULT 'sub') RETURNS text[] LANGUAGE sql
    RETURN vals(node, $$SELECT object FROM ddl_sync.subscriptions, ddl_sync.diff(subscription)$$);
CREATE FUNCTION pg_temp.hides(description text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT converges(description, ignoring => 'secret|CREATE TABLE public.orders')
    UNION ALL SELECT is(pg_temp.secrets('sub') || pg_temp.drift() ||
                        vals('pub', $q$SELECT q::text FROM ddl_sync.pg_publication_sync q WHERE q::text ~ 'secret'$q$),
                        '{}', 'with no trace of what is hidden, and no drift');
$$;

SELECT pub('CREATE TABLE secret (id serial PRIMARY KEY, salary int, remark text)', 'INSERT INTO secret VALUES (1, 10), (2, 20)',
           'CREATE TABLE secret_log (day int PRIMARY KEY) PARTITION BY LIST (day)');
SELECT replicate('all', 'FOR ALL TABLES EXCEPT (TABLE secret, secret_log)');
SELECT pub('CREATE TABLE orders (id int PRIMARY KEY, seller int CONSTRAINT secret_key REFERENCES secret)', 'INSERT INTO orders VALUES (1, 1)',
           'CREATE VIEW shown AS SELECT id FROM orders',
           'CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN NEW; END$$',
           'CREATE TRIGGER pass BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION pass()',
           'ALTER TABLE secret ADD bonus int CHECK (bonus < 99)', 'CREATE INDEX ON secret (salary)', $$COMMENT ON TABLE secret IS 'pay'$$,
           'CREATE TRIGGER pass BEFORE INSERT ON secret FOR EACH ROW EXECUTE FUNCTION pass()',
           'CREATE STATISTICS secret_stats ON salary, bonus FROM secret', 'ALTER SEQUENCE secret_id_seq CACHE 5',
           'CREATE TABLE secret_day PARTITION OF secret_log FOR VALUES IN (1)', 'INSERT INTO secret_log VALUES (1)');
SELECT pg_temp.hides('an excepted table and its parts stay on the publisher');

SELECT pub('CREATE VIEW secret_view AS SELECT salary FROM secret JOIN orders ON seller = secret.id',
           'CREATE MATERIALIZED VIEW secret_sums AS SELECT sum(salary) FROM secret_view', 'CREATE UNIQUE INDEX ON secret_sums (sum)',
           'REFRESH MATERIALIZED VIEW CONCURRENTLY secret_sums',
           'CREATE FUNCTION secret_pay(int) RETURNS int RETURN (SELECT salary FROM secret WHERE id = $1)',
           'CREATE TYPE secret_pair AS (a secret, b int)', 'CREATE DOMAIN secret_amount int CHECK (VALUE < secret_pay(1))',
           'CREATE OPERATOR ### (FUNCTION = secret_pay, RIGHTARG = int)',
           'CREATE PROPERTY GRAPH secret_graph VERTEX TABLES (secret, orders)',
           'CREATE POLICY secret_policy ON orders USING (secret_pay(seller) > 0)',
           'CREATE TRIGGER secret_trigger BEFORE UPDATE ON orders FOR EACH ROW WHEN (secret_pay(NEW.seller) > 0) EXECUTE FUNCTION pass()',
           'CREATE RULE secret_rule AS ON DELETE TO orders DO ALSO DELETE FROM secret WHERE false');
SELECT pg_temp.hides('so does all that rests on it');

SELECT run(node, 'CREATE ROLE clerk', 'CREATE ROLE chief') FROM unnest('{pub,sub,sub2}'::text[]) node;
SELECT pub('GRANT SELECT ON ALL TABLES IN SCHEMA public TO clerk', 'GRANT SELECT ON PROPERTY GRAPH secret_graph TO clerk',
           'REVOKE EXECUTE ON FUNCTION secret_pay FROM PUBLIC', 'GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO clerk',
           'ALTER FUNCTION secret_pay OWNER TO chief', 'ALTER VIEW shown OWNER TO chief', 'REASSIGN OWNED BY chief TO postgres',
           'ALTER TYPE secret_pair RENAME TO secret_couple', $$COMMENT ON VIEW secret_view IS 'pay'$$,
           'ALTER TABLE orders DISABLE TRIGGER secret_trigger', 'ALTER TABLE orders DISABLE TRIGGER pass, ADD note text',
           'ALTER TABLE orders ADD buyer int, ADD CONSTRAINT secret_buyer FOREIGN KEY (buyer) REFERENCES secret',
           'CREATE VIEW secret_gone AS TABLE secret_view', 'CREATE VIEW gone AS TABLE shown', 'DROP VIEW secret_gone, gone');
SELECT pg_temp.hides('statements about hidden and shown objects are cut');

SELECT pub('CREATE FUNCTION twice(secret.salary%TYPE) RETURNS int IMMUTABLE RETURN $1 * 2',
           'CREATE TABLE sums (id int PRIMARY KEY, n int, doubled int GENERATED ALWAYS AS (twice(id)) STORED)', 'INSERT INTO sums VALUES (1, 2)',
           'ALTER TABLE sums ALTER n TYPE bigint USING secret_pay(n)', 'CREATE EXTENSION dblink',
           $$ALTER TABLE sums ALTER n TYPE text USING length('secret'::regclass::text)$$, 'ALTER TABLE sums ALTER n TYPE int USING (NULL::secret).id');
SELECT pg_temp.hides('%TYPE and USING leave no dependency, and name nothing hidden either');
SELECT refuses('pub', 'CREATE OR REPLACE FUNCTION twice(int) RETURNS int IMMUTABLE RETURN secret_pay($1)', 'cannot send table "public.sums"',
               'a generated column cannot come to rest on what is hidden');
SELECT refuses('pub', 'ALTER VIEW shown ALTER id SET DEFAULT secret_pay(1)', 'cannot cut', 'nor can a view''s default');
SELECT refuses('pub', 'ALTER EXTENSION dblink ADD TABLE secret', 'cannot cut', 'nor an extension');
SELECT refuses('pub', 'ALTER TABLE orders ADD pay secret_amount', 'cannot send table "public.orders"', 'a column of a hidden type is refused');
SELECT refuses('pub', 'GRANT EXECUTE ON FUNCTION pass, secret_pay TO chief', 'cannot cut', 'so is a grant that cannot be cut');
SELECT refuses('pub', 'CREATE SCHEMA s CREATE VIEW v AS TABLE public.secret', 'cannot cut', 'and a schema with a hidden element');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, 'does not bring the whole database', 'a cutover would leave the table behind');
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.verify('sub')$$), '0', 'verify passes over what is hidden');

SELECT pub('CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, b int)', 'CREATE TABLE b (id serial PRIMARY KEY, a int REFERENCES a)',
           'ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b', 'CREATE SCHEMA app', $$CREATE TYPE app.mood AS ENUM ('fine')$$,
           'CREATE TABLE app.parts (m app.mood, n int) PARTITION BY LIST (m)',
           'CREATE TABLE app.part PARTITION OF app.parts DEFAULT', 'CREATE INDEX ON app.parts (n)', 'ALTER TABLE app.parts OWNER TO chief',
           'CREATE MATERIALIZED VIEW app.dice AS SELECT random() FROM shown', 'CREATE PROPERTY GRAPH app.links VERTEX TABLES (a, b)');
SELECT subscribe($$ddl = 'all', copy_schema = true$$, name => 'copied', subscriber => 'sub2'), catch_up('pub', 'sub2'), catch_up();
SELECT is(differences('sub', 'sub2'), NULL, 'copy_schema gives what the stream has');
SELECT is(pg_temp.drift('sub2'), '{}', 'with no drift');

SELECT pub('CREATE OR REPLACE VIEW gone AS SELECT 1 AS id', 'CREATE VIEW above AS TABLE gone', 'CREATE OR REPLACE VIEW gone AS SELECT id FROM secret');
SELECT catch_up();
SELECT is(val('sub', $$SELECT concat(to_regclass('gone'), to_regclass('above'))$$), '', 'a view that comes to rest on the table is dropped, with those on it');
SELECT pub('CREATE OR REPLACE VIEW gone AS SELECT 2 AS id'), catch_up();
SELECT is(val('sub', 'TABLE above'), '2', 'and they come back when it ceases to');

SELECT pub('CREATE FUNCTION usual() RETURNS int RETURN 1', 'ALTER TABLE sums ALTER n SET DEFAULT usual()',
           'CREATE OR REPLACE FUNCTION usual() RETURNS int RETURN secret_pay(1)'), catch_up();
SELECT is(pg_temp.drift(), '{}', 'diff does not ask for the function of a default that has become hidden');

SELECT pub($$SELECT ddl_sync.pg_publication_sync_prune()$$);
SELECT pub('ALTER TABLE secret_log DETACH PARTITION secret_day CONCURRENTLY');
SELECT eventually('sub', $$SELECT to_regclass('secret_day_pkey') IS NOT NULL$$, 'a partition that is detached joins, with its key');
SELECT sub($$ALTER SUBSCRIPTION sub SET (on_leave = 'retire')$$), run('sub2', $$ALTER SUBSCRIPTION copied SET (on_leave = 'retire')$$);
SELECT pub('CREATE TABLE passing (day int PRIMARY KEY)', 'ALTER TABLE secret_log ATTACH PARTITION passing FOR VALUES IN (2)');
SELECT catch_up(), catch_up('pub', 'sub2');
SELECT is(val('sub', $$SELECT to_regclass('passing')$$), NULL, 'one that is attached leaves, and hears nothing more');
SELECT run(node, 'DROP SCHEMA ddl_sync_retired CASCADE') FROM unnest('{sub,sub2}'::text[]) node;
SELECT run('sub2', $$ALTER SUBSCRIPTION copied SET (on_leave = 'keep')$$);
SELECT pub('ALTER PUBLICATION pub SET ALL TABLES');
SELECT converges('with no exception left, everything arrives');
SELECT is(pg_temp.drift(), '{}', 'with no drift');
SELECT converges('also where the schema was copied', 'pub', 'sub2');
SELECT pub('INSERT INTO secret VALUES (3, 30)', 'REFRESH MATERIALIZED VIEW CONCURRENTLY secret_sums', 'ALTER TYPE secret_couple ADD ATTRIBUTE c int');
SELECT converges('and is followed');
SELECT sub('DROP SUBSCRIPTION sub');

SELECT pub('ALTER PUBLICATION pub SET ALL TABLES EXCEPT (TABLE secret)', 'INSERT INTO secret VALUES (4, 40)', 'ALTER TABLE secret DROP bonus CASCADE');
SELECT catch_up('pub', 'sub2');
SELECT is(val('sub2', 'SELECT count(*) || count(bonus)::text FROM secret'), '30', 'a table that is excepted again stays as it was');
SELECT is(pg_temp.drift('sub2'), '{table public.secret}', 'and what rested on it is gone');
SELECT run('sub2', 'DROP TABLE secret'), pub('DROP TABLE secret, secret_log CASCADE');
SELECT converges('dropping it is no news', 'pub', 'sub2');
SELECT run('sub2', 'DROP SUBSCRIPTION copied');

-- Inheritance, and the publication's form

SELECT run(node, 'CREATE DATABASE other'), run(node || '/other', 'CREATE EXTENSION ddl_sync') FROM unnest('{pub,sub}'::text[]) node;
SELECT run('pub/other', 'CREATE TABLE parent (id int)', 'CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent)', 'INSERT INTO child VALUES (1)',
           'CREATE UNLOGGED TABLE scratch (id serial)', 'CREATE SEQUENCE free', $$CREATE PUBLICATION pub WITH (ddl = 'table, index')$$);
SELECT subscribe($$ddl = 'table, index'$$, publisher => 'pub/other', subscriber => 'sub/other');
SELECT run('pub/other', 'ALTER PUBLICATION pub SET ALL TABLES EXCEPT (TABLE ONLY parent)', 'ALTER TABLE parent ADD v int DEFAULT 7',
           'ALTER TABLE parent RENAME v TO w', 'ALTER TABLE scratch ADD w int', 'ALTER SEQUENCE free CACHE 2', 'INSERT INTO child VALUES (2, 2)');
SELECT catch_up('pub/other', 'sub/other');
SELECT is(vals('sub/other', 'SELECT w FROM child ORDER BY id'), '{7,2}', 'an empty publication becomes one of all tables, and a child follows its excepted parent');
SELECT is(pg_temp.drift('sub/other'), '{}', 'with unlogged tables and sequences');
SELECT run('pub/other', 'ALTER PUBLICATION pub SET ALL SEQUENCES', 'INSERT INTO child VALUES (3, 3)'), catch_up('pub/other', 'sub/other');
SELECT is(val('sub/other', $$SELECT count(*) FROM pg_subscription_rel WHERE srrelid = 'child'::regclass$$), '0', 'its tables leave when it becomes one of sequences');
SELECT run('pub/other', 'CREATE PUBLICATION whole FOR ALL TABLES WITH (ddl = ''all'')');
SELECT refuses('pub/other', 'ALTER PUBLICATION whole SET ALL SEQUENCES', 'needs a FOR ALL TABLES', 'which one with other kinds cannot');

-- The queue

CREATE FUNCTION pg_temp.with_queue() RETURNS text[] LANGUAGE sql
    RETURN vals('pub/other', $$SELECT pubname FROM pg_publication_tables WHERE tablename = 'pg_publication_sync' ORDER BY 1$$);
SELECT run('sub/other', 'DROP SUBSCRIPTION sub'), run('pub/other', 'DROP PUBLICATION pub', 'CREATE PUBLICATION plain FOR ALL TABLES');
SELECT is(pg_temp.with_queue(), '{whole}', 'a plain publication of all tables gets the queue excepted');
SELECT run('pub/other', 'ALTER PUBLICATION plain SET ALL TABLES EXCEPT (TABLE child)');
SELECT is(pg_temp.with_queue(), '{whole}', 'and keeps that when its list is set');
SELECT run('pub/other', 'ALTER PUBLICATION whole SET ALL TABLES EXCEPT (TABLE ddl_sync.pg_publication_sync)');
SELECT is(pg_temp.with_queue(), '{whole}', 'one that carries DDL cannot except it');
SELECT run('pub', 'CREATE DATABASE restored'), shell('pub', 'pg_dump other | psql -X -q -v ON_ERROR_STOP=1 restored');
SELECT is(vals('pub/restored', $$SELECT pubname FROM pg_publication_tables WHERE tablename = 'pg_publication_sync'$$), '{whole}', 'a dump restores both');
SELECT run('pub/other', $$ALTER PUBLICATION plain SET (ddl = 'table')$$);
SELECT is(pg_temp.with_queue(), '{plain,whole}', 'the option brings the queue in');
SELECT run('pub/other', 'DROP PUBLICATION plain, whole', 'CREATE PUBLICATION early FOR ALL TABLES', $$CREATE PUBLICATION late WITH (ddl = 'table')$$);
SELECT is(pg_temp.with_queue(), '{late}', 'a publication from before any option needs no consent');
SELECT run('pub/other', 'DROP PUBLICATION late');
SELECT is(val('pub/other', 'SELECT count(*) FROM pg_publication_rel'), '0', 'and its exception goes with the last option');
SELECT * FROM finish();
