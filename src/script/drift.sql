-- Comparing the schemas of the two nodes.

CREATE OR REPLACE FUNCTION ddl_sync.diff(subscription text)
    RETURNS TABLE (object text, publisher text, subscriber text, fix text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_diff';
COMMENT ON FUNCTION ddl_sync.diff IS
    'lists where the schema differs from the publisher''s, and the SQL that mends it';

-- A fix calls this for a trigger that enforces a constraint, whose name holds an OID.
CREATE OR REPLACE FUNCTION ddl_sync.set_key_trigger(key_schema name, key_table name, key name,
        on_schema name, on_table name, function_name name, firing text) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_set_key_trigger';

-- And this to say whether a child has a column, check or NOT NULL only from its parents.
CREATE OR REPLACE FUNCTION ddl_sync.set_inherited(child_schema name, child name, sort text,
        part name, only_inherited bool) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_set_inherited';

-- And this to take back what default privileges have given an object that it has created.
CREATE OR REPLACE FUNCTION ddl_sync.reset_privileges(type text, schema text, within text, name text) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_reset_privileges';

CREATE OR REPLACE FUNCTION ddl_sync.accept_drift(subscription text, object text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_accept_drift';
COMMENT ON FUNCTION ddl_sync.accept_drift IS
    'marks a difference or a finding of preflight() as deliberate, until it changes';

CREATE OR REPLACE FUNCTION ddl_sync.unaccept_drift(subscription text, object text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_unaccept_drift';
COMMENT ON FUNCTION ddl_sync.unaccept_drift IS 'takes back accept_drift()';

CREATE OR REPLACE VIEW ddl_sync.accepted_drift WITH (security_barrier) AS
    SELECT s.subname::text AS subscription, d.object,
           -- A definition may hold a secret, as a statement may.
           CASE WHEN d.state <> 'k' AND pg_catalog.pg_has_role(s.subowner, 'USAGE')
                THEN d.publisher END AS publisher,
           CASE WHEN d.state <> 'k' AND pg_catalog.pg_has_role(s.subowner, 'USAGE')
                THEN d.subscriber END AS subscriber,
           d.noted_at AS accepted_at, d.noted_by AS accepted_by,
           CASE WHEN d.state = 'k' THEN d.publisher END AS problem
    FROM ddl_sync.drift_store d JOIN pg_catalog.pg_subscription s ON s.oid = d.subid
    WHERE d.state IN ('a', 'e', 'k')
      AND (pg_catalog.pg_has_role(s.subowner, 'USAGE')
           OR pg_catalog.pg_has_role('pg_read_all_stats', 'USAGE'));
COMMENT ON VIEW ddl_sync.accepted_drift IS 'the deliberate differences from the publisher';

-- diff() calls these on the publisher, over the subscription's connection.
CREATE OR REPLACE FUNCTION ddl_sync.describe(publications text[])
    RETURNS TABLE (kind text, parent text, object text, definition text, sort text,
                   type text, schema text, within text, name text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_describe';

CREATE OR REPLACE FUNCTION ddl_sync.describe_members(versions text[])
    RETURNS TABLE (kind text, parent text, object text, definition text, sort text,
                   type text, schema text, within text, name text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_describe_members';

CREATE OR REPLACE FUNCTION ddl_sync.describe_foundations(publications text[])
    RETURNS TABLE (type text, schema text, within text, name text, kind text, scope text,
                   definition text, rights text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_describe_foundations';

CREATE OR REPLACE FUNCTION ddl_sync.describe_shapes(publications text[])
    RETURNS TABLE (type text, schema text, within text, name text, kind text, scope text,
                   definition text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_describe_shapes';
