-- promote() after a cutover whose publisher was lost in the last step.
SELECT plan(6);

SELECT replicate();
SELECT pub('CREATE SEQUENCE ticket', $$SELECT setval('ticket', 41)$$), catch_up();

-- The last step cannot disable the subscription while this lock is held.
SELECT run('sub:holder', 'BEGIN', $$SELECT objid FROM pg_get_object_address('subscription', '{sub}', '{}')$$);
SELECT run_in_background('sub:call', format($$CALL ddl_sync.cutover('sub', %L, '1 min')$$, conninfo('sub')));
SELECT wait_for('sub', $$SELECT count(*) > 0 FROM pg_locks WHERE classid = 'pg_subscription'::regclass AND NOT granted$$);
SELECT stop('pub', 'immediate'), restart('sub', 'immediate');
SELECT is(val('sub', $$SELECT pubname || ' ' || (slot_name ~ '^ddl_sync_back_') FROM pg_publication, pg_replication_slots$$),
          'pub true', 'the way back is half made');

SELECT psql('sub', $$CALL ddl_sync.promote('sub')$$) AS said \gset
SELECT matches(:'said'::text, 'dropped replication slot "ddl_sync_back_\d+"', 'promote says that it drops it');
SELECT is(val('sub', $$SELECT count(*) FROM (SELECT FROM pg_publication UNION ALL SELECT FROM pg_replication_slots
                                             UNION ALL SELECT FROM pg_subscription) left_over$$), '0', 'and leaves nothing');
SELECT matches(:'said'::text, 'Nothing is missing', 'it knows that the cutover had brought everything');
SELECT is(val('sub', $$SELECT nextval('ticket')$$), '42', 'so a sequence that no column shows goes on');
SELECT is(val('sub', $$SELECT count(*) FROM pg_seclabel WHERE classoid = 'pg_extension'::regclass$$), '0',
          'and no mark of the cutover stays');

SELECT * FROM finish();
