/*
 * mend_rows.c
 *	  Gives one table exactly the rows that the publisher has in a repair's snapshot.
 *
 * It is one transaction, under a lock that lets readers in.  All wrong rows are deleted before
 * any right one is stored, so that no unique index is in the way.  A row that comes back under
 * its key keeps the values of the subscriber's own columns.  The deleted rows are retired.
 *
 * No trigger fires, so foreign keys hold again only when all tables are done.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "apply/retire_rows.h"
#include "compat.h"
#include "inspect/row_comparison.h"
#include "message/row_text.h"
#include "message/write_rows.h"
#include "objects/catalog.h"
#include "objects/objects.h"
#include "options/scope.h"
#include "repair/mend_rows.h"
#include "subscription/drift_guard.h"
#include "subscription/loader.h"
#include "subscription/own_ddl.h"
#include "subscription/tablesync.h"
#include "subscription/worker.h"
#include "util/strings.h"

#define ROWS_PER_FETCH 1000

/* A row to fetch, and the deleted one with its key.  If there is none, its TID is invalid. */
typedef struct WantedRow
{
	RowHash theirs;
	RowHash ours;
} WantedRow;

typedef struct Mending
{
	RowComparison comparison;
	List *columns;				 /* the names of those that the publisher sends */
	uint64 key;					 /* that the merge is at */
	StringInfoData unmatched[2]; /* its RowHashes that the other node lacks, by is_publisher */
	RetiringRows **retiring;	 /* for each leaf, or NULL */
	BufFile *wanted;			 /* WantedRows */
	MemoryContext scratch;
	int64 changed;
	int64 added;
	int64 removed;
} Mending;

static RowHash *
last_of(const StringInfoData *hashes)
{
	return hashes->len > 0 ? (RowHash *) (hashes->data + hashes->len) - 1 : NULL;
}

static bool
pop_hash(StringInfo hashes, RowHash *hash)
{
	if (hashes->len == 0)
		return false;
	*hash = *last_of(hashes);
	hashes->len -= sizeof(RowHash);
	return true;
}

/* Return one of the subscriber's rows, even a deleted one.  The caller drops the slot. */
static TupleTableSlot *
local_row(const Mending *mending, const RowHash *hash)
{
	Relation leaf =
		table_open(list_nth_oid(mending->comparison.local.leaves, (int) hash->leaf), NoLock);
	TupleTableSlot *row = table_slot_create(leaf, NULL);
	ItemPointerData tid = hash->tid;

	if (!table_tuple_fetch_row_version(leaf, &tid, SnapshotAny, row))
		elog(ERROR, "could not fetch a row of \"%s\"", RelationGetRelationName(leaf));
	table_close(leaf, NoLock);
	return row;
}

static void
delete_row(Mending *mending, RowHash *hash)
{
	bool retires = !mending->comparison.published->is_view;
	Relation leaf =
		table_open(list_nth_oid(mending->comparison.local.leaves, (int) hash->leaf), NoLock);
	MemoryContext caller;

	if (retires && mending->retiring[hash->leaf] == NULL)
		mending->retiring[hash->leaf] = retiring_rows_begin(RelationGetRelid(leaf));
	caller = MemoryContextSwitchTo(mending->scratch);
	if (retires)
	{
		TupleTableSlot *row = local_row(mending, hash);

		retiring_rows_add(mending->retiring[hash->leaf], row);
		ExecDropSingleTupleTableSlot(row);
	}
	simple_table_tuple_delete(leaf, &hash->tid, mending->comparison.local.snapshot);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(mending->scratch);
	table_close(leaf, NoLock);
}

/* Delete the subscriber's wrong rows of one key, and note the publisher's that it lacks. */
static void
close_key(Mending *mending)
{
	WantedRow row;

	while (pop_hash(&mending->unmatched[true], &row.theirs))
	{
		memset(&row.ours, 0, sizeof(row.ours));
		if (pop_hash(&mending->unmatched[false], &row.ours))
		{
			delete_row(mending, &row.ours);
			mending->changed++;
		}
		else
			mending->added++;
		BufFileWrite(mending->wanted, &row, sizeof(row));
	}
	while (pop_hash(&mending->unmatched[false], &row.ours))
	{
		if (mending->comparison.allows_extra_rows)
			continue;
		delete_row(mending, &row.ours);
		mending->removed++;
	}
}

/* Equal rows lie together, so each cancels the last unmatched one of the other node. */
static void
take_hash(const RowHash *hash, void *argument)
{
	Mending *mending = argument;
	StringInfo others = &mending->unmatched[!hash->is_publisher];

	if (hash->key != mending->key)
		close_key(mending);
	mending->key = hash->key;
	if (last_of(others) != NULL && last_of(others)->row == hash->row)
		others->len -= sizeof(RowHash);
	else
		appendBinaryStringInfo(&mending->unmatched[hash->is_publisher], (const char *) hash,
							   sizeof(RowHash));
}

/* Fetch and store the first of some rows, as many as the publisher sends at once.  Return how many.
 */
static int
store_some(const Mending *mending, const WantedRow *rows, int count)
{
	const RowComparison *comparison = &mending->comparison;
	RowHash *hashes = palloc(sizeof(RowHash) * count);
	const char *json;
	int stored = 0;
	int sent = 0;

	for (int i = 0; i < count; i++)
		hashes[i] = rows[i].theirs;
	json =
		remote_value(comparison->remote, psprintf("SELECT ddl_sync.verify_values(%s)",
												  bytea_literal(hashes, sizeof(RowHash) * count)));
	foreach_oid(leaf, comparison->local.leaves)
	{
		RowReader *reader =
			row_reader_create(json, (int) strlen(json), list_length(mending->columns));
		Loader *loader = loader_open(leaf, mending->columns, LOAD_CONCURRENT);
		char **texts;

		for (sent = 0; sent < count && (texts = row_read(reader)) != NULL; sent++)
		{
			TupleTableSlot *old = ItemPointerIsValid(&rows[sent].ours.tid)
									  ? local_row(mending, &rows[sent].ours)
									  : NULL;

			stored += loader_add_over(loader, texts, old, leaf != comparison->local.relid);
			if (old != NULL)
				ExecDropSingleTupleTableSlot(old);
		}
		loader_close(loader, true);
	}
	if (sent == 0 || stored < sent)
		ereport(ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("no partition of table \"%s\" takes some of the publisher's rows",
					   comparison->published->qualified),
				errhint("Create the partitions that it lacks."));
	return sent;
}

static void
store_wanted(const Mending *mending)
{
	WantedRow *rows = palloc(sizeof(WantedRow) * ROWS_PER_FETCH);
	int64 done = 0;
	int count;

	if (BufFileSeek(mending->wanted, 0, 0, SEEK_SET) != 0)
		elog(ERROR, "could not rewind a temporary file");
	while ((count = (int) (BufFileRead(mending->wanted, rows, sizeof(WantedRow) * ROWS_PER_FETCH) /
						   sizeof(WantedRow))) > 0)
	{
		for (int first = 0; first < count;)
		{
			MemoryContext caller = MemoryContextSwitchTo(mending->scratch);

			first += store_some(mending, rows + first, count - first);
			MemoryContextSwitchTo(caller);
			MemoryContextReset(mending->scratch);
		}
		done += count;
		if (report_is_due() && done < mending->changed + mending->added)
			ereport(NOTICE, errmsg("repair: stored %lld of %lld rows of \"%s\"", (long long) done,
								   (long long) (mending->changed + mending->added),
								   mending->comparison.published->qualified));
	}
}

/* PostgreSQL does not stream a materialized view's rows, so tell this node's own subscribers. */
static void
relay_view(Oid view, CommandId since)
{
	Message *refresh = message_new(SORT_AUTHORS, KIND_VIEW);

	refresh->data = psprintf("REFRESH MATERIALIZED VIEW CONCURRENTLY %s", relation_name(view));
	refresh->role = GetUserNameFromId(object_owner(relation_address(view)), false);
	send_view_changes(
		refresh, view, since,
		publications_for_table(publications_carrying(publications_on(), KIND_VIEW), InvalidOid));
}

static void
write_differences(const Repair *repair, Mending *mending)
{
	const HashedTable *local = &mending->comparison.local;
	const char *table = mending->comparison.published->qualified;
	const char *summary;
	CommandId before;

	foreach_oid(leaf, local->leaves)
		check_may_become(object_owner(relation_address(leaf)));
	drift_check_table(local->relid);
	foreach_ptr(const HashedColumn, column, local->columns)
		mending->columns = lappend(mending->columns, unconstify(char *, column->name));
	mending->retiring = palloc0(sizeof(RetiringRows *) * list_length(local->leaves));
	mending->wanted = BufFileCreateTemp(false);
	mending->scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync rows", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&mending->unmatched[false]);
	initStringInfo(&mending->unmatched[true]);

	before = GetCurrentCommandId(false);
	merge_hashes(&mending->comparison, take_hash, mending);
	close_key(mending);
	CommandCounterIncrement();
	store_wanted(mending);
	BufFileClose(mending->wanted);
	for (int i = 0; i < list_length(local->leaves); i++)
	{
		if (mending->retiring[i] != NULL)
			retire_rows_locally(repair_cause(repair, table), mending->retiring[i]);
	}
	if (mending->changed + mending->added + mending->removed == 0)
		return;
	if (mending->comparison.published->is_view)
		relay_view(local->relid, before);
	summary = psprintf("rows of %s: %lld changed, %lld added, %lld removed", table,
					   (long long) mending->changed, (long long) mending->added,
					   (long long) mending->removed);
	repair_note(repair, table, summary);
	ereport(NOTICE, errmsg("repair: %s", summary));
}

/* Make a materialized view unreadable if the publisher's is, as after REFRESH ... WITH NO DATA. */
static void
follow_unpopulated(Repair *repair, const PublishedTable *view, Oid relid)
{
	char *sql = psprintf("REFRESH MATERIALIZED VIEW %s WITH NO DATA", view->qualified);

	if (view->is_populated || !matview_is_populated(relid))
		return;
	run_own_ddl(object_owner(relation_address(relid)), sql);
	repair_note(repair, view->qualified, sql);
}

/* A RepairStep for a PublishedTable.  The caller ends the transaction on the publisher. */
void
mend_rows(Repair *repair, void *argument)
{
	const PublishedTable *published = argument;
	Mending mending = {{repair->remote, repair->subscription, published}};
	HashedTable *local = &mending.comparison.local;

	if (!open_local_table(&mending.comparison))
	{
		if (published->is_view)
			return;
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the subscriber has no such table"));
	}
	if (!published->gets_changes)
		ereport(WARNING, errmsg("repair: the rows of \"%s\" are not mended", published->qualified),
				errdetail("Its inserts or updates are not published, so it may differ."));
	else if (!published->is_equal || !published->is_populated)
	{
		check_may_become(object_owner(relation_address(local->relid)));
		(void) lock_leaves_in(local->relid, ExclusiveLock);
		local->snapshot = local->witness = RegisterSnapshot(GetLatestSnapshot());
		repair->is_outdated =
			!begin_on_publisher(&mending.comparison, repair_begin_snapshot(repair)) ||
			!compare_sums(&mending.comparison);
		if (!repair->is_outdated && mending.comparison.wanted != NULL)
			write_differences(repair, &mending);
		UnregisterSnapshot(local->snapshot);
		if (!repair->is_outdated && published->is_view)
			follow_unpopulated(repair, published, local->relid);
	}

	/* This commits with the rows, so the subscription is safe to enable whenever the repair ends.
	 */
	if (!repair->is_outdated && !published->is_view &&
		(published->gets_changes ||
		 table_state(repair->subscription->oid, local->relid) == SUBREL_STATE_UNKNOWN))
		table_set_level(repair->subscription, local->relid, repair->position);
}
