-- A line for each object in Babelfish's logical databases, with its owner and rights, for each row
-- of Babelfish's catalogs, and for each table's rows.  OIDs, ids and dates are left out.
WITH schemas AS (
    SELECT oid, nspname, nspowner, nspacl FROM pg_namespace
    WHERE nspname = 'public' OR nspname IN (SELECT nspname FROM sys.babelfish_namespace_ext)
), relations AS (
    SELECT c.*, format('%I.%I', nspname, relname) AS name
    FROM pg_class c JOIN schemas s ON s.oid = relnamespace
), catalogs (name, entry) AS (
    SELECT 'database', to_jsonb(t) FROM sys.babelfish_sysdatabases t
    UNION ALL SELECT 'namespace', to_jsonb(t) FROM sys.babelfish_namespace_ext t
    UNION ALL SELECT 'user', to_jsonb(t) FROM sys.babelfish_authid_user_ext t
    UNION ALL SELECT 'view text', to_jsonb(t) FROM sys.babelfish_view_def t
    UNION ALL SELECT 'routine text', to_jsonb(t) FROM sys.babelfish_function_ext t
              WHERE (nspname, funcname) IN (SELECT nspname, proname
                                            FROM pg_proc JOIN schemas s ON s.oid = pronamespace)
    UNION ALL SELECT 'permission', to_jsonb(t) FROM sys.babelfish_schema_permissions t
    UNION ALL SELECT 'property', to_jsonb(t) || jsonb_build_object(
                  'base type', sys.sql_variant_property(value, 'BaseType'))
              FROM sys.babelfish_extended_properties t
    UNION ALL SELECT 'partition function', to_jsonb(t) FROM sys.babelfish_partition_function t
    UNION ALL SELECT 'partition scheme', to_jsonb(t) FROM sys.babelfish_partition_scheme t
    UNION ALL SELECT 'partitioned', to_jsonb(t) FROM sys.babelfish_partition_depend t
), lines (line) AS (
    SELECT concat_ws(' ', c.name, d.name,
                     entry - '{dbid,crdate,create_date,modify_date,function_id,scheme_id}'::text[])
    FROM catalogs c LEFT JOIN sys.babelfish_sysdatabases d ON d.dbid = (entry ->> 'dbid')::int
    UNION ALL
    SELECT concat_ws(' ', 'schema', nspname, nspowner::regrole, nspacl) FROM schemas
    UNION ALL
    SELECT concat_ws(' ', 'member', roleid::regrole, member::regrole) FROM pg_auth_members
    UNION ALL
    SELECT concat_ws(' ', 'default rights', defaclrole::regrole, defaclnamespace::regnamespace, defaclacl)
    FROM pg_default_acl
    UNION ALL
    SELECT concat_ws(' ', 'relation', name, relkind, relowner::regrole, relacl,
                     ARRAY(SELECT o FROM unnest(reloptions) o WHERE o !~ '^bbf_rel_create_date'),
                     pg_get_expr(relpartbound, oid), pg_get_indexdef(oid), pg_get_viewdef(oid))
    FROM relations
    UNION ALL
    SELECT concat_ws(' ', 'column', name, rank() OVER (PARTITION BY r.oid ORDER BY attnum),
                     attname, format_type(atttypid, atttypmod),
                     attcollation::regcollation, attnotnull, attidentity, attgenerated, attacl,
                     -- SELECT IDENTITY() INTO stores the batch's first word as its column's name.
                     nullif(attoptions, '{bbf_original_name=SELECT}'), pg_get_expr(adbin, adrelid))
    FROM relations r JOIN pg_attribute ON attrelid = r.oid
         LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p', 'v')
    UNION ALL
    SELECT concat_ws(' ', 'sequence', name, seqtypid::regtype, seqstart, seqincrement, seqmin, seqmax)
    FROM relations r JOIN pg_sequence ON seqrelid = r.oid
    UNION ALL
    SELECT concat_ws(' ', 'constraint', conrelid::regclass, conname, pg_get_constraintdef(c.oid))
    FROM pg_constraint c JOIN schemas s ON s.oid = connamespace
    UNION ALL
    SELECT concat_ws(' ', 'trigger', pg_get_triggerdef(t.oid), tgenabled)
    FROM relations r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal
    UNION ALL
    SELECT concat_ws(' ', 'routine', p.oid::regprocedure, proowner::regrole, proacl, provolatile,
                     pg_get_function_arguments(p.oid), prorettype::regtype, probin, prosrc)
    FROM pg_proc p JOIN schemas s ON s.oid = pronamespace
    UNION ALL
    SELECT concat_ws(' ', 'type', t.oid::regtype, typowner::regrole, typacl, typnotnull, typbyval,
                     format_type(nullif(typbasetype, 0), typtypmod))
    FROM pg_type t JOIN schemas s ON s.oid = typnamespace WHERE typelem = 0
    UNION ALL
    SELECT concat_ws(' ', 'rows', name, query_to_xml(
        format('SELECT array_agg(t::text ORDER BY t::text) AS rows FROM %s t', name), true, true, ''))
    FROM relations WHERE relkind = 'r'
)
SELECT regexp_replace(line, '\s*\n\s*', ' ', 'g') FROM lines;
