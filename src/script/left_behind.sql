-- The checks of preflight() for what replication does not bring.
--
-- They matter when a whole database moves, so a subscription to chosen tables gets
-- none.  They read only catalogs that any role may read.

-- On the publisher, finds the data that only a cutover of this subscription brings.
CREATE OR REPLACE FUNCTION ddl_sync.check_data(subscription text)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT *, format('CALL ddl_sync.cutover(%L)', subscription), 'info' FROM (
        SELECT 'large objects', count(*) || ' in all',
               'They are not replicated; ddl_sync.cutover() brings them.'
        FROM pg_largeobject_metadata HAVING count(*) > 0
        UNION ALL
        SELECT 'unlogged table', oid::regclass::text,
               'Its rows are not replicated; ddl_sync.cutover() brings them.'
        FROM pg_class
        WHERE CASE WHEN relkind = 'r' AND relpersistence = 'u' AND relnamespace <> 'ddl_sync'::regnamespace
                   THEN pg_relation_size(oid) > 0 AND NOT ddl_sync.is_node_local(oid) END) found
    ORDER BY 1, 2
$$;

-- On the publisher, finds the slots from which others read this database.  A cutover would leave
-- them waiting for ever.  A temporary slot has no position that its consumer could come back to.
CREATE OR REPLACE FUNCTION ddl_sync.check_consumers(subid oid, own_slot name)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'other consumer', slot_name::text,
           'The consumer of this replication slot gets no more rows after a cutover.',
           format('SELECT pg_drop_replication_slot(%L); -- on the publisher, once its consumer has moved',
                  slot_name), 'error'
    FROM pg_replication_slots
    WHERE database = current_database() AND NOT temporary AND slot_name IS DISTINCT FROM own_slot
      AND NOT starts_with(slot_name::text, format('pg_%s_sync_', subid))
    ORDER BY 2
$$;

-- On the publisher, finds the columns that hold transaction IDs, by their type or their default.
-- Each server counts those by itself.
CREATE OR REPLACE FUNCTION ddl_sync.check_transaction_ids(subscription text)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE holders (type) AS (
        SELECT oid FROM pg_type
        WHERE oid = ANY ('{xid,xid8,pg_snapshot,txid_snapshot}'::regtype[])
           OR pg_get_expr(typdefaultbin, 0) ~ '\m(txid_current|pg_current_xact_id|pg_current_snapshot)'
        UNION
        SELECT t.oid FROM holders JOIN (
            SELECT oid, typbasetype FROM pg_type WHERE typtype = 'd'
            UNION ALL SELECT typarray, oid FROM pg_type WHERE typarray <> 0
            UNION ALL SELECT reltype, atttypid FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
                      WHERE attnum > 0 AND c.oid >= 16384 AND reltype <> 0) t (oid, part) ON part = type),
    -- pg_get_expr() would wait for the table's lock, and nothing depends on a built-in function.
    calls (pattern) AS (
        SELECT ':funcid (' || string_agg(oid::text, '|') || ') ' FROM pg_proc
        WHERE proname ~ '^(txid_current|pg_current_xact_id|pg_current_snapshot)' AND oid < 16384)
    SELECT 'stored transaction IDs', name,
           'It holds transaction IDs, which mean something else on another server: they can lie in its '
           'future, or be given out again. Rewrite them, or raise that server''s epoch with pg_resetwal.',
           ddl_sync.acceptance(subscription, name, 'once you have seen to that'), 'error'
    FROM calls, pg_class c JOIN pg_attribute a ON attrelid = c.oid
         LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum),
         format('%s.%I', c.oid::regclass, attname) name
    WHERE c.oid >= 16384 AND relkind IN ('r', 'p') AND NOT relispartition AND relpersistence <> 't'
      AND relnamespace <> 'ddl_sync'::regnamespace AND attnum > 0 AND NOT attisdropped
      AND (atttypid IN (TABLE holders) OR adbin::text ~ pattern) AND NOT ddl_sync.is_node_local(c.oid)
    ORDER BY 2
$$;

-- Returns how this database encodes, sorts and classifies text, as CREATE DATABASE says it.
CREATE OR REPLACE FUNCTION ddl_sync.locale_facts() RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ddl_sync.locale_options(to_jsonb(d)) FROM pg_database d WHERE datname = current_database()
$$;

CREATE OR REPLACE FUNCTION ddl_sync.check_locale(subscription text, facts text)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'encoding or locale', 'locale', ddl_sync.both_sides(facts, ddl_sync.locale_facts()),
           ddl_sync.acceptance(subscription, 'locale', 'if text may sort and compare differently; '
                               'else create the database again with the publisher''s'), 'error'
    -- "en_US.UTF-8" is "en_US.utf8", "en_US" is "en-US" to ICU, and "POSIX" is "C".
    FROM (SELECT count(DISTINCT translate(lower(replace(head, '''POSIX''', '''C''')), '-_', '')
                                || substr(side, length(head) + 1))
          FROM unnest(ARRAY[facts, ddl_sync.locale_facts()]) side, split_part(side, ' ICU_RULES ', 1) head
    ) spellings WHERE count > 1
$$;

-- Returns the statements that create the user mappings, under the subscriber's names.  It runs on
-- both nodes.  The values of a mapping's options are left out, since they hold passwords.
CREATE OR REPLACE FUNCTION ddl_sync.mapping_facts(role_map jsonb) RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(jsonb_object_agg(format('%s on server %I', who, srvname),
        format('CREATE USER MAPPING FOR %s SERVER %I%s', who, srvname,
               (SELECT ' OPTIONS (' || string_agg(format('%I ''...''', option_name), ', ') || ')'
                FROM pg_options_to_table(umoptions)))), '{}')
    FROM pg_user_mappings LEFT JOIN ddl_sync.mapped_roles(role_map) r ON r.oid = umuser,
         coalesce(quote_ident(r.name), 'PUBLIC') who
$$;

CREATE OR REPLACE FUNCTION ddl_sync.check_mappings(facts jsonb)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'user mapping', key, 'It is not replicated, and no cutover brings it.', value, 'warning'
    FROM jsonb_each_text(facts), ddl_sync.mapping_facts(NULL) own WHERE NOT own ? key ORDER BY 2
$$;
