-- The last part of the update script: it converts what the last release has stored.

CREATE FUNCTION ddl_sync.add_check_triggers() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_add_check_triggers';
SELECT ddl_sync.add_check_triggers();
DROP FUNCTION ddl_sync.add_check_triggers;

CREATE FUNCTION ddl_sync.settle_publishing() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_settle_publishing';
SELECT ddl_sync.settle_publishing();
DROP FUNCTION ddl_sync.settle_publishing;

CREATE FUNCTION ddl_sync.convert_fence() RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_convert_fence';
SELECT ddl_sync.convert_fence();
DROP FUNCTION ddl_sync.convert_fence, ddl_sync.fence_trigger;

-- A DBA's grants pass from the functions that update.sql has set aside to their successors.
CREATE FUNCTION ddl_sync.copy_privileges(regproc, regproc) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_copy_privileges';
SELECT ddl_sync.copy_privileges(('ddl_sync.old_' || name)::regproc, ('ddl_sync.' || name)::regproc)
FROM unnest('{diff,preflight,preflight_publisher,describe,describe_foundations,promote,cutover}'::text[]) name;
DROP FUNCTION ddl_sync.copy_privileges, ddl_sync.old_diff, ddl_sync.old_describe,
    ddl_sync.old_describe_foundations, ddl_sync.old_preflight, ddl_sync.old_preflight_publisher;
DROP PROCEDURE ddl_sync.old_promote, ddl_sync.old_cutover;

-- Drift that 1.1 has recorded ------------------------------------------------

-- 1.1 had short forms, such as "numeric(9,2) NOT NULL DEFAULT 0", where 1.2 has the
-- statements that create an object.  These functions restate the one as the other.

-- Takes a clause off the end of a definition.  "clause" is what the pattern's brackets match.
CREATE FUNCTION ddl_sync.peel(INOUT rest text, pattern text, OUT clause text)
    LANGUAGE sql AS $$
    SELECT regexp_replace(rest, ' ' || pattern || '$', ''), substring(rest, ' ' || pattern || '$')
$$;

-- Returns an object as COMMENT names it, given its label.
CREATE FUNCTION ddl_sync.reference_of(label text) RETURNS text LANGUAGE sql AS $$
    SELECT coalesce((SELECT regexp_replace(label, pattern, words) FROM (VALUES
        ('^(table|view|materialized view|foreign table) column ', 'column '),
        ('^table constraint ', 'constraint '), ('^aggregate ', 'routine '),
        ('^statistics object ', 'statistics '), ('^foreign-data ', 'foreign data ')
    ) exceptions (pattern, words) WHERE label ~ pattern), label)
$$;

CREATE FUNCTION ddl_sync.restate_privileges(label text, old text) RETURNS text
    LANGUAGE sql AS $$
    SELECT string_agg(
        concat(acl[1], g[1], ' ', g[2], ' (' || col[2] || ')', ' ON ', target, ' ', g[3], ' ', g[4],
               option), '; ')
    FROM regexp_match(ddl_sync.reference_of(label), '^column (.*)\.("(?:[^"]|"")*"|[^."]+)$') col,
         regexp_match(regexp_replace(label, '^default acl', 'ALTER DEFAULT PRIVILEGES'),
                      '^(ALTER .* )on (.*)$') acl,
         coalesce(col[1], replace(acl[2], 'relations', 'tables'), regexp_replace(
             regexp_replace(ddl_sync.reference_of(label), '^server', 'foreign server'),
             '^(table|view|materialized view|foreign table|sequence) ', '')) target,
         regexp_matches(old, '(GRANT|REVOKE) (\w+) (TO|FROM) (?:ROLE )?("(?:[^"]|"")*"|\w+)'
                             '( WITH GRANT OPTION)?', 'g') g,
         LATERAL (SELECT '' UNION SELECT g[5] WHERE g[5] IS NOT NULL) options (option)
$$;

CREATE FUNCTION ddl_sync.restate_column(target text, old text, has_head bool) RETURNS text
    LANGUAGE sql AS $$
    SELECT concat_ws('; ',
        CASE WHEN has_head THEN concat(
            'ALTER TABLE ', n[1], ' ADD ', n[2], ' ', not_null.rest,
            ' GENERATED ALWAYS AS ('
            || regexp_replace(generated.clause, ' (STORED|VIRTUAL)$', ') \1')) END,
        alone || ' SET DEFAULT ' || value.clause,
        tree || ' SET ' || not_null.clause,
        tree || ' ADD GENERATED ' || identity.clause || ' AS IDENTITY (SEQUENCE NAME ' || (
            SELECT objid::regclass FROM pg_depend JOIN pg_attribute
                ON (attrelid, attnum) = (refobjid, refobjsubid)
            WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
              AND objsubid = 0 AND attrelid = to_regclass(n[1]) AND quote_ident(attname) = n[2])
        || ')',
        alone || ' SET COMPRESSION ' || compression.clause,
        alone || ' SET STORAGE ' || storage.clause,
        alone || ' SET STATISTICS ' || statistics.clause,
        alone || ' SET ' || options.clause)
    FROM regexp_match(target, '^(.*)\.("(?:[^"]|"")*"|[^."]+)$') n,
         format('ALTER TABLE ONLY %s ALTER %s', n[1], n[2]) alone,
         format('ALTER TABLE %s ALTER %s', n[1], n[2]) tree,
         ddl_sync.peel(old, 'WITH (\(n_distinct[^()]*\))') options,
         ddl_sync.peel(options.rest, 'STATISTICS (\d+)') statistics,
         ddl_sync.peel(statistics.rest, 'COMPRESSION (\w+)') compression,
         ddl_sync.peel(compression.rest, 'STORAGE (\w+)') storage,
         ddl_sync.peel(storage.rest, 'GENERATED (ALWAYS|BY DEFAULT) AS IDENTITY') identity,
         ddl_sync.peel(identity.rest, 'GENERATED ALWAYS AS (.* (?:STORED|VIRTUAL))') generated,
         ddl_sync.peel(generated.rest, 'DEFAULT (.*)') value,
         ddl_sync.peel(value.rest, '(NOT NULL)') not_null
$$;

CREATE FUNCTION ddl_sync.restate_table(target text, old text) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws('; ',
        concat('CREATE ', CASE WHEN partitioning.clause IS NULL THEN substring(old, '^UNLOGGED ') END,
               'TABLE ', target, ' ()', ' ' || partitioning.clause, ' ' || method.clause,
               ' ' || options.clause, ' ' || tablespace.clause),
        alter_it || typed.clause,
        alter_it || regexp_replace(identity.clause, 'INDEX ("(?:[^"]|"")*"|\w+)\.', 'INDEX '),
        alter_it || 'ENABLE ' || security.clause,
        alter_it || forced.clause,
        'ALTER TABLE ' || regexp_replace(parent.clause, ' (FOR VALUES .*|DEFAULT)$', '')
        || ' ATTACH PARTITION ' || target || substring(parent.clause, ' (?:FOR VALUES .*|DEFAULT)$'),
        alter_it || 'INHERIT ' || replace(parents.clause, ', ', '; ' || alter_it || 'INHERIT '))
    FROM format('ALTER TABLE %s ', target) alter_it,
         ddl_sync.peel(old, '(FORCE ROW LEVEL SECURITY)') forced,
         ddl_sync.peel(forced.rest, '(ROW LEVEL SECURITY)') security,
         ddl_sync.peel(security.rest, '(REPLICA IDENTITY .*)') identity,
         ddl_sync.peel(identity.rest, '(TABLESPACE .*)') tablespace,
         ddl_sync.peel(tablespace.rest, '(WITH \([\w.]+=.*\))') options,
         ddl_sync.peel(options.rest, '(USING \S+)') method,
         ddl_sync.peel(method.rest, '(PARTITION BY .*)') partitioning,
         ddl_sync.peel(partitioning.rest, 'PARTITION OF (.*)') parent,
         ddl_sync.peel(parent.rest, 'INHERITS (.*)') parents,
         ddl_sync.peel(parents.rest, '(OF .*)') typed
$$;

-- The sequence of an identity is defined by ALTER SEQUENCE.
CREATE FUNCTION ddl_sync.restate_sequence(target text, old text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass
                             AND objid = to_regclass(target) AND deptype = 'i')
        THEN concat(alter_it, parameters, CASE WHEN parameters !~ 'CYCLE' THEN ' NO CYCLE' END,
                    '; ' || alter_it || 'SET ' || unlogged)
        ELSE concat('CREATE ', unlogged, 'SEQUENCE ', target, ' ', parameters,
                    '; ' || alter_it || owner.clause) END
    FROM format('ALTER SEQUENCE %s ', target) alter_it,
         ddl_sync.peel(old, '(OWNED BY .*)') owner,
         substring(old, '^UNLOGGED ') unlogged,
         regexp_replace(substring(owner.rest, 'AS .*'), '( START \S+)(.*)( CACHE)', '\2\1\3') parameters
$$;

CREATE FUNCTION ddl_sync.restate_domain(target text, old text) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws('; ', 'CREATE DOMAIN ' || target || substring(value.rest, ' AS .*'),
        alter_it || 'SET ' || value.clause, alter_it || 'SET ' || not_null.clause,
        alter_it || 'ADD ' || replace(checks.clause, ' CONSTRAINT ', '; ' || alter_it || 'ADD CONSTRAINT '))
    FROM format('ALTER DOMAIN %s ', target) alter_it,
         ddl_sync.peel(old, '(CONSTRAINT .*)') checks,
         ddl_sync.peel(checks.rest, '(NOT NULL)') not_null,
         ddl_sync.peel(not_null.rest, '(DEFAULT .*)') value
$$;

-- 1.1 repeated a policy for each of its roles.
CREATE FUNCTION ddl_sync.restate_policy(target text, old text) RETURNS text LANGUAGE sql AS $$
    SELECT concat('CREATE POLICY ', target, ' AS ', min(m[1]), ' TO ', string_agg(m[2], ', '), min(m[3]))
    FROM regexp_split_to_table(old, '; (?=(PERMISSIVE|RESTRICTIVE) FOR )') each_role,
         regexp_match(each_role, '^(\w+ FOR \w+) TO (?:ROLE )?("(?:[^"]|"")*"|\w+)(.*)$') m
$$;

-- Returns null where the old text lacks properties that the new one has.
CREATE FUNCTION ddl_sync.restate(label text, old text) RETURNS text STRICT LANGUAGE sql AS $$
    SELECT CASE
        WHEN type = 'owner of' THEN
            format('ALTER %s OWNER TO %s', ddl_sync.reference_of(target), substr(old, length('ROLE ') + 1))
        WHEN type = 'comment on' THEN format('COMMENT ON %s IS %s', ddl_sync.reference_of(target), old)
        WHEN type = 'privileges on' THEN ddl_sync.restate_privileges(target, old)
        WHEN type ~ 'column$' THEN ddl_sync.restate_column(target, old, type ~ 'table')
        WHEN type = 'table constraint' THEN format('ALTER TABLE %s ADD CONSTRAINT %s %s', part[2], part[1],
            regexp_replace(old, ' (TABLESPACE \S+)$', ' USING INDEX \1'))
        WHEN type = 'table' THEN ddl_sync.restate_table(target, old)
        WHEN type = 'index' THEN regexp_replace(old, '( WHERE .*)( TABLESPACE \S+)$', '\2\1')
        WHEN type = 'sequence' THEN ddl_sync.restate_sequence(target, old)
        WHEN type = 'view' THEN 'CREATE ' || rtrim(old, ';')
        WHEN type = 'materialized view' THEN 'CREATE ' || rtrim(old, ';') || ' WITH NO DATA'
        WHEN type = 'policy' THEN ddl_sync.restate_policy(target, old)
        WHEN type IN ('trigger', 'rule') THEN concat(rtrim(firing.rest, ';'),
            format('; ALTER TABLE ONLY %s ', part[2]) || replace(firing.clause, 'BLED', 'BLE')
            || format(' %s %s', type, part[1]))
        WHEN type = 'type' AND old ~ '^(ENUM )?\(' THEN format('CREATE TYPE %s AS %s', target, old)
        WHEN type = 'type' AND old ~ '^DOMAIN' THEN ddl_sync.restate_domain(target, old)
        WHEN type IN ('schema', 'extension') THEN 'CREATE ' || old

        -- Functions, and what an adapter describes, read as they did.
        WHEN type IS NULL THEN old END
    FROM substring(label, '^(owner of|comment on|privileges on|table constraint|access method'
                          '|(?:(?:foreign )?table|(?:materialized )?view)(?: column)?|index|sequence'
                          '|policy|trigger|rule|type|schema|extension|aggregate|operator|cast'
                          '|collation|conversion|statistics|text search|foreign-data|server'
                          '|language|transform|default acl) ') type,
         substr(label, length(type) + 2) target,
         regexp_match(target, '^("(?:[^"]|"")*"|\S+) on (.*)$') part,
         ddl_sync.peel(old, '(DISABLED|ENABLED REPLICA|ENABLED ALWAYS)') firing
$$;

-- Returns the strings by which a replay's finding names its object; see define/fingerprint.h.
CREATE FUNCTION ddl_sync.restate_names(old text[]) RETURNS text[] STRICT LANGUAGE sql AS $$
    SELECT type || CASE
        WHEN type ~ 'column|constraint|index|trigger|policy|rule' THEN ARRAY[schema, name, detail, kind, '']
        WHEN type ~ 'function|procedure|aggregate' THEN ARRAY[schema, detail, name, kind, '']
        WHEN type = 'schema' THEN ARRAY['', '', schema, kind, '']
        WHEN type = 'statistics object' THEN
            ARRAY[(parse_ident(detail))[1], '', (parse_ident(detail))[2], kind, '']
        WHEN schema = '' THEN ARRAY['', '', detail, kind, '']
        ELSE ARRAY[schema, '', name, kind, detail] END
    FROM (SELECT old[1], old[2], old[3], old[4], old[5]) names (kind, type, schema, name, detail)
$$;

CREATE FUNCTION ddl_sync.has_parts(whole text, parts text) RETURNS bool
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_has_parts';
CREATE FUNCTION ddl_sync.restate_drift(place tid, object text, publisher text, subscriber text,
                                       names text[], holds bool) RETURNS void
    LANGUAGE c AS 'MODULE_PATHNAME', 'ddl_sync_restate_drift';

WITH described AS MATERIALIZED (
    SELECT replace(object, '"', '') AS key,
           string_agg(definition, '; ' ORDER BY sort = 'd', definition) AS definition
    FROM ddl_sync.describe(NULL) GROUP BY object
), stored AS MATERIALIZED (
    SELECT d.ctid AS place, d.state, d.names, d.publisher, d.subscriber, label,
           ddl_sync.restate(d.object, d.publisher) AS theirs,
           ddl_sync.restate(d.object, d.subscriber) AS restated,
           (SELECT min(definition) FROM described WHERE key = replace(label, '"', '')) AS present
    FROM ddl_sync.drift_store d,
         regexp_replace(d.object, '^privileges on (default acl)', '\1') label
    WHERE d.state IN ('a', 'f')
)
SELECT ddl_sync.restate_drift(
    place, label, coalesce(theirs, publisher), coalesce(ours, subscriber), ddl_sync.restate_names(names),
    -- What a replay has found stays until it is mended.  diff() may leave out a table's
    -- parents and a sequence's owner, which "present" has.
    state = 'f' OR (theirs IS NULL) = (publisher IS NULL) AND (subscriber IS NULL
        OR ddl_sync.has_parts(present, ours) AND (
            ddl_sync.has_parts(ours, present) OR label ~ '^(table (?!column |constraint )|sequence )')))
FROM stored, LATERAL (
    -- An object of the subscriber's own stays accepted, with the properties that 1.1 did not see.
    SELECT CASE WHEN publisher IS NULL AND (restated IS NULL
                     OR label ~ '^(index|table constraint) ' AND ddl_sync.has_parts(present, restated))
                THEN present ELSE restated END) own (ours);

DROP FUNCTION ddl_sync.peel, ddl_sync.reference_of, ddl_sync.restate_privileges,
    ddl_sync.restate_column, ddl_sync.restate_table, ddl_sync.restate_sequence,
    ddl_sync.restate_domain, ddl_sync.restate_policy, ddl_sync.restate, ddl_sync.restate_names,
    ddl_sync.has_parts, ddl_sync.restate_drift;
