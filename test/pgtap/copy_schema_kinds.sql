-- copy_schema under some of the kinds: a statement of the dump has the kind of what its object is.
SELECT plan(12);

-- Subscribes a new database, which is named as its subscription is.
CREATE FUNCTION pg_temp.copy_into(name text, ddl text) RETURNS void LANGUAGE sql AS $$
    SELECT sub('CREATE DATABASE ' || name);
    SELECT run('sub/' || name, 'CREATE EXTENSION ddl_sync');
    SELECT subscribe(format('ddl = %L, copy_schema', ddl), 'pub', name, 'pub', 'sub/' || name);
    SELECT catch_up('pub', 'sub/' || name);
$$;

CREATE FUNCTION pg_temp.drift(name text) RETURNS text[] LANGUAGE sql AS $$
    SELECT catch_up('pub', 'sub/' || name);
    SELECT vals('sub/' || name, format('SELECT d::text FROM ddl_sync.diff(%L) d', name));
$$;

CREATE FUNCTION pg_temp.indexes(name text) RETURNS text[] LANGUAGE sql
    RETURN vals('sub/' || name,
                $$SELECT indexname FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1$$);

SELECT run(node, 'CREATE ROLE clerk') FROM unnest('{pub,sub}'::text[]) node;
SELECT pub('CREATE DOMAIN amount AS int', 'ALTER DOMAIN amount OWNER TO clerk',
           'REVOKE USAGE ON DOMAIN amount FROM PUBLIC',
           'CREATE TYPE pair AS (a int)', 'REVOKE USAGE ON TYPE pair FROM PUBLIC',
           $$COMMENT ON COLUMN pair.a IS 'first'$$,
           'CREATE TABLE ident (id int NOT NULL, v int)',
           'CREATE UNIQUE INDEX ident_key ON ident (id)',
           'ALTER TABLE ident REPLICA IDENTITY USING INDEX ident_key, CLUSTER ON ident_key',
           $$COMMENT ON INDEX ident_key IS 'needed'$$,
           'CREATE INDEX ident_plain ON ident (v)', $$COMMENT ON INDEX ident_plain IS 'optional'$$,
           'CREATE TABLE root (id int) PARTITION BY LIST (id)',
           'CREATE TABLE leaf PARTITION OF root DEFAULT', 'CREATE UNIQUE INDEX root_key ON root (id)',
           'ALTER INDEX leaf_id_idx RENAME TO leaf_key', 'CREATE INDEX root_plain ON root (id)',
           'CREATE TABLE child (id int REFERENCES root (id))',
           'CREATE MATERIALIZED VIEW m AS SELECT 1 AS a', 'CREATE UNIQUE INDEX m_key ON m (a)',
           $$COMMENT ON INDEX m_key IS 'of a view'$$, 'ALTER MATERIALIZED VIEW m CLUSTER ON m_key',
           'CREATE FOREIGN DATA WRAPPER nowhere', 'CREATE SERVER far FOREIGN DATA WRAPPER nowhere',
           'CREATE FOREIGN TABLE distant (id int CONSTRAINT positive CHECK (id > 0)) SERVER far',
           $$COMMENT ON CONSTRAINT positive ON distant IS 'trusted'$$,
           'CREATE SCHEMA app AUTHORIZATION clerk', 'GRANT USAGE ON SCHEMA app TO PUBLIC',
           'CREATE SCHEMA mine', 'GRANT CREATE ON SCHEMA mine TO clerk',
           'SET ROLE clerk', 'CREATE TABLE app.t (id int PRIMARY KEY)', 'RESET ROLE',
           $$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all')$$);

SELECT pg_temp.copy_into('domains', 'table, domain');
SELECT is(pg_temp.drift('domains'), '{}', 'a domain comes with its owner and privileges');
SELECT is(val('sub/domains', $$SELECT to_regtype('pair')$$), NULL, 'and other types stay behind');
SELECT is(pg_temp.indexes('domains'), '{ident_key,leaf_key,root_key}',
          'tables bring the indexes that a replica identity or a foreign key needs');
SELECT is(val('sub/domains', $$SELECT obj_description(indexrelid) FROM pg_index
                               WHERE indisclustered$$), 'needed', 'with what is said of them');
SELECT is(val('sub/domains', $$SELECT nspacl FROM pg_namespace WHERE nspname = 'app'$$),
          '{clerk=UC/clerk,=U/clerk}', 'and their schemas, with owner and grants');

SELECT pg_temp.copy_into('types', 'table, index, type');
SELECT is(pg_temp.drift('types'), '{}', 'a type comes with its privileges');
SELECT is(val('sub/types', $$SELECT to_regtype('amount')$$), NULL, 'and domains stay behind');
SELECT is(pg_temp.indexes('types'),
          '{ident_key,ident_plain,leaf_id_idx,leaf_key,root_key,root_plain}',
          'the kind index covers the other indexes of tables');

SELECT sub('CREATE DATABASE views');
SELECT run('sub/views', 'CREATE EXTENSION ddl_sync', 'CREATE SCHEMA mine');
SELECT subscribe($$ddl = 'table, view', copy_schema$$, 'pub', 'views', 'pub', 'sub/views');
SELECT is(pg_temp.drift('views'), '{}', 'a materialized view comes with its indexes');
SELECT is(val('sub/views', $$SELECT nspacl FROM pg_namespace WHERE nspname = 'mine'$$), NULL,
          'a schema that was here keeps its rights');

SELECT pub('DROP INDEX m_key', 'SET ROLE clerk', 'ALTER TABLE app.t ADD v int', 'RESET ROLE');
SELECT is(pg_temp.drift('views'), '{}', 'the stream goes on from there');
SELECT is(pg_temp.drift('domains'), '{}', 'also for an author who owns the schema');

SELECT * FROM finish();
