-- A line for each thing that IvorySQL has beyond what the harness's snapshot reads.
WITH lines (line) AS (
    SELECT concat_ws(' ', 'column', attrelid::regclass, attname, typnamespace::regnamespace, typname,
                     'invisible=' || attisinvisible)
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_class c ON c.oid = attrelid
    WHERE c.oid >= 16384 AND attnum > 0 AND relkind IN ('r', 'p', 'v', 'm')
      AND relnamespace <> 'ddl_sync'::regnamespace
    UNION ALL
    SELECT concat_ws(' ', 'rowid', oid::regclass) FROM pg_class WHERE relhasrowid
    UNION ALL
    SELECT concat_ws(' ', 'sequence', seqrelid::regclass, flags) FROM pg_sequence
    UNION ALL
    SELECT concat_ws(' ', 'not compiled', oid::regclass) FROM pg_class JOIN pg_force_view ON fvoid = oid
    UNION ALL
    SELECT concat_ws(' ', 'package', pkgnamespace::regnamespace, pkgname, pkgowner::regrole, editable,
                     define_invok, pkgacl, pkgsrc, bodysrc, obj_description(p.oid, 'pg_package'))
    FROM pg_package p LEFT JOIN pg_package_body ON pkgoid = p.oid WHERE p.oid >= 16384
    UNION ALL
    SELECT concat_ws(' ', 'routine', proname, proargtypes, proargmodes, proargnames)
    FROM pg_proc JOIN pg_language l ON l.oid = prolang
    WHERE lanname = 'plisql' AND 16384 > ALL (proargtypes::oid[])
)
SELECT regexp_replace(line, '\s+', ' ', 'g') FROM lines
