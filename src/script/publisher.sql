-- What a DBA calls on the publisher.

CREATE OR REPLACE FUNCTION ddl_sync.pg_sync_ddl(
        ddl text, publications text[] DEFAULT NULL, run_locally bool DEFAULT false) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_pg_sync_ddl';
COMMENT ON FUNCTION ddl_sync.pg_sync_ddl IS 'sends DDL by hand';

CREATE OR REPLACE FUNCTION ddl_sync.sync_sequences(publication text) RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_sync_sequences';
COMMENT ON FUNCTION ddl_sync.sync_sequences IS
    'sends the values of a publication''s sequences, and returns their number';

CREATE OR REPLACE FUNCTION ddl_sync.pg_publication_sync_prune() RETURNS bigint
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_prune';
COMMENT ON FUNCTION ddl_sync.pg_publication_sync_prune IS
    'deletes confirmed messages and old history, and returns the number of messages';

-- copy_schema calls these on the publisher, over the subscription's connection.
CREATE OR REPLACE FUNCTION ddl_sync.hold_ddl() RETURNS pg_lsn
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_hold_ddl';

CREATE OR REPLACE FUNCTION ddl_sync.table_definitions(publications text[])
    RETURNS TABLE (table_schema text, table_name text, step text[])
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_table_definitions';

-- A subscriber calls this to fetch the rows of a materialized view or an unlogged table.
CREATE OR REPLACE FUNCTION ddl_sync.open_rows(relation regclass) RETURNS TABLE (column_name text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_open_rows';

-- A subscriber calls this to get a message, at which its worker looks for a gap.
CREATE OR REPLACE FUNCTION ddl_sync.probe(publications text[]) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_probe';

-- A subscriber calls this to get the rows of small tables in the stream.
CREATE OR REPLACE PROCEDURE ddl_sync.offer_tables(
        slot text, publications text[], schemas text[], names text[], OUT offered int)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_offer_tables';

-- repair() calls this, whose result changes with each statement that is sent.
CREATE OR REPLACE FUNCTION ddl_sync.queue_token(publications text[]) RETURNS text
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_queue_token';

-- And this, to tell what the publisher has dropped in a gap from the subscriber's own objects.
CREATE OR REPLACE FUNCTION ddl_sync.touched_objects(publications text[], since pg_lsn)
    RETURNS TABLE (message_id text, identity text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_touched_objects';

-- From 19 on, the first logical slot raises a wal_level of replica by itself.
CREATE OR REPLACE FUNCTION ddl_sync.allows_decoding(wal_level text, version int) RETURNS bool
    IMMUTABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT wal_level = 'logical' OR wal_level = 'replica' AND version >= 190000
$$;
