-- A role of the publisher cannot reach the subscriber's own relations by picking their names, nor
-- lock the publisher's tables through pg_sync_ddl.
SELECT plan(18);
SELECT run(node, 'CREATE ROLE app', 'GRANT CREATE ON SCHEMA public TO app') FROM unnest('{pub,sub}'::text[]) node;
SELECT run('pub:app', 'SET ROLE app');
SELECT replicate();

-- The subscriber's own objects differ from the publisher's on purpose.
SELECT sub($$ALTER SUBSCRIPTION sub SET (on_drift = 'report')$$);

CREATE FUNCTION pg_temp.app(VARIADIC queries text[]) RETURNS void LANGUAGE sql
    AS $$ SELECT run('pub:app', VARIADIC queries) $$;

SELECT sub('CREATE TABLE payroll (id int PRIMARY KEY)', 'INSERT INTO payroll VALUES (1)');
SELECT pg_temp.app('CREATE TABLE IF NOT EXISTS payroll (id int PRIMARY KEY)', 'TRUNCATE payroll', 'INSERT INTO payroll VALUES (2)');
SELECT stalls('role "app" may not write the subscriber''s table "public.payroll"',
              'CREATE TABLE IF NOT EXISTS stops at a table that its author has no right to');
SELECT is(vals('sub', 'TABLE payroll'), '{1}', 'which keeps its rows');
SELECT sub('ALTER TABLE payroll RENAME TO own_payroll', 'ALTER INDEX payroll_pkey RENAME TO own_payroll_pkey');
SELECT catch_up();
SELECT is(vals('sub', 'TABLE payroll') || vals('sub', 'TABLE own_payroll'), '{2,1}', 'renaming it is one remedy');

SELECT sub('CREATE TABLE shared (id int PRIMARY KEY)', 'GRANT INSERT ON shared TO app');
SELECT pg_temp.app('CREATE TABLE IF NOT EXISTS shared (id int PRIMARY KEY)', 'INSERT INTO shared VALUES (1)');
SELECT stalls('(?s)"public.shared".*GRANT INSERT, UPDATE, DELETE, TRUNCATE ON public.shared TO app',
              'the right to insert is not enough');
SELECT sub('GRANT INSERT, UPDATE, DELETE, TRUNCATE ON public.shared TO app');
SELECT catch_up();
SELECT is(vals('sub', 'TABLE shared'), '{1}', 'the grant in the hint is the other remedy');

SELECT sub('CREATE MATERIALIZED VIEW report AS SELECT 1 AS v WITH NO DATA');
SELECT pg_temp.app('CREATE MATERIALIZED VIEW IF NOT EXISTS report AS SELECT 2 AS v');
SELECT stalls('may not write the subscriber''s materialized view "public.report"', 'a materialized view is not filled');
SELECT sub('DROP MATERIALIZED VIEW report');
SELECT catch_up();

SELECT sub('CREATE SEQUENCE invoices', $$SELECT setval('invoices', 5000, false)$$);
SELECT pg_temp.app('CREATE SEQUENCE IF NOT EXISTS invoices');
SELECT pub($$SELECT ddl_sync.sync_sequences('pub')$$);
SELECT stalls('role "app" may not write the subscriber''s sequence "public.invoices"',
              'a sequence is checked against its owner on the publisher, also if a superuser sends it');
SELECT is(val('sub', 'SELECT last_value FROM invoices'), '5000', 'and keeps its value');
SELECT sub('GRANT UPDATE ON SEQUENCE invoices TO app');
SELECT catch_up();
SELECT is(val('sub', 'SELECT last_value FROM invoices'), '1', 'until that owner may set it');

-- A publication of some tables, which an ordinary role owns

SELECT sub('DROP SUBSCRIPTION sub');
SELECT pub('DROP PUBLICATION pub', 'CREATE TABLE theirs (id int PRIMARY KEY)', 'ALTER TABLE theirs ADD CHECK (id > 0) NOT VALID');
SELECT sub('CREATE TABLE theirs (id int PRIMARY KEY)');
SELECT replicate('table', 'FOR TABLE theirs');
SELECT pub('ALTER PUBLICATION pub OWNER TO app');

SELECT pg_temp.app('CREATE TABLE own_payroll (id int PRIMARY KEY)', 'INSERT INTO own_payroll VALUES (3)',
                   'ALTER PUBLICATION pub ADD TABLE own_payroll');
SELECT stalls('may not write the subscriber''s table "public.own_payroll"', 'ADD TABLE stops too');
SELECT sub($$SELECT ddl_sync.skip('sub')$$);
SELECT pg_temp.app('TRUNCATE own_payroll');
SELECT catch_up();
SELECT is(vals('sub', 'TABLE own_payroll'), '{1}', 'once that is skipped, the table stays out of the subscription');

SELECT sub('CREATE TABLE counted (id serial PRIMARY KEY)');
SELECT pg_temp.app('CREATE TABLE counted (id serial PRIMARY KEY)', 'INSERT INTO counted DEFAULT VALUES');
SELECT pub('ALTER PUBLICATION pub ADD TABLE counted');
SELECT pg_temp.app($$SELECT ddl_sync.sync_sequences('pub')$$);
SELECT catch_up();
SELECT is(val('sub', $$SELECT count(*) || ' ' || nextval('counted_id_seq') FROM counted$$), '1 2',
          'a superuser may add a namesake, and its sequence goes with it');

SELECT refuses('pub:app', format('SELECT ddl_sync.pg_sync_ddl(%L)', sql), '^42501: must be owner of table theirs',
               'pg_sync_ddl does not lock or send a table that its caller does not own: ' || sql)
FROM unnest(ARRAY['ALTER TABLE theirs SET LOGGED', 'CREATE TABLE IF NOT EXISTS theirs ()']) sql;

-- The subscription's login and row security

SELECT pub('CREATE ROLE feed LOGIN REPLICATION IN ROLE pg_read_all_data', 'INSERT INTO theirs VALUES (1)',
           'ALTER TABLE theirs ENABLE ROW LEVEL SECURITY');
SELECT catch_up();
SELECT sub(format('ALTER SUBSCRIPTION sub CONNECTION %L', conninfo('pub') || ' user=feed'));
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', 'theirs')$$, '(?s)^42501.*cannot read all rows.*ALTER ROLE feed BYPASSRLS',
               'resync does not empty a table whose rows the login cannot see');
SELECT pub('CREATE TABLE documents (id int PRIMARY KEY)', 'ALTER TABLE documents ENABLE ROW LEVEL SECURITY',
           'INSERT INTO documents VALUES (1)');
SELECT wait_for('pub', $$SELECT array_agg(usename) = '{feed}' FROM pg_stat_replication$$);
SELECT pub('ALTER PUBLICATION pub ADD TABLE documents');
SELECT stalls('would be affected by row-level security policy for table "documents"',
              'and the copy of a joining table fails, rather than bring no rows');
SELECT pub('ALTER ROLE feed BYPASSRLS');
SELECT catch_up();
SELECT is(vals('sub', 'TABLE documents'), '{1}', 'until the login may bypass row security');
SELECT pub('REVOKE pg_read_all_data FROM feed');
SELECT refuses('sub', $$SELECT ddl_sync.resync('sub', 'theirs')$$, '(?s)^42501.*give feed SELECT',
               'nor does resync empty a table that the login may not read');

SELECT * FROM finish();
