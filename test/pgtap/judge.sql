-- converges() judges most other tests, so it must itself notice a change that only one node has.
SELECT plan(14);
SELECT replicate();
SELECT pub('CREATE TABLE t (id int CONSTRAINT positive CHECK (id > 0), v text)', 'CREATE SEQUENCE s',
           'CREATE FUNCTION f(t) RETURNS int RETURN 1', 'CREATE POLICY p ON t USING (true)');
SELECT converges('equal nodes are found equal');

CREATE FUNCTION pg_temp.notices(change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before text := differences('pub', 'sub');
BEGIN
    IF major('pub') <> major('sub') THEN
        RETURN skip('dumps of different majors are not compared');
    END IF;
    PERFORM sub(change);
    RETURN isnt(differences('pub', 'sub'), before, change);
END $$;

SELECT pg_temp.notices(change) FROM unnest(ARRAY[
    'ALTER TABLE t ALTER v SET STORAGE PLAIN',
    'ALTER TABLE t FORCE ROW LEVEL SECURITY',
    'ALTER SEQUENCE s OWNED BY t.id',
    $$COMMENT ON CONSTRAINT positive ON t IS 'x'$$,
    $$COMMENT ON FUNCTION f IS 'x'$$,
    $$COMMENT ON POLICY p ON t IS 'x'$$,
    'ALTER FUNCTION f STRICT',
    'GRANT CREATE ON SCHEMA public TO pg_monitor',
    'ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC',
    'CREATE OPERATOR @@@ (RIGHTARG = t, FUNCTION = f)',
    'CREATE CAST (t AS int) WITH FUNCTION f',
    $$CREATE COLLATION c (locale = 'C')$$,
    'INSERT INTO t VALUES (1)']) change;

SELECT * FROM finish();
