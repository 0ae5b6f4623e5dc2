/*
 * equal_tables.c
 *	  Finds, in one query for many tables, those that have the same rows on both nodes.
 *
 * Most tables are small and equal, and to compare each by itself would take several round trips.
 * So the publisher sends one sum for each of a batch of tables, and the subscriber then sums its
 * own.  Equal sums settle the matter whenever they were taken.  Unequal ones prove nothing, since
 * rows may be on their way.  Those tables are left to the caller, and so are all that a node
 * lacks or may not read.
 *
 * Each node locks one table at a time, and never while it waits for the other.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "inspect/equal_tables.h"
#include "inspect/row_comparison.h"
#include "util/json.h"
#include "util/strings.h"
#include "util/transaction.h"

/* Up to this size, a second scan costs less than waiting for the subscription. */
#define SMALL_TABLE_PAGES 1000

/* The longer a batch takes, the more of its tables change between the two nodes' sums. */
#define BATCH_TABLES 200
#define BATCH_PAGES 5000

/* One table of a batch. */
typedef struct Candidate
{
	PublishedTable *published;
	int64 pages;  /* on the subscriber; negative if it cannot be read there */
	List *binary; /* the subscriber's binary_columns() */
	List *answer; /* the publisher's row of verify_whole() */
} Candidate;

static bool
open_candidate(const Candidate *candidate, HashedTable *local)
{
	local->relid = lock_local_table(candidate->published);
	if (!OidIsValid(local->relid) || !may_hash_rows(local->relid, NIL))
		return false;
	local->leaves = hashed_leaves(local->relid);
	local->report = report_scan;
	return true;
}

static void
survey(void *argument)
{
	Candidate *candidate = argument;
	HashedTable local = {0};

	if (!open_candidate(candidate, &local))
		return;
	candidate->pages = count_pages(local.leaves);
	candidate->binary = binary_columns(local.relid);
}

/* Return the Candidates of the next batch. */
static List *
next_batch(EqualTables *pass)
{
	List *batch = NIL;
	int64 pages = 0;

	while (pass->judged < list_length(pass->tables) && list_length(batch) < BATCH_TABLES &&
		   pages < BATCH_PAGES)
	{
		Candidate *candidate = palloc(sizeof(Candidate));

		*candidate = (Candidate){list_nth(pass->tables, pass->judged++), -1};
		candidate->published->is_equal = false;
		if (candidate->published->gets_changes)
			run_and_roll_back(survey, candidate);
		if (candidate->pages < 0 || (candidate->pages > SMALL_TABLE_PAGES && !pass->any_size))
			continue;
		pages += candidate->pages;
		batch = lappend(batch, candidate);
	}
	return batch;
}

static void
ask_publisher(const EqualTables *pass, List *batch)
{
	List *values = NIL;

	foreach_ptr(const Candidate, candidate, batch)
		values = lappend(values, psprintf("(%d, %s, %s, ARRAY[%s]::text[])",
										  foreach_current_index(candidate),
										  quote_string(candidate->published->schema),
										  quote_string(candidate->published->name),
										  quoted_list(candidate->binary, quote_string)));
	foreach_ptr(List, row,
				remote_query(pass->remote, 3,
							 psprintf("%sSELECT w.*, t.i FROM (VALUES %s) t (i, s, n, b),"
									  " ddl_sync.verify_whole(%s, t.s, t.n, t.b) w",
									  pass->first, comma_join(values),
									  remote_name_array(pass->subscription->publications))))
	{
		int64 index = pg_strtoint64(llast(row));

		if (index < 0 || index >= list_length(batch))
			ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
					errmsg("the publisher sent the sum of a table that was not asked for"));
		((Candidate *) list_nth(batch, (int) index))->answer = row;
	}
}

static void
compare_sum(void *argument)
{
	Candidate *candidate = argument;
	HashedTable local = {0};

	/* A column may have got another type since the publisher was told. */
	if (!open_candidate(candidate, &local) ||
		!strings_equal(candidate->binary, binary_columns(local.relid)))
		return;
	foreach_ptr(List, row, json_parse_rows(linitial(candidate->answer), 2))
	{
		HashedColumn *column = palloc0(sizeof(HashedColumn));

		if (list_member_ptr(row, NULL))
			return;
		column->name = linitial(row);
		column->is_binary = strcmp(lsecond(row), "t") == 0;
		if (column->is_binary &&
			!type_hashes_as_binary(get_atttype(local.relid, get_attnum(local.relid, column->name))))
			return;
		local.columns = lappend(local.columns, column);
	}
	local.snapshot = RegisterSnapshot(GetLatestSnapshot());
	candidate->published->is_equal =
		strcmp(hash_whole_table(&local), lsecond(candidate->answer)) == 0;
}

/* Judge the next batch of tables.  After an error, those that it had reached count as judged. */
void
equal_tables_judge_more(EqualTables *pass)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync batch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	List *batch = next_batch(pass);

	if (batch != NIL)
		ask_publisher(pass, batch);
	foreach_ptr(Candidate, candidate, batch)
	{
		if (candidate->answer != NIL)
			run_and_roll_back(compare_sum, candidate);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}
