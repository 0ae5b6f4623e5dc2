/*
 * deferred_indexes.c
 *	  Builds the indexes of an empty table once, after a COPY has filled it.
 *
 * Sorting all rows is several times cheaper than inserting them one by one.  The indexes are marked
 * as not ready before the first row, and get new files after the last.  That is one transaction,
 * so all others see whole indexes throughout, and an error or a crash leaves nothing to mend.
 *
 * REINDEX would lock the table against the apply worker, which opens it for each change that it
 * passes over, and the indexes against all readers.  So the locks here are weaker:
 *
 * - ShareLock on the indexes keeps out whoever would really store a row, from the start.  With the
 *	 table empty then, this transaction sees every row that anyone will.  An index can therefore be
 *	 built from a snapshot, as by CREATE INDEX CONCURRENTLY, whose parallel workers lock out nobody.
 * - Readers go on with the old files.  Only the commit, which removes those, needs them gone.
 *
 * Where any of this is not to be had, a table keeps its indexes up row by row.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/pg_trigger.h"
#include "commands/progress.h"
#include "commands/trigger.h"
#include "partitioning/partdesc.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "compat.h"
#include "objects/deferred_indexes.h"
#include "objects/relations.h"
#include "objects/unbuilt_index.h"
#include "util/lock.h"
#include "util/transaction.h"
#include "util/user.h"

typedef struct DeferredIndex
{
	Oid table;
	Oid index;
	aminsert_function insert; /* that of its access method, if skip_insert() has taken its place */
	bool is_due;
	bool has_new_file;
} DeferredIndex;

static TransactionList deferred;

/* Such a trigger may well look up each row in its table, or need an index for ON CONFLICT. */
static bool
fires_own_trigger(Relation table)
{
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (!trigger->tgisinternal && TRIGGER_FOR_INSERT(trigger->tgtype) &&
			(trigger->tgenabled == TRIGGER_FIRES_ALWAYS ||
			 trigger->tgenabled == TRIGGER_FIRES_ON_REPLICA))
			return true;
	}
	return false;
}

/* Return true if no transaction can see a row.  Those of a copy that has failed do not count. */
static bool
is_empty_for_all(Relation table)
{
	TupleTableSlot *row = table_slot_create(table, NULL);
	SnapshotData snapshot = {0};
	TableScanDesc scan;
	bool has_row;

	InitNonVacuumableSnapshot(snapshot, GlobalVisTestFor(table));
	scan = table_beginscan(table, &snapshot, 0, NULL);
	has_row = table_scan_getnextslot(scan, ForwardScanDirection, row);
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	return !has_row;
}

/*
 * COPY has read the flags of its target's indexes before it fires any trigger.  It passes what it
 * has read to the access method, so that is where it can be put right, at the first row.
 */
static bool
skip_insert(Relation index, Datum *values, bool *nulls, ItemPointer row, Relation table,
			IndexUniqueCheck check, bool is_unchanged, IndexInfo *info)
{
	info->ii_ReadyForInserts = false;
	return true;
}

/* From 19 on, all indexes of an access method share its functions, so this one gets a copy. */
static void
set_insert_function(Relation index, aminsert_function insert)
{
	IndexAmRoutine *functions = MemoryContextAlloc(index->rd_indexcxt, sizeof(IndexAmRoutine));

	*functions = *index->rd_indam;
	functions->aminsert = insert;
	index->rd_indam = functions;
}

static void
defer_index(Oid table, Oid oid, bool is_open)
{
	DeferredIndex *entry = MemoryContextAlloc(TopTransactionContext, sizeof(DeferredIndex));

	*entry = (DeferredIndex){.table = table, .index = oid, .is_due = true};
	transaction_list_add(&deferred, entry);

	/*
	 * By indcheckxmin, no query of this transaction reads the index.  It stays valid, or else the
	 * table would have no replica identity for those who decode these rows.
	 */
	index_set_state(oid, false, true, true);
	if (is_open)
	{
		Relation index = index_open(oid, NoLock);

		entry->insert = index->rd_indam->aminsert;
		set_insert_function(index, skip_insert);
		index_close(index, NoLock);
	}
}

static void
defer_indexes_of(Relation table, bool is_open)
{
	List *indexes = NIL;
	List *locks = NIL;

	if (table->rd_rel->relam != HEAP_TABLE_AM_OID)
		return;

	/* An invalid index is the business of whoever has begun to build or to drop it. */
	foreach_oid(index, RelationGetIndexList(table))
	{
		if (index_is_invalid(index))
			continue;
		indexes = lappend_oid(indexes, index);
		locks = lappend(locks, relation_lock_request(index, ShareLock));
	}

	/* The first look spares the writers of a table that is in use. */
	if (indexes == NIL || !is_empty_for_all(table) || !lock_all_soon(locks))
		return;
	if (!is_empty_for_all(table))
	{
		unlock_all(locks);
		return;
	}
	foreach_oid(index, indexes)
	{
		if (relation_exists(index) && !index_is_invalid(index))
			defer_index(RelationGetRelid(table), index, is_open);
	}
}

/* Go by the order of the bounds.  A query locks indexes in that order, so the commit does too. */
static void
defer_in_tree(Relation table, bool is_target)
{
	PartitionDesc partitions;
	List *members = NIL;

	check_stack_depth();
	if (fires_own_trigger(table))
		return;
	if (table->rd_rel->relkind == RELKIND_RELATION)
		defer_indexes_of(table, is_target);
	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return;
	partitions = RelationGetPartitionDesc(table, true);
	for (int i = 0; i < partitions->nparts; i++)
		members = lappend_oid(members, partitions->oids[i]);
	foreach_oid(member, members)
	{
		Relation partition = try_table_open(member, RowExclusiveLock);

		if (partition == NULL)
			continue;
		defer_in_tree(partition, false);
		table_close(partition, NoLock);
	}
}

/*
 * Defer the indexes of a table, or those of its partitions, as far as that can be done.  Call this
 * in a BEFORE STATEMENT trigger of the COPY.  After an error the process must exit.
 */
void
deferred_indexes_begin(Relation target)
{
	defer_in_tree(target, true);
}

static void
describe_build(void *name)
{
	errcontext("building index \"%s\" after the copy of its table", (const char *) name);
}

/* Give an index a new file with all rows.  That checks a unique or exclusion constraint too. */
static void
build(Relation table, Relation index)
{
	ErrorContextCallback context = {error_context_stack, describe_build,
									relation_name(RelationGetRelid(index))};
	UserContext user;
	IndexInfo *info;

	/*
	 * The parallel workers take this lock.  Its holder may be a VACUUM or a CREATE INDEX
	 * CONCURRENTLY that is waiting for this transaction, and then the build must do without them.
	 */
	bool may_be_parallel = lock_all_soon(
		list_make1(relation_lock_request(RelationGetRelid(table), ShareUpdateExclusiveLock)));

	error_context_stack = &context;
	pgstat_progress_start_command(PROGRESS_COMMAND_CREATE_INDEX, RelationGetRelid(table));
	pgstat_progress_update_param(PROGRESS_CREATEIDX_COMMAND, PROGRESS_CREATEIDX_COMMAND_REINDEX);
	pgstat_progress_update_param(PROGRESS_CREATEIDX_INDEX_OID, RelationGetRelid(index));
	pgstat_progress_update_param(PROGRESS_CREATEIDX_ACCESS_METHOD_OID, index->rd_rel->relam);

	/* Even reading an index's expressions can call their functions. */
	become_role(table->rd_rel->relowner, &user);
	info = BuildIndexInfo(index);
	info->ii_Concurrent = true;
	RelationSetNewRelfilenumber(index, index->rd_rel->relpersistence);
	index_build(table, index, info, true, may_be_parallel);
	leave_role(&user);
	pgstat_progress_end_command();
	error_context_stack = context.previous;
}

/* Build the deferred indexes, after the last row. */
void
deferred_indexes_build(void)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync index", ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);

	CommandCounterIncrement();
	foreach_ptr(DeferredIndex, entry, deferred.items)
	{
		Relation table;
		Relation index;

		if (!entry->is_due)
			continue;
		table = table_open(entry->table, NoLock);
		index = index_open(entry->index, NoLock);
		if (entry->insert != NULL)
			set_insert_function(index, entry->insert);
		entry->has_new_file = RelationGetNumberOfBlocks(table) > 0;
		if (entry->has_new_file)
			build(table, index);
		index_close(index, NoLock);
		table_close(table, NoLock);
		index_set_state(entry->index, true, true, false);
		entry->is_due = false;
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

/* Call a function with the locks that keep readers from the old files.  It may wait with no limit.
 */
static void
exclude_readers(bool (*how)(void *locks))
{
	List *locks = NIL;
	ErrorData *error;
	int level;

	foreach_ptr(const DeferredIndex, entry, deferred.items)
	{
		if (entry->has_new_file)
			locks = lappend(locks, relation_lock_request(entry->index, AccessExclusiveLock));
	}
	if (locks == NIL)
		return;
	level = NewGUCNestLevel();
	(void) set_config_option("ddl_sync.lock_timeout", "0", PGC_SUSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, ERROR, false);
	error = try_in_subtransaction(how, locks);
	if (error != NULL && error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE)
		ereport(
			ERROR, errcode(ERRCODE_T_R_DEADLOCK_DETECTED),
			errmsg(
				"the copy gives way to a transaction that has read its table, and now waits for it"),
			errhint("The copy will begin again. Do not write to the table until it is ready."));
	if (error != NULL)
		ReThrowError(error);
	AtEOXact_GUC(false, level);
}

/* All holders are listed first.  Under steady queries, each index would otherwise have new ones. */
static bool
outlast_present_readers(void *locks)
{
	List *readers = NIL;

	foreach_ptr(const LockRequest, lock, (List *) locks)
	{
		int count;
		VirtualTransactionId *holders = GetLockConflicts(&lock->tag, lock->mode, &count);

		for (int i = 0; i < count; i++)
		{
			VirtualTransactionId *reader = palloc(sizeof(VirtualTransactionId));

			*reader = holders[i];
			readers = lappend(readers, reader);
		}
		pfree(holders);
	}
	foreach_ptr(const VirtualTransactionId, reader, readers)
		lock_wait_for(*reader, linitial((List *) locks), GetCurrentTimestamp());
	return true;
}

/* Wait for the transactions that have read the table so far.  Nobody queues behind this wait. */
void
deferred_indexes_await_readers(void)
{
	exclude_readers(outlast_present_readers);
}

/* A reader may lock partitions in any order, and a deadlock would cost the whole copy. */
static bool
lock_all_or_none(void *locks)
{
	(void) lock_all(locks);
	return true;
}

/* Make the new files everyone's.  Call this just before the commit, since it keeps out readers. */
void
deferred_indexes_hand_over(void)
{
	/* No index is committed unbuilt, even if the trigger after the COPY has not fired. */
	deferred_indexes_build();
	exclude_readers(lock_all_or_none);
	foreach_ptr(const DeferredIndex, entry, deferred.items)
	{
		if (entry->has_new_file)
		{
			Relation index = index_open(entry->index, NoLock);

			TransferPredicateLocksToHeapRelation(index);
			index_close(index, NoLock);
		}
	}
}
