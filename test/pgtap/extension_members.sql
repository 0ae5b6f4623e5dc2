-- Members of extensions: tables that were added to one, and members that were changed.
SELECT plan(9);

CREATE FUNCTION pg_temp.found(what text DEFAULT 'object') RETURNS text[] LANGUAGE sql
    RETURN vals('sub', format($$SELECT %s FROM ddl_sync.preflight('sub') WHERE severity = 'error'$$, what));

SELECT run(node, 'CREATE ROLE keeper') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$BEGIN; CREATE EXTENSION citext VERSION '1.6'; ALTER FUNCTION citext_hash(citext) COST 7; COMMIT$$,
           'CREATE EXTENSION ltree', 'CREATE EXTENSION tcn', $$CREATE TYPE state AS ENUM ('new', 'done')$$,
           'CREATE TABLE worker (id int PRIMARY KEY)',
           $$CREATE TABLE queue (id serial PRIMARY KEY, state state DEFAULT 'new', worker int REFERENCES worker)$$,
           'CREATE INDEX ON queue (state)', 'ALTER TABLE queue OWNER TO keeper', 'GRANT SELECT ON queue TO PUBLIC',
           'CREATE UNLOGGED TABLE scratch (id int GENERATED ALWAYS AS IDENTITY)', 'CREATE SEQUENCE ticket',
           'CREATE VIEW waiting AS TABLE queue', 'CREATE TABLE result (job int PRIMARY KEY REFERENCES queue)',
           'CREATE FUNCTION helper() RETURNS int LANGUAGE sql RETURN 1',
           'ALTER EXTENSION tcn ADD TABLE queue', 'ALTER EXTENSION tcn ADD TABLE scratch',
           'ALTER EXTENSION tcn ADD SEQUENCE ticket', 'ALTER EXTENSION tcn ADD FUNCTION helper()',
           'INSERT INTO queue DEFAULT VALUES', 'INSERT INTO scratch DEFAULT VALUES', $$SELECT nextval('ticket')$$,
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);

SELECT subscribe($$ddl = 'all', copy_schema = true$$), catch_up();
SELECT is(val('sub', 'SELECT ROW(id, state) FROM waiting'), '(1,new)',
          'copy_schema brings an added table, between what it needs and what needs it');
SELECT is(vals('sub', $$SELECT objid::regclass::text FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
                        WHERE extname = 'tcn' AND classid = 'pg_class'::regclass ORDER BY 1$$),
          '{queue,scratch,ticket}', 'and makes it a member, like an unlogged one and a sequence');
SELECT is(val('sub', $$SELECT relowner::regrole || ' ' || has_table_privilege('public', oid, 'SELECT')
                       FROM pg_class WHERE relname = 'queue'$$), 'keeper true', 'with its owner and privileges');

SELECT is(pg_temp.found(), '{"function public.citext_hash(public.citext)","function public.helper()"}',
          'a changed member and an added function are errors, and nothing else is');
SELECT refuses('sub', $$CALL ddl_sync.cutover('sub')$$, 'extension member: function public.citext_hash',
               'which bar a cutover');
SELECT sub(VARIADIC pg_temp.found('fix'));
SELECT is(pg_temp.found(), '{}', 'until their fixes have run');

SELECT run('pub:local', 'SET ddl_sync.capture = off', 'ALTER FUNCTION nlevel(ltree) STABLE');
SELECT sub($$SELECT ddl_sync.accept_drift('sub', 'function public.nlevel(public.ltree)')$$);
SELECT is(pg_temp.found(), '{}', 'or they are accepted');
SELECT run('pub:local', 'ALTER FUNCTION nlevel(ltree) VOLATILE');
SELECT is(pg_temp.found(), '{"function public.nlevel(public.ltree)"}', 'as they then are');

SELECT run('pub:local', 'ALTER FUNCTION nlevel(ltree) IMMUTABLE');
SELECT sub($$CALL ddl_sync.cutover('sub')$$);
SELECT is(val('sub', $$SELECT concat_ws(' ', nextval('ticket'), nextval('queue_id_seq'), count(*)) FROM scratch$$),
          '2 2 1', 'the cutover brings the values of the added relations');

SELECT * FROM finish();
