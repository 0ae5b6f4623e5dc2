-- Messages of version 1, as release 1.0 writes them.  They may lie in a publisher's WAL for as long
-- as a slot holds it, so every later release must replay them.  Never adapt them to the code.
SELECT plan(51);
SELECT run(node, 'CREATE ROLE author', 'CREATE SCHEMA app AUTHORIZATION author') FROM unnest('{pub,sub}'::text[]) node;
SELECT replicate();

-- The statement that puts a message into the publisher's queue.
CREATE FUNCTION pg_temp.stored(type text, data text, extra jsonb, kind text DEFAULT 'table',
                               id uuid DEFAULT gen_random_uuid()) RETURNS text LANGUAGE sql
    RETURN format($$INSERT INTO ddl_sync.pg_publication_sync
                        (lsn, "timestamp", message_type, message_data, namespace, publication, ddl_type, message_extra, id)
                    VALUES (pg_current_wal_insert_lsn(), now(), %L, %L, 'app, public', '{pub}', ARRAY[%L], %L, %L);$$,
                  type, data, kind, '{"version": 1, "dialect": "postgres", "role": "author"}' || extra, id);

CREATE FUNCTION pg_temp.gives(messages text, query text, expected text, description text) RETURNS text
LANGUAGE sql AS $$
    SELECT pub(messages), catch_up();
    SELECT is(val('sub', query), expected, description);
$$;

-- Statements

SELECT pg_temp.gives(
    pg_temp.stored('Q', $$CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0), day date DEFAULT '01/02/2020',
                                          born date DEFAULT 'today')$$,
        '{"clock": "86400000000", "settings": {"DateStyle": "ISO, DMY"}, "schema": "app", "dbname": "postgres",
          "xact": "740", "tables": [["app", "t"]], "harmless": true,
          "names": [["constraint", "app", "t", "t_n_check1"], ["index", "app", "t", "t_pkey"]],
          "steps": [["", "", "", "", "table", "COMMENT ON TABLE app.t IS ''from a step''"],
                    ["index", "app", "t", "t_pkey", "table", "DROP TABLE app.t"]]}',
        id => '00000000-0000-4000-8000-000000000001') ||
    pg_temp.stored('A', '{"schema":"app","table_name":"t"}', '{}'),
    $$SELECT relowner::regrole FROM pg_class WHERE oid = 'app.t'::regclass$$, 'author',
    'role: a statement runs as its author');
SELECT is(vals('sub', $$SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'app.t'::regclass ORDER BY adnum$$),
          ARRAY[$$'2020-02-01'::date$$, $$'2000-01-02'::date$$], 'settings, clock: literals mean what they meant');
SELECT is(val('sub', $$SELECT conname FROM pg_constraint WHERE conrelid = 'app.t'::regclass AND contype = 'c'$$),
          't_n_check1', 'names: a generated name is the publisher''s');
SELECT is(val('sub', $$SELECT obj_description('app.t'::regclass)$$), 'from a step',
          'steps: they run, unless their object exists');
SELECT pg_temp.gives(
    pg_temp.stored('Q', 'DROP TABLE t', '{"unless": ["column", "app", "t", "n"], "removes_names": true}') ||
    pg_temp.stored('Q', 'DROP TABLE t', '{"part_of": "00000000-0000-4000-8000-000000000001"}'),
    $$SELECT to_regclass('app.t')$$, 'app.t', 'unless, part_of: a needless statement does nothing');
SELECT pg_temp.gives(
    pg_temp.stored('Q', 'CREATE MATERIALIZED VIEW m AS SELECT 1 AS v', '{"properties": {"no_data": "on"}}', 'view') ||
    pg_temp.stored('R', '[["7"]]', '{"table": ["app", "m"], "rows": "insert", "columns": ["v"], "last": true}', 'view'),
    'SELECT v FROM app.m', '7', 'properties: a materialized view gets the publisher''s rows');
SELECT pub(pg_temp.stored('Q', 'ALTER TABLE t ADD IF NOT EXISTS n text', '{"expect": [["column", "app", "t", "n", "text"]]}'));
SELECT stalls('is not as on the publisher', 'expect: IF NOT EXISTS must find the same definition');
SELECT sub($$SELECT ddl_sync.skip('sub')$$);

-- Rows

SELECT pg_temp.gives(
    pg_temp.stored('R', '[["1","10"],["2",null]]', '{"table": ["app", "t"], "rows": "insert", "columns": ["id", "n"]}') ||
    pg_temp.stored('R', '[["3","30"]]', '{"table": ["app", "t_part"], "root": ["app", "t"], "rows": "insert", "columns": ["id", "n"]}') ||
    pg_temp.stored('R', '[["4","40"]]', '{"table": ["app", "t"], "rows": "insert", "columns": ["id", "n"], "others": ["pub"], "last": true}'),
    'SELECT array_agg(n ORDER BY id) FROM app.t', '{10,NULL,30}',
    'table, root, columns, others: chunks are inserted, but for one that comes another way');
SELECT pg_temp.gives(
    pg_temp.stored('Q', 'ALTER TABLE t ADD r float8 DEFAULT random()', '{"tables": [["app", "t"]], "values_follow": true}',
                   id => '00000000-0000-4000-8000-000000000002') ||
    pg_temp.stored('R', '[["1","0.25"],["2","0.5"],["3","0.75"]]',
        '{"part_of": "00000000-0000-4000-8000-000000000002", "table": ["app", "t"], "rows": "update", "columns": ["id", "r"], "last": true}') ||
    pg_temp.stored('R', '[]', '{"rows": "end"}'),
    'SELECT array_agg(r ORDER BY id) FROM app.t', '{0.25,0.5,0.75}', 'values_follow: values arrive by key');
SELECT pub(pg_temp.stored('R', '[]', '{"table": ["app", "t"], "rows": "insert", "columns": ["id"], "unserved": ["pub"]}'));
SELECT stalls('do not cover all of its rows', 'unserved: values that leave rows out stop the subscription');
SELECT sub($$SELECT ddl_sync.skip('sub')$$);
SELECT pg_temp.gives(
    pg_temp.stored('R', '[]', '{"table": ["app", "t"], "rows": "clear", "columns": ["id", "n", "day", "born"], "dropped": ["r"]}'),
    'SELECT count(*) FROM app.t', '0', 'dropped: a table is emptied, with a column that is about to go');
SELECT pg_temp.gives(
    pg_temp.stored('Q', 'ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES t',
                   '{"tables": [["app", "t"]], "adds_key": true, "all_tables": true}'),
    $$SELECT count(*) FROM pg_constraint WHERE conrelid = 'app.t'::regclass AND contype = 'f'$$, '1',
    'adds_key, all_tables: with no copy under way the statement simply runs');

-- Tables that join and leave

SELECT run('pub:local', 'SET ddl_sync.capture = off', 'CREATE TABLE app.j (id int PRIMARY KEY)');
SELECT sub('CREATE TABLE app.root (id int) PARTITION BY LIST (id)', 'ALTER TABLE app.root OWNER TO author');
SELECT pg_temp.gives(
    pg_temp.stored('A', '{"schema":"app","table_name":"j"}',
        '{"rows": "copy", "steps": [["", "", "", "", "table", "CREATE TABLE app.j (id integer PRIMARY KEY)"]]}'),
    $$SELECT srsubstate FROM pg_subscription_rel WHERE srrelid = 'app.j'::regclass$$, 'r',
    'A: a table is created from its steps, and joins');
SELECT pg_temp.gives(
    'INSERT INTO app.j VALUES (1), (2);' || pg_temp.stored('D', '{"schema":"app","table_name":"j"}', '{"others": ["pub"]}'),
    $$SELECT count(*) FROM pg_subscription_rel WHERE srrelid = 'app.j'::regclass$$, '1',
    'D: it stays while another publication sends it');
SELECT pg_temp.gives(
    pg_temp.stored('D', '{"schema":"app","table_name":"j"}', '{}'),
    $$SELECT count(*) FROM pg_subscription_rel WHERE srrelid = 'app.j'::regclass$$, '0', 'and leaves otherwise');
SELECT sub('UPDATE app.j SET id = -id');
SELECT pg_temp.gives(
    pg_temp.stored('A', '{"schema":"app","table_name":"j"}', '{"rows": "recopy"}'),
    'SELECT array_agg(id ORDER BY id) FROM app.j', '{1,2}', 'recopy: the publisher''s rows replace the old ones');
SELECT pg_temp.gives(
    pg_temp.stored('A', '{"schema":"app","table_name":"root"}', '{"unlisted": true}'),
    $$SELECT count(*) FROM pg_subscription_rel WHERE srrelid = 'app.root'::regclass$$, '0',
    'unlisted: a table with no rows of its own is not subscribed to');

-- Sequences, and DDL sent by hand

SELECT pg_temp.gives(
    pg_temp.stored('Q', 'CREATE SEQUENCE s', '{"names": [["sequence", "app", "", "s"]]}') ||
    pg_temp.stored('S', '[["app","s","41","t","t"],["app","optional","1","f","f"]]', '{}'),
    $$SELECT nextval('app.s')$$, '42', 'S: a sequence gets its value');
SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'manual')$$);
SELECT pg_temp.gives(
    pg_temp.stored('Q', 'CREATE VIEW by_hand AS SELECT 1', '{"manual": ["pub"]}', 'view') ||
    pg_temp.stored('Q', 'CREATE VIEW captured AS SELECT 1', '{}', 'view'),
    $$SELECT array_agg(viewname) FROM pg_views WHERE schemaname = 'app'$$, '{by_hand}',
    'manual: only what was sent by hand is applied');
SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'all')$$);
SELECT is(vals('sub', $$SELECT DISTINCT message_type::text FROM ddl_sync.history WHERE outcome = 'applied' ORDER BY 1$$),
          '{A,D,Q,R,S}', 'the history has a message of every type');
SELECT is(val('sub', $$SELECT count(*) FROM ddl_sync.history WHERE outcome = 'skipped'$$), '2', 'and two that were skipped');
SELECT eventually('sub', $$SELECT state = 'streaming' FROM ddl_sync.status$$, 'the subscription goes on');

-- An unknown key is ignored, so a key that is still known must object to a value of the wrong type.

CREATE FUNCTION pg_temp.is_known(type text, key text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    PERFORM pub(pg_temp.stored(type, '{"schema":"app","table_name":"t"}', jsonb_build_object(key, 1)));
    result := stalls(format('malformed.*"%s"', key), format('the key "%s" is read', key));
    PERFORM sub($q$SELECT ddl_sync.skip('sub')$q$), catch_up();
    RETURN result;
END $$;

SELECT pg_temp.is_known(type, key) FROM (VALUES
    ('Q', '{dialect,role,xact,manual,steps,dbname,clock,settings,properties,schema,tables,all_tables,harmless,
            removes_names,adds_key,values_follow,names,unless,expect,part_of}'::text[]),
    ('A', '{root,others,rows,unlisted}'),
    ('R', '{table,unserved,columns,dropped,last}')
) keys (type, keys), unnest(keys) key;

SELECT * FROM finish();
