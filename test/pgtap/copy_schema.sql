-- copy_schema: from an empty database to a running subscription.
SELECT plan(18);

CREATE FUNCTION pg_temp.creating(name text, publication text,
                                 options text) RETURNS text LANGUAGE sql
    RETURN format('CREATE SUBSCRIPTION %s CONNECTION %L PUBLICATION %s WITH (copy_schema = true, %s)',
                  name, conninfo('pub'), publication, options);

SELECT pub('CREATE ROLE clerk', 'CREATE SCHEMA app AUTHORIZATION clerk',
           'CREATE EXTENSION citext SCHEMA app', $$CREATE TYPE app.state AS ENUM ('new')$$,
           'CREATE TABLE app.account (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, mail app.citext UNIQUE, state app.state)',
           'CREATE TABLE entry (id serial PRIMARY KEY, account int REFERENCES app.account) PARTITION BY HASH (id)',
           'CREATE TABLE entry_0 PARTITION OF entry FOR VALUES WITH (MODULUS 1, REMAINDER 0)',
           'CREATE INDEX ON entry (account)',
           E'CREATE FUNCTION app.f() RETURNS text LANGUAGE sql AS $$SELECT ''\n\\restrict x\n''$$',
           'CREATE VIEW app.v AS SELECT id FROM entry',
           'CREATE MATERIALIZED VIEW app.m AS SELECT 1 AS n', 'GRANT SELECT ON entry TO clerk',
           $$COMMENT ON TABLE entry IS 'ledger'$$,
           $$INSERT INTO app.account (mail, state) VALUES ('a@x', 'new')$$,
           'INSERT INTO entry (account) VALUES (1)', 'CREATE TABLE counter (id int PRIMARY KEY)',
           'CREATE FOREIGN DATA WRAPPER nowhere', 'CREATE SERVER far FOREIGN DATA WRAPPER nowhere',
           'CREATE USER MAPPING FOR clerk SERVER far', 'INSERT INTO counter VALUES (1)',
           'CREATE FUNCTION on_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN END $$',
           'CREATE EVENT TRIGGER local_only ON sql_drop EXECUTE FUNCTION on_ddl()',
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);

SELECT refuses('sub', pg_temp.creating('sub', 'pub', $$ddl = 'all'$$), '"clerk"',
               'a missing role fails the copy');
SELECT is(val('sub', $$SELECT count(*) FROM pg_namespace WHERE nspname = 'app'$$), '0',
          'which leaves no half-made schema');
SELECT eventually('pub', 'SELECT count(*) = 0 FROM pg_replication_slots', 'and no slot');
SELECT refuses('sub', pg_temp.creating('sub', 'pub', $$ddl = 'all', connect = false$$),
               'copy_schema', 'it needs a connection');
SELECT sub('CREATE ROLE clerk');

SELECT pub('CREATE SEQUENCE halt');
SELECT run_in_background('pub:migrator', $$DO $do$ BEGIN FOR i IN 1..1000 LOOP
    EXECUTE format('ALTER TABLE counter ADD c%s int DEFAULT %1$s', i);
    ALTER TABLE counter ALTER id TYPE int USING id + 1;
    COMMIT;
    EXIT WHEN (SELECT is_called FROM halt);
    PERFORM pg_sleep(0.02);
END LOOP; END $do$ $$);
SELECT matches(psql('sub', pg_temp.creating('sub', 'pub', $$ddl = 'all'$$)),
               '(?s)^(?!.*ERROR).*NOTICE.*schema', 'the copy reports its progress');
SELECT pub($$SELECT nextval('halt')$$), await('pub:migrator');
SELECT converges('all arrives, and DDL that ran meanwhile is applied once');
SELECT is(vals('sub', $$SELECT d::text FROM ddl_sync.diff('sub') d$$), '{}', 'diff agrees');
SELECT is(val('sub',
          $$SELECT (SELECT count(*) FROM pg_publication) + (SELECT count(*) FROM pg_user_mapping)
                + (SELECT count(*) FROM pg_event_trigger WHERE evtname = 'local_only')$$), '0',
          'publications, user mappings and event triggers are not copied');
SELECT sub('DROP SUBSCRIPTION sub');

SELECT pub('CREATE TABLE app.wide (id int PRIMARY KEY, hidden int)',
           'CREATE INDEX ON app.wide (hidden)', 'INSERT INTO app.wide VALUES (1, 1)',
           $$CREATE PUBLICATION part FOR TABLE entry, app.wide (id) WITH (ddl = 'table, index')$$);
SELECT sub('CREATE DATABASE part', 'CREATE DATABASE bare', 'CREATE DATABASE slotted');
SELECT run('sub/part', 'CREATE EXTENSION ddl_sync',
           pg_temp.creating('part', 'part', $$ddl = 'table, index'$$));
SELECT catch_up('pub', 'sub/part');
SELECT is(vals('sub/part',
          $$SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'app') ORDER BY 1$$),
          '{entry,entry_0,wide}', 'a FOR TABLE publication gives its own tables');
SELECT is(val('sub/part', 'SELECT wide::text || entry::text FROM app.wide, entry'), '(1)(1,1)',
          'with their published columns and rows');
SELECT is(vals('sub/part', $$SELECT d::text FROM ddl_sync.diff('part') d$$), '{}',
          'and with nothing that diff would miss');

SELECT run('sub/bare', 'CREATE EXTENSION ddl_sync',
           pg_temp.creating('bare', 'part',
                            $$ddl = 'table', copy_data = false, slot_name = own_slot$$));
SELECT is(val('sub/bare',
              $$SELECT count(*) FROM entry WHERE to_regclass('entry_account_idx') IS NULL$$), '0',
          'copy_data = false copies the schema alone');
SELECT is(val('sub/bare', $$SELECT to_regclass('entry_account_idx')$$), NULL,
          'and only of the subscription''s kinds');
SELECT is(vals('pub',
               $$SELECT slot_name FROM pg_replication_slots WHERE slot_name !~ '^pg_' ORDER BY 1$$),
          '{own_slot,part}', 'each subscription has its one slot');

SELECT run('sub/slotted', 'CREATE EXTENSION ddl_sync');
SELECT refuses('sub/slotted',
               pg_temp.creating('slotted', 'part', 'slot_name = NONE, enabled = false'),
               'slot_name = NONE and copy_schema', 'it needs a slot');
SELECT refuses('sub/slotted', pg_temp.creating('slotted', 'part', 'create_slot = false'),
               '"slotted" does not exist', 'one that is there before the schema is read');
SELECT is(vals('pub',
               $$SELECT slot_name FROM pg_replication_slots WHERE slot_name !~ '^pg_' ORDER BY 1$$),
          '{own_slot,part}', 'and neither refusal leaves one behind');
SELECT pub($$SELECT slot_name FROM pg_create_logical_replication_slot('slotted', 'pgoutput')$$,
           'ALTER TABLE entry ADD early int');
SELECT run('sub/slotted',
           pg_temp.creating('slotted', 'part', $$ddl = 'table, index', create_slot = false$$));
SELECT pub('ALTER TABLE entry ADD late int');
SELECT catch_up('pub', 'sub/slotted');
SELECT is(vals('sub/slotted', $$SELECT d::text FROM ddl_sync.diff('slotted') d$$), '{}',
          'a slot that the user brings is lined up with the copy');

SELECT * FROM finish();
