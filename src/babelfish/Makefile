# The T-SQL adapter.  Install ddl_sync first, and point PG_CONFIG at a Babelfish server.

EXTENSION = ddl_sync_babelfish
MODULE_big = ddl_sync_babelfish
DATA = ddl_sync_babelfish--1.0.sql ddl_sync_babelfish--1.0--1.1.sql

# A file calls only those that come before it.
OBJS = util.o pltsql.o catalog.o settings.o send.o showplan.o unsent.o variants.o \
	row_dialect.o constants.o defaults.o batches.o procedures.o statements.o capture.o session.o \
	connection.o catalog_rows.o definitions.o replay.o principals.o copy_schema.o \
	views.o dump.o facts.o preflight.o module.o
PG_CPPFLAGS = -I$(includedir_server)/extension

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)

ifeq ($(shell grep -l is_tds_conn $(shell $(PG_CONFIG) --includedir-server)/libpq/libpq-be.h),)
$(error "$(PG_CONFIG)" does not belong to a Babelfish server; set PG_CONFIG to one that does)
endif

override with_llvm = no
include $(PGXS)

$(OBJS): $(wildcard $(srcdir)/*.h)
