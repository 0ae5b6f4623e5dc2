-- What 18 says about NOT NULL constraints by their names, which an older subscriber takes too.
SELECT plan(11);

SELECT major('pub') < 18 AS is_older \gset
\if :is_older
SELECT skip('the publisher has no names for them', 11);
\else
CREATE FUNCTION pg_temp.required(node text) RETURNS text[] LANGUAGE sql RETURN vals(node, $$
    SELECT relname || '.' || attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND attnum > 0 AND attnotnull
    UNION ALL SELECT typname::text FROM pg_type WHERE typnamespace = 'public'::regnamespace AND typnotnull
    ORDER BY 1$$);
CREATE FUNCTION pg_temp.agree(description text) RETURNS text LANGUAGE sql AS $$
    SELECT catch_up();
    SELECT is(pg_temp.required('sub'), pg_temp.required('pub'), description);
$$;

SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);
SELECT subscribe($$ddl = 'all', on_drift = 'report'$$);
SELECT pub('CREATE TABLE t (CONSTRAINT first NOT NULL b, id int PRIMARY KEY, a int NOT NULL, b int DEFAULT 1,
                            "C c" int, d int NOT NULL NO INHERIT, NOT NULL "C c", e int, f int)',
           'CREATE TABLE p (id int, v int) PARTITION BY LIST (id)',
           'CREATE TABLE p1 PARTITION OF p (CONSTRAINT n NOT NULL v) DEFAULT');
SELECT pg_temp.agree('as an element of CREATE TABLE');

SELECT pub('CREATE TABLE last (a int, "system_user" int, NOT NULL a, CONSTRAINT q NOT NULL "system_user")', 'CREATE TABLE kid () INHERITS (last)');
SELECT pg_temp.agree('also just after its column');
SELECT pub('ALTER TABLE kid ALTER "system_user" SET NOT NULL', 'ALTER TABLE last DROP CONSTRAINT q, ALTER a DROP NOT NULL');
SELECT pg_temp.agree('a child keeps its own when its parent''s is dropped');

SELECT pub('ALTER TABLE t RENAME a TO z', 'ALTER TABLE t RENAME CONSTRAINT t_a_not_null TO "Z"',
           $$COMMENT ON CONSTRAINT "Z" ON public.t IS 'required'$$, 'ALTER TABLE t ALTER CONSTRAINT "Z" NO INHERIT');
SELECT pg_temp.agree('renamed, commented on and altered');

SELECT pub('ALTER TABLE ONLY public.t DROP CONSTRAINT "Z", ADD CONSTRAINT positive CHECK (id IN (1, 2)),
                                      DROP CONSTRAINT IF EXISTS first CASCADE');
SELECT pg_temp.agree('dropped, among other commands');

SELECT pub('ALTER TABLE t ADD CONSTRAINT needs_e NOT NULL e', 'ALTER TABLE p ADD NOT NULL id');
SELECT pg_temp.agree('added');

SELECT pub('INSERT INTO t (id, "C c", d, e) VALUES (1, 1, 1, 1)', 'ALTER TABLE t ADD CONSTRAINT later NOT NULL f NOT VALID'),
       catch_up();
SELECT is(vals('sub', $$SELECT object FROM ddl_sync.preflight('sub') WHERE problem = 'schema drift'$$),
          CASE WHEN major('sub') < 18 THEN '{table column public.t.d, table column public.t.f}' ELSE '{}' END::text[],
          'an older subscriber reports those that are NO INHERIT or NOT VALID');
SELECT pub('UPDATE t SET f = 1', 'ALTER TABLE t VALIDATE CONSTRAINT later');
SELECT pg_temp.agree('added over a null, and validated');

SELECT pub('CREATE DOMAIN code AS text', 'ALTER DOMAIN code ADD CONSTRAINT given NOT NULL',
           'ALTER DOMAIN code RENAME CONSTRAINT given TO present', $$COMMENT ON CONSTRAINT present ON DOMAIN code IS 'x'$$);
SELECT pg_temp.agree('a domain''s is added and renamed');
SELECT pub('ALTER DOMAIN code DROP CONSTRAINT present');
SELECT pg_temp.agree('and dropped');

SELECT pub('ALTER TABLE t RENAME CONSTRAINT positive TO small', 'ALTER TABLE t DROP CONSTRAINT small'), catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM pg_constraint WHERE conrelid = 't'::regclass AND contype = 'c'$$), '0',
          'another constraint is taken as it is written');
\endif

SELECT * FROM finish();
