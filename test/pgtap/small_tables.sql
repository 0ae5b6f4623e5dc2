-- Small tables get their rows in the stream, with no slot or worker each.
-- nodes: pub sub sub2
-- set sub: max_sync_workers_per_subscription = 1
SELECT plan(20);

CREATE FUNCTION pg_temp.unready(node text DEFAULT 'sub') RETURNS text LANGUAGE sql AS $$
    SELECT val(node, $q$SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_subscription_rel JOIN pg_class ON oid = srrelid
                        WHERE srsubstate <> 'r' AND relname !~ '^blocker'$q$);
$$;
CREATE FUNCTION pg_temp.make_tables(schema text, count int) RETURNS void LANGUAGE sql AS $$
    SELECT pub(format('CREATE SCHEMA %I', schema)), sub(format('CREATE SCHEMA %I', schema));
    SELECT pub(format('CREATE TABLE %1$I.t%2$s (id int PRIMARY KEY, v text); INSERT INTO %1$I.t%2$s SELECT n, n FROM generate_series(1, %2$s - 1) n',
                      schema, n)) FROM generate_series(1, count) n;
$$;

-- Keeps the one tablesync worker waiting for its slot, so that only offers can fill a table.
CREATE FUNCTION pg_temp.occupy_worker(blocker text) RETURNS void LANGUAGE sql AS $$
    SELECT run('pub:open', 'BEGIN', 'SELECT pg_current_xact_id()');
    SELECT pub(format('CREATE TABLE %1$I AS SELECT 1 AS id; ALTER PUBLICATION pub ADD TABLE %1$I', blocker));
    SELECT wait_for('pub', $q$SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'transactionid'$q$);
$$;

-- Waits until the apply worker is past all offers that it has asked for so far.
CREATE FUNCTION pg_temp.past_offers() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    id text;
BEGIN
    FOR round IN 1..2 LOOP
        id := gen_random_uuid();
        PERFORM pub(format('INSERT INTO mark VALUES (%L)', id));
        PERFORM wait_for('sub', format('SELECT count(*) > 0 FROM mark WHERE id = %L', id));
    END LOOP;
END $$;

SELECT run(node, 'CREATE TABLE mark (id text PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR TABLE mark WITH (ddl = 'table, index')$$, $$CREATE PUBLICATION other WITH (ddl = 'table, index')$$);
SELECT subscribe($$ddl = 'table, index'$$, 'pub, other'), catch_up();

SELECT pg_temp.make_tables('many', 130), pg_temp.occupy_worker('blocker1');
SELECT pub('ALTER PUBLICATION pub ADD TABLES IN SCHEMA many', $$UPDATE many.t9 SET v = 'later'$$), pg_temp.past_offers();
SELECT is(pg_temp.unready(), NULL, 'tables that join are ready with no tablesync worker');
SELECT is(val('sub', $$SELECT count(*) FROM pg_trigger WHERE tgname ~ 'copy_trigger' AND tgrelid::regclass::text ~ '^many'$$), '0',
          'and have lost the trigger of a copy');
SELECT is(val('sub', $$SELECT reltuples FROM pg_class WHERE oid = 'many.t100'::regclass$$), '99', 'and have statistics');
SELECT is(val('pub', $$SELECT count(*) FROM ddl_sync.pg_publication_sync WHERE message_type = 'R'$$), '0', 'no row stays in the queue');
SELECT run('pub:open', 'COMMIT');
SELECT converges('they have their rows, and take later changes');

-- All that is unusual is left to a tablesync worker.
SELECT pub('CREATE SCHEMA odd'), sub('CREATE SCHEMA odd');
SELECT pub(format('CREATE TABLE odd.%1$I (id int PRIMARY KEY, v text); INSERT INTO odd.%1$I SELECT n, n FROM generate_series(1, 6) n', name))
FROM unnest('{large,toasted,written,locked,triggered,clashing,filtered,narrow,twice,halves,wider}'::text[]) name;
SELECT pub('INSERT INTO odd.large SELECT n, n FROM generate_series(7, 20000) n',
           $$UPDATE odd.toasted SET v = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 4000) n)$$,
           'CREATE TABLE odd.computed (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)', 'INSERT INTO odd.computed VALUES (4)');
SELECT sub(format('CREATE TABLE odd.%I (id int PRIMARY KEY, v text)', name)) FROM unnest('{locked,triggered,clashing,wider}'::text[]) name;
SELECT sub('CREATE TABLE odd.log (id int)', $$INSERT INTO odd.clashing VALUES (3, 'own')$$, $$ALTER TABLE odd.wider ADD own text DEFAULT 'own'$$,
           'CREATE FUNCTION odd.note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO odd.log VALUES (NEW.id); RETURN NEW; END$$',
           'CREATE TRIGGER note AFTER INSERT ON odd.triggered FOR EACH ROW EXECUTE FUNCTION odd.note()',
           'ALTER TABLE odd.triggered ENABLE REPLICA TRIGGER note');
SELECT pg_temp.occupy_worker('blocker2');
SELECT run('pub:writer', 'BEGIN', $$INSERT INTO odd.written VALUES (7, 'late')$$), run('sub:reader', 'BEGIN', 'LOCK odd.locked IN ROW SHARE MODE');
SELECT pub('ALTER PUBLICATION pub ADD TABLE odd.large, odd.toasted, odd.written, odd.locked, odd.triggered, odd.clashing, odd.computed, odd.wider,
                odd.filtered WHERE (id > 4), odd.twice WHERE (id = 1), odd.halves WHERE (id < 3);
            ALTER PUBLICATION other ADD TABLE odd.narrow (id), odd.twice, odd.halves WHERE (id > 4)'), pg_temp.past_offers();
SELECT is(pg_temp.unready(), 'clashing halves large locked toasted triggered written', 'tables that are large, busy or unusual wait for their copy');
SELECT is(vals('sub', 'SELECT id FROM odd.filtered ORDER BY 1'), '{5,6}', 'an offer heeds a row filter');
SELECT is(val('sub', 'SELECT count(*) FROM odd.twice'), '6', 'unless another publication has all rows');
SELECT is(val('sub', 'SELECT n::text FROM odd.narrow n WHERE id = 2'), '(2)', 'it heeds a column list');
SELECT is(val('sub', 'SELECT twice FROM odd.computed'), '8', 'generated columns are computed');
SELECT is(val('sub', 'SELECT own FROM odd.wider WHERE id = 1'), 'own', 'and the subscriber''s own columns get their defaults');
SELECT sub('DELETE FROM odd.clashing'), run('sub:reader', 'COMMIT'), run('pub:writer', 'COMMIT'), run('pub:open', 'COMMIT'), catch_up();
SELECT is(val('sub', $$SELECT concat_ws(' ', (SELECT count(*) FROM odd.large), (SELECT count(*) FROM odd.written), (SELECT count(*) FROM odd.halves),
                                        (SELECT count(*) FROM odd.clashing), (SELECT count(*) FROM odd.log))$$),
          '20000 7 4 6 6', 'the copies bring the rest, and fire the subscriber''s trigger');

-- No trigger checks a deferrable constraint for replicated rows, so it takes the worker's build of the index.
SELECT pg_temp.make_tables('later', 5), pg_temp.occupy_worker('blocker4');
SELECT pub($$UPDATE later.t5 SET v = 'same'$$), sub('CREATE TABLE later.t5 (id int PRIMARY KEY, v text CONSTRAINT own UNIQUE DEFERRABLE)');
SELECT pub('ALTER PUBLICATION pub ADD TABLES IN SCHEMA later'), pg_temp.past_offers(), run('pub:open', 'COMMIT');
SELECT stalls('could not create unique index "own"', 'a small table cannot break a deferrable constraint either');
SELECT sub('ALTER TABLE later.t5 DROP CONSTRAINT own'), catch_up();

-- A session asks too.
SELECT pg_temp.occupy_worker('blocker3');
SELECT sub('DELETE FROM many.t5', $$SELECT ddl_sync.resync('sub', format('many.t%s', n)::regclass) FROM generate_series(1, 8) n$$);
SELECT eventually('sub', $$SELECT count(*) <= 1 FROM pg_subscription_rel WHERE srsubstate <> 'r' AND srrelid::regclass::text ~ '^many'$$,
                  'resync gets offers');
SELECT run('pub:open', 'COMMIT'), catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM many.t5'), '4', 'with the rows that were missing');

SELECT pub('CREATE PUBLICATION whole FOR TABLES IN SCHEMA many WITH (ddl = ''table, index'')');
SELECT subscribe($$ddl = 'table, index', copy_schema = true$$, 'whole', 'second', subscriber => 'sub2'), catch_up('pub', 'sub2');
SELECT cmp_ok(regexp_count(server_log('sub2'), 'table synchronization worker[^\n]*has started'), '<', 65, 'so does a new subscription');
SELECT is(val('sub2', $$SELECT count(*) FROM ddl_sync.verify('second')$$), '0', 'whose rows are the publisher''s');

-- Nobody gets what a tablesync worker could not read.
SELECT pub('SET ddl_sync.capture = off', 'CREATE ROLE follower REPLICATION', 'CREATE ROLE stranger', 'GRANT USAGE ON SCHEMA many TO follower',
           'GRANT SELECT ON many.t1, many.t2, odd.twice TO follower', 'ALTER TABLE many.t2 ENABLE ROW LEVEL SECURITY');
SELECT run('pub:follower', 'SET ROLE follower'), run('pub:stranger', 'SET ROLE stranger');
SELECT is(val('pub:follower', $$CALL ddl_sync.offer_tables('none', '{pub}', '{many,many,many,odd,many}', '{t1,t2,t3,twice,missing}', NULL)$$), '1',
          'only a table that the login may read whole is offered');
SELECT refuses('pub:stranger', $$CALL ddl_sync.offer_tables('sub', '{pub}', '{many}', '{t1}', NULL)$$, '^42501', 'and only to a login for replication');
SELECT pub($$CALL ddl_sync.offer_tables('sub', '{pub,other}', '{many}', '{t7}', NULL)$$), catch_up();
SELECT is(val('sub', 'SELECT count(*) FROM many.t7'), '6', 'an offer for a table that is ready changes nothing');
SELECT * FROM finish();
