-- An inheritance child arrives as it is, also where CREATE TABLE ... INHERITS could not make it so.
SELECT plan(7);
CREATE FUNCTION pg_temp.family(name text) RETURNS void LANGUAGE sql AS $family$
    SELECT pub(format($$CREATE TABLE %1$s (id int PRIMARY KEY, n int NOT NULL, m int NOT NULL, CONSTRAINT positive CHECK (id > 0));
                        CREATE TABLE %1$s_child (own text) INHERITS (%1$s);
                        ALTER TABLE %1$s ADD late int NOT NULL DEFAULT 7;
                        ALTER TABLE %1$s_child ALTER n SET NOT NULL;
                        INSERT INTO %1$s_child VALUES (1, 2, 3, 'own', 4)$$, name));
    SELECT pub(format($$COMMENT ON CONSTRAINT %1$s_m_not_null ON %1$s_child IS 'inherited'$$, name))
    WHERE least(major('pub'), major('sub')) >= 18
$family$;
SELECT pg_temp.family('copied');
SELECT pub($$CREATE PUBLICATION pub FOR TABLE copied WITH (ddl = 'table')$$);
SELECT subscribe($$ddl = 'table', copy_schema = true$$);
SELECT converges('copy_schema keeps the order of its columns, and what it declares');

SELECT pg_temp.family('joined'), pub('ALTER PUBLICATION pub ADD TABLE joined');
SELECT converges('so does a join');
SELECT is(vals('sub', 'SELECT t::text FROM joined_child t UNION ALL SELECT t::text FROM copied_child t'),
          '{"(1,2,3,own,4)","(1,2,3,own,4)"}', 'so their rows read the same');

SELECT pub('ALTER TABLE copied DROP late, DROP CONSTRAINT positive, ALTER m DROP NOT NULL',
           'ALTER TABLE joined DROP late, DROP CONSTRAINT positive, ALTER m DROP NOT NULL');
SELECT converges('it loses what it only inherits along with its parent');

SELECT pub('ALTER TABLE copied ALTER id TYPE bigint', 'ALTER TABLE joined ALTER id TYPE bigint');
SELECT converges('and a column that it inherits with NOT NULL can get another type');

SELECT pub('CREATE TABLE lax (id int)', 'CREATE TABLE lax_child (own int) INHERITS (lax)', 'ALTER TABLE lax ADD late int',
           'INSERT INTO lax_child VALUES (1, 2, 3)', 'ALTER TABLE lax ALTER id SET NOT NULL');
SELECT pub('ALTER TABLE lax_child ALTER id DROP NOT NULL') WHERE major('pub') < 18;
SELECT pub('ALTER PUBLICATION pub ADD TABLE lax'), catch_up();
SELECT is(val('sub', 'SELECT t::text FROM lax t'), '(1,3)', 'a child joins that has dropped its parent''s NOT NULL');
SELECT pub('DROP TABLE lax CASCADE');

SELECT pub('ALTER TABLE joined ADD a int', 'ALTER TABLE joined_child ADD b int'), catch_up();
SELECT sub('SET ddl_sync.capture = off', 'ALTER TABLE joined DROP a', 'ALTER TABLE joined ADD a int');
SELECT is(vals('sub', $$SELECT object FROM ddl_sync.diff('sub')$$), '{"column order of table public.joined_child"}',
          'diff shows an inherited column that is out of its place');

SELECT * FROM finish();
