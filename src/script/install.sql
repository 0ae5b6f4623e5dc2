-- The last part of the full script: privileges and triggers.
--
-- An update keeps the privileges that a DBA has changed, so it does not run this
-- file.  Whatever is added here must be added to update.sql too.

-- Privileges -----------------------------------------------------------------

GRANT USAGE ON SCHEMA ddl_sync TO PUBLIC;
GRANT SELECT ON ddl_sync.publications, ddl_sync.subscriptions, ddl_sync.history, ddl_sync.status,
    ddl_sync.dialects, ddl_sync.accepted_drift, ddl_sync.fence TO PUBLIC;

REVOKE ALL ON ddl_sync.pg_publication_sync, ddl_sync.history_store, ddl_sync.drift_store
    FROM PUBLIC;
REVOKE ALL ON FUNCTION ddl_sync.receive_message, ddl_sync.guard_queue, ddl_sync.truncate_trigger,
    ddl_sync.pg_publication_sync_prune FROM PUBLIC;
REVOKE ALL ON FUNCTION ddl_sync.sequence_values, ddl_sync.reaches_slot,
    ddl_sync.start_subscription_at, ddl_sync.copy_trigger FROM PUBLIC;

-- Replay ---------------------------------------------------------------------

CREATE TRIGGER receive BEFORE INSERT ON ddl_sync.pg_publication_sync
    FOR EACH ROW EXECUTE FUNCTION ddl_sync.receive_message();
CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE
    ON ddl_sync.pg_publication_sync
    FOR EACH STATEMENT EXECUTE FUNCTION ddl_sync.guard_queue();
ALTER TABLE ddl_sync.pg_publication_sync
    ENABLE ALWAYS TRIGGER receive, ENABLE ALWAYS TRIGGER guard;

-- Capture --------------------------------------------------------------------

-- Event triggers fire in name order.  These must come first, so that what
-- another trigger does is queued after the statement that caused it.
CREATE EVENT TRIGGER "!ddl_sync_start" ON ddl_command_start EXECUTE FUNCTION ddl_sync.capture();
CREATE EVENT TRIGGER "!ddl_sync_drop" ON sql_drop EXECUTE FUNCTION ddl_sync.capture();
CREATE EVENT TRIGGER "!ddl_sync_end" ON ddl_command_end EXECUTE FUNCTION ddl_sync.capture();
ALTER EVENT TRIGGER "!ddl_sync_start" ENABLE ALWAYS;
ALTER EVENT TRIGGER "!ddl_sync_drop" ENABLE ALWAYS;
ALTER EVENT TRIGGER "!ddl_sync_end" ENABLE ALWAYS;

CREATE FUNCTION ddl_sync.check_installation() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_check_installation';
SELECT ddl_sync.check_installation();
DROP FUNCTION ddl_sync.check_installation();
