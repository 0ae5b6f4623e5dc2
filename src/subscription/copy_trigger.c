/*
 * copy_trigger.c
 *	  Gets the library into a tablesync worker, for what copy_worker.c does around the COPY.
 *
 * A table gets two hidden triggers when its copy is ordered, and loses them as that copy commits.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "parser/parse_func.h"
#include "storage/lmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "objects/internal_trigger.h"
#include "objects/relations.h"
#include "subscription/copy_trigger.h"
#include "util/extension.h"

static Oid
trigger_function(void)
{
	return LookupFuncName(list_make2(makeString(EXTENSION_NAME), makeString("copy_trigger")), 0,
						  NULL, false);
}

/* Get a table ready for the copy that this transaction orders, or tidy up after one that is off. */
void
copy_trigger_set(Oid table, bool wanted)
{
	Oid function = trigger_function();

	if (!relation_exists(table) || internal_trigger_exists(table, function) == wanted)
		return;

	/* This conflicts with no lock of the server's.  It keeps out the worker of another
	 * subscription. */
	LockDatabaseObject(TriggerRelationId, table, 1, ExclusiveLock);
	if (!wanted)
		internal_triggers_remove(table, function);
	else if (!internal_trigger_exists(table, function))
	{
		internal_trigger_create_with(table, function, BEFORE_COPY,
									 psprintf(INT64_FORMAT, GetCurrentTimestamp()));
		internal_trigger_create(table, function, AFTER_COPY);
	}
}

/* Return when the copy that a table awaits was ordered, or zero if that is not known. */
TimestampTz
copy_ordered_at(Oid table)
{
	const char *time = internal_trigger_argument(table, trigger_function());

	return time != NULL ? pg_strtoint64(time) : 0;
}
