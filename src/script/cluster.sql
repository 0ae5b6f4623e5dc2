-- Subscribing to every database of another server.

CREATE OR REPLACE PROCEDURE ddl_sync.subscribe_all(connection text, databases text[] DEFAULT NULL)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_subscribe_all';
COMMENT ON PROCEDURE ddl_sync.subscribe_all IS
    'gives this server the roles and databases of another, and subscribes to each database';

-- The functions below run on the new server.  The old one may not have the extension yet, so
-- subscribe_all() reads its catalogs with plain queries, and hands over their rows as JSON.

-- Returns the options of CREATE DATABASE for the encoding and locale in a row of pg_database.
-- The names of its columns differ between majors.
CREATE OR REPLACE FUNCTION ddl_sync.locale_options(db jsonb) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws(' ',
        format('ENCODING %L LC_COLLATE %L LC_CTYPE %L', pg_encoding_to_char((db ->> 'encoding')::int),
               db ->> 'datcollate', db ->> 'datctype'),
        CASE db ->> 'datlocprovider'
            WHEN 'i' THEN format('LOCALE_PROVIDER icu ICU_LOCALE %L', coalesce(db ->> 'datlocale', db ->> 'daticulocale'))
            WHEN 'b' THEN format('LOCALE_PROVIDER builtin BUILTIN_LOCALE %L', db ->> 'datlocale')
            ELSE 'LOCALE_PROVIDER libc' END,
        'ICU_RULES ' || quote_literal(db ->> 'daticurules'))
$$;

-- Finds the limits of either server that are too low.  What only cutover_all() needs is a warning.
CREATE OR REPLACE FUNCTION ddl_sync.check_cluster_room(server jsonb, added bigint)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH counts AS (
        SELECT count(*) FILTER (WHERE subname = 'ddl_sync_cluster') + added AS databases,
               count(*) FILTER (WHERE subenabled OR subname = 'ddl_sync_cluster') + added AS subscriptions,
               -- The launcher of logical replication is among these.  Those of ddl_sync are not, since they soon exit.
               (SELECT count(*) FROM pg_stat_activity
                WHERE backend_type !~ ('^(client backend|autovacuum .*|background writer|checkpointer|archiver'
                                       '|wal.*|ddl_sync .*|(io|parallel|logical replication.*) worker)$')) AS other_workers,
               (SELECT count(*) FROM jsonb_array_elements_text(server -> 'senders') slot
                WHERE slot NOT IN (SELECT subslotname FROM pg_subscription
                                   WHERE subname = 'ddl_sync_cluster' AND subslotname IS NOT NULL)) AS other_senders
        FROM pg_subscription)
    SELECT DISTINCT ON (node, setting) 'too low', setting,
           format('It is %s on the %s server, and %s needs %s.', present, node, who, needed),
           format('ALTER SYSTEM SET %s = %s; -- then restart the %s server', setting,
                  max(needed) OVER (PARTITION BY node, setting), node),
           CASE who WHEN 'cutover_all()' THEN 'warning' ELSE 'error' END
    FROM counts, LATERAL (VALUES
             -- Copying a schema or a table takes one more of each, and a schema's copy connects twice.
             ('old', 'max_replication_slots', 'subscribing', jsonb_array_length(server -> 'slots') + added + sign(added)),
             ('old', 'max_wal_senders', 'subscribing', other_senders + databases + 2),
             ('old', 'max_wal_senders', 'cutover_all()', other_senders + 2 * databases + 3),
             ('new', 'max_logical_replication_workers', 'subscribing', subscriptions + 1),
             ('new', 'max_sync_workers_per_subscription', 'subscribing', 1),
             ('new', CASE WHEN current_setting('server_version_num')::int >= 180000
                          THEN 'max_active_replication_origins' ELSE 'max_replication_slots' END,
              'subscribing', subscriptions + 1),
             -- Both procedures have a worker in each database.
             ('new', 'max_worker_processes', 'subscribing', other_workers + subscriptions + databases))
         needs (node, setting, who, needed),
         LATERAL (SELECT CASE node WHEN 'old' THEN server ->> setting ELSE current_setting(setting) END::int) has (present)
    WHERE present < needed
    ORDER BY node, setting, needed
$$;

-- Finds what is in the way of subscribing to these databases of the old server.
CREATE OR REPLACE FUNCTION ddl_sync.check_cluster(server jsonb, databases jsonb)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH wanted AS (
        SELECT w.*, d.oid AS here, to_jsonb(d) AS own_row,
               EXISTS (SELECT FROM pg_subscription WHERE subdbid = d.oid AND subname = 'ddl_sync_cluster') AS is_subscribed
        FROM jsonb_to_recordset(databases)
                 w (name text, its_row jsonb, extensions jsonb, tablespaces jsonb, without_identity jsonb,
                    under_policies text[], other_publications jsonb, is_closed bool, name_is_taken bool)
             LEFT JOIN pg_database d ON d.datname = w.name),
    release (version) AS (SELECT extversion FROM pg_extension WHERE extname = 'ddl_sync')
    SELECT *, 'error' FROM (
        SELECT 'wal_level', 'wal_level', 'Subscriptions need it to be logical on the old server.',
               'ALTER SYSTEM SET wal_level = logical; -- then restart the old server'
        WHERE NOT ddl_sync.allows_decoding(server ->> 'wal_level', (server ->> 'server_version_num')::int)
        UNION ALL
        SELECT 'later major', 'server_version', 'The old server is of a later major version, whose roles and databases this one cannot copy.',
               'Subscribe from a server of the same or a later version.'
        WHERE (server ->> 'server_version_num')::int / 10000 > current_setting('server_version_num')::int / 10000
          AND EXISTS (SELECT FROM wanted WHERE NOT is_subscribed)
        UNION ALL
        SELECT 'missing package', 'ddl_sync', format('The old server has %s.', coalesce('release ' || (server ->> 'release'), 'none')),
               format('Install release %s there.', version)
        FROM release WHERE server ->> 'release' IS DISTINCT FROM version
        UNION ALL
        SELECT 'old release', name, format('The old database has ddl_sync %s.', extensions ->> 'ddl_sync'),
               'ALTER EXTENSION ddl_sync UPDATE; -- in that database'
        FROM wanted, release WHERE extensions ->> 'ddl_sync' <> version
        UNION ALL
        SELECT 'missing package', extension, format('It is used in %s.', string_agg(quote_ident(name), ', ' ORDER BY name)),
               'Install the extension''s package on the new server.'
        FROM wanted, jsonb_object_keys(extensions) extension
        WHERE extension NOT IN (SELECT a.name FROM pg_available_extensions a) GROUP BY extension
        UNION ALL
        SELECT 'missing tablespace', tablespace, format('It is used in %s.', string_agg(quote_ident(name), ', ' ORDER BY name)),
               format('CREATE TABLESPACE %I LOCATION ''...''; -- on the new server', tablespace)
        FROM wanted, jsonb_array_elements_text(tablespaces) tablespace
        WHERE tablespace NOT IN (SELECT spcname FROM pg_tablespace) GROUP BY tablespace
        UNION ALL
        SELECT 'no replica identity', format('%s in %I', relation, name),
               'The old server would refuse to update it once it is published. It has REPLICA IDENTITY NOTHING, '
               'or from 18 on a generated column and no key for an identity.',
               format('ALTER TABLE %s REPLICA IDENTITY DEFAULT; -- in that database; with a generated column, add a primary key too', relation)
        FROM wanted, jsonb_array_elements_text(without_identity) relation WHERE NOT is_subscribed
        UNION ALL
        SELECT 'publication of all tables', format('%I in %I', publication, name),
               'It would come to publish ddl_sync''s queue, so its subscribers need the extension. That takes your consent.',
               format('CREATE EXTENSION IF NOT EXISTS ddl_sync; ALTER PUBLICATION %I SET (ddl = ''none''); -- in that database', publication)
        FROM wanted, jsonb_array_elements_text(other_publications) publication WHERE NOT is_subscribed
        UNION ALL
        SELECT 'closed database', name, 'A cutover has closed it on the old server.', 'Leave it out of "databases".'
        FROM wanted WHERE is_closed
        UNION ALL
        SELECT 'name taken', name, 'The old database has a publication ddl_sync_cluster that does not publish everything.',
               'ALTER PUBLICATION ddl_sync_cluster RENAME TO ...; -- in that database'
        FROM wanted WHERE name_is_taken
        UNION ALL
        SELECT 'other server', datname::text, 'Its subscription ddl_sync_cluster has no slot on this old server.',
               'Give the connection string of the earlier call, or drop that subscription.'
        FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
        WHERE subname = 'ddl_sync_cluster' AND NOT coalesce(server -> 'slots' ? subslotname::text, false)
    ) found
    UNION ALL
    -- Nobody has chosen the locale of the database that initdb makes, and it is empty as a rule.
    SELECT 'other locale', name,
           format('The old server has %s, and the new one %s.', ddl_sync.locale_options(its_row), ddl_sync.locale_options(own_row)),
           format('DROP DATABASE %I; -- on the new server, or leave it out of "databases"', name),
           CASE name WHEN 'postgres' THEN 'warning' ELSE 'error' END
    FROM wanted
    WHERE here IS NOT NULL AND NOT is_subscribed AND ddl_sync.locale_options(its_row) <> ddl_sync.locale_options(own_row)
    UNION ALL
    -- That option lets the code of a table's owner run as a superuser, so it is the DBA's to set.
    SELECT 'row security', format('%s in %I', array_to_string(under_policies, ', '), name),
           'From PostgreSQL 16 on, rows are applied as the table''s owner, which FORCE ROW LEVEL SECURITY '
           'forbids. The copy will fail, and no cutover can go ahead.',
           'ALTER SUBSCRIPTION ddl_sync_cluster SET (run_as_owner = true); -- in that database on the new server, '
           'after this call, if you trust the owners of its tables', 'warning'
    FROM wanted
    WHERE under_policies <> '{}' AND current_setting('server_version_num')::int >= 160000
      AND NOT EXISTS (SELECT FROM pg_subscription s WHERE subdbid = here AND subname = 'ddl_sync_cluster'
                      AND (to_jsonb(s) -> 'subrunasowner')::bool)
    UNION ALL
    SELECT * FROM ddl_sync.check_cluster_room(server, (SELECT count(*) FROM wanted WHERE NOT is_subscribed))
$$;
