-- Taking over from a publisher that is gone.

CREATE OR REPLACE PROCEDURE ddl_sync.promote(subscription text, force bool DEFAULT false)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_promote';
COMMENT ON PROCEDURE ddl_sync.promote IS
    'ends a subscription whose publisher is gone, and moves the sequences past its rows';
