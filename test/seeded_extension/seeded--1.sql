CREATE TABLE unit (name text PRIMARY KEY, metres numeric);
INSERT INTO unit VALUES ('metre', 1), ('inch', 0.0254);

-- With no key, a row that arrived twice would go unnoticed by the server.
CREATE TABLE unit_log (entry text);
INSERT INTO unit_log VALUES ('installed');
