-- promote(): a subscriber takes over with no publisher.
SELECT plan(16);

SELECT replicate();
SELECT pub('CREATE SEQUENCE shared', 'CREATE SEQUENCE odd INCREMENT 2', 'CREATE SEQUENCE invoices',
           'CREATE SEQUENCE by_hand', 'CREATE SEQUENCE labels', 'CREATE SEQUENCE in_domain',
           $$CREATE DOMAIN ticket AS int DEFAULT nextval('in_domain')$$,
           $$CREATE TABLE a (id serial PRIMARY KEY, n int DEFAULT nextval('shared'), t ticket,
                             o int DEFAULT nextval('odd'), label text DEFAULT nextval('labels'),
                             invoice text DEFAULT 'INV-' || nextval('invoices'))$$,
           $$CREATE TABLE b (id bigint GENERATED ALWAYS AS IDENTITY (INCREMENT -1) PRIMARY KEY,
                             n numeric DEFAULT nextval('shared')) PARTITION BY HASH (id)$$,
           'CREATE TABLE b0 PARTITION OF b FOR VALUES WITH (MODULUS 1, REMAINDER 0)',
           'CREATE TABLE empty (id serial)', 'CREATE TABLE ahead (id serial)',
           'INSERT INTO a SELECT FROM generate_series(1, 10)', 'INSERT INTO b SELECT FROM generate_series(1, 5)',
           $$INSERT INTO a (id, n, t, o, label) VALUES (-5, 1, 1, 20, 'none')$$, 'INSERT INTO ahead DEFAULT VALUES',
           'CREATE TABLE stuck (id serial PRIMARY KEY)', 'INSERT INTO stuck VALUES (1)', 'CREATE SEQUENCE wheel CYCLE');
SELECT catch_up();
SELECT sub('CREATE SCHEMA reports CREATE TABLE totals () CREATE SEQUENCE runs');
SELECT sub('CREATE SEQUENCE own', $$SELECT ddl_sync.accept_drift('sub', 'sequence public.own')$$);
SELECT sub($$SELECT setval('ahead_id_seq', 100)$$, 'DELETE FROM stuck', 'ALTER TABLE stuck ADD CHECK (id > 1)',
           $$SELECT ddl_sync.resync('sub', 'stuck')$$, 'CREATE TABLE clash ()', 'CREATE ROLE stranger');
SELECT pub('CREATE TABLE clash (id int)');
SELECT wait_for('sub', $$SELECT failed_statement ~ 'clash' FROM ddl_sync.status$$), stop('pub');

SELECT run('sub:stranger', 'SET ROLE stranger');
SELECT refuses('sub:stranger', $$CALL ddl_sync.promote('sub')$$, '^42501', 'only the owner may');
SELECT refuses('sub:old', $$BEGIN ISOLATION LEVEL REPEATABLE READ; CALL ddl_sync.promote('sub')$$,
               'READ COMMITTED', 'and not with an old snapshot');
SELECT disconnect('sub:old');

SELECT is(substring(error_of('sub', $$CALL ddl_sync.promote('sub')$$) FROM '(.*)\nHINT'),
          '55000: cannot safely take over from the publisher of subscription "sub"
DETAIL: table "public.stuck" is incomplete, as its copy has not ended
sequence "public.invoices" could repeat a value, as column invoice of "public.a" does not show its values
sequence "public.stuck_id_seq" could repeat a value, as table "public.stuck" is incomplete
sequence "public.by_hand" could repeat a value, as no column draws from it',
          'it refuses, and lists every cause, but no sequence that cycles or is the subscriber''s own');
SELECT is(val('sub', $$SELECT (SELECT count(*) FROM pg_replication_origin_status WHERE remote_lsn > '0/0') > 0
                              AND NOT is_called FROM a_id_seq$$), 't',
          'and leaves the subscription''s position and the sequences as they were');

SELECT psql('sub', $$CALL ddl_sync.promote('sub', force => true)$$) AS said \gset
SELECT is(val('sub', 'SELECT count(*) FROM pg_subscription') || val('sub', 'SELECT count(*) FROM pg_replication_origin'),
          '00', 'the subscription ends with its publisher down');
SELECT refuses('sub', $$SELECT nextval('by_hand')$$, '^2200H', 'a sequence that no column shows gives no value');
SELECT refuses('sub', $$SELECT nextval('invoices')$$, '^2200H', 'nor does one that it cannot work out');
SELECT sub($$SELECT setval('invoices', 500)$$);
SELECT is(val('sub', $$SELECT nextval('own') + nextval('reports.runs') || ' ' || nextval('wheel') || ' ' || nextval('invoices')$$), '2 1 501',
          'until it is set, while the others go on');
SELECT is(val('sub', 'INSERT INTO a DEFAULT VALUES RETURNING ROW(id, n, t, o, label)'), '(11,16,11,23,11)',
          'sequences pass their columns, by default or by domain, and keep their step');
SELECT is(val('sub', 'INSERT INTO b DEFAULT VALUES RETURNING id'), '-6', 'also one that counts down');
SELECT is(val('sub', $$SELECT nextval('empty_id_seq') || ' ' || nextval('ahead_id_seq')$$), '1 101',
          'none moves back, or without need');
SELECT matches(:'said'::text, 'had stopped[^\n]*\n[^\n]*CREATE TABLE clash', 'it names the statement that had failed');
SELECT matches(:'said'::text, 'table "public.stuck" is incomplete', 'the table that was being copied');
SELECT matches(:'said'::text, 'sequence "public.invoices" could repeat', 'the sequence that it cannot work out');
SELECT matches(:'said'::text, 'setval\(''public.by_hand''', 'the one that no column shows');
SELECT matches(:'said'::text, 'drop its replication slot "sub"', 'and the slot that is left');

SELECT * FROM finish();
