-- What a pgTAP file has besides pgTAP.  The file runs on a server of its own and reaches the nodes
-- through dblink, so its session neither holds a snapshot on a node nor dies with one.
--
-- A "target" is node[/database][:session], such as 'pub', 'sub/other' or 'pub:second'.  Each
-- distinct target is a connection that stays open, with its settings and its transaction.

CREATE EXTENSION pgtap;
CREATE EXTENSION dblink;

CREATE FUNCTION node_directory(target text) RETURNS text LANGUAGE sql
    RETURN current_setting('tap.directory') || '/' || substring(target FROM '^\w+');

CREATE FUNCTION conninfo(target text) RETURNS text LANGUAGE sql
    RETURN format('host=%s port=5432 user=postgres dbname=%s', node_directory(target),
                  coalesce(substring(target FROM '/(\w+)'), 'postgres'));

CREATE FUNCTION connection(target text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF NOT coalesce(target = ANY (dblink_get_connections()), false) THEN
        PERFORM dblink_connect(target, conninfo(target));
    END IF;
    RETURN target;
END $$;

CREATE FUNCTION disconnect(target text) RETURNS void LANGUAGE sql
    AS $$ SELECT dblink_disconnect(connection(target)) $$;

-- Running SQL.  A statement may return one column at most, and an error keeps its SQLSTATE.

CREATE FUNCTION vals(target text, query text) RETURNS text[] LANGUAGE sql
    RETURN ARRAY(SELECT v FROM dblink(connection(target), query) AS t (v text));

CREATE FUNCTION val(target text, query text) RETURNS text LANGUAGE sql
    RETURN (SELECT v FROM dblink(connection(target), query) AS t (v text));

-- Each argument is one query string, and so one transaction unless it says otherwise.
CREATE FUNCTION run(target text, VARIADIC queries text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    query text;
BEGIN
    FOREACH query IN ARRAY queries LOOP
        PERFORM vals(target, query);
    END LOOP;
END $$;

CREATE FUNCTION pub(VARIADIC queries text[]) RETURNS void LANGUAGE sql
    AS $$ SELECT run('pub', VARIADIC queries) $$;

CREATE FUNCTION sub(VARIADIC queries text[]) RETURNS void LANGUAGE sql
    AS $$ SELECT run('sub', VARIADIC queries) $$;

CREATE FUNCTION run_in_background(target text, query text) RETURNS void LANGUAGE sql
    AS $$ SELECT dblink_send_query(connection(target), query) $$;

CREATE FUNCTION await(target text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        PERFORM FROM dblink_get_result(target) AS t (v text);
        EXIT WHEN NOT FOUND;
    END LOOP;
END $$;

-- 'SQLSTATE: message', then any DETAIL and HINT on lines of their own; null if the query succeeds.
CREATE FUNCTION error_of(target text, query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    PERFORM run(target, query);
    RETURN NULL;
EXCEPTION WHEN OTHERS OR query_canceled THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(E'\n', SQLSTATE || ': ' || SQLERRM,
                     'DETAIL: ' || nullif(detail, ''), 'HINT: ' || nullif(hint, ''));
END $$;

-- Runs a command in the node's folder, with its programs on PATH and libpq pointed at it, and
-- returns what it printed.  A non-zero exit status is an error.
CREATE FUNCTION shell(node text, command text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    output text := node_directory(node) || '/output';
BEGIN
    EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L',
                   format(E'cd %s && . ./environment && (%s\n) >output 2>&1', node_directory(node), command));
    RETURN rtrim(pg_read_file(output), E'\n');
EXCEPTION WHEN external_routine_exception THEN
    RAISE 'command failed on %: %', node, command USING DETAIL = pg_read_file(output);
END $$;

-- Runs a script in a new session, and returns its rows, notices, warnings and errors.
CREATE FUNCTION psql(target text, script text) RETURNS text LANGUAGE sql
    RETURN shell(target, format(E'psql -XAtq -d "%s" <<\'END_OF_SCRIPT\'\n%s\nEND_OF_SCRIPT',
                                conninfo(target), script));

CREATE FUNCTION stop(node text, mode text DEFAULT 'fast') RETURNS void LANGUAGE sql AS $$
    SELECT dblink_disconnect(target) FROM unnest(dblink_get_connections()) target
    WHERE node_directory(target) = node_directory(node);
    SELECT shell(node, 'pg_ctl stop --mode ' || mode);
$$;

CREATE FUNCTION start(node text) RETURNS void LANGUAGE sql AS $$ SELECT shell(node, './start') $$;

CREATE FUNCTION restart(node text, mode text DEFAULT 'fast') RETURNS void LANGUAGE sql
    AS $$ SELECT stop(node, mode); SELECT start(node) $$;

-- Makes the node "<node>_standby" a physical standby of a node.  The options are pg_basebackup's.
CREATE FUNCTION make_standby(node text, options text DEFAULT '') RETURNS void LANGUAGE sql AS $$
    SELECT stop(node || '_standby');
    SELECT shell(node || '_standby', format(
        'mv data/postgresql.conf . && rm -r data && pg_basebackup -d "%s" -D data -R -N -c fast %s && mv postgresql.conf data',
        conninfo(node), options));
    SELECT start(node || '_standby');
$$;

CREATE FUNCTION major(target text) RETURNS int LANGUAGE sql
    RETURN val(target, 'SHOW server_version_num')::int / 10000;

-- Keeps a node from pruning its catalogs.  If a transaction reuses the place of a catalog row that
-- it has rolled back, PostgreSQL's logical decoding fails an assertion about that row's cmin.
CREATE FUNCTION keep_catalog_rows(target text) RETURNS void LANGUAGE sql AS $$
    SELECT run(target, 'VACUUM', $q$SELECT pg_create_logical_replication_slot('horizon', 'pgoutput')$q$)
$$;

-- The setting for backslashes in plain strings.  From 19 on it can only have its default.
CREATE FUNCTION old_strings(target text) RETURNS text LANGUAGE sql
    RETURN 'standard_conforming_strings = ' || (major(target) >= 19);

CREATE FUNCTION log_size(node text) RETURNS bigint LANGUAGE sql
    RETURN (pg_stat_file(node_directory(node) || '/log')).size;

CREATE FUNCTION server_log(node text, start bigint DEFAULT 0) RETURNS text LANGUAGE sql
    RETURN encode(pg_read_binary_file(node_directory(node) || '/log', start, log_size(node) - start), 'escape');

CREATE FUNCTION log_tail(node text) RETURNS text LANGUAGE sql
    RETURN server_log(node, greatest(log_size(node) - 2000, 0));

-- Waiting

-- Pauses between two tries, and returns false once the time is up.
CREATE FUNCTION keep_waiting(since timestamptz) RETURNS bool LANGUAGE sql AS $$
    SELECT pg_sleep(0.01);
    SELECT clock_timestamp() < since + current_setting('tap.timeout')::interval;
$$;

CREATE FUNCTION wait_for(target text, condition text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    since timestamptz := clock_timestamp();
BEGIN
    WHILE val(target, condition)::bool IS NOT TRUE LOOP
        IF NOT keep_waiting(since) THEN
            RAISE 'timed out on % waiting for: %', target, condition USING DETAIL = log_tail(target);
        END IF;
    END LOOP;
END $$;

-- Waits until the subscriber's enabled subscriptions have all that the publisher has committed.
CREATE FUNCTION catch_up(publisher text DEFAULT 'pub', subscriber text DEFAULT 'sub') RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    slots text[] := vals(subscriber || ':wait', format(
        'SELECT subslotname FROM pg_subscription JOIN pg_database d ON d.oid = subdbid
         WHERE subenabled AND datname = current_database() AND (subconninfo ~ %L) IS NOT FALSE',
        node_directory(publisher) || '[ '']'));
BEGIN
    IF slots = '{}' THEN
        RAISE '% has no enabled subscription to %', subscriber, publisher;
    END IF;
    PERFORM wait_for(publisher || ':wait', format(
        'SELECT array_agg(slot_name) @> %L FROM pg_replication_slots
         JOIN pg_stat_replication ON pid = active_pid WHERE replay_lsn >= %L',
        -- In a chain, the publisher's own workers commit without a flush.  And a flush that ends with
        -- a page may end inside a record, which nobody can confirm.  Taking an ID brings another.
        slots, val(publisher || ':wait', $q$
            SELECT CASE WHEN NOT EXISTS (SELECT FROM pg_subscription) AND (flushed - '0/0') % 8192 <> 0 THEN flushed
                        WHEN pg_current_xact_id() IS NOT NULL THEN pg_current_wal_insert_lsn() END
            FROM pg_current_wal_flush_lsn() flushed$q$)));
    PERFORM wait_for(subscriber || ':wait', format(
        $q$SELECT NOT EXISTS (SELECT FROM pg_subscription_rel JOIN pg_subscription s ON s.oid = srsubid
                              WHERE subslotname = ANY (%L) AND srsubstate <> 'r')$q$, slots));
    PERFORM disconnect(publisher || ':wait'), disconnect(subscriber || ':wait');
EXCEPTION WHEN raise_exception THEN
    RAISE '% did not catch up with %: %', subscriber, publisher, SQLERRM USING DETAIL = log_tail(subscriber);
END $$;

-- A subscription that takes DDL stops at drift, unless the options say otherwise, so that every
-- test also checks its replays.
CREATE FUNCTION subscribe(options text, publications text DEFAULT 'pub', name text DEFAULT 'sub',
                          publisher text DEFAULT 'pub', subscriber text DEFAULT 'sub') RETURNS void
LANGUAGE sql AS $$
    SELECT run(subscriber, format('CREATE SUBSCRIPTION %I CONNECTION %L PUBLICATION %s %s', name,
                                  conninfo(publisher), publications, 'WITH (' || nullif(options, '') ||
                                  CASE WHEN options ~ '\mddl\M' AND options !~ 'on_drift'
                                       THEN ', on_drift = ''stop'')' ELSE ')' END));
$$;

-- The usual start: publication "pub" and subscription "sub", with the same ddl option.
CREATE FUNCTION replicate(ddl text DEFAULT 'all', form text DEFAULT 'FOR ALL TABLES') RETURNS void
LANGUAGE sql AS $$
    SELECT pub(format('CREATE PUBLICATION pub %s WITH (ddl = %L)', form, ddl));
    SELECT subscribe(format('ddl = %L', ddl));
    SELECT catch_up();
$$;

-- Waits until subscription "sub" has stopped at a gap in its stream, and lets it go on.
CREATE FUNCTION accept_gap(subscriber text DEFAULT 'sub') RETURNS void LANGUAGE sql AS $$
    SELECT wait_for(subscriber, $q$SELECT bool_or(failed_statement ~ '^a gap') FROM ddl_sync.status$q$);
    SELECT run(subscriber, $q$SELECT ddl_sync.skip('sub')$q$);
$$;

-- Assertions: each counts as one test.

CREATE FUNCTION snapshot(target text) RETURNS text[] LANGUAGE sql
    RETURN ARRAY(SELECT v FROM dblink(conninfo(target), :'snapshot') AS t (v text));

-- A line for each entry of pg_dump's script.  It sees more than snapshot() does, but its wording
-- depends on the major.
CREATE FUNCTION dump(target text) RETURNS text[] LANGUAGE sql
    RETURN string_to_array(shell(target, format('./dump-entries "%s"', conninfo(target))), E'\n');

-- The lines of snapshot() and, if the majors are equal, of dump() that only one node has; null if
-- there is none.  Lines that match the regular expression "ignoring" are left out.
CREATE FUNCTION differences(publisher text, subscriber text, ignoring text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    published text[] := snapshot(publisher);
    arrived text[] := snapshot(subscriber);
BEGIN
    IF pg_read_file(node_directory(publisher) || '/data/PG_VERSION') =
       pg_read_file(node_directory(subscriber) || '/data/PG_VERSION') THEN
        published := published || dump(publisher);
        arrived := arrived || dump(subscriber);
    END IF;
    RETURN (SELECT CASE WHEN count(*) = 0 THEN 'neither node holds anything to compare' ELSE
                   string_agg(format('only on %s: %s', CASE WHEN p IS NULL THEN subscriber ELSE publisher END, line),
                              E'\n' ORDER BY line) FILTER (WHERE p IS NULL OR s IS NULL) END
            FROM unnest(published) p FULL JOIN unnest(arrived) s ON p = s, coalesce(p, s) line
            WHERE (line ~ ignoring) IS NOT TRUE);
END $$;

-- After catching up, both nodes have the same schema and rows.
CREATE FUNCTION converges(description text, publisher text DEFAULT 'pub', subscriber text DEFAULT 'sub',
                          ignoring text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    lines text;
BEGIN
    PERFORM catch_up(publisher, subscriber);
    lines := differences(publisher, subscriber, ignoring);
    RETURN ok(lines IS NULL, description) || coalesce(E'\n' || diag(lines), '');
END $$;

CREATE FUNCTION eventually(target text, condition text, description text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM wait_for(target, condition);
    RETURN pass(description);
EXCEPTION WHEN raise_exception THEN
    RETURN fail(description) || E'\n' || diag(SQLERRM || E'\n' || log_tail(target));
END $$;

-- The query fails, and error_of() matches the regular expression.
CREATE FUNCTION refuses(target text, query text, pattern text, description text) RETURNS text
LANGUAGE sql RETURN matches(coalesce(error_of(target, query), 'no error'), pattern, description);

-- A worker logs a new error that matches the regular expression, as a stopped subscription does
-- at every retry.  The error's DETAIL, HINT and CONTEXT follow its message.
CREATE FUNCTION stalls(pattern text, description text, subscriber text DEFAULT 'sub') RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    since timestamptz := clock_timestamp();
    start bigint := log_size(subscriber);
BEGIN
    WHILE NOT EXISTS (SELECT FROM regexp_split_to_table(server_log(subscriber, start),
                                                        '\n(?=[^\n]*: (?:LOG|WARNING|ERROR|FATAL):  )') entry
                      WHERE entry ~ '^[^\n]* worker: ERROR:  ' AND entry ~ pattern) LOOP
        IF NOT keep_waiting(since) THEN
            RETURN fail(description) || E'\n' || diag(log_tail(subscriber));
        END IF;
    END LOOP;
    RETURN pass(description);
END $$;

-- Runs a statement whose job on the subscriber waits for advisory lock 1, until open_gate().
CREATE FUNCTION start_gated(statement text) RETURNS void LANGUAGE sql AS $$
    SELECT run('sub:gate', 'SELECT pg_advisory_lock(1)'), pub(statement);
    SELECT wait_for('sub', $q$SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_type = 'ddl_sync job' AND wait_event = 'advisory'$q$)
$$;
CREATE FUNCTION open_gate() RETURNS void LANGUAGE sql RETURN run('sub:gate', 'SELECT pg_advisory_unlock_all()');
