/*
 * ddl_sync.c
 *	  Loads the library: its settings and hooks.
 *
 * Nothing here needs preloading.  The first event trigger or queue row of a
 * process loads the library, and the hooks serve from then on.
 *
 * The folders beside this file are layers; docs/internals/architecture.md lists them.
 */
#include "postgres.h"

#include <limits.h>

#include "fmgr.h"
#include "utils/guc.h"

#include "apply/column_values.h"
#include "apply/view_changes.h"
#include "capture/generated_identity.h"
#include "capture/ordering.h"
#include "capture/used_objects.h"
#include "compat.h"
#include "cutover/fence.h"
#include "cutover/fence_sessions.h"
#include "dialects/framework.h"
#include "message/queue.h"
#include "objects/node_local.h"
#include "objects/tracker.h"
#include "options/publishing.h"
#include "options/store.h"
#include "setup/labels.h"
#include "statements/hooks.h"
#include "subscription/failure.h"
#include "subscription/foreign_keys.h"
#include "subscription/origin.h"
#include "subscription/row_dialect.h"
#include "subscription/tablesync.h"
#include "util/extension.h"
#include "util/transaction.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	DefineCustomBoolVariable("ddl_sync.capture", "Sends this session's DDL to subscribers.", NULL,
							 &ddl_sync_capture_enabled, true, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("ddl_sync.lock_timeout",
							"How long a replay waits for a lock before it tries again.",
							"Zero waits for ever.", &ddl_sync_lock_timeout, 2000, 0, INT_MAX,
							PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("ddl_sync.max_replay_delay",
							"How long sessions may hold up a replay before they are ended.",
							"-1 never ends them.", &ddl_sync_max_replay_delay, -1, -1, INT_MAX,
							PGC_SIGHUP, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("ddl_sync.history_retention", "How much history pruning keeps.", NULL,
							&ddl_sync_history_retention, 7 * 24 * 60, 0, INT_MAX / 60, PGC_SUSET,
							GUC_UNIT_MIN, NULL, NULL, NULL);
	DefineCustomStringVariable("ddl_sync.adapter_libraries", "Libraries to load before replay.",
							   NULL, &ddl_sync_adapter_libraries, "", PGC_SUSET, GUC_LIST_INPUT,
							   NULL, NULL, NULL);
	transaction_init();
	node_local_init();
	options_init();
	publishing_init();
	labels_init();
	tracker_init();
	ordering_init();
	queue_init();
	used_objects_init();
	capture_init();
	generated_identity_init();
	tablesync_init();
	origin_init();
	failure_init();
	foreign_keys_init();
	row_dialect_init();
	column_values_init();
	view_changes_init();
	dialects_init();
	fence_init();
	fence_sessions_init();
	MarkGUCPrefixReserved(EXTENSION_NAME);
}
