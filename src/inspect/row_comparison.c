/*
 * row_comparison.c
 *	  Finds the rows of one table that are not the same on both nodes.
 *
 * Each node sums the hashes of the table's rows into buckets (row_hash.c).  Only for buckets
 * whose sums differ does the publisher send a hash for each row.  The subscriber sorts those
 * together with its own, on disk if need be.  The caller chooses the snapshots.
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
#include "inspect/row_comparison.h"
#include "inspect/row_hash.h"
#include "objects/relations.h"
#include "subscription/remote.h"
#include "subscription/tablesync.h"
#include "util/strings.h"

#define MIN_BUCKETS 64

static TimestampTz last_report = 0;

/* Return true now and then, when it is time for a notice of progress. */
bool
report_is_due(void)
{
	TimestampTz now = GetCurrentTimestamp();

	if (!TimestampDifferenceExceeds(last_report, now, REPORT_INTERVAL_MS))
		return false;
	last_report = now;
	return true;
}

void
report_scan(const HashedTable *table, int64 rows)
{
	if (report_is_due())
		ereport(NOTICE,
				errmsg("read %lld rows of \"%s\"", (long long) rows, relation_name(table->relid)));
}

static bytea *
bytea_parse(const char *text)
{
	return DatumGetByteaP(DirectFunctionCall1(byteain, CStringGetDatum(text)));
}

char *
bytea_literal(const void *bytes, size_t length)
{
	char *digits = palloc0(length * 2 + 1);

	hex_encode(bytes, length, digits);
	return psprintf("pg_catalog.decode('%s', 'hex')", digits);
}

void
check_publisher(Remote *remote)
{
	static const char sample[] = "ddl_sync";
	const char *hash = remote_value(remote, psprintf("SELECT hashtextextended('%s', 0)", sample));

	remote_check_version(remote);
	if (pg_strtoint64(hash) !=
		(int64) hash_bytes_extended((const unsigned char *) sample, sizeof(sample) - 1, 0))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("rows cannot be verified between machines of different byte order"),
				errhint("Compare them with queries of your own."));
}

/*
 * Have the publisher run some statements and take its snapshot, and learn its columns.  Return
 * false if it has lost the table.
 */
bool
begin_on_publisher(RowComparison *comparison, const char *first)
{
	List *rows = remote_query(comparison->remote, 3,
							  psprintf("%sSELECT * FROM ddl_sync.verify_begin(%s, %s, %s)", first,
									   remote_name_array(comparison->subscription->publications),
									   quote_string(comparison->published->schema),
									   quote_string(comparison->published->name)));

	foreach_ptr(List, row, rows)
	{
		HashedColumn *column = palloc0(sizeof(HashedColumn));

		if (linitial(row) == NULL)
			break;
		column->name = linitial(row);
		column->is_key = strcmp(lthird(row), "t") == 0;
		comparison->local.columns = lappend(comparison->local.columns, column);
		comparison->publisher_types =
			lappend_oid(comparison->publisher_types, atooid(lsecond(row)));
	}
	return rows != NIL;
}

/* Return the sums of the publisher's buckets and then its number of rows, or NULL to try again. */
const uint64 *
publisher_sums(RowComparison *comparison)
{
	Oid relid = comparison->local.relid;
	size_t size = sizeof(uint64) * (comparison->buckets + 1);
	List *binary = NIL;
	const bytea *sums;
	const char *text;
	ListCell *cell;
	ListCell *type;

	forboth(cell, comparison->local.columns, type, comparison->publisher_types)
	{
		HashedColumn *column = lfirst(cell);

		column->is_binary = type_hashes_as_binary(lfirst_oid(type)) &&
							get_atttype(relid, get_attnum(relid, column->name)) == lfirst_oid(type);
		if (column->is_binary)
			binary = lappend(binary, makeString(unconstify(char *, column->name)));
	}
	text =
		remote_value(comparison->remote, psprintf("SELECT ddl_sync.verify_sums(%s, %d)",
												  remote_name_array(binary), comparison->buckets));
	if (text == NULL)
		return NULL;
	sums = bytea_parse(text);
	if (VARSIZE(sums) - VARHDRSZ != size)
		ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
				errmsg("the publisher sent the wrong number of hashes"));
	return memcpy(palloc(size), VARDATA(sums), size);
}

static void
sort_hash(const RowHash *hash, void *argument)
{
	const RowComparison *comparison = argument;
	text *bytes = cstring_to_text_with_len((const char *) hash, sizeof(RowHash));

	ExecClearTuple(comparison->slot);
	comparison->slot->tts_values[0] = PointerGetDatum(bytes);
	comparison->slot->tts_isnull[0] = false;
	tuplesort_puttupleslot(comparison->sort, ExecStoreVirtualTuple(comparison->slot));
	pfree(bytes);
}

static void
sort_publisher_hashes(RowComparison *comparison, const bool *wanted)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync hashes", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	const char *text;

	remote_query(
		comparison->remote, 0,
		psprintf("DECLARE hashes NO SCROLL CURSOR FOR SELECT * FROM ddl_sync.verify_rows(%s)",
				 bytea_literal(wanted, comparison->buckets)));
	while ((text = remote_value(comparison->remote, "FETCH hashes")) != NULL)
	{
		const bytea *chunk = bytea_parse(text);

		for (size_t at = VARHDRSZ; at + sizeof(RowHash) <= VARSIZE(chunk); at += sizeof(RowHash))
			sort_hash((const RowHash *) ((const char *) chunk + at), comparison);
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
}

int64
count_pages(List *leaves)
{
	int64 pages = 0;
	ListCell *cell;

	foreach(cell, leaves)
	{
		Relation leaf = table_open(lfirst_oid(cell), NoLock);

		pages += RelationGetNumberOfBlocks(leaf);
		table_close(leaf, NoLock);
	}
	return pages;
}

static void
check_may_read(Oid relid)
{
	if (!may_hash_rows(relid, NIL))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to read all rows of \"%s\"", relation_name(relid)),
				errhint("It takes SELECT on the table, and that no row security applies. Name "
						"the tables that you may read in the second argument."));
}

/* Lock the subscriber's table for reading and return its OID, which is invalid if there is none. */
Oid
lock_local_table(const PublishedTable *published)
{
	Oid relid = RangeVarGetRelid(makeRangeVar(published->schema, published->name, -1),
								 AccessShareLock, true);

	return relation_is_table(relid) || get_rel_relkind(relid) == RELKIND_MATVIEW ? relid
																				 : InvalidOid;
}

/* Lock the subscriber's table and get ready to hash it.  Return false if there is none. */
bool
open_local_table(RowComparison *comparison)
{
	const PublishedTable *published = comparison->published;
	HashedTable *local = &comparison->local;

	local->relid = lock_local_table(published);
	if (!OidIsValid(local->relid))
		return false;
	check_may_read(local->relid);
	local->leaves = hashed_leaves(local->relid);
	local->report = report_scan;
	comparison->allows_extra_rows =
		!published->gets_deletes ||
		table_has_other_source(comparison->subscription->oid, local->relid);
	return true;
}

/*
 * Compare the sums of the buckets, and set "wanted" and the numbers of rows.  Return false if
 * the publisher's table has changed, so that the comparison must begin again.
 */
bool
compare_sums(RowComparison *comparison)
{
	int buckets = (int) Min(MIN_BUCKETS + 2 * count_pages(comparison->local.leaves), MAX_BUCKETS);
	uint64 *sums = palloc0(sizeof(uint64) * buckets);
	const uint64 *remote_sums;

	comparison->buckets = buckets;
	remote_sums = publisher_sums(comparison);
	if (remote_sums == NULL)
		return false;
	comparison->publisher_rows = (int64) remote_sums[buckets];
	comparison->subscriber_rows = hash_into_buckets(&comparison->local, sums, buckets);
	comparison->wanted = NULL;
	for (int i = 0; i < buckets; i++)
	{
		if (sums[i] == remote_sums[i])
			continue;
		if (comparison->wanted == NULL)
			comparison->wanted = palloc0(buckets);
		comparison->wanted[i] = true;
	}
	return true;
}

/* Hand both nodes' hashes of the wanted buckets to a receiver, in the order of their keys. */
void
merge_hashes(RowComparison *comparison, RowHashReceiver receiver, void *argument)
{
	TupleDesc descriptor = CreateTemplateTupleDesc(1);
	TupleTableSlot *sorted;

	TupleDescInitEntry(descriptor, 1, "hash", BYTEAOID, -1, 0);
	TupleDescFinalize(descriptor);
	comparison->slot = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual);
	comparison->sort =
		tuplesort_begin_heap(descriptor, 1, (AttrNumber[]){1}, (Oid[]){ByteaLessOperator},
							 (Oid[]){InvalidOid}, (bool[]){false}, work_mem, NULL, 0);
	sort_publisher_hashes(comparison, comparison->wanted);
	hash_rows_of_buckets(&comparison->local, comparison->wanted, comparison->buckets, sort_hash,
						 comparison);
	tuplesort_performsort(comparison->sort);

	sorted = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	while (tuplesort_gettupleslot(comparison->sort, true, false, sorted, NULL))
	{
		RowHash hash;
		bool isnull;

		CHECK_FOR_INTERRUPTS();
		memcpy(&hash, VARDATA_ANY(DatumGetPointer(slot_getattr(sorted, 1, &isnull))), sizeof(hash));
		receiver(&hash, argument);
	}
	ExecDropSingleTupleTableSlot(sorted);
	ExecDropSingleTupleTableSlot(comparison->slot);
	tuplesort_end(comparison->sort);
}
