-- The definitions that belong to a database but are not replicated, which a cutover brings.

-- Returns the tables and schemas that a publication names, as SQL, or null if there are none.
CREATE OR REPLACE FUNCTION ddl_sync.publication_members(publication oid) RETURNS text
    STABLE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = on AS $$
BEGIN
    IF current_setting('server_version_num')::int < 150000 THEN
        RETURN (SELECT 'TABLE ' || string_agg(member, ', ' ORDER BY member COLLATE "C")
                FROM pg_publication_rel, format('ONLY %s', prrelid::regclass) member
                WHERE prpubid = publication);
    END IF;
    RETURN (SELECT string_agg(member, ', ' ORDER BY member COLLATE "C") FROM (
        SELECT concat('TABLE ONLY ', prrelid::regclass,
                      (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attname) || ')'
                       FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
                      ' WHERE (' || pg_get_expr(prqual, prrelid) || ')')
        FROM pg_publication_rel
        WHERE prpubid = publication AND prrelid <> 'ddl_sync.pg_publication_sync'::regclass
        UNION ALL
        SELECT 'TABLES IN SCHEMA ' || pnnspid::regnamespace
        FROM pg_publication_namespace WHERE pnpubid = publication) members (member));
END $$;

-- Returns the statement that creates a publication with all its options, on a server of a major.
CREATE OR REPLACE FUNCTION ddl_sync.publication_definition(publication name, major int) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT concat_ws(' ', 'CREATE PUBLICATION', quote_ident(pubname),
        coalesce('FOR ' || nullif(concat_ws(', ',
                     CASE WHEN puballtables THEN concat('ALL TABLES', ' EXCEPT (' || members || ')') END,
                     CASE WHEN major >= 19 AND (to_jsonb(p) ->> 'puballsequences')::bool THEN 'ALL SEQUENCES' END), ''),
                 'FOR ' || members),
        'WITH (' || concat_ws(', ',
            'publish = ' || quote_literal(concat_ws(', ',
                CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
                CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END)),
            CASE WHEN pubviaroot THEN 'publish_via_partition_root = true' END,
            CASE WHEN major >= 18 AND to_jsonb(p) ->> 'pubgencols' = 's'
                 THEN 'publish_generated_columns = stored' END,
            -- Before 19, a publication of all tables must say that it carries no DDL beside one that does.
            CASE WHEN puballtables AND major < 19 OR ddl <> 'none' THEN 'ddl = ' || quote_literal(ddl) END,
            CASE WHEN ddl_dependencies THEN 'ddl_dependencies = true' END,
            CASE WHEN auto_replica_identity THEN 'auto_replica_identity = true' END) || ')')
    FROM pg_publication p JOIN ddl_sync.publications o ON o.publication = pubname::text,
         ddl_sync.publication_members(p.oid) members
    WHERE pubname = publication_definition.publication
$$;

-- Returns SQL that runs a statement as a role, whose name is quoted already, or else as it is.
CREATE OR REPLACE FUNCTION ddl_sync.as_role(role text, statement text) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN role IS NULL THEN statement ELSE format('DO %L', format(
        'DECLARE caller text := current_setting(''role''); '
        'BEGIN SET LOCAL ROLE %s; %s; PERFORM set_config(''role'', caller, true); END', role, statement)) END
$$;

-- Returns the definitions that belong to this database but are not replicated.  It runs on
-- both nodes, and words its answer with the subscriber's names for the database and the roles,
-- so that the nodes agree on a fact if its SQL is the same.  "undo" is null where the SQL
-- replaces what was there.  "is_default" says that a new database has the fact too.  A grant that
-- is not the owner's has a "turn", as it rests on an earlier one.  The subscription's own
-- publications are left out.
CREATE OR REPLACE FUNCTION ddl_sync.database_facts(db text, major int, role_map jsonb, subscribed text[])
    RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH roles AS (SELECT * FROM ddl_sync.mapped_roles(role_map)),
    here AS (SELECT * FROM pg_database WHERE datname = current_database()),
    stored AS (
        SELECT setrole, split_part(item, '=', 1) AS key, substr(item, strpos(item, '=') + 1) AS value
        FROM pg_db_role_setting JOIN here ON here.oid = setdatabase, unnest(setconfig) item),
    -- What a fence has changed counts as it was before.
    fence (state) AS (SELECT value::json FROM stored WHERE setrole = 0 AND key = 'ddl_sync.fence'),
    saved AS (
        SELECT 0::oid AS setrole, key, value FROM fence, json_each_text(state -> 'saved')
        UNION ALL
        SELECT oid, 'session_preload_libraries', value
        FROM fence, json_each_text(state -> 'saved_preloads') JOIN roles ON oid = key::oid),
    settings AS (
        SELECT * FROM stored
        WHERE key <> 'ddl_sync.fence' AND (setrole, key) NOT IN (SELECT setrole, key FROM saved)
          AND (setrole, key) <> (0, 'session_preload_libraries')
        UNION ALL
        -- Each node sees to it that this library is loaded, and has a mark if that made the whole list.
        SELECT setrole, key, others FROM stored, regexp_replace(value, '(^|, )ddl_sync$', '') others
        WHERE (setrole, key) = (0, 'session_preload_libraries') AND others <> ''
          AND (setrole, key) NOT IN (SELECT setrole, key FROM saved)
          AND value NOT IN (SELECT label FROM pg_seclabel
                            WHERE provider = 'ddl_sync_mark' AND classoid = 'pg_extension'::regclass)
        UNION ALL
        SELECT * FROM saved WHERE value IS NOT NULL),
    facts (topic, object, sql, undo, is_default, turn) AS (
        SELECT 'database owner', db, format('ALTER DATABASE %I OWNER TO %I', db, r.name), NULL, false, NULL::bigint
        FROM here JOIN roles r ON r.oid = datdba
        UNION ALL
        -- The grantor decides which REVOKE takes a privilege away again.
        SELECT 'database grant', format('%s TO %s%s', privilege_type, who, ' BY ' || other),
               ddl_sync.as_role(other, format('GRANT %s ON DATABASE %I TO %s%s', privilege_type, db, who,
                                              CASE WHEN bool_or(is_grantable) THEN ' WITH GRANT OPTION' END)),
               ddl_sync.as_role(other, format('REVOKE %s ON DATABASE %I FROM %s CASCADE', privilege_type, db, who)),
               grantee IN (0, datdba) AND other IS NULL, CASE WHEN other IS NOT NULL THEN min(ordinality) END
        FROM here, aclexplode(coalesce(datacl, acldefault('d', datdba))) WITH ORDINALITY a
             LEFT JOIN roles r ON r.oid = grantee LEFT JOIN roles g ON g.oid = grantor,
             coalesce(quote_ident(r.name), 'PUBLIC') who,
             quote_ident(CASE WHEN grantor <> datdba THEN g.name END) other
        GROUP BY datdba, privilege_type, grantee, who, other
        UNION ALL
        SELECT 'database setting', key || coalesce(' of role ' || quote_ident(r.name), ''),
               format('ALTER %s SET %s TO %s', whose, ddl_sync.setting_name_as_sql(key),
                      ddl_sync.setting_as_sql(key, value)),
               format('ALTER %s RESET %s', whose, ddl_sync.setting_name_as_sql(key)),
               setrole = 0 AND key = 'default_transaction_read_only', NULL
        FROM settings LEFT JOIN roles r ON r.oid = setrole,
             format('%sDATABASE %I', 'ROLE ' || quote_ident(r.name) || ' IN ', db) whose
        UNION ALL
        SELECT 'database setting', 'connection limit',
               format('ALTER DATABASE %I CONNECTION LIMIT %s', db, datconnlimit),
               format('ALTER DATABASE %I CONNECTION LIMIT -1', db), false, NULL
        FROM here WHERE datconnlimit <> -1
        UNION ALL
        SELECT 'database setting', 'comment', format('COMMENT ON DATABASE %I IS %L', db, words),
               format('COMMENT ON DATABASE %I IS NULL', db), false, NULL
        FROM here, shobj_description(here.oid, 'pg_database') words
        WHERE words <> 'default administrative connection database' -- initdb's comment
        UNION ALL
        SELECT 'event trigger', evtname::text,
               format('CREATE EVENT TRIGGER %1$I ON %2$I%3$s EXECUTE FUNCTION %4$s; '
                      'ALTER EVENT TRIGGER %1$I %5$s; ALTER EVENT TRIGGER %1$I OWNER TO %6$I%7$s',
                      evtname, evtevent,
                      (SELECT ' WHEN TAG IN (' || string_agg(quote_literal(tag), ', ') || ')'
                       FROM unnest(evttags) tag),
                      evtfoid::regprocedure,
                      CASE evtenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA'
                                      WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END,
                      r.name,
                      '; COMMENT ON EVENT TRIGGER ' || quote_ident(evtname) || ' IS '
                          || quote_literal(obj_description(e.oid, 'pg_event_trigger'))),
               format('DROP EVENT TRIGGER %I', evtname), false, NULL
        FROM pg_event_trigger e JOIN roles r ON r.oid = evtowner
        WHERE NOT EXISTS (SELECT FROM pg_depend
                          WHERE classid = e.tableoid AND objid = e.oid AND deptype = 'e')
        UNION ALL
        SELECT 'publication', pubname::text,
               format('%s; ALTER PUBLICATION %I OWNER TO %I%s',
                      ddl_sync.publication_definition(pubname, major), pubname, r.name,
                      '; COMMENT ON PUBLICATION ' || quote_ident(pubname) || ' IS '
                          || quote_literal(obj_description(p.oid, 'pg_publication'))),
               format('DROP PUBLICATION %I', pubname), false, NULL
        FROM pg_publication p JOIN roles r ON r.oid = pubowner WHERE pubname <> ALL (subscribed))
    SELECT jsonb_agg(facts) FROM facts
$$;

-- Each fix gives this database a fact of the publisher's, and cutover() runs them in this order.
-- What only this database has stays, unless "exactly".
CREATE OR REPLACE FUNCTION ddl_sync.check_database(facts jsonb, subscribed text[], exactly bool)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT topic, object,
           CASE WHEN clashes THEN ddl_sync.both_sides(wanted.sql, present.sql)
                ELSE 'It is not replicated; ddl_sync.cutover() brings it.' END,
           concat_ws('; ', present.undo, wanted.sql), CASE WHEN clashes THEN 'error' ELSE 'info' END
    FROM jsonb_to_recordset(facts) wanted (topic text, object text, sql text, turn bigint)
         FULL JOIN jsonb_to_recordset(ddl_sync.database_facts(
             current_database(), current_setting('server_version_num')::int / 10000, NULL, subscribed))
             present (topic text, object text, sql text, undo text, is_default bool, turn bigint)
             USING (topic, object),
         -- Another publication of that name may have consumers of its own.
         LATERAL (SELECT topic = 'publication' AND present.sql IS NOT NULL
                         AND NOT EXISTS (SELECT FROM ddl_sync.fence WHERE closed)) own (clashes)
    WHERE wanted.sql IS DISTINCT FROM present.sql
      AND (wanted.sql IS NOT NULL OR exactly OR present.is_default)
    ORDER BY topic <> 'database owner', topic, wanted.sql IS NOT NULL,
             CASE WHEN wanted.sql IS NULL THEN -present.turn ELSE coalesce(wanted.turn, 0) END, object
$$;
