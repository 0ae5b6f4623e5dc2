\echo Use "CREATE EXTENSION ddl_sync_babelfish" to load this file. \quit

-- A T-SQL client can call nothing outside its logical database but what is in sys.
CREATE PROCEDURE sys.sp_sync_ddl("@ddl" sys.nvarchar)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_babelfish_sync_ddl';
GRANT EXECUTE ON PROCEDURE sys.sp_sync_ddl TO PUBLIC;
COMMENT ON PROCEDURE sys.sp_sync_ddl IS
    'sends a T-SQL batch to subscribers without running it; for members of sysadmin';

-- Where the library is not preloaded, it must be there to refuse T-SQL before ddl_sync's own
-- trigger takes that for PostgreSQL's dialect.  Triggers fire in the order of their names.
CREATE FUNCTION sys.ddl_sync_babelfish_load() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION sys.ddl_sync_babelfish_load IS 'loads the library ddl_sync_babelfish';
CREATE EVENT TRIGGER "!ddl_sync_babelfish" ON ddl_command_start
    EXECUTE FUNCTION sys.ddl_sync_babelfish_load();
