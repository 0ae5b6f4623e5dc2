-- Slow statements that a subscriber finishes beside the stream; see subscription/jobs.c.

-- Like the other stores it is a materialized view.  Its first columns are those of the queue.
CREATE MATERIALIZED VIEW ddl_sync.job_store AS
    SELECT NULL::pg_lsn AS lsn, NULL::timestamptz AS "timestamp", NULL::"char" AS message_type,
           NULL::text AS message_data, NULL::text AS namespace, NULL::text[] AS publication,
           NULL::text[] AS ddl_type, NULL::text AS target_table, NULL::text AS message_extra,
           NULL::uuid AS id, NULL::oid AS subid, NULL::oid AS owner, NULL::oid AS author,
           NULL::oid AS relid, NULL::oid AS indexrelid, NULL::oid[] AS referenced,
           NULL::timestamptz AS failed_at, NULL::text AS error, NULL::text AS sqlstate
    WHERE false;
REVOKE ALL ON ddl_sync.job_store FROM PUBLIC;

CREATE OR REPLACE FUNCTION ddl_sync.job_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_job_trigger';
REVOKE ALL ON FUNCTION ddl_sync.job_trigger FROM PUBLIC;
