-- Statements that fill a column with values that a replay would compute differently.
SELECT plan(26);
SELECT replicate();

SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int)',
           'INSERT INTO t SELECT n, n FROM generate_series(1, 30) n',
           'UPDATE t SET v = 0 WHERE id < 9');
SELECT pub($$ALTER TABLE t ADD a timestamptz NOT NULL DEFAULT now(), ADD b time DEFAULT localtime, ADD c int DEFAULT pg_backend_pid(),
                           ADD d xid8 DEFAULT pg_current_xact_id(), ADD e timestamptz DEFAULT 'now'$$);
SELECT converges('defaults from the clock and the session');
SELECT pub($$SET app.tenant = 'blue'$$,
           $$ALTER TABLE t ADD tenant text NOT NULL DEFAULT current_setting('app.tenant')$$);
SELECT converges('a default that reads a setting which the subscriber lacks');
SELECT pub('ALTER TABLE t ADD token uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(), ADD r float8 DEFAULT random() CHECK (r >= 0)');
SELECT converges('volatile defaults, under constraints');
SELECT pub('ALTER TABLE t ADD s serial, ADD i bigint GENERATED ALWAYS AS IDENTITY');
SELECT converges('serial and identity columns');
SELECT pub('CREATE DOMAIN stamped AS timestamptz NOT NULL DEFAULT clock_timestamp()',
           'CREATE DOMAIN restamped AS stamped', 'ALTER TABLE t ADD st restamped');
SELECT converges('a default that comes from a domain');
SELECT pub('ALTER TABLE t ADD base float8 DEFAULT random(), ADD twice float8 GENERATED ALWAYS AS (base * 2) STORED');
SELECT converges('a generated column that depends on an invented one');
SELECT pub('ALTER TABLE t ALTER v TYPE numeric USING v + random()',
           'ALTER TABLE t ALTER a TYPE text USING clock_timestamp()::text || a');
SELECT converges('USING with a volatile expression');
SELECT pub('ALTER TABLE t ALTER id TYPE text USING md5(random()::text)', 'UPDATE t SET v = 1');
SELECT converges('also when it changes the key');
SELECT pub('ALTER TABLE t ALTER c TYPE text USING ctid::text || tableoid');
SELECT converges('USING with system columns');
SELECT refuses('pub', 'ALTER TABLE t ADD o oid GENERATED ALWAYS AS (tableoid) STORED',
               '(?s)^0A000.*HINT', 'a generated column of the table''s OID is refused');

SELECT pub('CREATE TABLE heap (v int)', 'INSERT INTO heap VALUES (1), (1), (NULL)',
           'ALTER TABLE heap ADD r float8 DEFAULT random()',
           'ALTER TABLE heap REPLICA IDENTITY FULL',
           'ALTER TABLE heap ADD id uuid PRIMARY KEY DEFAULT gen_random_uuid()',
           'CREATE TABLE pointer (id uuid PRIMARY KEY REFERENCES heap)',
           'INSERT INTO pointer SELECT id FROM heap', 'ALTER TABLE heap ADD n serial');
SELECT converges('tables with no key, with a new key, and that others reference');

SELECT pub('CREATE TABLE tree (id int PRIMARY KEY) PARTITION BY LIST (id)',
           'CREATE TABLE leaf PARTITION OF tree FOR VALUES IN (1, 2)',
           'CREATE TABLE rest PARTITION OF tree DEFAULT', 'INSERT INTO tree VALUES (1), (2), (3)',
           'ALTER TABLE tree ADD at timestamptz DEFAULT now()',
           'ALTER TABLE tree ADD r float8 DEFAULT random()',
           'CREATE TABLE elder (id int PRIMARY KEY)',
           'CREATE TABLE heir (own int) INHERITS (elder)', 'INSERT INTO elder VALUES (1)',
           'INSERT INTO heir VALUES (1, 1)', 'ALTER TABLE elder ADD at timestamptz DEFAULT now()',
           'ALTER TABLE elder ADD r float8 DEFAULT random()');
SELECT converges('through partitions and inheritance');

SELECT pub('CREATE TYPE shape AS (id int)', 'CREATE TABLE typed OF shape (PRIMARY KEY (id))',
           'CREATE TABLE keyless OF shape', 'INSERT INTO typed VALUES (1), (2)',
           'ALTER TYPE shape ADD ATTRIBUTE first stamped CASCADE', 'INSERT INTO keyless VALUES (1), (1)',
           'ALTER TYPE shape ADD ATTRIBUTE second stamped CASCADE');
SELECT converges('through the type of a typed table');
SELECT pub('CREATE FOREIGN DATA WRAPPER nowhere', 'CREATE SERVER far FOREIGN DATA WRAPPER nowhere',
           'CREATE FOREIGN TABLE abroad (id int) SERVER far',
           'CREATE TABLE home (PRIMARY KEY (id)) INHERITS (abroad)', 'INSERT INTO home VALUES (1), (2)',
           'ALTER TABLE abroad ADD r float8 DEFAULT random()',
           'ALTER FOREIGN TABLE abroad ADD pid int DEFAULT pg_backend_pid()');
SELECT converges('through a foreign table that is a parent');

SELECT pub($$ALTER TABLE t ADD nothing text DEFAULT nullif(current_setting('app.tenant'), 'blue')$$,
           $$ALTER TABLE t ADD rewritten text DEFAULT current_setting('app.tenant'), ALTER s TYPE bigint$$,
           'CREATE TABLE vacant (id int)',
           $$ALTER TABLE vacant ADD rewritten text DEFAULT current_setting('app.tenant'), ALTER id TYPE bigint$$);
SELECT converges('a default from the session that is null, or comes with a rewrite');
SELECT pub($$CREATE FUNCTION liar() RETURNS float8 IMMUTABLE LANGUAGE sql AS 'SELECT random()'$$,
           'ALTER TABLE t ADD lie float8 DEFAULT liar()');
SELECT converges('a default that is wrongly declared immutable');
SELECT sub('CREATE TEMP TABLE takes_some_oids ()');
SELECT pub('CREATE TYPE late AS ENUM ()', $$ALTER TABLE t ADD kind oid DEFAULT 'late'::regtype$$,
           $$ALTER TABLE t ADD named regtype DEFAULT 'late'$$, 'ALTER TABLE t ALTER named DROP DEFAULT, ALTER named TYPE bigint');
SELECT converges('the OIDs of named objects');
SELECT pub('CREATE TABLE lenient (id int PRIMARY KEY DEFERRABLE)', 'INSERT INTO lenient VALUES (1), (2)',
           'ALTER TABLE lenient ADD r float8 DEFAULT random()');
SELECT converges('a table whose key is deferrable');
SELECT pub('CREATE DOMAIN amount AS numeric(4, 1)', 'CREATE TABLE legacy (a amount, b int)',
           'INSERT INTO legacy VALUES (-1, NULL)', 'ALTER DOMAIN amount ADD CHECK (VALUE > 0) NOT VALID',
           'ALTER TABLE legacy ADD r float8 DEFAULT random()');
SELECT converges('rows that break a NOT VALID check of their domain');
SELECT least(major('pub'), major('sub')) >= 18 AS has_invalid_not_null \gset
\if :has_invalid_not_null
SELECT pub('ALTER TABLE legacy ADD NOT NULL b NOT VALID', 'ALTER TABLE legacy ADD s float8 DEFAULT random()');
SELECT converges('or a NOT NULL that is NOT VALID');
\else
SELECT * FROM skip('NOT NULL ... NOT VALID needs PostgreSQL 18', 1);
\endif

SELECT pub('CREATE TABLE draws (n int)',
           $$CREATE FUNCTION draw() RETURNS int LANGUAGE sql AS 'INSERT INTO public.draws VALUES (1) RETURNING n'$$,
           'ALTER TABLE elder ADD drawn int DEFAULT draw()');
SELECT converges('a default that writes to a table does so once');

SELECT refuses('pub', 'ALTER TABLE heap ALTER id TYPE uuid USING CASE draw() WHEN 1 THEN id END',
               '(?s)^0A000.*foreign key.*HINT', 'and is refused where subscribers would have to run it too');
SELECT pub('CREATE TABLE derived (a int, id int GENERATED ALWAYS AS (a * 2) STORED PRIMARY KEY)',
           'INSERT INTO derived VALUES (1)', 'ALTER TABLE derived ADD r float8 DEFAULT random()');
SELECT converges('a table whose key is generated');

SELECT pub('CREATE TABLE odd (id int PRIMARY KEY, doc text)',
           $$INSERT INTO odd VALUES (1, repeat(md5('x'), 100000)), (2, E'\\N\t"\n'), (3, NULL)$$,
           $$ALTER TABLE odd ALTER doc TYPE text[] USING CASE WHEN random() < 2 AND doc IS NOT NULL THEN ARRAY[doc, random()::text] END$$);
SELECT converges('large, null and awkward values');

-- A reader counts the rows over and over, until it sees the new column.
SELECT pub('CREATE TABLE watched (v int)', 'INSERT INTO watched SELECT generate_series(1, 20000)');
SELECT catch_up();
SELECT run_in_background('sub:reader', $$DO $do$ DECLARE seen record; BEGIN LOOP
    SELECT count(*) AS total, count(to_jsonb(w) ->> 'r') AS filled, bool_or(to_jsonb(w) ? 'r') AS altered INTO seen FROM watched w;
    ASSERT seen.total = 20000 AND seen.filled = CASE WHEN seen.altered THEN 20000 ELSE 0 END, seen::text;
    EXIT WHEN seen.altered;
    COMMIT;
END LOOP; END $do$ $$);
SELECT pub('ALTER TABLE watched ADD r float8 DEFAULT random()');
SELECT converges('many rows');
SELECT lives_ok($$SELECT await('sub:reader')$$, 'a reader never sees the table empty or half done');

SELECT * FROM finish();
