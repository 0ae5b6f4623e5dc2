/*
 * loader.c
 *	  Stores rows that come as text, past PostgreSQL's own replication.
 *
 * They arrive in chunks within one transaction, under an exclusive lock, so no
 * reader sees the table half done.  No trigger fires, as none did on the
 * publisher.  Indexes are rebuilt after the last chunk and not kept up before:
 * halfway through, a unique column holds old and new values that may clash.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "commands/matview.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "compat.h"
#include "objects/catalog.h"
#include "replay_adapter.h"
#include "subscription/loader.h"
#include "util/settings.h"
#include "util/user.h"

/* How one column of the table gets its value. */
typedef struct Filler
{
	int position; /* in an incoming row, or -1 */
	FmgrInfo input;
	Oid parameter;
	int32 typmod;
	ExprState *fallback; /* the default of a column that only the subscriber has */
} Filler;

struct Loader
{
	Relation relation;
	Filler *fillers;
	Oid key_index; /* invalid if rows are inserted */
	EState *estate;
	ResultRelInfo *result;
	TupleTableSlot *row;
	TupleTableSlot *old_row;
	UserContext user;
};

/* The index by which values find their rows; invalid if there is none. */
Oid
loader_key_index(Relation relation)
{
	Oid index = RelationGetReplicaIndex(relation);

	return OidIsValid(index) ? index : primary_key_index(relation);
}

static Oid
find_key_index(Relation relation, const Filler *fillers)
{
	Oid index = loader_key_index(relation);
	Relation opened;
	bool usable = true;

	if (OidIsValid(index))
	{
		opened = index_open(index, AccessShareLock);
		for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(opened); i++)
			usable &= fillers[opened->rd_index->indkey.values[i] - 1].position >= 0;
		index_close(opened, NoLock);
	}
	if (!OidIsValid(index) || !usable)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" lacks the key by which the publisher sends its new values",
					   RelationGetRelationName(relation)),
				errhint("Give it the publisher's primary key or replica identity."));
	return index;
}

/* Old values may break a domain's NOT VALID check, which its input function would apply. */
static Oid
proven_type(Oid type, int32 *typmod)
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

static Filler *
map_columns(Loader *loader, List *columns)
{
	TupleDesc descriptor = RelationGetDescr(loader->relation);
	Filler *fillers = palloc0(sizeof(Filler) * descriptor->natts);
	ListCell *cell;

	for (int i = 0; i < descriptor->natts; i++)
		fillers[i].position = -1;
	foreach(cell, columns)
	{
		AttrNumber number = get_attnum(RelationGetRelid(loader->relation), lfirst(cell));
		Oid input;

		if (number <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of relation \"%s\" does not exist", (char *) lfirst(cell),
						   RelationGetRelationName(loader->relation)));
		fillers[number - 1].position = foreach_current_index(cell);
		fillers[number - 1].typmod = TupleDescAttr(descriptor, number - 1)->atttypmod;
		getTypeInputInfo(proven_type(TupleDescAttr(descriptor, number - 1)->atttypid,
									 &fillers[number - 1].typmod),
						 &input, &fillers[number - 1].parameter);
		fmgr_info(input, &fillers[number - 1].input);
	}
	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(descriptor, i);

		if (fillers[i].position < 0 && !column->attisdropped && !column->attgenerated)
			fillers[i].fallback = ExecPrepareExpr(
				(Expr *) build_column_default(loader->relation, i + 1), loader->estate);
	}
	return fillers;
}

/* Rows from before a NOT VALID check may break it, so only the valid ones are prepared. */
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

/* Until loader_close, the process acts as the relation's owner, whose code it may run. */
Loader *
loader_open(Oid relid, List *columns, bool by_key)
{
	Loader *loader = palloc0(sizeof(Loader));
	Relation relation = table_open(relid, AccessExclusiveLock);

	if (IsSystemRelation(relation) || (relation->rd_rel->relkind != RELKIND_RELATION &&
									   relation->rd_rel->relkind != RELKIND_MATVIEW))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot store the publisher's rows in \"%s\"",
					   RelationGetRelationName(relation)),
				errhint("It must be a plain table or a materialized view, as on the publisher."));
	become_role(relation->rd_rel->relowner, &loader->user);
	(void) pin_settings_for_rows();
	loader->relation = relation;
	loader->estate = CreateExecutorState();
	loader->result = makeNode(ResultRelInfo);
	InitResultRelInfo(loader->result, relation, 0, NULL, 0);
	prepare_checks(loader);
	loader->fillers = map_columns(loader, columns);
	loader->row = MakeSingleTupleTableSlot(RelationGetDescr(relation), &TTSOpsVirtual);
	loader->old_row = table_slot_create(relation, NULL);
	if (by_key)
		loader->key_index = find_key_index(relation, loader->fillers);
	return loader;
}

/* ExecConstraints cannot be told to leave out a NOT NULL that is NOT VALID. */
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

/* Returns whether it was stored. */
static bool
load_row(Loader *loader, List *values, bool may_not_fit)
{
	Relation relation = loader->relation;
	TupleDesc descriptor = RelationGetDescr(relation);
	TupleTableSlot *row = ExecClearTuple(loader->row);
	bool by_key = OidIsValid(loader->key_index);
	IndexUpdateNeed ignored;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Filler *filler = &loader->fillers[i];
		char *text = filler->position >= 0 ? list_nth(values, filler->position) : NULL;

		row->tts_isnull[i] = text == NULL;
		if (filler->position >= 0)
			row->tts_values[i] =
				InputFunctionCall(&filler->input, text, filler->parameter, filler->typmod);
		else if (filler->fallback != NULL && !by_key)
			row->tts_values[i] = ExecEvalExpr(
				filler->fallback, GetPerTupleExprContext(loader->estate), &row->tts_isnull[i]);
	}
	ExecStoreVirtualTuple(row);
	if (by_key)
	{
		/* As with a streamed UPDATE, a row that the subscriber lacks stays away. */
		if (!RelationFindReplTupleByIndex(relation, loader->key_index, LockTupleExclusive, row,
										  loader->old_row))
			return false;
		slot_getallattrs(loader->old_row);
		for (int i = 0; i < descriptor->natts; i++)
		{
			if (loader->fillers[i].position >= 0)
				continue;
			row->tts_values[i] = loader->old_row->tts_values[i];
			row->tts_isnull[i] = loader->old_row->tts_isnull[i];
		}
	}
	if (descriptor->constr != NULL && descriptor->constr->has_generated_stored)
		ExecComputeStoredGenerated(loader->result, loader->estate, row, CMD_INSERT);
	if (relation->rd_rel->relispartition &&
		!ExecPartitionCheck(loader->result, row, loader->estate, by_key || !may_not_fit))
		return false;
	if (descriptor->constr != NULL && !predates_not_null(row))
		ExecConstraints(loader->result, row, loader->estate);
	if (by_key)
		simple_table_tuple_update(relation, &loader->old_row->tts_tid, row, GetActiveSnapshot(),
								  &ignored);
	else
		simple_table_tuple_insert(relation, row);
	return true;
}

/* Returns how many were stored.  Rows that "may not fit" a partition's bounds are passed over. */
int64
loader_add_fitting(Loader *loader, List *rows, bool may_not_fit)
{
	int64 stored = 0;
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(loader->estate));
	ListCell *cell;

	foreach(cell, rows)
	{
		CHECK_FOR_INTERRUPTS();
		stored += load_row(loader, lfirst(cell), may_not_fit);
		ExecClearTuple(loader->row);
		ResetPerTupleExprContext(loader->estate);
	}
	MemoryContextSwitchTo(caller);
	return stored;
}

/* Each row is a list of C strings, with NULL for a null. */
void
loader_add(Loader *loader, List *rows)
{
	(void) loader_add_fitting(loader, rows, false);
}

void
loader_close(Loader *loader, bool last)
{
	Oid relid = RelationGetRelid(loader->relation);

	ExecDropSingleTupleTableSlot(loader->row);
	ExecDropSingleTupleTableSlot(loader->old_row);
	ExecResetTupleTable(loader->estate->es_tupleTable, false);
	FreeExecutorState(loader->estate);
	if (last && loader->relation->rd_rel->relkind == RELKIND_MATVIEW)
		SetMatViewPopulatedState(loader->relation, true);
	table_close(loader->relation, NoLock);
	CommandCounterIncrement();
	if (last)
		(void) rebuild_indexes(relid,
							   REINDEX_REL_SUPPRESS_INDEX_USE | REINDEX_REL_CHECK_CONSTRAINTS);
	leave_role(&loader->user);
}
