-- What a publication hid arrives once it holds more.
SELECT plan(14);

SELECT run(node, 'CREATE ROLE clerk', 'GRANT CREATE ON SCHEMA public TO clerk') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub($$CREATE PUBLICATION pub WITH (ddl = 'table, index')$$);
SELECT subscribe($$ddl = 'table, index'$$);

SELECT pub('CREATE TABLE person (id int, n int GENERATED ALWAYS AS IDENTITY, s serial, who text,
                                 PRIMARY KEY (id) WITH (fillfactor = 70))',
           $$COMMENT ON COLUMN person.who IS 'the owner'$$, 'ALTER TABLE person ALTER who SET STORAGE MAIN',
           'GRANT SELECT (who) ON person TO clerk', 'GRANT USAGE ON person_s_seq TO clerk',
           'ALTER TABLE person ENABLE ROW LEVEL SECURITY',
           'CREATE POLICY own ON person AS RESTRICTIVE USING (who = current_user)', 'INSERT INTO person VALUES (1)',
           'ALTER PUBLICATION pub ADD TABLE person (id)');
SELECT catch_up();
SELECT pub('ALTER PUBLICATION pub SET TABLE person');
SELECT converges('columns enter a list with their identity, comments, grants and policies');
SELECT is(val('sub', $$SELECT reloptions FROM pg_class WHERE relname = 'person_pkey'$$), '{fillfactor=70}',
          'a key keeps its options');

SELECT pub('CREATE TABLE doc (id int)', 'CREATE TABLE acl (id int)',
           'CREATE POLICY listed ON doc USING (id IN (TABLE acl))', 'ALTER PUBLICATION pub ADD TABLE doc, acl');
SELECT converges('a policy may name a table that joins with its own');
SELECT pub('CREATE TABLE ban (id int)', 'CREATE POLICY banned ON doc USING (id NOT IN (TABLE ban))',
           'ALTER PUBLICATION pub ADD TABLE ban');
SELECT converges('or later');
SELECT pub('CREATE TABLE secret (id int)', 'CREATE POLICY open ON doc USING (id IN (TABLE secret))',
           'ALTER POLICY open ON doc USING (true)', 'DROP TABLE secret');
SELECT converges('a policy arrives when it stops naming a private table');

SELECT pub('CREATE TABLE secret (id int)', 'ALTER POLICY open ON doc USING (id IN (TABLE secret))', 'DROP TABLE secret CASCADE');
SELECT converges('and goes when it starts to');

SELECT pub('CREATE TABLE root (k int PRIMARY KEY, v int) PARTITION BY LIST (k)',
           'CREATE TABLE leaf PARTITION OF root DEFAULT', 'INSERT INTO root VALUES (1)', 'ALTER PUBLICATION pub ADD TABLE leaf',
           'CREATE SEQUENCE counter', $$ALTER TABLE root ALTER v SET DEFAULT nextval('counter')$$);
SELECT catch_up();
SELECT is(val('sub', $$SELECT to_regclass('counter')$$), 'counter',
          'a default from a private parent brings its sequence');
SELECT pub('ALTER PUBLICATION pub ADD TABLE root', 'INSERT INTO root VALUES (2)');
SELECT converges('a root that joins after its partition gets it attached');

SELECT pub('SET ROLE clerk', 'CREATE SEQUENCE ticket', $$CREATE TABLE job (id int DEFAULT nextval('ticket'))$$, 'RESET ROLE',
           'ALTER PUBLICATION pub ADD TABLE job', 'SET ROLE clerk', 'ALTER SEQUENCE ticket OWNED BY job.id', 'RESET ROLE');
SELECT converges('a sequence that comes with a table has its own owner');

SELECT run(node, 'CREATE ROLE guest') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('CREATE TABLE lent (id int)', 'GRANT SELECT ON lent TO clerk WITH GRANT OPTION',
           'SET ROLE clerk', 'GRANT SELECT ON lent TO guest', 'RESET ROLE', 'ALTER PUBLICATION pub ADD TABLE lent',
           'REVOKE SELECT ON lent FROM clerk CASCADE');
SELECT converges('a privilege that was passed on keeps its grantor, and so is revoked with it');

SELECT pub('CREATE TABLE ledger (id int)', 'ALTER TABLE ledger OWNER TO clerk', 'REVOKE UPDATE, DELETE ON ledger FROM clerk',
           'ALTER PUBLICATION pub ADD TABLE ledger');
SELECT converges('an owner does not get back what it gave up');

SELECT pub('CREATE TABLE elder (id int)', 'CREATE TABLE heir () INHERITS (elder)', 'ALTER PUBLICATION pub ADD TABLE heir',
           'ALTER PUBLICATION pub ADD TABLE ONLY elder', 'ALTER TABLE elder ADD v int', 'INSERT INTO heir VALUES (1, 2)');
SELECT catch_up();
SELECT is(val('sub', 'SELECT v FROM elder'), '2', 'a parent that joins after its child is inherited from');

SELECT sub($$ALTER SUBSCRIPTION sub SET (ddl = 'table')$$);
SELECT pub('CREATE TABLE item (id int, n serial, kind int)', 'CREATE TABLE kind (code int)', 'CREATE UNIQUE INDEX ON kind (code)',
           'ALTER TABLE item ADD FOREIGN KEY (kind) REFERENCES kind (code)', 'ALTER PUBLICATION pub SET TABLE item (id)',
           'GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO guest');
SELECT is(val('pub', $$SELECT count(*) FROM ddl_sync.pg_publication_sync WHERE message_data ~ 'item_n_seq'$$), '0',
          'the sequence of a hidden column is not named');
SELECT pub('ALTER PUBLICATION pub SET TABLE item (id, kind), kind');
SELECT catch_up();
SELECT is(val('sub', $$SELECT count(*) FROM pg_constraint WHERE conname = 'item_kind_fkey'$$), '1',
          'a key from a column that enters waits for its table and its index');

SELECT * FROM finish();
