-- Nothing switches replication off by changing the extension's own objects.
SELECT plan(30);
SELECT replicate();
SELECT pub('CREATE TABLE item (id int PRIMARY KEY, price numeric)', 'INSERT INTO item VALUES (1, 2.50)',
           $$CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'$$,
           'CREATE TABLE parted (LIKE ddl_sync.pg_publication_sync) PARTITION BY LIST (id)');
SELECT catch_up();

-- In a new session, so that the script itself loads the library.
SELECT matches(psql(node, $s$DO $$ DECLARE t text; verb text; BEGIN
                   FOREACH verb IN ARRAY '{DISABLE,ENABLE}'::text[] LOOP
                       FOR t IN SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
                                WHERE schemaname IN ('ddl_sync', 'public') ORDER BY 1 LOOP
                           EXECUTE format('ALTER TABLE %s %s TRIGGER ALL', t, verb);
                       END LOOP;
                   END LOOP; END $$$s$),
               '^(NOTICE:  the triggers of "ddl_sync.pg_publication_sync" stay as they are\nDETAIL:[^\n]*\n?){2}$',
               'a script that switches all triggers off and on passes over the queue, on ' || node)
FROM unnest('{pub,sub}'::text[]) node;
SELECT sub('ALTER TABLE ddl_sync.pg_publication_sync DISABLE TRIGGER receive, SET (fillfactor = 90), ENABLE REPLICA TRIGGER guard');
SELECT is(val('sub', $$SELECT array_agg(tgenabled)::text || (SELECT reloptions::text FROM pg_class WHERE oid = tgrelid)
                       FROM pg_trigger WHERE tgrelid = 'ddl_sync.pg_publication_sync'::regclass GROUP BY tgrelid$$),
          '{A,A}{fillfactor=90}', 'so do statements that name a trigger, whose other subcommands take effect');

SELECT refuses('pub', replace(sql, 'QUEUE', 'ddl_sync.pg_publication_sync'), '^55000: cannot run .* belongs to ddl_sync', sql)
FROM unnest(ARRAY[
    'ALTER TABLE QUEUE SET UNLOGGED',
    'ALTER TABLE QUEUE ADD note text',
    'ALTER TABLE QUEUE REPLICA IDENTITY FULL',
    'ALTER TABLE QUEUE ENABLE ROW LEVEL SECURITY',
    'ALTER TABLE QUEUE ADD PRIMARY KEY (id)',
    'ALTER TABLE QUEUE RENAME TO old_queue',
    'ALTER TABLE QUEUE RENAME message_data TO data',
    'ALTER TABLE QUEUE SET SCHEMA public',
    'ALTER TABLE parted ATTACH PARTITION QUEUE DEFAULT',
    'CREATE INDEX ON QUEUE (lsn)',
    'CREATE TRIGGER audit BEFORE INSERT ON QUEUE FOR EACH ROW EXECUTE FUNCTION nothing()',
    'CREATE RULE mute AS ON INSERT TO QUEUE DO INSTEAD NOTHING',
    'ALTER TRIGGER receive ON QUEUE RENAME TO other',
    'DROP TRIGGER receive ON QUEUE',
    'DROP INDEX ddl_sync.history_store_message_id',
    'ALTER MATERIALIZED VIEW ddl_sync.history_store RENAME TO other',
    'ALTER SCHEMA ddl_sync RENAME TO other',
    'ALTER EXTENSION ddl_sync DROP TABLE QUEUE',
    'ALTER FUNCTION ddl_sync.capture() SET ddl_sync.capture = off',
    $$CREATE OR REPLACE FUNCTION ddl_sync.receive_message() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'$$,
    'ALTER EVENT TRIGGER "!ddl_sync_end" DISABLE',
    'ALTER EVENT TRIGGER "!ddl_sync_start" ENABLE',
    'ALTER EVENT TRIGGER "!ddl_sync_start" RENAME TO zzz']) sql;
SELECT refuses('sub', 'SET ddl_sync.capture = off; DROP TRIGGER receive ON ddl_sync.pg_publication_sync', '^55000',
               'neither capture nor a publication has a say in this');

SELECT is(error_of('pub', $$ALTER TABLE ddl_sync.pg_publication_sync OWNER TO postgres, SET (autovacuum_enabled = on);
                            GRANT SELECT ON ddl_sync.pg_publication_sync TO pg_monitor;
                            COMMENT ON TABLE ddl_sync.pg_publication_sync IS 'ours'$$), NULL,
          'owner, storage, privileges and comments may change');
SELECT is(error_of('pub', 'SET search_path = public, ddl_sync; CREATE TABLE status (id int); CREATE INDEX ON status (id); RESET search_path'),
          NULL, 'a user''s table may have the name of one of the extension''s views');

SELECT pub('ALTER TABLE item ALTER price TYPE bigint USING price * 100');
SELECT converges('statements still replicate');

SELECT * FROM finish();
