-- The wording of the errors that a user is most likely to meet.
CREATE EXTENSION ddl_sync;

-- Whether CREATE PUBLICATION warns depends on the server's wal_level.
SET client_min_messages = error;
CREATE TABLE listed (id int PRIMARY KEY);
CREATE TABLE private (id int PRIMARY KEY);
CREATE PUBLICATION some_tables FOR TABLE listed;

SELECT ddl_sync.set_publication_ddl('missing', 'table');
SELECT ddl_sync.set_publication_ddl('some_tables', 'tables');
SELECT ddl_sync.set_publication_ddl('some_tables', 'table, view');
SELECT ddl_sync.set_publication_ddl('some_tables', 'table, manual');
SELECT ddl_sync.set_publication_ddl(NULL, 'table');
CREATE PUBLICATION no_inserts WITH (publish = 'update', ddl = 'table');
SELECT ddl_sync.pg_sync_ddl('ALTER TABLE listed ADD note text');

ALTER PUBLICATION some_tables SET (ddl = 'Index, TABLE, index');
SELECT publication, ddl FROM ddl_sync.publications;
ALTER PUBLICATION some_tables SET (publish = 'delete');

SELECT ddl_sync.pg_sync_ddl('DELETE FROM listed');
SELECT ddl_sync.pg_sync_ddl('ALTER TABLE listed ADD note text', '{missing}');
SELECT ddl_sync.pg_sync_ddl('ALTER TABLE private ADD note text', '{some_tables}');

SELECT ddl_sync.set_subscription_ddl('missing', 'table');
SELECT ddl_sync.skip('missing');
SELECT ddl_sync.resync('missing', 'listed');
SELECT * FROM ddl_sync.diff('missing');

DROP PUBLICATION some_tables;
DROP TABLE listed, private;
DROP EXTENSION ddl_sync;
