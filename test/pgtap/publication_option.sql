-- The ddl option of a publication: its rules, and that it belongs to the object.
-- nodes: pub
SELECT plan(36);

CREATE FUNCTION pg_temp.option(name text) RETURNS text LANGUAGE sql
    RETURN val('pub',
               format($$SELECT replace(coalesce(ddl, 'none'), ' ', '') FROM ddl_sync.publications
                               WHERE publication = %L$$, name));

SELECT pub('CREATE TABLE t (id int PRIMARY KEY)', 'CREATE ROLE keeper', 'CREATE ROLE stranger',
           $$CREATE PUBLICATION listed FOR TABLE t WITH (ddl = 'INDEX , table,index')$$,
           $$CREATE PUBLICATION whole FOR ALL TABLES WITH (ddl = 'none')$$,
           'CREATE PUBLICATION folder FOR TABLES IN SCHEMA public');
SELECT is(pg_temp.option('listed'), 'table,index', 'case, spaces and repeats do not matter');
SELECT is(pg_temp.option('folder'), 'none', 'the default is off');

SELECT refuses('pub', format('ALTER PUBLICATION %s SET (ddl = %L)', name, kind), 'FOR ALL TABLES',
               format('%s is refused on the publication "%s"', kind, name))
FROM unnest('{listed,folder}'::text[]) name,
     unnest('{type,function,domain,trigger,view,rule,schema,extension,all}'::text[]) kind;
SELECT refuses('pub', $$ALTER PUBLICATION whole SET (ddl = 'table, views')$$,
               '(?s)^22023.*"views".*extension', 'an unknown value is named, with the valid ones');
SELECT refuses('pub', $$ALTER PUBLICATION whole SET (ddl = 'table, manual')$$, 'manual',
               'manual stands alone');
SELECT refuses('pub', $$ALTER PUBLICATION whole SET (ddl = 'table', ddl = 'index')$$, '^42601',
               'the option cannot be given twice');
SELECT refuses('pub', $$ALTER PUBLICATION listed SET (publish = 'update')$$, 'insert',
               'inserts must stay published');
SELECT refuses('pub', $$CREATE PUBLICATION bad WITH (publish = 'delete', ddl = 'table')$$, 'insert',
               'and be published from the start');
SELECT is(pg_temp.option('listed'), 'table,index', 'a refusal changes nothing');

SELECT pub('ALTER PUBLICATION listed OWNER TO keeper', 'SET ROLE stranger');
SELECT refuses('pub', $$SELECT ddl_sync.set_publication_ddl('listed', 'none')$$, '^42501',
               'only the owner calls the function');
SELECT refuses('pub', $$ALTER PUBLICATION listed SET (ddl = 'none')$$, '^42501',
               'or alters the option');
SELECT pub('SET ROLE keeper', $$ALTER PUBLICATION listed SET (ddl = 'none')$$,
           $$ALTER PUBLICATION listed SET (ddl = 'table')$$, 'RESET ROLE');
SELECT is(pg_temp.option('listed'), 'table', 'the owner needs no further grant');

SELECT pub('ALTER PUBLICATION listed RENAME TO "Odd, name"');
SELECT is(pg_temp.option('Odd, name'), 'table', 'the option follows a rename');
SELECT pub($$ALTER PUBLICATION "Odd, name" SET (ddl = 'none', publish = 'update')$$);
SELECT is(vals('pub', $$SELECT tablename FROM pg_publication_tables WHERE pubname = 'Odd, name'$$),
          '{t}', 'switching it off takes the queue out of the publication');
SELECT pub($$ALTER PUBLICATION folder SET (ddl = 'table')$$, 'DROP PUBLICATION folder',
           'CREATE PUBLICATION folder');
SELECT is(pg_temp.option('folder'), 'none', 'the option goes with a drop');

SELECT pub($$DO $do$ BEGIN FOR i IN 1..2 LOOP
                 CREATE PUBLICATION again WITH (ddl = 'table');
                 IF i = 1 THEN DROP PUBLICATION again; END IF;
             END LOOP; END $do$ $$);
SELECT is(pg_temp.option('again'), 'table', 'a cached statement keeps its option for the next run');

SELECT pub('CREATE PUBLICATION most FOR ALL TABLES WITH (ddl)', 'CREATE PUBLICATION few WITH (ddl)',
           'ALTER PUBLICATION few OWNER TO keeper', 'CREATE TABLE kept (id int)',
           'ALTER TABLE kept OWNER TO keeper');
SELECT is(pg_temp.option('most') || ' ' || pg_temp.option('few'), 'all table,index',
          'with no value, it is the most that the form allows');
SELECT pub('SET ROLE keeper', 'ALTER PUBLICATION few SET TABLE kept, ddl_sync.pg_publication_sync',
           'RESET ROLE');
SELECT is(vals('pub', $$SELECT tablename || ' ' || (rowfilter IS NOT NULL) FROM pg_publication_tables
                        WHERE pubname = 'few' ORDER BY 1$$),
          '{"kept false","pg_publication_sync true"}',
          'an owner may name the queue in SET TABLE, and it keeps its filter');

SELECT pub($$CREATE FUNCTION tell() RETURNS event_trigger LANGUAGE plpgsql
             AS 'BEGIN RAISE NOTICE ''saw %'', (SELECT min(object_identity) FROM pg_event_trigger_ddl_commands()); END'$$,
           'CREATE TABLE watched (id int)', 'CREATE EVENT TRIGGER tell ON ddl_command_end EXECUTE FUNCTION tell()');
SELECT matches(psql('pub', 'ALTER PUBLICATION few ADD TABLE watched'), 'saw public.watched in publication few',
               'another event trigger is told of the tables that are added');

SELECT * FROM finish();
