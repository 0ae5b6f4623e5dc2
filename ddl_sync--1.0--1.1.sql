\echo Use "ALTER EXTENSION ddl_sync UPDATE TO '1.1'" to load this file. \quit

-- CREATE EXTENSION runs ddl_sync--1.0.sql, which is released and never changes,
-- and then this script.  The library is installed before either runs, so it must
-- also work while the objects that are declared below do not exist yet.

-- Options --------------------------------------------------------------------

CREATE FUNCTION ddl_sync.option_values(catalog regclass, object oid) RETURNS jsonb
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_option_values';

CREATE OR REPLACE VIEW ddl_sync.publications AS
    SELECT p.pubname::text AS publication, o.*
    FROM pg_catalog.pg_publication p,
         pg_catalog.jsonb_to_record(ddl_sync.option_values('pg_catalog.pg_publication', p.oid))
             o (ddl text, ddl_dependencies bool, auto_replica_identity bool);
COMMENT ON VIEW ddl_sync.publications IS 'the options of each publication';

CREATE OR REPLACE VIEW ddl_sync.subscriptions AS
    SELECT s.subname::text AS subscription, o.*
    FROM pg_catalog.pg_subscription s
    JOIN pg_catalog.pg_database d ON d.oid = s.subdbid,
         pg_catalog.jsonb_to_record(ddl_sync.option_values('pg_catalog.pg_subscription', s.oid))
             o (ddl text, role_map jsonb, missing_roles text, on_leave text, on_drop text,
                on_drift text)
    WHERE d.datname = pg_catalog.current_database();
COMMENT ON VIEW ddl_sync.subscriptions IS 'the options of each subscription';
