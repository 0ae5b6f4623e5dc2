-- preflight() compares the next value of every sequence that sync_sequences() would send.
SELECT plan(8);

CREATE FUNCTION pg_temp.problems(problem text DEFAULT 'sequence behind') RETURNS text[] LANGUAGE sql
    RETURN vals('sub', format($$SELECT object FROM ddl_sync.preflight('sub') WHERE problem = %L$$,
                              problem));

SELECT run(node, 'CREATE SEQUENCE shared', 'CREATE SEQUENCE private', 'CREATE SEQUENCE unrelated',
           $$CREATE TABLE "T" (id bigserial PRIMARY KEY, a bigint DEFAULT nextval('shared'),
                               hidden bigint DEFAULT nextval('private'))$$,
           'CREATE SCHEMA app', 'CREATE SEQUENCE app.down INCREMENT -1',
           'CREATE SCHEMA many',
           $$DO $do$ BEGIN FOR i IN 1..150 LOOP
                 EXECUTE format('CREATE SEQUENCE many.s%s', i);
             END LOOP; END $do$ $$)
FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR TABLE "T" (id, a) WITH (ddl = 'table')$$,
           $$CREATE PUBLICATION schemas FOR TABLES IN SCHEMA app, many WITH (ddl = 'table')$$);
SELECT subscribe($$ddl = 'table'$$, 'pub, schemas');
SELECT catch_up();
SELECT is(pg_temp.problems(), '{}', 'unused sequences are not behind');

SELECT pub('INSERT INTO "T" VALUES (1)', $$SELECT nextval('unrelated')$$);
SELECT is(pg_temp.problems(), '{public.shared}',
          'one that a published default draws from counts, though no table owns it');

SELECT pub($$SELECT setval('"T_id_seq"', 11, false)$$, $$SELECT setval('app.down', -5, false)$$,
           $$SELECT nextval('many.s1')$$, $$SELECT nextval('many.s99')$$);
SELECT is(pg_temp.problems(), ARRAY['app.down', 'many.s1', 'many.s99', 'public."T_id_seq"', 'public.shared'],
          'so do those that were set without being called, and those of published schemas');

SELECT pub($$SELECT ddl_sync.sync_sequences('pub')$$, $$SELECT ddl_sync.sync_sequences('schemas')$$);
SELECT catch_up();
SELECT is(pg_temp.problems(), '{}', 'sync_sequences mends them all');

SELECT sub($$SELECT setval('"T_id_seq"', 10)$$, $$SELECT setval('shared', 2, false)$$);
SELECT is(pg_temp.problems(), '{}', 'two states with the same next value are level');

SELECT pub($$SELECT setval('shared', 9223372036854775807)$$);
SELECT sub($$SELECT setval('shared', 9223372036854775807, false)$$);
SELECT is(pg_temp.problems(), '{public.shared}', 'the last value of a bigint counts too');

SELECT pub('CREATE ROLE feed LOGIN REPLICATION', 'GRANT SELECT ON "T_id_seq" TO feed',
           'GRANT USAGE ON shared TO feed', 'GRANT SELECT ON app.down TO feed');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE',
           format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub') || ' user=feed'));
SELECT pub('DROP SCHEMA many CASCADE');
SELECT is(pg_temp.problems('sequence unreadable'), '{app.down,public.shared}',
          'reading one takes SELECT on it and USAGE on its schema');
SELECT is(pg_temp.problems(), '{}', 'and what cannot be read is not called behind');

SELECT * FROM finish();
