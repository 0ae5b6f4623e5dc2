-- The checks of preflight() on a subscription, its tables, and the rights to them.
--
-- Four kinds of role act for a subscription.  Its login reads tables on the publisher
-- when they are copied.  On the subscriber, each statement is replayed as its author,
-- rows are applied as the table's owner or the subscription's, and the subscription's
-- owner has to become all of these.

-- Returns each role with the name that a role map gives it.
CREATE OR REPLACE FUNCTION ddl_sync.mapped_roles(role_map jsonb) RETURNS TABLE (oid oid, name text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT oid, coalesce(role_map ->> rolname::text, rolname::text) FROM pg_roles
$$;

-- On the publisher, finds what keeps the subscription's login from copying a table.  A grant on
-- the table itself would be replicated, to a node that need not have the role.
CREATE OR REPLACE FUNCTION ddl_sync.check_login(publications text[])
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT DISTINCT 'login rights', object, detail, fix || '; -- on the publisher', 'warning'
    FROM ddl_sync.published_tables(publications), LATERAL (VALUES
        (NOT has_schema_privilege(relnamespace, 'USAGE'), quote_ident(nspname),
         'The login may not use this schema, so it cannot copy its tables.',
         format('GRANT pg_read_all_data TO %I', current_user)),
        (NOT has_any_column_privilege(relid, 'SELECT'), relid::regclass::text,
         'The login may not read it, so it cannot copy it.',
         format('GRANT pg_read_all_data TO %I', current_user)),
        (row_security_active(relid), relid::regclass::text,
         'Row security applies to the login, so it cannot copy it.',
         format('ALTER ROLE %I BYPASSRLS', current_user))) checks (fails, object, detail, fix)
    WHERE fails ORDER BY 2, 3
$$;

-- On the publisher, returns each table with what check_tables() needs to know of it.
CREATE OR REPLACE FUNCTION ddl_sync.table_facts(publications text[]) RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH tables AS MATERIALIZED (SELECT * FROM ddl_sync.published_tables(publications)),
    whole AS MATERIALIZED (
        SELECT DISTINCT published FROM ddl_sync.identity_holders(ARRAY(SELECT relid FROM tables WHERE changes))
             JOIN pg_class ON oid = holder WHERE relreplident = 'f')
    SELECT coalesce(jsonb_agg(facts), '[]') FROM (
        SELECT p.nspname, p.relname, published IS NOT NULL AS full_identity,
               CASE WHEN published IS NOT NULL AND c.relkind = 'p' THEN ddl_sync.key_fix(c.oid) END AS root_fix,
               ARRAY(SELECT privilege FROM unnest('{INSERT,SELECT,UPDATE,DELETE,TRUNCATE}'::text[]) privilege
                     WHERE c.relacl IS NOT NULL AND NOT has_table_privilege(c.relowner, c.oid, privilege)) AS revoked,
               (SELECT jsonb_object_agg(tgname, tgenabled) FROM pg_trigger
                WHERE tgrelid = p.relid AND NOT tgisinternal AND tgenabled IN ('O', 'A')) AS triggers
        FROM tables p JOIN pg_class c ON c.oid = p.relid LEFT JOIN whole ON published = p.relid) facts
$$;

-- A table that the subscriber lacks altogether is reported as drift.
CREATE OR REPLACE FUNCTION ddl_sync.check_tables(subid oid, takes_triggers bool, facts jsonb)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH published AS MATERIALIZED (
        SELECT c.oid AS relid, c.oid::regclass::text AS name, f.full_identity, f.root_fix, f.triggers
        FROM jsonb_to_recordset(facts) f (nspname name, relname name, full_identity bool, root_fix text, triggers jsonb)
             JOIN pg_namespace n USING (nspname)
             JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = f.relname)
    (SELECT 'table not subscribed', name, 'It is published, but the subscription ignores its rows.',
            format('ALTER SUBSCRIPTION %I REFRESH PUBLICATION; -- add WITH (copy_data = false) if the '
                   'table has its rows already', (SELECT subname FROM pg_subscription WHERE oid = subid)),
            'error'
     -- Several publications may send a partition's rows under the name of an ancestor.
     FROM (SELECT relid FROM published EXCEPT
           SELECT ddl_sync.with_partitions(ARRAY(
               SELECT srrelid FROM pg_subscription_rel WHERE srsubid = subid))) ignored
          JOIN published USING (relid)
     WHERE NOT ddl_sync.is_node_local(relid) ORDER BY 2)
    UNION ALL
    -- The fix is for the publisher's table, which may be partitioned when this one is not, or the reverse.
    (SELECT problem, object, detail,
            coalesce(root_fix, ddl_sync.plain_key_fix(relid)), severity
     FROM ddl_sync.check_equality(ARRAY(SELECT relid FROM published WHERE full_identity))
          JOIN published ON name = object ORDER BY 2)
    UNION ALL
    (SELECT 'trigger fires twice', format('%I on %s', tgname, name),
            'It fires on the publisher, and with ENABLE ALWAYS again for the replicated row.',
            format('ALTER TABLE %s ENABLE TRIGGER %I; -- on the %s', name, tgname,
                   CASE WHEN takes_triggers AND triggers ->> tgname::text = 'A'
                        THEN 'publisher' ELSE 'subscriber' END), 'warning'
     FROM published JOIN pg_trigger ON tgrelid = relid
     WHERE tgenabled = 'A' AND triggers ? tgname::text ORDER BY 2)
$$;

-- On the publisher, returns which role may create objects in which schema; a null stands for
-- creating schemas.  A superuser, who may do so anywhere, counts only if it owns a published table.
-- "sources" tells how roles have come by those rights.
CREATE OR REPLACE FUNCTION ddl_sync.author_facts(publications text[], role_map jsonb, takes_schemas bool)
    RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH published AS MATERIALIZED (SELECT * FROM ddl_sync.published_tables(publications)),
    authors AS MATERIALIZED (
        SELECT oid, name FROM pg_roles JOIN ddl_sync.mapped_roles(role_map) USING (oid)
        WHERE rolname !~ '^pg_' AND (NOT rolsuper OR oid IN (SELECT relowner FROM published))),
    schemas AS MATERIALIZED (
        SELECT oid, nspname, nspowner, nspacl FROM pg_namespace
        WHERE oid IN (SELECT relnamespace FROM published)
           OR nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'ddl_sync')
              AND EXISTS (SELECT FROM pg_publication WHERE puballtables AND pubname = ANY (publications))),
    here AS (SELECT * FROM pg_database WHERE datname = current_database())
    SELECT jsonb_build_object(
        'rights', (SELECT coalesce(jsonb_agg(facts), '[]') FROM (
            SELECT name AS rolname, nspname FROM authors a, schemas s
            WHERE has_schema_privilege(a.oid, s.oid, 'CREATE') AND has_schema_privilege(a.oid, s.oid, 'USAGE')
            UNION
            SELECT name, NULL FROM authors
            WHERE takes_schemas AND has_database_privilege(oid, current_database(), 'CREATE')) facts),
        'sources', (SELECT jsonb_agg(facts) FROM (
            SELECT nspname, r.name AS rolname, privilege_type AS privilege,
                   CASE WHEN grantee = 'pg_database_owner'::regrole OR grantee = owner AND nspname IS NULL
                        THEN 'DATABASE' WHEN grantee = owner THEN 'SCHEMA' END AS owns
            FROM here, (SELECT nspname, nspowner, coalesce(nspacl, acldefault('n', nspowner)) FROM schemas
                        UNION ALL
                        SELECT NULL, datdba, coalesce(datacl, acldefault('d', datdba)) FROM here
                 ) places (nspname, owner, acl), aclexplode(acl),
                 coalesce(nullif(grantee, 'pg_database_owner'::regrole), datdba) holder
                 LEFT JOIN ddl_sync.mapped_roles(role_map) r ON r.oid = holder
            WHERE privilege_type IN ('CREATE', 'USAGE')) facts))
$$;

-- Finds the authors that could not replay here what they may run on the publisher.  When the
-- "whole" database moves, a right must come as it has there, or the fix would make the nodes
-- differ.  If only the role's attributes or memberships can give it, check_roles() says so.
CREATE OR REPLACE FUNCTION ddl_sync.check_authors(facts jsonb, whole bool)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH sources AS MATERIALIZED (
        SELECT s.*, r.oid AS role FROM jsonb_to_recordset(facts -> 'sources')
             s (nspname name, rolname name, privilege text, owns text) LEFT JOIN pg_roles r USING (rolname)),
    lacking AS MATERIALIZED (
        SELECT r.oid::regrole AS author, nspname,
               coalesce('SCHEMA ' || quote_ident(nspname), 'DATABASE ' || quote_ident(current_database())) AS place
        FROM jsonb_to_recordset(facts -> 'rights') f (rolname name, nspname name)
             JOIN pg_roles r USING (rolname) LEFT JOIN pg_namespace n USING (nspname)
        WHERE NOT CASE WHEN nspname IS NULL THEN has_database_privilege(r.oid, current_database(), 'CREATE')
                       ELSE has_schema_privilege(r.oid, n.oid, 'CREATE')
                            AND has_schema_privilege(r.oid, n.oid, 'USAGE') END)
    SELECT 'author rights', author::text,
           CASE WHEN nspname IS NULL THEN 'It may create schemas on the publisher only.'
                ELSE format('It may create objects in schema %I on the publisher only.', nspname) END,
           fix || '; -- on the subscriber', 'warning'
    FROM lacking l, LATERAL (
        SELECT format('GRANT %sCREATE ON %s TO %s', CASE WHEN nspname IS NOT NULL THEN 'USAGE, ' END, place, author)
        WHERE NOT whole
        UNION ALL
        SELECT string_agg(DISTINCT statement, '; ' ORDER BY statement) FROM sources s, LATERAL (VALUES
            (CASE owns WHEN 'DATABASE' THEN format('ALTER DATABASE %I OWNER TO %s', current_database(), role::regrole)
                       WHEN 'SCHEMA' THEN format('ALTER %s OWNER TO %s', place, role::regrole) END),
            (CASE WHEN owns IS DISTINCT FROM 'DATABASE' OR s.nspname IS NULL
                  THEN format('GRANT %s ON %s TO %s', privilege, place, coalesce(role::regrole::text, 'PUBLIC')) END)
        ) statements (statement)
        WHERE whole AND s.nspname IS NOT DISTINCT FROM l.nspname
          AND (rolname IS NULL OR pg_has_role(author, role, 'USAGE'))) fixes (fix)
    WHERE fix IS NOT NULL ORDER BY 2, 3
$$;

-- Makes the checks that the apply worker will make.  A role that the subscriber lacks has no
-- rights to compare.  "as_owner" says that rows are applied as the subscription's owner.
CREATE OR REPLACE FUNCTION ddl_sync.check_rights(subid oid, as_owner bool, author_facts jsonb, table_facts jsonb)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH subscription AS (SELECT subname, subowner FROM pg_subscription WHERE oid = subid),
    authors AS MATERIALIZED (
        SELECT r.oid::regrole AS author
        FROM jsonb_to_recordset(author_facts -> 'rights') f (rolname name) JOIN pg_roles r USING (rolname)),
    tables AS MATERIALIZED (
        SELECT c.oid::regclass AS relid, c.relowner, c.relrowsecurity, c.relforcerowsecurity, f.revoked,
               CASE WHEN as_owner THEN subowner ELSE c.relowner END::regrole AS applier
        FROM subscription, pg_subscription_rel JOIN pg_class c ON c.oid = srrelid
             JOIN pg_namespace n ON n.oid = c.relnamespace
             LEFT JOIN jsonb_to_recordset(table_facts) f (nspname name, relname name, revoked text[])
                 USING (nspname, relname)
        WHERE srsubid = subid AND c.relnamespace <> 'ddl_sync'::regnamespace),
    under_policies AS (
        SELECT t.relid, r.oid AS role FROM subscription, tables t, pg_roles r
        WHERE t.relrowsecurity AND r.oid IN (applier, subowner) AND NOT (r.rolsuper OR r.rolbypassrls)
          AND (t.relforcerowsecurity OR NOT pg_has_role(r.oid, t.relowner, 'USAGE')))
    SELECT 'owner rights', object, detail, format('%s; -- on the %s', fix, node), 'warning' FROM (
        SELECT role::text,
               'The subscription''s owner cannot SET ROLE to it, to apply its statements or rows.',
               format('GRANT %s TO %s', role, subowner::regrole), 'subscriber'
        FROM subscription, (SELECT author FROM authors UNION SELECT applier FROM tables) roles (role)
        WHERE NOT pg_has_role(subowner, role, CASE WHEN current_setting('server_version_num')::int < 160000
                                                   THEN 'MEMBER' ELSE 'SET' END)
        UNION ALL
        SELECT relid::text,
               format('Its rows are applied as %s, which lacks rights to it.', applier),
               CASE WHEN pg_has_role(applier, relowner, 'USAGE')
                    THEN format('GRANT %s ON %s TO %s', string_agg(privilege, ', ' ORDER BY place), relid, relowner::regrole)
                    ELSE format('GRANT %s TO %s WITH INHERIT TRUE', relowner::regrole, applier) END,
               -- What the publisher has revoked is granted there, so that the nodes stay alike.
               CASE WHEN pg_has_role(applier, relowner, 'USAGE') AND bool_and(privilege = ANY (revoked))
                    THEN 'publisher' ELSE 'subscriber' END
        FROM tables, unnest('{INSERT,SELECT,UPDATE,DELETE,TRUNCATE}'::text[]) WITH ORDINALITY p (privilege, place)
        WHERE NOT has_table_privilege(applier, relid, privilege) GROUP BY relid, relowner, applier
        UNION ALL
        SELECT relid::text,
               format('Its rows are applied as %s, to which row security applies.', applier),
               concat_ws('; ',
                   CASE WHEN (relid, subowner) IN (TABLE under_policies)
                        THEN format('ALTER ROLE %s BYPASSRLS', subowner::regrole) END,
                   CASE WHEN applier <> subowner
                        THEN format('ALTER SUBSCRIPTION %I SET (run_as_owner = true)', subname) END),
               'subscriber'
        FROM subscription, tables WHERE (relid, applier::oid) IN (TABLE under_policies)
    ) found (object, detail, fix, node) ORDER BY 2, 3
$$;

-- On the publisher, returns all extensions, or those that the tables are built on.
CREATE OR REPLACE FUNCTION ddl_sync.extension_facts(publications text[], takes_all bool) RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH tables AS (SELECT relid FROM ddl_sync.published_tables(publications)),
    parts AS (
        SELECT 'pg_class'::regclass::oid AS classid, relid AS objid FROM tables
        UNION
        SELECT classid, objid FROM pg_depend JOIN tables ON refobjid = relid
        WHERE refclassid = 'pg_class'::regclass AND deptype = 'a'),
    used AS (SELECT refclassid AS classid, refobjid AS objid FROM parts JOIN pg_depend USING (classid, objid))
    SELECT jsonb_agg(jsonb_build_object('name', extname, 'version', extversion, 'latest', default_version,
                                        'schema', extnamespace::regnamespace::text))
    FROM pg_extension LEFT JOIN pg_available_extensions ON name = extname
    WHERE takes_all
       OR oid IN (SELECT refobjid FROM used JOIN pg_depend USING (classid, objid) WHERE deptype = 'e')
$$;

CREATE OR REPLACE FUNCTION ddl_sync.check_extensions(subscription text, facts jsonb)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH wanted AS (SELECT * FROM jsonb_to_recordset(facts) f (name text, version text, latest text, schema text))
    SELECT 'missing extension', name, format('The publisher has version %s.', version),
           format('%sCREATE EXTENSION IF NOT EXISTS %I SCHEMA %s VERSION %L CASCADE; -- once its package is installed',
                  CASE WHEN to_regnamespace(schema) IS NULL THEN format('CREATE SCHEMA IF NOT EXISTS %s; ', schema) END,
                  name, schema, version), 'error'
    FROM wanted WHERE name NOT IN (SELECT extname FROM pg_extension)
    UNION ALL
    SELECT 'extension version', name, ddl_sync.both_sides(version, extversion),
           CASE WHEN EXISTS (SELECT FROM pg_extension_update_paths(extname)
                             WHERE (source, target) = (extversion, version) AND path IS NOT NULL)
                THEN format('ALTER EXTENSION %I UPDATE TO %L', name, version)
                WHEN latest = extversion THEN format('ALTER EXTENSION %I UPDATE; -- on the publisher', name)
                ELSE ddl_sync.acceptance(subscription, name, 'neither node can reach the other''s version') END,
           'warning'
    FROM wanted JOIN pg_extension ON extname = name
    WHERE extversion <> version ORDER BY 2
$$;

-- The checks that need nothing from the publisher.
CREATE OR REPLACE FUNCTION ddl_sync.check_subscriber(subid oid)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT 'subscription stopped', subscription,
           CASE state WHEN 'disabled' THEN 'It is disabled.' WHEN 'failed' THEN concat_ws(E'\n', error, hint)
                      WHEN 'blocked' THEN format('A replay waits for the processes %s.', blocked_by)
                      ELSE 'Its apply worker is not running. The server log says why.' END,
           CASE state WHEN 'disabled' THEN format('ALTER SUBSCRIPTION %I ENABLE', subscription)
                      WHEN 'blocked' THEN format('SELECT pg_terminate_backend(unnest(%L::int[]))', blocked_by)
                      WHEN 'failed' THEN format('CALL ddl_sync.repair(%L); -- unless you can remove the cause', subscription)
                      ELSE format('SELECT ddl_sync.wait(%L)', subscription) END, 'warning'
    FROM ddl_sync.status
    WHERE subscription = (SELECT subname FROM pg_subscription WHERE oid = subid)
      AND state IN ('disabled', 'failed', 'blocked', 'down')
    UNION ALL
    SELECT 'table still copying', srrelid::regclass::text, 'Its first copy has not finished.',
           format('SELECT ddl_sync.wait(%L); -- if the copy fails, the server log says why', subname), 'warning'
    FROM pg_subscription_rel JOIN pg_subscription s ON s.oid = srsubid WHERE srsubid = subid AND srsubstate NOT IN ('s', 'r')
      AND srrelid NOT IN (SELECT seqrelid FROM pg_sequence)
    UNION ALL
    (SELECT DISTINCT 'view reads retired table', r.ev_class::regclass::text,
            format('It reads %s, which gets no more rows.', retired.oid::regclass),
            format('DROP %sVIEW IF EXISTS %s; -- or create it again on the table that has taken its place',
                   CASE WHEN reader.relkind = 'm' THEN 'MATERIALIZED ' END, reader.oid::regclass), 'warning'
     FROM pg_class retired JOIN pg_namespace n ON n.oid = retired.relnamespace
          JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = retired.oid
          JOIN pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid
          JOIN pg_class reader ON reader.oid = r.ev_class
     WHERE n.nspname = 'ddl_sync_retired' AND reader.relnamespace <> n.oid AND r.ev_type = '1'
     ORDER BY 2, 3)
$$;
