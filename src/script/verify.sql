-- Comparing the rows of the two nodes.

CREATE OR REPLACE FUNCTION ddl_sync.verify(subscription text, tables regclass[] DEFAULT NULL)
    RETURNS TABLE (table_name text, publisher_rows bigint, subscriber_rows bigint,
                   differing_rows bigint, examples text[])
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify';
COMMENT ON FUNCTION ddl_sync.verify IS 'lists the tables whose rows differ from the publisher''s';

-- verify() calls these on the publisher, over the subscription's connection.
CREATE OR REPLACE FUNCTION ddl_sync.verify_tables(publications text[])
    RETURNS TABLE (table_schema text, table_name text, relkind text, gets_changes text,
                   gets_deletes text, is_populated text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_tables';

CREATE OR REPLACE FUNCTION ddl_sync.verify_whole(
        publications text[], table_schema text, table_name text, binary_columns text[])
    RETURNS TABLE (hashed_columns text, row_sum text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_whole';

CREATE OR REPLACE FUNCTION ddl_sync.verify_begin(
        publications text[], table_schema text, table_name text)
    RETURNS TABLE (column_name text, type_oid text, is_key text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_begin';

CREATE OR REPLACE FUNCTION ddl_sync.verify_position() RETURNS pg_lsn
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_position';

CREATE OR REPLACE FUNCTION ddl_sync.verify_sums(binary_columns text[], buckets int) RETURNS bytea
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_sums';

CREATE OR REPLACE FUNCTION ddl_sync.verify_rows(wanted_buckets bytea) RETURNS SETOF bytea
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_rows';

CREATE OR REPLACE FUNCTION ddl_sync.verify_key(row_hash bytea) RETURNS text
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_key';

CREATE OR REPLACE FUNCTION ddl_sync.verify_values(row_hashes bytea) RETURNS text
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_verify_values';

CREATE OR REPLACE PROCEDURE ddl_sync.repair(subscription text, tables regclass[] DEFAULT NULL)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_repair';
COMMENT ON PROCEDURE ddl_sync.repair IS
    'gives the subscriber the publisher''s schema and rows again, and lets the subscription go on';
