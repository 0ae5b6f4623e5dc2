-- The functions of the extension's triggers and event triggers.

CREATE OR REPLACE FUNCTION ddl_sync.capture() RETURNS event_trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_capture';

CREATE OR REPLACE FUNCTION ddl_sync.receive_message() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_receive_message';

CREATE OR REPLACE FUNCTION ddl_sync.guard_queue() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_guard_queue';

-- The library attaches these to users' tables, as hidden triggers.
CREATE OR REPLACE FUNCTION ddl_sync.truncate_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_truncate_trigger';

CREATE OR REPLACE FUNCTION ddl_sync.copy_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_copy_trigger';

CREATE OR REPLACE FUNCTION ddl_sync.check_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_check_trigger';
REVOKE ALL ON FUNCTION ddl_sync.check_trigger FROM PUBLIC;

CREATE OR REPLACE FUNCTION ddl_sync.drift_trigger() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_drift_trigger';
REVOKE ALL ON FUNCTION ddl_sync.drift_trigger FROM PUBLIC;

-- Some statements fire no event trigger, so each session of a publisher loads the library.  This
-- is not in C, since logins must work even if the library's file has been removed.
CREATE OR REPLACE FUNCTION ddl_sync.load_library() RETURNS event_trigger
    LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOAD 'MODULE_PATHNAME';
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'could not load ddl_sync: %', SQLERRM;
END $$;
REVOKE ALL ON FUNCTION ddl_sync.load_library FROM PUBLIC;

-- The library enables it for as long as a publication has the ddl option.
DO $$
BEGIN
    IF current_setting('server_version_num')::int >= 170000 THEN
        EXECUTE 'CREATE EVENT TRIGGER "!ddl_sync_login" ON login EXECUTE FUNCTION ddl_sync.load_library()';
        EXECUTE 'ALTER EVENT TRIGGER "!ddl_sync_login" DISABLE';
    END IF;
END $$;
