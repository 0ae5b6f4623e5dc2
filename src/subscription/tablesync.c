/*
 * tablesync.c
 *	  The states of a subscription's tables, and their copying by PostgreSQL's
 *	  tablesync workers.  No other file writes pg_subscription_rel.
 *
 * Much of what is asked for cannot be done until the transaction commits, and
 * is kept in one list of what is owed by then:
 *
 * - A table that is to be copied enters the catalog only at the commit.  Earlier,
 *	 a parallel apply worker would fail at the table's next row, at every try.
 *	 Until then its rows are ignored, and the copy, which is taken later, has them.
 *
 * - A process that is not the subscription's worker has to stop that worker, and
 *	 lock the whole catalog against its successor.  It does so at the commit, so
 *	 that other subscriptions and ddl_sync.status wait only for a moment.  Until
 *	 then tables may join and leave, so what it has relied on is checked once more.
 *
 * - ATTACH, DETACH and publish_via_partition_root change the name under which a
 *	 partition's rows come.  The publisher sends no rows for that, since it cannot
 *	 know how far the subscriber's copies are.  At the commit, the table that has
 *	 the rows now is made to agree with the one that had them.
 *
 * table_state() answers from that list, so callers need not know what is deferred.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include <signal.h>

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/partition.h"
#include "catalog/pg_class.h"
#include "replication/logicallauncher.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "replication/slot.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "storage/predicate.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "message/witness.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/kinds.h"
#include "objects/marks.h"
#include "objects/node_local.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "options/publication.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/check_trigger.h"
#include "subscription/copy_trigger.h"
#include "subscription/offers.h"
#include "subscription/origin.h"
#include "subscription/remote.h"
#include "subscription/table_sizes.h"
#include "subscription/tablesync.h"
#include "subscription/watcher_start.h"
#include "subscription/worker.h"
#include "util/transaction.h"
#include "util/wait.h"

/* In pg_subscription_rel, a position that no copy can have: see expect_rows_from_peers(). */
#define GUESSED ((XLogRecPtr) 1)

typedef enum OwedType
{
	OWED_STATE, /* the table is to have a state */
	OWED_MOVE,	/* the table's rows have passed to another published name */
	OWED_HEIRS, /* a partition of the table has left before its copy had ended */
	OWED_CHECK	/* the table must not have joined or left meanwhile */
} OwedType;

/* Something to do at commit.  An OWED_STATE replaces the table's earlier one. */
typedef struct Owed
{
	OwedType type;
	Oid subid;
	Oid relid;

	/* OWED_STATE: any but those of a running copy.  OWED_MOVE: READY if the rows were all there. */
	char state;
	XLogRecPtr position; /* srsublsn */
	bool held;			 /* it is out of the catalog until tables_release() */
	bool emptied;		 /* it was READY, and has been emptied to be copied again */
	bool listed;		 /* OWED_CHECK: it was in the subscription */

	/* These pass from an OWED_STATE to the one that replaces it. */
	bool had_slot;	  /* a tablesync worker may have left a slot and an origin */
	bool was_ready;	  /* the apply worker may take it for READY, or be about to */
	bool was_copying; /* it may have the trigger of a copy */
	bool stale_row;	  /* its old row is still in the catalog */
} Owed;

static TransactionList owed;

/* The process id of an apply worker that is to restart once this transaction has committed. */
static pid_t worker_to_restart = 0;

static Owed *
find_owed_state(Oid subid, Oid relid)
{
	for (int i = list_length(owed.items) - 1; i >= 0; i--)
	{
		Owed *entry = list_nth(owed.items, i);

		if (entry->type == OWED_STATE && entry->subid == subid && entry->relid == relid)
			return entry;
	}
	return NULL;
}

static bool
is_latest_state(const Owed *entry)
{
	return entry->type == OWED_STATE && entry == find_owed_state(entry->subid, entry->relid);
}

static Owed *
owe(OwedType type, Oid subid, Oid relid, char state)
{
	const Owed *earlier = type == OWED_STATE ? find_owed_state(subid, relid) : NULL;
	Owed *entry = MemoryContextAlloc(TopTransactionContext, sizeof(Owed));

	*entry = (Owed){.type = type, .subid = subid, .relid = relid, .state = state};
	if (earlier != NULL)
	{
		entry->had_slot = earlier->had_slot;
		entry->was_ready = earlier->was_ready;
		entry->was_copying = earlier->was_copying;
		entry->stale_row = earlier->stale_row;
	}
	transaction_list_add(&owed, entry);
	return entry;
}

static bool
is_own_worker(Oid subid)
{
	return IsLogicalWorker() && MySubscription->oid == subid;
}

static char
state_in_catalog(Oid subid, Oid relid)
{
	XLogRecPtr position;

	return GetSubscriptionRelState(subid, relid, &position);
}

/* Return the table's SUBREL_STATE_, as it will be once this transaction commits. */
char
table_state(Oid subid, Oid relid)
{
	const Owed *entry = find_owed_state(subid, relid);

	if (entry != NULL && (entry->state == SUBREL_STATE_INIT || entry->held || entry->stale_row))
		return entry->state;
	return state_in_catalog(subid, relid);
}

/* Return true if the table is in the subscription, and its copy has not finished. */
static bool
awaits_copy(Oid subid, Oid relid)
{
	char state = table_state(subid, relid);

	return state != SUBREL_STATE_READY && state != SUBREL_STATE_UNKNOWN;
}

bool
any_table_is_copying(Oid subid)
{
	foreach_ptr(const Owed, entry, owed.items)
	{
		if (entry->subid == subid && (entry->state == SUBREL_STATE_INIT || entry->had_slot ||
									  (entry->held && entry->state != SUBREL_STATE_READY)))
			return true;
	}

	/* An apply worker has that in a cache. */
	return is_own_worker(subid) ? !AllTablesyncsReady() : unready_relations(subid) != NIL;
}

/* Return the tables under whose names rows can get into this one. */
static List *
relatives(Oid relid)
{
	List *tables = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
					   ? relation_with_descendants(relid, NoLock)
					   : list_make1_oid(relid);

	return list_concat_unique_oid(tables, with_ancestors(relid));
}

/* Return true if the subscription brings rows to the table, under its own name or a relative's. */
bool
table_has_source(Oid subid, Oid relid)
{
	foreach_oid(relative, relatives(relid))
	{
		if (table_state(subid, relative) != SUBREL_STATE_UNKNOWN)
			return true;
	}
	return false;
}

/*
 * Return true if the subscription brings rows to the table, or did so earlier in this
 * transaction.
 */
bool
table_had_source(Oid subid, Oid relid)
{
	foreach_oid(relative, relatives(relid))
	{
		if (find_owed_state(subid, relative) != NULL ||
			table_state(subid, relative) != SUBREL_STATE_UNKNOWN)
			return true;
	}
	return false;
}

/* In the apply worker, have table_had_source() remember a partition that gets rows by its root. */
void
table_note_source(Oid relid)
{
	if (OidIsValid(relid) && find_owed_state(MySubscription->oid, relid) == NULL &&
		table_state(MySubscription->oid, relid) == SUBREL_STATE_UNKNOWN)
	{
		foreach_oid(ancestor, with_ancestors(relid))
		{
			if (table_state(MySubscription->oid, ancestor) != SUBREL_STATE_UNKNOWN)
				(void) owe(OWED_STATE, MySubscription->oid, relid, SUBREL_STATE_UNKNOWN);
		}
	}
}

/* Return true if a subscription other than this one brings rows to the table. */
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

/*
 * Return true if the table's rows may be missing, or be of a later moment than the apply
 * worker is at.
 */
bool
table_is_incomplete(Oid subid, Oid relid)
{
	foreach_oid(relative, relatives(relid))
	{
		if (awaits_copy(subid, relative))
			return true;
	}
	return false;
}

/*
 * Have the commit fail if the subscription's apply worker has moved the table by
 * then.  "listed" says what the caller has found: that the table is in the
 * subscription, or that neither it nor a root or partition of it is.
 *
 * The worker needs no lock on a table to add or remove it.  A copy that is asked
 * for meanwhile would double the rows that now come under another name, and a
 * table that is emptied as it joins would stay empty.
 */
void
table_rely_on(const Subscription *subscription, Oid relid, bool listed)
{
	if (!is_own_worker(subscription->oid) && find_owed_state(subscription->oid, relid) == NULL)
		owe(OWED_CHECK, subscription->oid, relid, SUBREL_STATE_UNKNOWN)->listed = listed;
}

/* Delete a table's row, its tablesync worker having been stopped.  Return its last state. */
static char
remove_row(Owed *entry)
{
	char state;

	AcceptInvalidationMessages();
	InvalidateCatalogSnapshot();
	state = state_in_catalog(entry->subid, entry->relid);
	RemoveSubscriptionRel(entry->subid, entry->relid);
	CommandCounterIncrement();
	entry->stale_row = false;

	/* The apply worker turns a SYNCDONE that it has read into READY without a second look. */
	entry->was_ready |= state == SUBREL_STATE_READY || state == SUBREL_STATE_SYNCDONE;
	entry->was_copying |= state == SUBREL_STATE_INIT || state == SUBREL_STATE_DATASYNC;
	entry->had_slot |=
		state != SUBREL_STATE_READY && state != SUBREL_STATE_INIT && state != SUBREL_STATE_UNKNOWN;
	return state;
}

static void
add_row(const Owed *entry, char state)
{
	if (!relation_exists(entry->relid) ||
		state_in_catalog(entry->subid, entry->relid) != SUBREL_STATE_UNKNOWN)
		return;
	add_relation_state_at(entry->subid, entry->relid, state, entry->position);
	CommandCounterIncrement();
}

/*
 * Stop what writes the table for a subscription, and take it out.  In the
 * subscription's own worker, return the state that the copy had got to.
 */
static char
detach(Oid subid, Oid relid)
{
	char state = table_state(subid, relid);
	Owed *entry;

	if (state == SUBREL_STATE_UNKNOWN)
		return state;
	entry = owe(OWED_STATE, subid, relid, SUBREL_STATE_UNKNOWN);
	logicalrep_worker_stop(subid, relid);
	if (is_own_worker(subid))
		return remove_row(entry);

	/* The apply worker may hold the table, which the caller may want to lock. */
	if (state == SUBREL_STATE_READY)
		apply_worker_stop(subid);
	entry->stale_row = true;
	return state;
}

/* Take a table out of the subscription.  It and its rows stay where they are. */
void
table_unregister(const Subscription *subscription, Oid relid)
{
	(void) detach(subscription->oid, relid);
}

static void
register_at(Oid subid, Oid relid, XLogRecPtr position)
{
	Owed *entry;

	if (relation_is_node_local(relid))
		return;
	check_trigger_provide(relid);
	entry = owe(OWED_STATE, subid, relid, SUBREL_STATE_READY);
	entry->position = position;
	if (!entry->stale_row)
		add_row(entry, SUBREL_STATE_READY);
}

/* Put a table that needs no copy into the subscription. */
void
table_register(const Subscription *subscription, Oid relid)
{
	Assert(table_state(subscription->oid, relid) == SUBREL_STATE_UNKNOWN);
	register_at(subscription->oid, relid, InvalidXLogRecPtr);
}

/*
 * While the subscription is disabled, note that a table has exactly the publisher's rows as of a
 * position.  The worker will pass over its changes up to there, as after a copy.  An invalid
 * position says that the worker will start there anyway.
 */
void
table_set_level(const Subscription *subscription, Oid relid, XLogRecPtr position)
{
	Owed *entry;

	if (XLogRecPtrIsInvalid(position) &&
		table_state(subscription->oid, relid) == SUBREL_STATE_READY)
		return;
	table_unregister(subscription, relid);
	check_trigger_provide(relid);
	entry = owe(OWED_STATE, subscription->oid, relid,
				XLogRecPtrIsInvalid(position) ? SUBREL_STATE_READY : SUBREL_STATE_SYNCDONE);
	entry->position = position;
}

/* Have a table that is not in the subscription copied once this transaction commits. */
void
table_copy(const Subscription *subscription, Oid relid)
{
	if (relation_is_node_local(relid))
		return;
	if (uses_two_phase(subscription))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot copy table \"%s\" for subscription \"%s\", which has two_phase "
					   "enabled",
					   relation_name(relid), subscription->name),
				errdetail("A copy could miss a prepared transaction."),
				errhint("Empty the table on the subscriber, then drop it from the publication and "
						"add it again, which sends its rows in the stream."));
	check_trigger_provide(relid);
	(void) owe(OWED_STATE, subscription->oid, relid, SUBREL_STATE_INIT);
}

/* In the apply worker, which has just stored all rows of a table that awaits its copy, call that
 * off. */
void
table_note_filled(Oid relid)
{
	Assert(find_owed_state(MySubscription->oid, relid) == NULL);
	set_relation_state(MySubscription->oid, relid, SUBREL_STATE_READY);
	copy_trigger_set(relid, false);
}

/*
 * Make the apply worker ignore the streamed rows of a READY table until
 * tables_release().  To table_state() it stays READY.
 */
void
table_hold(const Subscription *subscription, Oid relid)
{
	XLogRecPtr position;
	Owed *entry;

	Assert(is_own_worker(subscription->oid));
	if (GetSubscriptionRelState(subscription->oid, relid, &position) != SUBREL_STATE_READY)
		return;
	entry = owe(OWED_STATE, subscription->oid, relid, SUBREL_STATE_READY);
	entry->position = position;
	entry->held = true;
	(void) remove_row(entry);
}

bool
table_is_held(Oid subid, Oid relid)
{
	const Owed *entry = find_owed_state(subid, relid);

	return entry != NULL && entry->held;
}

/* Undo table_hold() for all tables. */
void
tables_release(void)
{
	foreach_ptr(const Owed, entry, list_copy(owed.items))
	{
		if (entry->held && is_latest_state(entry))
			register_at(entry->subid, entry->relid, entry->position);
	}
}

/* Truncate one table, without its triggers and without regard for foreign keys. */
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
 * Have this node's own subscribers empty the tables too, as the new rows will
 * reach them.  The message is marked as relayed, like those rows: a peer under
 * origin = none is where they are about to come from.
 */
static void
relay_clear(const Subscription *subscription, List *tables)
{
	Message *series = rows_series(NULL);
	char name[NAMEDATALEN];

	series->rows.digested = true;
	apply_origin_name(subscription->oid, name, sizeof(name));
	PG_TRY();
	{
		relay_under(replorigin_by_name(name, false));
		send_clear(series, tables, publications_carrying(publications_on(), KIND_TABLE), NIL);
	}
	PG_FINALLY();
	{
		relay_under(InvalidRepOriginId);
	}
	PG_END_TRY();
}

/* Have another subscription copy again all that it has put into a table which is to be emptied. */
static void
copy_share_again(const Subscription *emptier, const Subscription *other, Oid relid)
{
	foreach_oid(table, relatives(relid))
	{
		if (table_state(other->oid, table) == SUBREL_STATE_UNKNOWN)
			continue;
		if (!has_privs_of_role(emptier->owner, other->owner) ||
			list_member_oid(get_partition_ancestors(relid), table))
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("cannot empty table \"%s\", which subscription \"%s\" also fills",
						   relation_name(relid), other->name),
					errhint("Have a superuser call ddl_sync.resync() for \"%s\".",
							relation_name(table)));
		table_rely_on(other, table, true);
		table_unregister(other, table);
		table_copy(other, table);
	}
}

/* Empty a table and its partitions, for the given subscription to fill. */
void
table_clear(const Subscription *subscription, Oid relid)
{
	List *tables = list_make1_oid(relid);
	ListCell *cell;

	foreach(cell, database_subscriptions())
	{
		if (((Subscription *) lfirst(cell))->oid != subscription->oid)
			copy_share_again(subscription, lfirst(cell), relid);
	}
	LockRelationOid(relid, AccessExclusiveLock);
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		tables = relation_with_descendants(relid, AccessExclusiveLock);

	/* This goes first, since it takes the digest of the rows. */
	relay_clear(subscription, tables);
	foreach_oid(table, tables)
	{
		if (has_mark(relation_mark_holder(table), MARK_OWN))
			set_mark(relation_mark_holder(table), MARK_OWN, false);
		if (get_rel_relkind(table) == RELKIND_RELATION)
			table_empty_storage(table);
	}
}

/* Mark a table of which the subscription has not brought a row yet, if it has rows. */
void
table_note_own_rows(Oid subid, Oid relid)
{
	/* The lock is kept, so that no resync() empties the table before it is registered. */
	LockRelationOid(relid, AccessShareLock);
	if (relation_has_rows(relid) && !table_has_other_source(subid, relid))
		set_mark(relation_mark_holder(relid), MARK_OWN, true);
}

/* Empty a table whose copy is of no use.  The apply worker stops at rows that were there before. */
static void
discard_copy(const Subscription *subscription, Oid relid)
{
	foreach_oid(member, is_own_worker(subscription->oid) ? relatives(relid) : NIL)
	{
		if (has_mark(relation_mark_holder(member), MARK_OWN) && relation_has_rows(relid))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("table \"%s\" must be copied again, which would lose rows of the "
						   "subscriber's own",
						   relation_name(relid)),
					errdetail("\"%s\" had rows before the subscription brought any.",
							  relation_name(member)),
					errhint("Save those rows, and call ddl_sync.resync() for that table."));
	}
	table_clear(subscription, relid);
}

/* Empty a table and have it copied, whatever its state. */
void
table_copy_again(const Subscription *subscription, Oid relid)
{
	table_unregister(subscription, relid);
	table_copy(subscription, relid);
	find_owed_state(subscription->oid, relid)->emptied = true;
	discard_copy(subscription, relid);
}

/*
 * Note that the rows of a table, which "filled" says are all there, may come
 * under another name from now on.
 */
void
note_partition_move(Oid relid, bool filled)
{
	List *tables = list_make1_oid(relid);

	if (!filled && get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE)
		tables = relation_with_descendants(relid, NoLock);
	foreach_oid(table, tables)
		(void) owe(OWED_MOVE, MySubscription->oid, table,
				   filled ? SUBREL_STATE_READY : SUBREL_STATE_UNKNOWN);
}

/* A copy is one transaction, so before these states it has left no row. */
static bool
copy_is_committed(char state)
{
	return state == SUBREL_STATE_FINISHEDCOPY || state == SUBREL_STATE_SYNCDONE;
}

/*
 * Take out a table that the publisher no longer sends under its own name.  A copy
 * that has yet to catch up counts both ways: its rows are not enough for a table
 * that is READY, and are in the way of another copy.
 */
void
table_leave(Oid relid)
{
	char state = table_state(MySubscription->oid, relid);

	if (state == SUBREL_STATE_UNKNOWN)
		return;
	if (copy_is_committed(detach(MySubscription->oid, relid)) || state == SUBREL_STATE_READY)
		note_partition_move(relid, true);
	if (state != SUBREL_STATE_READY)
		note_partition_move(relid, false);
	if (state != SUBREL_STATE_READY && get_rel_relispartition(relid))
		(void) owe(OWED_HEIRS, MySubscription->oid, partition_parent(relid), SUBREL_STATE_UNKNOWN);
}

/* If the table, or a root above it, is being copied, begin that copy anew. */
void
table_restart_copy(const Subscription *subscription, Oid relid)
{
	Assert(is_own_worker(subscription->oid));
	foreach_oid(table, with_ancestors(relid))
	{
		if (!awaits_copy(subscription->oid, table))
			continue;
		if (get_rel_relkind(table) == RELKIND_PARTITIONED_TABLE)
			note_partition_move(table, false);
		if (copy_is_committed(detach(subscription->oid, table)))
			discard_copy(subscription, table);
		table_copy(subscription, table);
	}
}

/*
 * Register a new table of this node with its subscriptions under origin = none.
 *
 * A peer that subscribes to this node will publish the table back, but its 'A'
 * counts as relayed and never arrives.  The mark lets a real 'A' overrule the guess.
 */
void
expect_rows_from_peers(Oid relid)
{
	foreach_ptr(Subscription, subscription, database_subscriptions())
	{
		if (ignores_relayed_rows(subscription) &&
			table_state(subscription->oid, relid) == SUBREL_STATE_UNKNOWN &&
			(options_read(SubscriptionRelationId, subscription->oid).kinds &
			 (KIND_TABLE | KIND_MANUAL)))
			register_at(subscription->oid, relid, GUESSED);
	}
}

/* Return true if only expect_rows_from_peers() has put the table into the subscription. */
bool
table_is_guessed(Oid subid, Oid relid)
{
	XLogRecPtr position;

	return GetSubscriptionRelState(subid, relid, &position) == SUBREL_STATE_READY &&
		   position == GUESSED;
}

/*
 * Make the table that has a partition's rows now agree with the one that had them.
 * If the rows were never copied, a READY table is copied again.  If they were,
 * and the table is still to be copied, they are removed to make room.
 */
static void
settle_move(const Owed *move)
{
	bool filled = move->state == SUBREL_STATE_READY;

	foreach_oid(name, list_copy_tail(with_ancestors(move->relid), filled ? 1 : 0))
	{
		char state = table_state(move->subid, name);

		if (state == SUBREL_STATE_UNKNOWN || (state == SUBREL_STATE_READY) == filled)
			continue;
		check_may_become(object_owner(relation_address(filled ? move->relid : name)));
		if (filled)
		{
			table_restart_copy(MySubscription, name);
			discard_copy(MySubscription, move->relid);
			continue;
		}
		ereport(LOG,
				errmsg("subscription \"%s\" copies table \"%s\" again", MySubscription->name,
					   relation_name(name)),
				errdetail("It has taken over the rows of \"%s\", whose copy was not finished.",
						  relation_name(move->relid)));
		table_copy_again(MySubscription, name);
	}
}

/* Have new partitions copied, which a split or a merge may have filled from an incomplete one. */
static void
settle_heirs(const Owed *entry)
{
	foreach_oid(partition, find_inheritance_children(entry->relid, NoLock))
	{
		if (relation_is_new(partition) &&
			table_state(entry->subid, partition) == SUBREL_STATE_READY)
			table_copy_again(MySubscription, partition);
	}
}

/*
 * Stop the apply workers whose tables are to be checked.  One may hold a lock on
 * pg_subscription_rel while it waits for a table that this transaction has emptied.
 */
static void
stop_checked_workers(void)
{
	foreach_ptr(const Owed, entry, owed.items)
	{
		if (entry->type == OWED_CHECK)
			apply_worker_stop(entry->subid);
	}
}

/*
 * Raise an error unless a table is where table_rely_on() was told.  It then stays
 * there: any new apply worker is stopped too, and the next waits for the lock.
 */
static void
settle_check(const Owed *check)
{
	const Subscription *subscription = GetSubscription(check->subid, true);
	bool listed = false;
	ListCell *cell;

	if (subscription == NULL || !relation_exists(check->relid))
		return;
	LockRelationOid(SubscriptionRelRelationId, AccessExclusiveLock);
	apply_worker_stop(check->subid);
	AcceptInvalidationMessages();
	foreach(cell, check->listed ? list_make1_oid(check->relid) : relatives(check->relid))
		listed |= state_in_catalog(check->subid, lfirst_oid(cell)) != SUBREL_STATE_UNKNOWN;
	if (listed != check->listed)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				listed ? errmsg("table \"%s\" has joined subscription \"%s\" meanwhile",
								relation_name(check->relid), subscription->name)
					   : errmsg("table \"%s\" has left subscription \"%s\" meanwhile",
								relation_name(check->relid), subscription->name),
				errdetail("The subscriber's table was left as it is."),
				errhint("Try again with the table that pg_subscription_rel lists now, which may "
						"be a root or a partition of this one."));
}

/*
 * Delete a row of a subscription whose worker this process is not.
 *
 * The apply worker would start another tablesync worker, and remembers for good
 * that a table was READY, so it is stopped.  Its successor waits for the lock.
 */
static void
remove_stale_row(Owed *entry)
{
	LockRelationOid(SubscriptionRelRelationId, AccessExclusiveLock);
	logicalrep_worker_stop(entry->subid, entry->relid);
	(void) remove_row(entry);
	if (entry->was_ready)
		apply_worker_stop(entry->subid);
}

/*
 * Have the apply worker restart after the commit.  It remembers that a table was
 * READY, and would apply rows that the new copy brings too.
 */
static void
forget_ready_table(const Owed *entry)
{
	const LogicalRepWorker *leader;

	/* It may have applied some already, later in this transaction. */
	if (entry->emptied && relation_has_rows(entry->relid))
		table_clear(MySubscription, entry->relid);
	if (worker_to_restart != 0)
		return;
	LWLockAcquire(LogicalRepWorkerLock, LW_SHARED);
	leader = logicalrep_worker_find(entry->subid, InvalidOid, true);
	if (leader != NULL)
		worker_to_restart = leader->proc->pid;
	LWLockRelease(LogicalRepWorkerLock);
	ereport(LOG, errmsg("logical replication worker for subscription \"%s\" will restart, to copy "
						"table \"%s\" again",
						MySubscription->name, relation_name(entry->relid)));
}

static void
settle_state(Owed *entry)
{
	Subscription *subscription = GetSubscription(entry->subid, true);
	bool copies = entry->state == SUBREL_STATE_INIT && relation_exists(entry->relid);
	char name[NAMEDATALEN];

	if (subscription == NULL)
		return;
	if (entry->stale_row)
		remove_stale_row(entry);
	if (entry->had_slot)
	{
		sync_origin_name(entry->subid, entry->relid, name, sizeof(name));
		replorigin_drop_by_name(name, true, false);
		CommandCounterIncrement();
	}

	/* In state DATASYNC, the next tablesync worker begins by dropping the old slot. */
	if (copies)
	{
		copy_trigger_set(entry->relid, true);
		add_row(entry, entry->had_slot ? SUBREL_STATE_DATASYNC : SUBREL_STATE_INIT);
		offer_wanted(entry->subid, entry->relid);
		watcher_start();
	}
	else if (entry->state != SUBREL_STATE_UNKNOWN && entry->state != SUBREL_STATE_INIT)
		add_row(entry, entry->state);
	if (!copies && entry->was_copying)
		copy_trigger_set(entry->relid, false);
	if (entry->had_slot && !copies)
	{
		Remote *remote = remote_connect_subscription(subscription);

		ReplicationSlotNameForTablesync(entry->subid, entry->relid, name, sizeof(name));
		remote_drop_slot(remote, name);
		remote_close(remote);
	}
	if (copies && entry->was_ready && is_own_worker(entry->subid))
		forget_ready_table(entry);
}

/*
 * Have the largest of the copies that this transaction orders begin first, so that no worker is
 * left to run alone at the end.  The apply worker starts them as their rows lie in the catalog.
 */
static void
order_copies(const Subscription *subscription)
{
	List *tables = NIL;
	Relation catalog;

	foreach_ptr(const SubscriptionRelState, table, unready_relations(subscription->oid))
	{
		HeapTuple row = SearchSysCacheCopy2(SUBSCRIPTIONRELMAP, table->relid, subscription->oid);

		if (row != NULL && table_state(subscription->oid, table->relid) == SUBREL_STATE_INIT &&
			TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row->t_data)))
			tables = lappend_oid(tables, table->relid);
	}
	if (list_length(tables) <= Max(max_sync_workers_per_subscription, 1))
		return;
	catalog = table_open(SubscriptionRelRelationId, RowExclusiveLock);
	foreach_oid(table, largest_first(subscription, tables))
	{
		HeapTuple row = SearchSysCacheCopy2(SUBSCRIPTIONRELMAP, table, subscription->oid);

		CatalogTupleDelete(catalog, &row->t_self);
		CatalogTupleInsert(catalog, row);
	}
	table_close(catalog, NoLock);
	CommandCounterIncrement();
}

/* The same for each subscription that is owed a copy. */
static void
order_owed_copies(void)
{
	List *subids = NIL;

	foreach_ptr(const Owed, entry, owed.items)
	{
		if (entry->state == SUBREL_STATE_INIT)
			subids = list_append_unique_oid(subids, entry->subid);
	}
	foreach_oid(subid, subids)
	{
		const Subscription *subscription = GetSubscription(subid, true);

		if (subscription != NULL)
			order_copies(subscription);
	}
}

/* Do what is owed.  States come last: checks read the old ones, and moves may ask for copies. */
static void
settle(void)
{
	int level;

	if (owed.items == NIL)
		return;
	level = NewGUCNestLevel();
	limit_lock_waits();
	PushActiveSnapshot(GetTransactionSnapshot());
	stop_checked_workers();
	foreach_ptr(const Owed, entry, list_copy(owed.items))
	{
		if (entry->type == OWED_CHECK)
			settle_check(entry);
		else if (entry->type == OWED_MOVE)
			settle_move(entry);
		else if (entry->type == OWED_HEIRS)
			settle_heirs(entry);
	}
	for (int i = 0; i < list_length(owed.items); i++)
	{
		if (is_latest_state(list_nth(owed.items, i)))
			settle_state(list_nth(owed.items, i));
	}
	order_owed_copies();
	PopActiveSnapshot();
	AtEOXact_GUC(false, level);
}

static void
after_end(bool committed)
{
	if (worker_to_restart != 0 && committed)
		(void) kill(worker_to_restart, SIGTERM);
	worker_to_restart = 0;
}

void
tablesync_init(void)
{
	transaction_join(PART_TABLE_STATES, (TransactionHooks){settle, after_end});
}

/*
 * Look over the tables that CREATE or ALTER SUBSCRIPTION has registered, and do
 * for them what table_register() and table_copy() would have done.
 */
void
tables_review(const Subscription *subscription)
{
	foreach_ptr(const SubscriptionRelState, table, all_relations(subscription->oid))
	{
		if (relation_is_node_local(table->relid))
		{
			ereport(NOTICE,
					errmsg("subscription \"%s\" leaves the rows of \"%s\" to each node",
						   subscription->name, relation_name(table->relid)),
					errdetail("ddl_sync.local_extensions or ddl_sync.local_schemas names it."));
			table_unregister(subscription, table->relid);
			continue;
		}
		check_trigger_provide(table->relid);
		if (table->state != SUBREL_STATE_INIT)
			continue;
		copy_trigger_set(table->relid, true);
		table_note_own_rows(subscription->oid, table->relid);
		offer_wanted(subscription->oid, table->relid);
		if (subscription->enabled)
			watcher_start();
	}
	order_copies(subscription);
}

/* From 19 on, make these the sequences of a subscription.  "copies" has new ones get their values.
 */
void
sequences_subscribe(const Subscription *subscription, List *sequences, bool copies)
{
	foreach_ptr(const SubscriptionRelState, listed, subscribed_sequences(subscription->oid))
	{
		if (!list_member_oid(sequences, listed->relid))
			RemoveSubscriptionRel(subscription->oid, listed->relid);
	}
	foreach_oid(sequence, sequences)
		add_row(&(Owed){.subid = subscription->oid, .relid = sequence},
				copies ? SUBREL_STATE_INIT : SUBREL_STATE_READY);
	CommandCounterIncrement();
}
