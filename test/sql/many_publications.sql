-- Publications that list a statement's tables alike are judged once.  Each must still get its own due.
CREATE EXTENSION ddl_sync;
CREATE SCHEMA a;
CREATE SCHEMA b;
CREATE TABLE b.customers (id int PRIMARY KEY);
CREATE TABLE public.wide (id int PRIMARY KEY, secret int);

-- Whether CREATE PUBLICATION warns depends on the server's wal_level.
SET client_min_messages = error;
CREATE PUBLICATION both1 FOR TABLES IN SCHEMA a, b WITH (ddl = 'table, index');
CREATE PUBLICATION both2 FOR TABLES IN SCHEMA a, TABLE b.customers, wide WITH (ddl = 'table, index');
CREATE PUBLICATION only1 FOR TABLES IN SCHEMA a WITH (ddl = 'table, index');
CREATE PUBLICATION only2 FOR TABLES IN SCHEMA a WITH (ddl = 'table, index');
CREATE PUBLICATION filtered FOR TABLES IN SCHEMA a, TABLE b.customers WHERE (id > 0) WITH (ddl = 'table, index');
CREATE PUBLICATION narrow FOR TABLE wide (id) WITH (ddl = 'table, index');
CREATE PUBLICATION listed FOR TABLE wide (id, secret) WITH (ddl = 'table, index');
RESET client_min_messages;
SELECT pg_current_wal_insert_lsn() AS start \gset

CREATE TABLE a.orders (id int PRIMARY KEY, customer int REFERENCES b.customers);
CREATE INDEX ON a.orders (customer);
CREATE INDEX by_secret ON wide (secret);
DROP INDEX by_secret;
DROP TABLE a.orders;

SELECT message_type AS type, left(message_data, 12) AS begins, message_data ~ 'REFERENCES' AS has_key,
       message_extra::text ~ 'fkey' AS names_key, publication
FROM ddl_sync.pg_publication_sync WHERE lsn >= :'start' ORDER BY lsn;

-- With ddl_dependencies, a policy whose function reads a private table stays on the publisher.
ALTER PUBLICATION only2 SET (ddl_dependencies = true);
CREATE TABLE a.guarded (id int PRIMARY KEY);
CREATE FUNCTION b.is_customer(int) RETURNS bool STABLE RETURN $1 IN (TABLE b.customers);
CREATE POLICY customers ON a.guarded USING (b.is_customer(id));
SELECT publication FROM ddl_sync.pg_publication_sync WHERE message_data ~ 'POLICY';

SET client_min_messages = error;
DROP PUBLICATION both1, both2, only1, only2, filtered, narrow, listed;
DROP SCHEMA a, b CASCADE;
DROP TABLE wide;
DROP EXTENSION ddl_sync;
