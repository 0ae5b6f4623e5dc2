-- What the way back of a cutover needs of the two nodes.

-- On the publisher, returns each table with the columns into which a subscription could write.
-- "has_others" says that its updates are published to others than this subscription.
-- "needs_root_key" says that auto_replica_identity goes by the key of a partition's root.
CREATE OR REPLACE FUNCTION ddl_sync.way_back_facts(publications text[]) RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_build_object('major', current_setting('server_version_num')::int / 10000,
        'carries_ddl', EXISTS (SELECT FROM ddl_sync.publications WHERE ddl <> 'none'),
        'needs_root_key', EXISTS (SELECT FROM pg_publication JOIN ddl_sync.publications ON publication = pubname::text
                                  WHERE pubviaroot AND auto_replica_identity),
        'tables', coalesce(jsonb_agg(facts), '[]')) FROM (
        SELECT nspname, relname,
               ARRAY(SELECT attname FROM pg_attribute
                     WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS columns,
               (SELECT jsonb_object_agg(attname, ARRAY[atttypid::int, atttypmod]) FROM pg_attribute
                WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND atttypid < 10000) AS types,
               c.oid IN (SELECT ddl_sync.with_partitions(ARRAY(
                   SELECT relid FROM ddl_sync.published_tables(ARRAY(
                       SELECT pubname::text FROM pg_publication WHERE pubname <> ALL (publications)))
                   WHERE changes))) AS has_others,
               c.oid::regclass::text IN (SELECT object FROM ddl_sync.check_identities(ARRAY(
                   SELECT oid FROM pg_class WHERE relkind = 'r' AND oid >= 16384))) AS lacks_identity
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p') AND c.oid >= 16384 AND relpersistence <> 't') facts
$$;

-- Finds the tables that this database could not publish to the publisher.  These are warnings,
-- which cutover() takes for errors if it is to set up a way back.
CREATE OR REPLACE FUNCTION ddl_sync.check_way_back(subscription text, facts jsonb)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH tables AS MATERIALIZED (
        SELECT c.oid::regclass AS relid, relreplident, f.columns, f.types, f.has_others, f.lacks_identity
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
             LEFT JOIN jsonb_to_recordset(facts -> 'tables')
                 f (nspname name, relname name, columns name[], types jsonb, has_others bool, lacks_identity bool)
                 USING (nspname, relname)
        WHERE relkind = 'r' AND relpersistence = 'p' AND c.oid >= 16384
          AND c.oid <> 'ddl_sync.pg_publication_sync'::regclass)
    -- From 18 on, PostgreSQL wants every column of a published table's identity to be published.
    -- The library waives that for the way back, and all sessions load it where DDL is published.
    SELECT 'generated identity', keyed::text,
           'It has REPLICA IDENTITY FULL and a generated column. Once the subscriber has it in another '
           'publication, or in a way back that carries no DDL, UPDATE and DELETE fail there.',
           CASE WHEN keyed = min(relid::oid) THEN ddl_sync.key_fix(keyed)
                ELSE coalesce(ddl_sync.root_key_fix(keyed), ddl_sync.acceptance(
                    subscription, keyed::text, 'if it is never updated; else give it a primary key')) END,
           CASE WHEN bool_or(has_others) THEN 'error' ELSE 'warning' END
    FROM tables, coalesce(CASE WHEN (facts -> 'needs_root_key')::bool THEN pg_partition_root(relid) END, relid) keyed
    WHERE current_setting('server_version_num')::int >= 180000 AND (facts -> 'major')::int < 18
      AND relreplident = 'f' AND columns IS NOT NULL AND (has_others OR NOT (facts -> 'carries_ddl')::bool)
      AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = relid AND attgenerated <> '' AND NOT attisdropped)
    GROUP BY keyed
    UNION ALL
    SELECT 'no way back', relid::text,
           CASE WHEN columns IS NULL THEN 'The publisher lacks this table'
                ELSE format('The publisher has no plain column %s', own) END
               || ', so it could not follow this database after a cutover.',
           ddl_sync.acceptance(subscription, relid::text, 'if you want no way back; else make the nodes alike'),
           'warning'
    FROM tables, LATERAL (
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = relid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
          AND attname <> ALL (columns)) lacking (own)
    WHERE columns IS NULL OR own IS NOT NULL
    UNION ALL
    -- A value that is too large fails on the way back, which shows.  One with too many digits would not.
    SELECT 'no way back', format('%s.%I', relid, attname),
           format('It is %s here and %s on the publisher, which would round or cut its values after a cutover.',
                  format_type(atttypid, atttypmod), format_type(type, modifier)),
           ddl_sync.acceptance(subscription, format('%s.%I', relid, attname), 'if you want no way back; else make the nodes alike'),
           'warning'
    FROM tables JOIN pg_attribute ON attrelid = relid AND types ? attname::text,
         LATERAL (SELECT (types -> attname::text ->> 0)::oid, (types -> attname::text ->> 1)::int) theirs (type, modifier)
    WHERE (type, modifier) <> (atttypid, atttypmod) AND CASE
        WHEN type = ANY ('{int2,int4,int8,text,varchar}'::regtype[]) THEN false
        WHEN modifier < 0 THEN type NOT IN (atttypid, 'numeric'::regtype)
        WHEN type <> atttypid OR atttypmod < 0 THEN true
        WHEN type = 'numeric'::regtype THEN ((atttypmod - 4) & 65535) > ((modifier - 4) & 65535)
        ELSE atttypmod > modifier END
    UNION ALL
    SELECT 'no way back', object,
           'It has a usable replica identity only on the publisher, so UPDATE and DELETE would fail '
           'here once it is published.',
           ddl_sync.acceptance(subscription, object, 'if you want no way back; else make the nodes alike'),
           'warning'
    FROM ddl_sync.check_identities(ARRAY(SELECT relid FROM tables WHERE NOT lacks_identity))
    ORDER BY 1, 2
$$;

-- Returns PostgreSQL's options of a subscription, each with the major that it needs.  A way back
-- also has those that this major lacks, as the way out had them.  An option can then be listed
-- twice, and the later major's value counts.
CREATE OR REPLACE FUNCTION ddl_sync.server_options(subscription oid) RETURNS TABLE (since int, name text, value text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT since, name, coalesce(own, kept) FROM pg_subscription, to_jsonb(pg_subscription) s, LATERAL (VALUES
        (15, 'binary', s ->> 'subbinary'),
        (15, 'streaming', CASE WHEN s ->> 'substream' IN ('f', 'false') THEN 'off' ELSE 'on' END),
        (15, 'synchronous_commit', s ->> 'subsynccommit'),
        (15, 'two_phase', (s ->> 'subtwophasestate' <> 'd')::text),
        (15, 'disable_on_error', s ->> 'subdisableonerr'),
        (16, 'streaming', CASE WHEN s ->> 'substream' = 'p' THEN 'parallel' END),
        (16, 'origin', s ->> 'suborigin'),
        (16, 'password_required', s ->> 'subpasswordrequired'),
        (16, 'run_as_owner', s ->> 'subrunasowner'),
        (17, 'failover', s ->> 'subfailover'),
        (19, 'retain_dead_tuples', s ->> 'subretaindeadtuples'),
        (19, 'max_retention_duration', s ->> 'submaxretention'),
        (19, 'wal_receiver_timeout', s ->> 'subwalrcvtimeout')) options (since, name, own)
    LEFT JOIN LATERAL (
        SELECT publisher::jsonb ->> name FROM ddl_sync.drift_store
        WHERE subid = subscription AND state = 'l' AND since > current_setting('server_version_num')::int / 10000
          AND (name <> 'streaming' OR s ->> 'substream' = 'true')) later (kept) ON true
    WHERE oid = subscription AND coalesce(own, kept) IS NOT NULL
$$;

-- Returns the WITH list that gives a subscription on a server of some major the options of one
-- here.  "own" has ddl_sync's.  What that major does not have is left out.
CREATE OR REPLACE FUNCTION ddl_sync.way_back_options(subid oid, own jsonb, major int) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT string_agg(format(CASE name WHEN 'max_retention_duration' THEN '%s = %s' ELSE '%s = %L' END, name, value), ', ') FROM (
        SELECT key, value FROM jsonb_each_text(own)
        UNION ALL
        -- A slot here can fail over only if this major has that option.
        (SELECT DISTINCT ON (name) name, value FROM ddl_sync.server_options(subid)
         WHERE since <= major AND (name <> 'failover' OR current_setting('server_version_num')::int >= 170000)
         ORDER BY name, since DESC)) options (name, value)
    WHERE value IS NOT NULL
$$;

-- Returns what has been accepted for a subscription, as the other node would say it.  That a
-- consumer, or data of one node's own, may be lost is not accepted for the other node.
CREATE OR REPLACE FUNCTION ddl_sync.way_back_acceptances(subscription oid) RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(jsonb_agg(acceptances), '[]') FROM (
        SELECT NULL AS problem, object, subscriber AS publisher, publisher AS subscriber
        FROM ddl_sync.drift_store WHERE subid = subscription AND state = 'a'
        UNION ALL
        SELECT publisher, object, NULL, CASE WHEN sides IS NULL THEN subscriber
                                             ELSE ddl_sync.both_sides(sides[2], sides[1]) END
        FROM ddl_sync.drift_store, regexp_match(subscriber, '^publisher: (.*)\nsubscriber: (.*)$') sides
        WHERE subid = subscription AND state = 'k' AND publisher !~ '^(own |other consumer|missing )') acceptances
$$;

-- Gives the way back one of those, which a server of "major" has worded.
CREATE OR REPLACE FUNCTION ddl_sync.adopt_acceptance(
        subscription text, major int, problem text, object text, publisher text, subscriber text) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_adopt_acceptance';
