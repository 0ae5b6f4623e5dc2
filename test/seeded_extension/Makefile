# An extension whose scripts fill tables, for test/pgtap/extensions.sql.
EXTENSION = seeded
DATA = seeded--1.sql seeded--1--2.sql

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
