-- The pg_dump that copy_schema starts keeps to the rules of the subscription's own connection.
SELECT plan(7);
SELECT major('sub') < major('pub') AS too_old, major('sub') < 16 AS no_password_rule \gset
\if :too_old
SELECT * FROM skip('copy_schema runs no pg_dump for a later major', 7);
\else

-- A loop among functions makes pg_dump warn, and quote their names.
SELECT pub(format('CREATE FUNCTION %I() RETURNS int RETURN 1', one), format('CREATE FUNCTION %I() RETURNS int RETURN %I()', two, one),
           format('CREATE OR REPLACE FUNCTION %I() RETURNS int RETURN %I()', one, two))
FROM (VALUES (E'--\nCREATE TABLE public.planted();/*', '*/--')) names (one, two);
SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'table, view')$$,
           $$SELECT pg_create_logical_replication_slot('sub', 'pgoutput')$$);

CREATE FUNCTION pg_temp.creation(conninfo text, name text DEFAULT 'sub') RETURNS text LANGUAGE sql
    RETURN format($$CREATE SUBSCRIPTION %I CONNECTION %L PUBLICATION pub
                    WITH (copy_schema = true, create_slot = false, slot_name = sub, enabled = false$$, name, conninfo);

-- A lock keeps pg_dump running while its command line is read.  It is on a catalog, since the wait
-- for a table is bounded.
SELECT run('pub:holder', 'BEGIN', 'LOCK pg_ts_parser');
SELECT run_in_background('sub:creator', pg_temp.creation(conninfo('pub') || ' password=secret_1 sslpassword=secret_2') || $$, ddl = 'table, view')$$);
SELECT wait_for('pub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE application_name = 'pg_dump' AND wait_event_type = 'Lock'$$);
SELECT shell('sub', format($$for file in /proc/[0-9]*/cmdline; do tr '\0\n' '  ' <$file; echo; done 2>/dev/null |
                             grep -e '--schema-onl[y].*%s '$$, node_directory('pub') || '.')) AS commands \gset
SELECT run('pub:holder', 'COMMIT'), await('sub:creator');
SELECT matches(:'commands'::text, 'pg_dump', 'the command line of pg_dump can be read');
SELECT doesnt_match(:'commands'::text, 'secret_', 'and has neither password nor sslpassword');
SELECT is(vals('sub', $$SELECT tablename FROM pg_tables WHERE schemaname = 'public'$$), '{t}',
          'a name in a warning of pg_dump is not run as SQL');
SELECT matches(server_log('sub'), '(?s)WARNING:  pg_dump gave warnings.*dependency loop', 'the warning is passed on');

SELECT refuses('sub', pg_temp.creation(conninfo('pub') || $$ sslpassword='two\nlines '$$, 'second') || ')',
               '^0A000: copy_schema cannot pass "sslpassword"', 'a secret that a service file cannot hold is refused');

\if :no_password_rule
SELECT * FROM skip('only superusers create subscriptions before 16', 2);
\else
-- The string has two hosts.  The first asks for the password, and by the time that pg_dump connects
-- it no longer qualifies.  The second is the subscriber, which trusts everybody.
SELECT pub($$CREATE ROLE feed LOGIN SUPERUSER PASSWORD 'word'$$);
SELECT shell('pub', 'sed -i "1i local all feed scram-sha-256" data/pg_hba.conf'), restart('pub');
SELECT sub('CREATE ROLE feed LOGIN', $$ALTER ROLE feed SET log_statement = 'all'$$, 'CREATE ROLE keeper IN ROLE pg_create_subscription',
           'GRANT CREATE ON DATABASE postgres TO keeper');
SELECT run('pub:holder', 'BEGIN', 'CREATE TABLE holding ()'), run('sub:creator', 'SET ROLE keeper');
SELECT log_size('sub') AS start \gset
SELECT run_in_background('sub:creator', pg_temp.creation(format(
    'host=%s,%s dbname=postgres user=feed password=word target_session_attrs=read-write',
    node_directory('pub'), node_directory('sub')), 'third') || ')');
SELECT wait_for('pub', $$SELECT count(*) > 0 FROM pg_stat_activity WHERE usename = 'feed' AND query ~ 'hold_ddl'$$);
SELECT pub('ALTER ROLE feed SET default_transaction_read_only = on'), run('pub:holder', 'COMMIT');
SELECT throws_like($$SELECT await('sub:creator')$$, 'pg_dump failed%', 'pg_dump does not use a host that asks for no password');
SELECT doesnt_match(server_log('sub', :start), 'LOG:  statement: ', 'and runs nothing there');
\endif
\endif

SELECT * FROM finish();
