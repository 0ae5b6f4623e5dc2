# The adapter for Oracle's dialect.  Install ddl_sync first, and point PG_CONFIG at an IvorySQL server.

EXTENSION = ddl_sync_ivorysql
MODULE_big = ddl_sync_ivorysql
DATA = ddl_sync_ivorysql--1.1.sql
OBJS = capture.o connection.o copy_schema.o definitions.o deparsed.o dump_session.o \
	force_views.o lost_types.o mode.o mode_switch.o module.o row_mode.o scan.o spelling.o tables.o
PG_CPPFLAGS = -I$(includedir_server)/extension

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)

ifeq ($(wildcard $(shell $(PG_CONFIG) --includedir-server)/catalog/pg_force_view.h),)
$(error "$(PG_CONFIG)" does not belong to IvorySQL 5; set PG_CONFIG to one that does)
endif

override with_llvm = no
include $(PGXS)

$(OBJS): $(wildcard $(srcdir)/*.h)
