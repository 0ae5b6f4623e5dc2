/*
 * take_offer.c
 *	  Fills a small table that awaits its copy with the rows that the publisher offers.
 *
 * An offer has the table's rows as of its place in the stream, and the apply worker has passed
 * over all earlier changes of the table.  So the table is ready at once.
 *
 * An offer only saves work.  Wherever a tablesync worker might do anything else, and on any
 * error, the table is left to that worker, which then says what is wrong in the usual way.
 */
#include "postgres.h"

#include "access/table.h"
#include "commands/trigger.h"
#include "replication/worker_internal.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "apply/take_offer.h"
#include "compat.h"
#include "message/row_text.h"
#include "objects/analyze.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "subscription/drift_guard.h"
#include "subscription/loader.h"
#include "subscription/offers.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"
#include "util/strings.h"
#include "util/transaction.h"

/* Return true unless the subscription's publications, and so its rows, have changed since it asked.
 */
static bool
is_for_subscription(const Message *offer)
{
	List *names = NIL;

	foreach_ptr(Node, name, GetSubscription(MySubscription->oid, false)->publications)
		names = lappend(names, strVal(name));
	return strings_equal(names, offer->rows.among);
}

/* Only this process starts such a worker, and does so between transactions. */
static bool
has_tablesync_worker(Oid relid)
{
	bool found;

	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	found = logicalrep_worker_find(MySubscription->oid, relid, false) != NULL;
	LWLockRelease(LogicalRepWorkerLock);
	return found;
}

/* Return true if a tablesync worker would do no more than store the rows, as the loader does. */
static bool
copy_only_stores(Relation relation, List *columns)
{
	const TriggerDesc *triggers = relation->trigdesc;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (!trigger->tgisinternal && (trigger->tgenabled == TRIGGER_FIRES_ALWAYS ||
									   trigger->tgenabled == TRIGGER_FIRES_ON_REPLICA))
			return false;
	}

	/* The trigger of a deferrable constraint does not fire here, but a worker's build checks it. */
	foreach_oid(index, RelationGetIndexList(relation))
	{
		if (index_is_deferrable(index))
			return false;
	}
	foreach_ptr(const char, name, columns)
	{
		AttrNumber column = get_attnum(RelationGetRelid(relation), name);

		if (column <= 0 || TupleDescAttr(RelationGetDescr(relation), column - 1)->attgenerated)
			return false;
	}
	return relation->rd_rel->relkind == RELKIND_RELATION &&
		   check_enable_rls(RelationGetRelid(relation), relation->rd_rel->relowner, true) !=
			   RLS_ENABLED;
}

static bool
fill_table(void *argument)
{
	const Message *offer = argument;
	Oid relid;
	RowReader *reader;
	Relation relation;
	Loader *loader;
	char **texts;
	bool is_plain;

	/* This waits for the session that has asked, which may not have committed yet. */
	LockSharedObject(SubscriptionRelationId, MySubscription->oid, 0, AccessShareLock);
	relid = table_by_name(offer->table);
	if (!is_for_subscription(offer) || !OidIsValid(relid) ||
		!ConditionalLockRelationOid(relid, ExclusiveLock) || table_by_name(offer->table) != relid ||
		table_state(MySubscription->oid, relid) != SUBREL_STATE_INIT || has_tablesync_worker(relid))
		return false;
	relation = table_open(relid, NoLock);
	is_plain = copy_only_stores(relation, offer->columns);
	table_close(relation, NoLock);
	if (!is_plain)
		return false;
	check_may_become(object_owner(relation_address(relid)));
	drift_check_table(relid);

	reader = row_reader_create(offer->data, (int) strlen(offer->data), list_length(offer->columns));
	loader = loader_open(relid, offer->columns, LOAD_CONCURRENT);
	while ((texts = row_read(reader)) != NULL)
		(void) loader_add(loader, texts, false);
	loader_close(loader, true);
	analyze_table(relid);
	table_note_filled(relid);
	return true;
}

/* Act on a ROWS_OFFER, which the publisher sends to all subscribers of a publication. */
void
take_offer(const Message *offer)
{
	ErrorData *error;

	if (offer->rows.slot == NULL || strcmp(offer->rows.slot, MySubscription->slotname) != 0)
		return;
	error = try_in_subtransaction(fill_table, unconstify(Message *, offer));
	pause_copies();
	if (error != NULL)
		ereport(LOG,
				errmsg("subscription \"%s\" leaves table \"%s\" to a table synchronization worker",
					   MySubscription->name, table_name_text(offer->table)),
				errdetail_internal("%s", error->message));
}
