/*
 * handover.c
 *	  Rows that pass from one published name to another while a copy is due.
 *
 * ATTACH, DETACH and publish_via_partition_root change the name under which a
 * partition's rows come.  The publisher sends no rows for that, as it has no
 * idea how far our copies are.  So whatever such a transaction moves is noted,
 * and at its end the name that has it now is made to agree: it is copied if the
 * partition never was, and if it is to be copied, the partition is emptied.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/apply.h"
#include "catalog/objects.h"
#include "compat.h"

typedef struct Moved
{
	Oid relid;
	bool filled; /* else its copy was never finished */
	SubTransactionId subxact;
} Moved;

static List *moved = NIL;

void
handover_note(Oid relid, bool filled)
{
	bool whole = filled || get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE;
	ListCell *cell;

	foreach(cell, whole ? list_make1_oid(relid) : relation_family(relid, NoLock))
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
		Moved *entry = palloc(sizeof(Moved));

		*entry = (Moved){lfirst_oid(cell), filled, GetCurrentSubTransactionId()};
		moved = lappend(moved, entry);
		MemoryContextSwitchTo(caller);
	}
}

static void
settle(const Moved *entry)
{
	List *names =
		get_rel_relispartition(entry->relid) ? get_partition_ancestors(entry->relid) : NIL;
	ListCell *cell;

	foreach(cell, entry->filled ? names : lcons_oid(entry->relid, names))
	{
		Oid name = lfirst_oid(cell);
		char state = table_state(MySubscription->oid, name);

		if (state == SUBREL_STATE_UNKNOWN || (state == SUBREL_STATE_READY) == entry->filled)
			continue;
		check_may_become(object_owner(relation_address(entry->filled ? entry->relid : name)));
		if (entry->filled)
		{
			table_restart_copy(MySubscription, name);
			table_clear(MySubscription, entry->relid);
			continue;
		}
		ereport(LOG,
				errmsg("subscription \"%s\" copies table \"%s\" again", MySubscription->name,
					   relation_name(name)),
				errdetail("It has taken over the rows of \"%s\", whose copy was not finished.",
						  relation_name(entry->relid)));
		table_unregister(MySubscription, name);
		table_clear(MySubscription, name);
		table_copy(MySubscription, name);
	}
}

/* Called by copies.c, before it starts the copies that this may ask for. */
void
handover_transaction_event(XactEvent event)
{
	List *entries = moved;
	ListCell *cell;

	if (entries != NIL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
	{
		moved = NIL;
		PushActiveSnapshot(GetTransactionSnapshot());
		foreach(cell, entries)
			settle(lfirst(cell));
		PopActiveSnapshot();
	}
	moved = NIL;
}

void
handover_undo(SubTransactionId subxact)
{
	while (moved != NIL && ((Moved *) llast(moved))->subxact >= subxact)
		moved = list_delete_last(moved);
}
