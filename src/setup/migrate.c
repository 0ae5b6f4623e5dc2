/*
 * migrate.c
 *	  The functions by which update scripts convert what an earlier release stored.
 *
 * A released script never changes, so a function stays for as long as the script
 * that calls it is installed.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_subscription.h"
#include "fmgr.h"
#include "utils/builtins.h"

#include "compat.h"
#include "define/definition_text.h"
#include "define/grants.h"
#include "define/match.h"
#include "define/step.h"
#include "objects/truncate_trigger.h"
#include "options/publication.h"
#include "options/store.h"
#include "options/subscription.h"
#include "sql/run.h"
#include "subscription/check_trigger.h"
#include "subscription/conninfo.h"
#include "subscription/drift.h"
#include "util/extension.h"
#include "util/strings.h"

PG_FUNCTION_INFO_V1(ddl_sync_add_truncate_triggers);
PG_FUNCTION_INFO_V1(ddl_sync_amend_connections);
PG_FUNCTION_INFO_V1(ddl_sync_add_check_triggers);
PG_FUNCTION_INFO_V1(ddl_sync_copy_privileges);
PG_FUNCTION_INFO_V1(ddl_sync_has_parts);
PG_FUNCTION_INFO_V1(ddl_sync_restate_drift);
PG_FUNCTION_INFO_V1(ddl_sync_fence_trigger);
PG_FUNCTION_INFO_V1(ddl_sync_fence_table);

/* Give published tables the hidden triggers for TRUNCATE, which release 1.0 did not have. */
Datum
ddl_sync_add_truncate_triggers(PG_FUNCTION_ARGS)
{
	foreach_ptr(DdlPublication, publication, publications_carrying(publications_on(), KIND_TABLE))
		watch_referenced_tables(publication->oid);
	PG_RETURN_VOID();
}

/* Take from connection strings the long wal_sender_timeout that release 1.0 set for good. */
Datum
ddl_sync_amend_connections(PG_FUNCTION_ARGS)
{
	foreach_ptr(const Subscription, subscription, database_subscriptions())
	{
		if (subscription_has_long_timeout(subscription) ||
			options_read(SubscriptionRelationId, subscription->oid).kinds != 0)
			subscription_amend_conninfo(subscription, false);
	}
	PG_RETURN_VOID();
}

/* Give subscribed tables the hidden triggers for checks, which release 1.1 did not have. */
Datum
ddl_sync_add_check_triggers(PG_FUNCTION_ARGS)
{
	foreach_ptr(const Subscription, subscription, database_subscriptions())
	{
		if (options_read(SubscriptionRelationId, subscription->oid).kinds == 0)
			continue;
		foreach_ptr(const SubscriptionRelState, table, all_relations(subscription->oid))
			check_trigger_provide(table->relid);
	}
	PG_RETURN_VOID();
}

/* Give a new function the privileges of the one that it replaces. */
Datum
ddl_sync_copy_privileges(PG_FUNCTION_ARGS)
{
	ObjectAddress old = {ProcedureRelationId, PG_GETARG_OID(0), 0};
	ObjectAddress new = {ProcedureRelationId, PG_GETARG_OID(1), 0};

	foreach_ptr(const Step, step, define_privileges(new, object_acl(new), object_acl(old), false))
		run_utility(parse_one(step->sql), step->sql);
	PG_RETURN_VOID();
}

/* Return true if the first definition has all the parts of the second. */
Datum
ddl_sync_has_parts(PG_FUNCTION_ARGS)
{
	List *whole = definition_parts(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	List *parts = definition_parts(text_to_cstring(PG_GETARG_TEXT_PP(1)));

	PG_RETURN_BOOL(parts_difference(whole, parts, &(Comparison){0}).added == NIL);
}

static char *
text_argument(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(number));
}

/* Put new texts into a row of ddl_sync.drift_store, or delete one that no longer holds. */
Datum
ddl_sync_restate_drift(PG_FUNCTION_ARGS)
{
	DriftRecord *record = drift_record_at((ItemPointer) PG_GETARG_POINTER(0));
	const Subscription *subscription = GetSubscription(record->subid, true);

	drift_remove(record);
	if (subscription == NULL)
		PG_RETURN_VOID();
	record->object = text_argument(fcinfo, 1);
	if (PG_ARGISNULL(5) || !PG_GETARG_BOOL(5))
	{
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("the accepted drift of %s has lapsed", record->object),
			errdetail(
				"The object has changed since, or has properties that release 1.1 did not compare."),
			errhint(
				"Once the publisher is updated too, see ddl_sync.diff(%s), and accept it again.",
				quote_string(subscription->name)));
		PG_RETURN_VOID();
	}
	record->publisher = text_argument(fcinfo, 2);
	record->subscriber = text_argument(fcinfo, 3);
	if (record->state == DRIFT_FOUND)
		record->fingerprint = *fingerprint_from_strings(
			lappend(array_to_strings(PG_GETARG_DATUM(4)), (char *) record->publisher));
	drift_add(record->subid, record);
	PG_RETURN_VOID();
}

/* The trigger on the tables that release 1.1 has fenced.  Its work is to load the library. */
Datum
ddl_sync_fence_trigger(PG_FUNCTION_ARGS)
{
	return PointerGetDatum(NULL);
}

/* The script of release 1.1 declares this, and the next one drops it. */
Datum
ddl_sync_fence_table(PG_FUNCTION_ARGS)
{
	extension_check_version();
	PG_RETURN_VOID();
}
