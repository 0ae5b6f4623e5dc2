/*
 * row_hash.c
 *	  Hashes a table's rows in the same way on both nodes, for ddl_sync.verify().
 *
 * A value is hashed as the text that logical replication would send for it,
 * under fixed settings.  That needs no equality operator and no collation, and
 * lets an integer of the publisher match a bigint of the subscriber.  Columns
 * of a few simple types skip the conversion when both nodes have that type.
 *
 * A row's key decides its bucket, and a bucket is the sum of its rows' hashes,
 * so the order of the rows does not matter and duplicates count.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "rewrite/rewriteHandler.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "compat.h"
#include "inspect/row_hash.h"
#include "message/row_text.h"
#include "objects/relations.h"
#include "util/settings.h"
#include "util/strings.h"

#define HASH_OF_NULL UINT64CONST(1)
#define HASH_OF_MISSING_COLUMN UINT64CONST(2)
#define ROWS_BETWEEN_REPORTS 65536
#define SHOWN_VALUE_BYTES 100

/* Where a HashedColumn is in one leaf, and how to read it. */
typedef struct ColumnReader
{
	const HashedColumn *column;
	Form_pg_attribute attribute; /* NULL if the leaf lacks the column */
	FmgrInfo output;
	bool is_string; /* its text is the stored bytes */
} ColumnReader;

typedef struct LeafReader
{
	Relation relation;
	TupleTableSlot *slot;
	ColumnReader *columns;
	int count;
	bool converts; /* to the subscriber's encoding */
	uint64 *value_hashes;
	uint64 *key_hashes;
} LeafReader;

/* What a scan does with each row: add it to "sums", or hand it to "receiver". */
typedef struct ScanGoal
{
	int buckets;
	uint64 *sums;
	const bool *wanted;
	RowHashReceiver receiver;
	void *argument;
	int64 rows;
} ScanGoal;

/* Return true for the types whose equal values are stored as equal bytes on every major. */
bool
type_hashes_as_binary(Oid type)
{
	return type == BOOLOID || type == INT2OID || type == INT4OID || type == INT8OID ||
		   type == DATEOID || type == TIMEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID ||
		   type == UUIDOID || type == BYTEAOID;
}

/* Return a column's name and type as one string, which is the same on both nodes if those are. */
char *
column_signature(Oid type, const char *name)
{
	return psprintf("%u %s", type, name);
}

/* Return the signatures of those columns of a locked table that could be hashed as binary. */
List *
binary_columns(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	List *signatures = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		if (type_hashes_as_binary(column->atttypid))
			signatures =
				lappend(signatures, column_signature(column->atttypid, NameStr(column->attname)));
	}
	table_close(table, NoLock);
	return signatures;
}

/* Lock and list the relations that store the rows of a table, which the caller has locked. */
List *
hashed_leaves(Oid relid)
{
	List *leaves = NIL;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);
	foreach_oid(member, relation_with_descendants(relid, AccessShareLock))
	{
		if (get_rel_relkind(member) == RELKIND_RELATION)
			leaves = lappend_oid(leaves, member);
	}
	return leaves;
}

/* Return true if the current user could SELECT these HashedColumns from every row. */
bool
may_hash_rows(Oid relid, List *columns)
{
	ListCell *cell;

	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		return false;
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK)
		return true;
	foreach(cell, columns)
	{
		AttrNumber number = get_attnum(relid, ((HashedColumn *) lfirst(cell))->name);

		if (number == InvalidAttrNumber ||
			pg_attribute_aclcheck(relid, number, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
			return false;
	}
	return columns != NIL;
}

static LeafReader
open_leaf(const HashedTable *table, Oid relid)
{
	LeafReader reader = {.relation = table_open(relid, NoLock),
						 .count = list_length(table->columns)};

	reader.slot = table_slot_create(reader.relation, NULL);
	reader.converts = table->is_publisher && pg_get_client_encoding() != GetDatabaseEncoding();
	reader.columns = palloc0(sizeof(ColumnReader) * reader.count);
	reader.value_hashes = palloc(sizeof(uint64) * reader.count);
	reader.key_hashes = palloc(sizeof(uint64) * reader.count);
	for (int i = 0; i < reader.count; i++)
	{
		ColumnReader *column = &reader.columns[i];
		AttrNumber number;
		Oid function;
		bool is_varlena;

		column->column = list_nth(table->columns, i);
		number = get_attnum(relid, column->column->name);
		if (number <= 0)
			continue;
		column->attribute = TupleDescAttr(RelationGetDescr(reader.relation), number - 1);
		getTypeOutputInfo(column->attribute->atttypid, &function, &is_varlena);
		fmgr_info(function, &column->output);
		column->is_string =
			function == F_TEXTOUT || function == F_VARCHAROUT || function == F_BPCHAROUT;
	}
	return reader;
}

static void
close_leaf(LeafReader *reader)
{
	ExecDropSingleTupleTableSlot(reader->slot);
	table_close(reader->relation, NoLock);
}

static uint64
hash_of(const void *bytes, size_t length)
{
	return hash_bytes_extended(bytes, (int) length, 0);
}

static uint64
hash_value(const LeafReader *reader, ColumnReader *column)
{
	Form_pg_attribute attribute = column->attribute;
	const char *bytes;
	size_t length;
	Datum value;

	if (attribute == NULL)
		return HASH_OF_MISSING_COLUMN;
	if (reader->slot->tts_isnull[attribute->attnum - 1])
		return HASH_OF_NULL;
	value = reader->slot->tts_values[attribute->attnum - 1];

	if (column->column->is_binary && attribute->attbyval)
	{
		int64 number =
			attribute->attlen == sizeof(int64) ? DatumGetInt64(value) : DatumGetInt32(value);

		return hash_of(&number, sizeof(number));
	}
	if (column->column->is_binary && attribute->attlen > 0)
		return hash_of(DatumGetPointer(value), attribute->attlen);

	if (column->column->is_binary || column->is_string)
	{
		const struct varlena *stored = PG_DETOAST_DATUM_PACKED(value);

		bytes = VARDATA_ANY(stored);
		length = VARSIZE_ANY_EXHDR(stored);
	}
	else
	{
		bytes = OutputFunctionCall(&column->output, value);
		length = strlen(bytes);
	}
	if (reader->converts && !column->column->is_binary)
	{
		bytes = pg_server_to_client(pnstrdup(bytes, length), (int) length);
		length = strlen(bytes);
	}
	return hash_of(bytes, length);
}

/* Hash the row in the reader's slot.  Return false, early, if its bucket is not wanted. */
static bool
hash_row(const LeafReader *reader, const ScanGoal *goal, RowHash *hash)
{
	int keys = 0;

	slot_getallattrs(reader->slot);
	for (int i = 0; i < reader->count; i++)
	{
		if (reader->columns[i].column->is_key)
			reader->key_hashes[keys++] = reader->value_hashes[i] =
				hash_value(reader, &reader->columns[i]);
	}
	hash->key = hash_of(reader->key_hashes, sizeof(uint64) * keys);
	if (keys > 0 && goal->wanted != NULL && !goal->wanted[hash->key % goal->buckets])
		return false;

	for (int i = 0; i < reader->count; i++)
	{
		if (!reader->columns[i].column->is_key)
			reader->value_hashes[i] = hash_value(reader, &reader->columns[i]);
	}
	hash->row = hash_of(reader->value_hashes, sizeof(uint64) * reader->count);
	if (keys == 0)
		hash->key = hash->row;
	return goal->wanted == NULL || goal->wanted[hash->key % goal->buckets];
}

static void
scan_leaf(const HashedTable *table, int leaf, ScanGoal *goal)
{
	EState *state = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(state->es_query_cxt);
	ExprContext *context = GetPerTupleExprContext(state);
	LeafReader reader = open_leaf(table, list_nth_oid(table->leaves, leaf));
	TableScanDesc scan = table_beginscan(reader.relation, table->snapshot, 0, NULL);
	ExprState *filter = NULL;

	/* A row filter has only built-in functions and types, so it runs no code of an owner. */
	if (table->filters != NIL && list_nth(table->filters, leaf) != NULL)
		filter = ExecPrepareQual(
			list_make1(expand_virtual_columns(list_nth(table->filters, leaf), reader.relation)),
			state);
	context->ecxt_scantuple = reader.slot;

	while (table_scan_getnextslot(scan, ForwardScanDirection, reader.slot))
	{
		RowHash hash;
		bool is_wanted;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		if (!ExecQual(filter, context))
			continue;
		if (++goal->rows % ROWS_BETWEEN_REPORTS == 0 && table->report != NULL)
			table->report(table, goal->rows);

		memset(&hash, 0, sizeof(hash));
		MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
		is_wanted = hash_row(&reader, goal, &hash);
		if (goal->sums != NULL)
			goal->sums[hash.key % goal->buckets] += hash.row;
		else if (is_wanted)
		{
			hash.leaf = leaf;
			hash.tid = reader.slot->tts_tid;
			hash.is_publisher = table->is_publisher;
			hash.is_steady =
				table_tuple_satisfies_snapshot(reader.relation, reader.slot, table->witness);
			goal->receiver(&hash, goal->argument);
		}
		MemoryContextSwitchTo(state->es_query_cxt);
	}
	table_endscan(scan);
	close_leaf(&reader);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(state);
}

static void
scan_table(const HashedTable *table, ScanGoal *goal)
{
	int level = pin_settings();

	for (int leaf = 0; leaf < list_length(table->leaves); leaf++)
		scan_leaf(table, leaf, goal);
	unpin_settings(level);
}

/* Add each row's hash to one of the sums, and return the number of rows. */
int64
hash_into_buckets(const HashedTable *table, uint64 *sums, int buckets)
{
	ScanGoal goal = {.buckets = buckets};

	goal.sums = sums;
	scan_table(table, &goal);
	return goal.rows;
}

/* Return the number of rows and the sum of all their hashes, as a text to compare. */
char *
hash_whole_table(const HashedTable *table)
{
	uint64 sum = 0;
	int64 rows = hash_into_buckets(table, &sum, 1);

	return psprintf(INT64_FORMAT " " UINT64_FORMAT, rows, sum);
}

/* Hand each row of the wanted buckets to a receiver, which runs in short-lived memory. */
void
hash_rows_of_buckets(const HashedTable *table, const bool *wanted, int buckets,
					 RowHashReceiver receiver, void *argument)
{
	ScanGoal goal = {
		.buckets = buckets, .wanted = wanted, .receiver = receiver, .argument = argument};

	Assert(table->witness != NULL);
	scan_table(table, &goal);
}

static const char *
shown_value(const LeafReader *reader, ColumnReader *column)
{
	const char *text;
	Datum value;
	bool isnull;
	int shown;

	value = slot_getattr(reader->slot, column->attribute->attnum, &isnull);
	if (isnull)
		return "null";
	text = OutputFunctionCall(&column->output, value);
	shown = pg_mbcliplen(text, (int) strlen(text), SHOWN_VALUE_BYTES);
	return text[shown] == '\0' ? text : psprintf("%.*s...", shown, text);
}

/* The hash may come from another node, so its TID is checked. */
static bool
fetch_row(const HashedTable *table, const RowHash *hash, Relation leaf, TupleTableSlot *row)
{
	TableScanDesc scan = table_beginscan_tid(leaf, table->snapshot);
	ItemPointerData tid = hash->tid;
	bool found = table_tuple_tid_valid(scan, &tid) &&
				 table_tuple_fetch_row_version(leaf, &tid, table->snapshot, row);

	table_endscan(scan);
	return found;
}

/* Append the hashed columns of a row that a scan has found, as in a chunk.  Return whether it is
 * there. */
bool
hashed_row_write(const HashedTable *table, const RowHash *hash, StringInfo json)
{
	List *names = NIL;
	TupleTableSlot *row;
	Relation leaf;
	bool found;

	if (hash->leaf >= (uint32) list_length(table->leaves))
		return false;
	foreach_ptr(const HashedColumn, column, table->columns)
		names = lappend(names, unconstify(char *, column->name));
	leaf = table_open(list_nth_oid(table->leaves, (int) hash->leaf), NoLock);
	row = table_slot_create(leaf, NULL);
	found = fetch_row(table, hash, leaf, row);
	if (found)
		row_write(row_writer_create(leaf, names), row, json);
	ExecDropSingleTupleTableSlot(row);
	table_close(leaf, NoLock);
	return found;
}

/*
 * Return the key of a row that a scan has found, as in "(id)=(7)", or NULL if
 * there is no such row.  With no key, the subscriber shows all columns, and the
 * publisher nothing, since its rows do not cross the network.
 */
char *
hashed_row_key(const HashedTable *table, const RowHash *hash)
{
	bool has_key = false;
	List *names = NIL;
	List *values = NIL;
	LeafReader reader;
	bool found;

	if (hash->leaf >= (uint32) list_length(table->leaves))
		return NULL;
	reader = open_leaf(table, list_nth_oid(table->leaves, (int) hash->leaf));
	found = fetch_row(table, hash, reader.relation, reader.slot);

	for (int i = 0; i < reader.count; i++)
		has_key |= reader.columns[i].column->is_key;
	for (int i = 0; found && i < reader.count; i++)
	{
		ColumnReader *column = &reader.columns[i];

		if (column->attribute == NULL || (has_key ? !column->column->is_key : table->is_publisher))
			continue;
		names = lappend(names, unconstify(char *, column->column->name));
		values = lappend(values, unconstify(char *, shown_value(&reader, column)));
	}
	close_leaf(&reader);
	if (names == NIL)
		return NULL;
	return psprintf("(%s)=(%s)", quoted_list(names, quote_identifier), comma_join(values));
}
