-- Every command that fires an event trigger on this major has a decision.
-- nodes: pub
SELECT plan(2);

SELECT pub($$CREATE FUNCTION tags() RETURNS TABLE (tag text, decision text)
             LANGUAGE c AS 'ddl_sync', 'ddl_sync_command_tags'$$);

SELECT cmp_ok(val('pub', 'SELECT count(*) FROM tags()')::int, '>', 100,
              'the walk finds the server''s commands');
SELECT is(vals('pub', 'SELECT tag FROM tags() WHERE decision IS NULL'), '{}',
          'none is without a decision');

SELECT * FROM finish();
