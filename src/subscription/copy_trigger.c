/*
 * copy_trigger.c
 *	  Gets the library into a tablesync worker, for what it has to do around the COPY.
 *
 * A table gets a hidden trigger when its copy is ordered, and loses it as that copy commits.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "parser/parse_func.h"
#include "replication/logicalworker.h"
#include "replication/worker_internal.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "objects/internal_trigger.h"
#include "objects/relations.h"
#include "options/store.h"
#include "subscription/copy_trigger.h"
#include "subscription/probe.h"
#include "subscription/progress.h"
#include "subscription/unproven_checks.h"
#include "util/extension.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_copy_trigger);

#define TRIGGER_FUNCTION "copy_trigger"

static Oid copied_table = InvalidOid;

/* Get a table ready for the copy that this transaction orders, or tidy up after one that is off. */
void
copy_trigger_set(Oid table, bool wanted)
{
	Oid function = LookupFuncName(
		list_make2(makeString(EXTENSION_NAME), makeString(TRIGGER_FUNCTION)), 0, NULL, false);

	if (!relation_exists(table) || internal_trigger_exists(table, function) == wanted)
		return;

	/* This conflicts with no lock of the server's.  It keeps out the worker of another
	 * subscription. */
	LockDatabaseObject(TriggerRelationId, table, 1, ExclusiveLock);
	if (!wanted)
		internal_triggers_remove(table, function);
	else if (!internal_trigger_exists(table, function))
		internal_trigger_create(table, function, BEFORE_COPY);
}

/*
 * Have the apply worker record the rows that it leaves to this copy, so that they are not lost in a
 * crash; see origin.c.  A message from the publisher makes it load the library.
 */
static void
call_apply_worker(void)
{
	if (options_read(SubscriptionRelationId, MySubscription->oid).kinds != 0 &&
		!worker_has_library(MySubscription->oid))
		probe_stream(MySubscription);
}

/* Return true once the apply worker has heard from the publisher, or if it is not going to run. */
static bool
is_informed(const Subscription *subscription, const void *unused)
{
	const Subscription *now = GetSubscription(subscription->oid, true);
	LOCKTAG tag;

	if (now == NULL || !now->enabled ||
		!XLogRecPtrIsInvalid(progress_read(subscription->oid).received))
		return true;

	/* A new apply worker would queue behind that statement, which waits for this worker's lock. */
	SET_LOCKTAG_OBJECT(tag, InvalidOid, SubscriptionRelationId, subscription->oid, 0);
	if (lock_is_held(&tag, AccessShareLock) && LockHasWaiters(&tag, AccessShareLock, false))
		ereport(
			FATAL, errcode(ERRCODE_ADMIN_SHUTDOWN),
			errmsg(
				"the copy of table \"%s\" gives way to a change of subscription \"%s\", and will begin again",
				relation_name(copied_table), subscription->name));
	return false;
}

/*
 * The apply worker is about to be asked how far the copy must catch up.  One that has just
 * restarted would answer with the end of its last write, though its predecessor has since passed
 * over rows of this table.  Those would be lost, so wait until it knows better.
 */
static void
before_commit(void)
{
	if (!OidIsValid(copied_table))
		return;
	call_apply_worker();
	while (await_condition(MySubscription, is_informed, NULL, DT_NOEND) != AWAIT_DONE)
		continue;
	PushActiveSnapshot(GetTransactionSnapshot());
	unproven_checks_restore();
	copy_trigger_set(copied_table, false);
	PopActiveSnapshot();
}

static void
after_end(bool committed)
{
	copied_table = InvalidOid;
}

Datum
ddl_sync_copy_trigger(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("this function is only for the trigger on a table that awaits its copy"));
	if (!IsLogicalWorker() || !am_tablesync_worker() || OidIsValid(copied_table) ||
		MyLogicalRepWorker->relid !=
			RelationGetRelid(((TriggerData *) fcinfo->context)->tg_relation))
		return PointerGetDatum(NULL);
	transaction_join(PART_COPY, (TransactionHooks){before_commit, after_end});
	copied_table = MyLogicalRepWorker->relid;
	unproven_checks_waive(copied_table);
	call_apply_worker();
	return PointerGetDatum(NULL);
}
