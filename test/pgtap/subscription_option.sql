-- The ddl option of a subscription: what it asks of the publisher, and what it lets through.
SELECT plan(23);

CREATE FUNCTION pg_temp.creating(publications text, options text) RETURNS text LANGUAGE sql
    RETURN format('CREATE SUBSCRIPTION sub CONNECTION %L PUBLICATION %s WITH (%s)', conninfo('pub'),
                  publications, options);

SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'table, index, view')$$,
           $$CREATE PUBLICATION routines FOR ALL TABLES WITH (ddl = 'function')$$,
           'CREATE PUBLICATION plain');

SELECT refuses('sub', pg_temp.creating('pub', $$ddl = 'table, trigger'$$), '"trigger"',
               'a kind that is not offered is refused');
SELECT refuses('sub', pg_temp.creating('pub', $$ddl = 'all'$$), '"(all|type|function|domain)"',
               'so is all, when only some are');
SELECT refuses('sub', pg_temp.creating('pub, absent', $$ddl = 'table'$$), '"absent"',
               'a missing publication is refused');
SELECT refuses('sub', pg_temp.creating('plain', $$ddl = 'manual'$$), '"manual"',
               'a publication without the option offers nothing');
SELECT refuses('sub', pg_temp.creating('pub', $$ddl = 'tables'$$), '(?s)^22023.*"tables".*index',
               'an unknown value is named, with the valid ones');
SELECT refuses('sub', pg_temp.creating('pub', $$ddl = 'manual, table'$$), 'manual',
               'manual stands alone');
SELECT refuses('sub', pg_temp.creating('pub', $$ddl = 'table', role_map = '[1]'$$), 'role.map',
               'a role map must be an object');
SELECT is(val('pub', 'SELECT count(*) FROM pg_replication_slots'), '0', 'no refusal leaves a slot');
SELECT is(val('sub', 'SELECT count(*) FROM pg_subscription'), '0', 'or a subscription');

SELECT sub(pg_temp.creating('pub, routines', $$ddl = ' Function,TABLE , table'$$));
SELECT is(val('sub',
          $$SELECT string_to_array(replace(ddl, ' ', ''), ',') @> '{table,function}' FROM ddl_sync.subscriptions$$),
          't', 'kinds may come from different publications, in any case and spacing');
SELECT pub('CREATE TABLE stock (id int PRIMARY KEY, n int)', 'CREATE INDEX stock_n ON stock (n)',
           'CREATE VIEW low AS SELECT * FROM stock', 'CREATE FUNCTION one() RETURNS int RETURN 1',
           'INSERT INTO stock VALUES (1, 1)');
SELECT catch_up();
SELECT is(val('sub', 'SELECT n + one() FROM stock'), '2', 'the subscription applies its kinds');
SELECT is(val('sub', $$SELECT coalesce(to_regclass('stock_n'), to_regclass('low'))$$), NULL,
          'and no others');
SELECT is(vals('sub',
          $$SELECT substring(statement FROM '\w+ \w+') FROM ddl_sync.history WHERE outcome = 'filtered' ORDER BY lsn$$),
          ARRAY['CREATE INDEX', 'CREATE VIEW'], 'history shows what was filtered out');

SELECT refuses('sub', $$ALTER SUBSCRIPTION sub SET (ddl = 'rule')$$, '"rule"',
               'ALTER asks the publisher too');
SELECT refuses('sub', $$SELECT ddl_sync.set_subscription_ddl('sub', 'rule')$$, '"rule"',
               'and so does the function');
SELECT refuses('sub', $$SELECT ddl_sync.set_subscription_ddl('absent', 'table')$$,
               '^42704.*"absent"', 'a missing subscription is named');
SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'table, index', binary = true)$$);
SELECT is(val('sub', 'SELECT subbinary FROM pg_subscription'), 't',
          'native options may stand beside it');
SELECT sub('BEGIN', $$SELECT ddl_sync.set_subscription_ddl('sub', 'none')$$, 'ROLLBACK',
           'ALTER SUBSCRIPTION sub RENAME TO renamed');
SELECT pub('CREATE INDEX stock_later ON stock (n)');
SELECT eventually('sub', $$SELECT to_regclass('stock_later') IS NOT NULL$$,
                  'a change takes effect at once, a rolled-back one never, and the option follows a rename');

SELECT sub($$SELECT ddl_sync.set_subscription_ddl('renamed', '')$$);
SELECT pub('DROP INDEX stock_later', 'INSERT INTO stock VALUES (2, 2)');
SELECT catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM stock WHERE to_regclass('stock_later') IS NOT NULL$$),
          '2', 'with the option off, rows flow and DDL does not');

SELECT sub($$ALTER SUBSCRIPTION renamed SET (ddl = 'table')$$, 'DROP SUBSCRIPTION renamed');
SELECT subscribe('copy_data = false', name => 'renamed');
SELECT is(val('sub', $$SELECT coalesce(ddl, 'none') FROM ddl_sync.subscriptions$$), 'none',
          'the option goes with a drop');

SELECT sub($$ALTER SUBSCRIPTION renamed SET (on_drop = 'Stop', missing_roles = 'create')$$,
           'ALTER SUBSCRIPTION renamed SET (on_leave = retire)');
SELECT is(val('sub', 'SELECT (ddl, missing_roles, on_leave, on_drop)::text FROM ddl_sync.subscriptions'),
          '(none,create,retire,stop)', 'other options add up, and need no ddl option');
SELECT refuses('sub', $$ALTER SUBSCRIPTION renamed SET (on_drop = 'keep')$$,
               '(?s)^22023.*"on_drop": "keep".*apply, retire and stop',
               'a bad value is named, with the valid ones');
SELECT sub('ALTER SUBSCRIPTION renamed SET (ddl)');
SELECT is(val('sub', 'SELECT (ddl, on_drop)::text FROM ddl_sync.subscriptions'),
          val('pub', $$SELECT (ddl, 'stop')::text FROM ddl_sync.publications WHERE publication = 'pub'$$),
          'with no value, ddl takes all that is offered, and leaves the other options');

SELECT * FROM finish();
