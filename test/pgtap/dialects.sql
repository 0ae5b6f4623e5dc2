-- The adapter framework, with the example adapter built against the installed header.
-- library: test/example_adapter

SELECT plan(22);

\set adapters 'SELECT string_agg(dialect || ''='' || coalesce(adapter, ''''), '' '' ORDER BY dialect) FROM ddl_sync.dialects'

SELECT is(val('sub', :'adapters'), 'db2= mysql= oracle= postgres=postgres tsql=tsql-simple',
          'only the built-in adapters serve at first');

SELECT pub('CREATE EXTENSION example_adapter'), sub('CREATE EXTENSION example_adapter');
SELECT replicate('all');

-- No adapter

SELECT pub($$SELECT mysql_exec('shop', 'CREATE TABLE `Order Lines` (`Id` int PRIMARY KEY)')$$,
           'INSERT INTO "Order Lines" VALUES (1)');
SELECT is(val('pub', $$SELECT (message_extra ->> 'dialect') || ': ' || message_data
                       FROM ddl_sync.pg_publication_sync WHERE message_type = 'Q'$$),
          'mysql: CREATE TABLE `Order Lines` (`Id` int PRIMARY KEY)',
          'a message has its dialect, and the text as the hook gave it');
SELECT stalls('dialect "mysql"', 'a dialect with no adapter stops the subscription and is named');
SELECT is(val('sub', $$SELECT to_regclass('"Order Lines"')$$), NULL, 'and nothing is applied');

-- Loaded on demand

SELECT sub('ALTER SYSTEM SET ddl_sync.adapter_libraries = example_adapter', 'SELECT pg_reload_conf()');
SELECT converges('ddl_sync.adapter_libraries brings the adapter to the worker');
SELECT matches(server_log('sub'), 'entering database shop, quote backtick',
               'the adapter gets the logical database and the properties');
SELECT is(val('sub:new', :'adapters'), 'db2= mysql=example oracle= postgres=postgres tsql=tsql-simple',
          'the view shows the registered adapter');

-- Switching

SELECT log_size('sub') AS mark \gset
SELECT pub($$CREATE TABLE plain (id int PRIMARY KEY);
             SELECT mysql_exec('one', 'ALTER TABLE `plain` ADD `A` text DEFAULT ''`''');
             INSERT INTO plain VALUES (1);
             ALTER TABLE plain ADD b int;
             SELECT mysql_exec('two', 'CREATE INDEX `By B` ON `plain` (b)');
             INSERT INTO plain VALUES (2, 'x', 3)$$);
SELECT converges('dialects alternate within one transaction');
SELECT is(ARRAY(SELECT m[1] FROM regexp_matches(server_log('sub', :mark),
                                                'example adapter: (\w+ database \w+)', 'g') m),
          '{entering database one, leaving database one, entering database two, leaving database two}',
          'each statement has a context of its own, and only those of the dialect');

SELECT pub('CREATE ROLE clerk', 'CREATE SCHEMA books'), sub('CREATE ROLE clerk');
SELECT pub('GRANT ALL ON SCHEMA books TO clerk');
SELECT run('pub:clerk', 'SET ROLE clerk', 'SET search_path = books',
           $$SELECT public.mysql_exec('shop', 'CREATE TABLE `ledger` (id int PRIMARY KEY)')$$);
SELECT catch_up();
SELECT is(val('sub', $$SELECT relowner::regrole FROM pg_class WHERE oid = 'books.ledger'::regclass$$),
          'clerk', 'an adapter runs as the author, under the author''s search path');

-- Failure

SELECT sub('CREATE TABLE clash (id int)');
SELECT log_size('sub') AS mark \gset
SELECT pub($$SELECT mysql_exec('failing', 'CREATE TABLE `clash` (id int PRIMARY KEY)')$$);
SELECT stalls('"clash" already exists', 'an error in the adapter stops the subscription');
SELECT matches(server_log('sub', :mark), 'leaving database failing', 'cleanup_context runs on error');
SELECT sub('DROP TABLE clash');
SELECT converges('the statement is applied once the cause is gone');

SELECT sub('ALTER SYSTEM SET example_adapter.accept = off') FROM sub($$LOAD 'example_adapter'$$);
SELECT restart('sub');
SELECT log_size('sub') AS mark \gset
SELECT pub($$SELECT mysql_exec('refused', 'ALTER TABLE `clash` ADD `more` int')$$);
SELECT stalls('adapter "example"', 'a callback that returns false is a failed replay');
SELECT matches(server_log('sub', :mark), 'leaving database refused', 'and cleanup_context runs then too');
SELECT is(val('sub', 'SELECT failed_statement FROM ddl_sync.status'),
          'ALTER TABLE `clash` ADD `more` int', 'status shows the statement in its dialect');
SELECT sub($$LOAD 'example_adapter'$$, 'ALTER SYSTEM RESET ALL');

-- Load order

SELECT sub('ALTER SYSTEM SET shared_preload_libraries = example_adapter, ddl_sync');
SELECT restart('sub');
SELECT converges('an adapter that loads before ddl_sync replays');
SELECT matches(val('sub', :'adapters'), 'mysql=example', 'and is listed');

SELECT sub('ALTER SYSTEM SET shared_preload_libraries = ddl_sync, example_adapter');
SELECT restart('sub');
SELECT pub($$SELECT mysql_exec('shop', 'ALTER TABLE `clash` DROP `more`')$$);
SELECT converges('an adapter that loads after ddl_sync replays');
SELECT matches(val('sub', :'adapters'), 'mysql=example', 'and is listed too');

-- In a new session, mysql_exec() sets the hooks before ddl_sync has loaded.
SELECT run('pub:new', $$SELECT mysql_exec('shop', 'DROP TABLE `clash`')$$);
SELECT is(val('pub', $$SELECT message_extra ->> 'dialect' FROM ddl_sync.pg_publication_sync
                       WHERE message_data = 'DROP TABLE `clash`'$$),
          'mysql', 'a capture hook that is set before ddl_sync loads is called');
SELECT converges('and its statement is replayed');

SELECT * FROM finish();
