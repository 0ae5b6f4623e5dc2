-- Everyday migrations, with rows before, between and after their statements.
SELECT plan(12);
SELECT replicate();
SELECT pub('CREATE TABLE t (id int PRIMARY KEY, v int)', 'INSERT INTO t VALUES (1, 1), (2, NULL)');

SELECT pub('CREATE TABLE u (id int PRIMARY KEY, w text)', 'BEGIN',
           $$INSERT INTO u VALUES (1, 'a')$$, 'ALTER TABLE t RENAME TO x',
           'ALTER TABLE u RENAME TO t', 'ALTER TABLE x RENAME TO u',
           $$INSERT INTO t VALUES (2, 'b')$$, 'INSERT INTO u VALUES (3, 3)', 'COMMIT');
SELECT converges('two tables swap names');
SELECT pub('BEGIN', $$INSERT INTO t VALUES (3, 'c')$$, 'DROP TABLE t',
           'CREATE TABLE t (id serial PRIMARY KEY)', 'INSERT INTO t DEFAULT VALUES',
           'TRUNCATE t RESTART IDENTITY', 'ALTER TABLE t ADD v int', 'INSERT INTO t (v) VALUES (1)',
           'COMMIT');
SELECT converges('a table is replaced, truncated and altered in one transaction');
SELECT pub($$CREATE TYPE step AS ENUM ('a'); ALTER TABLE t ADD s step; UPDATE t SET s = 'a'$$,
           $$ALTER TYPE step ADD VALUE 'b'$$,
           $$UPDATE t SET s = 'b'; ALTER TYPE step RENAME VALUE 'b' TO 'c'; INSERT INTO t (s) VALUES ('c')$$);
SELECT converges('enum values are used as soon as they may be');
SELECT pub('CREATE TYPE pair AS (a int)', 'CREATE TABLE typed OF pair', 'ALTER TABLE t ADD p pair',
           'UPDATE t SET p = ROW(1)', 'ALTER TYPE pair ADD ATTRIBUTE b text CASCADE',
           $$INSERT INTO typed VALUES (1, 'x')$$, 'ALTER TYPE pair DROP ATTRIBUTE a CASCADE',
           $$UPDATE t SET p.b = 'y'$$);
SELECT converges('a composite type changes under its rows');
SELECT pub('ALTER TABLE u ADD g int GENERATED ALWAYS AS (id * 2) STORED',
           'INSERT INTO u VALUES (4, 4)', 'ALTER TABLE u ALTER g DROP EXPRESSION',
           'UPDATE u SET g = 0 WHERE id = 1',
           'ALTER TABLE u ALTER id ADD GENERATED ALWAYS AS IDENTITY (START 10)',
           'INSERT INTO u DEFAULT VALUES');
SELECT converges('columns start and stop being generated');
SELECT pub('CREATE TABLE ref (id int PRIMARY KEY REFERENCES u INITIALLY DEFERRED, n int UNIQUE INITIALLY DEFERRED)',
           'BEGIN', 'INSERT INTO ref VALUES (1, 1), (2, 2)', 'UPDATE ref SET n = 3 - n',
           'SET CONSTRAINTS ALL IMMEDIATE', 'ALTER TABLE ref ADD x int', 'COMMIT');
SELECT converges('DDL follows rows under deferred constraints');
SELECT pub('CREATE TABLE tree (id int PRIMARY KEY) PARTITION BY LIST (id)',
           'CREATE TABLE rest PARTITION OF tree DEFAULT', 'INSERT INTO tree VALUES (1), (5)',
           'BEGIN', 'ALTER TABLE tree DETACH PARTITION rest',
           'CREATE TABLE five PARTITION OF tree FOR VALUES IN (5)',
           'WITH moved AS (DELETE FROM rest WHERE id = 5 RETURNING id) INSERT INTO tree TABLE moved',
           'ALTER TABLE tree ATTACH PARTITION rest DEFAULT', 'COMMIT');
SELECT converges('a default partition is split');
SELECT pub('CREATE SEQUENCE ticket', $$SELECT setval('ticket', 100)$$,
           'ALTER SEQUENCE ticket MINVALUE 50 START 50', 'ALTER TABLE u ALTER id RESTART 100',
           'ALTER TABLE u ALTER id SET MINVALUE 20 SET START 20');
SELECT converges('a sequence gets bounds that only the publisher''s value is within');
SELECT pub('DROP TABLE ref', 'ALTER TABLE u SET UNLOGGED', 'UPDATE u SET v = 0',
           'ALTER TABLE u SET LOGGED');
SELECT converges('a table is unlogged for a bulk change');
SELECT pub('INSERT INTO u DEFAULT VALUES', 'ALTER TABLE u SET UNLOGGED', 'UPDATE u SET v = 0',
           'ALTER TABLE u ALTER v SET NOT NULL', 'ALTER TABLE u SET LOGGED');
SELECT stalls('"v".*contains null', 'a constraint that its old rows break stops the subscription');
SELECT sub('DELETE FROM u');
SELECT converges('until they are deleted');
SELECT pub('CREATE TABLE bough (id int REFERENCES u) PARTITION BY LIST (id)',
           'CREATE TABLE twig PARTITION OF bough DEFAULT', 'INSERT INTO bough VALUES (1)',
           'TRUNCATE u CASCADE');
SELECT converges('a partitioned table is truncated with the table that it references');

SELECT * FROM finish();
