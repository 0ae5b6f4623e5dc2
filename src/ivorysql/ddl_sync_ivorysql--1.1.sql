\echo Use "CREATE EXTENSION ddl_sync_ivorysql" to load this file. \quit

-- A subscriber's copy_schema calls these on the publisher.  Creating them loads the library, which
-- fails unless that has been preloaded.
CREATE FUNCTION sys.ddl_sync_ivorysql_details(relation pg_catalog.oid) RETURNS SETOF pg_catalog.text
    STRICT LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sys.ddl_sync_ivorysql_details IS
    'the statements for what pg_dump loses of a table or sequence';

CREATE FUNCTION sys.ddl_sync_ivorysql_sequence_type(type pg_catalog.oid, typmod pg_catalog.int4)
    RETURNS pg_catalog.text
    STABLE LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sys.ddl_sync_ivorysql_sequence_type IS
    'the name of a sequence''s type, or of one that pg_dump can take in its place';
