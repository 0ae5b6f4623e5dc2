/*
 * tablesync.c
 *	  Starts, stops and restarts the copying of a table by PostgreSQL's own table
 *	  sync workers.
 *
 * A table enters pg_subscription_rel for copying only as the transaction
 * commits.  Earlier, a parallel apply worker would fail at its next row, for
 * ever.  Until then the table is unregistered, so its rows are ignored, and the
 * copy, which is taken later, has them.
 *
 * ATTACH, DETACH and publish_via_partition_root change the name under which a
 * partition's rows come.  The publisher sends no rows for that, as it has no
 * idea how far our copies are.  So whatever such a transaction moves is noted,
 * and at its end the name that has it now is made to agree: it is copied if the
 * partition never was, and if it is to be copied, the partition is emptied.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "replication/slot.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"

typedef struct Moved
{
	Oid relid;
	bool filled; /* else its copy was never finished */
	SubTransactionId subxact;
} Moved;

static List *moved = NIL;

void
note_partition_move(Oid relid, bool filled)
{
	bool whole = filled || get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE;
	ListCell *cell;

	foreach(cell, whole ? list_make1_oid(relid) : relation_with_descendants(relid, NoLock))
	{
		MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
		Moved *entry = palloc(sizeof(Moved));

		*entry = (Moved){lfirst_oid(cell), filled, GetCurrentSubTransactionId()};
		moved = lappend(moved, entry);
		MemoryContextSwitchTo(caller);
	}
}

static void
settle_move(const Moved *entry)
{
	List *names = with_ancestors(entry->relid);
	ListCell *cell;

	foreach(cell, list_copy_tail(names, entry->filled ? 1 : 0))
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
static void
settle_partition_moves(XactEvent event)
{
	List *entries = moved;
	ListCell *cell;

	if (entries != NIL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
	{
		moved = NIL;
		PushActiveSnapshot(GetTransactionSnapshot());
		foreach(cell, entries)
			settle_move(lfirst(cell));
		PopActiveSnapshot();
	}
	moved = NIL;
}

static void
forget_partition_moves(SubTransactionId subxact)
{
	while (moved != NIL && ((Moved *) llast(moved))->subxact >= subxact)
		moved = list_delete_last(moved);
}

/* What is to happen to a table at commit.  A later entry overrides an earlier one. */
typedef struct Pending
{
	Oid subid;
	Oid relid;
	bool copy;
	bool had_slot; /* a sync worker may have left a slot and an origin */
	SubTransactionId subxact;
} Pending;

static List *pending = NIL;

static Pending *
find_pending(Oid subid, Oid relid)
{
	for (int i = list_length(pending) - 1; i >= 0; i--)
	{
		Pending *entry = list_nth(pending, i);

		if (entry->subid == subid && entry->relid == relid)
			return entry;
	}
	return NULL;
}

static void
add_pending(Oid subid, Oid relid, bool copy, bool had_slot)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	Pending *earlier = find_pending(subid, relid);
	Pending *entry = palloc(sizeof(Pending));

	*entry = (Pending){subid, relid, copy, had_slot || (earlier && earlier->had_slot),
					   GetCurrentSubTransactionId()};
	pending = lappend(pending, entry);
	MemoryContextSwitchTo(caller);
}

static void
settle(const Pending *entry)
{
	char name[NAMEDATALEN];
	XLogRecPtr lsn;

	if (entry->had_slot)
	{
		sync_origin_name(entry->subid, entry->relid, name, sizeof(name));
		replorigin_drop_by_name(name, true, false);
	}
	if (entry->copy && relation_exists(entry->relid) &&
		GetSubscriptionRelState(entry->subid, entry->relid, &lsn) == SUBREL_STATE_UNKNOWN)
	{
		/* In this state the next sync worker begins by dropping the old slot. */
		add_relation_state(entry->subid, entry->relid,
						   entry->had_slot ? SUBREL_STATE_DATASYNC : SUBREL_STATE_INIT);
	}
	else if (entry->had_slot)
	{
		Remote *remote = remote_connect_subscription(GetSubscription(entry->subid, false));

		ReplicationSlotNameForTablesync(entry->subid, entry->relid, name, sizeof(name));
		ReplicationSlotDropAtPubNode(remote_connection(remote), name, true);
		remote_close(remote);
	}
	CommandCounterIncrement();
}

static void
transaction_event(XactEvent event, void *argument)
{
	ListCell *cell;

	settle_partition_moves(event);
	if (pending != NIL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
	{
		PushActiveSnapshot(GetTransactionSnapshot());
		foreach(cell, pending)
		{
			Pending *entry = lfirst(cell);

			if (entry == find_pending(entry->subid, entry->relid))
				settle(entry);
		}
		PopActiveSnapshot();
	}
	pending = NIL;
}

static void
subtransaction_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					 void *argument)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		forget_partition_moves(subxact);
	while (event == SUBXACT_EVENT_ABORT_SUB && pending != NIL &&
		   ((Pending *) llast(pending))->subxact >= subxact)
		pending = list_delete_last(pending);
}

void
tablesync_init(void)
{
	RegisterXactCallback(transaction_event, NULL);
	RegisterSubXactCallback(subtransaction_event, NULL);
}

/* A SUBREL_STATE_, as it will be once this transaction commits. */
char
table_state(Oid subid, Oid relid)
{
	Pending *entry = find_pending(subid, relid);
	XLogRecPtr lsn;

	if (entry != NULL && entry->copy)
		return SUBREL_STATE_INIT;
	return GetSubscriptionRelState(subid, relid, &lsn);
}

bool
any_table_is_copying(Oid subid)
{
	return pending != NIL || unready_relations(subid) != NIL;
}

/* The tables under whose names rows can get into this one. */
static List *
relatives(Oid relid)
{
	List *tables = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
					   ? relation_with_descendants(relid, NoLock)
					   : list_make1_oid(relid);

	return list_concat_unique_oid(tables, with_ancestors(relid));
}

bool
table_has_source(Oid subid, Oid relid)
{
	ListCell *cell;

	foreach(cell, relatives(relid))
	{
		if (table_state(subid, lfirst_oid(cell)) != SUBREL_STATE_UNKNOWN)
			return true;
	}
	return false;
}

bool
table_has_other_source(Oid subid, Oid relid)
{
	ListCell *cell;

	foreach(cell, database_subscriptions())
	{
		Oid other = ((Subscription *) lfirst(cell))->oid;

		if (other != subid && table_has_source(other, relid))
			return true;
	}
	return false;
}

/* Stops what writes the table for a subscription, and returns the state it was left in. */
static char
detach(Oid subid, Oid relid)
{
	bool is_own_worker = IsLogicalWorker() && MySubscription->oid == subid;
	char state = table_state(subid, relid);
	XLogRecPtr lsn;

	if (state == SUBREL_STATE_UNKNOWN)
		return state;

	/*
	 * The apply worker would start another sync worker, and remembers for good
	 * that a table was ready.  Its successor waits for this lock.
	 */
	if (!is_own_worker)
	{
		LockRelationOid(SubscriptionRelRelationId, AccessExclusiveLock);
		if (state == SUBREL_STATE_READY)
			logicalrep_worker_stop(subid, InvalidOid);
	}
	logicalrep_worker_stop(subid, relid);
	AcceptInvalidationMessages();
	InvalidateCatalogSnapshot();
	state = GetSubscriptionRelState(subid, relid, &lsn);
	RemoveSubscriptionRel(subid, relid);
	CommandCounterIncrement();
	if (state != SUBREL_STATE_READY)
		add_pending(subid, relid, false,
					state != SUBREL_STATE_INIT && state != SUBREL_STATE_UNKNOWN);
	return state;
}

/* Leaves the table and its rows where they are. */
void
table_unregister(const Subscription *subscription, Oid relid)
{
	(void) detach(subscription->oid, relid);
}

/* Has an unregistered table copied once this transaction commits. */
void
table_copy(const Subscription *subscription, Oid relid)
{
	if (subscription->twophasestate == LOGICALREP_TWOPHASE_STATE_ENABLED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot copy table \"%s\" for subscription \"%s\", which has two_phase "
					   "enabled",
					   relation_name(relid), subscription->name),
				errdetail("A copy could miss a prepared transaction."),
				errhint("Empty the table here, then drop it from the publication and add it again, "
						"which sends its rows in the stream."));
	add_pending(subscription->oid, relid, true, false);
}

/* TRUNCATE, without its triggers and without its regard for foreign keys. */
void
table_empty_storage(Oid relid)
{
	Relation relation = table_open(relid, AccessExclusiveLock);
	Oid toast = relation->rd_rel->reltoastrelid;

	CheckTableNotInUse(relation, "TRUNCATE");
	CheckTableForSerializableConflictIn(relation);
	RelationSetNewRelfilenumber(relation, relation->rd_rel->relpersistence);
	table_close(relation, NoLock);
	if (OidIsValid(toast))
	{
		relation = table_open(toast, AccessExclusiveLock);
		RelationSetNewRelfilenumber(relation, relation->rd_rel->relpersistence);
		table_close(relation, NoLock);
	}
	(void) rebuild_indexes(relid, REINDEX_REL_PROCESS_TOAST);
	CommandCounterIncrement();
}

/*
 * Our own subscribers must empty the tables too, as the new rows will reach
 * them.  The message is marked as relayed, like those rows: a peer under
 * origin = none is where they are about to come from.
 */
static void
relay_clear(const Subscription *subscription, List *tables)
{
	RepOriginId before = replorigin_session_origin;
	char name[NAMEDATALEN];

	apply_origin_name(subscription->oid, name, sizeof(name));
	PG_TRY();
	{
		replorigin_session_origin = replorigin_by_name(name, false);
		send_clear(rows_series(NULL), tables, publications_carrying(publications_on(), KIND_TABLE),
				   NIL);
	}
	PG_FINALLY();
	{
		replorigin_session_origin = before;
	}
	PG_END_TRY();
}

/*
 * Empties a table, for the given subscription to fill.  Rows that came from
 * another subscription are lost with the rest, so that one copies again.
 */
void
table_clear(const Subscription *subscription, Oid relid)
{
	List *tables = list_make1_oid(relid);
	ListCell *cell;
	ListCell *table;

	foreach(cell, database_subscriptions())
	{
		Subscription *other = lfirst(cell);

		foreach(table, other->oid != subscription->oid ? relatives(relid) : NIL)
		{
			if (table_state(other->oid, lfirst_oid(table)) == SUBREL_STATE_UNKNOWN)
				continue;
			if (!has_privs_of_role(subscription->owner, other->owner) ||
				list_member_oid(get_partition_ancestors(relid), lfirst_oid(table)))
				ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
						errmsg("cannot empty table \"%s\", which subscription \"%s\" also fills",
							   relation_name(relid), other->name),
						errhint("Have a superuser call ddl_sync.resync() for \"%s\".",
								relation_name(lfirst_oid(table))));
			table_unregister(other, lfirst_oid(table));
			table_copy(other, lfirst_oid(table));
		}
	}
	LockRelationOid(relid, AccessExclusiveLock);
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		tables = relation_with_descendants(relid, AccessExclusiveLock);
	foreach(table, tables)
	{
		if (get_rel_relkind(lfirst_oid(table)) == RELKIND_RELATION)
			table_empty_storage(lfirst_oid(table));
	}
	relay_clear(subscription, tables);
}

/* If the table, or a root above it, is being copied, begins that copy anew. */
void
table_restart_copy(const Subscription *subscription, Oid relid)
{

	ListCell *cell;

	foreach(cell, with_ancestors(relid))
	{
		Oid table = lfirst_oid(cell);
		char state = table_state(subscription->oid, table);

		if (state == SUBREL_STATE_READY || state == SUBREL_STATE_UNKNOWN)
			continue;

		if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
			note_partition_move(table, false);

		/* The copy is one transaction: before these states it has left no row. */
		state = detach(subscription->oid, table);
		if (state == SUBREL_STATE_FINISHEDCOPY || state == SUBREL_STATE_SYNCDONE)
			table_clear(subscription, table);
		table_copy(subscription, table);
	}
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

	foreach(cell, database_subscriptions())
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
