-- Partitions come and go, in each form of publication, with and without publish_via_partition_root.
SELECT plan(27);

CREATE FUNCTION pg_temp.scenario(db text, form text,
                                 via_root bool) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    publisher text := 'pub/' || db;
    subscriber text := 'sub/' || db;
    label text := format(' (%s, via root %s)', form, via_root::text);
    node text;
BEGIN
    FOREACH node IN ARRAY '{pub,sub}'::text[] LOOP
        PERFORM run(node, 'CREATE DATABASE ' || db);
        PERFORM run(node || '/' || db, 'CREATE EXTENSION ddl_sync',
                    'CREATE TABLE sale (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)');
    END LOOP;
    PERFORM run(publisher, format($q$CREATE PUBLICATION pub %s WITH (ddl = 'table, index', publish_via_partition_root = %L)$q$,
                                  form, via_root::text));
    PERFORM subscribe($q$ddl = 'table, index'$q$, 'pub', db, publisher, subscriber);

    PERFORM run(publisher, 'CREATE TABLE sale_0 PARTITION OF sale FOR VALUES FROM (0) TO (10); INSERT INTO sale VALUES (1, 1)',
        'CREATE TABLE sale_1 PARTITION OF sale FOR VALUES FROM (10) TO (20) PARTITION BY HASH (id)',
        'CREATE TABLE sale_1a PARTITION OF sale_1 FOR VALUES WITH (MODULUS 1, REMAINDER 0)',
        'CREATE INDEX ON sale (v)', 'INSERT INTO sale VALUES (11, 1)', 'UPDATE sale SET id = 12 WHERE id = 1');
    RETURN NEXT converges('new partitions replicate' || label, publisher, subscriber);

    PERFORM run(publisher, 'CREATE TABLE sale_2 (v int, id int PRIMARY KEY)', 'INSERT INTO sale_2 VALUES (2, 21)',
        'ALTER TABLE sale ATTACH PARTITION sale_2 FOR VALUES FROM (20) TO (30)', 'INSERT INTO sale VALUES (22, 2)',
        'CREATE TABLE sale_3 (id int NOT NULL, v int) PARTITION BY LIST (id)', 'CREATE TABLE sale_3a PARTITION OF sale_3 DEFAULT',
        'INSERT INTO sale_3 VALUES (31, 3)', 'ALTER TABLE sale ATTACH PARTITION sale_3 FOR VALUES FROM (30) TO (40)',
        'ALTER TABLE sale ADD noise float8 DEFAULT random()', 'INSERT INTO sale VALUES (2, 2), (32, 3)');
    RETURN NEXT converges('attached tables bring their rows' || label, publisher, subscriber);

    PERFORM run(publisher, format('ALTER PUBLICATION pub SET (publish_via_partition_root = %L)', (NOT via_root)::text),
        'UPDATE sale SET v = v + 1', format('ALTER PUBLICATION pub SET (publish_via_partition_root = %L)', via_root::text),
        'UPDATE sale SET v = v * 2');
    RETURN NEXT converges('a change between root and leaves copies nothing again' || label, publisher, subscriber);

    PERFORM run(publisher, 'ALTER TABLE sale DETACH PARTITION sale_0', 'ALTER TABLE sale DETACH PARTITION sale_2 CONCURRENTLY',
        'DROP TABLE sale_1', 'INSERT INTO sale VALUES (33, 3)');
    -- CONCURRENTLY may add a constraint to the detached table, which is private by then.
    RETURN NEXT converges('partitions are detached and dropped' || label, publisher, subscriber,
                          CASE form WHEN 'FOR TABLE sale' THEN 'sale_2_id_check|^table sale_2 ' END);

    PERFORM run(publisher, 'INSERT INTO sale_0 VALUES (3, 3)');
    PERFORM catch_up(publisher, subscriber);
    RETURN NEXT is(val(subscriber, 'SELECT count(*) FROM sale_0'), CASE form WHEN 'FOR TABLE sale' THEN '1' ELSE '2' END,
                   'a detached table replicates only if it is published itself' || label);
    PERFORM run(subscriber, 'DROP SUBSCRIPTION ' || db);
END $$;

SELECT pg_temp.scenario('whole_leaf', 'FOR ALL TABLES', false);
SELECT pg_temp.scenario('whole_root', 'FOR ALL TABLES', true);
SELECT pg_temp.scenario('listed_leaf', 'FOR TABLE sale', false);
SELECT pg_temp.scenario('listed_root', 'FOR TABLE sale', true);
SELECT pg_temp.scenario('schema_root', 'FOR TABLES IN SCHEMA public', true);

SELECT pub($$CREATE PUBLICATION pub WITH (ddl = 'table, index')$$), subscribe($$ddl = 'table, index'$$);
SELECT pub('CREATE TABLE tree (k int) PARTITION BY LIST (k)', 'CREATE TABLE leaf PARTITION OF tree DEFAULT',
           'CREATE INDEX tree_k ON ONLY tree (k)', 'ALTER PUBLICATION pub ADD TABLE tree',
           'CREATE INDEX leaf_k ON leaf (k)', 'ALTER INDEX tree_k ATTACH PARTITION leaf_k');
SELECT stalls('Another index.* is already attached', 'a table that joins with an unfinished index stops at its end');
SELECT sub('DROP INDEX leaf_k; ALTER INDEX leaf_k_idx RENAME TO leaf_k');
SELECT converges('and goes on after the manual''s remedy');

SELECT * FROM finish();
