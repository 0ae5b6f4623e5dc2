/*
 * members.c
 *	  'A' and 'D': what REFRESH PUBLICATION would do, for one table, at the right
 *	  place in the stream.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "apply/apply.h"
#include "catalog/objects.h"
#include "compat.h"

/* A position in pg_subscription_rel that no copy can have. */
#define GUESSED ((XLogRecPtr) 1)

static bool
was_just_created(Oid relid)
{
	Relation relation = RelationIdGetRelation(relid);
	bool created = relation != NULL && relation->rd_createSubid != InvalidSubTransactionId;

	if (relation != NULL)
		RelationClose(relation);
	return created;
}

/* With a key, the copy fails on rows from before.  Without one it would double them. */
static void
check_no_silent_doubles(Oid relid)
{
	Relation relation = table_open(relid, AccessShareLock);
	bool has_key = OidIsValid(loader_key_index(relation));

	table_close(relation, NoLock);
	if (!has_key && relation_has_rows(relid) && !table_has_other_source(MySubscription->oid, relid))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" joins the subscription, but has rows already that "
					   "would be duplicated",
					   relation_name(relid)),
				errhint("Call ddl_sync.resync() for it, or empty it."));
}

/* For a table whose rows follow in the stream, or with the copy of its root. */
static void
expect_empty(Oid relid, Oid published_as)
{
	char state = table_state(MySubscription->oid, published_as);

	if (!relation_is_table(relid))
		return;
	if (state == SUBREL_STATE_READY || state == SUBREL_STATE_UNKNOWN)
		check_no_silent_doubles(relid);
	else if (!get_rel_relispartition(relid))
		handover_note(relid, true);
}

/*
 * A peer that subscribes to us will publish a new table back, but under origin
 * = none we never get its 'A', which is relayed.  So the table is registered
 * beforehand, with a mark that lets a real 'A' overrule the guess.
 */
void
expect_rows_from_peers(Oid relid)
{
	ListCell *cell;

	foreach(cell, subscriptions_here())
	{
		Subscription *subscription = lfirst(cell);

		if (ignores_relayed_rows(subscription) &&
			table_state(subscription->oid, relid) == SUBREL_STATE_UNKNOWN &&
			(options_read(SubscriptionRelationId, subscription->oid).kinds &
			 (KIND_TABLE | KIND_MANUAL)))
		{
			add_relation_state_at(subscription->oid, relid, SUBREL_STATE_READY, GUESSED);
			CommandCounterIncrement();
		}
	}
}

void
replay_join(const Message *message)
{
	Oid relid = relation_by_parts(message->table);
	XLogRecPtr position;

	/* Below a root that was here before, how to partition is the subscriber's choice. */
	if (!OidIsValid(relid) &&
		(message->root == NIL || was_just_created(relation_by_parts(message->root))))
	{
		replay_steps(message, message->steps);
		relid = relation_by_parts(message->table);
	}
	if (message->tables != NIL && OidIsValid(relid))
		expect_empty(relid, relation_by_parts(linitial(message->tables)));
	if (message->unlisted)
		return;
	if (!OidIsValid(relid))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation \"%s.%s\" does not exist", (char *) linitial(message->table),
					   (char *) lsecond(message->table)),
				errhint("Create the table here."));
	CheckSubscriptionRelkind(get_rel_relkind(relid), linitial(message->table),
							 lsecond(message->table));

	if (GetSubscriptionRelState(MySubscription->oid, relid, &position) == SUBREL_STATE_READY &&
		position == GUESSED)
		table_unregister(MySubscription, relid);

	/* A refresh, or another publication, has brought it already. */
	if (table_state(MySubscription->oid, relid) != SUBREL_STATE_UNKNOWN)
		return;

	/* Its rows may have come all along, under the name of its root or its partitions. */
	if (message->rows == NULL || (subscription_has_any(MySubscription, message->others) &&
								  table_has_source(MySubscription->oid, relid)))
	{
		add_relation_state(MySubscription->oid, relid, SUBREL_STATE_READY);
		CommandCounterIncrement();
		return;
	}
	if (strcmp(message->rows, ROWS_RECOPY) == 0)
	{
		check_may_become(object_owner(relation_address(relid)));
		table_clear(MySubscription, relid);
	}
	check_no_silent_doubles(relid);
	table_copy(MySubscription, relid);
}

void
replay_leave(const Message *message)
{
	Oid relid = relation_by_parts(message->table);

	if (OidIsValid(relid) && !subscription_has_any(MySubscription, message->others))
	{
		char state = table_state(MySubscription->oid, relid);

		if (state != SUBREL_STATE_UNKNOWN)
			handover_note(relid, state == SUBREL_STATE_READY);
		table_unregister(MySubscription, relid);
	}
}
