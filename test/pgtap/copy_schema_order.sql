-- copy_schema of objects that an ordinary role owns, and that cannot be created in the order of their names.
SELECT plan(2);

SELECT run(node, 'CREATE ROLE app', 'CREATE ROLE reader') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('CREATE SCHEMA work AUTHORIZATION app', 'GRANT USAGE ON SCHEMA work TO reader',
           'ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader',
           'ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO reader',
           'ALTER DEFAULT PRIVILEGES GRANT USAGE ON TYPES TO reader', 'SET ROLE app',
           'CREATE FUNCTION work.valid(int) RETURNS bool IMMUTABLE RETURN $1 > 0',
           'REVOKE EXECUTE ON FUNCTION work.valid FROM PUBLIC',
           'CREATE DOMAIN work.code AS int CONSTRAINT valid CHECK (work.valid(VALUE))',
           $$COMMENT ON CONSTRAINT valid ON DOMAIN work.code IS 'positive'$$,
           'CREATE TABLE work.b (id serial PRIMARY KEY, a int, codes work.code[])',
           'CREATE TABLE work.a (id int PRIMARY KEY, b int REFERENCES work.b)',
           'ALTER TABLE work.b ADD FOREIGN KEY (a) REFERENCES work.a', 'GRANT INSERT ON work.a TO reader',
           'CREATE TABLE work.a_child () INHERITS (work.b)',
           'CREATE FUNCTION work.first(work.b) RETURNS int IMMUTABLE RETURN $1.id',
           'CREATE FUNCTION work.half(int, work.b DEFAULT NULL) RETURNS int IMMUTABLE RETURN $1 / 2',
           'CREATE TABLE work.all_parts (id int) PARTITION BY LIST (id)',
           'CREATE TABLE work.a_part PARTITION OF work.all_parts DEFAULT',
           'CREATE TABLE work.the_part PARTITION OF work.all_parts FOR VALUES IN (1)',
           'CREATE INDEX halves ON work.all_parts (work.half(id))',
           'ALTER INDEX work.a_part_half_idx RENAME TO a_half', 'ALTER INDEX work.the_part_half_idx RENAME TO the_half',
           'RESET ROLE', $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);

-- Only a superuser can disable the triggers of a key.  A dump does not say that they are disabled.
SELECT pub('ALTER TABLE work.a DISABLE TRIGGER ALL') WHERE major('sub') < major('pub');

SELECT subscribe($$ddl = 'all', copy_schema, trust_authors$$);
SELECT converges('circles, checks, indexes of partitions and privileges arrive as they are');
SELECT is(vals('sub', $$SELECT d::text FROM ddl_sync.diff('sub') d$$), '{}', 'diff agrees');

SELECT * FROM finish();
