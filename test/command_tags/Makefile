MODULES = command_tags
PG_CPPFLAGS = -I$(srcdir)/../../src

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
