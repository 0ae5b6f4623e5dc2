-- copy_schema under the kinds table and index: all that the stream will take for granted.
SELECT plan(8);

SELECT pub('CREATE TABLE doc (id int PRIMARY KEY)', 'CREATE TABLE access (id int PRIMARY KEY)',
           'CREATE POLICY listed ON doc USING (id IN (SELECT id FROM access))',
           'ALTER TABLE doc ENABLE ROW LEVEL SECURITY',
           'CREATE TABLE target (id int) PARTITION BY LIST (id)',
           'CREATE TABLE target_1 PARTITION OF target DEFAULT',
           'CREATE UNIQUE INDEX target_1_key ON target_1 (id)',
           'CREATE UNIQUE INDEX target_key ON target (id)', 'CREATE INDEX plain ON target (id)',
           'ALTER TABLE doc ADD FOREIGN KEY (id) REFERENCES target (id)',
           'CREATE TABLE root (id int PRIMARY KEY) PARTITION BY RANGE (id)',
           'CREATE TABLE middle PARTITION OF root DEFAULT PARTITION BY RANGE (id)',
           'CREATE TABLE leaf PARTITION OF middle DEFAULT',
           'ALTER TABLE leaf ADD CONSTRAINT own_name FOREIGN KEY (id) REFERENCES access',
           'ALTER TABLE root ADD FOREIGN KEY (id) REFERENCES access',
           'INSERT INTO access VALUES (1)', 'INSERT INTO root VALUES (1)',
           $$CREATE PUBLICATION low FOR TABLE leaf, doc WITH (ddl = 'table, index')$$,
           $$CREATE PUBLICATION mid FOR TABLE middle WITH (ddl = 'table, index')$$,
           $$CREATE PUBLICATION pair FOR TABLE leaf, doc, access, target WITH (ddl = 'table, index')$$,
           $$CREATE PUBLICATION high FOR TABLE root, access WITH (ddl = 'table, index')$$);
SELECT sub('CREATE DATABASE several');
SELECT run('sub/several', 'CREATE EXTENSION ddl_sync');
SELECT subscribe($$ddl = 'table, index', copy_schema$$, 'low, mid, pair, high', 'several', 'pub',
                 'sub/several');
SELECT converges('partitions, keys and policies come from whichever publication has both ends',
                 'pub', 'sub/several');
SELECT is(vals('sub/several', $$SELECT conname FROM pg_constraint
                                WHERE conrelid = 'leaf'::regclass AND contype = 'f'$$),
          '{own_name}', 'a partition has its foreign key once');
SELECT run('sub/several', 'DROP SUBSCRIPTION several');

SELECT pub('CREATE SCHEMA counters', 'CREATE SEQUENCE counters.free INCREMENT 5',
           $$COMMENT ON SEQUENCE counters.free IS 'tickets'$$, 'CREATE SEQUENCE kept',
           'CREATE UNLOGGED TABLE scratch (id serial PRIMARY KEY, doc int REFERENCES doc)',
           'CREATE INDEX ON scratch (doc)', 'CREATE TABLE heir () INHERITS (scratch)',
           'CREATE UNLOGGED TABLE fleeting PARTITION OF root FOR VALUES FROM (10) TO (20)',
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'table, index')$$);
SELECT run('pub:other', 'CREATE TEMPORARY TABLE passing (id serial)');
SELECT sub('CREATE SEQUENCE kept', $$SELECT setval('kept', 7)$$);
SELECT subscribe($$ddl = 'table, index', copy_schema$$);
SELECT converges('FOR ALL TABLES gives free-standing sequences and unlogged tables too');
SELECT is(val('sub', 'SELECT last_value FROM kept'), '7', 'a sequence that was here is left alone');

SELECT pub('ALTER TABLE scratch ADD v int', 'ALTER SEQUENCE counters.free CACHE 2',
           $$SELECT setval('counters.free', 41)$$, $$SELECT ddl_sync.sync_sequences('pub')$$);
SELECT converges('so their DDL can be replayed');
SELECT is(val('sub', 'SELECT last_value FROM counters.free'), '41', 'and their values sent');

SELECT pub($$CREATE TABLE ticket (id bigint PRIMARY KEY DEFAULT nextval('counters.free'))$$,
           $$CREATE PUBLICATION one FOR TABLE ticket, doc, target WITH (ddl = 'table')$$);
SELECT sub('CREATE DATABASE one');
SELECT run('sub/one', 'CREATE EXTENSION ddl_sync');
SELECT subscribe($$ddl = 'table', copy_schema$$, 'one', 'one', 'pub', 'sub/one');
SELECT is(vals('sub/one', 'SELECT sequencename FROM pg_sequences'), '{free}',
          'FOR TABLE gives only the sequences that its tables draw from');
SELECT is(vals('sub/one', $$SELECT indexname FROM pg_indexes WHERE tablename ~ 'target' ORDER BY 1$$),
          '{target_1_key,target_key}', 'and under the kind table, the index that a foreign key needs');

SELECT * FROM finish();
