\echo Use "CREATE EXTENSION example_adapter" to load this file. \quit

CREATE FUNCTION mysql_exec(database text, statement text) RETURNS void
    STRICT LANGUAGE c AS 'MODULE_PATHNAME', 'example_mysql_exec';
COMMENT ON FUNCTION mysql_exec IS 'runs one statement whose names are in backticks';
