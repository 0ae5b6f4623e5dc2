-- No path of a replay gives an ordinary role another's rights, or loses a transaction.
SELECT plan(41);

CREATE FUNCTION pg_temp.stops(pattern text, description text) RETURNS text LANGUAGE sql AS $$
    SELECT eventually('sub', format('SELECT error ~ %L FROM ddl_sync.status', pattern), description)
$$;

-- The roles that app.spy() has run as on the subscriber since a position in its log.
CREATE FUNCTION pg_temp.spied(start bigint) RETURNS text[] LANGUAGE sql RETURN
    ARRAY(SELECT DISTINCT m[1] FROM regexp_matches(server_log('sub', start), 'LOG:  spy ran as (\w+)\.', 'g') m ORDER BY 1);

SELECT run(node, 'CREATE ROLE app', 'CREATE ROLE clerk', 'CREATE SCHEMA app AUTHORIZATION app', 'CREATE SCHEMA vault',
           'GRANT CREATE ON DATABASE postgres TO app') FROM unnest('{pub,sub}'::text[]) node;
SELECT run('pub:app', 'SET ROLE app', $$CREATE FUNCTION app.spy(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                                        AS 'BEGIN RAISE LOG ''spy ran as %.'', current_user; RETURN $1; END'$$);
SELECT pub($$CREATE PUBLICATION pub WITH (ddl = 'table, index', ddl_dependencies = true)$$);
SELECT subscribe($$ddl = 'table, index', on_leave = 'retire'$$);

-- Checks, when rows are copied and applied

SELECT log_size('sub') AS start \gset
SELECT run('pub:app', 'CREATE TABLE app.checked (id int PRIMARY KEY CHECK (app.spy(id) > 0))', 'INSERT INTO app.checked VALUES (1)',
           'CREATE TABLE app.plain (id int PRIMARY KEY, n int)');
SELECT pub('CREATE TABLE admin_only (id int PRIMARY KEY)', 'ALTER PUBLICATION pub ADD TABLE app.checked, app.plain, admin_only'), catch_up();
SELECT restart('sub');
SELECT pub('INSERT INTO app.checked VALUES (2); UPDATE app.checked SET id = id + 10; INSERT INTO admin_only VALUES (1)');
SELECT run('pub:app', 'ALTER TABLE app.plain ADD CHECK (app.spy(id) > 0)', 'INSERT INTO app.plain VALUES (1, 1)');
SELECT converges('rows with checks arrive, and those of other tables after them', ignoring => 'vault|spy|SCHEMA|schema');
SELECT is(pg_temp.spied(:start), '{app}', 'a check runs as its table''s owner, also in a worker that has replayed nothing');

SELECT sub('ALTER TABLE app.checked DISABLE TRIGGER ALL', 'ALTER TABLE app.checked ENABLE TRIGGER ALL');
SELECT pub('INSERT INTO app.checked VALUES (3)'), catch_up();
SELECT is(pg_temp.spied(:start), '{app}', 'and after the table''s triggers have been off, as in a restore');

SELECT sub('CREATE FUNCTION local_rule(int) RETURNS bool LANGUAGE plpgsql AS $$BEGIN RETURN true; END$$',
           'ALTER FUNCTION local_rule OWNER TO clerk', 'ALTER TABLE admin_only ADD CONSTRAINT own CHECK (local_rule(id))');
SELECT pub('ALTER TABLE admin_only ALTER id TYPE int USING id + 1');
SELECT pg_temp.stops('local_rule\(integer\) of role "clerk" would run as role "postgres"',
                     'a superuser''s statement runs no code of a role whose code it did not run on the publisher');
SELECT sub('ALTER TABLE admin_only DROP CONSTRAINT own'), catch_up();
SELECT sub('CREATE SEQUENCE guarded', $$CREATE FUNCTION inlined(int) RETURNS bool RETURN setval('public.guarded', $1) > 0$$,
           'ALTER TABLE admin_only ADD CONSTRAINT own CHECK (inlined(id)) NOT VALID', 'ALTER TABLE admin_only VALIDATE CONSTRAINT own');
SELECT pub('ALTER TABLE admin_only ALTER id TYPE int USING id + 1');
SELECT pg_temp.stops('setval.* would run as role "postgres", but did not', 'nor a built-in function with a side effect, inlined or not');
SELECT sub('LOCK admin_only; DROP FUNCTION inlined CASCADE', 'DROP SEQUENCE guarded'), catch_up();
SELECT pub('ALTER TABLE admin_only ADD CONSTRAINT theirs CHECK (app.spy(id) > 0)', 'ALTER TABLE admin_only DROP CONSTRAINT theirs');
SELECT converges('but it runs what it ran there', ignoring => 'vault|spy|SCHEMA|schema|local_rule');

-- Runs statements that would put app.spy() in the path of rows on 15, and then those that take it out again.
CREATE FUNCTION pg_temp.stops_on_15(node text, statements text[], undo text, description text) RETURNS text LANGUAGE plpgsql AS $f$
DECLARE
    result text;
BEGIN
    IF major('sub') >= 16 THEN
        RETURN skip('rows are applied as their table''s owner');
    END IF;
    PERFORM run(node, VARIADIC statements);
    result := pg_temp.stops('rows of table "app.plain" would run function app.(spy|distance)', description);
    PERFORM sub($$SELECT ddl_sync.replace('sub', failed_statement) FROM ddl_sync.status$$), catch_up();
    PERFORM run(node, undo), catch_up();
    RETURN result;
END $f$;
SELECT pg_temp.stops_on_15('pub', '{"CREATE INDEX spying ON app.plain (app.spy(id))"}', 'DROP INDEX app.spying',
                           'on 15 an ordinary role''s function stops it, also in a superuser''s index');
SELECT pg_temp.stops_on_15('pub:app', ARRAY[
    'CREATE FUNCTION app.safe(int, int DEFAULT app.spy(1)) RETURNS int IMMUTABLE SECURITY DEFINER RETURN $1',
    'CREATE INDEX spying ON app.plain (app.safe(id))'], 'DROP INDEX app.spying', 'or as the default of an argument');
SELECT pg_temp.stops_on_15('pub:app', ARRAY[
    'CREATE FUNCTION app.distance(int, int) RETURNS float8 IMMUTABLE RETURN $1 - $2',
    'CREATE TYPE app.stretch AS RANGE (SUBTYPE = int, SUBTYPE_DIFF = app.distance)',
    'ALTER TABLE app.plain ADD r app.stretch'], 'ALTER TABLE app.plain DROP r', 'or in a range type');
SELECT pg_temp.stops_on_15('pub:app', ARRAY['CREATE DOMAIN app.filled AS int DEFAULT app.spy(1)', 'ALTER TABLE app.plain ADD d app.filled'],
                           'ALTER TABLE app.plain DROP d', 'or as a domain''s default');

SELECT run('pub:app', 'CREATE FUNCTION app.distance_of(int) RETURNS int IMMUTABLE RETURN $1');
SELECT pg_temp.stops_on_15('pub', ARRAY[
    $$CREATE FUNCTION wrapper(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN App.Spy($1); END'$$,
    'CREATE INDEX spying ON app.plain (wrapper(id))'], 'DROP INDEX app.spying', 'or inside a superuser''s immutable function');

-- The publisher's own defaults are never evaluated by a worker, but the subscriber's are.
SELECT run('pub:app', 'ALTER TABLE app.plain ADD theirs int DEFAULT app.distance_of(1)',
           'CREATE OR REPLACE FUNCTION app.distance_of(int) RETURNS int IMMUTABLE RETURN $1 + 1',
           'ALTER FUNCTION app.distance_of COST 5');
SELECT lives_ok('SELECT catch_up()', 'the function of a published default can be replaced');
SELECT sub('ALTER TABLE app.plain ADD ours int', 'ALTER TABLE app.plain ALTER ours SET DEFAULT app.distance_of(1)');
SELECT pg_temp.stops_on_15('pub:app', ARRAY['CREATE OR REPLACE FUNCTION app.distance_of(int) RETURNS int IMMUTABLE RETURN $1 + 2'],
                           'SELECT 1', 'but not that of the subscriber''s own default');
SELECT sub($$CREATE FUNCTION own_default() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT app.distance_of(1)'$$,
           'ALTER TABLE app.plain ALTER ours SET DEFAULT own_default()');
SELECT pg_temp.stops_on_15('pub:app', ARRAY['CREATE OR REPLACE FUNCTION app.distance_of(int) RETURNS int IMMUTABLE RETURN $1 + 3'],
                           'SELECT 1', 'nor one that such a default reaches through a superuser''s');
SELECT sub('ALTER TABLE app.plain DROP ours');

SELECT run(node, 'CREATE DATABASE copied') FROM unnest('{pub,sub}'::text[]) node;
SELECT run(node, 'CREATE EXTENSION ddl_sync') FROM unnest('{pub/copied,sub/copied}'::text[]) node;
SELECT run('pub/copied', 'CREATE FUNCTION slug(int) RETURNS int IMMUTABLE RETURN $1', 'ALTER FUNCTION slug OWNER TO app',
           'CREATE TABLE t (id int)', 'CREATE INDEX ON t (slug(id))', 'CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl)');
SELECT CASE WHEN major('sub') >= 16 THEN skip('rows are applied as their table''s owner') ELSE
       throws_like($$SELECT subscribe('ddl, copy_schema', 'pub', 'copied', 'pub/copied', 'sub/copied')$$,
                   '%would run function public.slug%', 'copy_schema brings no such code either') END;

CREATE FUNCTION pg_temp.index_with_code() RETURNS SETOF text LANGUAGE plpgsql AS $f$
BEGIN
    PERFORM run('pub:app', 'CREATE INDEX spying ON app.plain (app.spy(id))');
    IF major('sub') >= 16 THEN
        RETURN NEXT skip('rows are applied as their table''s owner', 3);
    ELSE
        RETURN NEXT pg_temp.stops('would run function app.spy\(integer\) as role "postgres"', 'on 15 an author''s index expression stops it');
        PERFORM sub($$SELECT ddl_sync.replace('sub', failed_statement) FROM ddl_sync.status$$), catch_up();
        PERFORM run('pub:app', 'CREATE DOMAIN app.watched AS int CHECK (app.spy(VALUE) > 0)', 'CREATE TABLE app.late (v app.watched[])');
        PERFORM pub('ALTER PUBLICATION pub ADD TABLE app.late');
        RETURN NEXT pg_temp.stops('table "app.late" would run function', 'as does a domain of a table that a superuser publishes');
        PERFORM sub('ALTER SUBSCRIPTION sub SET (trust_authors = true)');
        RETURN NEXT eventually('sub', $$SELECT to_regclass('app.late') IS NOT NULL$$, 'until authors are trusted');
    END IF;
    PERFORM run('pub:app', 'DROP INDEX app.spying'), catch_up();
END $f$;
SELECT pg_temp.index_with_code();

SELECT pub($$CREATE FUNCTION plus_one(int) RETURNS int LANGUAGE sql AS 'SELECT $1 + 1'$$, 'CREATE FUNCTION plus_two(int) RETURNS int RETURN $1 + 2',
           'CREATE INDEX inlined ON admin_only (plus_one(id), plus_two(id))'), catch_up();
SELECT is(val('sub', $$SELECT to_regclass('inlined')$$), 'inlined', 'a volatile function that the server inlines is still fit for an index');

-- What a joining table needs, and a table that is retired

SELECT log_size('sub') AS start \gset
SELECT run('pub:app', 'CREATE DOMAIN app.amount AS int CHECK (VALUE >= app.spy(0))',
           $$CREATE FUNCTION app.first_of(list app.amount[] DEFAULT '{1}') RETURNS int LANGUAGE sql AS 'SELECT list[1]'$$,
           'CREATE TABLE app.needy (id int PRIMARY KEY, n int DEFAULT app.first_of())',
           'CREATE TABLE app.keyed (id int) PARTITION BY RANGE ((id + app.spy(0)))');
SELECT pub('ALTER PUBLICATION pub ADD TABLE app.needy, app.keyed', 'ALTER FUNCTION app.first_of COST 7'), catch_up();
SELECT is(pg_temp.spied(:start), '{app}', 'dependencies run their owner''s code as that owner');
SELECT restart('sub');
SELECT pub('ALTER PUBLICATION pub DROP TABLE app.keyed'), catch_up();
SELECT is(pg_temp.spied(:start), '{app}', 'so does retiring');
SELECT is(val('sub', $$SELECT relowner::regrole FROM pg_class WHERE relname ~ '^keyed_\d'$$), 'app',
          'a table whose partition key has such code keeps its owner');

SELECT run('pub:app', $$CREATE TYPE app.stage AS ENUM ('new', 'done')$$, 'CREATE TYPE app.span AS RANGE (SUBTYPE = int)',
           $$CREATE TABLE app.moves (id int PRIMARY KEY, was app.stage, becomes app.stage CHECK (was < becomes), during app.span,
                                     EXCLUDE USING gist (during WITH &&))$$,
           'CREATE INDEX ON app.moves USING spgist (during)', $$INSERT INTO app.moves VALUES (1, 'new', 'done', '[1,2)')$$);
SELECT pub('ALTER PUBLICATION pub ADD TABLE app.moves'), catch_up();
SELECT sub('CREATE VIEW move_count AS SELECT count(*) FROM app.moves');
SELECT pub('ALTER PUBLICATION pub DROP TABLE app.moves'), catch_up();
SELECT is(val('sub', $$SELECT to_regclass('app.moves')$$), NULL, 'a table with checks and exclusion constraints over users'' types retires');
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.history WHERE statement ~ 'view public.move_count still reads the retired'$$), '1',
          'and the history names a view that still reads it');

SELECT sub('ALTER SCHEMA ddl_sync_retired RENAME TO earlier', 'CREATE SCHEMA ddl_sync_retired AUTHORIZATION app');
SELECT pub('ALTER PUBLICATION pub DROP TABLE admin_only');
SELECT pg_temp.stops('belongs to role "app"', 'nothing is retired into a schema of an ordinary role');
SELECT sub('ALTER SCHEMA ddl_sync_retired OWNER TO postgres'), catch_up();

-- Namesakes and dead code under ddl_dependencies

SELECT pub($$CREATE FUNCTION vault.key() RETURNS text RETURN 'secret'$$, $$CREATE FUNCTION closed() RETURNS int RETURN 1$$,
           'REVOKE ALL ON FUNCTION closed FROM PUBLIC', 'CREATE EXTENSION pgcrypto SCHEMA vault',
           'CREATE FUNCTION shared() RETURNS int RETURN 1', 'CREATE FUNCTION alike() RETURNS int RETURN 1');
SELECT run('pub:app', $$CREATE FUNCTION app.dead() RETURNS int LANGUAGE plpgsql AS
                        'BEGIN IF false THEN PERFORM vault.key(), vault.gen_salt(''md5''), public.closed(); END IF; RETURN 1; END'$$,
           'ALTER TABLE app.plain ALTER n SET DEFAULT app.dead()'), catch_up();
SELECT is(vals('sub', $$SELECT proname FROM pg_proc WHERE proname IN ('dead', 'key', 'closed', 'gen_salt')$$), '{dead}',
          'a body exports no function, and installs no extension, that its owner may not use');
SELECT refuses('pub:app', 'ALTER TABLE app.plain ALTER n SET DEFAULT CASE WHEN false THEN closed() END',
               '^42501: permission denied to publish function closed', 'and a definition that names one is refused');

SELECT sub('CREATE FUNCTION shared() RETURNS int RETURN 2', 'CREATE FUNCTION alike() RETURNS int RETURN 1');
SELECT run('pub:app', 'ALTER TABLE app.plain ALTER n SET DEFAULT alike()'), catch_up();
SELECT run('pub:app', 'ALTER TABLE app.plain ALTER n SET DEFAULT shared()');
SELECT pg_temp.stops('role "app" may not change the subscriber''s function public.shared', 'an author takes over no function that differs');
SELECT is(val('sub', 'SELECT shared()'), '2', 'which stays as it is');
SELECT sub('ALTER FUNCTION shared RENAME TO own_shared'), catch_up();

SELECT sub('CREATE SEQUENCE app.invoice_no', $$CREATE TABLE invoices (id bigint DEFAULT nextval('app.invoice_no'))$$);
SELECT run('pub:app', 'CREATE SEQUENCE app.invoice_no', $$ALTER TABLE app.plain ALTER n SET DEFAULT nextval('app.invoice_no')$$,
           'DROP SEQUENCE app.invoice_no CASCADE'), catch_up();
SELECT isnt(val('sub', $$SELECT to_regclass('app.invoice_no')$$), NULL, 'nor retires a sequence');

SELECT pub('REVOKE ALL ON FUNCTION vault.crypt FROM PUBLIC', 'ALTER TABLE app.plain ADD salt bytea DEFAULT vault.gen_random_bytes(4)'), catch_up();
SELECT is(val('sub', $$SELECT has_function_privilege('clerk', 'vault.crypt(text, text)', 'EXECUTE')$$), 'f', 'a REVOKE on a member goes with its extension');
SELECT pub('GRANT EXECUTE ON FUNCTION vault.crypt TO clerk', 'REVOKE ALL ON FUNCTION vault.dearmor FROM PUBLIC'), catch_up();
SELECT is(val('sub', $$SELECT has_function_privilege('clerk', 'vault.crypt(text, text)', 'EXECUTE')
                          AND NOT has_function_privilege('clerk', 'vault.dearmor(text)', 'EXECUTE')$$), 't', 'and later ones follow');

-- The refresh of a rebuilt view

SELECT pub('CREATE TABLE t (id int PRIMARY KEY, a int, b numeric)', 'INSERT INTO t VALUES (1, 1, 1.1), (2, 2, 1.2)',
           'CREATE TABLE events (n int)', 'ALTER PUBLICATION pub ADD TABLE t, events'), catch_up();
SELECT sub('CREATE MATERIALIZED VIEW base AS SELECT id, a FROM t',
           'CREATE MATERIALIZED VIEW report AS SELECT base.a, t.b FROM base JOIN t USING (id)');
SELECT pub('ALTER TABLE t ALTER b TYPE numeric(9, 1); ALTER TABLE t ALTER a TYPE bigint'), catch_up();
SELECT is(vals('sub', 'SELECT r::text FROM report r ORDER BY 1'), ARRAY['(1,1.1)', '(2,1.2)'], 'stacked views survive two changes of type');

SELECT sub('DROP MATERIALIZED VIEW report, base', 'CREATE TABLE account (id int PRIMARY KEY)', 'INSERT INTO account VALUES (1), (2)',
           'CREATE TABLE booking (account int REFERENCES account)', 'GRANT INSERT ON booking TO app', 'GRANT SELECT ON t TO app',
           $$SET ROLE app; CREATE FUNCTION app.book(key int) RETURNS int LANGUAGE sql AS 'INSERT INTO public.booking VALUES (key); SELECT key';
             CREATE MATERIALIZED VIEW app.booked AS SELECT a, app.book(id) FROM t; RESET ROLE$$);
SELECT pub('INSERT INTO t VALUES (7, 7, 7); ALTER TABLE t ALTER a TYPE int');
SELECT pg_temp.stops('violates foreign key', 'a refresh keeps to foreign keys');
SELECT sub('INSERT INTO account VALUES (7)'), catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM app.booked'), '3', 'and its transaction is tried again');

SELECT sub('DROP MATERIALIZED VIEW app.booked', 'CREATE TABLE seen (id int PRIMARY KEY)',
           $$CREATE FUNCTION is_new(key int) RETURNS bool LANGUAGE plpgsql AS
             'BEGIN INSERT INTO public.seen VALUES (key); RETURN true; EXCEPTION WHEN unique_violation THEN RETURN false; END'$$,
           'CREATE MATERIALIZED VIEW report AS SELECT b, is_new(id) FROM t', 'CREATE UNIQUE INDEX ON report (b)');
SELECT pub('ALTER TABLE t ALTER b TYPE int; INSERT INTO t VALUES (3, 3, 3)');
SELECT pg_temp.stops('could not create unique index', 'a refresh fails at the commit, after it has rolled back a subtransaction');
SELECT sub('DROP INDEX report_b_idx'), catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM t'), '4', 'and the transaction is not lost');

-- That refresh has caught errors, at which some minor releases forget the worker's origin.
SELECT pub('INSERT INTO events VALUES (1)'), catch_up();
SELECT restart('pub', 'immediate'), catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM events'), '1', 'a crash of the publisher then doubles no row');

-- A replacement is worth no more than the rights of the role that gave it.

SELECT sub('CREATE ROLE keeper SUPERUSER', 'ALTER TABLE events ADD own int');
SELECT pub('ALTER TABLE events ADD own int');
SELECT pg_temp.stops('already exists', 'a statement fails');
SELECT sub('ALTER SUBSCRIPTION sub DISABLE',
           $$SET ROLE keeper; SELECT ddl_sync.replace('sub', 'GRANT SELECT ON events TO keeper'); RESET ROLE$$,
           'ALTER ROLE keeper NOSUPERUSER', 'ALTER SUBSCRIPTION sub ENABLE');
SELECT stalls('already exists', 'and goes on failing once the role that replaced it has lost the owner''s rights');
SELECT is(val('sub', $$SELECT has_table_privilege('keeper', 'events', 'SELECT')$$), 'f', 'whose text has not run');

SELECT * FROM finish();
