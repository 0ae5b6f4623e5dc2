-- Every command that fires an event trigger on this major has a decision.
-- nodes: pub
-- library: test/command_tags
SELECT plan(2);

SELECT pub($$CREATE FUNCTION tags() RETURNS TABLE (tag text, known bool)
             LANGUAGE c AS 'command_tags', 'command_tags'$$);

SELECT cmp_ok(val('pub', 'SELECT count(*) FROM tags()')::int, '>', 100,
              'the walk finds the server''s commands');
SELECT is(vals('pub', 'SELECT tag FROM tags() WHERE NOT known'), '{}',
          'none is without a decision');

SELECT * FROM finish();
