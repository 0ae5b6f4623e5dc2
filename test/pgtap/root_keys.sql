-- The fixes of preflight() for a table that is published in the place of its partitions.
SELECT plan(6);

SELECT pub($$CREATE PUBLICATION pub FOR ALL TABLES WITH (ddl = 'all', publish_via_partition_root)$$), subscribe($$ddl = 'all'$$);
SELECT pub(format('CREATE TABLE %I (k int NOT NULL, v int, %s) PARTITION BY LIST (k)', name, more),
           format('CREATE TABLE %1$s1 PARTITION OF %1$I FOR VALUES IN (1)', name),
           format('CREATE TABLE %1$s2 PARTITION OF %1$I DEFAULT', name),
           format('INSERT INTO %I (k, v) VALUES (1, 1), (1, 2), (2, 3)', name))
FROM (VALUES ('plain', 'note text'), ('docs', 'body json'), ('whole', 'body json'), ('leaves', 'note text')) t (name, more);
SELECT pub('ALTER TABLE whole REPLICA IDENTITY FULL', 'ALTER TABLE whole1 REPLICA IDENTITY FULL',
           'ALTER TABLE whole2 REPLICA IDENTITY FULL',
           'ALTER TABLE leaves1 ADD PRIMARY KEY (v)', 'ALTER TABLE leaves2 ADD PRIMARY KEY (v)'), catch_up();

SELECT $$SELECT problem || ': ' || object FROM ddl_sync.preflight('sub') WHERE problem ~ 'identity|equality' ORDER BY 1$$ AS findings,
       $$SELECT fix FROM ddl_sync.preflight('sub') WHERE problem ~ 'identity|equality'$$ AS fixes \gset
SELECT is(vals('sub', :'findings'),
          ARRAY['no equality: public.whole', 'no replica identity: public.docs', 'no replica identity: public.leaves',
                'no replica identity: public.plain'], 'each root is named once, also if only its partitions have keys');
SELECT is(vals('pub', replace(:'findings', $$preflight('sub')$$, $$preflight_publisher('pub')$$)), vals('sub', :'findings'),
          'on both nodes');
SELECT pub(fix) FROM unnest(vals('sub', :'fixes')) fix;
SELECT catch_up();
SELECT is(vals('sub', :'findings'), '{}', 'the fixes leave no finding');
SELECT pub(format('UPDATE %I SET v = -v WHERE v = 1', name), format('DELETE FROM %I WHERE v = 3', name))
FROM unnest('{plain,docs,whole,leaves}'::text[]) name;
SELECT converges('and updates and deletes arrive');

SELECT pub('CREATE TABLE odd (k int, body json) PARTITION BY LIST ((k % 2))', 'CREATE TABLE odd1 PARTITION OF odd DEFAULT'), catch_up();
SELECT matches(val('sub', :'fixes'), '^ALTER PUBLICATION pub SET \(publish_via_partition_root = false\)',
               'where the partition key rules out a key, the partitions are to be published by themselves');
SELECT pub(val('sub', :'fixes')), catch_up();
SELECT is(vals('sub', :'findings'), '{"no replica identity: public.odd1"}', 'and are then judged so');

SELECT * FROM finish();
