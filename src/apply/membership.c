/*
 * membership.c
 *	  'A' and 'D': what REFRESH PUBLICATION would do, for one table, at the right
 *	  place in the stream.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_subscription_rel.h"
#include "executor/executor.h"
#include "replication/worker_internal.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/departures.h"
#include "apply/membership.h"
#include "apply/namesakes.h"
#include "apply/own_rows.h"
#include "apply/replay.h"
#include "apply/row_code.h"
#include "message/message.h"
#include "objects/catalog.h"
#include "objects/node_local.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/subscription.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"

/*
 * Stop if a joining table has old rows and no key.  With a key its tablesync
 * fails on them, which status shows; without one it would double them.
 */
static void
check_no_silent_doubles(Oid relid)
{
	if (!table_has_key(relid) && relation_has_rows(relid) &&
		!table_has_other_source(MySubscription->oid, relid))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" joins the subscription, but has rows already that "
					   "would be duplicated",
					   relation_name(relid)),
				errhint("Call ddl_sync.resync() for it, or empty it."));
}

/*
 * Make sure that no old rows get in the way of a table whose rows follow as
 * chunks, or with the tablesync of its root.
 */
static void
expect_empty(Oid relid, Oid published_as)
{
	char state = table_state(MySubscription->oid, published_as);

	if (!relation_is_table(relid))
		return;
	if (state == SUBREL_STATE_READY || state == SUBREL_STATE_UNKNOWN)
		check_no_silent_doubles(relid);
	else if (!get_rel_relispartition(relid))
		note_partition_move(relid, true);
}

/* Create a joining table if it is missing, and register it as ready or for tablesync. */
void
replay_join(const Message *message)
{
	Oid relid = table_by_name(message->table);

	/* A table that this transaction has created has been checked with its statement. */
	bool is_known = OidIsValid(relid) &&
					(relation_is_new(relid) || table_had_source(MySubscription->oid, relid));

	if (OidIsValid(relid))
		check_may_fill_table(message, relid);
	if (relation_is_table(relid) && message->join.outdated)
		own_rows_check_rejoin(message, relid);
	else if (relation_is_table(relid) && !is_known && !relation_is_node_local(relid))
		table_note_own_rows(MySubscription->oid, relid);

	/* Below a root that was here before, how to partition is the subscriber's choice. */
	if (!OidIsValid(relid) &&
		(message->root == NULL || relation_is_new(table_by_name(message->root))))
	{
		replay_steps(message, message->steps);
		relid = table_by_name(message->table);
	}
	if (relation_is_node_local(relid))
		return;
	if (!is_known && relation_is_table(relid))
		row_code_check_join(message, relid);
	if (message->join.rows_under != NIL && OidIsValid(relid))
		expect_empty(relid, table_by_name(linitial(message->join.rows_under)));
	if (message->join.published_via_other)
		return;
	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" does not exist", message->table->schema,
					   message->table->name),
				errhint("Create the table here."));
	CheckSubscriptionRelkind(get_rel_relkind(relid), message->table->schema, message->table->name);

	if (table_is_guessed(MySubscription->oid, relid))
		table_unregister(MySubscription, relid);

	/* A refresh, or another publication, has brought it already. */
	if (table_state(MySubscription->oid, relid) != SUBREL_STATE_UNKNOWN)
		return;

	/* Its rows may have come all along, under the name of its root or its partitions. */
	if (message->join.tablesync == NULL || (subscription_has_any(MySubscription, message->others) &&
											table_has_source(MySubscription->oid, relid)))
	{
		table_register(MySubscription, relid);
		return;
	}
	if (strcmp(message->join.tablesync, TABLESYNC_RECOPY) == 0)
	{
		check_may_become(object_owner(relation_address(relid)));
		table_clear(MySubscription, relid);
	}
	check_no_silent_doubles(relid);
	table_copy(MySubscription, relid);
}

/*
 * Unregister a table that has left, unless another of the subscription's
 * publications still has it.
 */
void
replay_leave(const Message *message)
{
	Oid relid = table_by_name(message->table);

	own_rows_note_new_root(message);
	if (OidIsValid(relid) && !subscription_has_any(MySubscription, message->others))
	{
		char state = table_state(MySubscription->oid, relid);
		Oid root = message->root != NULL ? table_by_name(message->root) : InvalidOid;

		/* A copy commits all of its rows at once, so those that can be seen before are not its. */
		if (state == SUBREL_STATE_INIT || state == SUBREL_STATE_DATASYNC)
			table_note_own_rows(MySubscription->oid, relid);
		if (state != SUBREL_STATE_READY && state != SUBREL_STATE_UNKNOWN &&
			table_state(MySubscription->oid, root) == SUBREL_STATE_READY)
			own_rows_check_new_root(message, root);
		table_leave(relid);
		if (message->leave.gone)
			departure_begin(message, relid);
	}
}
