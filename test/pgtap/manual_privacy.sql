-- pg_sync_ddl() tells a publication of some tables nothing about the others.
SELECT plan(41);

CREATE FUNCTION pg_temp.sending(ddl text, rest text DEFAULT '') RETURNS text LANGUAGE sql
    RETURN format('SELECT ddl_sync.pg_sync_ddl(%L%s)', ddl, rest);
CREATE FUNCTION pg_temp.running(ddl text) RETURNS text LANGUAGE sql
    RETURN pg_temp.sending(ddl, ', run_locally => true');
CREATE FUNCTION pg_temp.queued() RETURNS text[] LANGUAGE sql
    RETURN vals('pub', $$SELECT message_data FROM ddl_sync.pg_publication_sync
                         WHERE message_type = 'Q' ORDER BY lsn$$);

SELECT run(node, 'CREATE TABLE a (id int PRIMARY KEY, v int)',
           'CREATE TABLE private (id int PRIMARY KEY)', 'CREATE SCHEMA open')
FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate('manual', 'FOR TABLE a (id, v)');
SELECT pub('ALTER TABLE a ADD secret int CONSTRAINT guard CHECK (secret > 0)',
           'CREATE POLICY mine ON a USING (secret = 1)', 'CREATE POLICY plain ON a USING (v = 1)',
           'CREATE SEQUENCE counter OWNED BY a.v');

SELECT refuses('pub', pg_temp.running(statement), '^0A000', 'run here: ' || statement)
FROM unnest(ARRAY['DROP TABLE IF EXISTS private', 'ALTER TABLE private RENAME TO layoffs',
                  'ALTER TABLE IF EXISTS private SET SCHEMA open',
                  'COMMENT ON COLUMN a.secret IS NULL', 'ALTER TABLE a RENAME secret TO other',
                  'ALTER TABLE IF EXISTS a DROP CONSTRAINT guard',
                  'DROP POLICY IF EXISTS mine ON a']) statement;

SELECT refuses('pub', pg_temp.sending(statement), '(?s)^0A000.*HINT:.*run_locally',
               'not run: ' || statement)
FROM unnest(ARRAY['COMMENT ON COLUMN a.secret IS NULL', 'COMMENT ON CONSTRAINT guard ON a IS NULL',
                  'COMMENT ON POLICY mine ON a IS NULL', 'GRANT SELECT (v, secret) ON a TO PUBLIC',
                  'ALTER TABLE a RENAME secret TO other',
                  'ALTER TABLE a RENAME CONSTRAINT guard TO other',
                  'ALTER POLICY mine ON a RENAME TO other', 'DROP POLICY mine ON a',
                  'CREATE POLICY p ON a USING (secret = 1)',
                  'CREATE POLICY p ON a WITH CHECK (id IN (SELECT id FROM private))',
                  'ALTER POLICY plain ON a USING (secret = 1)', 'ALTER POLICY mine ON a TO PUBLIC',
                  'ALTER TABLE a ALTER v TYPE bigint USING secret',
                  'ALTER SEQUENCE counter OWNED BY a.secret', 'CREATE INDEX ON a (secret)',
                  'DROP TABLE a, private', 'DROP TABLE gone', 'DROP INDEX gone']) statement;
SELECT pub('ALTER TABLE private RENAME TO layoffs');
SELECT refuses('pub', pg_temp.sending('ALTER TABLE private RENAME TO layoffs'), '^0A000',
               'a private table is known under its new name');
SELECT pub('ALTER TABLE layoffs RENAME TO private');

SELECT is(error_of('pub', pg_temp.running('DROP TABLE IF EXISTS gone')), NULL,
          'a statement that finds nothing to do is no error');
SELECT is(pg_temp.queued(), '{}', 'none of these is queued');

SELECT pub('DROP POLICY plain ON a', 'DROP SEQUENCE counter');
SELECT pub(statement, pg_temp.sending(statement))
FROM unnest(ARRAY['COMMENT ON COLUMN a.v IS $$shown$$', 'GRANT SELECT (v) ON a TO PUBLIC',
                  'CREATE POLICY p ON a USING (v > 0)', 'ALTER POLICY p ON a RENAME TO q',
                  'ALTER TABLE a RENAME v TO w', 'ALTER TABLE a RENAME TO b',
                  'ALTER TABLE b SET SCHEMA open', 'ALTER TABLE open.b SET SCHEMA public']) statement;
SELECT pub('ALTER TABLE b DROP secret CASCADE');
SELECT converges('what the publication shows can be sent after it has run');

SELECT pub($$CREATE PUBLICATION by_schema FOR TABLES IN SCHEMA open WITH (ddl = 'manual')$$);
SELECT refuses('pub', pg_temp.sending(statement), '(?s)^0A000.*HINT:.*run_locally',
               'not run: ' || statement)
FROM unnest(ARRAY['CREATE TABLE open.t (id int REFERENCES private)',
                  'CREATE TABLE open.t (LIKE private)', 'CREATE TABLE open.t () INHERITS (private)',
                  'CREATE TABLE open.t AS TABLE private']) statement;
SELECT is(error_of('pub', pg_temp.sending(statement, $$, '{by_schema}'$$)), NULL,
          'a published schema needs no table here: ' || statement)
FROM unnest(ARRAY['CREATE TABLE open.t (id int PRIMARY KEY, up int REFERENCES open.t)',
                  'CREATE INDEX ON open.t (up)', 'ALTER TABLE open.t ADD v int',
                  'DROP TABLE open.t']) statement;

SELECT pub('DROP PUBLICATION by_schema',
           $$CREATE PUBLICATION whole FOR ALL TABLES WITH (ddl = 'manual')$$,
           'CREATE TEMP TABLE scratch ()');
SELECT refuses('pub', pg_temp.sending('GRANT SELECT ON b, private TO PUBLIC'), '^0A000.*"pub"',
               'a publication is not passed over for a statement that is partly its own');
SELECT refuses('pub', pg_temp.sending('DROP TABLE IF EXISTS scratch', $$, '{whole}', true$$),
               '(?s)^0A000.*temporary', 'the drop of a temporary table is not sent');
SELECT pub(pg_temp.running('DROP TABLE IF EXISTS only_there'));
SELECT is(vals('pub', $$SELECT publication FROM ddl_sync.pg_publication_sync
                        WHERE message_data ~ 'only_there'$$), '{"{whole}"}',
          'one that finds nothing to do goes to FOR ALL TABLES alone');
SELECT isnt(val('sub', $$SELECT to_regclass('private')$$), NULL,
            'the subscriber has kept its own table');

SELECT * FROM finish();
