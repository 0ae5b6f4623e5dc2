/*
 * loader.c
 *	  Stores rows on the subscriber that PostgreSQL's own replication does not bring.
 *
 * They arrive as text, in chunks within one transaction.  Constraints are
 * checked and generated columns computed, but no trigger fires, as none did on
 * the publisher.  Except in LOAD_CONCURRENT mode the relation is locked against
 * readers, and its indexes are built once, after the last chunk.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "commands/matview.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "compat.h"
#include "objects/catalog.h"
#include "objects/relations.h"
#include "replay_adapter.h"
#include "subscription/loader.h"
#include "subscription/row_dialect.h"
#include "util/settings.h"
#include "util/strings.h"
#include "util/user.h"

/* A column whose values arrive. */
typedef struct InputColumn
{
	int index; /* in a row of the relation */
	FmgrInfo input;
	Oid parameter;
	int32 typmod;
} InputColumn;

struct Loader
{
	Relation relation;
	LoadMode mode;
	bool generates; /* false if the values of all generated columns arrive too */
	int width;
	InputColumn *inputs;
	Bitmapset *own_columns; /* the indexes of those that only the subscriber has */
	ExprState **defaults;	/* by index; set for those of them that have one */
	EState *estate;
	ResultRelInfo *result;
	TupleTableSlot *row;
	BulkInsertState bulk;
	int options;
	UserContext user;
	DialectSpan *dialect;
};

/* Return the index by which values find their rows; invalid if there is none. */
Oid
loader_key_index(Relation relation)
{
	Oid index = RelationGetReplicaIndex(relation);

	return OidIsValid(index) ? index : primary_key_index(relation);
}

bool
table_has_key(Oid relid)
{
	Relation relation = table_open(relid, AccessShareLock);
	bool found = OidIsValid(loader_key_index(relation));

	table_close(relation, NoLock);
	return found;
}

/* Return the relation that takes rows sent for this one, or if partitioned, all its leaves. */
List *
lock_leaves_in(Oid relid, LOCKMODE mode)
{
	List *leaves = NIL;

	LockRelationOid(relid, mode);
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);
	foreach_oid(member, relation_with_descendants(relid, mode))
	{
		if (get_rel_relkind(member) != RELKIND_PARTITIONED_TABLE)
			leaves = lappend_oid(leaves, member);
	}
	return leaves;
}

/*
 * Return the type whose input function reads a column's values.  That is the
 * base type of a domain with a NOT VALID check, since old values may break it.
 */
static Oid
input_type(Oid type, int32 *typmod)
{
	ListCell *cell;

	foreach(cell, catalog_rows(ConstraintRelationId, ConstraintTypidIndexId,
							   Anum_pg_constraint_contypid, type))
	{
		if (!((Form_pg_constraint) GETSTRUCT((HeapTuple) lfirst(cell)))->convalidated)
			return getBaseTypeAndTypmod(type, typmod);
	}
	return type;
}

static void
prepare_inputs(Loader *loader, List *columns)
{
	ListCell *cell;

	loader->width = list_length(columns);
	loader->inputs = palloc(sizeof(InputColumn) * loader->width);
	foreach(cell, columns)
	{
		InputColumn *column = &loader->inputs[foreach_current_index(cell)];
		Form_pg_attribute attribute;
		Oid function;

		column->index = get_attnum(RelationGetRelid(loader->relation), lfirst(cell)) - 1;
		if (column->index < 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of relation \"%s\" does not exist", (char *) lfirst(cell),
						   RelationGetRelationName(loader->relation)));
		attribute = TupleDescAttr(RelationGetDescr(loader->relation), column->index);
		column->typmod = attribute->atttypmod;
		getTypeInputInfo(input_type(attribute->atttypid, &column->typmod), &function,
						 &column->parameter);
		fmgr_info(function, &column->input);
	}
}

/* Prepare the defaults of the columns that new rows come without. */
static void
prepare_defaults(Loader *loader, List *columns)
{
	TupleDesc descriptor = RelationGetDescr(loader->relation);

	loader->defaults = palloc0(sizeof(ExprState *) * descriptor->natts);
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);

		if (!column->attisdropped && !column->attgenerated &&
			!list_has_string(columns, NameStr(column->attname)))
		{
			loader->own_columns = bms_add_member(loader->own_columns, i);
			loader->defaults[i] = ExecPrepareExpr(
				(Expr *) build_column_default(loader->relation, i + 1), loader->estate);
		}
	}
}

/* Prepare the valid CHECK constraints only: rows from before a NOT VALID one may break it. */
static void
prepare_checks(Loader *loader)
{
	const TupleConstr *constraints = RelationGetDescr(loader->relation)->constr;
	int count = constraints ? constraints->num_check : 0;

	loader->result->ri_ConstraintExprs = palloc0(sizeof(ExprState *) * count);
	for (int i = 0; i < count; i++)
	{
		if (constraints->check[i].ccvalid)
			loader->result->ri_ConstraintExprs[i] =
				ExecPrepareExpr((Expr *) expand_virtual_columns(
									stringToNode(constraints->check[i].ccbin), loader->relation),
								loader->estate);
	}
}

/*
 * Choose the options of table_tuple_insert().
 *
 * Rows that go into storage which this subtransaction has made are frozen, as
 * REFRESH MATERIALIZED VIEW freezes them.  A reader with an older snapshot can
 * no longer get at the old storage, and would otherwise see no rows at all.
 */
static int
insert_options(Relation relation, LoadMode mode)
{
	SubTransactionId subxact = GetCurrentSubTransactionId();
	int options = mode == LOAD_REWRITE ? TABLE_INSERT_NO_LOGICAL : 0;

	if (mode != LOAD_CONCURRENT &&
		(relation->rd_createSubid == subxact || relation->rd_newRelfilelocatorSubid == subxact))
		options |= TABLE_INSERT_FROZEN | TABLE_INSERT_SKIP_FSM;
	return options;
}

/*
 * Prepare to store rows that have the named columns.
 *
 * Until loader_close(), the process acts as the relation's owner, whose code it
 * may run, and with pinned settings.
 */
Loader *
loader_open(Oid relid, List *columns, LoadMode mode)
{
	Loader *loader = palloc0(sizeof(Loader));
	Relation relation =
		table_open(relid, mode == LOAD_CONCURRENT ? ExclusiveLock : AccessExclusiveLock);

	if (IsSystemRelation(relation) || (relation->rd_rel->relkind != RELKIND_RELATION &&
									   relation->rd_rel->relkind != RELKIND_MATVIEW))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot store the publisher's rows in \"%s\"",
					   RelationGetRelationName(relation)),
				errhint("It must be a plain table or a materialized view, as on the publisher."));
	become_role(relation->rd_rel->relowner, &loader->user);
	(void) pin_settings_for_rows();
	loader->relation = relation;
	loader->mode = mode;
	loader->estate = CreateExecutorState();
	loader->result = makeNode(ResultRelInfo);
	InitResultRelInfo(loader->result, relation, 0, NULL, 0);
	prepare_inputs(loader, columns);
	for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(relation), i);

		loader->generates |=
			column->attgenerated == ATTRIBUTE_GENERATED_STORED &&
			(mode == LOAD_REWRITE || !list_has_string(columns, NameStr(column->attname)));
	}

	/* Preparing an expression evaluates its constant parts. */
	loader->dialect = row_dialect_of(relid);
	row_dialect_enter(loader->dialect);
	prepare_checks(loader);
	if (mode != LOAD_REWRITE)
		prepare_defaults(loader, columns);
	if (mode == LOAD_CONCURRENT)
		ExecOpenIndices(loader->result, false);
	row_dialect_leave(loader->dialect);
	loader->row = table_slot_create(relation, NULL);
	loader->bulk = GetBulkInsertState();
	loader->options = insert_options(relation, mode);
	return loader;
}

Relation
loader_relation(const Loader *loader)
{
	return loader->relation;
}

/*
 * Leave out the CHECK constraints that the rows have passed before, given as
 * their stored expressions, unless they read one of the changed columns.  A
 * rewrite does not check those either, and one that reads the clock or another
 * table may no longer hold.
 */
void
loader_trust_checks(Loader *loader, List *checks, const Bitmapset *changed)
{
	TupleDesc descriptor = RelationGetDescr(loader->relation);

	if (descriptor->constr == NULL)
		return;
	for (int i = 0; i < descriptor->constr->num_check; i++)
	{
		char *expression = descriptor->constr->check[i].ccbin;
		bool trusted = list_has_string(checks, expression);
		Bitmapset *columns = NULL;

		pull_varattnos(stringToNode(expression), 1, &columns);
		for (int bit = -1; trusted && (bit = bms_next_member(columns, bit)) >= 0;)
		{
			int column = bit + FirstLowInvalidHeapAttributeNumber;

			trusted = column > 0 && !bms_is_member(column, changed) &&
					  !TupleDescAttr(descriptor, column - 1)->attgenerated;
		}
		if (trusted)
			loader->result->ri_ConstraintExprs[i] = NULL;
	}
}

static Datum
parse_value(InputColumn *column, char *text)
{
	return InputFunctionCall(&column->input, text, column->parameter, column->typmod);
}

/* Turn a row's texts into values, in the same order and in the current memory context. */
void
loader_parse(Loader *loader, char *const *texts, Datum *values, bool *nulls)
{
	for (int i = 0; i < loader->width; i++)
	{
		values[i] = parse_value(&loader->inputs[i], texts[i]);
		nulls[i] = texts[i] == NULL;
	}
}

/* Return a row of nulls, whose values the caller sets before loader_store(). */
TupleTableSlot *
loader_next_row(Loader *loader)
{
	CHECK_FOR_INTERRUPTS();
	ResetPerTupleExprContext(loader->estate);
	return ExecStoreAllNullTuple(loader->row);
}

/* Return true if the row has a null under a NOT NULL that is NOT VALID. */
static bool
predates_not_null(const TupleTableSlot *row)
{
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		if (row->tts_isnull[i] && not_null_is_unproven(row->tts_tupleDescriptor, i))
			return true;
	}
	return false;
}

static bool
check_and_insert(Loader *loader, bool may_not_fit)
{
	Relation relation = loader->relation;
	const TupleConstr *constraints = RelationGetDescr(relation)->constr;
	TupleTableSlot *row = loader->row;

	if (constraints != NULL && constraints->has_generated_stored && loader->generates)
		ExecComputeStoredGenerated(loader->result, loader->estate, row, CMD_INSERT);
	if (relation->rd_rel->relispartition &&
		!ExecPartitionCheck(loader->result, row, loader->estate, !may_not_fit))
		return false;

	/* ExecConstraints() cannot be told to leave out a NOT NULL that is NOT VALID. */
	if (constraints != NULL && !predates_not_null(row))
		ExecConstraints(loader->result, row, loader->estate);
	table_tuple_insert(relation, row, GetCurrentCommandId(true), loader->options, loader->bulk);
	if (loader->result->ri_NumIndices > 0)
		insert_index_entries(loader->result, row, loader->estate);
	return true;
}

static bool
store_row(Loader *loader, bool may_not_fit)
{
	bool stored;

	row_dialect_enter(loader->dialect);
	stored = check_and_insert(loader, may_not_fit);
	row_dialect_leave(loader->dialect);
	return stored;
}

/* Check and store the row that loader_next_row() returned. */
void
loader_store(Loader *loader)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->estate));

	(void) store_row(loader, false);
	MemoryContextSwitchTo(caller);
}

/*
 * Store a new row, given as one text or NULL for each of the loader's columns.
 * Its other columns get their values from an "old" row, or if that is NULL, from defaults.
 * With may_not_fit, return false for a row that is outside a partition's bounds.
 */
bool
loader_add_over(Loader *loader, char *const *texts, TupleTableSlot *old, bool may_not_fit)
{
	TupleTableSlot *row = loader_next_row(loader);
	ExprContext *context = GetPerTupleExprContext(loader->estate);
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	bool stored;

	Assert(loader->mode != LOAD_REWRITE);
	for (int i = 0; i < loader->width; i++)
	{
		row->tts_values[loader->inputs[i].index] = parse_value(&loader->inputs[i], texts[i]);
		row->tts_isnull[loader->inputs[i].index] = texts[i] == NULL;
	}
	for (int i = 0; i < row->tts_tupleDescriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row->tts_tupleDescriptor, i);

		if (old != NULL && bms_is_member(i, loader->own_columns))
			row->tts_values[i] = slot_getattr(
				old, get_attnum(old->tts_tableOid, NameStr(column->attname)), &row->tts_isnull[i]);
		else if (loader->defaults[i] != NULL)
			row->tts_values[i] = ExecEvalExpr(loader->defaults[i], context, &row->tts_isnull[i]);
	}
	stored = store_row(loader, may_not_fit);
	MemoryContextSwitchTo(caller);
	return stored;
}

/* Make the stored rows visible.  After the last ones, also make the relation fit for use. */
void
loader_close(Loader *loader, bool last)
{
	Relation relation = loader->relation;
	Oid relid = RelationGetRelid(relation);

	FreeBulkInsertState(loader->bulk);
	table_finish_bulk_insert(relation, loader->options);
	ExecCloseIndices(loader->result);
	ExecDropSingleTupleTableSlot(loader->row);
	ExecResetTupleTable(loader->estate->es_tupleTable, false);
	FreeExecutorState(loader->estate);
	if (last && !RelationIsPopulated(relation))
		SetMatViewPopulatedState(relation, true);
	table_close(relation, NoLock);
	CommandCounterIncrement();
	row_dialect_enter(loader->dialect);
	if (last && loader->mode != LOAD_CONCURRENT)
		(void) rebuild_indexes(relid,
							   REINDEX_REL_SUPPRESS_INDEX_USE | REINDEX_REL_CHECK_CONSTRAINTS);
	row_dialect_leave(loader->dialect);
	leave_role(&loader->user);
}
