/*
 * ddl_sync.c
 *	  Loads the library: its settings and hooks.
 *
 * Nothing here needs preloading.  The first event trigger or queue row of a
 * process loads the library, and the hooks serve from then on.
 *
 * The folders beside this file follow a statement's way: options, capture,
 * message, apply, dialects.  The other three serve both ends: catalog knows
 * objects, sql knows text, and admin holds the subscriber's tools.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "fmgr.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "apply/apply.h"
#include "capture/capture.h"
#include "ddl_sync.h"
#include "dialects/dialects.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

bool ddl_sync_capture_enabled = true;
int ddl_sync_lock_timeout = 2000;
int ddl_sync_history_retention = 7 * 24 * 60;
char *ddl_sync_adapter_libraries = NULL;

void
_PG_init(void)
{
	DefineCustomBoolVariable("ddl_sync.capture", "Sends this session's DDL to subscribers.", NULL,
							 &ddl_sync_capture_enabled, true, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("ddl_sync.lock_timeout",
							"How long a replay waits for a lock before it tries again.",
							"Zero waits for ever.", &ddl_sync_lock_timeout, 2000, 0, INT_MAX,
							PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("ddl_sync.history_retention", "How much history pruning keeps.", NULL,
							&ddl_sync_history_retention, 7 * 24 * 60, 0, INT_MAX / 60, PGC_SUSET,
							GUC_UNIT_MIN, NULL, NULL, NULL);
	DefineCustomStringVariable("ddl_sync.adapter_libraries", "Libraries to load before replay.",
							   NULL, &ddl_sync_adapter_libraries, "", PGC_SUSET, GUC_LIST_INPUT,
							   NULL, NULL, NULL);
	MarkGUCPrefixReserved(EXTENSION_NAME);

	options_init();
	watch_init();
	capture_init();
	copies_init();
	refill_init();
	dialects_init();
}

/* Invalid in a database without the extension. */
Oid
own_schema(void)
{
	return get_namespace_oid(EXTENSION_NAME, true);
}

Oid
own_relation(const char *name, bool missing_ok)
{
	Oid relid = get_relname_relid(name, own_schema());

	if (!OidIsValid(relid) && !missing_ok)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" does not exist", EXTENSION_NAME, name),
				errhint("Run CREATE EXTENSION ddl_sync in this database."));
	return relid;
}
