-- copy_schema keeps owners and grantors, with pg_dump and without.
SELECT plan(9);

CREATE FUNCTION pg_temp.copy_into(name text, options text) RETURNS void LANGUAGE sql AS $$
    SELECT sub('CREATE DATABASE ' || name);
    SELECT run('sub/' || name, 'CREATE EXTENSION ddl_sync');
    SELECT subscribe('copy_schema, ' || options, 'pub', name, 'pub', 'sub/' || name);
$$;

CREATE FUNCTION pg_temp.grantors(target text, relation text, grantee text) RETURNS text[] LANGUAGE sql
    RETURN vals(target, format('SELECT grantor::regrole FROM pg_class, aclexplode(relacl)
                                WHERE oid = %L::regclass AND grantee = %L::regrole', relation, grantee));

SELECT run(node, 'CREATE ROLE keeper', 'CREATE ROLE "Deputy"', 'CREATE ROLE reader')
FROM unnest('{pub,sub}'::text[]) node;
SELECT sub('CREATE ROLE stand_in');
SELECT pub('CREATE SCHEMA app AUTHORIZATION keeper', 'SET ROLE keeper',
           'CREATE TABLE app.t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, gone int, v int)',
           'ALTER TABLE app.t DROP gone', 'CREATE SEQUENCE app.free',
           'GRANT USAGE ON SCHEMA app TO "Deputy" WITH GRANT OPTION',
           'GRANT SELECT, UPDATE ON app.t, app.t_id_seq, app.free TO "Deputy" WITH GRANT OPTION',
           'SET ROLE "Deputy"', 'GRANT USAGE ON SCHEMA app TO reader',
           'GRANT SELECT ON app.t, app.t_id_seq, app.free TO reader',
           'GRANT UPDATE (v) ON app.t TO reader', 'RESET ROLE',
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);

SELECT pg_temp.copy_into('dumped', $$ddl = 'all'$$);
SELECT converges('a dump keeps grantors', 'pub', 'sub/dumped');
SELECT pg_temp.copy_into('defined', $$ddl = 'table'$$);
SELECT converges('and so does a copy of tables alone', 'pub', 'sub/defined');

SELECT pg_temp.copy_into('mapped', $$ddl = 'all', role_map = '{"Deputy": "stand_in"}'$$);
SELECT is(pg_temp.grantors('sub/mapped', 'app.t', 'reader'), '{stand_in}',
          'the role map applies to the grantors of a dump');
SELECT run('sub/mapped', 'DROP SUBSCRIPTION mapped');

SELECT pub('REVOKE SELECT ON app.t FROM "Deputy" CASCADE');
SELECT converges('a later REVOKE ... CASCADE reaches what was passed on', 'pub', 'sub/dumped');
SELECT converges('on both subscribers', 'pub', 'sub/defined');
SELECT run('sub/dumped', 'DROP SUBSCRIPTION dumped'), run('sub/defined', 'DROP SUBSCRIPTION defined');

-- The ACL of app.late lists reader's grant before the option that it rests on.
SELECT run(node, 'CREATE ROLE helper') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('GRANT USAGE ON SCHEMA app TO helper', 'CREATE TABLE app.late (id int PRIMARY KEY)',
           'GRANT SELECT ON app.late TO "Deputy", helper WITH GRANT OPTION',
           'SET ROLE "Deputy"', 'GRANT SELECT ON app.late TO reader',
           'SET ROLE helper', 'GRANT SELECT ON app.late TO "Deputy" WITH GRANT OPTION',
           'RESET ROLE', 'REVOKE SELECT ON app.late FROM "Deputy"');
SELECT pg_temp.copy_into('ordered', $$ddl = 'table', role_map = '{"Deputy": "stand_in"}'$$);
SELECT is(pg_temp.grantors('sub/ordered', 'app.late', 'reader'), '{stand_in}',
          'a grant follows its grant option, under the role map');

SELECT pub('CREATE ROLE feed LOGIN REPLICATION');
SELECT sub('CREATE DATABASE modest');
SELECT run('sub/modest', 'CREATE EXTENSION ddl_sync',
           format($$CREATE SUBSCRIPTION modest CONNECTION %L PUBLICATION pub
                    WITH (ddl = 'table', copy_schema, copy_data = false)$$,
                  conninfo('pub') || ' user=feed'));
SELECT is(val('sub/modest', $$SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'app'$$),
          'keeper', 'a schema keeps its owner, whichever role reads the publisher');

SELECT major('sub') < 16 AS superusers_only \gset
\if :superusers_only
SELECT * FROM skip('only superusers create subscriptions', 2);
\else
SELECT pub('CREATE TABLE lent (id int PRIMARY KEY)', 'ALTER TABLE lent OWNER TO keeper',
           'GRANT SELECT ON lent TO helper WITH GRANT OPTION',
           'SET ROLE helper', 'GRANT SELECT ON lent TO reader', 'RESET ROLE',
           $$CREATE PUBLICATION lent FOR TABLE lent$$, $$ALTER ROLE feed PASSWORD 'feed'$$);
SELECT shell('pub', $$sed -i '1i local all feed scram-sha-256' "$PGDATA/pg_hba.conf" && pg_ctl reload$$);
SELECT sub('CREATE DATABASE lent OWNER keeper', 'GRANT pg_create_subscription TO keeper');
SELECT run('sub/lent', 'CREATE EXTENSION ddl_sync', 'SET ROLE keeper');
SELECT format('CREATE SUBSCRIPTION lent CONNECTION %L PUBLICATION lent WITH (copy_schema, enabled = false)',
              conninfo('pub') || ' user=feed password=feed') AS creating \gset
SELECT refuses('sub/lent', :'creating', '42501.*SET ROLE "helper"',
               'the copy acts as no grantor that its user could not become');
SELECT sub('GRANT helper TO keeper');
SELECT run('sub/lent', :'creating');
SELECT is(pg_temp.grantors('sub/lent', 'lent', 'reader'), '{helper}', 'but as one that it could');
\endif

SELECT * FROM finish();
