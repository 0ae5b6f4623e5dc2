-- The first part of the update script: what the last release has, and this one lacks
-- or defines in a way that CREATE OR REPLACE cannot change.  The topics' files follow.

DROP FUNCTION ddl_sync.stored_options, ddl_sync.trouble, ddl_sync.fence_arm, ddl_sync.fence_table,
    ddl_sync.fence_pause, ddl_sync.fence_close, ddl_sync.verify_tables;

-- These return more columns now.  convert.sql drops the old ones.
ALTER FUNCTION ddl_sync.diff RENAME TO old_diff;
ALTER FUNCTION ddl_sync.preflight RENAME TO old_preflight;
ALTER FUNCTION ddl_sync.preflight_publisher RENAME TO old_preflight_publisher;
ALTER FUNCTION ddl_sync.describe RENAME TO old_describe;
ALTER FUNCTION ddl_sync.describe_foundations RENAME TO old_describe_foundations;

-- These take another argument now.
ALTER PROCEDURE ddl_sync.cutover RENAME TO old_cutover;
ALTER PROCEDURE ddl_sync.promote RENAME TO old_promote;
