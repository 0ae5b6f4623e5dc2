-- sync_sequences(): the subscriber's sequences go on where the publisher's stand.
SELECT plan(8);
SELECT replicate();

SELECT pub('CREATE SCHEMA "Odd one"',
           'CREATE TABLE "Odd one".t (a serial PRIMARY KEY, b int GENERATED ALWAYS AS IDENTITY (INCREMENT 10))',
           'INSERT INTO "Odd one".t SELECT FROM generate_series(1, 5)',
           'CREATE SEQUENCE down INCREMENT -1', $$SELECT nextval('down')$$,
           'CREATE SEQUENCE fresh START 7', 'CREATE SEQUENCE large',
           $$SELECT setval('large', 9007199254740993)$$, 'CREATE SEQUENCE placed',
           $$SELECT setval('placed', 40, false)$$, 'CREATE TEMP SEQUENCE scratch');
SELECT is(val('pub', $$SELECT ddl_sync.sync_sequences('pub')$$), '6',
          'all permanent sequences are counted');
SELECT catch_up();
SELECT is(val('sub', 'INSERT INTO "Odd one".t DEFAULT VALUES RETURNING t::text'), '(6,51)',
          'owned and identity sequences');
SELECT is(val('sub',
          $$SELECT concat_ws(' ', nextval('down'), nextval('fresh'), nextval('large'), nextval('placed'))$$),
          '-2 7 9007199254740994 40', 'descending, unused, large and repositioned ones');

SELECT pub('CREATE SEQUENCE narrowed START 100000', $$SELECT setval('narrowed', 5)$$,
           'ALTER SEQUENCE narrowed AS smallint START 1',
           'CREATE SEQUENCE raised MINVALUE -9', $$SELECT setval('raised', 5)$$,
           'ALTER SEQUENCE raised NO MINVALUE START 1');
SELECT converges('new bounds need not suit the value that the subscriber has', ignoring => '^rows ');

SELECT sub('DROP SUBSCRIPTION sub');
SELECT pub($$CREATE PUBLICATION few FOR TABLE "Odd one".t WITH (ddl = 'table')$$,
           'CREATE PUBLICATION plain FOR TABLE "Odd one".t');
SELECT subscribe($$ddl = 'table', copy_data = false$$, 'few');
SELECT pub($$SELECT setval('"Odd one".t_a_seq', 100)$$, $$SELECT setval('fresh', 100)$$);
SELECT is(val('pub', $$SELECT ddl_sync.sync_sequences('few')$$), '2',
          'a FOR TABLE publication sends those of its tables');
SELECT catch_up();
SELECT is(val('sub', $$SELECT nextval('"Odd one".t_a_seq') || ' ' || nextval('fresh')$$), '101 8',
          'and no others');
SELECT refuses('pub', $$SELECT ddl_sync.sync_sequences('plain')$$, '(?s)"plain".*HINT',
               'a publication without the option cannot carry them');
SELECT refuses('pub', $$SELECT ddl_sync.sync_sequences('absent')$$, '^42704',
               'a missing publication is an error');

SELECT * FROM finish();
