-- The messages that statements leave in the queue.
CREATE EXTENSION ddl_sync;

-- Whether CREATE PUBLICATION warns depends on the server's wal_level.
SET client_min_messages = error;
CREATE PUBLICATION everything FOR ALL TABLES WITH (ddl = 'all');
CREATE PUBLICATION shop WITH (ddl = 'table');
RESET client_min_messages;

CREATE TABLE orders (id int PRIMARY KEY);
ALTER PUBLICATION shop ADD TABLE orders;
CREATE INDEX orders_reversed ON orders (id DESC);

-- One message for each statement, with no other statement's text.
ALTER TABLE orders ADD total numeric \; INSERT INTO orders VALUES (1) \; CREATE SCHEMA app;
DO $$ BEGIN EXECUTE 'CREATE TYPE app.state AS ENUM (''new'')'; END $$;

SET search_path = app, public;
CREATE VIEW totals AS SELECT total FROM orders;
RESET search_path;

-- These leave nothing.
CREATE TEMP TABLE scratch (id int);
DROP TABLE scratch;
BEGIN;
CREATE TABLE undone (id int);
ROLLBACK;

ALTER PUBLICATION shop DROP TABLE orders;

\pset format unaligned
SELECT message_type, publication, ddl_type, target_table, namespace,
       CASE message_type WHEN 'Q' THEN message_data ELSE message_data::json ->> 'table_name' END AS data
FROM ddl_sync.pg_publication_sync
ORDER BY lsn;

SELECT DISTINCT message_extra ->> 'version' AS version, message_extra ->> 'dialect' AS dialect
FROM ddl_sync.pg_publication_sync;

DROP PUBLICATION everything, shop;
DROP VIEW app.totals;
DROP TYPE app.state;
DROP SCHEMA app;
DROP TABLE orders;
DROP EXTENSION ddl_sync;
