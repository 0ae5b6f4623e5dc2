EXTENSION = ddl_sync
MODULE_big = ddl_sync
DATA = ddl_sync--1.0.sql
HEADERS = src/replay_adapter.h

CORE_DIRS = src src/options src/sql src/catalog src/capture src/message src/apply src/dialects src/admin
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard $(addsuffix /*.c,$(CORE_DIRS)))))
PG_CPPFLAGS = -Isrc -I$(libpq_srcdir)
SHLIB_LINK_INTERNAL = $(libpq)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
