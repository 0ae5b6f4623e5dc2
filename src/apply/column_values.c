/*
 * column_values.c
 *	  A statement that fills columns, whose real values follow it by key.
 *
 * Replay first computes values of its own, which stay in the rows that only
 * this node has.  That can fail: the expression may need the author's session
 * or a private table, and its values may break a constraint.  Then the rows are
 * set aside, the statement runs on empty tables, and they come back with gaps
 * for the publisher's values.  The transaction cannot commit with a gap left.
 *
 * From the statement to the end of its values, its tables are taken out of the
 * subscription.  In a cascade the node before us streams each value that it
 * stores as an UPDATE, and one by one these could clash in a unique column.
 */
#include "postgres.h"

#include "access/heaptoast.h"
#include "access/table.h"
#include "access/xact.h"
#include "executor/tuptable.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "apply/column_values.h"
#include "compat.h"
#include "message/message.h"
#include "message/replaying.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "objects/relations.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"

/* A table between a statement and the end of its values. */
typedef struct Waiting
{
	Oid relid;
	SubTransactionId subxact;
	bool was_registered;
	XLogRecPtr position; /* that it was registered with */

	int64 gaps;		  /* rows that have yet to get their values */
	Message *message; /* the statement, and why it failed on these rows */
	char *cause;
} Waiting;

typedef struct SavedRows
{
	Waiting *table;
	TupleDesc descriptor;
	Tuplestorestate *rows;
} SavedRows;

static List *waiting = NIL;

static Waiting *
find_waiting(Oid relid)
{
	ListCell *cell;

	foreach(cell, waiting)
	{
		if (((Waiting *) lfirst(cell))->relid == relid)
			return lfirst(cell);
	}
	return NULL;
}

static Waiting *
add_waiting(Oid relid)
{
	Waiting *table = find_waiting(relid);
	MemoryContext caller;

	if (table != NULL)
		return table;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	table = palloc(sizeof(Waiting));
	*table = (Waiting){.relid = relid, .subxact = GetCurrentSubTransactionId()};
	waiting = lappend(waiting, table);
	MemoryContextSwitchTo(caller);
	return table;
}

static List *
stored_tables(const Message *message)
{
	List *tables = NIL;
	ListCell *cell;
	ListCell *member;

	foreach(cell, message->tables)
	{
		Oid relid = table_by_name(lfirst(cell));

		foreach(member, OidIsValid(relid) ? relation_with_descendants(relid, NoLock) : NIL)
		{
			if (get_rel_relkind(lfirst_oid(member)) == RELKIND_RELATION)
				tables = list_append_unique_oid(tables, lfirst_oid(member));
		}
	}
	return tables;
}

void
column_values_begin(const Message *message)
{
	ListCell *cell;
	ListCell *name;

	foreach(cell, stored_tables(message))
	{
		foreach(name, with_ancestors(lfirst_oid(cell)))
		{
			Oid relid = lfirst_oid(name);
			XLogRecPtr position;
			Waiting *table;

			if (GetSubscriptionRelState(MySubscription->oid, relid, &position) !=
				SUBREL_STATE_READY)
				continue;
			table = add_waiting(relid);
			table->was_registered = true;
			table->position = position;
			RemoveSubscriptionRel(MySubscription->oid, relid);
			CommandCounterIncrement();
		}
	}
}

/* Whether the table is ready, and only out of the subscription until its values have come. */
bool
column_values_holds(Oid relid)
{
	const Waiting *table = find_waiting(relid);

	return table != NULL && table->was_registered;
}

void
column_values_count(Oid relid, int64 rows)
{
	Waiting *table = find_waiting(relid);

	if (table != NULL)
		table->gaps -= rows;
}

/* Of the statement's tables, those that have rows and will get values for them. */
static List *
tables_awaiting_values(const Message *message)
{
	List *tables = NIL;
	ListCell *cell;
	ListCell *name;

	foreach(cell, stored_tables(message))
	{
		Oid relid = lfirst_oid(cell);
		bool held = false;

		foreach(name, with_ancestors(relid))
			held |= column_values_holds(lfirst_oid(name));
		if (held && can_set_role(MySubscription->owner, object_owner(relation_address(relid))) &&
			relation_has_rows(relid))
			tables = lappend_oid(tables, relid);
	}
	return tables;
}

/* Returns the error, if any.  With tables to empty first, it is a trial that leaves nothing. */
static ErrorData *
attempt(Message *message, StatementRunner run, List *emptied)
{
	MemoryContext memory = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	TimestampTz clock = GetCurrentTransactionStartTimestamp();
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(memory);
	PG_TRY();
	{
		ListCell *cell;

		foreach(cell, emptied)
			table_empty_storage(lfirst_oid(cell));
		run(message);
	}
	PG_CATCH();
	{
		replay_reset(clock);
		MemoryContextSwitchTo(memory);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	if (error == NULL && emptied == NIL)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(memory);
	CurrentResourceOwner = owner;
	return error;
}

static SavedRows *
save_rows(Oid relid)
{
	Relation relation = table_open(relid, AccessExclusiveLock);
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync row", ALLOCSET_DEFAULT_SIZES);
	TupleTableSlot *slot = table_slot_create(relation, NULL);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TableScanDesc scan = table_beginscan_strat(relation, snapshot, 0, NULL, true, false);
	SavedRows *saved = palloc(sizeof(SavedRows));

	*saved = (SavedRows){add_waiting(relid), CreateTupleDescCopy(RelationGetDescr(relation)),
						 tuplestore_begin_heap(false, false, work_mem)};
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		MemoryContext caller = MemoryContextSwitchTo(memory);

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slot);
		for (int i = 0; i < saved->descriptor->natts; i++)
			slot->tts_isnull[i] |= TupleDescAttr(saved->descriptor, i)->attisdropped;
		tuplestore_puttuple(
			saved->rows,
			toast_build_flattened_tuple(saved->descriptor, slot->tts_values, slot->tts_isnull));
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	ExecDropSingleTupleTableSlot(slot);
	table_close(relation, NoLock);
	table_empty_storage(relid);
	return saved;
}

/* A column that is new, or has another type, is left null. */
static void
restore_rows(SavedRows *saved)
{
	Relation relation = table_open(saved->table->relid, AccessExclusiveLock);
	TupleDesc descriptor = RelationGetDescr(relation);
	TupleTableSlot *before = MakeSingleTupleTableSlot(saved->descriptor, &TTSOpsMinimalTuple);
	TupleTableSlot *row = table_slot_create(relation, NULL);
	Oid key;

	saved->table->gaps = tuplestore_tuple_count(saved->rows);
	while (tuplestore_gettupleslot(saved->rows, true, false, before))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(before);
		ExecStoreAllNullTuple(row);
		for (int i = 0; i < saved->descriptor->natts; i++)
		{
			if (TupleDescAttr(descriptor, i)->atttypid !=
				TupleDescAttr(saved->descriptor, i)->atttypid)
				continue;
			row->tts_values[i] = before->tts_values[i];
			row->tts_isnull[i] = before->tts_isnull[i];
		}

		/* Our own subscribers still have these rows. */
		table_tuple_insert(relation, row, GetCurrentCommandId(true), TABLE_INSERT_NO_LOGICAL, NULL);
	}
	ExecDropSingleTupleTableSlot(before);
	ExecDropSingleTupleTableSlot(row);
	tuplestore_end(saved->rows);
	key = loader_key_index(relation);
	table_close(relation, NoLock);
	CommandCounterIncrement();

	/* The others are rebuilt after the last value. */
	if (OidIsValid(key))
		rebuild_index(key, get_rel_persistence(key));
}

/* As much of a message as a failure shows, for the rest of the transaction. */
static Message *
remember(const Message *message)
{
	Message *copy = MemoryContextAllocZero(TopTransactionContext, sizeof(Message));

	copy->id = message->id;
	copy->type = message->type;
	copy->lsn = message->lsn;
	copy->timestamp = message->timestamp;
	copy->data = MemoryContextStrdup(TopTransactionContext, message->data);
	copy->role = MemoryContextStrdup(TopTransactionContext, message->role);
	return copy;
}

static bool
may_depend_on_rows(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	return error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE &&
		   category != ERRCODE_TRANSACTION_ROLLBACK && category != ERRCODE_OPERATOR_INTERVENTION &&
		   category != ERRCODE_INSUFFICIENT_RESOURCES;
}

void
column_values_run(Message *message, StatementRunner run)
{
	ErrorData *error = attempt(message, run, NIL);
	List *saved_tables = NIL;
	List *tables;
	ErrorData *other;
	ListCell *cell;

	if (error == NULL)
		return;
	if (!may_depend_on_rows(error) || (tables = tables_awaiting_values(message)) == NIL)
		ReThrowError(error);

	/* A replay that is bound to fail is retried for ever, so find out before copying anything. */
	if ((other = attempt(message, run, tables)) != NULL)
		ReThrowError(other);
	foreach(cell, tables)
		saved_tables = lappend(saved_tables, save_rows(lfirst_oid(cell)));
	run(message);
	message = remember(message);
	foreach(cell, saved_tables)
	{
		SavedRows *saved = lfirst(cell);

		restore_rows(saved);
		saved->table->message = message;
		saved->table->cause = MemoryContextStrdup(TopTransactionContext, error->message);
	}
}

/* A gap is the failure of the statement, which takes the place of the message at hand. */
void
column_values_end(Message *message)
{
	ListCell *cell;

	foreach(cell, waiting)
	{
		const Waiting *table = lfirst(cell);

		if (table->gaps > 0)
		{
			*message = *table->message;
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg_internal("%s", table->cause),
				errdetail("The publisher's values do not reach %lld of the rows of table \"%s\".",
						  (long long) table->gaps, relation_name(table->relid)));
		}
		if (table->was_registered &&
			table_state(MySubscription->oid, table->relid) == SUBREL_STATE_UNKNOWN)
			add_relation_state_at(MySubscription->oid, table->relid, SUBREL_STATE_READY,
								  table->position);
	}
	waiting = NIL;
	CommandCounterIncrement();
}

static void
transaction_event(XactEvent event, void *argument)
{
	if (waiting != NIL && (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE))
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the transaction ends before the values that its statement announced"),
				errhint("Pass over it with ALTER SUBSCRIPTION ... SKIP, and see ddl_sync.diff()."));
	waiting = NIL;
}

static void
subtransaction_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					 void *argument)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && waiting != NIL &&
		   ((Waiting *) llast(waiting))->subxact >= subxact)
		waiting = list_delete_last(waiting);
}

void
column_values_init(void)
{
	RegisterXactCallback(transaction_event, NULL);
	RegisterSubXactCallback(subtransaction_event, NULL);
}
