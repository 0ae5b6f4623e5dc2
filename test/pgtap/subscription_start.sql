-- However a subscription comes to take DDL, none falls into a gap and none from before is replayed.
SELECT plan(7);

SELECT run(node, 'CREATE TABLE a (id int PRIMARY KEY)',
           'CREATE TABLE b (id int PRIMARY KEY)') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub FOR TABLE a WITH (ddl = 'table')$$,
           $$CREATE PUBLICATION more FOR TABLE b WITH (ddl = 'table')$$,
           'ALTER TABLE a ADD old int', 'INSERT INTO a VALUES (1, 1)');
SELECT sub('ALTER TABLE a ADD old int');

SELECT subscribe($$ddl = 'table', enabled = false$$);
SELECT is(val('sub',
          $$SELECT srsubstate FROM pg_subscription_rel WHERE srrelid = 'ddl_sync.pg_publication_sync'::regclass$$),
          'r', 'the queue is never copied');
SELECT pub('ALTER TABLE a ADD first int', 'INSERT INTO a VALUES (2, 2, 2)',
           'ALTER TABLE a ALTER old TYPE bigint USING old * 10');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE');
SELECT converges('DDL between the slot and the first copy is applied once');

SELECT sub('ALTER SUBSCRIPTION sub ADD PUBLICATION more');
SELECT catch_up();
SELECT wait_for('pub',
                $$SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'walsender' AND query ~ 'more'$$);
SELECT pub('ALTER TABLE b ADD added int', 'INSERT INTO b VALUES (1, 1)');
SELECT converges('ADD PUBLICATION brings that publication''s DDL');
SELECT sub('ALTER SUBSCRIPTION sub DROP PUBLICATION pub',
           'ALTER SUBSCRIPTION sub SET PUBLICATION more, pub', 'TRUNCATE a');
SELECT sub('ALTER SUBSCRIPTION sub REFRESH PUBLICATION', $$SELECT ddl_sync.resync('sub', 'a')$$);
SELECT wait_for('pub',
                $$SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'walsender' AND query ~ '"more","pub"'$$);
SELECT pub('ALTER TABLE a ADD second int', 'ALTER TABLE b ADD second int');
SELECT converges('DDL flows on after DROP, SET and REFRESH PUBLICATION');

SELECT sub('DROP SUBSCRIPTION sub');
SELECT pub($$SELECT slot_name FROM pg_create_logical_replication_slot('sub', 'pgoutput')$$,
           'ALTER TABLE a ADD offline int');
SELECT subscribe($$ddl = 'table', connect = false$$, 'pub, more');
SELECT sub('ALTER SUBSCRIPTION sub ENABLE',
           'ALTER SUBSCRIPTION sub REFRESH PUBLICATION WITH (copy_data = false)');
SELECT converges('connect = false loses nothing between ENABLE and REFRESH');

SELECT sub('DROP SUBSCRIPTION sub');
SELECT pub('CREATE PUBLICATION late FOR TABLE a, b');
SELECT subscribe('copy_data = false', 'late');
SELECT catch_up();
SELECT pub($$SELECT ddl_sync.set_publication_ddl('late', 'table')$$);
SELECT sub($$SELECT ddl_sync.set_subscription_ddl('sub', 'table')$$);
SELECT pub('ALTER TABLE a ADD switched_on int', 'INSERT INTO a (id, switched_on) VALUES (3, 3)');
SELECT converges('the option can be switched on under a running subscription');

SELECT sub(format('ALTER SUBSCRIPTION sub CONNECTION %L',
                  conninfo('pub') || ' connect_timeout=30'));
SELECT is(val('sub', 'SELECT subconninfo FROM pg_subscription'),
          conninfo('pub') || $$ connect_timeout=30 options='-c row_security=off'$$,
          'a new connection string keeps its spelling, and lets no policy hide rows');

SELECT * FROM finish();
