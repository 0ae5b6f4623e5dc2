\echo Use "ALTER EXTENSION ddl_sync UPDATE TO '1.1'" to load this file. \quit

-- CREATE EXTENSION runs ddl_sync--1.0.sql, which is released and never changes,
-- and then this script.  The library is installed before either runs, so it must
-- also work while the objects that are declared below do not exist yet.
