\echo Use "CREATE EXTENSION ddl_sync_babelfish" to load this file. \quit

-- A T-SQL client can call nothing outside its logical database but what is in sys.
CREATE PROCEDURE sys.sp_sync_ddl("@ddl" sys.nvarchar)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_babelfish_sync_ddl';
GRANT EXECUTE ON PROCEDURE sys.sp_sync_ddl TO PUBLIC;
COMMENT ON PROCEDURE sys.sp_sync_ddl IS
    'sends a T-SQL batch to subscribers without running it; for members of sysadmin';
