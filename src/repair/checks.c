/*
 * checks.c
 *	  Refuses a repair that would do harm, before it has changed anything.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "executor/spi.h"
#include "replication/worker_internal.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "apply/row_code.h"
#include "compat.h"
#include "inspect/row_comparison.h"
#include "options/closed.h"
#include "options/publication.h"
#include "options/store.h"
#include "repair/checks.h"
#include "setup/refresh.h"
#include "sql/query.h"
#include "subscription/gaps.h"
#include "subscription/progress.h"
#include "subscription/synchronous.h"
#include "subscription/tablesync.h"
#include "util/strings.h"

#define PEER_MS 15000

/* On 15, the subscription must not run with code in a table that would get a superuser's rights. */
void
check_row_code(const Repair *repair)
{
	row_code_check_copy(repair->subscription,
						options_read(SubscriptionRelationId, repair->subscription->oid));
}

/* A table that has rows, and has not been getting the publisher's, is the subscriber's own. */
void
refuse_namesakes(const Subscription *subscription, List *tables)
{
	foreach_ptr(const PublishedTable, table, tables)
	{
		Oid relid = relation_by_name(table->schema, table->name);

		if (relation_is_table(relid) && !table_has_source(subscription->oid, relid) &&
			!table_has_other_source(subscription->oid, relid) && relation_has_rows(relid) &&
			!gaps_has_stand_in(subscription->oid, table->schema, table->name))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("table \"%s\" has rows that subscription \"%s\" has not brought",
						   table->qualified, subscription->name),
					errdetail("A repair would make it the publisher's table of that name."),
					errhint("Rename it if it is the subscriber's own, and otherwise empty it."));
	}
}

static bool
peers_have_confirmed(const Subscription *subscription, const void *position)
{
	return local_query(psprintf(
			   "SELECT FROM pg_replication_slots WHERE database = current_database() AND confirmed_flush_lsn < '%X/%X'",
			   LSN_FORMAT_ARGS(*(const XLogRecPtr *) position))) == NIL;
}

/* If two nodes replicate both ways, a row that has yet to reach the other would be undone here. */
static void
check_peer_has_all(const Repair *repair)
{
	Subscription subscription = *repair->subscription;
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PEER_MS);
	XLogRecPtr position = GetFlushRecPtr(NULL);
	AwaitResult result =
		ignores_relayed_rows(&subscription) && any_publication_is_on() && !fence_is_closed()
			? AWAIT_FAILED
			: AWAIT_DONE;

	while (result != AWAIT_DONE && result != AWAIT_TIMED_OUT)
		result = await_condition(&subscription, peers_have_confirmed, &position, deadline);
	if (result != AWAIT_DONE)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("changes of this node may not have reached the publisher of subscription \"%s\"",
				   subscription.name),
			errhint("Stop the writes here, and let this node's own subscribers catch up."));
}

/* A RepairStep that connects to the publisher, and makes all of these checks. */
void
check_can_repair(Repair *repair, void *unused)
{
	const Subscription *subscription = repair->subscription;

	if (subscription->slotname == NULL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("subscription \"%s\" has no slot name", subscription->name),
			errhint(
				"Give it one with ALTER SUBSCRIPTION ... SET (slot_name = ...). The slot need not exist."));
	repair->remote = remote_connect_subscription(subscription);
	check_publisher(repair->remote);
	if (is_synchronous(repair->remote, subscription))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("subscription \"%s\" is a synchronous standby of its publisher",
					   subscription->name),
				errdetail("Commits there would wait for as long as the repair lasts."),
				errhint("Take it out of synchronous_standby_names until the repair is done."));
	check_peer_has_all(repair);
	refresh_lost_tables(subscription);
	refuse_namesakes(subscription, published_tables(repair->remote, subscription));
	if (repair->chosen != NIL)
		(void) choose_tables(published_tables(repair->remote, subscription), subscription,
							 repair->chosen);
	check_row_code(repair);
}
