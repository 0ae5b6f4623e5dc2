/*
 * verify.c
 *	  ddl_sync.verify(): compares the rows of a subscriber with its publisher's.
 *
 * While the application writes, no snapshot of the subscriber matches one of
 * the publisher.  So each node takes two, in this order:
 *
 *		subscriber's witness
 *		publisher's snapshot
 *		  (the subscription catches up with that snapshot)
 *		subscriber's snapshot
 *		publisher's witness
 *
 * A version of a row that both of a node's snapshots see is "steady".  It
 * existed throughout the moment that the other node's snapshot stands for, so
 * that snapshot must have it too.  Only a steady row with no counterpart is a
 * difference.  A row that changed within that moment is not judged.  The
 * moment is as long as the subscription's lag, however long the scans take.
 *
 * That is needed only for the tables that equal_tables.c has not found equal.
 *
 * Both nodes hold the lock of a reader on one table at a time.  The subscriber
 * takes its lock after catching up, as the stream may need the table first.  If the
 * stream has rewritten the table meanwhile, the comparison begins again.  The publisher
 * keeps its lock for that, so no further rewrite can be on its way.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_subscription_rel.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/tuptable.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/tuplesort.h"

#include "compat.h"
#include "define/view.h"
#include "inspect/equal_tables.h"
#include "inspect/row_comparison.h"
#include "inspect/row_hash.h"
#include "objects/kinds.h"
#include "objects/node_local.h"
#include "objects/relations.h"
#include "options/store.h"
#include "options/subscription.h"
#include "subscription/progress.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/arguments.h"
#include "util/strings.h"
#include "util/transaction.h"

PG_FUNCTION_INFO_V1(ddl_sync_verify);

#define MAX_EXAMPLES 10
#define MAX_ATTEMPTS 5

/*
 * The wait for the subscription ends after this long with no progress, or this many errors.
 * A shorter lock_timeout, such as that of a cutover, takes the place of the time.
 */
#define STALL_MS 60000
#define STALL_ERRORS 2

/* A table whose rows differ.  A count is negative if it is not known. */
typedef struct RowDifference
{
	const char *table; /* qualified and quoted */
	int64 publisher_rows;
	int64 subscriber_rows;
	int64 differing_rows;
	List *examples;
} RowDifference;

typedef enum Verdict
{
	VERDICT_EQUAL,
	VERDICT_DIFFERENT,
	VERDICT_TRY_AGAIN
} Verdict;

/* One attempt to compare one table. */
typedef struct Comparison
{
	RowComparison rows;
	const char *first; /* what the publisher runs before it */
	RowDifference result;
	Verdict verdict; /* of the latest attempt */
} Comparison;

/* What the sorted hashes hold for one key.  The arrays are indexed by RowHash.is_publisher. */
typedef struct KeyTally
{
	int64 rows[2]; /* with the current row hash */
	int64 steady[2];
	RowHash last_steady[2];
	int64 unmatched[2]; /* steady rows of the key that the other node lacks */
	RowHash example;
	RowHash previous;
	int examples; /* of the table, so far */
	Comparison *comparison;
} KeyTally;

/* Return true unless the table of a Comparison has a copy that is yet to end. */
static bool
is_copied(const Subscription *subscription, const void *comparison)
{
	const PublishedTable *published = ((const Comparison *) comparison)->rows.published;
	char state =
		table_state(subscription->oid, relation_by_name(published->schema, published->name));

	return state == SUBREL_STATE_UNKNOWN || state == SUBREL_STATE_READY;
}

/* Wait until the table has all that the publisher's snapshot sees, or raise an error. */
static void
await_publisher_snapshot(const Comparison *comparison)
{
	const Subscription *subscription = comparison->rows.subscription;
	XLogRecPtr position =
		lsn_parse(remote_value(comparison->rows.remote, "SELECT ddl_sync.verify_position()"));
	TimestampTz moved = GetCurrentTimestamp();
	XLogRecPtr furthest = InvalidXLogRecPtr;
	int stall_ms = LockTimeout > 0 ? Min(LockTimeout, STALL_MS) : STALL_MS;
	int errors = 0;

	for (;;)
	{
		TimestampTz report =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), Min(REPORT_INTERVAL_MS, stall_ms));
		AwaitResult result = await_position(subscription, position, report);
		XLogRecPtr received = progress_read(subscription->oid).received;
		bool has_reached = result == AWAIT_DONE;

		if (has_reached)
			result = await_condition(subscription, is_copied, comparison, report);
		if (result == AWAIT_DONE)
			return;

		/* A copy gives no sign of its progress, and may take hours. */
		if (has_reached || received > furthest)
			moved = GetCurrentTimestamp();
		furthest = Max(furthest, received);
		errors += result == AWAIT_FAILED;
		if (result == AWAIT_DISABLED || errors == STALL_ERRORS ||
			TimestampDifferenceExceeds(moved, GetCurrentTimestamp(), stall_ms))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot verify \"%s\" while subscription \"%s\" is %s",
						   comparison->rows.published->qualified, subscription->name,
						   subscription->enabled ? "not catching up" : "disabled"),
					errdetail("Rows that are on their way cannot be told from rows that differ."),
					errhint("See ddl_sync.status, and get the subscription running."));
		if (report_is_due())
			ereport(NOTICE, errmsg("waiting for subscription \"%s\" to %s", subscription->name,
								   has_reached ? "copy the table" : "catch up"));
	}
}

/* Count the steady rows of one row hash that the other node lacks. */
static void
close_row(const Comparison *comparison, KeyTally *tally)
{
	/* The subscriber's comes last, since its key can be shown without a query. */
	for (int side = 1; side >= 0; side--)
	{
		int64 unmatched = tally->steady[side] - tally->rows[!side];

		if (unmatched <= 0 || (side == 0 && comparison->rows.allows_extra_rows))
			continue;
		if (side == 0 || tally->unmatched[0] == 0)
			tally->example = tally->last_steady[side];
		tally->unmatched[side] += unmatched;
	}
	memset(tally->rows, 0, sizeof(tally->rows));
	memset(tally->steady, 0, sizeof(tally->steady));
}

/* Count a key's differences.  A changed row is unmatched on both nodes, and counts once. */
static void
close_key(Comparison *comparison, KeyTally *tally)
{
	int64 differing = Max(tally->unmatched[0], tally->unmatched[1]);
	char *key;

	memset(tally->unmatched, 0, sizeof(tally->unmatched));
	comparison->result.differing_rows += differing;
	if (differing == 0 || tally->examples == MAX_EXAMPLES)
		return;
	tally->examples++;
	if (tally->example.is_publisher)
		key = remote_value(comparison->rows.remote,
						   psprintf("SELECT ddl_sync.verify_key(%s)",
									bytea_literal(&tally->example, sizeof(RowHash))));
	else
		key = hashed_row_key(&comparison->rows.local, &tally->example);
	if (key != NULL)
		comparison->result.examples = lappend(comparison->result.examples, key);
}

static void
tally_hash(const RowHash *hash, void *argument)
{
	KeyTally *tally = argument;

	if (hash->key != tally->previous.key || hash->row != tally->previous.row)
		close_row(tally->comparison, tally);
	if (hash->key != tally->previous.key)
		close_key(tally->comparison, tally);
	tally->rows[hash->is_publisher]++;
	if (hash->is_steady)
	{
		tally->steady[hash->is_publisher]++;
		tally->last_steady[hash->is_publisher] = *hash;
	}
	tally->previous = *hash;
}

/*
 * Return true if a leaf has got new storage since the witness snapshot.  What
 * was written into that may be visible to all snapshots, and so look steady.
 */
static bool
was_rewritten(const HashedTable *table)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	bool rewritten = false;
	ListCell *cell;

	foreach(cell, table->leaves)
	{
		Relation leaf = table_open(lfirst_oid(cell), NoLock);
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple before;

		ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(lfirst_oid(cell)));
		scan = systable_beginscan(catalog, ClassOidIndexId, true, table->witness, 1, &key);
		before = systable_getnext(scan);
		rewritten |= !HeapTupleIsValid(before) ||
					 ((Form_pg_class) GETSTRUCT(before))->relfilenode != leaf->rd_rel->relfilenode;
		systable_endscan(scan);
		table_close(leaf, NoLock);
	}
	table_close(catalog, AccessShareLock);
	return rewritten;
}

/* Compare a table that both nodes have locked, in the snapshots that they have taken. */
static Verdict
compare_snapshots(Comparison *comparison)
{
	KeyTally tally = {.comparison = comparison};

	if (was_rewritten(&comparison->rows.local) || !compare_sums(&comparison->rows))
		return VERDICT_TRY_AGAIN;
	if (comparison->rows.wanted == NULL)
		return VERDICT_EQUAL;
	comparison->result.publisher_rows = comparison->rows.publisher_rows;
	comparison->result.subscriber_rows = comparison->rows.subscriber_rows;
	merge_hashes(&comparison->rows, tally_hash, &tally);
	close_row(comparison, &tally);
	close_key(comparison, &tally);
	return comparison->result.differing_rows > 0 ? VERDICT_DIFFERENT : VERDICT_EQUAL;
}

/* Judge a table that the subscriber lacks.  Only a superuser learns how many rows it has. */
static Verdict
compare_with_nothing(Comparison *comparison)
{
	const uint64 *sums;

	comparison->rows.buckets = 1;
	sums = superuser() ? publisher_sums(&comparison->rows) : NULL;
	comparison->result.publisher_rows = sums != NULL ? (int64) sums[1] : -1;
	comparison->result.differing_rows = comparison->result.publisher_rows;
	comparison->result.subscriber_rows = -1;
	return VERDICT_DIFFERENT;
}

static Verdict
compare_with_local_table(Comparison *comparison)
{
	HashedTable *local = &comparison->rows.local;
	Verdict verdict;

	if (!open_local_table(&comparison->rows))
		return compare_with_nothing(comparison);
	local->snapshot = RegisterSnapshot(GetLatestSnapshot());
	verdict = !is_copied(comparison->rows.subscription, comparison) ? VERDICT_TRY_AGAIN
																	: compare_snapshots(comparison);
	UnregisterSnapshot(local->snapshot);
	return verdict;
}

static void
compare_once(void *argument)
{
	Comparison *comparison = argument;

	comparison->verdict = VERDICT_EQUAL;
	comparison->rows.local.witness = RegisterSnapshot(GetLatestSnapshot());
	if (begin_on_publisher(&comparison->rows, comparison->first))
	{
		await_publisher_snapshot(comparison);
		comparison->verdict = compare_with_local_table(comparison);
	}
}

/*
 * Make one attempt, in a subtransaction.  Rolling back frees the subscriber's locks,
 * which would hold up replay until the last table is done.
 */
static Verdict
attempt(Comparison *comparison)
{
	run_and_roll_back(compare_once, comparison);
	return comparison->verdict;
}

/* Raise an error if the user may not read the subscriber's table.  This takes a RowComparison. */
static void
check_local_rights(void *rows)
{
	(void) open_local_table(rows);
}

/* Return how a table differs, or NULL if it does not. */
static RowDifference *
compare_table(Remote *remote, const Subscription *subscription, const PublishedTable *published)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync verify", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Verdict verdict = VERDICT_TRY_AGAIN;
	RowDifference *difference = NULL;
	Comparison comparison;
	ListCell *cell;

	/* Whoever may not read the table is told so at once, whatever state the subscription is in. */
	run_and_roll_back(check_local_rights, &(RowComparison){remote, subscription, published});
	for (int number = 0; verdict == VERDICT_TRY_AGAIN; number++)
	{
		if (number == MAX_ATTEMPTS)
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("\"%s\" keeps being rewritten or repartitioned", published->qualified),
					errhint("Verify it when no migration runs."));
		comparison = (Comparison){{remote, subscription, published}, number == 0 ? "BEGIN; " : ""};
		verdict = attempt(&comparison);
	}
	remote_query(remote, 0, "ROLLBACK");
	MemoryContextSwitchTo(caller);
	if (verdict == VERDICT_DIFFERENT)
	{
		difference = palloc(sizeof(RowDifference));
		*difference = comparison.result;
		difference->table = published->qualified;
		difference->examples = NIL;
		foreach(cell, comparison.result.examples)
			difference->examples = lappend(difference->examples, pstrdup(lfirst(cell)));
	}
	MemoryContextDelete(scratch);
	return difference;
}

/* Return a RowDifference for each of these relations that differs, or with NIL for all. */
static List *
row_differences(Remote *remote, const Subscription *subscription, List *relids)
{
	List *differences = NIL;
	EqualTables pass = {remote, subscription, .first = "", .any_size = !subscription->enabled};
	List *tables;

	check_publisher(remote);
	tables = published_tables(remote, subscription);
	if (relids != NIL)
		tables = choose_tables(tables, subscription, relids);

	pass.tables = tables;
	foreach_ptr(const PublishedTable, table, tables)
	{
		RowDifference *difference;

		if (!table->gets_changes)
		{
			ereport(WARNING, errmsg("\"%s\" is not verified", table->qualified),
					errdetail("Its inserts or updates are not published, so it may differ."));
			continue;
		}
		if (report_is_due())
			ereport(NOTICE, errmsg("verifying \"%s\", table %d of %d", table->qualified,
								   foreach_current_index(table) + 1, list_length(tables)));
		while (pass.judged <= foreach_current_index(table))
			equal_tables_judge_more(&pass);
		difference = table->is_equal ? NULL : compare_table(remote, subscription, table);
		if (difference != NULL)
			differences = lappend(differences, difference);
	}
	return differences;
}

Datum
ddl_sync_verify(PG_FUNCTION_ARGS)
{
	Subscription *subscription =
		subscription_owned(required_text_argument(fcinfo, 0, "subscription"));
	List *relids = PG_ARGISNULL(1) ? NIL : array_to_oids(PG_GETARG_DATUM(1));
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Remote *remote;

	InitMaterializedSRF(fcinfo, 0);
	if (!PG_ARGISNULL(1) && relids == NIL)
		return (Datum) 0;
	remote = remote_connect_subscription(subscription);
	foreach_ptr(const RowDifference, difference, row_differences(remote, subscription, relids))
	{
		Datum values[] = {
			CStringGetTextDatum(difference->table), Int64GetDatum(difference->publisher_rows),
			Int64GetDatum(difference->subscriber_rows), Int64GetDatum(difference->differing_rows),
			strings_to_array(difference->examples)};
		bool nulls[] = {false, difference->publisher_rows < 0, difference->subscriber_rows < 0,
						difference->differing_rows < 0, false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	remote_close(remote);
	return (Datum) 0;
}
