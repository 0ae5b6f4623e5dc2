-- How the subscriber joins the publisher's new values to its rows, and writes its table once.
-- set sub: maintenance_work_mem = 1MB
SELECT plan(17);
SELECT replicate();

CREATE FUNCTION pg_temp.wal(node text) RETURNS numeric LANGUAGE sql
    RETURN val(node, $$SELECT pg_current_wal_insert_lsn() - '0/0'$$)::numeric;

SELECT pub('CREATE TABLE big (id int PRIMARY KEY, v text)',
           'INSERT INTO big SELECT n, md5(n::text) FROM generate_series(1, 20000) n');
SELECT catch_up();
SELECT pg_temp.wal('sub') AS before \gset
SELECT sub('BEGIN', 'SET LOCAL ddl_sync.capture = off', 'ALTER TABLE big ADD r float8 DEFAULT random()',
           'ROLLBACK');
SELECT pg_temp.wal('sub') AS native \gset
SELECT run('sub:reader', 'BEGIN ISOLATION LEVEL REPEATABLE READ', 'SELECT 1');
SELECT pub('ALTER TABLE big ADD r float8 DEFAULT random()');
SELECT converges('a volatile default arrives');
SELECT cmp_ok((pg_temp.wal('sub') - :native) / (:native - :before), '<', 1.5, 'for the WAL of one rewrite');
SELECT cmp_ok(val('sub', size)::numeric / val('pub', size)::numeric, '<', 1.1, 'and leaves no dead rows')
FROM format('SELECT pg_relation_size(%L)', 'big') size;
SELECT is(val('sub:reader', 'SELECT count(r) FROM big'), '20000', 'an older snapshot sees the new rows, and not none');
SELECT run('sub:reader', 'COMMIT');

-- The first rows are in step, and the others in an order that only sorting on disk can match.
SELECT sub('CREATE INDEX mixed ON big ((CASE WHEN id > 100 THEN v ELSE $$$$ END), id)', 'CLUSTER big USING mixed',
           'DROP INDEX mixed');
SELECT val('sub', $$SELECT md5(string_agg(id::text, ',' ORDER BY ctid)) FROM big$$) AS clustered \gset
SELECT pub('ALTER TABLE big ADD token uuid UNIQUE DEFAULT gen_random_uuid()');
SELECT converges('values find rows that lie in another order');
SELECT is(val('sub', $$SELECT md5(string_agg(id::text, ',' ORDER BY ctid)) FROM big$$), :'clustered',
          'and the subscriber keeps its order');
SELECT pub('DROP TABLE big');

SELECT pub('CREATE TABLE pairs (name text, n numeric, v int, PRIMARY KEY (n, name))',
           $$INSERT INTO pairs SELECT name, n, n FROM unnest('{b,A,a}'::text[]) name, generate_series(1, 4) n$$);
SELECT catch_up();
SELECT sub($$DELETE FROM pairs WHERE name = 'A' AND n = 2$$, $$UPDATE pairs SET n = 1.0 WHERE name = 'b' AND n = 1$$,
           $$INSERT INTO pairs VALUES ('own', 2, 50)$$);
SELECT pub($$SET timezone = 'Asia/Tokyo'$$,
           $$ALTER TABLE pairs ADD s serial UNIQUE, ADD i int GENERATED ALWAYS AS IDENTITY (START 100),
                 ADD zone text DEFAULT to_char(now(), 'TZ'), ADD noon text DEFAULT to_char(clock_timestamp(), 'TZ'),
                 ALTER v TYPE text USING v || '/' || floor(random()), ADD twice int GENERATED ALWAYS AS (n * 2) STORED$$,
           'RESET timezone');
SELECT catch_up();
SELECT is(vals('sub', $$SELECT p::text FROM pairs p WHERE name <> 'own' ORDER BY 1$$),
          vals('pub', $$SELECT p::text FROM pairs p WHERE (name, n) <> ('A', 2) ORDER BY 1$$),
          'a key of two columns matches by equality, and a row that the subscriber lacks stays away');
SELECT is(val('sub', $$SELECT p::text FROM pairs p WHERE name = 'own'$$), '(own,2,50/0,13,112,JST,JST,4)',
          'its own row gets what the statement gives, in the author''s settings and after the numbers of the others');
SELECT pub('ALTER TABLE pairs ADD r float8 DEFAULT random(), ALTER v TYPE int USING length(v) + floor(random())',
           'ALTER TABLE pairs ADD gone float8 DEFAULT 1 + random(), ALTER gone SET DEFAULT 0');
SELECT catch_up();
SELECT is(val('sub', $$SELECT v = 4 AND r < 1 AND gone >= 1 FROM pairs WHERE name = 'own'$$), 't',
          'also if the statement replaces the default that it used');

SELECT pub('CREATE TABLE names (name text PRIMARY KEY)', $$INSERT INTO names VALUES ('a'), ('A'), ('b')$$,
           'ALTER TABLE pairs ADD q float8 DEFAULT random(), ADD FOREIGN KEY (name) REFERENCES names');
SELECT stalls('foreign key', 'a new foreign key is checked for the subscriber''s own rows');
SELECT sub($$INSERT INTO names VALUES ('own')$$);
SELECT pub($$ALTER TABLE pairs ADD p float8 DEFAULT random(), ADD CHECK (name <> 'own')$$);
SELECT stalls('(?s)check constraint.*do not reach 1 of the rows', 'and so is a new check');
SELECT sub($$DELETE FROM pairs WHERE name = 'own'$$);
SELECT pub('DROP TABLE pairs, names');

SELECT pub('CREATE TABLE codes (id int PRIMARY KEY, code int UNIQUE)', 'INSERT INTO codes VALUES (1, 10), (2, 20)');
SELECT catch_up();
SELECT sub('CREATE TABLE uses (code int REFERENCES codes (code))', 'INSERT INTO uses VALUES (10)');
SELECT pub('ALTER TABLE codes ALTER code TYPE bigint, ADD r float8 DEFAULT random()');
SELECT converges('a foreign key of the subscriber''s own still finds its rows', ignoring => 'uses');
SELECT sub('DROP TABLE uses');

SELECT pub('CREATE SEQUENCE numbers', 'CREATE TABLE switch (id int PRIMARY KEY)',
           $$CREATE FUNCTION next_code() RETURNS text LANGUAGE sql AS $f$ SELECT 'T' || nextval('numbers') $f$ $$,
           $$CREATE FUNCTION is_open() RETURNS bool LANGUAGE sql AS 'SELECT NOT EXISTS (SELECT FROM public.switch)'$$,
           'CREATE TABLE tickets (id int PRIMARY KEY CHECK (id > 0 AND is_open()), code text DEFAULT next_code())',
           'INSERT INTO tickets VALUES (1)', 'INSERT INTO switch VALUES (1)',
           'ALTER TABLE tickets ADD token uuid DEFAULT gen_random_uuid()');
SELECT converges('the defaults and checks of other columns are not evaluated');

SELECT sub('ALTER TABLE codes ADD CONSTRAINT small CHECK (r < 1)');
SELECT pub('ALTER TABLE codes ALTER r TYPE float8 USING r + 1 + random()');
SELECT stalls('"small"', 'but a check of a changed column is');
SELECT sub('ALTER TABLE codes DROP CONSTRAINT small');

SELECT pub('SET ddl_sync.capture = off', 'ALTER TABLE codes ADD early int DEFAULT 7', 'RESET ddl_sync.capture',
           'ALTER TABLE codes ADD IF NOT EXISTS early int DEFAULT 7, ADD late float8 DEFAULT random()');
SELECT converges('a column that only the subscriber has to add gets its default');

SELECT pub('CREATE TABLE docs (id int PRIMARY KEY, body text, packed text)',
           $$INSERT INTO docs SELECT id, string_agg(md5(id || '/' || n), ''), repeat('x', 500000)
             FROM generate_series(1, 3) id, generate_series(1, 500) n GROUP BY id$$,
           'ALTER TABLE docs ADD r float8 DEFAULT random()');
SELECT converges('values that are kept out of line survive');
SELECT is(val('sub', 'SELECT max(pg_column_size(packed)) < 10000 FROM docs'), 't', 'and stay compressed');

SELECT * FROM finish();
