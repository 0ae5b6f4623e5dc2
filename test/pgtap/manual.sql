-- ddl = 'manual', and sending DDL by hand.
SELECT plan(24);

CREATE FUNCTION pg_temp.sending(ddl text, rest text DEFAULT '') RETURNS text LANGUAGE sql
    RETURN format('SELECT ddl_sync.pg_sync_ddl(%L%s)', ddl, rest);

SELECT refuses('pub', pg_temp.sending('CREATE TABLE t ()'), 'publication',
               'no publication to send to is an error');
SELECT replicate('manual');

SELECT pub('CREATE VIEW silent AS SELECT 1 AS n',
           pg_temp.sending('CREATE VIEW sent AS SELECT 2 AS n; COMMENT ON VIEW sent IS $$;$$'));
SELECT catch_up();
SELECT is(val('sub', $$SELECT to_regclass('silent')$$), NULL, 'nothing is sent by itself');
SELECT is(val('sub', $$SELECT n || obj_description('sent'::regclass) FROM sent$$), '2;',
          'what is sent by hand arrives');
SELECT is(val('pub', $$SELECT to_regclass('sent')$$), NULL, 'and does not run here');
SELECT is(val('pub', 'SELECT count(*) FROM ddl_sync.pg_publication_sync'), '2',
          'each statement is a message');
SELECT pub('DROP VIEW silent', pg_temp.sending('DROP VIEW sent'));

SELECT pub('BEGIN',
           pg_temp.sending('CREATE TABLE log (id int PRIMARY KEY)', ', run_locally => true'),
           'INSERT INTO log VALUES (1)',
           pg_temp.sending('ALTER TABLE log ADD at timestamptz DEFAULT clock_timestamp()',
                           ', run_locally => true'), 'COMMIT');
SELECT converges('run_locally runs it here too, and a new table replicates');
SELECT pub('CREATE TABLE by_hand (id int PRIMARY KEY)',
           pg_temp.sending('CREATE TABLE by_hand (id int PRIMARY KEY)'),
           'INSERT INTO by_hand VALUES (1)');
SELECT converges('so does a table that is created first and sent afterwards');

SELECT val('pub', 'SELECT count(*) FROM ddl_sync.pg_publication_sync') AS queued \gset
SELECT refuses('pub', pg_temp.sending('CREATE TABLE a (); CREATE TABLE'), '^42601',
               'the syntax is checked');
SELECT refuses('pub', pg_temp.sending(statement), 'DDL', statement || ' is refused as no DDL')
FROM unnest(ARRAY['SELECT 1', 'TRUNCATE log', 'COMMIT', 'DO $$ BEGIN END $$', 'SET ROLE postgres',
                  'COPY log TO STDOUT']) statement;
SELECT refuses('pub', pg_temp.sending('CREATE ROLE r'), '^(0A000|22023)',
               'objects of the cluster are refused');
SELECT refuses('pub', pg_temp.sending('CREATE TABLE a ()', $$, '{absent}'$$), '^42704.*"absent"',
               'a missing publication is named');
SELECT refuses('pub',
               pg_temp.sending('CREATE TABLE a (); CREATE TABLE log ()', ', run_locally => true'),
               '^42P07', 'a local failure fails the call');
SELECT pub('CREATE ROLE guest', 'SET ROLE guest');
SELECT refuses('pub', pg_temp.sending('CREATE TABLE a ()', $$, '{pub}'$$), '^42501',
               'the caller must own the publications');
SELECT pub('RESET ROLE');
SELECT is(val('pub', 'SELECT count(*) FROM ddl_sync.pg_publication_sync'), :'queued',
          'a refused call sends nothing');

SELECT pub($$CREATE PUBLICATION narrow FOR TABLE log WITH (ddl = 'manual')$$);
SELECT refuses('pub', pg_temp.sending('CREATE VIEW v AS SELECT 1', $$, '{narrow}'$$),
               'FOR ALL TABLES', 'the publication''s form limits the kinds');
SELECT refuses('pub', pg_temp.sending('ALTER TABLE by_hand ADD v int', $$, '{narrow}'$$),
               'by_hand|narrow', 'and the tables');
SELECT pub(pg_temp.sending('ALTER TABLE log ADD elsewhere int', $$, '{narrow}'$$),
           'DROP PUBLICATION narrow');
SELECT converges('only the named publications get it');

SELECT pub($$ALTER PUBLICATION pub SET (ddl = 'all')$$, 'ALTER TABLE log ADD automatic int');
SELECT catch_up();
SELECT is(val('sub', $$SELECT to_jsonb(log) ? 'automatic' FROM log$$), 'f',
          'a manual subscription passes over captured DDL');
SELECT sub('ALTER TABLE log ADD automatic int', $$ALTER SUBSCRIPTION sub SET (ddl = 'table')$$);
SELECT pub(pg_temp.sending('ALTER TABLE log ADD once int', ', run_locally => true'),
           pg_temp.sending('CREATE VIEW unwanted AS SELECT 1'));
SELECT converges('beside capture it is sent once, and a subscription with kinds takes only those');

SELECT * FROM finish();
