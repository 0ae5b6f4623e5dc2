-- The checks that a DBA runs before relying on a publication or subscription.
--
-- Each check is a function that returns findings.  A finding's severity says what
-- cutover() does about it: it stops at an error, repeats a warning, and mends an
-- info itself.  A fix is SQL for the subscriber, unless its comment names the publisher.
-- accept_drift() keeps a finding's detail, so a detail holds nothing that changes by itself.
--
-- The checks run with their caller's rights, and read only catalogs.  Those that
-- compare the nodes run on the subscriber, and get the result of a function
-- "..._facts" that preflight() has called on the publisher.  So the owner of a
-- subscription cannot choose what its login runs.

CREATE OR REPLACE FUNCTION ddl_sync.preflight(subscription text)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_preflight';
COMMENT ON FUNCTION ddl_sync.preflight IS
    'lists what would stop a subscription or spoil a cutover';

CREATE OR REPLACE FUNCTION ddl_sync.preflight_publisher(publication text DEFAULT NULL)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_preflight_publisher';
COMMENT ON FUNCTION ddl_sync.preflight_publisher IS
    'lists what would go wrong on a publisher, before anything is published';

-- What only the server's own code can tell.
CREATE OR REPLACE FUNCTION ddl_sync.has_equality(type oid) RETURNS bool
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_has_equality';
CREATE OR REPLACE FUNCTION ddl_sync.is_node_local(relation oid) RETURNS bool
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_is_node_local';
CREATE OR REPLACE FUNCTION ddl_sync.setting_as_sql(name text, value text) RETURNS text
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_setting_as_sql';
CREATE OR REPLACE FUNCTION ddl_sync.sequence_state(sequence regclass)
    RETURNS TABLE (last_value text, is_called text)
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_sequence_state';

-- Quotes each part of a setting's name by itself, since the whole may be too long for an identifier.
CREATE OR REPLACE FUNCTION ddl_sync.setting_name_as_sql(name text) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(quote_ident(part), '.' ORDER BY place)
    FROM string_to_table(name, '.') WITH ORDINALITY parts (part, place)
$$;

-- Returns the detail of a finding that is about a difference between the nodes.
CREATE OR REPLACE FUNCTION ddl_sync.both_sides(publisher text, subscriber text) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format(E'publisher: %s\nsubscriber: %s', coalesce(publisher, 'absent'), coalesce(subscriber, 'absent'))
$$;

-- Returns the fix of a finding that no statement can mend.
CREATE OR REPLACE FUNCTION ddl_sync.acceptance(subscription text, object text, advice text) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT format('SELECT ddl_sync.accept_drift(%L, %L); -- %s', subscription, object, advice)
$$;

-- Returns the tables and all their partitions.  Unlike pg_partition_tree(), it waits for no lock.
CREATE OR REPLACE FUNCTION ddl_sync.with_partitions(tables oid[]) RETURNS SETOF oid
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE tree (relid) AS (
        SELECT unnest(tables)
        UNION
        SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relid
             JOIN pg_class c ON c.oid = inhrelid AND c.relispartition)
    TABLE tree
$$;

-- "changes" is true if a table's updates or deletes are published.
CREATE OR REPLACE FUNCTION ddl_sync.published_tables(publications text[])
    RETURNS TABLE (relid oid, nspname name, relname name, relnamespace oid, relowner oid, changes bool)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT c.oid, n.nspname, c.relname, n.oid, c.relowner, t.changes
    FROM (SELECT t.relid, bool_or(p.pubupdate OR p.pubdelete) AS changes
          FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
          WHERE p.pubname = ANY (publications) GROUP BY t.relid) t
         JOIN pg_class c ON c.oid = t.relid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname <> 'ddl_sync'
      -- A table that only gives a type its columns, as in T-SQL, has no rows.
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'i'
                                              AND refclassid = 'pg_type'::regclass)
$$;

-- Returns what keeps an apply worker from finding a row by a column's value, or null.
CREATE OR REPLACE FUNCTION ddl_sync.equality_problem(type oid, column_collation oid) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN NOT ddl_sync.has_equality(type) THEN 'no equality'
                WHEN typname = 'citext' OR NOT collisdeterministic THEN 'loose equality' END
    FROM pg_type t LEFT JOIN pg_collation l ON l.oid = column_collation WHERE t.oid = type
$$;

-- Returns the fix that makes a key the replica identity of a plain table: its own, or a new one.
CREATE OR REPLACE FUNCTION ddl_sync.plain_key_fix(relid regclass) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN indimmediate AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relid
                                                  AND attnum = ANY (indkey) AND attgenerated <> '')
                THEN format('ALTER TABLE %s REPLICA IDENTITY DEFAULT', relid)
                ELSE format('ALTER TABLE %s ADD IF NOT EXISTS %I uuid NOT NULL DEFAULT gen_random_uuid(); '
                            'ALTER TABLE %s ADD %s', coalesce(pg_partition_root(relid), relid), key, relid,
                            CASE WHEN indimmediate IS NULL THEN format('PRIMARY KEY (%I), REPLICA IDENTITY DEFAULT', key)
                                 ELSE format('CONSTRAINT %1$I UNIQUE (%2$I), REPLICA IDENTITY USING INDEX %1$I',
                                             'row_id_' || relname, key) END) END || '; -- on the publisher'
    FROM pg_class c LEFT JOIN pg_index ON indrelid = c.oid AND indisprimary,
         -- The fix of another partition may have added the column already.
         LATERAL (SELECT 'row_id' || repeat('_', count(*)::int) FROM pg_attribute
                  WHERE attrelid = relid AND attname ~ '^row_id_*$'
                    AND NOT (atttypid = 'uuid'::regtype AND c.relispartition)) named (key)
    WHERE c.oid = relid
$$;

-- Returns the fix that makes one key the replica identity of a partitioned table and of all its
-- partitions.  A new key must have the columns of the partition keys, and makes them NOT NULL.  So
-- the result is null if one of those is an expression, or can hold a null.
CREATE OR REPLACE FUNCTION ddl_sync.root_key_fix(root regclass) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    -- This is called for each root.  With joins in the place of the arrays, it would scan the catalogs.
    WITH tree AS (SELECT * FROM pg_class WHERE oid = ANY (ARRAY(SELECT ddl_sync.with_partitions(ARRAY[root::oid])))),
    keys AS (SELECT * FROM pg_index WHERE indisprimary AND indrelid = ANY (ARRAY(SELECT oid FROM tree))),
    parts AS (
        SELECT attname, bool_or(coalesce(attgenerated = '' AND (attnotnull
                   OR partrelid = root AND partstrat <> 'h' AND partdefid = 0 AND NOT EXISTS (
                       SELECT FROM tree WHERE relpartbound::text ~ ':constisnull true')), false)) AS is_fit
        FROM pg_partitioned_table CROSS JOIN unnest(partattrs::int2[]) number
             LEFT JOIN LATERAL (SELECT * FROM pg_attribute WHERE (attrelid, attnum) = (partrelid, number) OFFSET 0) a ON true
        WHERE partrelid = ANY (ARRAY(SELECT oid FROM tree)) GROUP BY attname)
    SELECT concat(addition, (SELECT string_agg(format('ALTER TABLE %s REPLICA IDENTITY DEFAULT; ', oid::regclass), ''
                                               ORDER BY oid <> root, oid)
                             FROM tree WHERE relreplident <> 'd'), '-- on the publisher')
    FROM (SELECT '' FROM keys
          WHERE indrelid = root AND indimmediate AND NOT EXISTS (
              SELECT FROM pg_attribute WHERE attrelid = root AND attnum = ANY (indkey) AND attgenerated <> '')
          UNION ALL
          SELECT format('ALTER TABLE %4$s ADD %2$I uuid NOT NULL DEFAULT gen_random_uuid(); '
                        'ALTER TABLE %1$s ADD PRIMARY KEY (%2$I, %3$s); ',
                        root, key, string_agg(quote_ident(attname), ', ' ORDER BY attname), pg_partition_root(root))
          FROM parts, (SELECT 'row_id' || repeat('_', count(*)::int) FROM pg_attribute
                       WHERE attrelid = root AND attname ~ '^row_id_*$') named (key)
          WHERE NOT EXISTS (TABLE keys) GROUP BY key HAVING bool_and(is_fit)) ways (addition)
$$;

-- Returns the same for any table under whose name rows are published.  A subscriber is told that
-- table's identity, so a key of one partition is of no use while it is published through its root.
CREATE OR REPLACE FUNCTION ddl_sync.key_fix(relid regclass) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN relkind <> 'p' THEN ddl_sync.plain_key_fix(relid) ELSE coalesce(ddl_sync.root_key_fix(relid), (
        SELECT string_agg(format('ALTER PUBLICATION %I SET (publish_via_partition_root = false); ', pubname), ''
                          ORDER BY pubname)
               || '-- on the publisher, as no key can be added to all partitions; then check again'
        FROM pg_publication WHERE pubviaroot AND (puballtables OR key_fix.relid IN (
            SELECT t.relid FROM pg_get_publication_tables(pubname::text) t)))) END
    FROM pg_class WHERE oid = relid
$$;

-- Returns each table with itself and with its plain partitions, which must all have an identity.
CREATE OR REPLACE FUNCTION ddl_sync.identity_holders(tables oid[]) RETURNS TABLE (published oid, holder oid)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE tree (root, member, kind) AS (
        SELECT oid, oid, relkind FROM pg_class WHERE oid IN (SELECT unnest(tables)) AND relkind IN ('r', 'p')
        UNION ALL
        SELECT root, c.oid, relkind FROM tree JOIN pg_inherits ON inhparent = member JOIN pg_class c ON c.oid = inhrelid
        WHERE kind = 'p')
    SELECT root, member FROM tree WHERE kind = 'r' OR member = root
$$;

-- On the publisher, finds the tables whose rows cannot be identified there.  A partitioned table
-- among them is one that is published in the place of its partitions.
CREATE OR REPLACE FUNCTION ddl_sync.check_identities(tables oid[])
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH holders AS MATERIALIZED (SELECT * FROM ddl_sync.identity_holders(tables)),
    lacking AS MATERIALIZED (
        SELECT DISTINCT published FROM holders JOIN pg_class c ON c.oid = holder
        WHERE c.relreplident <> 'f'
          -- T-SQL's table types are tables that never hold a row.
          AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass
                          AND d.objid = c.oid AND d.refobjid = c.reltype AND d.deptype = 'i')
          AND NOT EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indimmediate
                          AND CASE c.relreplident WHEN 'd' THEN i.indisprimary
                                                  WHEN 'i' THEN i.indisreplident END))
    SELECT 'no replica identity', published::regclass::text,
           CASE WHEN relkind = 'r' THEN 'UPDATE and DELETE on it fail on the publisher while it is published.'
                ELSE 'UPDATE and DELETE on it fail on the publisher or stop the subscription, unless it '
                     'and all of its partitions have one.' END,
           CASE WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = published AND attnum > 0 AND (
                                 attgenerated <> '' OR ddl_sync.equality_problem(atttypid, attcollation) IS NOT NULL))
                     OR relkind = 'p' AND EXISTS (SELECT FROM pg_index WHERE indrelid = published AND indisprimary AND indimmediate)
                THEN ddl_sync.key_fix(published)
                ELSE all_full || '-- on the publisher, or better add a primary key' END, 'warning'
    FROM (SELECT published, string_agg(format('ALTER TABLE %s REPLICA IDENTITY FULL; ', holder::regclass), ''
                                       ORDER BY holder <> published, holder) AS all_full
          FROM holders WHERE published IN (TABLE lacking) GROUP BY published) fixes
         JOIN pg_class ON oid = published
    UNION ALL
    SELECT 'generated key', published::regclass::text,
           format('Its replica identity has the generated column %I, which is not published, '
                  'so an UPDATE or DELETE fails or stops the subscription.', min(a.attname::text)),
           ddl_sync.key_fix(published), 'warning'
    FROM holders JOIN pg_class c ON c.oid = holder
         JOIN pg_index i ON i.indrelid = c.oid
          AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END
         JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (i.indkey)
         JOIN pg_class p ON p.oid = published JOIN pg_namespace n ON n.oid = p.relnamespace
    WHERE a.attgenerated::text IN ('s', 'v')
      AND CASE WHEN current_setting('server_version_num')::int < 180000 THEN true
               ELSE NOT EXISTS (SELECT FROM pg_publication_tables t
                                WHERE (schemaname, tablename) = (n.nspname, p.relname)
                                  AND to_jsonb(t) -> 'attnames' ? a.attname::text) END
    GROUP BY published
    ORDER BY 2
$$;

-- Of tables that are published with REPLICA IDENTITY FULL, finds those whose rows an apply
-- worker cannot find.  With no key to go by, it compares every column.
CREATE OR REPLACE FUNCTION ddl_sync.check_equality(tables oid[])
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT problem, published::regclass::text,
           format(CASE problem WHEN 'no equality'
                  THEN 'It has REPLICA IDENTITY FULL and no key, and the type of %s has no equality, '
                       'so an UPDATE or DELETE stops the subscription.'
                  ELSE 'It has REPLICA IDENTITY FULL and no key, and different spellings in %s are '
                       'equal, so an UPDATE or DELETE can hit another row on the subscriber.' END,
                  string_agg(quote_ident(a.attname), ', ' ORDER BY a.attnum)),
           ddl_sync.key_fix(published), 'warning'
    FROM (SELECT DISTINCT published FROM ddl_sync.identity_holders(tables) JOIN pg_class c ON c.oid = holder
          WHERE c.relkind = 'r'
            AND NOT EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indimmediate
                            AND (i.indisprimary OR i.indisreplident))) keyless
         JOIN pg_attribute a ON a.attrelid = published,
         ddl_sync.equality_problem(a.atttypid, a.attcollation) problem
    WHERE problem IS NOT NULL AND a.attnum > 0 AND a.attgenerated::text NOT IN ('s', 'v')
    GROUP BY published, problem ORDER BY 2
$$;

-- On a publisher that has a standby, finds what a failover to that would do to a logical slot.
-- "subscription" is null if only the slot is known.  "may_fail_over" is false for a subscriber before 17.
CREATE OR REPLACE FUNCTION ddl_sync.check_failover(slot text, subscription text, may_fail_over bool)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH physical (name) AS (
        SELECT slot_name::text FROM pg_replication_slots WHERE slot_type = 'physical' AND NOT temporary),
    wanted AS (
        SELECT (to_jsonb(s) ->> 'failover')::bool AS fails_over FROM pg_replication_slots s
        WHERE slot_name = slot
          -- A standby need not have a slot.  Its sender, unlike a subscription's, has no database.
          AND (EXISTS (TABLE physical) OR EXISTS (
               SELECT FROM pg_stat_replication r JOIN pg_stat_activity a USING (pid)
               WHERE a.datid IS NULL AND a.application_name NOT IN ('pg_basebackup', 'pg_receivewal'))))
    SELECT 'slot lost in failover', slot,
           'The publisher has a standby that would lack this slot, so the subscription would need a repair after a failover.',
           CASE WHEN fails_over IS NOT NULL AND may_fail_over
                THEN format('ALTER SUBSCRIPTION %1$I DISABLE; ALTER SUBSCRIPTION %1$I SET (failover = true); '
                            'ALTER SUBSCRIPTION %1$I ENABLE; -- one by one, on the subscriber%2$s',
                            coalesce(subscription, slot),
                            CASE WHEN subscription IS NULL THEN ', with the subscription''s name' END)
                WHEN subscription IS NULL
                THEN format('CALL ddl_sync.repair(%L); -- on the subscriber after a failover, with the subscription''s name', slot)
                ELSE ddl_sync.acceptance(subscription, slot, 'failover slots need PostgreSQL 17 on both nodes') END,
           'warning'
    FROM wanted WHERE fails_over IS NOT TRUE
    UNION ALL
    SELECT 'standby not awaited', slot,
           'The subscriber can get ahead of the publisher''s standby, and would keep changes that a failover loses.',
           format('ALTER SYSTEM SET synchronized_standby_slots = %L; -- on the publisher, with the slots of '
                  'its standbys; then reload', (SELECT coalesce(string_agg(name, ', ' ORDER BY name), 'standby') FROM physical)),
           'warning'
    FROM wanted WHERE fails_over AND current_setting('synchronized_standby_slots', true) = ''
$$;

-- The checks of preflight_publisher(), for one publication or for all that could be published.
CREATE OR REPLACE FUNCTION ddl_sync.check_publisher(publication text)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH tables (relid) AS (
        SELECT relid FROM ddl_sync.published_tables(ARRAY[publication]) WHERE changes
        UNION ALL
        SELECT oid FROM pg_class
        WHERE publication IS NULL AND relkind = 'r' AND relpersistence = 'p' AND oid >= 16384
          AND relnamespace <> 'ddl_sync'::regnamespace)
    SELECT 'wal_level', 'wal_level', 'Subscriptions need it to be logical.',
           'ALTER SYSTEM SET wal_level = logical; -- then restart the publisher', 'error'
    WHERE NOT ddl_sync.allows_decoding(current_setting('wal_level'), current_setting('server_version_num')::int)
    UNION ALL
    -- A subscription needs one for itself, and one more while it copies a table or the schema.
    SELECT problem, setting,
           format('%s of %s are in use, and a new subscription needs 2.', used, current_setting(setting)),
           format('ALTER SYSTEM SET %s = %s; -- then restart the publisher', setting, used + 10), 'error'
    FROM (VALUES ('no free slot', 'max_replication_slots', (SELECT count(*) FROM pg_replication_slots)),
                 ('no free sender', 'max_wal_senders', (SELECT count(*) FROM pg_stat_replication)))
         room (problem, setting, used)
    WHERE current_setting(setting)::int - used < 2
    UNION ALL
    -- The slot of a table's copy is not meant to last.
    (SELECT finding.* FROM pg_replication_slots, ddl_sync.check_failover(slot_name, NULL, true) finding
     WHERE database = current_database() AND plugin = 'pgoutput' AND NOT temporary
       AND slot_name !~ '^pg_[0-9]+_sync_' ORDER BY 2)
    UNION ALL
    (SELECT 'capture disabled', evtname::text,
            'DDL is not captured unless this event trigger always fires.',
            format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', evtname), 'error'
     FROM pg_event_trigger WHERE starts_with(evtname, '!ddl_sync_') AND evtenabled <> 'A'
       AND (evtevent <> 'login' OR EXISTS (SELECT FROM ddl_sync.publications WHERE ddl <> 'none'))
     ORDER BY 2)
    UNION ALL
    SELECT * FROM ddl_sync.check_identities(ARRAY(TABLE tables))
    UNION ALL
    SELECT * FROM ddl_sync.check_equality(ARRAY(
        SELECT published FROM ddl_sync.identity_holders(ARRAY(TABLE tables))
             JOIN pg_class c ON c.oid = holder WHERE c.relreplident = 'f'))
$$;
