-- How the roles of two servers differ, and what SQL mends that.

CREATE OR REPLACE FUNCTION ddl_sync.role_password(role oid) RETURNS text
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT rolpassword FROM pg_authid WHERE oid = role
$$;

-- Returns the privileges that GRANT ... ON PARAMETER has given, or null on 14, which has none.  The
-- role '' stands for PUBLIC.  A null among the grantors stands for any superuser.
CREATE OR REPLACE FUNCTION ddl_sync.parameter_facts(role_map jsonb) RETURNS jsonb
    STABLE LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('server_version_num')::int < 150000 THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT coalesce(jsonb_agg(p), '[]') FROM (
        SELECT coalesce(name, '') AS role, parname AS other, privilege_type AS privilege,
               bool_or(is_grantable) AS is_grantable, array_agg(nullif(grantor, 10)::regrole::text) AS grantors
        FROM pg_parameter_acl, aclexplode(paracl) LEFT JOIN ddl_sync.mapped_roles(role_map) r ON r.oid = grantee
        WHERE grantee <> 10 GROUP BY 1, 2, 3) p);
END $$;

-- Returns what a server knows of its roles, under the subscriber's names for them.  It runs on
-- both nodes.  Only a superuser can ask for the passwords.  The role '' stands for ALL.
CREATE OR REPLACE FUNCTION ddl_sync.role_facts(role_map jsonb, with_passwords bool DEFAULT false)
    RETURNS jsonb
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH roles AS (SELECT * FROM pg_roles JOIN ddl_sync.mapped_roles(role_map) USING (oid))
    SELECT jsonb_build_object(
        'with_passwords', with_passwords,
        'known_settings', ARRAY(SELECT lower(name) FROM pg_settings),
        'has_role_admins', current_setting('server_version_num')::int >= 160000,
        'login', (SELECT name FROM roles WHERE rolname = session_user),
        'roles', (SELECT jsonb_agg(r) FROM (
            SELECT DISTINCT ON (name) name AS role, concat_ws(' ',
                       CASE WHEN rolsuper THEN 'SUPERUSER' ELSE 'NOSUPERUSER' END,
                       CASE WHEN rolinherit THEN 'INHERIT' ELSE 'NOINHERIT' END,
                       CASE WHEN rolcreaterole THEN 'CREATEROLE' ELSE 'NOCREATEROLE' END,
                       CASE WHEN rolcreatedb THEN 'CREATEDB' ELSE 'NOCREATEDB' END,
                       CASE WHEN rolcanlogin THEN 'LOGIN' ELSE 'NOLOGIN' END,
                       CASE WHEN rolreplication THEN 'REPLICATION' ELSE 'NOREPLICATION' END,
                       CASE WHEN rolbypassrls THEN 'BYPASSRLS' ELSE 'NOBYPASSRLS' END,
                       'CONNECTION LIMIT ' || rolconnlimit,
                       'VALID UNTIL ' || quote_literal(CASE WHEN isfinite(rolvaliduntil)
                           THEN to_char(rolvaliduntil AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US+00')
                           ELSE coalesce(rolvaliduntil::text, 'infinity') END)) AS attributes,
                   CASE WHEN with_passwords THEN ddl_sync.role_password(oid) END AS password,
                   shobj_description(oid, 'pg_authid') AS comment,
                   rolcanlogin AND NOT rolreplication
                       AND has_database_privilege(oid, current_database(), 'CONNECT')
                   OR oid IN (SELECT refobjid FROM pg_shdepend JOIN pg_database d ON d.oid = dbid
                                  OR (classid, objid) = (d.tableoid, d.oid)
                              WHERE datname = current_database() AND refclassid = 'pg_authid'::regclass
                   ) AS is_used
            -- Where a map gives several roles one name, the one that it has renamed counts.
            FROM roles WHERE rolname !~ '^pg_' ORDER BY name, name = rolname, rolname) r),
        -- Before 16, a membership has no options of its own but ADMIN.
        'memberships', (SELECT jsonb_agg(m) FROM (
            SELECT m.name AS role, r.name AS other, bool_or(admin_option) AS admin,
                   bool_or(coalesce((to_jsonb(a) -> 'inherit_option')::bool, m.rolinherit)) AS inherits,
                   bool_or(coalesce((to_jsonb(a) -> 'set_option')::bool, true)) AS sets,
                   array_agg(grantor::regrole::text) AS grantors
            FROM pg_auth_members a JOIN roles r ON r.oid = roleid JOIN roles m ON m.oid = member
            WHERE m.rolname !~ '^pg_' AND m.name <> r.name GROUP BY m.name, r.name) m),
        'parameters', ddl_sync.parameter_facts(role_map),
        'settings', (SELECT jsonb_agg(s) FROM (
            SELECT DISTINCT ON (1, 2) coalesce(name, '') AS role, key AS other,
                   ddl_sync.setting_as_sql(key, value) AS value
            FROM pg_db_role_setting LEFT JOIN roles ON oid = setrole, unnest(setconfig) item,
                 split_part(item, '=', 1) key, substr(item, strpos(item, '=') + 1) value
            WHERE setdatabase = 0 ORDER BY 1, 2, name = rolname, rolname) s))
$$;

-- Compares this server's roles with the publisher's role_facts().  Run in order, the fixes give
-- each role of the publisher's all that it has there, and no more.  A role that only this server
-- has is left alone, and so is a built-in role or a setting that this major does not know.
-- "other" names the group of a membership, or the setting.  The role ALL also stands for PUBLIC.
CREATE OR REPLACE FUNCTION ddl_sync.role_differences(facts jsonb)
    RETURNS TABLE (problem text, role text, other text, publisher text, subscriber text, fix text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH nodes (is_here, facts) AS MATERIALIZED (
        VALUES (false, facts), (true, ddl_sync.role_facts(NULL, (facts -> 'with_passwords')::bool))),
    server (has_options) AS (SELECT current_setting('server_version_num')::int >= 160000),
    roles AS (
        SELECT is_here, r.* FROM nodes, jsonb_to_recordset(nullif(facts -> 'roles', 'null'))
             r (role text, attributes text, password text, comment text)),
    wanted AS (SELECT * FROM roles WHERE NOT is_here),
    settings AS (
        SELECT is_here, s.* FROM nodes, jsonb_to_recordset(nullif(facts -> 'settings', 'null'))
             s (role text, other text, value text)
        WHERE (role = '' OR role IN (SELECT role FROM wanted))
          AND (other ~ '\.' OR pg_settings_get_flags(other) IS NOT NULL)
          -- A setting that the publisher's major lacks cannot have been reset there.
          AND (NOT is_here OR other ~ '\.' OR 'NO_SHOW_ALL' = ANY (pg_settings_get_flags(other))
               OR role_differences.facts -> 'known_settings' ? lower(other))),
    parameters AS (
        SELECT is_here, p.*, format('%s ON PARAMETER %s', privilege, ddl_sync.setting_name_as_sql(other)) AS what,
               CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END AS option
        FROM nodes, jsonb_to_recordset(nullif(facts -> 'parameters', 'null'))
             p (role text, other text, privilege text, is_grantable bool, grantors text[])
        WHERE role_differences.facts -> 'parameters' <> 'null'
          AND (role = '' OR role IN (SELECT role FROM wanted) OR role ~ '^pg_' AND to_regrole(role) IS NOT NULL)
          AND (other ~ '\.' OR pg_settings_get_flags(other) IS NOT NULL)
          AND (NOT is_here OR other ~ '\.' OR 'NO_SHOW_ALL' = ANY (pg_settings_get_flags(other))
               OR role_differences.facts -> 'known_settings' ? other)),
    memberships AS (
        SELECT is_here, role, other, admin, grantors,
               CASE WHEN has_options THEN format(' WITH ADMIN %s, INHERIT %s, SET %s',
                                                 admin::text, inherits::text, sets::text)
                    WHEN admin THEN ' WITH ADMIN OPTION' ELSE '' END AS options
        FROM server, nodes, jsonb_to_recordset(nullif(facts -> 'memberships', 'null'))
             m (role text, other text, admin bool, inherits bool, sets bool, grantors text[])
        -- Before 16, a membership gives the group's rights unless its member is NOINHERIT.
        WHERE role IN (SELECT role FROM wanted)
          AND (has_options OR inherits OR sets AND role IN (SELECT role FROM wanted WHERE attributes ~ 'NOINHERIT'))
          AND (other !~ '^pg_' OR other IN (SELECT rolname FROM pg_roles))),
    found (step, problem, role, other, publisher, subscriber, fix) AS (
        SELECT d.step, d.problem, role, NULL, d.publisher, d.subscriber, d.fix
        FROM wanted w LEFT JOIN (SELECT * FROM roles WHERE is_here) p USING (role),
             concat(' VALID UNTIL ''infinity''') unlimited, LATERAL (VALUES
            (p.attributes IS NULL, 1, 'missing role', w.attributes, NULL,
             format('CREATE ROLE %I %s', role, replace(w.attributes, unlimited, ''))),
            (p.attributes <> w.attributes, 2, 'role attributes', w.attributes, p.attributes,
             format('ALTER ROLE %I %s', role, CASE WHEN strpos(p.attributes, unlimited) = 0 THEN w.attributes
                                                   ELSE replace(w.attributes, unlimited, '') END)),
            (p.password IS DISTINCT FROM w.password, 3, 'role password', NULL, NULL,
             format('ALTER ROLE %I PASSWORD %L', role, w.password)),
            (p.comment IS DISTINCT FROM w.comment, 4, 'role comment', w.comment, p.comment,
             format('COMMENT ON ROLE %I IS %L', role, w.comment))
        ) d (differs, step, problem, publisher, subscriber, fix) WHERE differs
        UNION ALL
        SELECT 5, 'role setting', coalesce(nullif(role, ''), 'ALL'), other,
               other || ' = ' || w.value, other || ' = ' || p.value,
               format('ALTER ROLE %s %s %s%s', coalesce(quote_ident(nullif(role, '')), 'ALL'),
                      CASE WHEN w.value IS NULL THEN 'RESET' ELSE 'SET' END,
                      ddl_sync.setting_name_as_sql(other), ' TO ' || w.value)
        FROM (SELECT * FROM settings WHERE NOT is_here) w
             FULL JOIN (SELECT * FROM settings WHERE is_here) p USING (role, other)
        WHERE w.value IS DISTINCT FROM p.value
        UNION ALL
        -- Memberships are revoked first, since the new ones could make a circle with them.
        SELECT CASE WHEN w.options IS NULL THEN 6 ELSE 7 END, 'role membership', role, other,
               'member of ' || quote_ident(other) || w.options,
               'member of ' || quote_ident(other) || p.options,
               (SELECT string_agg(
                    CASE WHEN w.options IS NULL THEN format('REVOKE %I FROM %I%s CASCADE', other, role, whose)
                         WHEN p.admin AND NOT has_options THEN format('REVOKE ADMIN OPTION FOR %I FROM %I', other, role)
                         ELSE format('GRANT %I TO %I%s%s', other, role, w.options, whose) END, '; ')
                FROM unnest(coalesce(p.grantors, '{NULL}')) grantor,
                     concat(CASE WHEN has_options THEN ' GRANTED BY ' || grantor END) whose)
        FROM server, (SELECT * FROM memberships WHERE NOT is_here) w
             FULL JOIN (SELECT * FROM memberships WHERE is_here) p USING (role, other)
        WHERE w.options IS DISTINCT FROM p.options
        UNION ALL
        -- Only its grantor can revoke a privilege, and only while it has the grant option itself.
        SELECT CASE WHEN array_remove(p.grantors, NULL) <> '{}' THEN 8 ELSE 9 END,
               'role privilege', coalesce(nullif(role, ''), 'ALL'), other, what || w.option, what || p.option,
               CASE WHEN p.option IS NULL OR w.is_grantable THEN format('GRANT %s TO %s%s', what, grantee, w.option)
               ELSE (SELECT string_agg(ddl_sync.as_role(grantor, format('REVOKE %s%s FROM %s CASCADE',
                         CASE WHEN w.option = '' THEN 'GRANT OPTION FOR ' END, what, grantee)), '; ')
                     FROM unnest(p.grantors) grantor) END
        FROM (SELECT * FROM parameters WHERE NOT is_here) w
             FULL JOIN (SELECT * FROM parameters WHERE is_here) p USING (role, other, what),
             coalesce(quote_ident(nullif(role, '')), 'PUBLIC') grantee
        WHERE w.option IS DISTINCT FROM p.option)
    SELECT problem, role, other, publisher, subscriber, fix FROM found ORDER BY step, role, other
$$;

-- The check of preflight().  "needed" are the missing roles that published objects name.  Only
-- when the "whole" database moves do the other roles matter: those that both nodes have, those
-- that can log in to it or have something in it, and their groups.
--
-- The subscription's login may need more rights on the publisher, and its owner more on the
-- subscriber.  So neither their attributes nor such memberships are compared.
CREATE OR REPLACE FUNCTION ddl_sync.check_roles(subid oid, facts jsonb, needed text[], whole bool)
    RETURNS TABLE (problem text, object text, detail text, fix text, severity text)
    STABLE LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE differences AS MATERIALIZED (
        SELECT * FROM ddl_sync.role_differences(facts) WITH ORDINALITY d
        WHERE problem <> 'role comment'),
    absent AS (SELECT role FROM differences WHERE problem = 'missing role'),
    relevant (role) AS (
        SELECT role FROM jsonb_to_recordset(facts -> 'roles') r (role text, is_used bool)
        WHERE role = ANY (needed) OR whole AND (is_used OR role NOT IN (TABLE absent))
        UNION
        SELECT other FROM relevant JOIN differences USING (role)
        WHERE whole AND problem = 'role membership' AND publisher IS NOT NULL),
    -- The fix of a missing role has all that cannot be done before it exists.
    assigned AS (
        SELECT *, (SELECT max(role) FROM absent
                   WHERE role = d.role OR d.problem = 'role membership' AND role = d.other) AS awaited
        FROM differences d WHERE role IN (TABLE relevant) OR role = 'ALL' OR role ~ '^pg_')
    (SELECT 'missing role', awaited,
            CASE WHEN awaited = ANY (needed)
                 THEN 'It owns published objects or has rights on them. Create it, or give it '
                      'another role''s place with ddl_sync.set_role_map().'
                 ELSE 'It can log in to the publisher''s database, has something in it, or has members.' END,
            CASE WHEN whole THEN string_agg(fix, '; ' ORDER BY ordinality)
                 ELSE format('CREATE ROLE %I', awaited) END,
            CASE WHEN whole THEN 'error' ELSE 'warning' END
     FROM assigned WHERE awaited IN (TABLE relevant) GROUP BY awaited ORDER BY awaited)
    UNION ALL
    (SELECT problem, role, ddl_sync.both_sides(publisher, subscriber), fix, 'error'
     FROM assigned, (SELECT pg_get_userbyid(subowner) FROM pg_subscription WHERE oid = subid) s (owner)
     WHERE whole AND awaited IS NULL
       AND NOT (problem = 'role attributes' AND role IN (owner, facts ->> 'login'))
       AND NOT (problem = 'role membership' AND (role = owner AND publisher IS NULL
                                                 OR role = facts ->> 'login' AND subscriber IS NULL))
     ORDER BY ordinality)
    UNION ALL
    (SELECT 'unknown setting', coalesce(nullif(role, ''), 'ALL'),
            format('It sets %s, which the subscriber''s major version does not have.', other),
            ddl_sync.acceptance((SELECT subname FROM pg_subscription WHERE oid = subid),
                                coalesce(nullif(role, ''), 'ALL'), 'if it can do without'), 'warning'
     FROM jsonb_to_recordset(nullif(facts -> 'settings', 'null')) s (role text, other text)
     WHERE whole AND other !~ '\.' AND pg_settings_get_flags(other) IS NULL ORDER BY role, other)
    UNION ALL
    (SELECT 'createrole', role,
            'From PostgreSQL 16 on, CREATEROLE lets it change and grant only the roles that it has the ADMIN option on.',
            ddl_sync.acceptance((SELECT subname FROM pg_subscription WHERE oid = subid), role,
                                'and GRANT those roles to it WITH ADMIN OPTION after the cutover'), 'warning'
     FROM jsonb_to_recordset(facts -> 'roles') r (role text, attributes text)
     WHERE whole AND attributes ~ '^NOSUPERUSER \w+ CREATEROLE' AND NOT (facts -> 'has_role_admins')::bool
       AND current_setting('server_version_num')::int >= 160000 ORDER BY role)
$$;
