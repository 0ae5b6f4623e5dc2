-- A line for each object of the user's and for each table's rows, in a form that is the same on
-- every major version.  It reads the catalogs itself, so that ddl_sync is not its own judge.
WITH schemas AS (
    SELECT oid, nspname, nspowner, nspacl FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'ddl_sync')
), relations AS (
    SELECT c.*, format('%I.%I', nspname, relname) AS name
    FROM pg_class c JOIN schemas s ON s.oid = relnamespace
), lines (line) AS (
    SELECT concat_ws(' ', 'schema', nspname, nspowner::regrole, nspacl)
    FROM schemas WHERE nspname <> 'public'
    UNION ALL
    -- The MAINTAIN privilege, m, is new in 17.
    SELECT concat_ws(' ', 'relation', name, relkind, relpersistence, relowner::regrole,
                     'identity=' || relreplident::text, 'rls=' || relrowsecurity, reloptions,
                     (SELECT amname FROM pg_am WHERE oid = relam),
                     regexp_replace(relacl::text, '(=[a-zA-Z*]*)m\*?', '\1', 'g'),
                     pg_get_partkeydef(oid), pg_get_expr(relpartbound, oid),
                     (SELECT string_agg(inhparent::regclass::text, ',' ORDER BY inhseqno)
                      FROM pg_inherits WHERE inhrelid = r.oid),
                     obj_description(oid, 'pg_class'))
    FROM relations r
    UNION ALL
    SELECT concat_ws(' ', 'column', name, attname, format_type(atttypid, atttypmod),
                     nullif(attcollation, 0)::regcollation, CASE WHEN attnotnull THEN 'not null' END,
                     'default ' || pg_get_expr(adbin, adrelid), nullif(attidentity::text, ''),
                     nullif(attgenerated::text, ''), attacl, col_description(r.oid, attnum))
    FROM relations r JOIN pg_attribute ON attrelid = r.oid
         LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attnum > 0 AND NOT attisdropped AND relkind NOT IN ('i', 'I', 'S')
    UNION ALL
    -- NOT NULL constraints, n, are new in 18.
    SELECT concat_ws(' ', 'constraint', nullif(conrelid, 0)::regclass, nullif(contypid, 0)::regtype,
                     CASE WHEN conparentid = 0 THEN conname END, pg_get_constraintdef(c.oid))
    FROM pg_constraint c JOIN schemas s ON s.oid = connamespace WHERE contype <> 'n'
    UNION ALL
    SELECT concat_ws(' ', pg_get_indexdef(oid), 'valid=' || indisvalid, 'identity=' || indisreplident)
    FROM relations JOIN pg_index ON indexrelid = oid
    UNION ALL
    SELECT concat_ws(' ', 'sequence', name, seqtypid::regtype, seqstart, seqincrement, seqmin, seqmax,
                     seqcache, seqcycle)
    FROM relations JOIN pg_sequence ON seqrelid = oid
    UNION ALL
    -- 15 qualifies every column of a view or rule.
    SELECT regexp_replace(pg_get_ruledef(w.oid), '\w+\.(?=[a-z_"])', '', 'g') || ' on ' || name
    FROM relations r JOIN pg_rewrite w ON ev_class = r.oid
    UNION ALL
    SELECT concat_ws(' ', pg_get_triggerdef(t.oid), tgenabled)
    FROM relations r JOIN pg_trigger t ON tgrelid = r.oid WHERE NOT tgisinternal
    UNION ALL
    SELECT concat_ws(' ', 'policy', schemaname, tablename, policyname, permissive, roles, cmd, qual, with_check)
    FROM pg_policies
    UNION ALL
    SELECT concat_ws(' ', 'routine', p.oid::regprocedure, prokind, prorettype::regtype, provolatile,
                     prosecdef, proowner::regrole, proacl, proconfig, prosrc, pg_get_function_sqlbody(p.oid))
    FROM pg_proc p JOIN schemas s ON s.oid = pronamespace
    WHERE NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
    UNION ALL
    SELECT concat_ws(' ', 'type', t.oid::regtype, typtype, typowner::regrole, 'not null=' || typnotnull,
                     format_type(nullif(typbasetype, 0), typtypmod), pg_get_expr(typdefaultbin, 0),
                     (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
    FROM pg_type t JOIN schemas s ON s.oid = typnamespace WHERE typtype IN ('d', 'e', 'r')
    UNION ALL
    SELECT pg_get_statisticsobjdef(x.oid) FROM pg_statistic_ext x JOIN schemas s ON s.oid = stxnamespace
    UNION ALL
    SELECT 'extension ' || extname FROM pg_extension WHERE extname NOT IN ('plpgsql', 'ddl_sync')
    UNION ALL
    SELECT concat_ws(' ', 'rows', name, (xpath('//digest/text()', query_to_xml(format(
               $$SELECT concat_ws(' ', count(*), sum(hashtextextended(to_jsonb(t.*)::text, 0))) AS digest
                 FROM ONLY %s t$$, name), false, false, '')))[1])
    FROM relations WHERE relkind IN ('r', 'm') AND relpersistence = 'p' AND relispopulated
)
SELECT regexp_replace(line, '\s+', ' ', 'g') FROM lines
