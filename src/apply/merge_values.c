/*
 * merge_values.c
 *	  Writes a subscriber's table anew, from its old rows and the publisher's values.
 *
 * Updating each row would double the table and its WAL.  So the rows are moved
 * to a temporary file, and each is stored again once, together with its values.
 *
 * Values come in the order of the publisher's table.  For as long as that is
 * the subscriber's order too, the two are read side by side.  The remainder is
 * joined by sorting both by key, and sorted back into the subscriber's order,
 * which CLUSTER or a BRIN index may rely on.  Only keys and new values are
 * sorted, and all within maintenance_work_mem.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "pgstat.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "apply/merge_values.h"
#include "apply/spool.h"
#include "compat.h"
#include "objects/row_scan.h"
#include "subscription/loader.h"
#include "subscription/tablesync.h"
#include "util/strings.h"

/* The least memory that tuplesort accepts. */
#define MIN_SORT_KILOBYTES 64

/* The columns by which values find their rows. */
typedef struct MergeKey
{
	int count;
	AttrNumber in_table[INDEX_MAX_KEYS];
	AttrNumber in_entry[INDEX_MAX_KEYS];
	Oid operators[INDEX_MAX_KEYS];
	Oid collations[INDEX_MAX_KEYS];
	bool nulls_first[INDEX_MAX_KEYS];
} MergeKey;

/* An "entry" has the columns that the publisher sent, and then the position of a saved row. */
typedef struct Merge
{
	SavedRows *saved;
	Spool *values;
	Loader *loader;
	MergeKey key;
	SortSupportData comparators[INDEX_MAX_KEYS];
	int width;			   /* of an entry, without the position */
	AttrNumber *in_table;  /* of each of those columns */
	TupleTableSlot *old;   /* a saved row */
	TupleTableSlot *entry; /* an entry that is being built */
	MemoryContext row_memory;
	int64 stored;
} Merge;

/*
 * Move a table's rows to a temporary file, and give the table empty storage.
 * Values in the TOAST table go along, since that is emptied too.
 */
SavedRows *
saved_rows_take(Oid relid)
{
	Relation relation = table_open(relid, AccessExclusiveLock);
	TupleDesc descriptor = CreateTupleDescCopy(RelationGetDescr(relation));
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	RowScan *scan = row_scan_begin(relid);
	TupleTableSlot *row = scan->row;
	SavedRows *saved = palloc(sizeof(SavedRows));

	*saved = (SavedRows){relid, descriptor, spill_store_create()};
	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
	{
		if (constraints->check[i].ccvalid)
			saved->checks = lappend(saved->checks, pstrdup(constraints->check[i].ccbin));
	}
	while (row_scan_next(scan))
	{
		slot_getallattrs(row);
		for (int i = 0; i < descriptor->natts; i++)
		{
			Form_pg_attribute column = TupleDescAttr(descriptor, i);
			struct varlena *value = (struct varlena *) DatumGetPointer(row->tts_values[i]);

			row->tts_isnull[i] |= column->attisdropped;
			if (!row->tts_isnull[i] && column->attlen == -1 && VARATT_IS_EXTERNAL(value))
				row->tts_values[i] = PointerGetDatum(detoast_external_attr(value));
		}
		tuplestore_putvalues(saved->rows, descriptor, row->tts_values, row->tts_isnull);
	}
	row_scan_end(scan);
	pgstat_count_truncate(relation);
	table_close(relation, NoLock);
	table_empty_storage(relid);
	return saved;
}

/* Return true if the table had this column, with this type, when the rows were taken. */
static bool
saved_rows_have_column(const SavedRows *saved, Form_pg_attribute column)
{
	return column->attnum <= saved->descriptor->natts &&
		   TupleDescAttr(saved->descriptor, column->attnum - 1)->atttypid == column->atttypid;
}

/* Copy a saved row's values into a row of nulls in the table's present shape, where they fit. */
void
saved_row_copy(const SavedRows *saved, TupleTableSlot *from, TupleTableSlot *to)
{
	slot_getallattrs(from);
	for (int i = 0; i < saved->descriptor->natts; i++)
	{
		if (!saved_rows_have_column(saved, TupleDescAttr(to->tts_tupleDescriptor, i)))
			continue;
		to->tts_values[i] = from->tts_values[i];
		to->tts_isnull[i] = from->tts_isnull[i];
	}
}

/* Raise an error if a column has been retyped since the rows were taken, and has no new values. */
static void
check_nothing_lost(const SavedRows *saved, Relation relation, List *columns)
{
	for (int i = 0; i < saved->descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		if (!column->attisdropped && !column->attgenerated &&
			!saved_rows_have_column(saved, column) &&
			!list_has_string(columns, NameStr(column->attname)))
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("the publisher sends no values for column \"%s\" of table \"%s\"",
						   NameStr(column->attname), RelationGetRelationName(relation)),
					errhint("Empty the table, and call ddl_sync.resync() for it."));
	}
}

/* Store the rows that are still saved as they are. */
void
saved_rows_store(SavedRows *saved)
{
	Loader *loader = loader_open(saved->relid, NIL, LOAD_REWRITE);
	TupleTableSlot *old = MakeSingleTupleTableSlot(saved->descriptor, &TTSOpsMinimalTuple);

	check_nothing_lost(saved, loader_relation(loader), NIL);
	loader_trust_checks(loader, saved->checks, saved->changed);
	while (tuplestore_gettupleslot(saved->rows, true, false, old))
	{
		saved_row_copy(saved, old, loader_next_row(loader));
		loader_store(loader);
	}
	ExecDropSingleTupleTableSlot(old);
	loader_close(loader, false);
}

/* Build the table's indexes, once all of its rows are stored again. */
void
saved_rows_end(SavedRows *saved)
{
	tuplestore_end(saved->rows);
	loader_close(loader_open(saved->relid, NIL, LOAD_REWRITE), true);
}

static void
report_missing_key(Relation relation)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("table \"%s\" lacks the key by which the publisher sends its new values",
				   RelationGetRelationName(relation)),
			errhint("Give it the publisher's primary key or replica identity."));
}

/* Return an ordering operator under which a key column's values are equal as in its index. */
static Oid
key_operator(Relation index, int i, Oid type)
{
	if (index->rd_rel->relam != BTREE_AM_OID)
		return lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr;
	return get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
							   index->rd_opcintype[i], BTLessStrategyNumber);
}

/* Describe the table's replica identity or primary key, which must be among the sent columns. */
static MergeKey
find_key(Relation relation, List *columns)
{
	Oid index_oid = loader_key_index(relation);
	MergeKey key = {0};
	Relation index;

	if (!OidIsValid(index_oid))
		report_missing_key(relation);
	index = index_open(index_oid, AccessShareLock);
	key.count = IndexRelationGetNumberOfKeyAttributes(index);
	for (int i = 0; i < key.count; i++)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(relation), index->rd_index->indkey.values[i] - 1);
		Oid collation = index->rd_indcollation[i];
		ListCell *cell;

		foreach(cell, columns)
		{
			if (strcmp(lfirst(cell), NameStr(column->attname)) == 0)
				key.in_entry[i] = (AttrNumber) (foreach_current_index(cell) + 1);
		}
		key.in_table[i] = column->attnum;
		key.operators[i] = key_operator(index, i, column->atttypid);
		if (key.in_entry[i] == InvalidAttrNumber || !OidIsValid(key.operators[i]))
			report_missing_key(relation);

		/* Any order will do, so take the cheapest that has the same equality. */
		key.collations[i] = OidIsValid(collation) && get_collation_isdeterministic(collation)
								? C_COLLATION_OID
								: collation;
	}
	index_close(index, NoLock);
	return key;
}

/* Raise an error unless the table has these columns, and among them a key to find its rows by. */
void
merge_check(Oid relid, List *columns)
{
	Loader *loader = loader_open(relid, columns, LOAD_REWRITE);

	(void) find_key(loader_relation(loader), columns);
	loader_close(loader, false);
}

static Merge *
merge_begin(SavedRows *saved, Spool *values)
{
	Merge *merge = palloc0(sizeof(Merge));
	Bitmapset *changed = NULL;
	Relation relation;
	TupleDesc entry;

	merge->saved = saved;
	merge->values = values;
	merge->loader = loader_open(saved->relid, values->columns, LOAD_REWRITE);
	relation = loader_relation(merge->loader);
	check_nothing_lost(saved, relation, values->columns);
	merge->key = find_key(relation, values->columns);
	for (int i = 0; i < merge->key.count; i++)
	{
		if (!saved_rows_have_column(
				saved, TupleDescAttr(RelationGetDescr(relation), merge->key.in_table[i] - 1)))
			report_missing_key(relation);
		merge->comparators[i].ssup_cxt = CurrentMemoryContext;
		merge->comparators[i].ssup_collation = merge->key.collations[i];
		PrepareSortSupportFromOrderingOp(merge->key.operators[i], &merge->comparators[i]);
	}

	merge->width = list_length(values->columns);
	merge->in_table = palloc(sizeof(AttrNumber) * merge->width);
	entry = CreateTemplateTupleDesc(merge->width + 1);
	for (int i = 0; i < merge->width; i++)
	{
		merge->in_table[i] = get_attnum(saved->relid, list_nth(values->columns, i));
		TupleDescCopyEntry(entry, (AttrNumber) (i + 1), RelationGetDescr(relation),
						   merge->in_table[i]);
		changed = bms_add_member(changed, merge->in_table[i]);
	}
	for (int i = 0; i < merge->key.count; i++)
		changed = bms_del_member(changed, merge->key.in_table[i]);
	loader_trust_checks(merge->loader, saved->checks, changed);
	TupleDescInitEntry(entry, (AttrNumber) (merge->width + 1), NULL, INT8OID, -1, 0);
	TupleDescFinalize(entry);
	merge->entry = MakeSingleTupleTableSlot(entry, &TTSOpsVirtual);
	merge->old = MakeSingleTupleTableSlot(saved->descriptor, &TTSOpsMinimalTuple);
	merge->row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "ddl_sync row", ALLOCSET_DEFAULT_SIZES);
	return merge;
}

/* Read the publisher's next values into merge->entry.  Return false if there are no more. */
static bool
next_values(Merge *merge)
{
	TupleTableSlot *entry = ExecStoreAllNullTuple(merge->entry);
	char **texts = spool_read(merge->values);
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	if (texts == NULL)
		return false;
	MemoryContextReset(merge->row_memory);
	caller = MemoryContextSwitchTo(merge->row_memory);
	loader_parse(merge->loader, texts, entry->tts_values, entry->tts_isnull);
	MemoryContextSwitchTo(caller);
	return true;
}

static bool
next_old_row(Merge *merge)
{
	CHECK_FOR_INTERRUPTS();
	if (!tuplestore_gettupleslot(merge->saved->rows, true, false, merge->old))
		return false;
	slot_getallattrs(merge->old);
	return true;
}

static bool
next_sorted(Tuplesortstate *sort, TupleTableSlot *entry)
{
	CHECK_FOR_INTERRUPTS();
	if (!tuplesort_gettupleslot(sort, true, false, entry, NULL))
		return false;
	slot_getallattrs(entry);
	return true;
}

/* Compare the key of an entry with that of a row, which has it in the given columns. */
static int
compare_keys(Merge *merge, const TupleTableSlot *entry, const TupleTableSlot *row,
			 const AttrNumber *columns)
{
	for (int i = 0; i < merge->key.count; i++)
	{
		int left = merge->key.in_entry[i] - 1;
		int right = columns[i] - 1;
		int order = ApplySortComparator(entry->tts_values[left], entry->tts_isnull[left],
										row->tts_values[right], row->tts_isnull[right],
										&merge->comparators[i]);

		if (order != 0)
			return order;
	}
	return 0;
}

/* Store the current saved row with the values of an entry. */
static void
store_merged(Merge *merge, const TupleTableSlot *entry)
{
	TupleTableSlot *row = loader_next_row(merge->loader);

	saved_row_copy(merge->saved, merge->old, row);
	for (int i = 0; i < merge->width; i++)
	{
		row->tts_values[merge->in_table[i] - 1] = entry->tts_values[i];
		row->tts_isnull[merge->in_table[i] - 1] = entry->tts_isnull[i];
	}
	loader_store(merge->loader);
	merge->stored++;
}

/* Three sorts are alive at one time. */
static int
sort_kilobytes(void)
{
	return Max(maintenance_work_mem / 3, MIN_SORT_KILOBYTES);
}

static Tuplesortstate *
begin_sort_by_key(Merge *merge)
{
	MergeKey *key = &merge->key;

	return tuplesort_begin_heap(merge->entry->tts_tupleDescriptor, key->count, key->in_entry,
								key->operators, key->collations, key->nulls_first, sort_kilobytes(),
								NULL, 0);
}

/* Sort the current and all further values by key. */
static Tuplesortstate *
sort_values(Merge *merge)
{
	Tuplesortstate *sort = begin_sort_by_key(merge);

	do
		tuplesort_puttupleslot(sort, merge->entry);
	while (next_values(merge));
	tuplesort_performsort(sort);
	return sort;
}

/* Sort the keys of the current and all further saved rows, with positions that start at zero. */
static Tuplesortstate *
sort_old_keys(Merge *merge)
{
	Tuplesortstate *sort = begin_sort_by_key(merge);
	int64 position = 0;

	do
	{
		TupleTableSlot *entry = ExecStoreAllNullTuple(merge->entry);

		for (int i = 0; i < merge->key.count; i++)
		{
			int to = merge->key.in_entry[i] - 1;

			entry->tts_values[to] = merge->old->tts_values[merge->key.in_table[i] - 1];
			entry->tts_isnull[to] = merge->old->tts_isnull[merge->key.in_table[i] - 1];
		}
		entry->tts_values[merge->width] = Int64GetDatum(position++);
		entry->tts_isnull[merge->width] = false;
		tuplesort_puttupleslot(sort, entry);
	} while (next_old_row(merge));
	tuplesort_performsort(sort);
	return sort;
}

/*
 * Give each of the remaining values the position of its row, and sort them by
 * that.  As with a streamed UPDATE, values for a row that the subscriber lacks
 * are dropped.
 */
static Tuplesortstate *
sort_values_by_position(Merge *merge)
{
	TupleDesc descriptor = merge->entry->tts_tupleDescriptor;
	Tuplesortstate *values = sort_values(merge);
	Tuplesortstate *keys = sort_old_keys(merge);
	AttrNumber position = (AttrNumber) (merge->width + 1);
	Tuplesortstate *placed =
		tuplesort_begin_heap(descriptor, 1, &position, &(Oid){Int8LessOperator}, &(Oid){InvalidOid},
							 &(bool){false}, sort_kilobytes(), NULL, 0);
	TupleTableSlot *value = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	TupleTableSlot *key = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
	bool more = next_sorted(values, value) && next_sorted(keys, key);

	while (more)
	{
		int order = compare_keys(merge, value, key, merge->key.in_entry);

		if (order == 0)
		{
			TupleTableSlot *entry = ExecStoreAllNullTuple(merge->entry);

			memcpy(entry->tts_values, value->tts_values, sizeof(Datum) * merge->width);
			memcpy(entry->tts_isnull, value->tts_isnull, sizeof(bool) * merge->width);
			entry->tts_values[merge->width] = key->tts_values[merge->width];
			entry->tts_isnull[merge->width] = false;
			tuplesort_puttupleslot(placed, entry);
		}
		more = (order > 0 || next_sorted(values, value)) && (order < 0 || next_sorted(keys, key));
	}
	ExecDropSingleTupleTableSlot(value);
	ExecDropSingleTupleTableSlot(key);
	tuplesort_end(values);
	tuplesort_end(keys);
	tuplesort_performsort(placed);
	return placed;
}

/* Merge all from the current saved row and the current values on, whose keys differ. */
static void
merge_by_sorting(Merge *merge, Tuplestorestate *unmatched)
{
	Tuplesortstate *placed = sort_values_by_position(merge);
	TupleTableSlot *entry =
		MakeSingleTupleTableSlot(merge->entry->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	bool more = next_sorted(placed, entry);

	tuplestore_rescan(merge->saved->rows);
	(void) tuplestore_skiptuples(merge->saved->rows, merge->stored, true);
	for (int64 position = 0; next_old_row(merge); position++)
	{
		if (more && DatumGetInt64(entry->tts_values[merge->width]) == position)
		{
			store_merged(merge, entry);
			more = next_sorted(placed, entry);
		}
		else
			tuplestore_puttupleslot(unmatched, merge->old);
	}
	Assert(!more);
	ExecDropSingleTupleTableSlot(entry);
	tuplesort_end(placed);
}

/*
 * Store each saved row that has values in the spool, with those values.  The
 * other rows stay saved.  The table's indexes are stale until saved_rows_end().
 */
void
merge_values(SavedRows *saved, Spool *values)
{
	Merge *merge = merge_begin(saved, values);
	Tuplestorestate *unmatched = spill_store_create();
	bool more_values = true;

	spool_rewind(values);
	while (next_old_row(merge))
	{
		more_values = more_values && next_values(merge);
		if (!more_values)
			tuplestore_puttupleslot(unmatched, merge->old);
		else if (compare_keys(merge, merge->entry, merge->old, merge->key.in_table) == 0)
			store_merged(merge, merge->entry);
		else
		{
			merge_by_sorting(merge, unmatched);
			break;
		}
	}
	ExecDropSingleTupleTableSlot(merge->entry);
	ExecDropSingleTupleTableSlot(merge->old);
	MemoryContextDelete(merge->row_memory);
	loader_close(merge->loader, false);
	tuplestore_end(saved->rows);
	saved->rows = unmatched;
}
