\echo Use "ALTER EXTENSION ddl_sync_babelfish UPDATE" to load this file. \quit

-- The state of subscriptions, for a T-SQL client, which can read nothing in schema ddl_sync.
-- The functions keep these views from depending on ddl_sync's, which an update may replace.
-- They run as the extension's owner, because no login owns a subscription.

CREATE FUNCTION sys.ddl_sync_read_status()
    RETURNS TABLE (subscription sys.nvarchar, state sys.nvarchar, last_statement sys.nvarchar,
                   last_applied_at sys.datetimeoffset, lag_seconds float8, tables_copying int,
                   blocked_by sys.nvarchar, failed_statement sys.nvarchar, error sys.nvarchar,
                   hint sys.nvarchar, failed_at sys.datetimeoffset)
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE sql AS
$$SELECT subscription, state, last_statement,
         (last_applied_at AT TIME ZONE 'UTC')::sys.datetimeoffset,
         extract(epoch FROM lag)::float8, cardinality(tables_copying),
         nullif(array_to_string(blocked_by, ', '), ''), failed_statement, error, hint,
         (failed_at AT TIME ZONE 'UTC')::sys.datetimeoffset
  FROM ddl_sync.status WHERE pg_has_role(session_user, 'sysadmin', 'USAGE')$$;
COMMENT ON FUNCTION sys.ddl_sync_read_status IS 'the rows of sys.ddl_sync_status';

CREATE VIEW sys.ddl_sync_status AS SELECT * FROM sys.ddl_sync_read_status();
COMMENT ON VIEW sys.ddl_sync_status IS 'how each subscription is doing; for members of sysadmin';

CREATE FUNCTION sys.ddl_sync_read_history()
    RETURNS TABLE (subscription sys.nvarchar, outcome sys.nvarchar, handled_at sys.datetimeoffset,
                   published_at sys.datetimeoffset, role sys.nvarchar, target_table sys.nvarchar,
                   statement sys.nvarchar)
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE sql AS
$$SELECT subscription, outcome, (handled_at AT TIME ZONE 'UTC')::sys.datetimeoffset,
         (published_at AT TIME ZONE 'UTC')::sys.datetimeoffset,
         role, target_table, statement
  FROM ddl_sync.history WHERE message_type = 'Q' AND pg_has_role(session_user, 'sysadmin', 'USAGE')$$;
COMMENT ON FUNCTION sys.ddl_sync_read_history IS 'the rows of sys.ddl_sync_history';

CREATE VIEW sys.ddl_sync_history AS SELECT * FROM sys.ddl_sync_read_history();
COMMENT ON VIEW sys.ddl_sync_history IS
    'the statements that each subscription applied, filtered out or skipped; for members of sysadmin';

GRANT SELECT ON sys.ddl_sync_status, sys.ddl_sync_history TO PUBLIC;
