MODULES = example_adapter
EXTENSION = example_adapter
DATA = example_adapter--1.0.sql
PG_CPPFLAGS = -I$(includedir_server)/extension

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
