EXTENSION = ddl_sync
MODULE_big = ddl_sync
DATA = ddl_sync--1.0--1.1.sql
DATA_built = ddl_sync--1.2.sql ddl_sync--1.1--1.2.sql
HEADERS = src/replay_adapter.h

PG_CONFIG ?= pg_config
TOP := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))

# These goals work before PostgreSQL is installed, so they do without PGXS.
TOOL_GOALS = demo test test-long test-sanitize test-valgrind test-tsql test-oracle report bench lint dist deb

ifneq ($(filter $(TOOL_GOALS),$(MAKECMDGOALS)),)
include $(TOP)/.tools/tools.mk
else

PG_MAJOR := $(shell $(PG_CONFIG) --version | sed 's/^PostgreSQL \([0-9]*\).*/\1/')
ifeq ($(PG_MAJOR),)
$(error cannot run "$(PG_CONFIG)": install PostgreSQL's development files, or set PG_CONFIG)
endif
ifneq ($(shell test $(PG_MAJOR) -ge 14 && echo yes),yes)
$(error ddl_sync needs PostgreSQL 14 or later, but "$(PG_CONFIG)" belongs to \
	$(shell $(PG_CONFIG) --version); set PG_CONFIG to a newer server's pg_config)
endif
ifneq ($(shell test $(PG_MAJOR) -le 19 && echo yes),yes)
$(error this release of ddl_sync supports PostgreSQL up to 19, but "$(PG_CONFIG)" belongs to \
	$(shell $(PG_CONFIG) --version). A later major can leave tables out of a publication in ways \
	that this release does not know, so their DDL would leak; get a newer release of ddl_sync)
endif

# The adapters are libraries of their own, each with its own Makefile.
ADAPTERS = $(TOP)/src/babelfish/% $(TOP)/src/ivorysql/%
SOURCES := $(filter-out $(ADAPTERS),$(sort $(wildcard $(TOP)/src/*.c $(TOP)/src/*/*.c)))
OBJDIR = build/obj
OBJS = $(SOURCES:$(TOP)/src/%.c=$(OBJDIR)/%.o)
PG_CPPFLAGS = -I$(TOP)/src -I$(libpq_srcdir) $(ICU_CFLAGS)
ifneq ($(filter 14 19,$(PG_MAJOR)),)
PG_CPPFLAGS += -include postgres.h -include compat.h
endif
ifeq ($(PG_MAJOR),19)
PG_CPPFLAGS += $(shell grep -q SubscriptionConninfo \
	'$(shell $(PG_CONFIG) --includedir-server)/catalog/pg_subscription.h' && echo -DHAS_SUBSCRIPTION_CONNINFO)
endif
ifeq ($(PG_MAJOR),14)
PG_CPPFLAGS += -DDLSUFFIX=\"$(DLSUFFIX)\"

# Its headers declare callbacks in a way that C23, the default of recent compilers, has dropped.
PG_CFLAGS += -std=gnu17
endif
SHLIB_LINK_INTERNAL = $(libpq)
SHLIB_LINK = $(ICU_LIBS)
EXTRA_CLEAN = $(OBJDIR) build/regress build/server build/exports.*

# Before 16 all symbols would be exported, and could clash with the server's or another library's.
SHLIB_EXPORTS = build/exports.txt

REGRESS = $(sort $(basename $(notdir $(wildcard $(TOP)/test/sql/*.sql))))
REGRESS_OPTS = --inputdir=build/regress --outputdir=build/regress/out --encoding=UTF8
REGRESS_PREP = regress-input

# No function here is one that JIT could inline, so bitcode would only cost a dependency on clang.
override with_llvm = no
override srcdir := $(TOP)

PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# In a build outside the source tree, never pick up a library that was built inside it.
override VPATH =
vpath %.control $(TOP)

# A server that brings its own compiler, as conda's does, names it without a path.
CC := $(or $(wildcard $(bindir)/$(firstword $(CC))),$(firstword $(CC))) $(wordlist 2,99,$(CC))

# Such a server also names the awk of the machine that it was built on.
AWK = awk

# Names the server that was last built for, so that a change of PG_CONFIG rebuilds everything.
build/server: FORCE
	@$(MKDIR_P) $(@D)
	@echo '$(bindir) $(VERSION)' | cmp -s - $@ || echo '$(bindir) $(VERSION)' >$@

build/exports.txt: $(SOURCES) build/server
	@{ echo Pg_magic_func; \
	  sed -n -e 's/^PGDLLEXPORT void \([A-Za-z_]*\).*/\1/p' \
	    -e 's/^PG_FUNCTION_INFO_V1(\(.*\));/\1 pg_finfo_\1/p' $(SOURCES) | tr ' ' '\n'; } >$@

# Both scripts state each function and view from the same files.  Those that others need come
# first, in this order, and the rest follow by name.
FIRST_TOPICS = triggers options publisher status drift verify preflight preflight_subscription \
	role_differences database_definitions left_behind way_back promote cutover
SCRIPT_FILES = $(sort $(basename $(notdir $(wildcard $(TOP)/src/script/*.sql))))
TOPICS = $(filter $(SCRIPT_FILES),$(FIRST_TOPICS)) \
	$(filter-out stores install update convert $(FIRST_TOPICS),$(SCRIPT_FILES))
script_parts = $(patsubst %,$(TOP)/src/script/%.sql,$(1))
join_script = { printf '%s\n' '\echo Use "$(1)" to load this file. \quit'; \
	awk 'FNR == 1 { print "" } 1' $(filter %.sql,$^); } >$@

ddl_sync--1.2.sql: $(call script_parts,stores $(TOPICS) install) $(TOP)/Makefile
	$(call join_script,CREATE EXTENSION ddl_sync)

ddl_sync--1.1--1.2.sql: $(call script_parts,update $(TOPICS) convert) $(TOP)/Makefile
	$(call join_script,ALTER EXTENSION ddl_sync UPDATE)

$(OBJDIR)/%.o: $(TOP)/src/%.c build/server
	@$(MKDIR_P) $(@D)
	$(COMPILE.c) -MMD -MP -o $@ $<

-include $(OBJS:.o=.d)

# pg_regress 15 wants sql/ and expected/ side by side.
.PHONY: FORCE regress-input
regress-input:
	@$(MKDIR_P) build/regress/out
	@ln -sfn $(abspath $(TOP))/test/sql $(abspath $(TOP))/expected build/regress/

endif
